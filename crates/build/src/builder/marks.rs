//! Takes begins and ends in any order, and makes whole spans of them.

use std::path::Path;

use weftline_model::{LabelId, Time, TrackId};
use weftline_store::sort::{Put, Sorter};
use weftline_store::{Name, Tag};

use super::SORTER_BYTES;
use super::spans::{Form, Piece};
use super::stack::{Outlet, Stack};
use crate::Result;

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
    pub fn code(self) -> u64 {
        match self {
            Self::Begin(label) => u64::from(label.0) << 3,
            Self::Step(label) => u64::from(label.0) << 3 | 1,
            Self::End(Some(name)) => u64::from(name.0) << 3 | 2,
            Self::Endless(label) => u64::from(label.0) << 3 | 4,
            Self::End(None) => 3,
        }
    }

    #[inline]
    pub fn of(code: u64) -> Self {
        let number = (code >> 3) as u32;
        match code & 7 {
            0 => Self::Begin(LabelId(number)),
            1 => Self::Step(LabelId(number)),
            4 => Self::Endless(LabelId(number)),
            kind => Self::End((kind == 2).then_some(Name(number))),
        }
    }

    #[inline]
    pub fn apply(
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
                    _ => (Form::Unfinished, (out.last)(stack.track)),
                };
                let piece = Piece { form, label, end, nesting: None };
                Ok(out.spans.push(stack.track, time, piece, [arguments, &[]])?)
            }
        }
    }
}

/// The marks of threads.
pub struct Marks {
    pub sorter: Sorter,
    pub count: u64,
}

impl Marks {
    pub fn new(folder: &Path) -> Self {
        Self { sorter: Sorter::with_limit(folder, SORTER_BYTES), count: 0 }
    }

    #[inline]
    pub fn push(&mut self, track: TrackId, mark: Mark, time: Time, arguments: &[u8]) -> Result<()> {
        self.count += 1;
        Ok(self.sorter.push([track.0.into(), 0, 0], time, |out| {
            out.number(mark.code());
            out.extend_from_slice(arguments);
        })?)
    }

    pub fn pair(self, tags: &[Tag], out: &mut Outlet, tick: &mut impl FnMut(usize)) -> Result<()> {
        let mut sorted = self.sorter.finish()?;
        while let Some([track, ..]) = sorted.next_group() {
            let mut stack = Stack::new(TrackId(track as u32));
            while let Some(()) = sorted.next(|time, mut input| {
                Ok(Mark::of(input.number()?).apply(&mut stack, tags, time, input.0, out)?)
            })? {
                tick(1);
            }
            stack.finish(out)?;
        }
        Ok(())
    }
}
