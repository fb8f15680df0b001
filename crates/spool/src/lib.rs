//! How records travel from a running program to disk.
//!
//! ```text
//! thread ─▶ chunk in a shared buffer ─▶ drainer ─▶ the host's log in the spool ─▶ reader
//!                      └───────────── what no drainer saved ──────────────────────▶┘
//! ```
//!
//! Each thread writes one stream of [`record`]s. A piece of a stream carries its position, so a
//! piece that is saved twice does no harm and one that is missing is noticed.
//!
//! A spool is read by the version that wrote it. Only `.weft` files are for keeping.

pub mod appointment;
pub mod brief;
pub mod buffer;
pub mod clock;
pub mod launch;
pub mod nest;
pub mod perf;
pub mod probe;
pub mod process;
pub mod record;
pub mod repeat;
pub mod roll;
pub mod wire;

#[cfg(feature = "files")]
pub mod drain;
#[cfg(feature = "files")]
pub mod frame;
#[cfg(feature = "files")]
mod gauges;
#[cfg(feature = "files")]
mod mapped;
#[cfg(feature = "files")]
pub mod read;
#[cfg(feature = "files")]
pub mod stream;

/// The version of the buffers' and the spool's layout.
pub const VERSION: u32 = 1;
