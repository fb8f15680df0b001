//! Turns a location's ticks into the trace's times.

use weftline_model::Time;

const SECOND: u128 = 1_000_000_000;

/// A location's clock offsets, applied as libotf2 does: along the line between two neighbours, and
/// beyond the ends along the nearest such line. One offset alone does nothing.
#[derive(Default)]
pub struct Offsets {
    lines: Vec<Line>,
    latest: Option<(u64, i64)>,
    current: usize,
}

struct Line {
    start: u64,
    end: u64,
    offset: i64,
    slope: f64,
}

impl Offsets {
    /// False if it is not later than the last, and is left out.
    pub fn add(&mut self, ticks: u64, offset: i64) -> bool {
        if let Some((start, first)) = self.latest {
            if ticks <= start {
                return false;
            }
            let slope = offset.wrapping_sub(first) as f64 / (ticks - start) as f64;
            self.lines.push(Line { start, end: ticks, offset: first, slope });
        }
        self.latest = Some((ticks, offset));
        true
    }

    /// Ticks come in order.
    #[inline(always)]
    pub fn apply(&mut self, ticks: u64) -> u64 {
        while self.current + 1 < self.lines.len() && ticks > self.lines[self.current].end {
            self.current += 1;
        }
        let Some(line) = self.lines.get(self.current) else { return ticks };
        // Adding this leaves the nearest integer in the low bits, with no call to `rint`.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let drift = line.slope * ticks.wrapping_sub(line.start) as i64 as f64;
        let drift = (drift + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
        ticks.wrapping_add(drift).wrapping_add_signed(line.offset)
    }
}

/// The archive's timer.
#[derive(Clone, Copy)]
pub struct Timer {
    origin: u64,
    /// The nanoseconds of a tick: the whole ones, and the rest in 2^-64.
    whole: u64,
    fraction: u64,
}

impl Timer {
    /// No time is later. It is 2.3 years, and leaves low bits free for ordering what is as early.
    pub const LATEST: Time = (1 << 56) - 1;

    pub fn new(ticks_a_second: u64, origin: u64) -> Self {
        let tick = (SECOND << 64) / u128::from(ticks_a_second.max(1));
        Self { origin, whole: (tick >> 64) as u64, fraction: tick as u64 }
    }

    /// To the nearest nanosecond.
    #[inline(always)]
    pub fn length(&self, ticks: u64) -> Time {
        let rest = (u128::from(ticks) * u128::from(self.fraction) + (1 << 63)) >> 64;
        (u128::from(ticks) * u128::from(self.whole) + rest).min(Self::LATEST.into()) as Time
    }

    #[inline(always)]
    pub fn time(&self, ticks: u64) -> Time {
        self.length(ticks.saturating_sub(self.origin))
    }
}
