//! Where an export goes. It is made under another name, and takes the place only of what `existing`
//! allows. In a folder, it replaces only the files of an earlier export.

mod existing;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use weftline_formats::Inputs;

pub use self::existing::{Source, is_export};
use crate::scratch::{self, Scratch};
use crate::terminal::Escaping;

/// Where a format's bytes go.
pub type Out<'a> = &'a mut (dyn Write + Send);

/// What the bytes of a format of one file are like.
pub struct Encoding {
    pub is_text: bool,
    /// False if it packs itself.
    pub may_gzip: bool,
}

/// What a format puts in a folder.
pub struct Layout {
    /// The files of its earlier export in a folder.
    pub own_files: fn(&Path) -> Vec<PathBuf>,
    /// Whether an entry of this name would be read as a part of the export.
    pub is_part: fn(&str) -> bool,
}

/// Where a link leads, so that the link itself stays.
fn resolved(path: &Path) -> PathBuf {
    let dangling = || path.read_link().map(|target| parent(path).join(target));
    path.canonicalize().or_else(|_| dangling()).unwrap_or_else(|_| path.to_owned())
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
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

/// Makes a private file, and has it on the disk before it gets its name.
pub fn create(path: &Path, gzip: bool, write: impl FnOnce(Out) -> Result<()>) -> Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(path)?;
    if gzip {
        let mut packer = GzEncoder::new(&file, Compression::fast());
        buffered(&mut packer, write)?;
        packer.finish()?;
    } else {
        buffered(&file, write)?;
    }
    Ok(file.sync_all()?)
}

/// Writes to what may be a terminal.
fn stream(
    out: impl Write + IsTerminal + Send,
    is_text: bool,
    write: impl FnOnce(Out) -> Result<()>,
) -> Result<()> {
    if !out.is_terminal() {
        return buffered(out, write);
    }
    ensure!(is_text, "this format is not text; give -o the name of a file");
    buffered(Escaping::new(out), write)
}

/// Writes one file, which is gzipped if `may_gzip` and its name say so, or else to standard output.
pub fn file(
    path: Option<&Path>,
    Encoding { is_text, may_gzip }: Encoding,
    source: &Source,
    write: impl FnOnce(Out) -> Result<()>,
) -> Result<()> {
    let Some(path) = path else { return stream(io::stdout(), is_text, write) };
    let (shown, target) = (path.display(), resolved(path));
    refuse_input(path, source.inputs)?;
    ensure!(!path.is_dir(), "{shown} is a folder; give -o the name of a file");
    let cannot = || format!("cannot write {shown}");
    let is_stream = path.exists() && !path.is_file();
    if is_stream || path == Path::new("/dev/stdout") || path.starts_with("/dev/fd") {
        let out = File::options().append(true).open(path).with_context(cannot)?;
        return stream(out, is_text, write);
    }
    let check = || match path.exists().then(|| existing::reason_to_keep(&target, source)) {
        Some(Ok(Some(reason))) => bail!("{shown} {reason}; give -o another name"),
        other => other.transpose().map(drop).with_context(cannot),
    };
    check()?;
    let scratch = Scratch::new(parent(&target)).with_context(cannot)?;
    let staged = scratch.path().join("export");
    let gzip = may_gzip && path.extension().is_some_and(|ending| ending == "gz");
    create(&staged, gzip, write).with_context(cannot)?;
    // Another file may have come meanwhile.
    check()?;
    scratch::set_final_mode(&staged, Some(&target));
    fs::rename(staged, &target).with_context(cannot)
}

/// The files under a folder, by their paths within it. `traces.otf2` is the last.
fn files_under(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = PathBuf::from(entry.file_name());
        if entry.file_type()?.is_dir() {
            files.extend(files_under(&entry.path())?.iter().map(|inner| name.join(inner)));
        } else {
            files.insert(name);
        }
    }
    Ok(files)
}

/// The files of the earlier export in a folder. It fails if they must stay.
fn earlier_export(folder: &Path, layout: &Layout, inputs: &Inputs) -> Result<BTreeSet<PathBuf>> {
    let is_plain = |path: &PathBuf| path.symlink_metadata().is_ok_and(|it| it.is_file());
    let own: BTreeSet<_> = (layout.own_files)(folder).into_iter().filter(is_plain).collect();
    own.iter().try_for_each(|file| refuse_input(file, inputs))?;
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        ensure!(
            own.contains(&entry.path()) || !(layout.is_part)(&entry.file_name().to_string_lossy()),
            "{} holds another tool's measurement; give -o another folder",
            folder.display()
        );
    }
    Ok(own)
}

/// Writes a folder, or into one. `write` gets an empty one.
pub fn folder(
    path: &Path,
    layout: &Layout,
    inputs: &Inputs,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let (shown, exists) = (path.display(), path.exists());
    let cannot = || format!("cannot write {shown}");
    refuse_input(path, inputs)?;
    ensure!(!exists || path.is_dir(), "{shown} is a file; give -o the name of a folder");
    earlier_export(path, layout, inputs)?;
    let scratch = Scratch::new(if exists { path } else { parent(path) }).with_context(cannot)?;
    let staged = scratch.path().join("export");
    fs::create_dir(&staged)
        .map_err(Into::into)
        .and_then(|()| write(&staged))
        .with_context(cannot)?;
    let (old, new) = (earlier_export(path, layout, inputs)?, files_under(&staged)?);
    for name in &new {
        let target = path.join(name);
        let is_free = |path: &Path| path.symlink_metadata().is_err();
        let inner = name.parent().filter(|it| *it != Path::new("")).map(|it| path.join(it));
        let obstacle = inner.filter(|it| !is_free(it) && (it.is_symlink() || !it.is_dir()));
        let is_taken = !is_free(&target) && !old.contains(&target);
        if let Some(obstacle) = obstacle.as_ref().or(is_taken.then_some(&target)) {
            bail!("{} is not Weftline's own; give -o another folder", obstacle.display());
        }
        scratch::set_final_mode(&staged.join(name), Some(&target));
    }
    let install = || {
        if !exists {
            return fs::rename(&staged, path);
        }
        old.iter().rev().try_for_each(fs::remove_file)?;
        new.iter().try_for_each(|name| {
            fs::create_dir_all(parent(&path.join(name)))?;
            fs::rename(staged.join(name), path.join(name))
        })
    };
    scratch::uninterrupted(install).with_context(cannot)
}
