//! Records MPI calls, for any library with the ABI of MPICH, of Open MPI or of the MPI standard.
//!
//! ```text
//! program ─▶ intercept ─▶ table ─▶ calls ─▶ library
//!                                    └────▶ ledger ─▶ recorder
//! ```
//!
//! Every argument of every MPI function is an integer or a pointer, so a call is taken as a list
//! of words and passed on as one. No `mpi.h` is needed, and an unknown library can be served blind.
//!
//! The adapter communicates only to compare [`clocks`], and changes no argument, except to lend a
//! status where the program ignores it.
//! Messages are matched after the run, by the order in which they were posted.
//!
//! Exceptions and cancellation unwind through the library's part of a call, so only what comes before
//! and after it is [contained](weftline_recorder::contained). A question about an argument that the
//! library has yet to accept is not, since an error handler may throw there too.

mod arguments;
mod call;
mod calls;
mod clocks;
mod intercept;
mod ledger;
mod library;
mod scratch;
mod table;

pub use intercept::{is_inside, take_in_new_modules};
