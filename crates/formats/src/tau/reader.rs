//! Builds a profile from its threads' files.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;
use tempfile::NamedTempFile;
use weftline_model::{Counter, CounterStatistics, Host, Process, ProcessId, Run, Track, TrackId};
use weftline_store::{Interned, Meter, Profile, TraceWriter, Traffic};

use super::folder::{self, ThreadKey};
use super::metadata::{ESCAPED, Metadata, THREAD_NAME, UNIT};
use super::sheet::{self, Sheet};
use super::timers::{Key, Thread, Timers};
use super::{SENT_TO, names};
use crate::{Job, Notes, Result, Source, files, limits};

pub fn read_file(source: Source, job: &Job) -> Result<NamedTempFile> {
    read_all([Ok(source)].into_iter(), job)
}

/// Reads some threads' files of one metric.
pub fn read_files(paths: &[std::path::PathBuf], job: &Job) -> Result<NamedTempFile> {
    let mut paths = Vec::from_iter(paths);
    paths.sort_by_key(|path| folder::place(path).map(|(_, place)| place));
    read_all(paths.into_iter().map(|path| Source::open(path, job)), job)
}

fn read_all<'a>(
    sources: impl Iterator<Item = Result<Source<'a>>>,
    job: &Job,
) -> Result<NamedTempFile> {
    let (mut reader, mut last) = (None, None);
    for source in sources {
        let source = source?;
        let place = folder::place(source.path()).map(|(_, place)| place).unwrap_or_default();
        let metric = sheet::heading(source.head()).unwrap_or_default().1;
        let (reader, first) =
            reader.get_or_insert_with(|| (Reader::new(&metric, Notes::default()), metric.clone()));
        if *first != metric || last.replace(place) == Some(place) {
            return Err(crate::Error::unsupported(
                "they are not the threads of one metric; name their folder",
            ));
        }
        reader.add(place, &metric, true, source)?;
    }
    reader.ok_or(crate::Error::Unknown("empty"))?.0.finish(job)
}

pub fn read_folder(path: &Path, job: &Job) -> Result<Option<NamedTempFile>> {
    let mut notes = Notes::default();
    let metrics = folder::metrics(path, &mut notes)?;
    let Some(first) = metrics.first() else { return Ok(None) };
    limits::check(first.files.len() as u64, limits::TRACKS, "the number of threads")?;
    folder::warn_of_missing(&metrics, &mut notes);
    let paths = metrics.iter().flat_map(|metric| metric.files.values());
    job.progress.begin("reading", files::size(paths));

    let mut reader = Reader::new(&first.name, notes);
    for (index, metric) in metrics.iter().enumerate() {
        for (&place, path) in &metric.files {
            match Source::open(path, job) {
                Ok(source) => reader.add(place, &metric.name, index == 0, source)?,
                Err(error) => {
                    reader.notes.lack(format_args!("{} cannot be read: {error}.", path.display()))
                }
            }
        }
    }
    reader.finish(job).map(Some)
}

/// One of TAU's nodes, which is a process.
#[derive(Default)]
struct Node {
    process: Process,
    host: String,
    threads: Vec<(Track, Thread)>,
    /// By name as it is in the file.
    events: BTreeMap<String, (Counter, CounterStatistics)>,
    meters: Vec<(String, Key, f64)>,
}

#[derive(Default)]
struct Reader {
    notes: Notes,
    timers: Timers,
    nodes: BTreeMap<u32, Node>,
    /// The first file's. TAU leaves out of the others what they have in common with it.
    common: Metadata,
    /// In microseconds since 1970.
    started: Option<u64>,
    /// Whether the first metric is a time.
    timed: bool,
}

impl Reader {
    fn new(metric: &str, mut notes: Notes) -> Self {
        let timed = folder::clock(metric).is_some();
        if !timed {
            notes.warn(format_args!(
                "The profile measures {metric} and no time, so all times are 0."
            ));
        }
        Self { notes, timed, ..Self::default() }
    }

