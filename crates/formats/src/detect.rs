//! Tells by its content what a file or a folder is, and reads it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use tempfile::NamedTempFile;
use weftline_store::Trace;

use crate::{
    Error, Job, Result, Source, chrome, jumpshot, otf2, perfetto, pprof, tau, visual_debug, weft,
};

/// Reads the trace in a folder, or finds none of its format there.
type FolderReader = fn(&Path, &Job) -> Result<Option<NamedTempFile>>;

/// How to know a format, and how to read it.
pub struct Format {
    /// Whether a file that begins with these bytes is one. They are all of it, or 64 KiB.
    pub recognises: fn(&[u8]) -> bool,
    /// Builds the trace in the job's folder.
    pub read: fn(Source, &Job) -> Result<NamedTempFile>,
    /// The same for a format that has several files.
    pub read_folder: Option<FolderReader>,
}

/// Those with a signature come first.
const FORMATS: [Format; 8] = [
    weft::FORMAT,
    otf2::FORMAT,
    tau::FORMAT,
    visual_debug::FORMAT,
    jumpshot::FORMAT,
    chrome::FORMAT,
    pprof::FORMAT,
    perfetto::FORMAT,
];

/// The first 64 KiB of a regular file, as they are stored.
pub fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    if path.metadata()?.is_file() {
        File::open(path)?.take(1 << 16).read_to_end(&mut head)?;
    }
    Ok(head)
}

/// Whether a file that begins with these bytes, once unpacked, is in a format that is read.
pub fn is_trace(head: &[u8]) -> bool {
    FORMATS.iter().any(|format| (format.recognises)(head))
}

/// Whether such a file is one that Weftline exported as Chrome's JSON, for Perfetto or for pprof.
pub fn is_export(head: &[u8]) -> bool {
    chrome::is_own(head) || perfetto::is_own(head) || pprof::is_own(head)
}

/// Builds a trace from a file or a folder of any format, for the caller to `persist`.
pub fn import(path: &Path, job: &Job) -> Result<NamedTempFile> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        let mut readers = FORMATS.iter().filter_map(|format| format.read_folder);
        let trace = readers.find_map(|read| read(path, job).transpose());
        return trace.unwrap_or(Err(Error::Unknown(
            "a folder with no OTF2 archive, TAU profile or VisualDebug data",
        )));
    }
    job.progress.begin("reading", metadata.len());
    let source = Source::open(path, job)?;
    match FORMATS.iter().find(|format| (format.recognises)(source.head())) {
        Some(format) => (format.read)(source, job),
        None if source.head().is_empty() => Err(Error::Unknown("empty")),
        None => Err(Error::Unknown("not a Weftline trace, nor another tool's")),
    }
}

/// Opens a trace of any format. Unless it is a whole `.weft`, it is converted to a file that has
/// no name.
pub fn open(path: &Path, job: &Job) -> Result<Trace> {
    if path.is_file() {
        job.open(path)?;
        match Trace::open(path) {
            Err(weftline_store::Error::NotATrace | weftline_store::Error::CutShort) => {}
            trace => return Ok(trace?),
        }
    }
    Ok(Trace::open(import(path, job)?.path())?)
}
