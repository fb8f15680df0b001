//! Writes one location's events as they are read.

use rustc_hash::FxHashMap;
use weftline_model::{Point, RegionId, Time, TrackId};
use weftline_store::sort::Sink;
use weftline_store::{Tag, TraceWriter, TrackWriter, Written};

use super::Shared;
use super::attributes::{Attributes, Marks};
use super::clock::Timer;
use super::collectives::Begins;
use super::fields::Fields;
use super::local::Local;
use super::places::Destination;
use super::records::{Ending, Step, walk};
use super::spans::{Frame, Regions};
use super::survey::Glance;
use super::tasks::Follower;
use super::threads::Teams;
use super::transfers::Requests;
use crate::otf2::codes::event::{self, *};
use crate::otf2::codes::frame::ATTRIBUTE_LIST;
use crate::{Notes, Result};

/// What a location's events say beyond its timeline.
#[derive(Default)]
pub struct Report {
    pub track: TrackId,
    /// `None` if the track is another location's.
    pub written: Option<Written>,
    /// The times of its first and last event.
    pub extent: Option<(Time, Time)>,
    pub is_whole: bool,
    /// Its records, and how many of them are only arguments of spans.
    pub records: u64,
    pub arguments: u64,
    pub command: Vec<String>,
    pub pid: u32,
    pub tid: u32,
    pub is_worker: bool,
    pub runs_tasks: bool,
    pub was_switched_off: bool,
}

pub struct Reader<'a> {
    pub shared: &'a Shared<'a>,
    pub location: u64,
    pub place: Destination,
    pub local: Local,
    timer: Timer,
    pub now: Time,
    pub timeline: TrackWriter<'a>,
    /// The timeline's open spans.
    pub frames: Vec<Frame>,
    pub regions: Regions,
    pub called_from: FxHashMap<(RegionId, u32), Tag>,
    pub attributes: Attributes,
    /// The bytes of its files, and of the strings that its events have named.
    pub stored_bytes: u64,
    pub text_bytes: u64,
    pub requests: Requests<'a>,
    pub collectives: Begins<'a>,
    pub teams: Teams<'a>,
    pub follower: Follower<'a>,
    pub readings: Sink<'a>,
    pub samples: Sink<'a>,
    pub report: Report,
    pub notes: Notes,
}

pub fn read(glance: &Glance, shared: &Shared, writer: &TraceWriter) -> Result<(Report, Notes)> {
    let (archive, location, mut notes) = (shared.archive, glance.id, Notes::default());
    let (place, is_track) = shared.places.locations[&location];
    let (local, ending) = Local::read(archive, location, shared.job)?;
    let may_lack = !shared.expects_definitions || glance.first.is_none();
    let has_definitions = (ending == Ending::Missing && may_lack)
        || ending.tell(&archive.definitions(location), &mut notes);
    notes.skip("clock offset out of order", local.disordered);
    let mut reader = Reader {
        shared,
        location,
        place,
        local,
        timer: shared.timer,
        now: 0,
        timeline: writer.track(place.track),
        frames: Vec::new(),
        regions: Regions::default(),
        called_from: FxHashMap::default(),
        attributes: Attributes::default(),
        stored_bytes: glance.bytes,
        text_bytes: 0,
        requests: Requests::new(&shared.gathered.messages),
        collectives: Begins::new(shared.gathered.collectives.sink(shared.places.is_alone(place))),
        teams: Teams::new(shared.gathered.ties.sink()),
        follower: Follower::new(shared.gathered.tasks.log()),
        readings: shared.gathered.readings.sink(),
        samples: shared.gathered.samples.sink(),
        report: Report { track: place.track, is_worker: shared.is_apex, ..Report::default() },
        notes,
    };

    let (path, mut counts) = (archive.events(location), [0u64; 256]);
    let ending = walk::<true>(
        &path,
        archive.event_chunk,
        shared.job,
        #[inline(always)]
        |kind, ticks, mut fields| {
            if kind == ATTRIBUTE_LIST {
                return reader.attribute_list(fields);
            }
            let time = reader.time(ticks);
            if time >= reader.now {
                reader.now = time;
            } else {
                reader.notes.repair("event earlier than the one before it", 1);
            }
            match kind {
                _ if !is_track && kind != METRIC => {
                    reader.notes.skip("event of a metric location", 1)
                }
                ENTER if !reader.attributes.are_pending => reader.enter(fields.id()?)?,
                LEAVE if !reader.attributes.are_pending => reader.leave(fields.id()?)?,
                _ => reader.record(kind, fields)?,
            }
            counts[usize::from(kind)] += 1;
            Ok(())
        },
    )?;
    reader.finish()?;

    let Reader { timeline, now, mut report, mut notes, .. } = reader;
    let has_events =
        (ending == Ending::Missing && !glance.is_lost) || ending.tell(&path, &mut notes);
    (0..=u8::MAX).zip(counts).for_each(|(kind, count)| notes.read(event::name(kind), count));
    report.was_switched_off = counts[usize::from(MEASUREMENT_ON_OFF)] > 0;
    report.extent = glance.first.map(|(ticks, _)| (shared.timer.time(ticks).min(now), now));
    report.written = is_track.then(|| timeline.finish(now)).transpose()?;
    report.is_whole = has_definitions && has_events;
    report.records = counts.iter().sum();
    Ok((report, notes))
}

