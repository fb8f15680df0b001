//! Chapel, which reaches us as the C that its compiler generates.
//!
//! Its source says which names are the program's, and what each line assigns to. That also covers
//! what the flow through the C does not show: the elements of a distributed array are reached
//! through a table of the runtime's, and a remote one through the network.

mod names;
mod source;

pub use self::names::translate;
pub use self::source::Source;
