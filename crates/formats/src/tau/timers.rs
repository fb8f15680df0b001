//! Turns the rows of all threads into regions, so that no time is counted twice.
//!
//! A timer's own row has all its time. Call paths, phases, parameters, call sites and samples
//! divide that time again. Where the call paths form a tree, each becomes a region that takes its
//! share of the timer's row, so that the regions of a name always add up to that row.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{Node, Region, RegionId};
use weftline_store::{Definitions, Interned, MAX_LANES, RegionTotals};

use super::metadata::{ADDED_ROOT, ESCAPED};
use super::sheet::{Sheet, Timer};
use super::{ARROW, ROOT, names};
use crate::{Notes, Result, limits};

/// A timer, by its place in [`Timers::regions`].
type TimerId = usize;
/// A call path, by its place in [`Timers::paths`].
type PathId = usize;

const SAMPLE: &str = "[SAMPLE] ";
const CONTEXT: &str = "[CONTEXT] ";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Timer(TimerId),
    Path(PathId),
}

#[derive(Default)]
pub struct Timers {
    texts: FxHashMap<String, TimerId>,
    /// Each with whether its own row, and so its groups, were seen.
    regions: Vec<(Region, bool)>,
    /// Each is its caller and its timer.
    paths: Interned<(Option<PathId>, TimerId)>,
    defined: FxHashMap<Key, RegionId>,
    /// The names of those that TAU stopped measuring.
    pub throttled: FxHashSet<String>,
}

/// One thread's times, in nanoseconds.
#[derive(Default)]
pub struct Thread {
    pub totals: Vec<(Key, RegionTotals)>,
    pub elapsed: u64,
}

/// By timer, or by path.
type Totals = BTreeMap<usize, RegionTotals>;

/// Why a row's time is also in another's, if it is, but for call paths.
fn repeats(row: &Timer) -> Option<&'static str> {
    let marks = [
        ("TAU_PARAM", "[ <", "row by parameter"),
        ("TAU_CALLSITE", "[CALLSITE] ", "row by call site"),
    ];
    let is_marked =
        |mark: &&(&str, &str, &str)| row.groups.contains(mark.0) && row.text.contains(mark.1);
    let last = row.text.rsplit(ARROW).next()?.trim_ascii();
    let is_sampled =
        [SAMPLE, CONTEXT, "[UNWIND] ", "[SUMMARY] "].iter().any(|it| last.starts_with(it));
    marks.iter().find(is_marked).map(|mark| mark.2).or(is_sampled.then_some("row of samples"))
}

impl Timers {
    /// The timers' own rows, with their exclusive values.
    pub fn exclusive(&mut self, sheet: &Sheet) -> Vec<(Key, f64)> {
        let rows =
            sheet.timers.iter().filter(|row| !row.text.contains(ARROW) && repeats(row).is_none());
        rows.map(|row| (Key::Timer(self.timer(&row.text, Some(&row.groups), false)), row.exclusive))
            .collect()
    }

    /// `unit` is the nanoseconds in one of the sheet's units.
    pub fn thread(&mut self, sheet: &Sheet, unit: f64, notes: &mut Notes) -> Result<Thread> {
        let [ours, added_root] = [ESCAPED, ADDED_ROOT].map(|key| sheet.metadata.contains_key(key));
        let (mut flat, mut paths) = (Totals::new(), Totals::new());
        let (mut samples, mut elapsed, mut path_rows) = (Vec::new(), 0, 0);
        for row in &sheet.timers {
            if !(row.exclusive >= 0.0 && row.inclusive >= 0.0) {
                notes.repair("negative time", 1);
            }
            let [exclusive, inclusive] =
                [row.exclusive, row.inclusive].map(|it| (it * unit).round() as u64);
            let totals =
                RegionTotals { calls: row.calls, exclusive, inclusive, ..Default::default() };
            let parts = Vec::from_iter(row.text.split(ARROW).map(str::trim_ascii));
            limits::check(parts.len() as u64, MAX_LANES.into(), "the depth of a call path")?;
            let context = parts.iter().position(|part| part.starts_with(CONTEXT));
            match (repeats(row).filter(|_| !ours), &parts[..], context) {
                (Some(_), [.., last], Some(context @ 1..)) if last.starts_with(SAMPLE) => {
                    let timer = self.timer(last, Some("TAU_SAMPLE"), false);
                    let path = self.path(&parts[..context], false);
                    samples.extend(path.map(|path| (path, timer, totals)));
                }
                (Some(kind), ..) => notes.skip(kind, 1),
                (_, [name], _) => {
                    elapsed = elapsed.max(inclusive);
                    if !(added_root && *name == ROOT) {
                        let timer = self.timer(name, Some(&row.groups), ours);
                        flat.entry(timer).or_default().add(totals);
                    }
                }
                _ => {
                    path_rows += 1;
                    let path = self.path(&parts[usize::from(added_root)..], ours);
                    path.into_iter().for_each(|path| paths.entry(path).or_default().add(totals));
                }
            }
        }
        notes.read("timer", sheet.timers.len() as u64 - path_rows);
        notes.read("call path", path_rows);
        let most = self.paths.len().max(self.regions.len()) as u64;
        limits::check(most, limits::DEFINITIONS, "the number of timers and call paths")?;
        let busy = flat.values().fold(0u64, |sum, totals| sum.saturating_add(totals.exclusive));

        // A sample's time moves out of the timer that it fell in, unless that time is waiting.
        for (path, sample, totals) in samples {
            let timer = self.paths[path].1;
            if self.regions[timer].0.waits {
                notes.skip("row of samples", 1);
                continue;
            }
            for outer in [flat.get_mut(&timer), paths.get_mut(&path)].into_iter().flatten() {
                outer.exclusive = outer.exclusive.saturating_sub(totals.exclusive);
            }
            flat.entry(sample).or_default().add(totals);
            paths.entry(self.step(Some(path), sample)).or_default().add(totals);
        }

        let roots = self.roots(&paths, added_root).unwrap_or_else(|| {
            notes.skip("call path that is part of no tree", path_rows);
            paths.clear();
            FxHashMap::default()
        });
        Ok(Thread { totals: self.share(flat, paths, &roots), elapsed: elapsed.max(busy) })
    }

