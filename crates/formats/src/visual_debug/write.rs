//! Makes a trace of what the locales' files hold.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::path::Path;

use rustc_hash::FxHashMap;
use tempfile::NamedTempFile;
use weftline_model::{
    Activity, Category, Host, Link, LinkKind, Places, Point, Process, ProcessId, Region, Run, Site,
    Task, TaskId, TaskRun, Time, Track, TrackId, TrackKind,
};
use weftline_store::{Definitions, Tag, TraceWriter};

use super::line::{Access, Line, SourceLine};
use super::locale::{Locale, Tables, each_line};
use crate::{Job, Notes, Result, limits};

/// A locale's part of the trace.
struct Part {
    /// Its row for tags, and for the ends of puts and gets.
    track: TrackId,
    /// By their places in the locale. VisualDebug's own are left out.
    tasks: Vec<Option<Task>>,
    tags: Vec<(Time, Tag)>,
}

struct Builder<'a> {
    tables: &'a Tables,
    /// The first time of all, in microseconds.
    origin: u64,
    tags: FxHashMap<(&'static str, SourceLine), Tag>,
    tasks: u64,
    /// By locale and function: where the tasks begin that `on`s from elsewhere started.
    arrivals: FxHashMap<(u32, i64), VecDeque<Point>>,
}

fn add_track(track: Track, definitions: &mut Definitions) -> TrackId {
    definitions.tracks.push(track);
    TrackId(definitions.tracks.len() as u32 - 1)
}

impl Builder<'_> {
    fn time(&self, microseconds: u64) -> Time {
        microseconds.saturating_sub(self.origin) * 1000
    }

    fn is_own(&self, (_, file): SourceLine) -> bool {
        self.tables.files.get(&file).is_some_and(|name| name.ends_with("/VisualDebug.chpl"))
    }

    fn tag(&mut self, word: &'static str, place: SourceLine, definitions: &mut Definitions) -> Tag {
        let (line, file) = (place.0, self.tables.files.get(&place.1).filter(|_| place.0 > 0));
        *self.tags.entry((word, place)).or_insert_with(|| {
            let base = file.and_then(|file| file.rsplit('/').next());
            let name = base.map_or(word.to_owned(), |base| format!("{word} {base}:{line}"));
            let file = match file {
                Some(file) if file.starts_with(['$', '<']) => file.clone(),
                Some(file) => Path::new(&self.tables.directory).join(file).display().to_string(),
                None => String::new(),
            };
            let category =
                if matches!(word, "put" | "get") { Category::OneSided } else { Category::User };
            let site =
                definitions.sites.intern(Site { file: file.clone(), line, ..Site::default() });
            definitions.tag(Region { name, category, file, line, ..Region::default() }, Some(site))
        })
    }

    fn part(&mut self, locale: &Locale, definitions: &mut Definitions) -> Result<Part> {
        let (number, process) =
            (locale.header.number, ProcessId(definitions.processes.len() as u32));
        let (name, world) = ("chapel".into(), Some(0));
        let row = Process { number, world, name, complete: true, ..Process::default() };
        definitions.processes.push(row);
        let [start, end] = [locale.header.time, locale.end].map(|time| self.time(time));
        let (name, kind) = ("locale".into(), TrackKind::Async);
        let track =
            add_track(Track { process, name, kind, start, end, ..Track::default() }, definitions);
        for &(word, place) in &locale.accesses {
            self.tag(word, place, definitions);
        }
        let tags = locale.tags.iter().map(|(time, number)| {
            let name =
                self.tables.tags.get(number).cloned().unwrap_or_else(|| format!("tag {number}"));
            (self.time(*time), definitions.tag(Region { name, ..Region::default() }, None))
        });
        let mut part = Part { track, tasks: Vec::new(), tags: tags.collect() };
        part.tags.sort_by_key(|tag| tag.0);

        for (index, found) in locale.tasks.iter().enumerate() {
            let known = found.function.and_then(|it| self.tables.functions.get(&it));
            let (place, is_root) =
                (known.copied().unwrap_or(found.place), index == 0 && number == 0);
            if !is_root && (index == 0 || found.is_marked || self.is_own(place)) {
                part.tasks.push(None);
                continue;
            }
            let word = if is_root { "main" } else { found.function.map_or("task", |_| "on") };
            let parent = found.parent.and_then(|parent| part.tasks[parent].as_ref());
            let (start, end) =
                (found.start.map(|it| self.time(it)), self.time(found.end.unwrap_or(locale.end)));
            let created = Point { track, time: self.time(found.created) };
            let eligible = created.time;
            let run = start.map(|start| TaskRun { track, eligible, start, end: end.max(start) });
            self.tasks += 1;
            part.tasks.push(Some(Task {
                id: TaskId(self.tasks),
                parent: parent.map(|parent| parent.id),
                depth: parent.map_or(0, |parent| parent.depth) + 1,
                label: self.tag(word, place, definitions).label,
                created,
                runs: run.into_iter().collect(),
                completed: run.is_some() && (found.end.is_some() || is_root),
                ..Task::default()
            }));
        }
        self.deal_out(locale, &mut part, definitions)?;
        Ok(part)
    }

    /// Gives each run the row that has been free the longest.
    fn deal_out(
        &mut self,
        locale: &Locale,
        part: &mut Part,
        definitions: &mut Definitions,
    ) -> Result<()> {
        let runs = part.tasks.iter_mut().zip(&locale.tasks);
        let mut runs: Vec<_> = runs
            .filter_map(|(task, found)| Some((task.as_mut()?.runs.first_mut()?, found)))
            .collect();
        runs.sort_by_key(|(run, _)| run.start);
        let mut rows = BinaryHeap::<Reverse<(Time, TrackId)>>::new();
        for (run, found) in runs {
            let count = rows.len() + 1;
            run.track = match rows.peek_mut().filter(|row| row.0.0 <= run.start).map(PeekMut::pop) {
                Some(Reverse((_, track))) => track,
                None => {
                    let (name, like) =
                        (format!("tasks {count}"), definitions.tracks[part.track.index()].clone());
                    add_track(
                        Track { name, kind: TrackKind::Worker, runs_tasks: true, ..like },
                        definitions,
                    )
                }
            };
            rows.push(Reverse((run.end, run.track)));
            let what = "the number of tasks at once";
            limits::check(definitions.tracks.len() as u64, limits::TRACKS, what)?;
            if let Some(function) = found.function {
                let arrivals = self.arrivals.entry((locale.header.number, function)).or_default();
                arrivals.push_back(Point { track: run.track, time: run.start });
            }
        }
        for (index, found) in locale.tasks.iter().enumerate() {
            let row = |index: usize| Some(part.tasks[index].as_ref()?.runs.first()?.track);
            let track = found.parent.and_then(row).or(row(index)).unwrap_or(part.track);
            part.tasks[index].iter_mut().for_each(|task| task.created.track = track);
        }
        Ok(())
    }

    /// `None` for what VisualDebug itself does.
    fn link(&self, access: Access, locale: &Locale, parts: &BTreeMap<u32, Part>) -> Option<Link> {
        let part = &parts[&locale.header.number];
        let task = locale.ids.get(&access.task).map(|&index| part.tasks[index].as_ref());
        if self.is_own(access.place) || task.is_some_and(|task| task.is_none()) {
            return None;
        }
        let (time, run) =
            (self.time(access.time), task.flatten().and_then(|task| task.runs.first()));
        let here = Some(Point { track: run.map_or(part.track, |run| run.track), time });
        let there = parts.get(&access.peer).map(|peer| Point { track: peer.track, time });
        let (kind, from, to) = match (access.word, access.function) {
            ("get", _) => (LinkKind::Get, there, here),
            (_, None) => (LinkKind::Put, here, there),
            _ => (LinkKind::Move, here, there),
        };
        let region = Some(self.tags.get(&(access.word, access.place))?.region);
        Some(Link { kind, from, to, bytes: access.bytes, region, ..Link::default() })
    }
}

