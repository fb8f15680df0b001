//! What Chapel's VisualDebug module writes for chplvis: a folder with a text file for each locale.
//!
//! The files name no threads, so tasks that overlap are dealt out to rows. Tasks are held in memory,
//! and the files are read a second time for puts and gets.

mod line;
mod locale;
mod write;

use std::collections::BTreeMap;
use std::path::Path;

use tempfile::NamedTempFile;

use self::locale::{Locale, Tables};
use crate::{Error, Format, Job, Notes, Result, Source, files, limits};

const SIGNATURE: &[u8] = b"ChplVdebug: ver ";

pub(crate) const FORMAT: Format =
    Format { read_folder: Some(read_folder), ..Format::new("VisualDebug", recognises, read) };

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

fn read_folder(folder: &Path, job: &Job) -> Result<Option<NamedTempFile>> {
    let mut paths = files::entries(folder)?;
    paths.retain(|path| crate::head(path).is_ok_and(|head| recognises(&head)));
    if paths.is_empty() {
        return Ok(None);
    }
    job.progress.begin("reading", 2 * files::size(&paths));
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
