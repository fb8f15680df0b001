//! What the numbers in records' fields stand for.

use weftline_model::CounterStatistics;

use super::*;
use crate::nest::Ending;
use crate::wire::Encode;

impl Blocked {
    /// Any one of the call's would do.
    pub const ANY: u32 = 1 << 8;
}

impl ActivityStep {
    /// It is created.
    pub const BORN: u32 = 0;
    /// It leaves for a visit.
    pub const DEPART: u32 = 1;
    /// It leaves to go back.
    pub const RETURN: u32 = 2;
    /// It blocks.
    pub const WAIT: u32 = 3;
}

impl Team {
    /// The thread creates it.
    pub const FORK: u32 = 0;
    /// The thread begins to work in it.
    pub const ENTER: u32 = 1;
    /// The thread has done that.
    pub const LEAVE: u32 = 2;
}

impl TaskCreate {
    /// Only a join that names it awaits it.
    pub const DETACHED: u32 = 1;
    /// It has no parent.
    pub const NO_PARENT: u32 = 2;
    /// Beside [`Self::NO_PARENT`]: it is created on behalf of the thread whose stream `parent` is,
    /// and that thread's joins await it.
    pub const FOR_THREAD: u32 = 4;
}

impl TaskStep {
    /// Its first run begins.
    pub const START: u32 = 0;
    /// A later run begins.
    pub const RESUME: u32 = 1;
    /// The run ends, and it is still eligible.
    pub const YIELD: u32 = 2;
    /// The run ends, and it waits.
    pub const SUSPEND: u32 = 3;
    /// The run ends, and it is complete.
    pub const STOP: u32 = 4;
    /// It is complete, with no run. This has no short form.
    pub const FINISH: u32 = 5;

    /// Whether it begins a run.
    pub fn begins_run(&self) -> bool {
        matches!(self.step, Self::START | Self::RESUME)
    }

    /// How it ends a run, if it does.
    #[inline(always)]
    pub fn ending(&self) -> Option<Ending> {
        match self.step {
            Self::YIELD => Some(Ending::Yielded),
            Self::SUSPEND => Some(Ending::Suspended),
            Self::STOP => Some(Ending::Stopped),
            _ => None,
        }
    }
}

impl Join {
    /// Nothing that was recorded.
    pub const NOTHING: u64 = 0;
    /// The caller's children.
    pub const CHILDREN: u64 = 1;
    /// What the caller has created since its latest [`GroupBegin`], with all descendants.
    pub const GROUP: u64 = 2;
    /// The caller's children with all descendants, together with the process's other threads that
    /// give the same number. No task's id has this bit.
    pub const TEAM: u64 = 1 << 63;
    /// Is set in the lower half of the number of a team's last barrier.
    pub const LAST: u32 = 1 << 31;

    /// The pool of the team whose last barrier it ends, if it ends one.
    pub fn pool(&self) -> Option<u32> {
        (self.awaited as u32).checked_sub(Self::LAST).filter(|_| self.awaited >= Self::TEAM)
    }
}

impl PoolAccumulator {
    /// Notes that a team has ended.
    pub fn add(&mut self, time: Ticks) {
        (self.previous, self.latest) = (self.latest, time);
    }
}

impl CountAccumulator {
    /// Adds a value, unless it is not finite.
    pub fn add(&mut self, value: f64) {
        if value.is_finite() {
            let mut statistics = self.statistics();
            statistics.add(CounterStatistics::of(value));
            let CounterStatistics { count, min, max, last, total, squares } = statistics;
            [self.min, self.max, self.last, self.total, self.squares] =
                [min, max, last, total, squares].map(f64::to_bits);
            self.samples = count;
        }
    }

    /// What it says.
    pub fn statistics(&self) -> CounterStatistics {
        let [min, max, last, total, squares] =
            [self.min, self.max, self.last, self.total, self.squares].map(f64::from_bits);
        CounterStatistics { count: self.samples, min, max, last, total, squares }
    }
}

