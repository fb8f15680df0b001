//! Reads several files, or a folder of them, as one trace with a rank for each.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use tempfile::NamedTempFile;

use crate::detect::{self, Format};
use crate::{Builder, Error, Job, Result, Source, chrome, files, identity};

/// How deep a folder is searched. TensorBoard's logs lie in `plugins/profile/DATE`.
const MAX_DEPTH: usize = 4;
/// JAX writes this beside its trace, with the same events.
const COPY: &str = "perfetto_trace.json.gz";

/// Reads a file into a builder, and returns its rank if it names one.
pub type Adder = for<'a> fn(Source, Builder<'a>, &'a Job<'a>) -> Result<(Builder<'a>, Option<u32>)>;

/// The format of a folder's file, if it is one of the traces, and not some settings beside them.
fn format_of_rank(path: &Path, job: &Job) -> Result<Option<&'static Format>> {
    let format = detect::format_of(&Source::peek(path)?).filter(|format| format.add.is_some());
    Ok(format.filter(|format| format.name != chrome::NAME || chrome::holds_events(path, job)))
}

/// The traces in a folder. If it has none of its own, those of its last subfolder that has any.
pub fn in_folder(folder: &Path, depth: usize, job: &Job) -> Result<Vec<PathBuf>> {
    let mut paths = files::entries(folder)?;
    paths.retain(|it| it.file_name().is_some_and(|it| !it.as_encoded_bytes().starts_with(b".")));
    // A link such as `latest.json` is no further rank.
    let mut seen = FxHashSet::default();
    paths.retain(|path| seen.insert(identity(path)));
    let mut files = Vec::new();
    for path in paths.iter().filter(|path| path.is_file()) {
        files.extend(format_of_rank(path, job)?.map(|format| (detect::precedence(format), path)));
    }
    let best = files.iter().map(|(precedence, _)| *precedence).min();
    files.retain(|(precedence, _)| Some(*precedence) == best);
    if files.len() > 1 {
        let traces = FxHashSet::from_iter(files.iter().map(|(_, path)| path.to_path_buf()));
        let is_copy = |path: &Path| {
            let is_packed = path.extension().is_some_and(|it| it == "gz");
            path.ends_with(COPY) || (is_packed && traces.contains(&path.with_extension("")))
        };
        files.retain(|(_, path)| !is_copy(path));
    }
    let ending = files.first().and_then(|(_, path)| path.extension());
    for path in paths.iter().filter(|path| ending.is_some() && path.extension() == ending) {
        if path.metadata().is_ok_and(|it| it.is_file() && it.len() == 0) {
            job.flaws().lack(format_args!("{} is empty.", path.display()));
        }
    }
    if !files.is_empty() || depth == MAX_DEPTH {
        return Ok(files.into_iter().map(|(_, path)| path.clone()).collect());
    }
    let folders = paths.iter().filter(|path| path.is_dir() && !path.is_symlink());
    let mut found = folders.map(|it| in_folder(it, depth + 1, job)).collect::<Result<Vec<_>>>()?;
    found.retain(|files| !files.is_empty());
    if let [_, .., last] = &found[..] {
        let (count, shown) = (found.len(), last[0].parent().unwrap_or(folder).display());
        job.flaws().warn(format_args!("{count} folders hold traces, and only {shown} is shown."));
    }
    Ok(found.pop().unwrap_or_default())
}

/// Every number in a file's name.
fn numbers(path: &Path) -> Vec<u32> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let runs = name.split(|letter: char| !letter.is_ascii_digit()).filter(|it| !it.is_empty());
    runs.map(|digits| digits.parse().unwrap_or(u32::MAX)).collect()
}

/// The ranks that the files state, or else a small number that tells their names apart, or else their order.
fn ranks(paths: &[PathBuf], stated: &[Option<u32>]) -> Option<Vec<u32>> {
    /// A larger number in a name is more likely a pid or a time.
    const MAX_NAMED: u32 = 1 << 12;
    let distinct = |ranks: &Vec<u32>| ranks.iter().collect::<FxHashSet<_>>().len() == ranks.len();
    if stated.iter().all(Option::is_some) {
        return Some(stated.iter().flatten().copied().collect()).filter(distinct);
    }
    let names = Vec::from_iter(paths.iter().map(|path| numbers(path)));
    let small = |rank: &u32| *rank < MAX_NAMED.max(paths.len() as u32);
    let column = |at: usize| names.iter().map(|it| it.get(at).copied().filter(small)).collect();
    (0..names[0].len())
        .filter_map(column)
        .find(distinct)
        .or_else(|| Some((0..).take(paths.len()).collect()))
}

/// Builds one trace of files that are all of one format.
pub fn import(paths: &[PathBuf], job: &Job) -> Result<NamedTempFile> {
    let refuse =
        |path: &Path, why: &str| Error::unsupported(format_args!("{} {why}", path.display()));
    let (mut formats, mut seen) = (Vec::new(), FxHashSet::default());
    for path in paths {
        if !path.is_file() {
            let why = if path.exists() { "is no regular file" } else { "does not exist" };
            return Err(refuse(path, &format!("{why}; name one folder, or several files")));
        } else if !seen.insert(identity(path)) {
            return Err(refuse(path, "is named twice"));
        }
        let format = detect::format_of(&Source::peek(path)?);
        formats.push(format.ok_or_else(|| refuse(path, "is not a trace"))?);
    }
    let format = formats[0];
    if let Some(other) = formats.iter().position(|other| other.name != format.name) {
        let why =
            format!("is {}, but {} is {}", formats[other].name, paths[0].display(), format.name);
        return Err(refuse(&paths[other], &why));
    }
    job.progress.begin("reading", files::size(paths));
    if format.name == crate::tau::FORMAT.name {
        return crate::tau::read_files(paths, job);
    }
    let why =
        format!("is {}, which cannot be joined with other files; open one at a time", format.name);
    let add = format.add.ok_or_else(|| refuse(&paths[0], &why))?;
    let (mut builder, mut stated) = (Builder::new(job)?, Vec::new());
    for path in paths {
        let read = add(Source::open(path, job)?, builder, job);
        let (more, rank) =
            read.map_err(|error| refuse(path, &format!("cannot be read: {error}")))?;
        builder = more;
        builder.end_file();
        stated.push(rank);
    }
    let ranks = ranks(paths, &stated).unwrap_or_else(|| {
        builder
            .notes
            .warn("Several files state the same rank, so the files are numbered in their order.");
        (0..).take(paths.len()).collect()
    });
    let (all, known) =
        (builder.stated_ranks, FxHashSet::from_iter(ranks.iter().map(|&rank| u64::from(rank))));
    if let Some(first) = (0..all).find(|rank| !known.contains(rank)) {
        let count = ranks.len();
        builder.notes.lack(format_args!(
            "The run had {all} ranks, but only {count} of them have a file. Rank {first} is missing."
        ));
    }
    builder.set_ranks(&ranks);
    builder.finish(format.name)
}
