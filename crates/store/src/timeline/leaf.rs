//! A leaf of a timeline. It carries the spans that are open at its start, so it decodes alone.
//!
//! ```text
//! track, start time, open spans: count, then (lane, label, start time - its start) each
//! steps:   length, then one number a step:  x << 2 | LEAVE, ENTER, INSTANT or EXTRA
//! extras:  length, then one byte string for each EXTRA step
//! times:   for each other step, the time since the one before
//! ```
//!
//! For ENTER and INSTANT, x is the label. For LEAVE it is how many later spans are open, shifted
//! left, plus 1 if the span is unfinished. For EXTRA it says what the byte string is; it belongs
//! to the next LEAVE or INSTANT, and is skipped if it is of an unknown kind. Only RESUMED belongs
//! to the next ENTER. An open span that is resumed has 2^16 added to its lane.

use weftline_model::{Argument, Correction, KeyId, LabelId, TaskId, Time, TrackId, Value};

use super::lanes::{Lanes, MAX_LANES};
use super::open::OpenSpans;
use crate::file::bytes::{Input, Put, row};
use crate::{Error, Result};

const LEAVE: u64 = 0;
const ENTER: u64 = 1;
const INSTANT: u64 = 2;
const EXTRA: u64 = 3;

const INT: u64 = 0;
const UINT: u64 = 1;
const FLOAT: u64 = 2;
const TEXT: u64 = 3;
/// A task's id as a difference from the leaf's last.
const TASK: u64 = 5;
const RESUMED: u64 = 6;

/// A [`Value`] that borrows its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Datum<'a> {
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    Uint(u64),
    /// A floating-point number.
    Float(f64),
    /// Text. What is not UTF-8 is replaced when it is read.
    Text(&'a [u8]),
}

impl<'a> From<&'a Value> for Datum<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Int(value) => Self::Int(*value),
            Value::Uint(value) => Self::Uint(*value),
            Value::Float(value) => Self::Float(*value),
            Value::Text(value) => Self::Text(value.as_bytes()),
        }
    }
}

/// A span that has begun.
#[derive(Clone, Copy, Debug)]
pub struct Open {
    pub lane: u32,
    pub label: LabelId,
    pub start: Time,
    pub resumed: bool,
}

#[derive(Default)]
pub struct LeafWriter {
    head: Vec<u8>,
    steps: Vec<u8>,
    extras: Vec<u8>,
    times: Vec<u8>,
    argument: Vec<u8>,
    task: u64,
    pub start: Time,
    pub now: Time,
    /// Its enters, real leaves, instants and arguments.
    pub events: u64,
}

impl LeafWriter {
    pub fn begin(&mut self, track: TrackId, time: Time, open: impl Iterator<Item = Open> + Clone) {
        for column in [&mut self.head, &mut self.steps, &mut self.extras, &mut self.times] {
            column.clear();
        }
        (self.start, self.now, self.events, self.task) = (time, time, 0, 0);
        let head = [track.0.into(), time, open.clone().count() as u64];
        let lane = |open: Open| open.lane + u32::from(open.resumed) * MAX_LANES;
        let open =
            open.flat_map(|open| [lane(open).into(), open.label.0.into(), time - open.start]);
        head.into_iter().chain(open).for_each(|number| self.head.number(number));
    }

    /// The bytes of its steps so far.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.steps.len() + self.extras.len() + self.times.len()
    }

    #[inline(always)]
    fn step(&mut self, form: u64, x: u64, time: Time) {
        self.steps.number(x << 2 | form);
        self.times.irregular(time - self.now);
        self.now = time;
    }

    #[inline(always)]
    pub fn enter(&mut self, label: LabelId, time: Time, resumed: bool) {
        if resumed {
            self.steps.number(RESUMED << 2 | EXTRA);
            self.extras.bytes(&[]);
        }
        self.step(ENTER, label.0.into(), time);
        self.events += 1;
    }

    #[inline(always)]
    pub fn leave(&mut self, later: usize, finished: bool, time: Time) {
        self.step(LEAVE, (later as u64) << 1 | u64::from(!finished), time);
        self.events += u64::from(finished);
    }

    /// An enter and its leave.
    #[inline(always)]
    pub fn whole(&mut self, label: LabelId, start: Time, end: Time) {
        self.steps.numbers([u64::from(label.0) << 2 | ENTER, LEAVE]);
        self.times.irregular(start - self.now);
        self.times.irregular(end - start);
        self.now = end;
        self.events += 2;
    }

    pub fn instant(&mut self, label: LabelId, time: Time) {
        self.step(INSTANT, label.0.into(), time);
        self.events += 1;
    }

    #[inline]
    pub fn argument(&mut self, key: KeyId, value: Datum) {
        let bytes = &mut self.argument;
        bytes.clear();
        bytes.number(key.0.into());
        let (kind, ()) = match value {
            Datum::Int(value) => (INT, bytes.difference(value as u64, 0)),
            Datum::Uint(value) => (UINT, bytes.number(value)),
            Datum::Float(value) => (FLOAT, bytes.float(value)),
            Datum::Text(value) => (TEXT, bytes.extend_from_slice(value)),
        };
        self.steps.number(kind << 2 | EXTRA);
        self.extras.bytes(bytes);
        self.events += 1;
    }

    pub fn task(&mut self, task: TaskId) {
        self.steps.number(TASK << 2 | EXTRA);
        let length = self.extras.len();
        self.extras.push(0);
        self.extras.difference(task.0, std::mem::replace(&mut self.task, task.0));
        self.extras[length] = (self.extras.len() - length - 1) as u8;
    }

    pub fn finish(&mut self) -> &[u8] {
        self.head.bytes(&self.steps);
        self.head.bytes(&self.extras);
        self.head.extend_from_slice(&self.times);
        &self.head
    }
}

