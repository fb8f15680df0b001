//! Turns the readings of any clock into the trace's own, along the snapshots that relate them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::perfetto::proto::{Clock, ClockSnapshot, clock};

/// The clocks that each sequence has for itself.
const SCOPED: Range<u32> = 64..128;
/// Real traces relate about ten. This bounds the work of relating them.
const MAX_CLOCKS: usize = 256;

/// The nanoseconds that several clocks showed at one moment.
type Readings = Vec<(u32, i128)>;

/// From `at` on, a clock is `ahead` of the clock `of`.
#[derive(Clone, Copy)]
struct Offset {
    at: i128,
    ahead: i128,
    of: u32,
}

/// A clock's offsets, in order. There is at least one.
struct Offsets(Vec<Offset>);

impl Offsets {
    fn add(&mut self, next: Offset) {
        let news =
            |last: &Offset| last.at <= next.at && (last.ahead, last.of) != (next.ahead, next.of);
        if self.0.last().is_none_or(news) {
            self.0.push(next);
        }
    }

    #[inline]
    fn apply(&self, time: i128) -> (u32, i128) {
        let offset = self.0[self.0.partition_point(|offset| offset.at <= time).saturating_sub(1)];
        (offset.of, time - offset.ahead)
    }
}

/// The clocks that all sequences share.
#[derive(Default)]
pub struct Clocks {
    primary: Option<u32>,
    snapshots: Vec<Readings>,
    /// Each clock's distance from the primary one, and its offsets to nearer ones.
    related: FxHashMap<u32, (u32, Offsets)>,
    /// The snapshots that hold no related clock yet.
    unrelated: Vec<usize>,
    /// The clocks that were taken to be the primary one, for want of a snapshot.
    guessed: Vec<u32>,
    used: bool,
    /// Whether a snapshot came after times that it bears on.
    pub came_late: bool,
    /// Whether the whole file's snapshots are here already.
    pub settled: bool,
}

impl Clocks {
    fn primary(&self) -> u32 {
        self.primary.unwrap_or(clock::BOOTTIME)
    }

    fn distance(&self, clock: u32) -> Option<u32> {
        if clock == self.primary() { Some(0) } else { Some(self.related.get(&clock)?.0) }
    }

    /// The reading that is nearest to the primary clock.
    fn anchor(&self, readings: &Readings) -> Option<(u32, i128)> {
        readings.iter().copied().min_by_key(|&(id, _)| self.distance(id).unwrap_or(u32::MAX))
    }

    pub fn add(&mut self, snapshot: &ClockSnapshot, own: &mut OwnClocks) {
        let clocks = || snapshot.clocks.iter().take(MAX_CLOCKS);
        let shared = clocks().filter(|clock| !SCOPED.contains(&clock.clock_id));
        let readings: Readings = shared.map(|clock| (clock.clock_id, reading(clock))).collect();
        if !self.settled {
            self.learn(snapshot.primary_trace_clock, &readings);
        }
        let anchor = self.anchor(&readings).or_else(|| {
            clocks().find_map(|clock| Some(own.find(clock.clock_id)?.offsets.apply(reading(clock))))
        });
        for clock in clocks() {
            let scaled = clock.is_incremental || clock.unit_multiplier_ns > 1;
            if SCOPED.contains(&clock.clock_id) {
                own.set(clock, anchor.unwrap_or((self.primary(), reading(clock))));
            } else if scaled {
                own.set(clock, (clock.clock_id, reading(clock)));
            }
        }
    }

    fn learn(&mut self, primary: u32, readings: &Readings) {
        let mut retry = false;
        if self.primary.is_none() && primary != 0 {
            retry = primary != self.primary();
            self.primary = Some(primary);
        }
        if retry {
            self.came_late |= self.used;
            self.related.clear();
            self.unrelated = (0..self.snapshots.len()).collect();
        }
        if readings.len() > 1 {
            self.snapshots.push(readings.clone());
            let known = self.related.len();
            self.relate(self.snapshots.len() - 1);
            retry |= self.related.len() > known;
        }
        while retry {
            let known = self.related.len();
            std::mem::take(&mut self.unrelated).into_iter().for_each(|row| self.relate(row));
            retry = self.related.len() > known;
        }
    }