fn write_part(number: u32, part: &Part, writer: &mut TraceWriter) -> Result<()> {
    let (tags, mut rows) = (writer.definitions.tags(), BTreeMap::<TrackId, Vec<_>>::new());
    for (serial, task) in (0..).zip(part.tasks.iter().flatten()) {
        task.runs.iter().for_each(|run| rows.entry(run.track).or_default().push((*run, task)));
        let last =
            task.runs.last().map_or(task.created, |run| Point { track: run.track, time: run.end });
        writer.add_task(task)?;
        writer.add_activity(&Activity {
            task: task.id,
            place: number,
            number: serial,
            created: task.created,
            last,
            ..Activity::default()
        })?;
    }
    rows.insert(part.track, Vec::new());
    for (track, mut runs) in rows {
        runs.sort_by_key(|(run, _)| (run.start, run.end));
        let mut timeline = writer.track(track);
        for (run, task) in runs {
            timeline.set_task(Some(task.id));
            timeline.enter(tags[task.label.index()], run.start)?;
            timeline.end(0, run.end, task.completed)?;
        }
        for &(time, tag) in part.tags.iter().filter(|_| track == part.track) {
            timeline.instant(tag, time, &[])?;
        }
        let written = timeline.finish(writer.definitions.tracks[track.index()].end)?;
        writer.add_track(written);
    }
    Ok(())
}

pub fn trace(
    locales: BTreeMap<u32, Locale>,
    count: u32,
    tables: &Tables,
    job: &Job,
    mut notes: Notes,
) -> Result<NamedTempFile> {
    let mut writer = TraceWriter::create(job.folder)?;
    writer.definitions.hosts.push(Host::default());
    let origin = locales.values().map(|locale| locale.header.time).min().unwrap_or(0);
    let (tags, arrivals) = Default::default();
    let mut builder = Builder { tables, origin, tags, tasks: 0, arrivals };
    let part = |(&number, locale)| Ok((number, builder.part(locale, &mut writer.definitions)?));
    let parts: BTreeMap<u32, Part> = locales.iter().map(part).collect::<Result<_>>()?;
    parts.iter().try_for_each(|(&number, part)| write_part(number, part, &mut writer))?;

    // The k-th `on` of a function that is sent to a locale starts the k-th such task there.
    let mut moves = Vec::new();
    for locale in locales.values() {
        each_line(&locale.path, job, |_, line| {
            let Some((_, Line::Access(access))) = line else { return Ok(()) };
            match (builder.link(access, locale, &parts), access.function) {
                (Some(link), Some(function)) => {
                    moves.push((access.time, (access.peer, function), link))
                }
                (Some(link), None) => writer.add_link(&link)?,
                (None, _) => notes.skip("VisualDebug's own communication", 1),
            }
            Ok(())
        })?;
    }
    moves.sort_by_key(|(time, ..)| *time);
    for (_, target, link) in moves {
        let arrival = builder.arrivals.get_mut(&target).and_then(VecDeque::pop_front);
        writer.add_link(&Link { to: arrival.or(link.to), ..link })?;
    }
    let places = Some(Places { noun: "locale".into(), count, tells_waits: false });
    let run = Run { started_unix_ns: origin * 1000, places, ..Run::default() };
    job.finish("VisualDebug", writer, run, notes)
}