impl Waited {
    /// The bytes were written.
    pub const WRITES: u32 = 1 << 8;
    /// It is a sleep that the program asked for. Within a span, that stays the span's own time.
    pub const SLEEPS: u32 = 1 << 9;
}

impl Contended {
    /// The lock of OpenMP's critical sections that have no name.
    pub const CRITICAL: u64 = 1;
    /// The turn at one of OpenMP's ordered regions.
    pub const ORDERED: u64 = 2;
}

impl CallPath<'_> {
    /// How many of a frame's bits are its module's number.
    pub const BINARY_BITS: u32 = 16;
    const ADDRESS_BITS: u32 = u64::BITS - Self::BINARY_BITS;

    /// The frame for an address in a binary.
    pub const fn frame(binary: u32, address: u64) -> u64 {
        (binary as u64) << Self::ADDRESS_BITS | Self::parts(address).1
    }

    /// The binary and the address of a frame.
    pub const fn parts(frame: u64) -> (u32, u64) {
        ((frame >> Self::ADDRESS_BITS) as u32, frame & ((1 << Self::ADDRESS_BITS) - 1))
    }
}

impl Source<'_> {
    /// Stands in such a frame where a binary's number does in others.
    const BINARY: u32 = (1 << CallPath::BINARY_BITS) - 1;

    /// The frame for a hash of its names and line. With `is_entry`, C called the interpreter for it.
    pub const fn frame(hash: u64, is_entry: bool) -> u64 {
        CallPath::frame(Self::BINARY, hash << 1 | is_entry as u64)
    }

    /// Whether a frame is an entry. `None` if it is native.
    pub fn is_entry(frame: u64) -> Option<bool> {
        (CallPath::parts(frame).0 == Self::BINARY).then_some(frame & 1 != 0)
    }
}

impl Number {
    /// The bits are an `i64`.
    pub const INT: u32 = 0;
    /// The bits are a `u64`.
    pub const UINT: u32 = 1;
    /// The bits are an `f64`.
    pub const FLOAT: u32 = 2;
}

/// Whether records of this kind count as events of the program, unlike definitions and bookkeeping.
#[inline]
pub const fn is_event(kind: u8) -> bool {
    matches!(
           kind,
           Enter::KIND
               | Leave::KIND
               | LeaveEarlier::KIND
               | Instant::KIND
               | Number::KIND
               | Text::KIND
               | Count::KIND
               | LinkEnd::KIND
               | Send::KIND
               | Receive::KIND
               | Collective::KIND
               | Access::KIND
               | ThreadLink::KIND
               | Waited::KIND
               | Sample::KIND
               | ActivityStep::KIND
               | Payload::KIND
    | Launched::KIND..=DeviceMessage::KIND
               | TaskCreate::KIND..=Join::KIND
       )
}

/// Encodes the runs of a model `Group` for a [`Communicator`].
pub fn pack_group(runs: &[(i32, i32, u32)]) -> Vec<u8> {
    let words = |&(first, step, count): &(i32, i32, u32)| [first, step, count as i32];
    runs.iter().flat_map(words).flat_map(i32::to_le_bytes).collect()
}

/// Undoes [`pack_group`].
pub fn unpack_group(bytes: &[u8]) -> Vec<(i32, i32, u32)> {
    let words = bytes.as_chunks::<4>().0;
    let runs = words.as_chunks::<3>().0.iter();
    runs.map(|run| run.map(i32::from_le_bytes))
        .map(|[first, step, count]| (first, step, count as u32))
        .collect()
}

/// At most `length` bytes of a text, cut between two characters if it is UTF-8.
pub fn whole_characters(text: &[u8], length: usize) -> &[u8] {
    let is_boundary = |&end: &usize| text.get(end).is_none_or(|byte| byte & 0xc0 != 0x80);
    let end = (length.saturating_sub(3)..=length).rfind(is_boundary).unwrap_or(length);
    &text[..end.min(text.len())]
}
