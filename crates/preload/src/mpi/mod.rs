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

mod arguments;
mod call;
mod calls;
mod clocks;
mod intercept;
mod ledger;
mod library;
mod scratch;
mod table;

pub use intercept::is_inside;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = intercept::withdraw_at_load;
