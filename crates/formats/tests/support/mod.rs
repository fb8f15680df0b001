//! What the tests of all formats share.
#![allow(dead_code, reason = "each format's tests use a part of it")]

pub mod contents;
pub mod fuzz;
pub mod plan;
#[path = "../../../cli/tests/support/skip.rs"]
mod skip;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use skip::skip;
use weftline_analysis::{Filter, RegionRow, Summary};
use weftline_formats::{Export, Job, Result};
use weftline_store::Trace;

fn present(path: PathBuf) -> Option<PathBuf> {
    if !path.exists() {
        skip(&format!("{} is missing", path.display()));
    }
    path.exists().then_some(path)
}

/// A sample from beside the checkout.
pub fn shared(name: &str) -> Option<PathBuf> {
    present(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/traces").join(name))
}

/// A program that `scripts/install-tools` installs, such as `python/bin/python`.
pub fn tool(name: &str) -> Option<Command> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = set("XDG_CACHE_HOME").or_else(|| Some(set("HOME")?.join(".cache")));
    let tools = set("WEFTLINE_TOOLS").unwrap_or(cache.unwrap_or_default().join("weftline/tools"));
    present(tools.join(name)).map(Command::new)
}

/// Python with `scripts/requirements.txt`, about to run a script under `tests`.
pub fn python(script: &str) -> Option<Command> {
    let mut python = tool("python/bin/python")?;
    python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(script));
    Some(python)
}

/// What a command prints. It must succeed.
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn open(path: &Path) -> Result<Trace> {
    weftline_formats::open(path, &Job::new(&std::env::temp_dir(), &()))
}

/// Opens a file with these bytes, whose name says nothing.
pub fn open_bytes(bytes: impl AsRef<[u8]>) -> Result<Trace> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    open(file.path())
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn summary(trace: &Trace) -> Summary {
    Summary::of(trace, &Filter::default()).unwrap()
}

pub fn region<'a>(summary: &'a Summary, name: &str) -> &'a RegionRow {
    let row = summary.regions.iter().find(|row| row.name == name);
    row.unwrap_or_else(|| panic!("no region is named {name:?}"))
}

/// Lets `write` export a part of a trace.
pub fn export<T>(trace: &Trace, filter: &Filter, write: impl FnOnce(&Export) -> T) -> T {
    write(&Export::new(trace, filter, &std::env::temp_dir(), &()).unwrap())
}

/// A whole trace in a format that is one file.
pub fn exported(trace: &Trace, write: fn(&Export, &mut dyn Write) -> Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    export(trace, &Filter::default(), |export| write(export, &mut bytes)).unwrap();
    bytes
}
