//! The time that one track saves in a replay, from its start until any moment.

use std::borrow::Cow;
use std::collections::BinaryHeap;

use weftline_model::Time;

use super::column::Column;
use super::steps::{Steps, count_near};

/// A sum is kept for every this many steps.
const STRIDE: usize = 16;

/// Adds up a track's time, where each node's counts with a share of its own.
pub struct Meter<'a> {
    steps: &'a Steps,
    shares: Cow<'a, [f32]>,
    sums: Column<f64>,
    pub total: f64,
}

impl<'a> Meter<'a> {
    pub fn new(steps: &'a Steps, shares: impl Into<Cow<'a, [f32]>>) -> Self {
        let (shares, mut total) = (shares.into(), 0.0);
        let mut sums = Column::with_capacity(steps.nodes.len().div_ceil(STRIDE));
        for (nodes, first) in steps.nodes.chunks(STRIDE).zip((0..).step_by(STRIDE)) {
            sums.push(total);
            total += sum(nodes, &steps.times[first..], &shares);
        }
        Self { steps, shares, sums, total }
    }

    #[inline]
    pub fn until(&self, time: Time, hint: &mut usize) -> f64 {
        let Self { steps, shares, sums, .. } = self;
        if sums.is_empty() {
            return 0.0;
        }
        let last = steps.at(time, hint);
        let (first, rest) = (
            last - last % STRIDE,
            steps.times[last + 1].min(time).saturating_sub(steps.times[last]),
        );
        let before = sum(&steps.nodes[first..last], &steps.times[first..], shares);
        sums[last / STRIDE]
            + before
            + f64::from(shares[steps.nodes[last] as usize]) * rest as i64 as f64
    }
}

/// The time that counts in some steps. A signed number is far quicker to convert.
#[inline(always)]
fn sum(nodes: &[u32], times: &[Time], shares: &[f32]) -> f64 {
    let (starts, ends) = (&times[..nodes.len()], &times[1..=nodes.len()]);
    let part = |step: usize| {
        f64::from(shares[nodes[step] as usize]) * (ends[step] - starts[step]) as i64 as f64
    };
    (0..nodes.len()).map(part).sum()
}

/// Between two readings of a meter, so much time is saved at an even rate.
#[derive(Clone, Copy)]
pub struct Ramp {
    pub low: f64,
    pub high: f64,
    pub saved: f64,
}

#[derive(Default)]
pub struct Saving<'a> {
    meter: Option<Meter<'a>>,
    /// Rising, each with all that is saved before it. With none, all that the meter counts is saved.
    ramps: Column<(Ramp, f64)>,
    /// Times, rising, each with all that is saved by then.
    cuts: Column<(Time, f64)>,
    hints: [usize; 3],
}

impl<'a> Saving<'a> {
    /// All that a meter counts.
    pub fn all(meter: Meter<'a>) -> Self {
        Self { meter: (meter.total != 0.0).then_some(meter), ..Self::default() }
    }

    /// Parts of that. Where ramps overlap, the steepest counts.
    pub fn some(meter: Meter<'a>, mut ramps: Column<Ramp>) -> Self {
        ramps.retain(|it| it.high > it.low && it.saved > 0.0);
        ramps.sort_unstable_by(|a, b| a.low.total_cmp(&b.low));
        let mut ramps = ramps.into_iter().peekable();
        // Numbers that are not negative are in the order of their bits.
        let mut begun = BinaryHeap::<(u64, u64)>::new();
        let (mut kept, mut low, mut sum) = (Column::default(), 0f64, 0.0);
        while !(ramps.peek().is_none() && begun.is_empty()) {
            while let Some(Ramp { low: start, high, saved }) = ramps.next_if(|it| it.low <= low) {
                begun.push(((saved / (high - start)).to_bits(), high.to_bits()));
            }
            let next = ramps.peek().map_or(f64::MAX, |it| it.low);
            match begun.peek().map(|it| (f64::from_bits(it.0), f64::from_bits(it.1))) {
                None => low = next,
                Some((_, end)) if end <= low => drop(begun.pop()),
                Some((rate, end)) => {
                    let (high, saved) = (end.min(next), rate * (end.min(next) - low));
                    kept.push((Ramp { low, high, saved }, sum));
                    (low, sum) = (high, sum + saved);
                }
            }
        }
        Self { meter: (!kept.is_empty()).then_some(meter), ramps: kept, ..Self::default() }
    }

    /// Also saves so much at each of these times.
    pub fn with_cuts(mut self, mut cuts: Column<(Time, f64)>) -> Self {
        let mut before = 0.0;
        cuts.extend(
            self.cuts.iter().map(|&(time, sum)| (time, sum - std::mem::replace(&mut before, sum))),
        );
        cuts.sort_unstable_by_key(|cut| cut.0);
        cuts.iter_mut().fold(0.0, |sum, cut| {
            cut.1 += sum;
            cut.1
        });
        self.cuts = cuts;
        self
    }

    #[inline]
    pub fn until(&mut self, time: Time) -> f64 {
        let Self { meter, ramps, cuts, hints: [step, ramp, cut] } = self;
        let mut saved = meter.as_ref().map_or(0.0, |meter| meter.until(time, step));
        if !ramps.is_empty() {
            *ramp = count_near(ramps, *ramp, |it| it.0.low < saved);
            saved = ramps[..*ramp].last().map_or(0.0, |(it, before)| {
                before + it.saved * (saved.min(it.high) - it.low) / (it.high - it.low)
            });
        }
        if !cuts.is_empty() {
            *cut = count_near(cuts, *cut, |it| it.0 <= time);
            saved += cuts[..*cut].last().map_or(0.0, |it| it.1);
        }
        saved
    }
}
