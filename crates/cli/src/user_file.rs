//! Reads a short text that the user wrote.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use crate::excerpt::point_at;

/// `noun` says what it is, and `remedy` how to keep it within `most` bytes.
pub fn read(path: &Path, noun: &str, most: usize, remedy: &str) -> Result<String> {
    let (mut bytes, name) = (Vec::new(), path.display());
    File::open(path)
        .and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the {noun} {name}"))?;
    ensure!(bytes.len() <= most, "the {noun} {name} is longer than {} KiB; {remedy}", most >> 10);
    String::from_utf8(bytes).map_err(|error| {
        let (start, help) =
            (error.utf8_error().valid_up_to(), format!("save the {noun} as UTF-8 text"));
        anyhow!(point_at(path, error.as_bytes(), start..start + 1, "this is not UTF-8", &help))
    })
}
