//! Uses whichever MPI library is there at run time, with no `mpi.h`: one with the ABI of MPICH, of
//! Open MPI or of the MPI standard.
//!
//! Calls go to the library's own `PMPI_` functions, so no tool records them.

mod abi;
mod client;
mod communicator;
mod scope;

pub use abi::{Abi, Family, Handle};
pub use client::Client;
pub use communicator::{Communicator, Reduced, Reduction};
pub use scope::LoadedModule;
