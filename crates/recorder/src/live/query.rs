//! Sums up the threads' accumulators for the program itself.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use weftline_model::CounterStatistics;
use weftline_spool::clock::Reading;
use weftline_spool::record::{CountAccumulator, Record, SpanAccumulator, TaskAccumulator};

use super::sheet::{Index, Sheet};
use super::timeline::{spans, tasks};
use super::{lock, shared};
use crate::{guest, names, pool, thread};

/// `weftline_times_t`: the states and tasks of one name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Times {
    /// States entered, or tasks started.
    pub calls: u64,
    /// The time of states that were left, or of runs that ended.
    pub inclusive_ns: u64,
    /// The time for which one was the latest open state.
    pub exclusive_ns: u64,
    /// The longest state or run.
    pub longest_ns: u64,
    /// Tasks created.
    pub created: u64,
    /// Tasks completed.
    pub completed: u64,
    /// Runs that have ended, and were not their task's first.
    pub yields: u64,
    /// The time for which tasks were eligible before their runs.
    pub queued_ns: u64,
}

/// `weftline_values_t`: the finite values of the counters of one name.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Values {
    /// How many.
    pub samples: u64,
    /// The least.
    pub min: f64,
    /// Their mean.
    pub mean: f64,
    /// The greatest.
    pub max: f64,
    /// Their sum.
    pub total: f64,
    /// Their standard deviation, as a whole population.
    pub stddev: f64,
}

/// The sheets of living threads, and the sums of those that have ended.
#[derive(Default)]
pub struct Registry {
    living: Vec<Arc<Index>>,
    /// By label, and still in ticks.
    times: FxHashMap<u32, Times>,
    /// By key.
    values: FxHashMap<u32, CounterStatistics>,
    /// The clocks before the first event.
    origin: Option<Reading>,
}

impl Times {
    /// In ticks.
    fn of(index: &Index, label: u32) -> Self {
        let SpanAccumulator { calls, inclusive, exclusive, longest, .. } = index.read(spans(label));
        let TaskAccumulator { created, completed, yields, queued, .. } = index.read(tasks(label));
        let (inclusive_ns, exclusive_ns, longest_ns) = (inclusive, exclusive, longest);
        Self {
            calls,
            inclusive_ns,
            exclusive_ns,
            longest_ns,
            created,
            completed,
            yields,
            queued_ns: queued,
        }
    }

    /// What has been added since an earlier reading. The longest is still that of all.
    pub(crate) fn since(self, before: Self) -> Self {
        let less = |field: fn(&Self) -> u64| field(&self).saturating_sub(field(&before));
        Self {
            calls: less(|it| it.calls),
            inclusive_ns: less(|it| it.inclusive_ns),
            exclusive_ns: less(|it| it.exclusive_ns),
            longest_ns: self.longest_ns,
            created: less(|it| it.created),
            completed: less(|it| it.completed),
            yields: less(|it| it.yields),
            queued_ns: less(|it| it.queued_ns),
        }
    }

    fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.inclusive_ns += other.inclusive_ns;
        self.exclusive_ns += other.exclusive_ns;
        self.longest_ns = self.longest_ns.max(other.longest_ns);
        self.created = self.created.wrapping_add(other.created);
        self.completed += other.completed;
        self.yields += other.yields;
        self.queued_ns += other.queued_ns;
    }
}

impl Values {
    /// Those that have come since an earlier reading. The least and greatest are still those of all.
    pub(crate) fn since(self, before: Self) -> Self {
        let (samples, total) =
            (self.samples.saturating_sub(before.samples), self.total - before.total);
        if samples == 0 {
            return Self { min: self.min, max: self.max, ..Self::default() };
        }
        let mean = total / samples as f64;
        let squares = |part: Self, centre: f64| {
            part.samples as f64 * (part.stddev.powi(2) + (part.mean - centre).powi(2))
        };
        let stddev =
            ((squares(self, mean) - squares(before, mean)).max(0.0) / samples as f64).sqrt();
        Self { samples, mean, total, stddev, ..self }
    }
}

fn statistics(index: &Index, key: u32) -> CounterStatistics {
    index.read(CountAccumulator { key: key.into(), ..CountAccumulator::default() }).statistics()
}

fn reading() -> Option<Reading> {
    Some(pool::HOST.get()?.control.clock().reading())
}

impl Registry {
    pub fn admit(&mut self, sheet: &Sheet) {
        self.origin = self.origin.or_else(reading);
        self.living.push(Arc::clone(&sheet.index));
    }

    /// Follows a sheet from its `old` index to its new one.
    pub fn replace(&mut self, old: &Arc<Index>, sheet: &Sheet) {
        self.living.retain(|index| !Arc::ptr_eq(index, old));
        self.admit(sheet);
    }

    pub fn dismiss(&mut self, sheet: &Sheet) {
        self.living.retain(|index| !Arc::ptr_eq(index, &sheet.index));
        let mut labels: Vec<u64> =
            sheet.keys::<SpanAccumulator>().chain(sheet.keys::<TaskAccumulator>()).collect();
        labels.sort_unstable();
        labels.dedup();
        for label in labels.into_iter().map(|label| label as u32) {
            self.times.entry(label).or_default().add(Times::of(&sheet.index, label));
        }
        for key in sheet.keys::<CountAccumulator>().map(|key| key as u32) {
            self.values.entry(key).or_default().add(statistics(&sheet.index, key));
        }
    }
}

/// Lends out the registry, with the numbers of the definitions that are `named` so, if any are.
fn ask<T>(named: impl Fn(&Record) -> bool, sum: impl FnOnce(&Registry, &[u32]) -> T) -> Option<T> {
    let numbers = names::with(|names| names.numbers(named)).filter(|found| !found.is_empty())?;
    thread::with(|_| guest::unseen(|| sum(&lock(&shared().registry), &numbers)))
}

/// `None` if no region has this name.
pub fn times(name: &[u8]) -> Option<Times> {
    let name = &*names::shorten(name);
    let named = |record: &Record| match record {
        Record::Region(region) => region.name == name,
        Record::Construct(construct) => construct.name == name,
        Record::Node(node) => node.name == name,
        _ => false,
    };
    ask(named, |registry, labels| {
        let mut sum = Times::default();
        for &label in labels {
            sum.add(registry.times.get(&label).copied().unwrap_or_default());
            registry.living.iter().for_each(|index| sum.add(Times::of(index, label)));
        }
        let rate = registry.origin.zip(reading()).map_or(0.0, |(then, now)| {
            (now.monotonic - then.monotonic) as f64
                / now.ticks.saturating_sub(then.ticks).max(1) as f64
        });
        let Times { inclusive_ns, exclusive_ns, longest_ns, queued_ns, .. } = &mut sum;
        for time in [inclusive_ns, exclusive_ns, longest_ns, queued_ns] {
            *time = (*time as f64 * rate) as u64;
        }
        sum
    })
}

/// `None` if no counter has this name.
pub fn values(name: &[u8]) -> Option<Values> {
    let name = &*names::shorten(name);
    let named = |record: &Record| matches!(record, Record::Key(key) if key.name == name);
    ask(named, |registry, keys| {
        let mut sum = CounterStatistics::default();
        for &key in keys {
            sum.add(registry.values.get(&key).copied().unwrap_or_default());
            registry.living.iter().for_each(|index| sum.add(statistics(index, key)));
        }
        let CounterStatistics { count, min, max, total, .. } = sum;
        Values { samples: count, min, mean: sum.mean(), max, total, stddev: sum.deviation() }
    })
}
