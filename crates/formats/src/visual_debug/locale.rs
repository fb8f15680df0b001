//! One locale's file: its tasks and its tags.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::line::{self, Access, Header, Line, SourceLine};
use crate::lines::Lines;
use crate::{Error, Job, Notes, Result, Source};

/// The runtime writes no longer line.
const MAX_LINE: u64 = 4096;

/// What only the first locale's file has.
#[derive(Default)]
pub struct Tables {
    pub directory: String,
    pub files: FxHashMap<u32, String>,
    pub functions: FxHashMap<i64, SourceLine>,
    pub tags: FxHashMap<u32, String>,
}

#[derive(Default)]
pub struct Task {
    pub created: u64,
    pub parent: Option<usize>,
    pub place: SourceLine,
    /// That of an `on` from another locale.
    pub function: Option<i64>,
    pub start: Option<u64>,
    pub end: Option<u64>,
    /// Whether it is one of VisualDebug's own.
    pub is_marked: bool,
}

#[derive(Default)]
pub struct Locale {
    pub path: PathBuf,
    pub header: Header,
    /// The first is the one that started the recording.
    pub tasks: Vec<Task>,
    /// The place of each among them, by the runtime's id.
    pub ids: FxHashMap<u64, usize>,
    /// With their times.
    pub tags: Vec<(u64, u32)>,
    /// The word and the place of each put, get and `on`.
    pub accesses: BTreeSet<(&'static str, SourceLine)>,
    pub end: u64,
}

/// Visits each line that is not empty, with its number. One that is damaged is `None`.
pub fn each_line(
    path: &Path,
    job: &Job,
    mut visit: impl FnMut(u64, Option<(&str, Line)>) -> Result<()>,
) -> Result<()> {
    let mut lines = Lines::of_unix(Source::open(path, job)?, MAX_LINE);
    while lines.advance()? {
        let text = lines.text();
        if !text.trim().is_empty() {
            // Without its end, a line may have lost digits.
            visit(lines.number, line::parse(&text).filter(|it| lines.is_ended || it.0 == "End"))?;
        }
    }
    Ok(())
}

impl Locale {
    pub fn read(path: PathBuf, job: &Job, tables: &mut Tables, notes: &mut Notes) -> Result<Self> {
        let (mut locale, mut is_whole, mut last) = (Self::default(), false, 0);
        each_line(&path, job, |number, line| {
            last = number;
            match line {
                Some((kind, Line::Header(header))) if locale.tasks.is_empty() => {
                    notes.read(kind, 1);
                    let (created, start) = (header.time, Some(header.time));
                    locale.add_task(header.task, Task { created, start, ..Task::default() });
                    (locale.end, locale.header) = (header.time, header);
                }
                _ if locale.tasks.is_empty() => {
                    return Err(Error::damaged(format!("the first line of {}", path.display())));
                }
                Some((kind, line)) => {
                    notes.read(kind, 1);
                    is_whole |= matches!(line, Line::Stop(_));
                    locale.take(kind, line, tables, notes);
                }
                None => notes.skip("damaged line", 1),
            }
            Ok(())
        })?;
        if !is_whole {
            notes.cut(&path, format_args!("line {last}"));
        }
        Ok(Self { path, ..locale })
    }

    fn add_task(&mut self, id: u64, task: Task) {
        self.ids.insert(id, self.tasks.len());
        self.tasks.push(task);
    }

    fn task(&mut self, id: u64) -> Option<&mut Task> {
        self.tasks.get_mut(*self.ids.get(&id)?)
    }

    fn take(&mut self, kind: &str, line: Line, tables: &mut Tables, notes: &mut Notes) {
        if let Line::Tag(time, _)
        | Line::Task { time, .. }
        | Line::Begin(time, _)
        | Line::End(time, _)
        | Line::Access(Access { time, .. })
        | Line::Stop(time) = line
        {
            self.end = self.end.max(time);
        }
        match line {
            Line::Directory(path) => tables.directory = path.into(),
            Line::File(number, name) => drop(tables.files.insert(number, name.into())),
            Line::Function(number, place) => drop(tables.functions.insert(number, place)),
            Line::TagName(number, name) => drop(tables.tags.insert(number, name.into())),
            Line::Tag(time, number) => self.tags.push((time, number)),
            Line::Task { time, id, parent, place, function } => {
                let parent = self.ids.get(&parent).copied().filter(|_| function.is_none());
                let task = Task { created: time, parent, place, function, ..Task::default() };
                self.add_task(id, task);
            }
            Line::Begin(time, id) | Line::End(time, id) => match (self.task(id), line) {
                (Some(task), Line::Begin(..)) => task.start = Some(time.max(task.created)),
                (Some(task), _) => task.end = Some(time.max(task.start.unwrap_or(task.created))),
                (None, _) => notes.skip("step of a task from before the start", 1),
            },
            Line::Mark(id) => self.task(id).into_iter().for_each(|task| task.is_marked = true),
            Line::Access(access) => drop(self.accesses.insert((access.word, access.place))),
            Line::Stop(_) | Line::Other => {}
            Line::Header(_) | Line::Unknown => notes.skip(kind, 1),
        }
    }
}
