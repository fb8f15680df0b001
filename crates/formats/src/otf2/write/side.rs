//! Turns links, syncs and counters into events, and sorts them by track and time.

use weftline_model::{Category, Link, LinkKind, Point, ProcessId, Sync, SyncKind, Time, Track};
use weftline_store::sort::{Put, Sorted, Sorter};

use super::chunks::{Fields, fields};
use super::comms::{Comms, Use};
use super::definitions::Definitions;
use crate::otf2::codes::event::*;
use crate::otf2::codes::{collective, value};
use crate::{Export, Result};

/// Where an event stands among those of one time: what ends comes before the leaves, and what
/// begins after the enters.
pub fn ending(time: Time) -> u64 {
    time.saturating_mul(2)
}

pub fn beginning(time: Time) -> u64 {
    ending(time).saturating_add(1)
}

/// An event that is not a span's or an instant's.
#[derive(Default)]
pub struct Event {
    pub kind: u8,
    /// Orders those of one moment: a message's ends go by when the other end was posted.
    pub tie: Time,
    /// What pairs the two events of a receive or a collective, or else 0. Whether they block is
    /// decided as they are written, so it is not among the fields.
    pub request: u64,
    /// When a posted receive completes.
    pub until: Time,
    pub fields: Fields,
}

struct Side<'a, 'b> {
    export: &'a Export<'a>,
    tracks: &'a [Track],
    comms: &'b mut Comms<'a>,
    sorter: Sorter,
    requests: u64,
}

/// The groups are a process, and a track plus 1, or 0 for its counters where it has no track.
pub fn sort<'a>(
    export: &'a Export<'a>,
    comms: &mut Comms<'a>,
    definitions: &mut Definitions,
) -> Result<Sorted> {
    let tracks = export.trace.tracks()?;
    let mut side = Side { export, tracks, comms, sorter: Sorter::new(export.scratch), requests: 0 };
    export.links(|link| match link.kind {
        LinkKind::Message => side.message(&link),
        LinkKind::Put | LinkKind::Get => side.access(&link),
        _ => Ok(()),
    })?;
    export.syncs(|sync| side.collective(&sync))?;

    let mut first_tracks = vec![0; export.trace.processes()?.len()];
    for (row, track) in tracks.iter().enumerate().rev() {
        first_tracks[track.process.index()] = row as u64 + 1;
    }
    for (id, counter) in export.counters()? {
        let head = fields().ids([definitions.metric(counter)?]).raw(&[1, value::DOUBLE]);
        let group = [counter.process.0.into(), first_tracks[counter.process.index()], 0];
        export.values(id, |it| {
            let event = event(METRIC, head.clone().number(it.value.to_bits()));
            Ok(side.sorter.push(group, beginning(it.time), |out| event.put(out))?)
        })?;
    }
    Ok(side.sorter.finish()?)
}

/// Whether OTF2 has records for a link.
pub fn has_link(link: &Link) -> bool {
    matches!(link.kind, LinkKind::Message | LinkKind::Put | LinkKind::Get)
}

/// The same for a sync.
pub fn has_sync(sync: &Sync) -> bool {
    sync.communicator.is_some() && matches!(sync.kind, SyncKind::Collective | SyncKind::Barrier)
}

fn event(kind: u8, fields: Fields) -> Event {
    Event { kind, fields, ..Event::default() }
}

impl Event {
    fn put(&self, out: &mut Vec<u8>) {
        out.numbers([self.kind.into(), self.tie, self.request, self.until]);
        out.extend_from_slice(&self.fields.0);
    }

    /// The open group's next one, with where it stands.
    pub fn next(sorted: &mut Sorted) -> Result<Option<(u64, Self)>> {
        Ok(sorted.next(|order, mut input| {
            let [kind, tie, request, until] = input.numbers()?;
            let (kind, fields) = (kind as u8, fields().raw(input.0));
            Ok((order, Self { kind, tie, request, until, fields }))
        })?)
    }
}

impl Side<'_, '_> {
    fn process(&self, point: Point) -> ProcessId {
        self.tracks[point.track.index()].process
    }

    fn push(&mut self, on: Point, order: u64, event: Event) -> Result<()> {
        let group = [self.process(on).0.into(), u64::from(on.track.0) + 1, 0];
        Ok(self.sorter.push(group, order, |out| event.put(out))?)
    }

    fn request(&mut self) -> u64 {
        self.requests += 1;
        self.requests
    }

    /// The processes at a link's ends. A lone end whose peer is unknown names its own.
    fn ends(&self, link: &Link) -> Option<[ProcessId; 2]> {
        let [from, to] = [link.from, link.to].map(|end| end.map(|end| self.process(end)));
        Some([from.or(link.peer).or(to)?, to.or(link.peer).or(from)?])
    }