impl Reader<'_> {
    #[inline(always)]
    pub(super) fn time(&mut self, ticks: u64) -> Time {
        self.timer.time(self.local.offsets.apply(ticks))
    }

    #[inline]
    pub(super) fn here(&self) -> Point {
        Point { track: self.place.track, time: self.now }
    }

    /// Counts what is skipped, and costs nothing if there is none.
    #[inline]
    pub(super) fn lose(&mut self, kind: &str, count: usize) {
        if count > 0 {
            self.notes.skip(kind, count as u64);
        }
    }

    /// Any event but a plain enter or leave.
    #[inline(never)]
    fn record(&mut self, kind: u8, mut fields: Fields) -> Step {
        match kind {
            ENTER | LEAVE | CALLING_CONTEXT_ENTER | CALLING_CONTEXT_LEAVE => {
                self.marked(kind, fields.id()?)?;
            }
            MPI_SEND..=MPI_IRECV => self.message(kind, fields)?,
            MPI_PROBE..=MPI_IMRECV => self.probed(kind, fields)?,
            MPI_REQUEST_CANCELLED => {
                self.cancel(fields.number()?);
                self.moment(kind, fields)?;
            }
            MPI_COLLECTIVE_BEGIN
            | MPI_COLLECTIVE_END
            | RMA_COLLECTIVE_BEGIN
            | RMA_COLLECTIVE_END
            | NON_BLOCKING_COLLECTIVE_REQUEST
            | NON_BLOCKING_COLLECTIVE_COMPLETE => {
                self.collective(kind, fields)?;
            }
            RMA_PUT..=RMA_OP_COMPLETE_NON_BLOCKING | RMA_OP_COMPLETE_REMOTE => {
                self.access(kind, fields)?
            }
            THREAD_FORK..=THREAD_TEAM_END | THREAD_CREATE..=THREAD_END => {
                self.thread(kind, fields)?
            }
            OMP_TASK_CREATE..=OMP_TASK_COMPLETE | THREAD_TASK_CREATE..=THREAD_TASK_COMPLETE => {
                self.task(kind, fields)?;
            }
            THREAD_ACQUIRE_LOCK | THREAD_RELEASE_LOCK | OMP_ACQUIRE_LOCK | OMP_RELEASE_LOCK => {
                self.lock(kind, fields)?;
                self.moment(kind, fields)?;
            }
            METRIC => self.metric(fields)?,
            CALLING_CONTEXT_SAMPLE => self.sample(fields)?,
            PARAMETER_STRING..=PARAMETER_UINT64 => self.parameter(kind, fields)?,
            PROGRAM_BEGIN => {
                let (name, count) = (fields.id()?, fields.id()?);
                self.report.command = vec![self.text(name)?];
                for _ in 0..count {
                    let argument = self.text(fields.id()?)?;
                    self.report.command.push(argument);
                }
            }
            PROGRAM_END => {}
            _ => self.moment(kind, fields)?,
        }
        if !self.attributes.arguments.is_empty() {
            if matches!(kind, PROGRAM_BEGIN | THREAD_BEGIN | THREAD_TEAM_BEGIN) {
                self.identify();
            }
            self.attach();
        }
        if std::mem::take(&mut self.attributes.are_pending) {
            self.attributes.marks = Marks::default();
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.notes.repair("ENTER with no LEAVE", self.frames.len() as u64);
        self.abandon_tasks()?;
        self.abandon_collectives();
        self.abandon_requests()
    }
}
