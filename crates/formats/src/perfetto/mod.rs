//! Perfetto's protobuf: a list of packets, each of a sequence that has state of its own.

mod detect;
mod dialect;
mod kernel_proto;
mod proto;
mod read;
mod write;

pub(crate) use write::is_own;
pub use write::write;

use crate::Format;

/// How to know it, and how to read it.
pub const FORMAT: Format =
    Format { add: Some(read::add), ..Format::new("Perfetto", detect::recognises, read::read) };
