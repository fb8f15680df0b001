//! Reads a short text that the user wrote, and points at any mistake in it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use weftline_scope::{Error, MAX_BYTES, Scope};

use crate::excerpt::point_at;

/// `noun` says what it is, and `remedy` how to keep it within `most` bytes.
pub fn read<T>(
    path: &Path,
    noun: &str,
    most: usize,
    remedy: &str,
    parse: impl FnOnce(&str) -> Result<T, Error>,
) -> Result<T> {
    let (mut bytes, name) = (Vec::new(), path.display());
    File::open(path)
        .and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the {noun} {name}"))?;
    ensure!(bytes.len() <= most, "the {noun} {name} is longer than {} KiB; {remedy}", most >> 10);
    let text = str::from_utf8(&bytes).map_err(|error| {
        let (start, help) = (error.valid_up_to(), format!("save the {noun} as UTF-8 text"));
        Error::new(start..start + 1, "this is not UTF-8", &help)
    });
    Ok(text.and_then(parse).map_err(|it| point_at(path, &bytes, it.span, &it.message, &it.help))?)
}

/// The scope that `--scope` names, and its text.
pub fn scope(path: &Path) -> Result<(Scope, String)> {
    let remedy = "let one pattern with `*` stand for many names";
    read(path, "scope", MAX_BYTES, remedy, |text| Ok((Scope::parse(text)?, text.into())))
}
