//! Chrome's trace JSON.

use crate::{Error, Format};

/// How to know it, and how to read it.
pub const FORMAT: Format = Format {
    recognises: |_| false,
    read: |_, _| Err(Error::Unknown("not a trace")),
    read_folder: None,
};
