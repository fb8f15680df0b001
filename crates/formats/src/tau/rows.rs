//! The rows of timers that are written for a thread: one for each name, and one for each call path.

use std::collections::BTreeMap;
use std::io::Write;

use rustc_hash::FxHashMap;
use weftline_model::{Region, TrackId};

use super::paths::{self, Sampled};
use super::{ARROW, NO_CALLS, ROOT, names};
use crate::export::Microseconds;
use crate::{Export, Result};

/// A path's row repeats all its callers, so deep recursion would fill a disk.
const MAX_DEPTH: usize = 200;

/// The timers, which are the regions' names.
pub struct Labels {
    /// Each is its text and its groups.
    timers: Vec<(String, String)>,
    /// By region.
    timer_of: Vec<usize>,
}

impl Labels {
    pub fn new(regions: &[Region]) -> Self {
        let (mut numbers, mut firsts) = (FxHashMap::default(), Vec::<Region>::new());
        let timer = |region: &'_ Region| {
            let timer = *numbers.entry(region.name.clone()).or_insert_with(|| {
                firsts.push(region.clone());
                firsts.len() - 1
            });
            let first = &mut firsts[timer];
            if (&first.file, first.line) != (&region.file, region.line) {
                first.file.clear();
            }
            timer
        };
        let timer_of = regions.iter().map(timer).collect();
        Self { timers: firsts.iter().map(names::describe).collect(), timer_of }
    }
}

/// Times are in nanoseconds.
#[derive(Clone, Copy, Default)]
struct Row {
    calls: u64,
    /// The calls that it made.
    children: u64,
    exclusive: u64,
    inclusive: u64,
}

struct Path {
    caller: Option<usize>,
    timer: usize,
    row: Row,
    depth: usize,
    bytes: usize,
}

pub struct Rows<'a> {
    labels: &'a Labels,
    /// Stands for the thread, unless one of its timers does. Tools look for it in the first row.
    root: Option<Row>,
    flat: BTreeMap<usize, Row>,
    paths: Vec<Path>,
}

impl Row {
    fn add(&mut self, calls: u64, exclusive: u64, inclusive: u64) {
        self.calls = self.calls.saturating_add(calls);
        self.exclusive = self.exclusive.saturating_add(exclusive);
        self.inclusive = self.inclusive.saturating_add(inclusive);
    }

    fn call(&mut self, calls: u64) {
        self.children = self.children.saturating_add(calls);
    }

    fn write(self, out: &mut impl Write, text: &str, groups: &str) -> Result<()> {
        let [exclusive, inclusive] = [self.exclusive, self.inclusive].map(Microseconds);
        let (calls, children) = (self.calls.max(1), self.children);
        let mark = if self.calls == 0 { NO_CALLS } else { "" };
        Ok(writeln!(
            out,
            "\"{text}\" {calls} {children} {exclusive} {inclusive} 0 GROUP=\"{groups}{mark}\" "
        )?)
    }
}

impl<'a> Rows<'a> {
    /// With no track, those of a process that has none.
    pub fn of(
        export: &Export,
        track: Option<TrackId>,
        labels: &'a Labels,
        sampled: &Sampled,
    ) -> Result<Self> {
        let (mut root, mut flat) = (Row { calls: 1, ..Row::default() }, BTreeMap::<_, Row>::new());
        let Some(track) = track else {
            return Ok(Self { labels, root: Some(root), flat, paths: Vec::new() });
        };
        let mut busy = 0u64;
        let profile = export.trace.profile(track, export.selection.interval.clone())?;
        for (region, it) in &profile.regions {
            export.leave_out("instants", it.instants);
            busy = busy.saturating_add(it.exclusive);
            if (it.calls, it.exclusive, it.inclusive) != (0, 0, 0) {
                let row = flat.entry(labels.timer_of[region.index()]).or_default();
                row.add(it.calls, it.exclusive, it.inclusive);
            }
        }

        // Regions of one name share their paths. `placed` has each one's timer and its path.
        let (mut paths, mut numbers) = (Vec::<Path>::new(), FxHashMap::default());
        let mut placed = Vec::<(usize, Option<usize>)>::new();
        for call in paths::of(export, track, &profile, sampled)? {
            let (timer, parent) =
                (labels.timer_of[call.region.index()], call.parent.map(|it| placed[it]));
            let caller = parent.and_then(|(_, path)| path);
            match parent {
                Some((timer, _)) => flat.entry(timer).or_default().call(call.calls),
                None => root.call(call.calls),
            }
            caller.into_iter().for_each(|caller| paths[caller].row.call(call.calls));
            let (depth, bytes) = caller.map_or((0, 0), |it| (paths[it].depth, paths[it].bytes));
            let (depth, bytes) = (depth + 1, bytes + ARROW.len() + labels.timers[timer].0.len());
            let fits = parent.is_some() == caller.is_some()
                && depth <= MAX_DEPTH
                && bytes <= names::MAX_BYTES;
            let path = fits.then(|| {
                let path = *numbers.entry((caller, timer)).or_insert(paths.len());
                if path == paths.len() {
                    paths.push(Path { caller, timer, row: Row::default(), depth, bytes });
                }
                paths[path].row.add(call.calls, call.exclusive, call.inclusive);
                path
            });
            placed.push((timer, path));
        }
        let too_long = placed.iter().filter(|(_, path)| path.is_none()).count();
        export.leave_out("call paths that are too deep or too long", too_long as u64);

        // Whole microseconds, since Hatchet takes no others in this row.
        let track = &export.trace.tracks()?[track.index()];
        let elapsed = export.selection.overlap(track.start, track.end).max(busy);
        root.add(0, (elapsed - busy) / 1000 * 1000, elapsed.div_ceil(1000).saturating_mul(1000));
        let has_root = flat.keys().any(|&timer| labels.timers[timer].0 == ROOT);
        Ok(Self { labels, root: (!has_root).then_some(root), flat, paths })
    }

    pub fn has_added_root(&self) -> bool {
        self.root.is_some()
    }

    /// A path of one timer is that timer's own row.
    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().filter(|path| path.caller.is_some() || self.root.is_some())
    }

    pub fn count(&self) -> usize {
        usize::from(self.root.is_some()) + self.flat.len() + self.paths().count()
    }

    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        let timers = &self.labels.timers;
        self.root.map_or(Ok(()), |root| root.write(out, ROOT, "TAU_DEFAULT"))?;
        let mut flat = Vec::from_iter(&self.flat);
        flat.sort_by_key(|&(&timer, _)| timers[timer].0 != ROOT);
        for (&timer, row) in flat {
            row.write(out, &timers[timer].0, &timers[timer].1)?;
        }
        for path in self.paths() {
            let callers = std::iter::successors(Some(path), |path| Some(&self.paths[path.caller?]));
            let texts = callers.map(|path| timers[path.timer].0.as_str());
            let mut texts = Vec::from_iter(texts.chain(self.root.map(|_| ROOT)));
            texts.reverse();
            let groups = format!("TAU_CALLPATH|{}", timers[path.timer].1);
            path.row.write(out, &texts.join(ARROW), &groups)?;
        }
        Ok(())
    }
}
