//! Turns a host's ticks into nanoseconds, along the readings that its drainer took.

use weftline_model::Time;
use weftline_spool::clock::Reading;
use weftline_spool::record::Ticks;

/// Readings are good to some tens of nanoseconds, so two that are closer than this say little
/// of the rate.
const MIN_SPACING_NS: u64 = 20_000_000;
/// The bits of a rate that lie after the point.
const FRACTION: u32 = 40;

/// The bits of a [`Cursor::fine`] time that lie after the point. They keep all ticks apart.
pub use weftline_build::messages::FINE_BITS;

pub struct Timebase {
    /// Never empty. The first and the last also serve before and after all readings.
    segments: Vec<Segment>,
    /// The fine monotonic time that counts as 0.
    origin: u64,
    /// The time since 1970 at that moment.
    pub wall: u64,
}

#[derive(Clone, Copy)]
struct Segment {
    from: Ticks,
    length: Ticks,
    /// Fine.
    monotonic: u64,
    rate: u64,
}

impl Segment {
    #[inline(always)]
    fn scale(&self, ticks: Ticks) -> u64 {
        ((u128::from(ticks) * u128::from(self.rate)) >> (FRACTION - FINE_BITS)) as u64
    }
}

impl Timebase {
    /// `readings` are in order, and there is at least one. Time 0 is at `origin`.
    pub fn new(readings: &[Reading], origin: Ticks) -> Self {
        let (first, last) = (readings[0], readings[readings.len() - 1]);
        let mut knots = vec![first];
        for &reading in readings {
            let apart = |a: Reading, b: Reading| {
                b.monotonic.saturating_sub(a.monotonic) >= MIN_SPACING_NS && b.ticks > a.ticks
            };
            if apart(knots[knots.len() - 1], reading) && apart(reading, last) {
                knots.push(reading);
            }
        }
        knots.push(last);
        let segment = |pair: &[Reading]| {
            let length = pair[1].ticks - pair[0].ticks;
            let elapsed = u128::from(pair[1].monotonic.saturating_sub(pair[0].monotonic));
            let rate = (elapsed << FRACTION).checked_div(length.into()).unwrap_or(1 << FRACTION);
            Segment {
                from: pair[0].ticks,
                length,
                monotonic: pair[0].monotonic << FINE_BITS,
                rate: rate as u64,
            }
        };
        let mut timebase =
            Self { segments: knots.windows(2).map(segment).collect(), origin: 0, wall: 0 };
        timebase.origin = timebase.cursor().fine(origin);
        timebase.wall =
            first.wall.wrapping_add((timebase.origin >> FINE_BITS).wrapping_sub(first.monotonic));
        timebase
    }

    /// How long so many ticks last, at the mean rate.
    pub fn length(&self, ticks: Ticks) -> u64 {
        let (first, last) = (self.segments[0], self.segments[self.segments.len() - 1]);
        let elapsed = (last.monotonic + last.scale(last.length)).saturating_sub(first.monotonic);
        let scaled = u128::from(ticks) * u128::from(elapsed >> FINE_BITS);
        scaled
            .checked_div((last.from + last.length - first.from).into())
            .map_or(ticks, |ns| ns as u64)
    }

    /// The ticks of the last reading.
    pub fn last(&self) -> Ticks {
        self.segments.last().map_or(0, |segment| segment.from + segment.length)
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { timebase: self, segment: self.segments[0], origin: self.origin }
    }
}

/// Converts fastest where times follow one another.
pub struct Cursor<'a> {
    timebase: &'a Timebase,
    segment: Segment,
    origin: u64,
}

impl Cursor<'_> {
    #[inline(always)]
    pub fn time(&mut self, ticks: Ticks) -> Time {
        self.fine(ticks) >> FINE_BITS
    }

    /// The same for a reading of the monotonic clock.
    pub fn time_of_monotonic(&self, nanoseconds: u64) -> Time {
        (nanoseconds << FINE_BITS).saturating_sub(self.origin) >> FINE_BITS
    }

    /// The time in fractions of a nanosecond.
    #[inline(always)]
    pub fn fine(&mut self, ticks: Ticks) -> u64 {
        let past = ticks.wrapping_sub(self.segment.from);
        let monotonic = if past < self.segment.length {
            self.segment.monotonic.wrapping_add(self.segment.scale(past))
        } else {
            self.seek(ticks)
        };
        monotonic.saturating_sub(self.origin)
    }

    #[cold]
    fn seek(&mut self, ticks: Ticks) -> u64 {
        let segments = &self.timebase.segments;
        let after = segments.partition_point(|segment| segment.from <= ticks);
        self.segment = segments[after.saturating_sub(1)];
        let distance = self.segment.scale(ticks.abs_diff(self.segment.from));
        if ticks < self.segment.from {
            self.segment.monotonic.saturating_sub(distance)
        } else {
            self.segment.monotonic.saturating_add(distance)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(ticks: u64, monotonic: u64) -> Reading {
        Reading { ticks, monotonic, wall: monotonic + 7 }
    }

    #[test]
    fn follows_a_changing_rate_and_goes_on_beyond_the_readings() {
        const S: u64 = 1_000_000_000;
        let readings = [reading(10 * S, S), reading(12 * S, 2 * S), reading(16 * S, 3 * S)];
        let timebase = Timebase::new(&readings, 9 * S);
        let mut cursor = timebase.cursor();
        let times = [14, 9, 11, 20].map(|seconds| cursor.time(seconds * S));
        assert_eq!(times, [2 * S, 0, S, 7 * S / 2]);
        assert_eq!(timebase.wall, S / 2 + 7);
    }
}
