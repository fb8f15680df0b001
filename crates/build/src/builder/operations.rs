//! Takes the marks of async ids in any order, and makes whole spans of them, on rows of their own.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use weftline_model::{ProcessId, Time};
use weftline_store::Tag;
use weftline_store::sort::{Input, Put, Sorter};

use super::marks::Mark;
use super::places::Places;
use super::rows::Rows;
use super::shards::Shards;
use super::stack::{Outlet, SURPLUS, Stack};
use super::{AsyncId, SORTER_BYTES};
use crate::{Notes, Result, limits};

pub struct Operations {
    sorter: Sorter,
    pub count: u64,
}

struct Pairing<'a> {
    /// The ids that have a span open, each with the process that began it.
    stacks: BTreeMap<(AsyncId, u64), Stack>,
    rows: Rows,
    tags: &'a [Tag],
    places: &'a mut Places,
    shards: &'a mut Shards,
    notes: &'a mut Notes,
}

impl Operations {
    pub fn new(folder: &Path) -> Self {
        Self { sorter: Sorter::with_limit(folder, SORTER_BYTES), count: 0 }
    }

    pub fn push(
        &mut self,
        (process, id): (ProcessId, AsyncId),
        mark: Mark,
        time: Time,
        arguments: &[u8],
    ) -> Result<()> {
        self.count += 1;
        Ok(self.sorter.push([0; 3], time, |out| {
            out.numbers([mark.code(), process.0.into(), id[0], id[1]]);
            out.extend_from_slice(arguments);
        })?)
    }

    pub fn pair(
        self,
        tags: &[Tag],
        (places, shards): (&mut Places, &mut Shards),
        notes: &mut Notes,
        tick: &mut impl FnMut(usize),
    ) -> Result<()> {
        let mut sorted = self.sorter.finish()?;
        let mut pairing =
            Pairing { stacks: BTreeMap::new(), rows: Rows::default(), tags, places, shards, notes };
        sorted.next_group();
        while sorted.next(|time, input| Ok(pairing.take(time, input)?))?.is_some() {
            tick(1);
        }
        let (stacks, last) = (pairing.stacks, &|track| places.last_time(track));
        stacks.into_values().try_for_each(|mut stack| {
            stack.finish(&mut Outlet { spans: &mut shards.of(stack.track).spans, last, notes })
        })
    }
}

impl Pairing<'_> {
    fn take(&mut self, time: Time, mut input: Input) -> Result<()> {
        let [code, process, high, low] = input.numbers()?;
        let (mark, mut key) = (Mark::of(code), ([high, low], process));
        limits::check(self.stacks.len() as u64, limits::TRACKS, "the number of open async ids")?;
        if !matches!(mark, Mark::Begin(_)) && !self.stacks.contains_key(&key) {
            let mut elsewhere = self.stacks.range((key.0, 0)..=(key.0, u64::MAX));
            key = elsewhere.next().map_or(key, |(key, _)| *key);
        }
        let stack = match (self.stacks.entry(key), mark) {
            (Entry::Occupied(stack), _) => stack.into_mut(),
            (_, Mark::End(_)) => {
                self.notes.skip(SURPLUS, 1);
                return Ok(());
            }
            (Entry::Vacant(place), _) => {
                place.insert(Stack::new(self.rows.take(ProcessId(process as u32), self.places)?))
            }
        };
        self.places.cover(stack.track, time);
        let (spans, last) =
            (&mut self.shards.of(stack.track).spans, self.places.last_time(stack.track));
        let out = &mut Outlet { spans, last: &|_| last, notes: self.notes };
        mark.apply(stack, self.tags, time, input.0, out)?;
        if stack.is_empty() {
            self.rows.release(stack.track, self.places);
            stack.finish(out)?;
            self.stacks.remove(&key);
        }
        Ok(())
    }
}
