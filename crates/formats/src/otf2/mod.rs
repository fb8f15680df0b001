//! OTF2, as Score-P, APEX and EZTrace write it. `docs/reference/otf2.md` says what maps to what.
//!
//! ```text
//! NAME.otf2      the anchor: versions, chunk sizes, properties
//! NAME.def       the global definitions
//! NAME/ID.def    a location's mapping tables and clock offsets
//! NAME/ID.evt    a location's events, in the order of time
//!
//! file:    chunks of one size, of which the last may be shorter
//! chunk:   3, byte order, first and last event's number, records, zeros
//! record:  kind, length (255 and eight bytes if it is long), fields
//! event:   [5, ticks] [attribute list] record
//! ```

mod codes;
mod read;
mod roles;
mod write;

pub use self::write::{is_part, own_files, write};
use crate::Format;

pub(crate) const FORMAT: Format = Format {
    read_folder: Some(read::read_folder),
    ..Format::new("OTF2", read::is_anchor, read::read)
};
