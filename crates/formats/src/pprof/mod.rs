//! pprof's `profile.proto`: stacks with values, and no timeline.

mod columns;
mod detect;
mod frames;
mod proto;
mod read;
mod tables;
mod wall_clock;
mod write;

pub(crate) use write::is_own;
pub use write::write;

use crate::Format;

/// How to know it, and how to read it.
pub const FORMAT: Format = Format::new("pprof", detect::recognises, read::read);

/// The sample type and the labels that we write, and by which we read them back.
const CALLS: &str = "calls";
const PROCESS: &str = "process";
const THREAD: &str = "thread";
