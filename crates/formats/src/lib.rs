//! Other tools' formats, a module each, and what their readers and writers share.
//!
//! ```text
//! file ─▶ Source ─▶ a reader ─▶ Builder (any order) ─▶ TraceWriter ─▶ .weft ─▶ Export ─▶ a writer
//!                           └───── (in order, or a profile) ───┘
//! ```
//!
//! A file's content says what it is, never its name. Readers keep what is whole, and count in
//! [`Notes`] what they skip or repair. Memory grows with threads and names, not with events.

#![forbid(unsafe_code)]

mod categories;
pub mod chrome;
mod detect;
pub mod dot;
pub mod export;
mod fields;
mod files;
mod jumpshot;
mod lines;
mod memo;
pub mod otf2;
mod paraver;
mod perf;
pub mod perfetto;
pub mod pprof;
mod protobuf;
mod ranks;
mod source;
mod supplement;
pub mod tau;
mod visual_debug;
mod weft;

use detect::Format;
pub use detect::{head, import, import_all, is_export, is_trace, open, open_all};
pub use export::Export;
use memo::GetOrMake;
use source::Source;
use weftline_build::{Builder, signed};
pub use weftline_build::{Error, Identity, Inputs, Job, Notes, Progress, Result, identity, limits};
