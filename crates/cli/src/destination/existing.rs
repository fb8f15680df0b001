//! Which files an export may replace: an earlier export, or a placeholder of a few words and no line end.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use weftline_formats::{Inputs, head, identity};
use weftline_tables::{csv, parquet};

/// What an export must leave alone because of the trace that it is made from.
pub struct Source<'a> {
    pub inputs: &'a Inputs,
    /// The recorded command. It names the program, and perhaps its inputs and results.
    pub command: &'a [String],
}

impl Source<'_> {
    fn names(&self, path: &Path) -> bool {
        let divides = |letter: char| letter.is_whitespace() || "=<>;|&'\"".contains(letter);
        let mut words = self.command.iter().flat_map(|word| word.split(divides).chain([&**word]));
        identity(path)
            .is_some_and(|file| words.any(|it| identity(it.as_ref()).as_ref() == Some(&file)))
    }
}

/// Whether a file is an export of one file, in any format.
pub fn is_export(path: &Path) -> bool {
    let Ok(head) = head(path).map(unpacked) else { return false };
    let start = String::from_utf8_lossy(&head[..head.len().min(1024)]);
    weftline_formats::is_export(&head)
        || csv::is_own(&head)
        || start.starts_with("digraph tasks {\n  node [shape=box, ")
        || (start.starts_with("<!doctype html>") && start.contains("<title>Weftline</title>"))
        || (head.starts_with(b"PAR1") && is_own_parquet(path))
}

fn is_own_parquet(path: &Path) -> bool {
    let unpacked = || {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut MultiGzDecoder::new(File::open(path)?), &mut copy).map(|_| copy)
    };
    unpacked().or_else(|_| File::open(path)).is_ok_and(|file| parquet::is_own(&file))
}

/// What a regular file is, if it must stay.
pub fn reason_to_keep(path: &Path, source: &Source) -> io::Result<Option<&'static str>> {
    let stored = head(path)?;
    let head = unpacked(stored.clone());
    Ok(Some(match () {
        () if is_in_archive(path) && !is_export(path) => "is a part of an OTF2 archive",
        () if head.is_empty() || is_export(path) => return Ok(None),
        () if head.starts_with(weftline_store::MAGIC) => "is a trace",
        () if head.starts_with(b"\x7fELF") || head.starts_with(b"#!") || is_executable(path) => {
            "is a program"
        }
        () if source.names(path) => "is a file of the recorded command",
        () if !is_placeholder(&stored) || weftline_formats::is_trace(&head) => {
            "holds data that is no export of one file by Weftline"
        }
        () => return Ok(None),
    }))
}

/// What gzip gives of the start of a file, or else that start itself.
fn unpacked(stored: Vec<u8>) -> Vec<u8> {
    let mut head = Vec::new();
    let _ = MultiGzDecoder::new(&stored[..]).take(1 << 16).read_to_end(&mut head);
    if head.is_empty() { stored } else { head }
}

fn is_placeholder(head: &[u8]) -> bool {
    head.len() < 80 && head.iter().all(|&byte| byte == b' ' || byte.is_ascii_alphabetic())
}

/// This knows a part that is empty, and those that Score-P writes as text.
fn is_in_archive(path: &Path) -> bool {
    let (name, folder) = (path.file_name().unwrap_or_default(), super::parent(path));
    let ending = path.extension().unwrap_or_default();
    let has_anchor = |stem: &Path| stem.with_extension("otf2").is_file();
    ((ending == "def" || ending == "evt") && (has_anchor(path) || has_anchor(folder)))
        || ((name == "scorep.cfg" || name == "MANIFEST.md") && has_anchor(&folder.join("traces")))
}

fn is_executable(_path: &Path) -> bool {
    #[cfg(unix)]
    return _path.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o111 != 0);
    #[cfg(not(unix))]
    false
}
