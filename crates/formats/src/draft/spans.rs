//! Takes whole spans and instants in any order, and writes the tracks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;

use weftline_model::{LabelId, Time, TrackId};
use weftline_store::sort::{Input, Put, Sorter};
use weftline_store::{Result, Tag, TraceWriter, TrackWriter, Written};

use super::SORTER_BYTES;
use super::arguments::Unpacker;
use crate::Notes;
use crate::gather::Placement;

/// How many that begin at one time are put in order among themselves.
const MAX_TIED: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Span,
    Unfinished,
    Instant,
}

/// A span or an instant, but for its start and its arguments.
#[derive(Clone, Copy)]
pub struct Piece {
    pub form: Form,
    pub label: LabelId,
    pub end: Time,
    /// For one made of a begin and an end: how many were open before it, and its place among the
    /// begins of its time.
    pub nesting: Option<(u64, u64)>,
}

pub struct Spans {
    pub sorter: Sorter,
    pub count: u64,
}

impl Spans {
    pub fn new(folder: &Path) -> Self {
        Self { sorter: Sorter::with_limit(folder, SORTER_BYTES), count: 0 }
    }

    #[inline]
    pub fn push(
        &mut self,
        track: TrackId,
        start: Time,
        piece: Piece,
        arguments: [&[u8]; 2],
    ) -> Result<()> {
        self.count += 1;
        self.sorter.push([track.0.into(), 0, 0], start, |out| {
            let head = u64::from(piece.label.0) << 3 | (piece.form as u64) << 1;
            out.numbers([head | u64::from(piece.nesting.is_some()), piece.end - start]);
            if let Some(nesting) = piece.nesting {
                out.numbers(nesting.into());
            }
            arguments.into_iter().for_each(|bytes| out.extend_from_slice(bytes));
        })
    }

    /// Returns each track with its last time.
    pub fn write(
        self,
        writer: &TraceWriter,
        (tags, placement): (&[Tag], &Placement),
        notes: &mut Notes,
        tick: &mut impl FnMut(usize),
    ) -> Result<Vec<(TrackId, Written, Time)>> {
        let (mut sorted, mut tracks) = (self.sorter.finish()?, Vec::new());
        let mut unpacker = Unpacker::new(writer.definitions.keys.len());
        while let Some([track, ..]) = sorted.next_group() {
            let track = placement.track(TrackId(track as u32));
            let mut stage = Stage::new(writer.track(track), tags, &mut unpacker);
            while sorted.next(|start, input| stage.take(placement.time(start), input))?.is_some() {
                tick(1);
            }
            stage.begin_tied()?;
            stage.end_until(Time::MAX, None)?;
            notes.skip("span with 65,536 others open", stage.too_deep);
            let end = stage.track.now();
            tracks.push((track, stage.track.finish(end)?, end));
        }
        Ok(tracks)
    }
}

/// One track while it is written.
struct Stage<'a> {
    track: TrackWriter<'a>,
    tags: &'a [Tag],
    unpacker: &'a mut Unpacker,
    /// Those that begin at `now`, with their arguments.
    tied: Vec<(Piece, Vec<u8>)>,
    now: Time,
    /// As in the track's writer, each with its serial number.
    open: Vec<(u64, Piece, Vec<u8>)>,
    /// The open spans' ends and serial numbers, the innermost first.
    ends: BinaryHeap<(Reverse<Time>, u64)>,
    serial: u64,
    /// Buffers for arguments.
    spare: Vec<Vec<u8>>,
    too_deep: u64,
}

impl<'a> Stage<'a> {
    fn new(track: TrackWriter<'a>, tags: &'a [Tag], unpacker: &'a mut Unpacker) -> Self {
        let (tied, open, ends, spare) = Default::default();
        Self { track, tags, unpacker, tied, now: 0, open, ends, serial: 0, spare, too_deep: 0 }
    }

    #[inline]
    fn take(&mut self, start: Time, mut input: Input) -> Result<()> {
        if start != self.now || self.tied.len() == MAX_TIED {
            self.begin_tied()?;
            self.now = start;
        }
        let [head, length] = input.numbers()?;
        let piece = Piece {
            form: [Form::Span, Form::Unfinished, Form::Instant][(head >> 1 & 3) as usize],
            label: LabelId((head >> 3) as u32),
            end: start + length,
            nesting: (head & 1 == 1).then(|| input.numbers().map(Into::into)).transpose()?,
        };
        let mut arguments = self.spare.pop().unwrap_or_default();
        input.0.clone_into(&mut arguments);
        self.tied.push((piece, arguments));
        Ok(())
    }

    /// Begins and ends say how they nest. Of others that begin together, the longer is outside.
    fn begin_tied(&mut self) -> Result<()> {
        let mut tied = std::mem::take(&mut self.tied);
        if tied.len() > 1 {
            let place = |piece: &Piece| piece.nesting.map_or(u64::MAX, |nesting| nesting.1);
            let told = tied.iter().all(|(it, _)| it.nesting.is_some() || it.form == Form::Instant);
            tied.sort_by_key(|(piece, _)| {
                (Reverse(if told { 0 } else { piece.end }), place(piece))
            });
        }
        for (piece, arguments) in tied.drain(..) {
            self.end_until(self.now, Some(&piece))?;
            let tag = self.tags[piece.label.index()];
            if piece.form == Form::Instant {
                self.attach(arguments)?;
                self.track.instant(tag, self.now, &[])?;
            } else if self.track.enter(tag, self.now)? {
                self.serial += 1;
                self.ends.push((Reverse(piece.end), self.serial));
                self.open.push((self.serial, piece, arguments));
            } else {
                self.too_deep += 1;
            }
        }
        self.tied = tied;
        Ok(())
    }

    /// Ends the spans that last no longer than `time`, but for those that hold `next`.
    #[inline]
    fn end_until(&mut self, time: Time, next: Option<&Piece>) -> Result<()> {
        while let Some(&(Reverse(end), serial)) = self.ends.peek().filter(|it| it.0.0 <= time) {
            let index = self.open.partition_point(|open| open.0 < serial);
            let holds = |next: &Piece| {
                let depths = self.open[index].1.nesting.zip(next.nesting);
                next.end == end && depths.is_some_and(|(outer, inner)| outer.0 < inner.0)
            };
            if next.is_some_and(holds) {
                break;
            }
            self.ends.pop();
            let (_, piece, arguments) = self.open.remove(index);
            self.attach(arguments)?;
            self.track.end(index, end, piece.form == Form::Span)?;
        }
        Ok(())
    }

    #[inline]
    fn attach(&mut self, arguments: Vec<u8>) -> Result<()> {
        self.unpacker.each(&arguments, |key, value| self.track.attach(key, value))?;
        self.spare.push(arguments);
        Ok(())
    }
}