    fn message(&mut self, link: &Link) -> Result<()> {
        let Some(ends) = self.ends(link) else { return Ok(()) };
        let purpose = match (link.from, link.to) {
            (_, None) => Use::LoneSends,
            (None, _) => Use::LoneReceives,
            _ => Use::Whole,
        };
        let (comm, [sender, receiver]) = self.comms.between(link.communicator, purpose, ends)?;
        // A flow need not keep MPI's order, so it gets a tag of its own.
        let (request, interval) = (self.request(), self.export.selection.interval.clone());
        let tag = link.tag.and_then(|tag| u32::try_from(tag).ok());
        let tag = tag.unwrap_or(request as u32 & (u32::MAX >> 1));
        let envelope = |peer| fields().ids([peer, comm, tag]).number(link.bytes);

        if let Some(from) = link.from {
            let (order, tie) =
                (beginning(from.time), link.posted.or(link.to.map(|it| it.time)).unwrap_or(0));
            if let Some(released) = link.released.map(|time| time.min(*interval.end())) {
                let send = event(MPI_ISEND, envelope(receiver).number(request));
                self.push(from, order, Event { tie, ..send })?;
                let done = event(MPI_ISEND_COMPLETE, fields().number(request));
                self.push(from, ending(released).max(order), Event { tie, ..done })?;
            } else {
                self.push(from, order, Event { tie, ..event(MPI_SEND, envelope(receiver)) })?;
            }
        }
        let Some(to) = link.to else { return Ok(()) };
        let tie = link.from.map_or(0, |from| from.time);
        let receive = Event { tie, ..event(MPI_RECV, envelope(sender)) };
        let Some(posted) = link.posted else { return self.push(to, ending(to.time), receive) };
        let (order, request) =
            (beginning(posted.max(*interval.start()).min(to.time)), self.request());
        let posting = Event { tie, request, until: to.time, ..event(MPI_IRECV_REQUEST, fields()) };
        self.push(to, order, posting)?;
        self.push(to, ending(to.time).max(order), Event { request, ..receive })
    }

    /// Only the origin has events.
    fn access(&mut self, link: &Link) -> Result<()> {
        let is_put = link.kind == LinkKind::Put;
        let Some(origin) = (if is_put { link.from } else { link.to }) else {
            self.export.leave_out("one-sided links with no origin", 1);
            return Ok(());
        };
        let Some(ends) = self.ends(link) else { return Ok(()) };
        let (comm, ranks) = self.comms.between(link.communicator, Use::Whole, ends)?;
        let (window, request, (start, end)) =
            (self.comms.window(comm), self.request(), link.interval());
        let access =
            fields().ids([window, ranks[usize::from(is_put)]]).number(link.bytes).number(request);
        self.push(origin, beginning(start), event(if is_put { RMA_PUT } else { RMA_GET }, access))?;
        let done = event(RMA_OP_COMPLETE_BLOCKING, fields().ids([window]).number(request));
        self.push(origin, ending(end).max(beginning(start)), done)
    }

    fn collective(&mut self, sync: &Sync) -> Result<()> {
        let Some(communicator) = sync.communicator.filter(|_| has_sync(sync)) else {
            return Ok(());
        };
        let points = sync.members.iter().map(|it| Point { track: it.track, time: it.arrived });
        let processes: Vec<_> = points.clone().map(|point| self.process(point)).collect();
        let comm = self.comms.among(communicator, &processes)?;
        let region = &self.export.trace.regions()?[sync.region.index()];
        let (operation, blocks) = operation(&region.name, sync.kind);
        let (begin, end, head) = if region.category == Category::OneSided {
            const PROCESSES_AND_MEMORY: u32 = 3;
            let window = self.comms.window(comm);
            (RMA_COLLECTIVE_BEGIN, RMA_COLLECTIVE_END, vec![PROCESSES_AND_MEMORY, window])
        } else {
            let begin = if blocks { MPI_COLLECTIVE_BEGIN } else { NON_BLOCKING_COLLECTIVE_REQUEST };
            (begin, MPI_COLLECTIVE_END, vec![comm])
        };
        let head = fields().byte(operation).ids(head).ids([self.comms.root(comm, sync.root)]);
        for (member, point) in sync.members.iter().zip(points) {
            let (request, order) = (self.request(), beginning(member.arrived));
            let sizes = head.clone().number(member.sent).number(member.received);
            self.push(point, order, Event { request, ..event(begin, fields()) })?;
            let order = ending(member.left).max(order);
            self.push(point, order, Event { request, ..event(end, sizes) })?;
        }
        Ok(())
    }
}

/// The code of the collective that a call of this name makes, and whether the call blocks.
fn operation(name: &str, kind: SyncKind) -> (u8, bool) {
    let call = name.to_ascii_lowercase().replace("neighbor_", "");
    let call = call.trim_start_matches("mpi_").trim_end_matches("_c");
    let code = |call: &str| collective::NAMES.iter().position(|it| it.eq_ignore_ascii_case(call));
    let later = call.strip_prefix('i').or(call.strip_suffix("_init"));
    let other = if kind == SyncKind::Barrier { 0 } else { collective::NAMES.len() - 1 };
    match (code(call), later.and_then(code)) {
        (None, Some(code)) => (code as u8, false),
        (code, _) => (code.unwrap_or(other) as u8, true),
    }
}
