//! Where an export goes. It is made under another name, and never takes the place of a trace.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use weftline_formats::Inputs;

use crate::scratch::{self, Scratch};

/// Where a format's bytes go.
pub type Out<'a> = &'a mut (dyn Write + Send);

/// The entries that a format puts in a folder.
pub struct Layout {
    /// Whether a name is one of them.
    pub owns: fn(&str) -> bool,
    /// Whether other tools' measurements have such names too. Those are never replaced.
    pub is_shared: bool,
}

/// Where a link leads, so that the link itself stays.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(1 << 16).read_to_end(&mut head));
    }
    head
}

pub fn refuse_input(path: &Path, inputs: &Inputs) -> Result<()> {
    ensure!(
        !inputs.include(path),
        "{} is a trace that is being read; give -o another name",
        path.display()
    );
    Ok(())
}

fn buffered(out: impl Write + Send, write: impl FnOnce(Out) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, out);
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Makes a file, and has it on the disk before it gets its name.
pub fn create(path: &Path, gzip: bool, write: impl FnOnce(Out) -> Result<()>) -> Result<()> {
    let file = File::create_new(path)?;
    if gzip {
        let mut packer = GzEncoder::new(&file, Compression::fast());
        buffered(&mut packer, write)?;
        packer.finish()?;
    } else {
        buffered(&file, write)?;
    }
    Ok(file.sync_all()?)
}

/// Writes to standard output.
pub fn stdout(is_text: bool, write: impl FnOnce(Out) -> Result<()>) -> Result<()> {
    ensure!(
        is_text || !io::stdout().is_terminal(),
        "this format is not text; give -o the name of a file"
    );
    buffered(io::stdout(), write)
}

/// Writes one file, which may be gzipped.
pub fn file(
    path: &Path,
    gzip: bool,
    inputs: &Inputs,
    write: impl FnOnce(Out) -> Result<()>,
) -> Result<()> {
    let (shown, target) = (path.display(), resolved(path));
    refuse_input(path, inputs)?;
    ensure!(!path.is_dir(), "{shown} is a folder; give -o the name of a file");
    ensure!(
        !head(path).starts_with(weftline_store::MAGIC),
        "{shown} is a trace; give -o another name"
    );
    let cannot = || format!("cannot write {shown}");
    let is_stream = path.exists() && !path.is_file();
    if is_stream || path == Path::new("/dev/stdout") || path.starts_with("/dev/fd") {
        return buffered(File::options().append(true).open(path).with_context(cannot)?, write);
    }
    let scratch = Scratch::new(parent(&target)).with_context(cannot)?;
    let draft = scratch.path().join("export");
    create(&draft, gzip, write).with_context(cannot)?;
    fs::rename(draft, target).with_context(cannot)
}

/// By name, so that `traces.otf2` is the last.
fn entries(folder: &Path, owns: fn(&str) -> bool) -> io::Result<Vec<PathBuf>> {
    let mut entries =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.retain(|path| owns(&path.file_name().unwrap_or_default().to_string_lossy()));
    entries.sort();
    Ok(entries)
}

fn refuse_inputs_within(path: &Path, inputs: &Inputs) -> Result<()> {
    if path.is_dir() && !path.is_symlink() {
        entries(path, |_| true)?
            .iter()
            .try_for_each(|entry| refuse_inputs_within(entry, inputs))?;
    }
    refuse_input(path, inputs)
}

/// Writes a folder, or into one. `write` gets an empty one. An earlier export there is replaced.
pub fn folder(
    path: &Path,
    layout: &Layout,
    inputs: &Inputs,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let shown = path.display();
    let cannot = || format!("cannot write {shown}");
    refuse_input(path, inputs)?;
    let old = match path.metadata() {
        Ok(found) if found.is_dir() => Some(entries(path, layout.owns).with_context(cannot)?),
        Ok(_) => bail!("{shown} is a file; give -o the name of a folder"),
        Err(_) => None,
    };
    if let Some(old) = &old {
        old.iter().try_for_each(|entry| refuse_inputs_within(entry, inputs))?;
        let is_ours = |entry: &PathBuf| {
            head(entry).windows(8).any(|word| word.eq_ignore_ascii_case(b"weftline"))
        };
        ensure!(
            !layout.is_shared || old.last().is_none_or(is_ours),
            "{shown} holds another tool's measurement; remove that, or give -o another folder"
        );
    }
    let scratch =
        Scratch::new(if old.is_some() { path } else { parent(path) }).with_context(cannot)?;
    let draft = scratch.path().join("export");
    fs::create_dir(&draft).map_err(Into::into).and_then(|()| write(&draft)).with_context(cannot)?;
    let install = || {
        let Some(old) = old else { return fs::rename(&draft, path) };
        let carry = |entry: &PathBuf, to: &Path| {
            fs::rename(entry, to.join(entry.file_name().unwrap_or_default()))
        };
        old.iter().rev().try_for_each(|entry| carry(entry, scratch.path()))?;
        entries(&draft, |_| true)?.iter().try_for_each(|entry| carry(entry, path))
    };
    scratch::uninterrupted(install).with_context(cannot)
}
