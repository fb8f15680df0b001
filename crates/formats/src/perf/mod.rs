//! Linux perf's samples: its `perf.data`, and the text that `perf script` prints.

mod data;
mod header;
mod maps;
mod samples;
mod script;

use crate::Format;

/// The binary file.
pub const DATA: Format = Format {
    name: "perf.data",
    recognises: |head| head.starts_with(b"PERFILE2") || head.starts_with(b"2ELIFREP"),
    read: |source, job| data::add(source, crate::Builder::new(job)?, job)?.0.finish(DATA.name),
    read_folder: None,
    add: Some(data::add),
};

/// The text.
pub const SCRIPT: Format = Format {
    name: "perf script",
    recognises: script::recognises,
    read: |source, job| script::add(source, crate::Builder::new(job)?, job)?.0.finish(SCRIPT.name),
    read_folder: None,
    add: Some(script::add),
};
