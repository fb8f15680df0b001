//! What the adapters ask of the dynamic loader, and change in its tables.

pub mod elf;
pub mod loader;
pub mod words;