    /// Calls and user events are the same in each metric, and are taken from the `first`.
    fn add(&mut self, place: ThreadKey, metric: &str, first: bool, source: Source) -> Result<()> {
        let sheet = Sheet::read(source, &mut self.notes)?;
        if self.common.is_empty() {
            self.common.clone_from(&sheet.metadata);
        }
        let own = |name: &str| sheet.metadata.get(name).map(String::as_str);
        let ours = own(ESCAPED).is_some();
        let any =
            |name: &str| own(name).or(self.common.get(name).filter(|_| !ours).map(String::as_str));
        // A node of -1 comes last.
        let node = self.nodes.entry(place.node as u32).or_insert_with(|| {
            let program =
                any("Executable").or(any("Command Line").and_then(|it| it.split(' ').next()));
            let settings = self.common.iter().filter(|_| !ours).chain(&sheet.metadata);
            let settings = settings.filter(|(name, _)| name.starts_with("OMP_"));
            let process = Process {
                name: program.and_then(|path| path.rsplit('/').next()).unwrap_or("").to_owned(),
                pid: own("pid").and_then(|pid| pid.parse().ok()).unwrap_or(0),
                settings: settings.map(|(name, value)| (name.clone(), value.clone())).collect(),
                complete: true,
                ..Process::default()
            };
            let host = any("Hostname").or(any("Node Name")).unwrap_or("").to_owned();
            Node { process, host, ..Node::default() }
        });
        node.process.complete &= sheet.whole;
        if !first || !self.timed {
            let rows = self.timers.exclusive(&sheet).into_iter();
            node.meters.extend(rows.map(|(key, value)| (metric.to_owned(), key, value)));
        }
        if !first {
            return Ok(());
        }

        let started = own("Starting Timestamp").and_then(|time| time.parse().ok());
        self.started = self.started.into_iter().chain(started).min();
        let thread =
            self.timers.thread(&sheet, if self.timed { 1e3 } else { 0.0 }, &mut self.notes)?;
        let name = match own(THREAD_NAME) {
            None if place.context > 0 => {
                format!("context {}, thread {}", place.context, place.thread)
            }
            name => name.unwrap_or("").to_owned(),
        };
        let tid = own("tid").and_then(|tid| tid.parse().ok()).unwrap_or(place.thread);
        node.threads.push((Track { name, tid, end: thread.elapsed, ..Track::default() }, thread));

        self.notes.read("user event", sheet.events.len() as u64);
        for (text, statistics) in &sheet.events {
            let CounterStatistics { count, min, max, total, .. } = *statistics;
            if count == 0 || ![min, max, total].iter().all(|value| value.is_finite()) {
                self.notes.skip("user event with no finite value", 1);
                continue;
            }
            let name = if ours { names::unescape(text) } else { text.clone() };
            let bytes = (!ours && name.starts_with("Message size")).then_some("bytes");
            let unit = own(&format!("{UNIT}{text}")).or(bytes).unwrap_or("").to_owned();
            let counter = Counter { name, unit, ..Counter::default() };
            let (_, sum) = node.events.entry(text.clone()).or_insert((counter, Default::default()));
            sum.add(*statistics);
        }
        Ok(())
    }

    fn finish(mut self, job: &Job) -> Result<NamedTempFile> {
        let mut writer = TraceWriter::create(job.folder)?;
        self.timers.tell_apart();
        if let Some(example) = self.timers.throttled.iter().min() {
            self.notes.warn(format_args!(
                "TAU stopped measuring {} of the timers, such as {example}; their later calls \
                 count as their callers' time.",
                self.timers.throttled.len()
            ));
        }
        let ids = FxHashMap::from_iter(self.nodes.keys().copied().zip((0..).map(ProcessId)));
        let (mut hosts, mut next) = (Interned::default(), 0);
        for (node, Node { process, host, threads, events, meters }) in self.nodes {
            let (id, tables) = (ids[&node], &mut writer.definitions);
            let host = hosts.intern(Host { name: host, ..Host::default() });

            let (world, number) = if (node as i32) < 0 { (None, next) } else { (Some(0), node) };
            next = number + 1;
            tables.processes.push(Process { host, world, number, ..process });

            for (track, thread) in threads {
                let (tables, mut profile) = (&mut writer.definitions, Profile::default());
                for (key, totals) in thread.totals {
                    profile.regions.entry(self.timers.define(key, tables)).or_default().add(totals);
                    profile.events = profile.events.saturating_add(totals.calls.saturating_mul(2));
                }
                // So that the sum over all threads fits.
                profile.events = profile.events.min(u64::MAX / limits::TRACKS / 2);
                tables.tracks.push(Track { process: id, ..track });
                let track = TrackId(tables.tracks.len() as u32 - 1);
                writer.add_profile(track, profile);
            }
            let mut sums = BTreeMap::<_, f64>::new();
            for (event, key, value) in meters {
                let region = self.timers.define(key, &mut writer.definitions);
                *sums.entry((region, event)).or_default() += value;
            }
            for ((region, event), value) in sums {
                writer.add_meter(Meter { process: id, region, event, value: value.round() as u64 });
            }
            for (text, (counter, statistics)) in events {
                let peer = text.strip_prefix(SENT_TO).and_then(|node| ids.get(&node.parse().ok()?));
                match peer.zip(traffic(statistics)) {
                    Some((&peer, traffic)) => writer.add_traffic(id, peer, traffic),
                    None => writer
                        .add_counter_statistics(Counter { process: id, ..counter }, statistics),
                }
            }
        }
        writer.definitions.hosts = hosts.to_vec();
        let command = self.common.get("Command Line").or(self.common.get("Executable"));
        let words = command.iter().flat_map(|it| it.split_whitespace());
        let run = Run {
            command: words.map(String::from).collect(),
            started_unix_ns: self.started.and_then(|it| it.checked_mul(1000)).unwrap_or(0),
            profile: true,
            ..Run::default()
        };
        job.finish("TAU", writer, run, self.notes)
    }
}

/// The messages with these sizes, if the sixteen digits of their mean give their bytes exactly.
fn traffic(sizes: CounterStatistics) -> Option<Traffic> {
    let is_exact = (sizes.total - sizes.total.round()).abs() <= sizes.total * 1e-14;
    let traffic = Traffic { count: sizes.count, bytes: sizes.total.round() as u64 };
    (is_exact && sizes.min >= 0.0 && sizes.total < 5e14 && sizes.count < 1 << 40).then_some(traffic)
}
