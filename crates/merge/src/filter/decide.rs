//! Decides which of one thread's records are kept.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use weftline_model::{Category, LabelId, ProcessId, Time, TrackId};
use weftline_scope::{Facts, Kind, Truth};
use weftline_spool::nest::Ending;
use weftline_spool::probe::Role;
use weftline_spool::record::{ActivityStep, Join, Record, TaskCreate, TaskStep, Ticks};
use weftline_spool::stream::Visitor;

use super::rules::Rules;
use super::{Bits, Kin};
use crate::catalogue::{Catalogue, Recorded};
use crate::tasks::{Block, Number, Numbering};
use crate::timebase::Cursor;
use weftline_store::{Error, MAX_LANES, Name, Result, Tag};

/// Something that the thread is in.
struct Frame<'a> {
    what: What,
    event: Event<'a>,
    /// The records that share its fate.
    bits: Vec<usize>,
    /// The ends of messages within it, each with its communicator.
    ends: Vec<(usize, &'a str)>,
}

#[derive(Clone, Copy, PartialEq)]
enum What {
    Span,
    Join,
    Run(Number),
    /// It began while recording was off.
    Hidden,
}

#[derive(Clone, Copy)]
struct Event<'a> {
    tag: Tag,
    start: Time,
    ordinal: u64,
    communicator: &'a str,
}

pub struct Decider<'a> {
    track: TrackId,
    process: (ProcessId, &'a Recorded<'a>),
    catalogue: &'a Catalogue<'a>,
    rules: &'a Rules<'a>,
    numbering: &'a Numbering,
    tasks: &'a [Kin],
    hint: Block,
    clock: Cursor<'a>,
    now: Time,
    frames: Vec<Frame<'a>>,
    /// The name of each.
    context: Vec<&'a str>,
    ordinals: FxHashMap<(Name, Kind), u64>,
    /// The answer for a label, and whether its events must be asked about one by one.
    answers: FxHashMap<(LabelId, Kind), (Truth, bool)>,
    /// Whether the instant just before is kept.
    instant: Option<bool>,
    /// The calls that the recorder left out, and that may have held an end of a message.
    unseen_calls: Vec<Tag>,
    bits: Bits,
    /// The tasks that it has created or run.
    seen: Vec<Number>,
}

impl<'a> Decider<'a> {
    pub fn new(
        track: TrackId,
        catalogue: &'a Catalogue,
        rules: &'a Rules,
        (numbering, tasks): (&'a Numbering, &'a [Kin]),
    ) -> Self {
        let id = catalogue.threads[track.index()].process;
        let process = &catalogue.processes[id.index()];
        let mut decide = Self {
            track,
            process: (id, process),
            catalogue,
            rules,
            numbering,
            tasks,
            hint: Block::default(),
            clock: catalogue.timebases[process.host.index()].cursor(),
            now: 0,
            frames: Vec::new(),
            context: Vec::new(),
            ordinals: FxHashMap::default(),
            answers: FxHashMap::default(),
            instant: None,
            unseen_calls: Vec::new(),
            bits: Bits::default(),
            seen: Vec::new(),
        };
        let is_unseen = |tag: &Tag| {
            decide.passes_messages(*tag)
                && rules.definitions.labels()[tag.label.index()].site.is_some()
                && rules.keeps(&rules.facts(Kind::Span, tag.label, id)) == Truth::No
        };
        decide.unseen_calls = process.tags.iter().copied().filter(is_unseen).collect();
        decide
    }

    pub fn finish(mut self) -> (Bits, Vec<Number>) {
        self.close_all();
        (self.bits, self.seen)
    }

    fn passes_messages(&self, tag: Tag) -> bool {
        let category = self.rules.definitions.regions()[tag.region.index()].category;
        matches!(category, Category::Message | Category::Completion)
    }

    fn time(&mut self, ticks: Ticks) -> Time {
        let time = self.rules.definitions.correction(self.track).apply(self.clock.time(ticks));
        self.now = self.now.max(time);
        time
    }

