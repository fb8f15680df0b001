//! Runs a command under the recorder, and looks after the files that a recording makes.
//!
//! Recording needs Linux. What finds spools and names traces works everywhere, since a trace can be
//! built anywhere.

mod aside;
pub mod hash;
#[cfg(target_os = "linux")]
pub mod library;
pub mod output;
#[cfg(target_os = "linux")]
mod preload_stub;
#[cfg(target_os = "linux")]
pub mod record;
pub mod scratch;
pub mod spools;
pub mod terminal;