    fn relate(&mut self, row: usize) {
        let anchor = self.anchor(&self.snapshots[row]);
        let anchor = anchor.and_then(|(id, time)| Some((id, time, self.distance(id)?)));
        let Some((of, time, distance)) = anchor else { return self.unrelated.push(row) };
        for &(id, at) in &self.snapshots[row] {
            let further = self.distance(id).map(|own| own > distance);
            if further.unwrap_or(self.related.len() < MAX_CLOCKS) {
                self.came_late |= self.guessed.contains(&id);
                let entry = self.related.entry(id).or_insert((distance + 1, Offsets(Vec::new())));
                entry.1.add(Offset { at, ahead: at - time, of });
            }
        }
    }

    /// The trace's time for a shared clock's nanoseconds. Clock 0 is the trace's own.
    #[inline]
    pub fn convert(&mut self, (mut clock, mut time): (u32, i128)) -> i128 {
        self.used |= clock != 0;
        while clock != 0 && clock != self.primary() {
            let Some((_, offsets)) = self.related.get(&clock) else {
                if self.guessed.len() < MAX_CLOCKS && !self.guessed.contains(&clock) {
                    self.guessed.push(clock);
                }
                break;
            };
            (clock, time) = offsets.apply(time);
        }
        time
    }

    /// One of the trace's times, and the same moment in nanoseconds since 1970.
    pub fn wall_clock(&mut self) -> Option<(i128, i128)> {
        let unix = match self.primary() {
            clock::REALTIME => 0,
            _ => self.related.get(&clock::REALTIME)?.1.0.first()?.at,
        };
        Some((self.convert((clock::REALTIME, unix)), unix))
    }
}

/// Nanoseconds. Those past 64 bits are nonsense, and stay so without overflowing later.
fn scale(ticks: u64, unit: u64) -> i128 {
    ticks.saturating_mul(unit.max(1)).into()
}

fn reading(clock: &Clock) -> i128 {
    scale(clock.timestamp, clock.unit_multiplier_ns)
}

struct OwnClock {
    id: u32,
    unit: u64,
    /// The latest reading, if timestamps count on from it.
    latest: Option<u64>,
    offsets: Offsets,
}

/// One sequence's clocks.
#[derive(Default)]
pub struct OwnClocks(Vec<OwnClock>);

impl OwnClocks {
    fn find(&mut self, id: u32) -> Option<&mut OwnClock> {
        self.0.iter_mut().find(|clock| clock.id == id)
    }

    fn set(&mut self, clock: &Clock, (of, time): (u32, i128)) {
        let (id, unit, at) = (clock.clock_id, clock.unit_multiplier_ns, reading(clock));
        let latest = clock.is_incremental.then_some(clock.timestamp);
        let offset = Offset { at, ahead: at - time, of };
        let fresh = OwnClock { id, unit, latest, offsets: Offsets(vec![offset]) };
        let room = self.0.len() < MAX_CLOCKS;
        match self.find(id) {
            Some(own) if latest.is_some() || own.offsets.0.last().is_some_and(|o| o.at > at) => {
                *own = fresh;
            }
            Some(own) => {
                (own.unit, own.latest) = (unit, None);
                own.offsets.add(offset);
            }
            None if room => self.0.push(fresh),
            None => {}
        }
    }

    /// A packet's timestamp as a shared clock's nanoseconds. `None` if its clock is not defined.
    #[inline]
    pub fn read(&mut self, id: u32, mut timestamp: u64) -> Option<(u32, i128)> {
        let Some(clock) = self.find(id) else {
            return (!SCOPED.contains(&id)).then_some((id, timestamp.into()));
        };
        if let Some(latest) = &mut clock.latest {
            *latest = latest.wrapping_add(timestamp);
            timestamp = *latest;
        }
        Some(clock.offsets.apply(scale(timestamp, clock.unit)))
    }
}
