//! Gets between the program and its MPI library.
//!
//! We export no MPI symbol. The library's own exports are [redirected](redirect) to stubs of ours, so
//! a name exists just where it would without us, and every way to look it up leads to us.
//!
//! A function has three kinds of [names]. `MPI_Send` is what C calls. `PMPI_Send` is what some Fortran
//! bindings and the program's own profiling layers call. Fortran's only note their caller, so that
//! every language is recorded once, in C's terms.

mod dispatch;
mod function;
mod names;
mod nesting;
mod redirect;
mod symbol;

pub use dispatch::{Direct, is_inside, serve, serve_compactly};
pub(crate) use function::functions;
pub use function::{Form, Function};
pub use names::Binding;
pub use redirect::take_in_new_modules;
pub use symbol::Symbol;

pub use crate::linking::loader::Provider;
pub use crate::linking::words::{FEW, Frame};