    fn event(&mut self, kind: Kind, tag: Tag, ticks: Ticks) -> Event<'a> {
        let next = self.ordinals.entry((tag.name, kind)).or_default();
        let ordinal = std::mem::replace(next, *next + 1);
        Event { tag, start: self.time(ticks), ordinal, communicator: "" }
    }

    fn communicator(&self, id: u64) -> &'a str {
        let known = self.catalogue.communicators.get(&(self.process.1.place().0, id));
        known.map_or("", |id| &self.rules.definitions.communicators[id.index()].name)
    }

    fn answer(&mut self, kind: Kind, label: LabelId) -> (Truth, bool) {
        let (rules, process) = (self.rules, self.process.0);
        let ask = || rules.ask(&rules.facts(kind, label, process));
        *self.answers.entry((label, kind)).or_insert_with(ask)
    }

    /// Whether an event is kept that is inside the first `depth` frames.
    fn keeps(&mut self, kind: Kind, event: Event, end: Time, depth: usize) -> bool {
        match self.answer(kind, event.tag.label) {
            (truth @ (Truth::Yes | Truth::No), false) => truth == Truth::Yes,
            _ => {
                let facts = Facts {
                    communicator: Some(event.communicator),
                    context: Some(&self.context[..depth]),
                    interval: Some((event.start, end)),
                    // Tasks and moves end elsewhere.
                    is_open: matches!(kind, Kind::Task | Kind::At),
                    ordinal: Some(event.ordinal),
                    ..self.rules.facts(kind, event.tag.label, self.process.0)
                };
                self.rules.ask(&facts).0 != Truth::No
            }
        }
    }

    fn keeps_moment(&mut self, kind: Kind, label: u32, ticks: Ticks) -> bool {
        let event = self.event(kind, self.process.1.tag(label), ticks);
        self.keeps(kind, event, event.start, self.frames.len())
    }

    fn kind_of(&self, tag: Tag) -> Kind {
        match self.catalogue.geography.roles.get(&tag.region) {
            Some(Role::Finish) => Kind::Finish,
            Some(Role::Clock) => Kind::Clock,
            Some(Role::When) => Kind::When,
            Some(Role::Atomic) => Kind::Atomic,
            _ => Kind::Span,
        }
    }

    fn open(&mut self, what: What, tag: Tag, ticks: Ticks) {
        let (bit, kind) = (self.bits.push(true), self.kind_of(tag));
        if self.frames.len() < MAX_LANES as usize {
            let event = match what {
                What::Span | What::Join => self.event(kind, tag, ticks),
                _ => Event { tag, start: self.now, ordinal: 0, communicator: "" },
            };
            self.frames.push(Frame { what, event, bits: vec![bit], ends: Vec::new() });
            self.context.push(&self.rules.definitions.regions()[tag.region.index()].name);
        }
    }

    /// Returns whether it is kept. Where it `goes_on` in a later run, only its label decides.
    fn close(&mut self, index: usize, goes_on: bool) -> bool {
        let Frame { what, event, bits, ends } = self.frames.remove(index);
        self.context.remove(index);
        let kind = self.kind_of(event.tag);
        let is_kept = match what {
            What::Run(_) | What::Hidden => true,
            _ if goes_on => self.answer(kind, event.tag.label).0 != Truth::No,
            _ => self.keeps(kind, event, self.now, index),
        };
        bits.into_iter().for_each(|bit| self.bits.set(bit, is_kept));
        for (bit, communicator) in ends {
            let is_kept =
                self.keeps(Kind::Message, Event { communicator, ..event }, self.now, index);
            self.bits.set(bit, is_kept);
        }
        is_kept
    }

    fn close_all(&mut self) {
        while let Some(last) = self.frames.len().checked_sub(1) {
            self.close(last, false);
        }
    }

    /// The task that runs, or is in the latest join.
    fn owner(&self) -> Number {
        let task = |frame: &Frame| if let What::Run(task) = frame.what { Some(task) } else { None };
        self.frames.iter().rev().find_map(task).unwrap_or(0)
    }

    /// The open call of a runtime, which learns its communicator.
    fn call(&mut self, communicator: &'a str) -> Option<&mut Frame<'a>> {
        let regions = self.rules.definitions.regions();
        let is_call = |frame: &&mut Frame| {
            let category = regions[frame.event.tag.region.index()].category;
            frame.what == What::Span && !matches!(category, Category::User | Category::Runtime)
        };
        let frame = self.frames.last_mut().filter(is_call)?;
        frame.event.communicator = communicator;
        Some(frame)
    }

    fn message(&mut self, communicator: u64, ticks: Ticks) {
        let (bit, communicator) = (self.bits.push(true), self.communicator(communicator));
        if let Some(call) = self.call(communicator) {
            return call.ends.push((bit, communicator));
        }
        // It is kept if it would be in any call that it may have been in.
        let event = Event { communicator, ..self.event(Kind::Message, Tag::default(), ticks) };
        let is_kept = (0..self.unseen_calls.len()).any(|index| {
            let event = Event { tag: self.unseen_calls[index], ..event };
            self.keeps(Kind::Message, event, event.start, self.frames.len())
        });
        self.bits.set(bit, is_kept);
    }

    /// A collective or a one-sided access, which knows its own call.
    fn operation(&mut self, kind: Kind, label: u32, id: u64, [start, end]: [Ticks; 2]) -> bool {
        let (tag, communicator) = (self.process.1.tag(label), self.communicator(id));
        let kind = if self.kind_of(tag) == Kind::Clock { Kind::Clock } else { kind };
        let event = Event { communicator, ..self.event(Kind::Collective, tag, start) };
        let (end, is_in_call) = (self.time(end), self.call(communicator).is_some());
        self.keeps(kind, event, end, self.frames.len() - usize::from(is_in_call))
    }

    fn number(&mut self, id: u64) -> Option<Number> {
        self.numbering.number(id, &mut self.hint)
    }

    fn create(&mut self, create: TaskCreate) {
        let Some(task) = self.number(create.id) else { return };
        let parent = match create.parent {
            _ if create.flags & TaskCreate::FOR_THREAD != 0 => None,
            0 => Some(self.owner()),
            parent => self.number(parent),
        };
        self.tasks[task as usize].parent.store(parent.unwrap_or(0), Relaxed);
        self.seen.push(task);
        let event = self.event(Kind::Task, self.numbering.tag(task), create.time);
        let is_kept = self.keeps(Kind::Task, event, event.start, self.frames.len());
        self.tasks[task as usize].is_kept.fetch_or(is_kept, Relaxed);
    }

    fn step(&mut self, step: TaskStep) {
        let task = self.number(step.id);
        self.time(step.time);
        if let (Some(task), TaskStep::START | TaskStep::RESUME) = (task, step.step) {
            self.seen.push(task);
            return self.open(What::Run(task), self.numbering.tag(task), step.time);
        }
        self.bits.push(true);
        let run = self.frames.iter().rposition(|frame| Some(frame.what) == task.map(What::Run));
        if let Some((run, ending)) = run.zip(step.ending()) {
            while self.frames.get(run + 1).is_some_and(|frame| frame.what == What::Span) {
                self.close(run + 1, ending != Ending::Stopped);
            }
            self.close(run, false);
        }
    }

    /// Ends the span before the `later` latest with this label, and returns whether it is kept.
    fn end_span(&mut self, label: u32, later: usize, ticks: Ticks) -> bool {
        self.time(ticks);
        let tag = self.process.1.tag(label);
        let is_it =
            |it: &Frame| matches!(it.what, What::Span | What::Hidden) && it.event.tag == tag;
        match (0..self.frames.len()).filter(|&at| is_it(&self.frames[at])).nth_back(later) {
            Some(index) => self.close(index, false),
            None => self.answer(Kind::Span, tag.label).0 != Truth::No,
        }
    }

    fn end_join(&mut self, join: Join) -> bool {
        self.time(join.time);
        let Some(index) = self.frames.iter().rposition(|it| it.what == What::Join) else {
            return true;
        };
        let is_probe = self.kind_of(self.frames[index].event.tag) != Kind::Span;
        let is_kept = self.close(index, false);
        if is_probe && is_kept {
            self.tasks[self.owner() as usize].is_kept.store(true, Relaxed);
        }
        is_kept
    }
}

