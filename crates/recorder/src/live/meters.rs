//! Counts perf events on one thread, for its regions.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::perf::{self, EVENTS, Reading};

use crate::descriptor::Descriptor;
use crate::pool::HOST;
use crate::{guest, names};

static NO_ROOM: Notice = Notice(
    AtomicBool::new(false),
    "Some threads could not open their perf events, so the counts by region \
    lack them. Raise `ulimit -n`, or name fewer events in --region-counters.",
);
static CLOSED: Notice = Notice(
    AtomicBool::new(false),
    "The program closed the descriptors of its perf events. They were opened \
    again, but the regions that were running lack some counts.",
);

/// The calling thread's perf events. They are one group, so that one call reads them all, and
/// ratios such as instructions a cycle hold even where events take turns.
pub struct Meters {
    set: u64,
    /// In the order of the set, with the leader first. Empty once they cannot be counted.
    group: [Option<Descriptor>; EVENTS.len()],
    counts: [u64; EVENTS.len()],
}

impl Meters {
    /// `None` if none is wanted, or none can be counted.
    pub fn open() -> Option<Box<Self>> {
        let set = HOST.get()?.control.meters.load(Relaxed);
        (set != 0).then_some(())?;
        Self::open_set(set).or_else(|| {
            NO_ROOM.give();
            None
        })
    }

    /// Out of line, so that a thread with no perf events touches no stack for them.
    #[inline(never)]
    fn open_set(set: u64) -> Option<Box<Self>> {
        let mut meters = Self { set, group: Default::default(), counts: Default::default() };
        for (index, (_, event)) in perf::members(set).enumerate() {
            let opened = event.open_in_group(meters.leader()).ok()?;
            meters.group[index] = Some(Descriptor::keep(opened)?);
        }
        perf::enable(meters.leader()?).then(|| Box::new(meters))
    }

    fn leader(&self) -> Option<i32> {
        self.group[0].as_ref()?.get()
    }

    /// Tells `counted` of each event's place in `perf::EVENTS` and its count since the last call.
    pub fn read(&mut self, mut counted: impl FnMut(u32, u64)) {
        if self.group[0].is_none() {
            return;
        }
        let reading = self.leader().and_then(|leader| Reading::of(&leader));
        let Some(reading) = reading.filter(|read| read.value == self.set.count_ones().into())
        else {
            return guest::unseen(|| self.reopen());
        };
        for (index, (place, _)) in perf::members(self.set).enumerate() {
            let before = std::mem::replace(&mut self.counts[index], reading.counts[index]);
            // A region may be shorter than a turn, so the thread's whole life gives the scale.
            if let Some(count) = reading.scale(reading.counts[index].saturating_sub(before)) {
                counted(place, count);
            }
        }
    }

    #[cold]
    fn reopen(&mut self) {
        CLOSED.give();
        self.group = Default::default();
        if let Some(meters) = Self::open() {
            *self = *meters;
        }
    }
}

/// A warning that a process gives once.
struct Notice(AtomicBool, &'static str);

impl Notice {
    fn give(&self) {
        if !self.0.swap(true, Relaxed) {
            names::lock().warn(self.1.as_bytes());
        }
    }
}
