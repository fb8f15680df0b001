//! Reads the file that `--scope` names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use weftline_scope::{MAX_BYTES, Scope};

use crate::excerpt::point_at;

/// The scope, and its text.
pub fn read(path: &Path) -> Result<(Scope, String)> {
    let (mut bytes, name) = (Vec::new(), path.display());
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the scope {name}"))?;
    ensure!(
        bytes.len() <= MAX_BYTES,
        "the scope {name} is longer than 64 KiB; let one pattern with `*` stand for many names"
    );
    let text = str::from_utf8(&bytes).map_err(|error| {
        let start = error.valid_up_to();
        anyhow!(point_at(
            path,
            &bytes,
            start..start + 1,
            "this is not UTF-8",
            "save the scope as UTF-8 text"
        ))
    })?;
    match Scope::parse(text) {
        Ok(scope) => Ok((scope, text.to_owned())),
        Err(error) => Err(anyhow!(point_at(path, &bytes, error.span, &error.message, &error.help))),
    }
}
