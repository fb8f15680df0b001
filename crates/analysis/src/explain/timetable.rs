//! Puts the runs, inputs and joins of tasks in the order of time, in about 20 bytes each.
//!
//! Entries are packed into windows of time as they come, and one window at a time is unpacked and
//! sorted. An entry is eight numbers, each without its leading zero bytes, after a word that has
//! their lengths.

use weftline_model::{Point, TaskId, Time, TrackId};

use super::column::Column;

const WINDOWS: u64 = 8192;

/// In this order at one moment. It has no padding beside it, which would stall each copy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum What {
    /// A thread leaves a join.
    Join,
    /// A run that begins now needed something besides what its own entry says.
    Input,
    FirstRun,
    LaterRun,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub what: What,
    pub at: Point,
    /// An input, a first run's spawn, or the end of the run before.
    pub from: Point,
    pub eligible: Time,
    pub end: Time,
    pub task: TaskId,
    /// The join that it is, or that awaits it, as a place plus 1.
    pub join: u32,
}

impl Entry {
    /// One with no length.
    pub fn moment(what: What, at: Point, from: Point, join: u32) -> Self {
        Self { what, at, from, eligible: at.time, end: at.time, task: TaskId(0), join }
    }
}

#[derive(Clone)]
struct Window {
    bytes: Column<u8>,
    /// The earliest moment that an entry comes from.
    reach: Time,
}

pub struct Timetable {
    start: Time,
    /// A window is 2 to this power long.
    shift: u32,
    windows: Vec<Window>,
}

impl Timetable {
    /// Times outside these fall in the first or the last window.
    pub fn new(start: Time, end: Time) -> Self {
        let shift = u64::BITS - ((end - start) / WINDOWS).leading_zeros();
        let empty = Window { bytes: Column::default(), reach: Time::MAX };
        Self { start, shift, windows: vec![empty; ((end - start) >> shift) as usize + 1] }
    }

    #[inline(always)]
    pub fn add(&mut self, entry: Entry) {
        let Entry { what, at: Point { track, time }, from, eligible, end, task, join } = entry;
        let window =
            (time.saturating_sub(self.start) >> self.shift).min(self.windows.len() as u64 - 1);
        let numbers = [
            time.wrapping_sub(self.start + (window << self.shift)),
            u64::from(track.0) << 2 | what as u64,
            time.wrapping_sub(from.time),
            u64::from(from.track.0),
            time.wrapping_sub(eligible),
            end.wrapping_sub(time),
            task.0,
            u64::from(join),
        ];
        let Window { bytes: all, reach } = &mut self.windows[window as usize];
        *reach = from.time.min(*reach);
        let (first, mut used, mut lengths) = (all.len(), 4, 0);
        all.extend_from_slice(&[0; 4 + 8 * 8]);
        let bytes = &mut all[first..];
        for (place, number) in numbers.into_iter().enumerate() {
            let length = 8 - number.leading_zeros() / 8;
            bytes[used..used + 8].copy_from_slice(&number.to_le_bytes());
            (used, lengths) = (used + length as usize, lengths | length << (4 * place));
        }
        bytes[..4].copy_from_slice(&u32::to_le_bytes(lengths));
        all.truncate(first + used);
    }

    /// Runs that begin together come by their ends. With each entry comes the earliest moment that
    /// it or any later one comes from.
    pub fn drain(mut self, mut visit: impl FnMut(&Entry, Time)) {
        let (mut entries, mut order, mut earliest) = (Vec::new(), Vec::new(), Time::MAX);
        for window in self.windows.iter_mut().rev() {
            earliest = earliest.min(window.reach);
            window.reach = earliest;
        }
        for (window, Window { mut bytes, reach }) in (0u64..).zip(self.windows) {
            // So that each number can be read as a whole word.
            bytes.extend_from_slice(&[0; 8]);
            let word =
                |at: usize| bytes[at..].first_chunk().map_or(0, |it| u64::from_le_bytes(*it));
            let mut used = 0;
            while used + 8 < bytes.len() {
                let lengths = word(used);
                used += 4;
                let [time, track, ago, from, lead, length, task, join] =
                    std::array::from_fn(|place| {
                        let length = (lengths >> (4 * place) & 15) as u32;
                        let number = word(used) & !u64::MAX.unbounded_shl(8 * length);
                        used += length as usize;
                        number
                    });
                let time = time.wrapping_add(self.start + (window << self.shift));
                entries.push(Entry {
                    what: match track & 3 {
                        0 => What::Join,
                        1 => What::Input,
                        2 => What::FirstRun,
                        _ => What::LaterRun,
                    },
                    at: Point { track: TrackId((track >> 2) as u32), time },
                    from: Point { track: TrackId(from as u32), time: time.wrapping_sub(ago) },
                    eligible: time.wrapping_sub(lead),
                    end: time.wrapping_add(length),
                    task: TaskId(task),
                    join: join as u32,
                });
            }
            sort(&entries, self.start + (window << self.shift), self.shift, &mut order);
            for ties in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|it| it.len() > 1) {
                ties.sort_by_key(|it| (entries[it.1].what.min(What::FirstRun), entries[it.1].end));
            }
            order.drain(..).for_each(|it| visit(&entries[it.1], reach));
            entries.clear();
        }
    }
}

/// Lists the times and places of entries, by time and then by place. Most lie within 2^`shift` of
/// `start`, so filing them by their upper bits leaves little to compare.
fn sort(entries: &[Entry], start: Time, shift: u32, order: &mut Vec<(Time, usize)>) {
    let bits = entries.len().max(1).ilog2().min(shift);
    let slot =
        |it: &Entry| (it.at.time.saturating_sub(start) >> (shift - bits)).min((1 << bits) - 1);
    let mut places = vec![0; 1 << bits];
    entries.iter().for_each(|entry| places[slot(entry) as usize] += 1);
    places.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
    order.resize(entries.len(), (0, 0));
    for (index, entry) in entries.iter().enumerate() {
        let place = &mut places[slot(entry) as usize];
        order[*place] = (entry.at.time, index);
        *place += 1;
    }
    let mut first = 0;
    for end in places {
        order[std::mem::replace(&mut first, end)..end].sort_by_key(|it| it.0);
    }
}
