//! Gives events their meaning.

use std::hash::{DefaultHasher, Hash, Hasher};

use weftline_build::collectives::Member;
use weftline_build::flows::FlowStep;
use weftline_build::{Arguments, signed};
use weftline_model::{Arrival, Link, Point, SyncKind, Time, TrackKind};
use weftline_store::{Datum, Tag};

use super::autograd::Autograd;
use super::dialects::Host;
use super::dialects::{self, Sign};
use super::edges::Edges;
use super::event::{Batch, Event};
use super::gloo::Gloo;
use super::json::{Kind, Token};
use super::names::{Memo, Names};
use super::places::Places;
use super::scan::Outline;
use super::strays::Strays;
use super::time::Micros;
use crate::lines::integer;
use crate::{Builder, Result, supplement};

/// The phases that become part of the trace, but for metadata.
const KNOWN: &[u8] = b"BEXiIRCbenSTpFstf";

/// What kind of thing an event was, if it is skipped.
type Skipped = Option<&'static str>;

pub struct Intake<'a> {
    builder: Builder<'a>,
    places: Places,
    names: Names,
    /// How many events there were of each phase.
    phases: [u64; 256],
    /// The microseconds that times are counted from. It is 0 unless they would not fit.
    base: Option<i64>,
    arguments: Arguments,
    /// The ids of the task and its parent among those, as APEX gives them.
    guids: [u64; 2],
    /// The hash of each family of flows.
    families: Memo<u64>,
    scratch: Vec<u8>,
    strays: Strays,
    autograd: Autograd,
    gloo: Gloo,
    edges: Edges,
    /// `Some` in a file that we wrote.
    supplement: Option<supplement::Reader>,
}

