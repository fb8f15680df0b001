//! Track events: slices and instants.

use weftline_model::Time;
use weftline_store::{MAX_LANES, Name, Tag};

use super::Reader;
use super::names::{Text, Title};
use super::places::Target;
use super::sequence::{Sequence, State, site};
use crate::perfetto::proto::{ANNOTATION, TrackEvent, clock, interned, kind};
use crate::protobuf::refill;
use crate::{Result, limits};

/// An event has one or two. Each may stand for a long text.
const MAX_CATEGORIES: usize = 8;

/// An event, with what has been worked out about it.
pub struct Event<'a> {
    pub fields: &'a TrackEvent,
    /// All its bytes if it has annotations, and else none.
    pub annotated: &'a [u8],
    pub time: Time,
    pub title: Title,
    pub sequence: &'a Sequence,
}

/// What an event does on its track.
#[derive(Clone, Copy)]
pub enum Action {
    Begin(Tag),
    End(Option<Name>),
    Instant(Tag),
}

/// Whether a field of an event is a message of some program's own.
fn is_typed_argument(number: u32) -> bool {
    matches!(number, 24..=29 | 32 | 35 | 38..=41 | 43 | 49 | 50 | 55 | 56 | 1000..)
}

impl Reader<'_> {
    /// `reading` is its packet's time, and `fields` a buffer.
    pub fn event(
        &mut self,
        bytes: &[u8],
        mut reading: Option<(u32, i128)>,
        sequence: &mut Sequence,
        fields: &mut TrackEvent,
    ) -> Result<()> {
        let mut annotated: &[u8] = &[];
        refill(fields, bytes, |number| match number {
            ANNOTATION => annotated = bytes,
            _ => self.typed_arguments += u64::from(is_typed_argument(number)),
        })?;
        let state = &mut sequence.state;
        let monotonic = |microseconds: i64| (clock::MONOTONIC, i128::from(microseconds) * 1000);
        if let Some(delta) = fields.timestamp_delta_us {
            state.microseconds = state.microseconds.map(|time| time.saturating_add(delta));
            reading = state.microseconds.map(monotonic);
        } else if fields.timestamp_absolute_us != 0 {
            reading = Some(monotonic(fields.timestamp_absolute_us));
        }
        let Some(time) = reading.and_then(|reading| self.time(reading)) else {
            return self.skip("event with no time");
        };
        self.values(fields, time, state)?;
        if fields.kind == kind::COUNTER {
            return Ok(());
        }
        let title = self.title(fields, state)?;
        let event = &Event { fields, annotated, time, title, sequence };
        let phase = fields.legacy_event.as_ref().filter(|legacy| legacy.phase != 0);
        let action = match (phase, fields.kind) {
            (Some(legacy), _) => return self.legacy(event, legacy),
            (_, kind::INSTANT) if matches!(title.category, Text::LINK_FROM | Text::LINK_TO) => {
                return self.link_end(event);
            }
            (_, kind::BEGIN) => Action::Begin(self.tag(event)?),
            (_, kind::END) => Action::End(None),
            (_, kind::INSTANT) => Action::Instant(self.tag(event)?),
            (_, other) => return self.skip(&format!("track event of type {other}")),
        };
        let target = self.target_of(event)?;
        self.slice(event, target, action)
    }

    #[inline]
    fn title(&mut self, event: &TrackEvent, state: &State) -> Result<Title> {
        let mut title = Title { name: Text::UNNAMED, ..Title::default() };
        let legacy_iid = event.legacy_event.as_ref().map_or(0, |legacy| legacy.name_iid);
        if let Some(iid) = [event.name_iid, legacy_iid].into_iter().find(|&iid| iid != 0) {
            match state.name(interned::EVENT_NAMES, iid) {
                Some(name) => title.name = name,
                None => self.builder.notes.repair("event whose name was never interned", 1),
            }
        } else if !event.name.is_empty() {
            title.name = self.names.intern(&event.name)?;
        }
        let known = |&iid: &u64| state.name(interned::CATEGORIES, iid).unwrap_or_default();
        title.category = match (&event.category_iids[..], &event.categories[..]) {
            ([], []) => Text::EMPTY,
            ([iid], []) => known(iid),
            ([], [text]) => self.names.intern(text)?,
            (iids, texts) => {
                let known = iids.iter().map(|iid| self.names.bytes(known(iid)));
                let all = known.chain(texts.iter().map(Vec::as_slice)).take(MAX_CATEGORIES);
                let joined = all.collect::<Vec<_>>().join(&b',');
                self.expand(joined.len())?;
                self.names.intern(&joined)?
            }
        };
        let iid = (event.task_execution.as_ref().map(|task| task.posted_from_iid))
            .or(event.log_message.as_ref().map(|log| log.source_location_iid))
            .filter(|_| event.source_location_iid == 0)
            .unwrap_or(event.source_location_iid);
        title.site = match &event.source_location {
            Some(location) => Some(site(location, &mut self.builder)),
            None => state.sites.get(&iid).copied(),
        };
        Ok(title)
    }

    #[inline]
    pub fn tag(&mut self, event: &Event) -> Result<Tag> {
        self.names.tag(event.title, &mut self.builder)
    }

    /// With no track of its own, an event is its writer's, or else the whole trace's.
    #[inline]
    pub fn target_of(&mut self, event: &Event) -> Result<Target> {
        let Event { fields, sequence, .. } = event;
        let uuid = fields.track_uuid.unwrap_or(sequence.state.defaults.track_uuid);
        if uuid == 0 {
            let legacy = fields.legacy_event.as_ref();
            let pid = legacy.and_then(|legacy| legacy.pid_override);
            let tid = legacy.and_then(|legacy| legacy.tid_override).map(i64::from);
            let is_global = fields.track_uuid.is_some() && fields.kind != 0;
            let thread = match (pid, tid, sequence.thread) {
                (Some(pid), ..) => Some((pid, tid.unwrap_or(pid.into()))),
                (_, Some(tid), Some((pid, _))) => Some((pid, tid)),
                (.., writer) => writer.filter(|_| !is_global),
            };
            if let Some((pid, tid)) = thread {
                return Ok(Target::Row(self.thread(pid, tid)?));
            }
        }
        self.target(uuid, sequence.thread.map(|(pid, _)| pid))
    }

    #[inline]
    pub fn slice(&mut self, event: &Event, target: Target, action: Action) -> Result<()> {
        self.collect_arguments(event)?;
        self.act(target, action, event.time)?;
        self.flows(event, target)
    }

    /// Adds an event with the arguments in hand.
    #[inline]
    pub fn act(&mut self, target: Target, action: Action, time: Time) -> Result<()> {
        let (builder, with) = (&mut self.builder, &self.arguments);
        match (target, action) {
            (Target::Row(row), Action::Begin(tag)) => builder.begin(row, tag, time, with),
            (Target::Row(row), Action::End(name)) => builder.end(row, name, time, with),
            (Target::Row(row) | Target::Overlaps(row, _), Action::Instant(tag)) => {
                builder.instant(row, tag, time, with)
            }
            (Target::Async(process, id), _) => match action {
                Action::Begin(tag) => builder.begin_async((process, id), tag, time, with),
                Action::End(name) => builder.end_async((process, id), name, time, with),
                Action::Instant(tag) => builder.instant_async((process, id), tag, time, with),
            },
            (Target::Overlaps(row, uuid), Action::Begin(tag)) => {
                let open = self.places.overlaps.entry((row, uuid)).or_default();
                open.push((tag, time, with.clone()));
                limits::check(open.len() as u64, MAX_LANES.into(), "the number of open slices")
            }
            (Target::Overlaps(row, uuid), Action::End(_)) => {
                match self.places.overlaps.get_mut(&(row, uuid)).and_then(Vec::pop) {
                    Some((tag, start, with)) => builder.span(row, tag, (start, time), &with),
                    None => self.skip("end with no begin"),
                }
            }
        }
    }
}
