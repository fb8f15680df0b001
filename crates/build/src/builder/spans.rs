//! Takes whole spans and instants in any order, and writes the tracks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;

use weftline_model::{Ending, LabelId, Point, TaskId, Time, TrackId};
use weftline_store::sort::{Input, Put, Sorter};
use weftline_store::{OpenSpans, Result, Tag, TraceWriter, TrackWriter, Written};

use super::SORTER_BYTES;
use super::arguments::{Traits, Unpacker};
use crate::Notes;
use crate::Placement;
use crate::tasks::{Number, Rows, TaskEvent, TaskLog, Tasks};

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

/// What all tracks are written with.
pub struct Context<'a> {
    pub tags: &'a [Tag],
    pub placement: &'a Placement,
    pub tasks: &'a Tasks,
    pub rows: &'a Rows,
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
        context: &Context,
        notes: &mut Notes,
        tick: &mut impl FnMut(usize),
    ) -> Result<Vec<(TrackId, Written, Time)>> {
        let (mut sorted, mut tracks) = (self.sorter.finish()?, Vec::new());
        let mut unpacker = Unpacker::new(writer.definitions.keys.len());
        while let Some([track, ..]) = sorted.next_group() {
            let row = context.placement.track(TrackId(track as u32));
            let (track, log) = (row.id, &mut context.tasks.log());
            let mut stage = Stage::new((track, writer.track(track)), context, &mut unpacker, log);
            while sorted.next(|start, input| stage.take(row.time(start), input))?.is_some() {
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

struct Open {
    serial: u64,
    piece: Piece,
    arguments: Vec<u8>,
}

/// One track while it is written.
struct Stage<'a, 'log> {
    id: TrackId,
    track: TrackWriter<'a>,
    context: &'a Context<'a>,
    unpacker: &'a mut Unpacker,
    log: &'a mut TaskLog<'log>,
    /// Those that begin at `now`, with their arguments.
    tied: Vec<(Piece, Vec<u8>)>,
    now: Time,
    /// As in the track's writer.
    open: OpenSpans<Open>,
    /// The open spans' ends and serial numbers, the innermost first.
    ends: BinaryHeap<(Reverse<Time>, u64)>,
    serial: u64,
    /// Buffers for arguments.
    spare: Vec<Vec<u8>>,
    too_deep: u64,
}

impl<'a, 'log> Stage<'a, 'log> {
    fn new(
        (id, track): (TrackId, TrackWriter<'a>),
        context: &'a Context,
        unpacker: &'a mut Unpacker,
        log: &'a mut TaskLog<'log>,
    ) -> Self {
        let ((tied, ends, spare), open) =
            (Default::default(), OpenSpans::keyed(|it: &Open| it.serial));
        Self {
            id,
            track,
            context,
            unpacker,
            log,
            tied,
            now: 0,
            open,
            ends,
            serial: 0,
            spare,
            too_deep: 0,
        }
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
        for (mut piece, arguments) in tied.drain(..) {
            self.end_until(self.now, Some(&piece))?;
            let (tag, traits) = (self.context.tags[piece.label.index()], Traits::of(&arguments)?);
            self.track.set_task((traits.task != 0).then_some(TaskId(traits.task)));
            if piece.form == Form::Instant {
                self.attach(arguments)?;
                self.track.instant(tag, self.now, &[])?;
            } else if self.track.enter_piece(tag, self.now, traits.resumed)? {
                piece.form = if traits.unfinished { Form::Unfinished } else { piece.form };
                if traits.is_run {
                    self.note_run(&piece, traits)?;
                }
                self.serial += 1;
                self.ends.push((Reverse(piece.end), self.serial));
                self.open.push(Open { serial: self.serial, piece, arguments });
            } else {
                self.too_deep += 1;
            }
        }
        self.tied = tied;
        Ok(())
    }

    #[inline(never)]
    fn note_run(&mut self, piece: &Piece, Traits { task, resumed, .. }: Traits) -> Result<()> {
        let ending = if piece.form == Form::Span { Ending::Stopped } else { Ending::Cut };
        let ran = TaskEvent::Ran { length: piece.end - self.now, ending, resumed };
        self.log.event(
            self.context.rows,
            task as Number,
            Point { track: self.id, time: self.now },
            ran,
        )
    }

    /// Ends the spans that last no longer than `time`, but for those that hold `next`.
    #[inline]
    fn end_until(&mut self, time: Time, next: Option<&Piece>) -> Result<()> {
        while let Some(&(Reverse(end), serial)) =
            self.ends.peek().filter(|(Reverse(end), _)| *end <= time)
        {
            let Some(index) = self.open.find(serial, |open| open.serial == serial) else { break };
            let holds = |next: &Piece| {
                let depths = self.open[index].piece.nesting.zip(next.nesting);
                next.end == end && depths.is_some_and(|(outer, inner)| outer.0 < inner.0)
            };
            if next.is_some_and(holds) {
                break;
            }
            self.ends.pop();
            let Open { piece, arguments, .. } = self.open.remove(index);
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