    /// Gives each path its share of its timer's row. The rest goes to the timer, or to its root.
    fn share(
        &self,
        mut flat: Totals,
        paths: Totals,
        roots: &FxHashMap<TimerId, PathId>,
    ) -> Vec<(Key, RegionTotals)> {
        let mut totals = Vec::new();
        for (path, row) in paths {
            let Some(left) = flat.get_mut(&self.paths[path].1) else { continue };
            let take = |left: &mut u64, wanted: u64| {
                let taken = wanted.min(*left);
                *left -= taken;
                taken
            };
            let calls = take(&mut left.calls, row.calls);
            let exclusive = take(&mut left.exclusive, row.exclusive);
            let inclusive = take(&mut left.inclusive, row.inclusive);
            totals.push((Key::Path(path), RegionTotals { calls, exclusive, inclusive, ..row }));
        }
        for (timer, left) in flat.into_iter().filter(|(_, left)| *left != RegionTotals::default()) {
            let key = roots.get(&timer).map_or(Key::Timer(timer), |&root| Key::Path(root));
            totals.push((key, left));
        }
        // Only a single call's length is known.
        for (_, row) in totals.iter_mut().filter(|(_, row)| row.calls == 1) {
            row.longest = row.inclusive;
        }
        totals
    }

    /// The paths' roots by timer, unless one is also called. Then the paths have lost their heads
    /// to TAU's limit on depth, or are phases.
    fn roots(&self, paths: &Totals, is_tree: bool) -> Option<FxHashMap<TimerId, PathId>> {
        let (mut roots, mut called, mut seen) =
            (FxHashMap::default(), FxHashSet::default(), FxHashSet::default());
        for &path in paths.keys().filter(|_| !is_tree) {
            for path in self.ancestry(path).take_while(|&path| seen.insert(path)) {
                match self.paths[path] {
                    (None, timer) => _ = roots.insert(timer, path),
                    (_, timer) => _ = called.insert(timer),
                }
            }
        }
        roots.keys().all(|timer| !called.contains(timer)).then_some(roots)
    }

    fn ancestry(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |&path| self.paths[path].0)
    }

    fn timer(&mut self, text: &str, groups: Option<&str>, ours: bool) -> TimerId {
        let (text, next) = (text.trim_ascii(), self.regions.len());
        let timer = self.texts.get(text).copied().unwrap_or(next);
        if timer == next {
            self.texts.insert(text.to_owned(), timer);
            self.regions.push(Default::default());
        }
        if timer == next || groups.is_some() && !self.regions[timer].1 {
            let parse = if ours { names::own_timer } else { names::timer };
            self.regions[timer] = (parse(text, groups.unwrap_or("")), groups.is_some());
            if !ours && text.contains(names::THROTTLED) {
                self.throttled.insert(self.regions[timer].0.name.clone());
            }
        }
        timer
    }

    fn path(&mut self, parts: &[&str], ours: bool) -> Option<PathId> {
        parts.iter().fold(None, |caller, part| {
            let timer = self.timer(part, None, ours);
            Some(self.step(caller, timer))
        })
    }

    fn step(&mut self, caller: Option<PathId>, timer: TimerId) -> PathId {
        self.paths.intern::<u32>((caller, timer)) as PathId
    }

    /// Once all are read, adds their places to names that several timers share, as loops do.
    pub fn tell_apart(&mut self) {
        let mut places = FxHashMap::<String, FxHashSet<(String, u32)>>::default();
        for (Region { name, file, line, .. }, _) in &self.regions {
            places.entry(name.clone()).or_default().insert((file.clone(), *line));
        }
        for (region, _) in &mut self.regions {
            if !region.file.is_empty() && places[&region.name].len() > 1 {
                let file = region.file.rsplit('/').next().unwrap_or_default();
                region.name = format!("{} at {file}:{}", region.name, region.line);
            }
        }
    }

    pub fn define(&mut self, key: Key, tables: &mut Definitions) -> RegionId {
        let is_new = |key: &Key| !self.defined.contains_key(key);
        let new: Vec<_> = match key {
            Key::Timer(_) => [key].into_iter().filter(is_new).collect(),
            Key::Path(path) => self.ancestry(path).map(Key::Path).take_while(is_new).collect(),
        };
        for key in new.into_iter().rev() {
            let region = match key {
                Key::Timer(timer) => self.regions[timer].0.clone(),
                Key::Path(path) => {
                    let (caller, timer) = self.paths[path];
                    let parent = caller.map(|caller| self.defined[&Key::Path(caller)]);
                    let node = Some(Node { parent, id: path as u64 });
                    Region { node, ..self.regions[timer].0.clone() }
                }
            };
            self.defined.insert(key, tables.tag(region, None).region);
        }
        self.defined[&key]
    }
}
