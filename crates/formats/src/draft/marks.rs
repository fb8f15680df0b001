//! Takes begins and ends in any order, and makes whole spans of them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use weftline_model::{LabelId, ProcessId, Time, TrackId};
use weftline_store::sort::{Input, Put, Sorter};
use weftline_store::{Name, Tag};

use super::AsyncId;
use super::rows::Rows;
use super::spans::{Form, Piece};
use super::stack::{Outlet, SURPLUS, Stack};
use crate::{Progress, Result, limits};

/// The first words of the sorter's groups.
const THREAD: u64 = 0;
const ASYNC: u64 = 1;

#[derive(Clone, Copy)]
pub enum Mark {
    Begin(LabelId),
    End(Option<Name>),
    /// An async id's instant.
    Step(LabelId),
    /// A span that lasts as long as the trace.
    Endless(LabelId),
}

impl Mark {
    #[inline]
    fn code(self) -> u64 {
        match self {
            Self::Begin(label) => u64::from(label.0) << 3,
            Self::Step(label) => u64::from(label.0) << 3 | 1,
            Self::End(Some(name)) => u64::from(name.0) << 3 | 2,
            Self::Endless(label) => u64::from(label.0) << 3 | 4,
            Self::End(None) => 3,
        }
    }

    #[inline]
    fn of(code: u64) -> Self {
        let number = (code >> 3) as u32;
        match code & 7 {
            0 => Self::Begin(LabelId(number)),
            1 => Self::Step(LabelId(number)),
            4 => Self::Endless(LabelId(number)),
            kind => Self::End((kind == 2).then_some(Name(number))),
        }
    }

    #[inline]
    fn apply(
        self,
        stack: &mut Stack,
        tags: &[Tag],
        time: Time,
        arguments: &[u8],
        out: &mut Outlet,
    ) -> Result<()> {
        match self {
            Self::Begin(label) => stack.begin(tags[label.index()], time, arguments, out),
            Self::End(name) => stack.end(name, time, arguments, out),
            Self::Step(label) | Self::Endless(label) => {
                let (form, end) = match self {
                    Self::Step(_) => (Form::Instant, time),
                    _ => (Form::Unfinished, out.places.extent.1),
                };
                [time, end].into_iter().for_each(|time| out.places.cover(stack.track, time));
                let piece = Piece { form, label, end, nesting: None };
                Ok(out.spans.push(stack.track, time, piece, [arguments, &[]])?)
            }
        }
    }
}

pub struct Marks {
    sorter: Sorter,
    count: u64,
}

/// The async ids that have a span open, each with the process that began it.
#[derive(Default)]
struct Operations {
    stacks: BTreeMap<(AsyncId, u64), Stack>,
    rows: Rows,
}

impl Operations {
    fn take(
        &mut self,
        mark: Mark,
        time: Time,
        mut input: Input,
        tags: &[Tag],
        out: &mut Outlet,
    ) -> Result<()> {
        let [process, high, low] = input.numbers()?;
        limits::check(self.stacks.len() as u64, limits::TRACKS, "the number of open async ids")?;
        let mut key = ([high, low], process);
        if !matches!(mark, Mark::Begin(_)) && !self.stacks.contains_key(&key) {
            let mut elsewhere = self.stacks.range((key.0, 0)..=(key.0, u64::MAX));
            key = elsewhere.next().map_or(key, |(key, _)| *key);
        }
        let stack = match (self.stacks.entry(key), mark) {
            (Entry::Occupied(stack), _) => stack.into_mut(),
            (_, Mark::End(_)) => {
                out.notes.skip(SURPLUS, 1);
                return Ok(());
            }
            (Entry::Vacant(place), _) => {
                let stack = Stack::new(self.rows.take(ProcessId(process as u32), out.places)?);
                place.insert(stack)
            }
        };
        mark.apply(stack, tags, time, input.0, out)?;
        if stack.is_empty() {
            self.rows.release(stack.track, out.places);
            stack.finish(out)?;
            self.stacks.remove(&key);
        }
        Ok(())
    }
}

impl Marks {
    pub fn new(folder: &Path) -> Self {
        Self { sorter: Sorter::new(folder), count: 0 }
    }

    #[inline]
    pub fn push(&mut self, track: TrackId, mark: Mark, time: Time, arguments: &[u8]) -> Result<()> {
        self.count += 1;
        Ok(self.sorter.push([THREAD, track.0.into(), 0], time, |out| {
            out.number(mark.code());
            out.extend_from_slice(arguments);
        })?)
    }

    pub fn push_async(
        &mut self,
        (process, id): (ProcessId, AsyncId),
        mark: Mark,
        time: Time,
        arguments: &[u8],
    ) -> Result<()> {
        self.count += 1;
        Ok(self.sorter.push([ASYNC, 0, 0], time, |out| {
            out.numbers([mark.code(), process.0.into(), id[0], id[1]]);
            out.extend_from_slice(arguments);
        })?)
    }

    pub fn pair(self, tags: &[Tag], out: &mut Outlet, progress: &dyn Progress) -> Result<()> {
        progress.begin("pairing begins and ends", self.count);
        let (mut sorted, mut operations, mut count) =
            (self.sorter.finish()?, Operations::default(), 0u64);
        while let Some([kind, track, _]) = sorted.next_group() {
            let mut stack = Stack::new(TrackId(track as u32));
            while let Some(()) = sorted.next(|time, mut input| {
                let mark = Mark::of(input.number()?);
                Ok(match kind {
                    THREAD => mark.apply(&mut stack, tags, time, input.0, out),
                    _ => operations.take(mark, time, input, tags, out),
                }?)
            })? {
                count += 1;
                if count.is_multiple_of(1 << 14) {
                    progress.advance(1 << 14);
                }
            }
            stack.finish(out)?;
        }
        operations.stacks.values_mut().try_for_each(|stack| stack.finish(out))
    }
}
