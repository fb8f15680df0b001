//! What Chapel's VisualDebug module writes for chplvis: a folder with a text file for each locale.
//!
//! The files name no threads, so tasks that overlap are dealt out to rows. Tasks are held in memory,
//! and the files are read a second time for puts and gets.

mod line;
mod locale;
mod write;

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use self::locale::{Locale, Tables};
use crate::{Error, Format, Job, Notes, Result, Source, limits};

const SIGNATURE: &[u8] = b"ChplVdebug: ver ";

pub const FORMAT: Format =
    Format { name: "VisualDebug", add: None, recognises, read, read_folder: Some(read_folder) };

fn recognises(head: &[u8]) -> bool {
    head.starts_with(SIGNATURE)
}

/// One file stands for its folder.
fn read(source: Source, job: &Job) -> Result<NamedTempFile> {
    let path = Path::new(".").join(source.path());
    let lone =
        || Error::unsupported("VisualDebug's files must lie in their folder, and not be packed");
    read_folder(path.parent().unwrap_or(&path), job)?.ok_or_else(lone)
}

fn is_ours(path: &Path) -> bool {
    let mut head = Vec::new();
    path.is_file()
        && fs::File::open(path).and_then(|file| file.take(32).read_to_end(&mut head)).is_ok()
        && recognises(&head)
}

fn read_folder(folder: &Path, job: &Job) -> Result<Option<NamedTempFile>> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<Result<_>>()?;
    paths.retain(|path| is_ours(path));
    paths.sort();
    if paths.is_empty() {
        return Ok(None);
    }
    job.progress
        .begin("reading", 2 * paths.iter().flat_map(fs::metadata).map(|it| it.len()).sum::<u64>());
    let (mut notes, mut tables, mut locales) =
        (Notes::default(), Tables::default(), BTreeMap::new());
    let mut first = None;
    for path in paths {
        let (mut own_notes, mut own_tables) = Default::default();
        let locale = Locale::read(path, job, &mut own_tables, &mut own_notes)?;
        let run = first.get_or_insert_with(|| locale.header.run.clone());
        if *run != locale.header.run || locales.contains_key(&locale.header.number) {
            let path = locale.path.display();
            notes.warn(format_args!(
                "{path} is of another run than the files beside it, or a copy, and is left out."
            ));
            continue;
        }
        notes.add(own_notes);
        if locale.header.number == 0 {
            tables = own_tables;
        }
        locales.insert(locale.header.number, locale);
    }
    let count = locales.values().map(|it| it.header.count).max().unwrap_or(0);
    limits::check(count.into(), limits::TRACKS, "the number of locales")?;
    if let Some(missing) = (0..count).find(|number| !locales.contains_key(number)) {
        let others = count as usize - locales.len();
        notes.lack(format_args!("{others} of the locales have no file, such as locale {missing}."));
    }
    write::trace(locales, count, &tables, job, notes).map(Some)
}