fn hash(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

/// The same for 31, "31" and "0x1f". Ids that count up stay neighbours, and so sort quickly.
fn identity(id: &[u8], family: u64) -> [u64; 2] {
    let hexadecimal =
        || u64::from_str_radix(str::from_utf8(id.strip_prefix(b"0x")?).ok()?, 16).ok();
    match integer(id).or_else(hexadecimal) {
        Some(number) => [family, number],
        None => [hash((family, id)), hash(id)],
    }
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
    pub fn new(builder: Builder<'a>, is_own: bool) -> Self {
        let (places, names, arguments, guids, scratch, strays) = Default::default();
        let (phases, supplement) = ([0; 256], is_own.then(Default::default));
        Self {
            builder,
            places,
            names,
            phases,
            base: None,
            arguments,
            guids,
            families: Memo::default(),
            scratch,
            strays,
            autograd: Autograd::default(),
            gloo: Gloo::default(),
            edges: Edges::default(),
            supplement,
        }
    }

    pub fn take(&mut self, batch: &Batch) -> Result<()> {
        self.take_events(batch)?;
        self.release_strays(false)
    }

    fn release_strays(&mut self, at_end: bool) -> Result<()> {
        let Some(held) = self.strays.release(self.builder.extent(), at_end) else { return Ok(()) };
        let counted = self.phases;
        self.take_events(&held)?;
        self.phases = counted;
        Ok(())
    }

    fn take_events(&mut self, batch: &Batch) -> Result<()> {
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
                self.builder.notes.skip(kind, 1);
            }
        }
        Ok(())
    }

    pub fn finish(mut self, outline: Outline) -> Result<(Builder<'a>, Option<u32>)> {
        self.release_strays(true)?;
        self.builder.notes.skip("stray event at time 0", self.strays.count());
        for (phase, count) in (0..=u8::MAX).zip(self.phases) {
            self.builder.notes.read(&phase.escape_ascii().to_string(), count);
        }
        self.builder.notes.add(outline.notes);
        outline.epoch.inspect(|&epoch| self.builder.set_wall_clock(signed(0), epoch));
        self.builder.stated_ranks = self.builder.stated_ranks.max(outline.ranks);
        self.edges.sort();
        self.autograd.finish(&self.edges, &mut self.builder)?;
        // An event of Gloo's does not say which group it is in.
        if outline.groups == 1 {
            self.gloo.finish(&self.edges, &mut self.builder)?;
        }
        self.places.finish(&mut self.builder);
        Ok((self.builder, outline.rank))
    }

    #[inline]
    fn time(&mut self, micros: Micros) -> Option<Time> {
        let base = *self.base.get_or_insert_with(|| {
            if micros.whole.unsigned_abs() > 1 << 53 { micros.whole } else { 0 }
        });
        micros.nanoseconds(base).map(signed)
    }

    #[inline]
    fn event(&mut self, phase: u8, event: &Event, batch: &Batch) -> Result<Skipped> {
        let bytes = &batch.bytes[..];
        if phase == b'M' {
            if let Some(supplement) = &mut self.supplement
                && event.name.raw(bytes) == super::SUPPLEMENT.as_bytes()
            {
                let json = batch.argument(event, "record").raw(bytes);
                let find = |_| self.places.of(event, bytes, &mut self.builder);
                let place = supplement::key_of(json).map(find).transpose()?;
                return supplement.add(json, &mut self.builder, place).map(|()| None);
            }
            let is_used = self.places.describe(event, batch, &mut self.builder)?;
            return Ok((!is_used && self.supplement.is_none()).then_some("other metadata"));
        } else if !KNOWN.contains(&phase) {
            return Ok(Some(what_is(phase)));
        }
        let micros = Micros::parse(event.time.raw(bytes));
        let Some((micros, time)) = micros.and_then(|micros| Some((micros, self.time(micros)?)))
        else {
            return Ok(Some("event with no usable time"));
        };
        // Clang adds a span for each sum, on a thread of its own.
        if time == signed(0)
            && event.name.raw(bytes).starts_with(b"Total ")
            && batch.argument(event, "avg ms").is_there()
        {
            return Ok(Some("Clang's sum of other spans"));
        }
        if time == signed(0)
            && self.base == Some(0)
            && self.supplement.is_none()
            && self.strays.hold(event, batch)
        {
            return Ok(None);
        }
        let (process, track) = self.places.of(event, bytes, &mut self.builder)?;
        let point = Point { track, time };
        match phase {
            b'C' => return self.counters(event, batch, point),
            b's' | b't' | b'f' => return self.flow(phase, event, batch, point),
            _ => {}
        }
        let source = self.pack(event, batch)?;
        let operation = || {
            let extras = batch.extras_of(event);
            let (family, home) =
                ([event.category, extras.scope], extras.is_local.then_some(process));
            // The old phases tell operations apart by name too.
            let name = if b"STpF".contains(&phase) { event.name.raw(bytes) } else { b"" };
            let family = hash((family.map(|it| it.raw(bytes)), name, home));
            (process, identity(extras.id.raw(bytes), family))
        };
        if let b'E' | b'e' | b'F' = phase {
            let name = self.names.name(event, bytes, &mut self.builder)?;
            match phase {
                b'E' => self.builder.end(track, name, time, &self.arguments)?,
                _ => self.builder.end_async(operation(), name, time, &self.arguments)?,
            }
            return Ok(None);
        }
        let (tag, sign) = self.names.tag(event, source, bytes, &mut self.builder)?;
        let sign = if self.supplement.is_some() { Sign::Nothing } else { sign };
        let track = match sign {
            Sign::Nothing | Sign::OnHost(_) => track,
            Sign::OnStream | Sign::Collective => {
                self.builder.track(track).kind = TrackKind::Stream;
                track
            }
            Sign::BesideStream => self.places.beside_stream(track, &mut self.builder)?,
            Sign::OfTool => {
                self.places.is_pytorch = true;
                return Ok(Some("profiler's own span"));
            }
        };
        let point = Point { track, time };
        if self.guids[0] != 0 && matches!(phase, b'B' | b'X') {
            self.builder.run_task(track, tag, self.guids, &mut self.arguments)?;
        }
        match phase {
            b'B' => self.builder.begin(track, tag, time, &self.arguments)?,
            b'X' => self.whole(event, batch, (tag, sign), point, micros)?,
            b'b' | b'S' => self.builder.begin_async(operation(), tag, time, &self.arguments)?,
            b'n' | b'T' | b'p' => {
                self.builder.instant_async(operation(), tag, time, &self.arguments)?
            }
            _ => self.builder.instant(track, tag, time, &self.arguments)?,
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
        (tag, sign): (Tag, Sign),
        start: Point,
        micros: Micros,
    ) -> Result<()> {
        let mut length = event.length;
        if !length.is_there() && batch.extras_of(event).thread_length.is_there() {
            self.builder.notes.repair("X with only a thread duration", 1);
            length = batch.extras_of(event).thread_length;
        }
        // Perfetto writes -1 for a span that has not ended.
        let length =
            Some(length.raw(&batch.bytes)).filter(|text| text != b"-1").and_then(Micros::parse);
        match length.and_then(|length| self.time(micros.plus(length)?)) {
            Some(end) => {
                self.builder.span(start.track, tag, (start.time, end), &self.arguments)?;
                let (track, arrived, left) = (start.track, start.time, end.max(start.time));
                match sign {
                    Sign::OnHost(what) => {
                        self.edges.add(track, (arrived, left));
                        match what {
                            Host::Backward => self.autograd.add(track, (arrived, left)),
                            Host::Submission => self.gloo.submit(track, arrived),
                            Host::Gloo => self.gloo.add(track, (arrived, left)),
                            Host::Nothing => {}
                        }
                    }
                    Sign::Collective => {
                        let group = batch.argument(event, "Process Group Name");
                        let arrival = Arrival { track, arrived, left, sent: 0, received: 0 };
                        let member = Member {
                            arrival,
                            region: tag.region,
                            root: None,
                            kind: SyncKind::Collective,
                        };
                        if group.is_there() {
                            self.builder.collective([0, hash(group.raw(&batch.bytes))], member)?;
                        }
                    }
                    _ => {}
                }
            }
            None => {
                self.builder.notes.repair("X with no duration", 1);
                self.builder.endless(start.track, tag, start.time, &self.arguments)?;
            }
        }
        Ok(())
    }

    /// What nests in an argument stays JSON text. Returns the call site that we wrote, if any.
    #[inline]
    fn pack(&mut self, event: &Event, batch: &Batch) -> Result<Token> {
        self.arguments.clear();
        self.guids = [0; 2];
        let (bytes, mut arguments) = (&batch.bytes[..], batch.arguments_of(event).peekable());
        let mut source = Token::default();
        if self.supplement.is_some() {
            let mut ours = |name: &str| {
                arguments
                    .next_if(|(key, _)| key.raw(bytes) == name.as_bytes())
                    .unwrap_or_default()
                    .1
            };
            let flags = integer(ours(supplement::FLAGS).raw(bytes));
            source = ours("source");
            if let Some(flags) = flags {
                supplement::mark(&mut self.arguments, flags, || integer(ours("task").raw(bytes)));
            }
        }
        for (key, value) in arguments {
            if let name @ (b"GUID" | b"Parent GUID") = key.raw(bytes)
                && self.supplement.is_none()
            {
                self.guids[usize::from(name != b"GUID")] = integer(value.raw(bytes)).unwrap_or(0);
            }
            let key = self.names.key(key, bytes, &mut self.builder)?;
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
        Ok(source)
    }

    fn counters(&mut self, event: &Event, batch: &Batch, at: Point) -> Result<Skipped> {
        let (process, time) = (self.builder.track(at.track).process, at.time);
        for (key, value) in batch.arguments_of(event) {
            if let Some(value) = value.parse(&batch.bytes) {
                let counter =
                    self.names.counter((event, batch), key, process, &mut self.builder)?;
                self.builder.value(counter, time, value)?;
            } else {
                self.builder.notes.skip("counter value that is no number", 1);
            }
        }
        Ok(batch.arguments_of(event).next().is_none().then_some("counter with no value"))
    }

    fn flow(&mut self, phase: u8, event: &Event, batch: &Batch, point: Point) -> Result<Skipped> {
        let (bytes, extras) = (&batch.bytes[..], batch.extras_of(event));
        if !extras.id.is_there() {
            return Ok(Some("flow event with no id"));
        }
        let home = if extras.is_local { event.pid } else { Token::default() };
        let family = [event.category, event.name, extras.scope, home].map(|it| it.raw(bytes));
        let number = |name| integer(batch.argument(event, name).raw(bytes));
        let (kind, is_global) = dialects::flow(event.category.raw(bytes));
        if phase == b's' && dialects::leads_backward(event.category.raw(bytes)) {
            self.autograd.callers.insert(point.track);
        }
        let family = self.families.get(family, || Ok(hash(family)))?;
        let family = family.wrapping_add(if is_global { 0 } else { self.builder.files() });
        let (tag, _) = self.names.tag(event, Token::default(), bytes, &mut self.builder)?;
        let (region, size) =
            (Some(tag.region), number("bytes").or_else(|| number("size")).unwrap_or(0));
        let mut like = Link { kind, region, bytes: size, tag: number("tag"), ..Link::default() };
        for (key, value) in batch.arguments_of(event).filter(|_| self.supplement.is_some()) {
            let value = integer(value.raw(bytes)).unwrap_or(0);
            supplement::set_link_field(&mut like, key.raw(bytes), value, point.time);
        }
        let step = match phase {
            b's' => FlowStep::Start,
            b't' => FlowStep::Through,
            _ => FlowStep::End,
        };
        self.builder.flow(identity(extras.id.raw(bytes), family), step, point, &like)?;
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
        let id = identity(extras.bind_id.raw(bytes), self.builder.files());
        self.builder.flow(id, step, point, &like)
    }
}
