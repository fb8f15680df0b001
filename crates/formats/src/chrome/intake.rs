//! Gives events their meaning.

use std::hash::{DefaultHasher, Hash, Hasher};

use tempfile::NamedTempFile;
use weftline_model::{Link, LinkKind, Point, ProcessId, Time};
use weftline_store::{Datum, Tag};

use super::LINK_PREFIX;
use super::event::{Batch, Event};
use super::json::{Kind, Token};
use super::names::Names;
use super::places::Places;
use super::scan::Outline;
use super::time::Micros;
use crate::draft::{Arguments, signed};
use crate::gather::FlowStep;
use crate::{Draft, Result, categories};

/// The phases that become part of the trace, but for metadata.
const KNOWN: &[u8] = b"BEXiIRCbenSTpFstf";

pub struct Intake<'a> {
    draft: Draft<'a>,
    places: Places,
    names: Names,
    /// How many events there were of each phase.
    phases: [u64; 256],
    /// The microseconds that times are counted from. It is 0 unless they would not fit.
    base: Option<i64>,
    arguments: Arguments,
    scratch: Vec<u8>,
}

fn hash(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

#[inline]
fn integer(text: &[u8]) -> Option<u64> {
    let digit = |sum: u64, byte: &u8| {
        sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into())
    };
    text.iter().try_fold(0, digit).filter(|_| !text.is_empty())
}

/// The same for 31, "31" and "0x1f". Ids that count up stay neighbours, and so sort quickly.
fn identity(id: &[u8], family: impl Hash) -> [u64; 2] {
    let hexadecimal =
        || u64::from_str_radix(str::from_utf8(id.strip_prefix(b"0x")?).ok()?, 16).ok();
    match integer(id).or_else(hexadecimal) {
        Some(number) => [hash(family), number],
        None => [hash((family, id)), hash(id)],
    }
}

/// What a flow's category says of its links.
fn kind(category: &[u8]) -> LinkKind {
    category.strip_prefix(LINK_PREFIX.as_bytes()).map_or(LinkKind::Message, categories::link_kind)
}

fn what_is(phase: u8) -> &'static str {
    match phase {
        b'P' => "sample",
        b'N' | b'O' | b'D' => "object event",
        b'v' | b'V' => "memory dump",
        b'c' => "clock sync",
        b'(' | b')' => "context event",
        _ => "event of an unknown phase",
    }
}

impl<'a> Intake<'a> {
    pub fn new(draft: Draft<'a>) -> Self {
        let (places, names, arguments, scratch) = Default::default();
        Self { draft, places, names, phases: [0; 256], base: None, arguments, scratch }
    }

    pub fn take(&mut self, batch: &Batch) -> Result<()> {
        for event in &batch.events {
            let skipped = match *event.phase.raw(&batch.bytes) {
                [phase] => {
                    self.phases[usize::from(phase)] += 1;
                    self.event(phase, event, batch)?
                }
                [] if event.is_empty => Some("empty object"),
                [] => Some("event with no phase"),
                _ => Some(what_is(0)),
            };
            if let Some(kind) = skipped {
                self.draft.notes.skip(kind, 1);
            }
        }
        Ok(())
    }

    pub fn finish(mut self, outline: Outline) -> Result<NamedTempFile> {
        for (phase, count) in (0..=u8::MAX).zip(self.phases) {
            self.draft.notes.read(&phase.escape_ascii().to_string(), count);
        }
        self.draft.notes.add(outline.notes);
        self.draft.wall_clock = outline.epoch.map(|epoch| (signed(0), epoch));
        self.places.finish(&mut self.draft);
        self.draft.finish("Chrome JSON")
    }

    #[inline]
    fn time(&mut self, micros: Micros) -> Option<Time> {
        let base = *self.base.get_or_insert_with(|| {
            if micros.whole.unsigned_abs() > 1 << 53 { micros.whole } else { 0 }
        });
        micros.nanoseconds(base).map(signed)
    }

