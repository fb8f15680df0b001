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

#[cfg(target_os = "linux")]
pub mod appointment;
#[cfg(target_os = "linux")]
pub mod aside;
pub mod brief;
#[cfg(target_os = "linux")]
pub mod buffer;
#[cfg(target_os = "linux")]
mod chunk;
pub mod clock;
pub mod file_names;
#[cfg(target_os = "linux")]
pub mod folders;
#[cfg(target_os = "linux")]
pub mod gaps;
#[cfg(target_os = "linux")]
pub mod launch;
pub mod marks;
pub mod nest;
pub mod notices;
#[cfg(target_os = "linux")]
mod panic_report;
pub mod perf;
pub mod probe;
#[cfg(target_os = "linux")]
pub mod process;
pub mod record;
#[cfg(target_os = "linux")]
pub mod rendezvous;
pub mod repeat;
#[cfg(target_os = "linux")]
pub mod schedstat;
#[cfg(target_os = "linux")]
pub mod slab;
pub mod wakers;
pub mod wire;

#[cfg(all(feature = "files", target_os = "linux"))]
pub mod drain;
#[cfg(feature = "files")]
pub mod frame;
#[cfg(all(feature = "files", target_os = "linux"))]
mod gauges;
#[cfg(all(feature = "files", target_os = "linux"))]
mod mapped;
#[cfg(feature = "files")]
pub mod read;
#[cfg(all(feature = "files", target_os = "linux"))]
mod reclaim;
#[cfg(feature = "files")]
pub mod stream;

// The model checker puts its own in their place.
#[cfg(target_os = "linux")]
use std::sync::atomic;

/// The file that a process makes in the spool if it cannot reach its host's buffers.
pub const UNREACHED_MARK: &str = "unreached";
/// The file that says that Open MPI started a daemon on another host.
pub const REMOTE_MARK: &str = "remote";

/// The version of the buffers' and the spool's layout.
pub const VERSION: u32 = 6;
