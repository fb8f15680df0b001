//! How records travel from a running program to disk.
pub mod launch;
pub mod process;
pub mod record;
pub mod wire;
