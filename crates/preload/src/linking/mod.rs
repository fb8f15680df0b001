//! What the adapters ask of the dynamic loader, and change in its tables.

pub mod arrivals;
pub mod diversion;
pub mod elf;
mod fallbacks;
mod hook;
pub mod loader;
mod parts;
pub mod unwinders;
pub mod words;
