//! Other tools' formats, a module each, and what their readers and writers share.
//!
//! ```text
//! file ─▶ Source ─▶ a reader ─▶ Draft (any order) ─▶ TraceWriter ─▶ .weft ─▶ Export ─▶ a writer
//!                           └──── (in order, or a profile) ──┘
//! ```
//!
//! A file's content says what it is, never its name. Readers keep what is whole, and count in
//! [`Notes`] what they skip or repair. Memory grows with threads and names, not with events.

mod categories;
pub mod chrome;
mod detect;
pub mod dot;
pub mod draft;
mod error;
pub mod export;
pub mod gather;
mod job;
pub mod jumpshot;
pub mod limits;
pub mod mpi;
mod notes;
pub mod otf2;
pub mod perfetto;
pub mod pprof;
mod protobuf;
mod source;
pub mod tau;
mod visual_debug;
mod weft;

pub use detect::{Format, head, import, is_export, is_trace, open};
pub use draft::Draft;
pub use error::{Error, Result};
pub use export::Export;
pub use job::{Identity, Inputs, Job, Progress, identity};
pub use notes::Notes;
pub use source::Source;
