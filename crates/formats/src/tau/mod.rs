//! TAU's profiles: a text file `profile.NODE.CONTEXT.THREAD` for each thread, and a folder
//! `MULTI__METRIC` of them for each metric if there are several.

mod folder;
mod metadata;
mod names;
mod paths;
mod reader;
mod rows;
mod sheet;
mod timers;
mod writer;

pub(crate) use self::names::region;
pub use self::writer::{is_part, own_files, write};
use crate::Format;

pub(crate) const FORMAT: Format = Format {
    name: "TAU",
    add: None,
    recognises: |head| sheet::heading(head).is_some(),
    read: reader::read_file,
    read_folder: Some(reader::read_folder),
};

pub(crate) use reader::read_files;

/// The timer that TAU puts around each thread.
const ROOT: &str = ".TAU application";
/// Joins the timers of a call path.
const ARROW: &str = " => ";
/// Ends the groups of a row that Weftline gave one call, since TAU's `pprof` hides those with none.
const NO_CALLS: &str = "|WEFTLINE_NO_CALLS";
/// A user event of this name, with a node after it, is a cell of TAU's matrix of messages.
const SENT_TO: &str = "Message size sent to node ";
