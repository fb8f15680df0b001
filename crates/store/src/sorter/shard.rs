//! The records that one thread has pushed since it last spilled.

use rustc_hash::FxHashMap;

use super::{Group, LONG, record_at};
use crate::file::bytes::Put;

/// About what a group takes in the map and the lists.
const GROUP_BYTES: usize = 96;

#[derive(Clone, Copy, Default)]
struct Entry {
    order: u64,
    group: u32,
    /// Where its record stands in `records`, with its length.
    offset: u32,
}

/// Its buffers are used again after each spill, since fresh memory costs page faults.
#[derive(Default)]
pub struct Shard {
    entries: Vec<Entry>,
    records: Vec<u8>,
    /// Each with how many entries it has.
    groups: Vec<(Group, u32)>,
    numbers: FxHashMap<Group, u32>,
    last_group: u32,
    filed: Vec<Entry>,
    run: Vec<u8>,
}

impl Shard {
    #[inline]
    pub fn size(&self) -> usize {
        self.entries.len() * size_of::<Entry>()
            + self.records.len()
            + self.groups.len() * GROUP_BYTES
    }

    #[inline(always)]
    pub fn push(&mut self, group: Group, order: u64, record: impl FnOnce(&mut Vec<u8>)) {
        let same = |last: &(Group, u32)| (0..3).all(|word| last.0[word] == group[word]);
        if !self.groups.get(self.last_group as usize).is_some_and(same) {
            self.last_group = self.number(group);
        }
        self.groups[self.last_group as usize].1 += 1;
        let offset = self.records.len();
        self.records.push(0);
        record(&mut self.records);
        let length = self.records.len() - offset - 1;
        self.records[offset] = length.min(LONG) as u8;
        if length >= LONG {
            self.records.splice(offset + 1..offset + 1, (length as u32).to_le_bytes());
        }
        self.entries.push(Entry { order, group: self.last_group, offset: offset as u32 });
    }

    fn number(&mut self, group: Group) -> u32 {
        *self.numbers.entry(group).or_insert_with(|| {
            self.groups.push((group, 0));
            self.groups.len() as u32 - 1
        })
    }

    /// Empties it into a run for each owner, one after another. Each owner comes with where its run ends.
    pub fn sort(&mut self, owner: &dyn Fn(&Group) -> u32) -> (&mut Vec<u8>, Vec<(u32, usize)>) {
        let ranked = self.numbers.drain().map(|(group, number)| ((owner(&group), group), number));
        let (mut ranked, mut ends): (Vec<_>, Vec<(u32, usize)>) = (ranked.collect(), Vec::new());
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
        let groups = self.filed.chunk_by_mut(|a, b| a.group == b.group);
        for (((owner, group), _), entries) in ranked.into_iter().zip(groups) {
            entries.sort_by_key(|entry| entry.order);
            group.into_iter().chain([entries.len() as u64]).for_each(|word| self.run.number(word));
            let mut last = 0;
            for entry in entries {
                self.run.number(entry.order - std::mem::replace(&mut last, entry.order));
                let record = &self.records[entry.offset as usize..];
                self.run.extend_from_slice(&record[..record_at(record).end]);
            }
            ends.pop_if(|last| last.0 == owner);
            ends.push((owner, self.run.len()));
        }
        self.groups.clear();
        self.records.clear();
        (&mut self.run, ends)
    }
}
