//! Reads the file that `--scope` names.

use std::path::Path;

use anyhow::{Result, anyhow};
use weftline_scope::{MAX_BYTES, Scope};

use crate::excerpt::point_at;
use crate::user_file;

/// The scope, and its text.
pub fn read(path: &Path) -> Result<(Scope, String)> {
    let remedy = "let one pattern with `*` stand for many names";
    let text = user_file::read(path, "scope", MAX_BYTES, remedy)?;
    match Scope::parse(&text) {
        Ok(scope) => Ok((scope, text)),
        Err(error) => {
            Err(anyhow!(point_at(path, text.as_bytes(), error.span, &error.message, &error.help)))
        }
    }
}
