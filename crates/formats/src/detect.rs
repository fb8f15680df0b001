//! Tells by its content what a file or a folder is, and reads it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use weftline_store::Trace;

use crate::{
    Error, Job, Result, Source, chrome, jumpshot, otf2, paraver, perf, perfetto, pprof, ranks, tau,
    visual_debug, weft,
};

/// Reads the trace in a folder, or finds none of its format there.
type FolderReader = fn(&Path, &Job) -> Result<Option<NamedTempFile>>;

/// Builds the trace in the job's folder.
type Reader = fn(Source, &Job) -> Result<NamedTempFile>;

/// How to know a format, and how to read it.
pub struct Format {
    /// What it is called.
    pub name: &'static str,
    /// Whether a file that begins with these bytes is one. They are all of it, or 64 KiB.
    pub recognises: fn(&[u8]) -> bool,
    pub read: Reader,
    /// For a format that has several files.
    pub read_folder: Option<FolderReader>,
    /// Reads one of several files that are each a rank.
    pub add: Option<ranks::Adder>,
}

impl Format {
    /// One whose trace is a single file.
    pub const fn new(name: &'static str, recognises: fn(&[u8]) -> bool, read: Reader) -> Self {
        Self { name, recognises, read, read_folder: None, add: None }
    }
}

/// Those with a signature come first.
static FORMATS: &[Format] = &[
    weft::FORMAT,
    otf2::FORMAT,
    paraver::FORMAT,
    perf::DATA,
    tau::FORMAT,
    visual_debug::FORMAT,
    jumpshot::FORMAT,
    perf::SCRIPT,
    chrome::FORMAT,
    pprof::FORMAT,
    perfetto::FORMAT,
];

/// The format of a file that begins with these bytes.
pub(crate) fn format_of(head: &[u8]) -> Option<&'static Format> {
    FORMATS.iter().find(|format| (format.recognises)(head))
}

/// Lower for a format that is told more surely.
pub(crate) fn precedence(format: &Format) -> usize {
    FORMATS.iter().take_while(|other| other.name != format.name).count()
}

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
    format_of(weftline_model::without_bom(head)).is_some()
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
        if let Some(trace) = readers.find_map(|read| read(path, job).transpose()) {
            return trace;
        }
        return match &ranks::in_folder(path, 0, job)?[..] {
            [] => Err(Error::Unknown("a folder with no other tool's trace or profile in it")),
            files => import_all(files, job),
        };
    }
    job.progress.begin("reading", metadata.len());
    let source = Source::open(path, job)?;
    match format_of(source.head()) {
        Some(format) => (format.read)(source, job),
        None if source.head().is_empty() => Err(Error::Unknown("empty")),
        None if matches!(source.head(), [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => {
            Err(Error::unsupported("it is text in UTF-16; save it as UTF-8"))
        }
        None => Err(Error::Unknown("not a Weftline trace, nor another tool's")),
    }
}

/// The same for one path, or for several files that are each a rank.
pub fn import_all(paths: &[PathBuf], job: &Job) -> Result<NamedTempFile> {
    match paths {
        [] => Err(Error::Unknown("empty")),
        [path] => import(path, job),
        _ => ranks::import(paths, job),
    }
}

/// Opens one path as [`open`] does, or several files that are each a rank.
pub fn open_all(paths: &[PathBuf], job: &Job) -> Result<Trace> {
    match paths {
        [path] => open(path, job),
        _ => Ok(Trace::open(import_all(paths, job)?.path())?),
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
