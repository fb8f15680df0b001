//! The records that one thread has pushed since it last spilled.
//!
//! A record that follows its group's latest goes straight into that group's strand, laid out as in a
//! run. Only the others are sorted.

use rustc_hash::FxHashMap;

use super::{Group, LONG, record_at};
use crate::Result;
use crate::file::bytes::{Input, Put};

/// About what a group takes in the map and the lists.
const GROUP_BYTES: usize = 96;
/// So many groups get a strand. With more, each would hold too few records to be worth its memory.
const STRANDS: usize = 64;
const RECENT: usize = 32;
const STRAND_BYTES: usize = 2 << 20;

/// Each owner, with where its run ends.
type Ends = Vec<(u32, usize)>;

#[derive(Clone, Copy, Default)]
struct Entry {
    order: u64,
    group: u32,
    /// Where its record stands in `records`, with its length.
    offset: u32,
}

/// Records whose orders never fall.
#[derive(Default)]
struct Strand {
    bytes: Vec<u8>,
    count: u64,
    last: u64,
}

/// Its buffers are used again after each spill, since fresh memory costs page faults.
#[derive(Default)]
pub struct Shard {
    /// Of the first groups.
    strands: Vec<Strand>,
    entries: Vec<Entry>,
    records: Vec<u8>,
    /// Each with how many entries it has.
    groups: Vec<(Group, u32)>,
    numbers: FxHashMap<Group, u32>,
    last: Option<(Group, u32)>,
    /// Guesses of a group's number, by its hash.
    recent: [u32; RECENT],
    size: usize,
    filed: Vec<Entry>,
    run: Vec<u8>,
}

/// Word by word, so that a group can stay in registers.
#[inline(always)]
fn is_same(one: &Group, other: &Group) -> bool {
    one[0] == other[0] && one[1] == other[1] && one[2] == other[2]
}

/// Appends a record after its length.
#[inline(always)]
fn append(out: &mut Vec<u8>, record: impl FnOnce(&mut Vec<u8>)) {
    let offset = out.len();
    out.push(0);
    record(out);
    match out.len() - offset - 1 {
        length @ ..LONG => out[offset] = length as u8,
        length => lengthen(out, offset, length as u32),
    }
}

#[cold]
fn lengthen(out: &mut Vec<u8>, offset: usize, length: u32) {
    out.splice(offset..=offset, [LONG as u8].into_iter().chain(length.to_le_bytes()));
}

impl Shard {
    /// Whether it holds about `limit` bytes. Strands gain nothing from being long, and cost fresh
    /// memory, so less will do where they are all that it has.
    #[inline(always)]
    pub fn is_full(&self, limit: usize) -> bool {
        self.size >= limit || (self.size >= STRAND_BYTES && self.entries.is_empty())
    }

    #[inline(always)]
    pub fn push(&mut self, group: Group, order: u64, record: impl FnOnce(&mut Vec<u8>)) {
        let number = match self.last {
            Some((last, number)) if is_same(&last, &group) => number,
            _ => self.number(group[0], group[1], group[2]),
        };
        let (out, start) = match self.strands.get_mut(number as usize) {
            Some(strand) if order >= strand.last => {
                let start = strand.bytes.len();
                strand.bytes.number(order - std::mem::replace(&mut strand.last, order));
                strand.count += 1;
                (&mut strand.bytes, start)
            }
            _ => {
                let start = self.records.len();
                self.groups[number as usize].1 += 1;
                self.entries.push(Entry { order, group: number, offset: start as u32 });
                self.size += size_of::<Entry>();
                (&mut self.records, start)
            }
        };
        append(out, record);
        self.size += out.len() - start;
    }

    /// The words come singly, since an array that was just stored would stall the processor.
    fn number(&mut self, first: u64, second: u64, third: u64) -> u32 {
        let group = [first, second, third];
        let mixed = (first ^ second << 8 ^ third << 16).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (mixed >> (u64::BITS - RECENT.ilog2())) as usize;
        if !self.groups.get(self.recent[slot] as usize).is_some_and(|it| is_same(&it.0, &group)) {
            self.recent[slot] = self.look_up(group);
        }
        self.last = Some((group, self.recent[slot]));
        self.recent[slot]
    }

    #[inline(never)]
    fn look_up(&mut self, group: Group) -> u32 {
        *self.numbers.entry(group).or_insert_with(|| {
            self.groups.push((group, 0));
            self.size += GROUP_BYTES;
            if self.strands.len() < self.groups.len().min(STRANDS) {
                self.strands.push(Strand::default());
            }
            self.groups.len() as u32 - 1
        })
    }

    /// Empties it into a run for each owner, one after another.
    pub fn sort(&mut self, owner: &dyn Fn(&Group) -> u32) -> Result<(&mut Vec<u8>, Ends)> {
        let ranked = self.numbers.drain().map(|(group, number)| ((owner(&group), group), number));
        let (mut ranked, mut ends): (Vec<_>, Ends) = (ranked.collect(), Vec::new());
        ranked.sort_unstable();
        let (mut places, mut total) = (vec![0; ranked.len()], 0);
        for &(_, number) in &ranked {
            places[number as usize] = total;
            total += self.groups[number as usize].1 as usize;
        }
        self.filed.resize(total, Entry::default());
        for entry in self.entries.drain(..) {
            let place = &mut places[entry.group as usize];
            self.filed[*place] = entry;
            *place += 1;
        }

        self.run.clear();
        let (mut start, mut none) = (0, Strand::default());
        for ((owner, group), number) in ranked {
            let end = places[number as usize];
            let entries = &mut self.filed[std::mem::replace(&mut start, end)..end];
            let strand = self.strands.get_mut(number as usize).unwrap_or(&mut none);
            entries.sort_by_key(|entry| entry.order);
            self.run.numbers(group);
            self.run.number(strand.count + entries.len() as u64);
            weave(&strand.bytes, entries, &self.records, &mut self.run)?;
            strand.clear();
            ends.pop_if(|last| last.0 == owner);
            ends.push((owner, self.run.len()));
        }
        self.strands.truncate(self.groups.len());
        self.groups.clear();
        self.records.clear();
        (self.size, self.last) = (0, None);
        Ok((&mut self.run, ends))
    }
}

impl Strand {
    /// It keeps the room that it used, but not all that any earlier group did.
    fn clear(&mut self) {
        self.bytes.shrink_to(4 * self.bytes.len());
        self.bytes.clear();
        (self.count, self.last) = (0, 0);
    }
}

/// Appends a strand's records and the sorted entries' to a run. Of equal ones, the strand's came first.
fn weave(mut strand: &[u8], entries: &[Entry], records: &[u8], run: &mut Vec<u8>) -> Result<()> {
    // The orders of the last records that were taken from the strand, and that were appended.
    let (mut taken, mut last) = (0, 0);
    for entry in entries.iter().map(Some).chain([None]) {
        while !strand.is_empty() {
            let mut input = Input(strand);
            let order = taken + input.number()?;
            let length = match entry {
                Some(entry) if entry.order < order => break,
                Some(_) => record_at(input.0).end,
                None => input.0.len(),
            };
            run.number(order - last);
            run.extend_from_slice(&input.0[..length]);
            (strand, taken, last) = (&input.0[length..], order, order);
        }
        if let Some(entry) = entry {
            run.number(entry.order - std::mem::replace(&mut last, entry.order));
            let record = &records[entry.offset as usize..];
            run.extend_from_slice(&record[..record_at(record).end]);
        }
    }
    Ok(())
}
