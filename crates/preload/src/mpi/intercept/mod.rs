//! Gets between the program and its MPI library.
//!
//! Three kinds of symbol are exported for each function. `MPI_Send` is what C calls. `PMPI_Send` is
//! what some Fortran bindings and the program's own profiling layers call. The Fortran symbols only
//! note their caller, so that every language is recorded once, in C's terms.

mod dispatch;
mod nesting;
mod symbol;
mod withdraw;

pub use dispatch::{Direct, is_inside, serve, serve_compactly};
pub(crate) use symbol::functions;
pub use symbol::{Binding, Form, Function, Next, Symbol};
pub use withdraw::withdraw_at_load;

pub use crate::linking::loader::Provider;
pub(crate) use crate::linking::words::stub;
pub use crate::linking::words::{FEW, Frame};