impl Visitor for Decider<'_> {
    type Error = Error;

    fn enter(&mut self, label: u32, ticks: Ticks) -> Result<()> {
        self.instant = None;
        self.open(What::Span, self.process.1.tag(label), ticks);
        Ok(())
    }

    fn leave(&mut self, label: u32, ticks: Ticks) -> Result<()> {
        self.instant = None;
        let is_kept = self.end_span(label, 0, ticks);
        self.bits.push(is_kept);
        Ok(())
    }

    fn record(&mut self, record: &Record) -> Result<()> {
        let (instant, bit) = (self.instant.take(), self.bits.count);
        let mut is_kept = true;
        match *record {
            Record::Base(_) => self.instant = instant,
            Record::Number(_) | Record::Text(_) => {
                (self.instant, is_kept) = (instant, instant.unwrap_or(true));
                let span = self.frames.last_mut().filter(|_| instant.is_none());
                span.into_iter().for_each(|span| span.bits.push(bit));
            }
            Record::Instant(it) => {
                is_kept = self.keeps_moment(Kind::Instant, it.label, it.time);
                self.instant = Some(is_kept);
            }
            Record::Count(count) => {
                let known = self.process.1.keys.get(&count.key);
                let key = known.map_or(self.catalogue.unnamed_key, |known| known.0);
                let tag = Tag { name: Name(key.0), ..Tag::default() };
                let event = self.event(Kind::Counter, tag, count.time);
                let facts = Facts {
                    region: Some(&self.rules.definitions.keys[key.index()]),
                    communicator: Some(""),
                    context: Some(&self.context),
                    interval: Some((event.start, event.start)),
                    ordinal: Some(event.ordinal),
                    ..self.rules.facts(Kind::Counter, tag.label, self.process.0)
                };
                is_kept = self.rules.ask(&facts).0 != Truth::No;
            }
            Record::LinkEnd(it) => is_kept = self.keeps_moment(Kind::Message, it.region, it.time),
            Record::Collective(it) => {
                let times = [it.start, it.end];
                is_kept = self.operation(Kind::Collective, it.label, it.communicator, times);
            }
            Record::Access(it) => {
                is_kept = self.operation(Kind::Message, it.label, it.window, [it.start, it.end]);
            }
            Record::Waited(call) => {
                let event = self.event(Kind::Span, self.process.1.tag_of(&call), call.start);
                let end = self.time(call.end);
                is_kept = self.keeps(Kind::Span, event, end, self.frames.len());
            }
            Record::Send(send) => self.message(send.communicator, send.posted),
            Record::Receive(receive) => self.message(receive.communicator, receive.time),
            Record::LeaveEarlier(it) => {
                is_kept = self.end_span(it.label, it.later as usize, it.time);
            }
            Record::HiddenEnter(it) => self.open(What::Hidden, self.process.1.tag(it.label), 0),
            Record::JoinBegin(it) => self.open(What::Join, self.process.1.tag(it.label), it.time),
            Record::Join(join @ Join { label: 0, .. }) => is_kept = self.end_join(join),
            Record::Join(join) => is_kept = self.keeps_moment(Kind::Span, join.label, join.time),
            Record::TaskCreate(create) => self.create(create),
            Record::TaskStep(step) => self.step(step),
            Record::ActivityStep(step @ ActivityStep { step: ActivityStep::DEPART, .. }) => {
                let is_chosen = self.keeps_moment(Kind::At, step.label, step.time);
                self.tasks[self.owner() as usize].is_kept.fetch_or(is_chosen, Relaxed);
            }
            Record::Stall(stall) if stall.dropped > 0 => self.close_all(),
            _ => {}
        }
        // Those that are decided later have their bit already.
        if self.bits.count == bit {
            self.bits.push(is_kept);
        }
        Ok(())
    }

    fn hole(&mut self) -> Result<()> {
        self.close_all();
        Ok(())
    }
}
