//! Turns a location's ticks into the trace's times.

use std::collections::VecDeque;

use weftline_model::Time;

const SECOND: u128 = 1_000_000_000;
/// No time is later than these 146 years, so that adding to one cannot overflow.
const LATEST: Time = 1 << 62;

/// A location's clock offsets, applied as libotf2 does: along the line between two neighbours, and
/// beyond the ends along the nearest such line. One offset alone does nothing.
#[derive(Default)]
pub struct Offsets {
    /// The line that the last ticks were on, and those after it.
    line: Option<Line>,
    later: VecDeque<Line>,
    latest: Option<(u64, i64)>,
}

#[derive(Clone, Copy)]
struct Line {
    start: u64,
    /// The last line has no end.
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
            let line = Line { start, end: u64::MAX, offset: first, slope };
            match self.later.back_mut().or(self.line.as_mut()) {
                Some(last) => {
                    last.end = start;
                    self.later.push_back(line);
                }
                None => self.line = Some(line),
            }
        }
        self.latest = Some((ticks, offset));
        true
    }

    /// Ticks come in order.
    #[inline(always)]
    pub fn apply(&mut self, ticks: u64) -> u64 {
        let Some(line) = &mut self.line else { return ticks };
        if ticks > line.end {
            Self::advance(line, &mut self.later, ticks);
        }
        // Adding this leaves the nearest integer in the low bits, with no call to `rint`.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let drift = line.slope * ticks.wrapping_sub(line.start) as i64 as f64;
        let drift = (drift + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
        ticks.wrapping_add(drift).wrapping_add_signed(line.offset)
    }

    #[cold]
    fn advance(line: &mut Line, later: &mut VecDeque<Line>, ticks: u64) {
        while ticks > line.end
            && let Some(next) = later.pop_front()
        {
            *line = next;
        }
    }
}

/// The archive's timer.
#[derive(Clone, Copy)]
pub struct Timer {
    origin: u64,
    /// The nanoseconds of a tick: the whole ones, and the rest in 2^-64.
    whole: u64,
    fraction: u64,
    /// The ticks from the origin to [`LATEST`].
    most: u64,
}

impl Timer {
    pub fn new(ticks_a_second: u64, origin: u64) -> Self {
        let rate = u128::from(ticks_a_second.max(1));
        let (tick, most) = ((SECOND << 64) / rate, u128::from(LATEST) * rate / SECOND);
        let most = most.try_into().unwrap_or(u64::MAX);
        Self { origin, whole: (tick >> 64) as u64, fraction: tick as u64, most }
    }

    /// To the nearest nanosecond.
    #[inline(always)]
    pub fn time(&self, ticks: u64) -> Time {
        let ticks = ticks.saturating_sub(self.origin).min(self.most);
        let rest = (u128::from(ticks) * u128::from(self.fraction) + (1 << 63)) >> 64;
        ticks * self.whole + rest as u64
    }
}