    /// Says what kind of thing it was, if it is skipped.
    #[inline]
    fn event(&mut self, phase: u8, event: &Event, batch: &Batch) -> Result<Option<&'static str>> {
        let bytes = &batch.bytes[..];
        if phase == b'M' {
            return Ok(
                (!self.places.describe(event, batch, &mut self.draft)?).then_some("other metadata")
            );
        } else if !KNOWN.contains(&phase) {
            return Ok(Some(what_is(phase)));
        }
        let micros = Micros::parse(event.time.raw(bytes));
        let Some((micros, time)) = micros.and_then(|micros| Some((micros, self.time(micros)?)))
        else {
            return Ok(Some("event with no usable time"));
        };
        let (process, track) = self.places.of(event, bytes, &mut self.draft)?;
        let point = Point { track, time };
        match phase {
            b'C' => return self.counters(event, batch, process, time),
            b's' | b't' | b'f' => return self.flow(phase, event, batch, point),
            _ => self.pack(event, batch)?,
        }
        let operation = || {
            let extras = batch.extras_of(event);
            let (family, home) =
                ([event.category, extras.scope], extras.is_local.then_some(process));
            // The old phases tell operations apart by name too.
            let name = if b"STpF".contains(&phase) { event.name.raw(bytes) } else { b"" };
            (process, identity(extras.id.raw(bytes), (family.map(|it| it.raw(bytes)), name, home)))
        };
        if let b'E' | b'e' | b'F' = phase {
            let name = self.names.name(event, bytes, &mut self.draft)?;
            match phase {
                b'E' => self.draft.end(track, name, time, &self.arguments)?,
                _ => self.draft.end_async(operation(), name, time, &self.arguments)?,
            }
            return Ok(None);
        }
        let tag = self.names.tag(event, bytes, &mut self.draft)?;
        match phase {
            b'B' => self.draft.begin(track, tag, time, &self.arguments)?,
            b'X' => self.whole(event, batch, tag, point, micros)?,
            b'b' | b'S' => self.draft.begin_async(operation(), tag, time, &self.arguments)?,
            b'n' | b'T' | b'p' => {
                self.draft.instant_async(operation(), tag, time, &self.arguments)?
            }
            _ => self.draft.instant(track, tag, time, &self.arguments)?,
        }
        if event.extras.is_some() {
            self.bound_flow(event, batch, tag, point)?;
        }
        Ok(None)
    }

    #[inline]
    fn whole(
        &mut self,
        event: &Event,
        batch: &Batch,
        tag: Tag,
        start: Point,
        micros: Micros,
    ) -> Result<()> {
        let mut length = event.length;
        if !length.is_there() && batch.extras_of(event).thread_length.is_there() {
            self.draft.notes.repair("X with only a thread duration", 1);
            length = batch.extras_of(event).thread_length;
        }
        // Perfetto writes -1 for a span that has not ended.
        let length =
            Some(length.raw(&batch.bytes)).filter(|text| text != b"-1").and_then(Micros::parse);
        match length.and_then(|length| self.time(micros.plus(length)?)) {
            Some(end) => self.draft.span(start.track, tag, (start.time, end), &self.arguments)?,
            None => {
                self.draft.notes.repair("X with no duration", 1);
                self.draft.endless(start.track, tag, start.time, &self.arguments)?;
            }
        }
        Ok(())
    }

    /// What nests in an argument stays JSON text.
    #[inline]
    fn pack(&mut self, event: &Event, batch: &Batch) -> Result<()> {
        self.arguments.clear();
        for (key, value) in batch.arguments_of(event) {
            let key = self.names.key(key, &batch.bytes, &mut self.draft)?;
            let text = value.text(&batch.bytes, &mut self.scratch);
            let number = || {
                let whole =
                    integer(text).map(|it| i64::try_from(it).map_or(Datum::Uint(it), Datum::Int));
                let whole = whole.or_else(|| value.parse(&batch.bytes).map(Datum::Int));
                whole.or_else(|| value.parse(&batch.bytes).map(Datum::Float))
            };
            let number = (value.kind == Kind::Bare).then(number).flatten();
            self.arguments.push(key, number.unwrap_or(Datum::Text(text)));
        }
        Ok(())
    }

    fn counters(
        &mut self,
        event: &Event,
        batch: &Batch,
        process: ProcessId,
        time: Time,
    ) -> Result<Option<&'static str>> {
        for (key, value) in batch.arguments_of(event) {
            if let Some(value) = value.parse(&batch.bytes) {
                let counter = self.names.counter((event, batch), key, process, &mut self.draft)?;
                self.draft.value(counter, time, value)?;
            } else {
                self.draft.notes.skip("counter value that is no number", 1);
            }
        }
        Ok(batch.arguments_of(event).next().is_none().then_some("counter with no value"))
    }

    fn flow(
        &mut self,
        phase: u8,
        event: &Event,
        batch: &Batch,
        point: Point,
    ) -> Result<Option<&'static str>> {
        let (bytes, extras) = (&batch.bytes[..], batch.extras_of(event));
        if !extras.id.is_there() {
            return Ok(Some("flow event with no id"));
        }
        let home = if extras.is_local { event.pid } else { Token::default() };
        let family = [event.category, event.name, extras.scope, home].map(|it| it.raw(bytes));
        let number = |name| integer(batch.argument(event, name).raw(bytes));
        let like = Link {
            kind: kind(event.category.raw(bytes)),
            region: Some(self.names.tag(event, bytes, &mut self.draft)?.region),
            bytes: number("bytes").or_else(|| number("size")).unwrap_or(0),
            tag: number("tag"),
            ..Link::default()
        };
        let step = match phase {
            b's' => FlowStep::Start,
            b't' => FlowStep::Through,
            _ => FlowStep::End,
        };
        self.draft.flow(identity(extras.id.raw(bytes), family), step, point, &like)?;
        Ok(None)
    }

    /// A span may itself be a step of a flow.
    fn bound_flow(&mut self, event: &Event, batch: &Batch, tag: Tag, point: Point) -> Result<()> {
        let (bytes, extras) = (&batch.bytes[..], batch.extras_of(event));
        let step = match [extras.flow_in, extras.flow_out].map(|it| it.raw(bytes) == b"true") {
            [false, true] => FlowStep::Start,
            [true, true] => FlowStep::Through,
            [true, false] => FlowStep::End,
            [false, false] => return Ok(()),
        };
        let like = Link { region: Some(tag.region), ..Link::default() };
        self.draft.flow(identity(extras.bind_id.raw(bytes), ()), step, point, &like)
    }
}
