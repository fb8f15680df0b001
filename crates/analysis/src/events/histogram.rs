//! Counts values by bin. The counts are always exact. Where there are too many values to read
//! singly, the bins' edges are moved to those of the summaries' buckets.

use weftline_model::Time;
use weftline_store::{Event, Interval, LogHistogram, Result, Seeker, Stretch, Trace};

use super::{Budget, Events};

/// More values than this are not kept singly.
const MAX_SINGLE: u64 = 200_000;

/// How to divide values.
#[derive(Clone, Copy, Debug)]
pub struct Binning {
    /// The most bins.
    pub bins: usize,
    /// Whether each is wider than the last by one factor.
    pub is_logarithmic: bool,
}

/// How many values lie in each bin.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    /// Where each bin begins, and where one after the last would.
    pub edges: Vec<u64>,
    /// One for each bin.
    pub counts: Vec<u64>,
    /// Whether the edges are those of buckets, which are 4% wide.
    pub is_coarse: bool,
    /// The least 1% and 5%, and the greatest 5% and 1%.
    pub tails: Vec<Tail>,
}

/// The values at one end. It has all that tie with its innermost, so it may be larger than asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tail {
    /// From the least to the greatest.
    pub values: Interval,
    /// How many there are.
    pub count: u64,
}

/// Gathers values, singly where it is given them so.
#[derive(Default)]
struct Gatherer<'a> {
    single: Vec<u64>,
    buckets: LogHistogram,
    /// With one, it opens every stretch.
    budget: Option<&'a Budget>,
}

impl Seeker for Gatherer<'_> {
    fn wants(&mut self, _: Time, _: Time) -> bool {
        !self.budget.is_some_and(Budget::is_spent)
    }

    fn takes(&mut self, stretch: &Stretch) -> bool {
        if let Some(budget) = self.budget {
            budget.spend(stretch.cost);
            return false;
        }
        stretch.values.inspect(|values| self.buckets.merge(values)).is_some()
    }

    #[inline]
    fn found(&mut self, _: Time, value: u64, _: impl FnOnce() -> Event) {
        match (self.single.len() as u64) < MAX_SINGLE {
            true => self.single.push(value),
            false => self.buckets.add(value),
        }
    }
}

impl Events {
    /// The values, rising, in groups that are single values or, if it says so, buckets.
    pub(super) fn groups(&self, trace: &Trace, may_reread: bool) -> Result<(Vec<Tail>, bool)> {
        let (low, high) = self.values().clone().into_inner();
        let [low, high] =
            [low, high].map(|value| LogHistogram::values_of(LogHistogram::bucket_of(value)));
        let mut parts =
            self.with_values(*low.start()..=*high.end()).search(trace, Gatherer::default)?;
        let summed: u64 = parts.iter().fold(0, |sum, it| sum.saturating_add(it.buckets.count()));
        let count = summed.saturating_add(parts.iter().map(|it| it.single.len() as u64).sum());
        let (budget, mut is_coarse) = (self.budget(), summed > 0 || count > MAX_SINGLE);
        if is_coarse && may_reread && count <= MAX_SINGLE {
            let again =
                self.search(trace, || Gatherer { budget: Some(&budget), ..Gatherer::default() })?;
            if !budget.is_spent() {
                (parts, is_coarse) = (again, false);
            }
        }
        if is_coarse {
            let mut all = LogHistogram::default();
            for part in &parts {
                all.merge(&part.buckets);
                part.single.iter().for_each(|value| all.add(*value));
            }
            let group = |(bucket, count)| Tail { values: LogHistogram::values_of(bucket), count };
            return Ok((all.buckets().map(group).collect(), true));
        }
        let values = parts.into_iter().flat_map(|part| part.single);
        let mut values: Vec<_> = values.filter(|value| self.values().contains(value)).collect();
        values.sort_unstable();
        let group = |same: &[u64]| Tail { values: same[0]..=same[0], count: same.len() as u64 };
        Ok((values.chunk_by(PartialEq::eq).map(group).collect(), false))
    }

    /// Divides the values, from the least to the greatest.
    pub fn histogram(&self, trace: &Trace, binning: Binning) -> Result<Histogram> {
        let (groups, is_coarse) = self.groups(trace, true)?;
        let Some((least, greatest)) = groups.first().zip(groups.last()) else {
            return Ok(Histogram::default());
        };
        let edges = binning.edges(*least.values.start(), *greatest.values.end(), is_coarse);
        let mut counts = vec![0u64; edges.len() - 1];
        for Tail { values, count } in &groups {
            let bin = edges[1..counts.len()].partition_point(|edge| edge <= values.start());
            counts[bin] = counts[bin].saturating_add(*count);
        }
        let all = counts.iter().fold(0u64, |sum, count| sum.saturating_add(*count));
        let [one, five] = [all.div_ceil(100), all.div_ceil(20)];
        let (rising, falling) = (|| groups.iter(), || groups.iter().rev());
        let tails = [
            tail(rising(), one),
            tail(rising(), five),
            tail(falling(), five),
            tail(falling(), one),
        ];
        Ok(Histogram { edges, counts, is_coarse, tails: tails.into_iter().flatten().collect() })
    }
}

/// The first groups that have `wanted` values between them, as one.
pub(super) fn tail<'a>(groups: impl Iterator<Item = &'a Tail>, wanted: u64) -> Option<Tail> {
    let mut groups = groups.cloned();
    let mut tail = groups.next()?;
    while tail.count < wanted
        && let Some(Tail { values, count }) = groups.next()
    {
        tail.values =
            *values.start().min(tail.values.start())..=*values.end().max(tail.values.end());
        tail.count = tail.count.saturating_add(count);
    }
    Some(tail)
}

impl Binning {
    fn edges(self, low: u64, high: u64, is_coarse: bool) -> Vec<u64> {
        let (bins, end) = (self.bins.max(1), high.saturating_add(1));
        let floor = |bucket| LogHistogram::floor(bucket) as u64;
        // On a logarithmic scale, 0 has a bin of its own.
        let (base, steps) = (low.max(1), (bins - usize::from(low == 0)).max(1));
        let inner: Vec<u64> = match (self.is_logarithmic, is_coarse) {
            _ if bins == 1 => Vec::new(),
            (true, true) => {
                let buckets = LogHistogram::bucket_of(base)..LogHistogram::bucket_of(high) + 1;
                buckets.clone().step_by(buckets.len().div_ceil(steps).max(1)).map(floor).collect()
            }
            (true, false) => {
                let factor = (end as f64 / base as f64).powf(1.0 / steps as f64);
                (0..steps).map(|n| (base as f64 * factor.powi(n as i32)).round() as u64).collect()
            }
            (false, _) => {
                let width = (end - low).div_ceil(bins as u64);
                let edges = (1..bins as u64).map(|n| low.saturating_add(width.saturating_mul(n)));
                edges
                    .map(|it| if is_coarse { floor(LogHistogram::bucket_of(it)) } else { it })
                    .collect()
            }
        };
        let mut edges = vec![low];
        edges.extend(inner.into_iter().filter(|&edge| low < edge && edge < end));
        edges.dedup();
        edges.push(end);
        edges
    }
}
