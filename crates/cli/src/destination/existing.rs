//! Which files an export may replace: an earlier export, an empty file, or plain text that is
//! neither a program nor a trace.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use weftline_formats::{Inputs, head, identity};
use weftline_tables::{csv, parquet};

/// The endings of programs' sources.
const SOURCES: &str = "c cc cpp cxx h hh hpp cu hip f for f77 f90 f95 f03 f08 rs go java x10 chpl \
    py jl r pl rb lua js ts sh bash sbatch";
/// How other tools' measurements begin, in formats of text that Weftline does not read.
const MEASUREMENTS: [&str; 6] =
    ["#Paraver", "# callgrind format", "# tracer:", "%EventDef", "<profile_xml", "<?xml"];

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
    let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    Ok(Some(match () {
        () if is_in_archive(path) && !is_export(path) => "is a part of an OTF2 archive",
        () if head.is_empty() || is_export(path) => return Ok(None),
        () if head.starts_with(weftline_store::MAGIC) => "is a trace",
        () if head.starts_with(b"\x7fELF") || head.starts_with(b"#!") || is_executable(path) => {
            "is a program"
        }
        () if SOURCES.split(' ').any(|source| source == ending) => "is a program's source",
        () if source.names(path) => "is a file of the recorded command",
        () if !is_text(&stored)
            || weftline_formats::is_trace(&head)
            || MEASUREMENTS.iter().any(|start| head.starts_with(start.as_bytes())) =>
        {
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

/// The last letter may be cut.
fn is_text(head: &[u8]) -> bool {
    !head.iter().any(|byte| *byte < b' ' && !b"\t\n\x0c\r\x1b".contains(byte))
        && str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none())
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