/// What a leaf says next, in the trace's times.
pub enum Step {
    Enter(Open),
    /// `index` is where it stood among the open spans.
    Leave {
        span: Open,
        index: usize,
        end: Time,
        finished: bool,
    },
    Instant(LabelId, Time),
    Argument(Argument),
    Task(TaskId),
}

pub struct LeafReader<'a> {
    steps: Input<'a>,
    extras: Input<'a>,
    times: Input<'a>,
    correction: &'a Correction,
    labels: u32,
    keys: u32,
    local: Time,
    lanes: Lanes,
    task: u64,
    /// Whether the next span to begin is resumed.
    resumed: bool,
    /// Counts those that [`LeafReader::next_bare`] passes over.
    pub passed_arguments: u64,
    /// The time of the last step.
    pub now: Time,
    /// In the order that they began.
    pub open: OpenSpans<Open>,
}

impl<'a> LeafReader<'a> {
    /// In a trace with this many labels and keys.
    pub fn new(leaf: &'a [u8], correction: &'a Correction, labels: u32, keys: u32) -> Result<Self> {
        let mut input = Input(leaf);
        let (_track, local) = (input.number()?, input.number()?);
        let mut open = OpenSpans::default();
        for _ in 0..input.row::<u32>(MAX_LANES + 1)? {
            let (lane, label) = (input.row::<u32>(2 * MAX_LANES)?, input.row(labels)?);
            let start = correction.apply(local.saturating_sub(input.number()?));
            open.push(Open { lane: lane % MAX_LANES, label, start, resumed: lane >= MAX_LANES });
        }
        let (steps, extras) = (Input(input.bytes()?), Input(input.bytes()?));
        let lanes = Lanes::with(open.iter().map(|open| open.lane));
        let now = correction.apply(local);
        Ok(Self {
            steps,
            extras,
            times: input,
            correction,
            labels,
            keys,
            local,
            lanes,
            task: 0,
            resumed: false,
            passed_arguments: 0,
            now,
            open,
        })
    }

    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Step>> {
        self.step::<true>()
    }

    /// The same, with no arguments and tasks.
    #[inline(always)]
    pub fn next_bare(&mut self) -> Result<Option<Step>> {
        self.step::<false>()
    }

    #[inline(always)]
    fn step<const EXTRAS: bool>(&mut self) -> Result<Option<Step>> {
        while !self.steps.0.is_empty() {
            let step = self.steps.number()?;
            let (form, x) = (step & 3, step >> 2);
            if form == EXTRA && !EXTRAS {
                self.resumed |= x == RESUMED;
                self.passed_arguments += u64::from(x <= TEXT);
                continue;
            } else if form == EXTRA {
                match self.extra(x)? {
                    None => continue,
                    known => return Ok(known),
                }
            }
            self.local = self.local.saturating_add(self.times.number()?);
            self.now = self.correction.apply(self.local);
            return Ok(Some(match form {
                ENTER => {
                    let lane = row(self.lanes.take().into(), MAX_LANES)?;
                    let resumed = std::mem::take(&mut self.resumed);
                    let span = Open { lane, label: row(x, self.labels)?, start: self.now, resumed };
                    self.open.push(span);
                    Step::Enter(span)
                }
                INSTANT => Step::Instant(row(x, self.labels)?, self.now),
                _ => {
                    let index = self.open.len().checked_sub((x >> 1) as usize + 1);
                    let index = index.ok_or_else(|| Error::damaged("a span ends twice"))?;
                    let span = self.open.remove(index);
                    self.lanes.free(span.lane);
                    Step::Leave { span, index, end: self.now, finished: x & 1 == 0 }
                }
            }));
        }
        Ok(None)
    }

    fn extra(&mut self, kind: u64) -> Result<Option<Step>> {
        let mut input = Input(self.extras.bytes()?);
        if kind > TEXT {
            self.resumed |= kind == RESUMED;
            if kind != TASK {
                return Ok(None);
            }
            self.task = input.difference(self.task)?;
            return Ok(Some(Step::Task(TaskId(self.task))));
        }
        let key = input.row(self.keys)?;
        let value = match kind {
            INT => Value::Int(input.difference(0)? as i64),
            UINT => Value::Uint(input.number()?),
            FLOAT => Value::Float(input.float()?),
            _ => Value::Text(String::from_utf8_lossy(input.0).into_owned()),
        };
        Ok(Some(Step::Argument(Argument { key, value })))
    }
}
