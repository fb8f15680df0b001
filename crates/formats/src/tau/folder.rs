//! Finds a profile's files, and those that it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::sheet;
use crate::files::entries;
use crate::{Notes, Result, Source};

/// TAU's clocks, all in microseconds, with the wall's before the processor's.
const CLOCKS: [&str; 7] =
    ["TIME", "GET_TIME_OF_DAY", "WALL", "_TIMERS", "WTIME", "CLOCK_GET_TIME", "_TIME"];

/// A node is -1 where TAU was built for MPI and the program did not start it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ThreadKey {
    pub node: i32,
    pub context: u32,
    pub thread: u32,
}

/// The files of one metric.
pub struct Metric {
    pub name: String,
    pub files: BTreeMap<ThreadKey, PathBuf>,
    folder: PathBuf,
    prefix: String,
}

/// The prefix and the place in a name such as `profile.3.0.1` or `dump.0.0.0.gz`.
pub fn place(path: &Path) -> Option<(&str, ThreadKey)> {
    let name = path.file_name()?.to_str()?;
    let mut parts = name.strip_suffix(".gz").unwrap_or(name).rsplitn(4, '.');
    let (thread, context) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let node = parts.next()?.parse().ok()?;
    Some((parts.next()?, ThreadKey { node, context, thread }))
}

/// How good a clock a metric is, from 0, or `None` if it is no time.
pub fn clock(metric: &str) -> Option<usize> {
    let metric = metric.to_uppercase();
    let is = |&clock: &&str| if clock == "TIME" { metric == clock } else { metric.contains(clock) };
    CLOCKS.iter().position(is).filter(|_| !metric.contains("LOGICAL"))
}

/// The metrics in a folder, the best clock first.
pub fn metrics(folder: &Path, notes: &mut Notes) -> Result<Vec<Metric>> {
    let entries = entries(folder)?;
    let is_metric = |path: &&PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"MULTI__"))
            && path.is_dir()
    };
    let inner = Vec::from_iter(entries.iter().filter(is_metric));
    if let Some(metric) = Metric::find(folder, &entries, notes) {
        if let Some(other) = inner.first() {
            let other = other.display();
            notes.warn(format_args!(
                "{other} is of another run than the files beside it, and is left out."
            ));
        }
        return Ok(vec![metric]);
    }
    let mut metrics = Vec::new();
    for folder in inner {
        match Metric::find(folder, &self::entries(folder)?, notes) {
            Some(metric) => metrics.push(metric),
            None => notes.lack(format_args!("{} holds no profile.", folder.display())),
        }
    }
    metrics.sort_by_key(|metric| clock(&metric.name).unwrap_or(usize::MAX));
    Ok(metrics)
}

impl Metric {
    /// A run's last files are named `profile`. Others are dumps from while it ran.
    fn find(folder: &Path, entries: &[PathBuf], notes: &mut Notes) -> Option<Self> {
        let mut sets = BTreeMap::<_, BTreeMap<ThreadKey, PathBuf>>::new();
        for path in entries.iter().filter(|path| path.is_file()) {
            if let Some((prefix, place)) = place(path) {
                let set = sets.entry((prefix != "profile", prefix)).or_default();
                set.entry(place).or_insert_with(|| path.clone());
            }
        }
        let name_in = |path: &PathBuf| sheet::heading(&Source::peek(path).ok()?);
        let mut sets = sets.into_iter().filter_map(|((_, prefix), files)| {
            let (name, folder) = (files.values().find_map(name_in)?.1, folder.to_owned());
            Some(Self { name, files, folder, prefix: prefix.to_owned() })
        });
        let metric = sets.next()?;
        sets.for_each(|other| notes.skip("file of another dump", other.files.len() as u64));
        Some(metric)
    }

    fn path(&self, ThreadKey { node, context, thread }: ThreadKey) -> PathBuf {
        self.folder.join(format!("{}.{node}.{context}.{thread}", self.prefix))
    }
}

/// Warns of files that another metric has, or that leave a gap in the numbers.
pub fn warn_of_missing(metrics: &[Metric], notes: &mut Notes) {
    let all = BTreeSet::from_iter(metrics.iter().flat_map(|metric| metric.files.keys().copied()));
    let mut missing = |path: PathBuf, more: u32| match more {
        0 => notes.lack(format_args!("{} is missing.", path.display())),
        _ => notes.lack(format_args!("{} is missing, as are the next {more}.", path.display())),
    };
    let mut next = ThreadKey::default();
    for &place in all.iter().filter(|place| place.node >= 0) {
        let free = next.node.saturating_add((next.thread > 0).into());
        if place.node > free {
            let first = ThreadKey { node: free, ..ThreadKey::default() };
            missing(metrics[0].path(first), (place.node - free - 1) as u32);
        }
        let thread =
            if (place.node, place.context) == (next.node, next.context) { next.thread } else { 0 };
        if place.thread > thread {
            missing(metrics[0].path(ThreadKey { thread, ..place }), place.thread - thread - 1);
        }
        next = ThreadKey { thread: place.thread.saturating_add(1), ..place };
    }
    for metric in metrics {
        let absent = all.iter().filter(|place| !metric.files.contains_key(place));
        absent.for_each(|&place| missing(metric.path(place), 0));
    }
}
