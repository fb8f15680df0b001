//! Messages, and one-sided accesses.

use rustc_hash::FxHashMap;
use weftline_build::messages::{Channel, End, EndKind, MessageSink, Messages};
use weftline_model::{CommunicatorId, Link, LinkKind, Point, Time};

use super::fields::Fields;
use super::places::ABSENT;
use super::reader::Reader;
use super::records::Step;
use crate::Result;
use crate::otf2::codes::event::*;
use crate::otf2::codes::mapping;

/// Beyond so many requests of a kind, those that are open are taken never to complete.
pub const MAX_OPEN: usize = 1 << 17;

const INCOMPLETE: &str = "receive that never completes";

/// What keeps its own order of posting.
#[derive(Clone, Copy)]
pub enum Side {
    Sends,
    Receives,
    Collectives,
}

/// A location's open requests.
pub struct Requests<'a> {
    sink: MessageSink<'a>,
    sends: FxHashMap<u64, (Channel, End)>,
    /// Each one's place in the order of posting.
    receives: FxHashMap<u64, u64>,
    /// The messages that a probe took, by their id, or by the request that receives them.
    probed: FxHashMap<(bool, u64), (Channel, End)>,
    /// By window and matching id.
    accesses: FxHashMap<(Option<CommunicatorId>, u64), Vec<Link>>,
    open_accesses: usize,
    /// The next place on each [`Side`].
    places: [u64; 3],
}

impl<'a> Requests<'a> {
    pub fn new(messages: &'a Messages) -> Self {
        let (sends, receives, probed, accesses, open_accesses, places) = Default::default();
        Self { sink: messages.sink(), sends, receives, probed, accesses, open_accesses, places }
    }

    /// The place of what is posted at `time`. It rises even where the clock does not.
    #[inline]
    pub fn place(&mut self, side: Side, time: Time) -> u64 {
        let place = End::place_at(time).max(self.places[side as usize]);
        self.places[side as usize] = place + 1;
        place
    }

    fn release_sends(&mut self) -> Result<()> {
        Ok(self.sends.drain().try_for_each(|(_, (channel, end))| self.sink.send(channel, end))?)
    }

    fn release_accesses(&mut self) -> Result<()> {
        self.open_accesses = 0;
        let mut links = self.accesses.drain().flat_map(|(_, links)| links);
        Ok(links.try_for_each(|link| self.sink.link(&link))?)
    }
}

impl Reader<'_> {
    #[inline]
    pub(super) fn message(&mut self, kind: u8, mut fields: Fields) -> Step {
        let (now, point, requests) = (self.now, self.here(), &mut self.requests);
        if kind == MPI_ISEND_COMPLETE {
            if let Some((channel, end)) = requests.sends.remove(&fields.number()?) {
                let end = End { kind: EndKind::Released, posted_until: now, ..end };
                requests.sink.send(channel, end)?;
            }
            return Ok(());
        }
        if kind == MPI_IRECV_REQUEST {
            let place = requests.place(Side::Receives, now);
            let mut lost = usize::from(requests.receives.insert(fields.number()?, place).is_some());
            if requests.receives.len() > MAX_OPEN {
                lost += requests.receives.drain().len();
            }
            self.lose(INCOMPLETE, lost);
            return Ok(());
        }

        let ([rank, comm, tag], bytes) = (fields.ids()?, fields.number()?);
        let comm = self.shared.comms.comm(self.local.map(mapping::COMM, comm));
        let peer = comm.peer(self.place, rank).map(|peer| peer.process);
        let Some(peer) = peer.or_else(|| self.shared.archive.is_ours().then_some(ABSENT)) else {
            self.notes.skip("message with no such rank", 1);
            return Ok(());
        };
        let own = self.place.process;
        if let MPI_SEND | MPI_ISEND = kind {
            let channel = Channel::between(comm.id, [own, peer], tag);
            let end = End::at(EndKind::Recorded, point, requests.place(Side::Sends, now), bytes);
            let done = match kind {
                MPI_SEND => Some((channel, end)),
                _ => requests.sends.insert(fields.number()?, (channel, end)),
            };
            done.map_or(Ok(()), |(channel, end)| requests.sink.send(channel, end))?;
            if requests.sends.len() > MAX_OPEN {
                requests.release_sends()?;
            }
            return Ok(());
        }
        let call = self.call().map(|call| call.start);
        let requests = &mut self.requests;
        let posted = match kind {
            MPI_RECV => call.map(|start| requests.place(Side::Receives, start)),
            _ => requests.receives.remove(&fields.number()?),
        };
        let end = match posted {
            Some(place) => End::at(EndKind::Recorded, point, place, bytes),
            None => End::at(EndKind::Unposted, point, requests.place(Side::Receives, now), bytes),
        };
        requests.sink.receive(Channel::between(comm.id, [peer, own], tag), end)?;
        Ok(())
    }

    /// A matching probe takes its message, and so holds the receive's place in the order.
    pub(super) fn probed(&mut self, kind: u8, mut fields: Fields) -> Step {
        let (point, requests) = (self.here(), &mut self.requests);
        if kind == MPI_PROBE {
            let ([rank, comm, tag], message) = (fields.ids()?, fields.number()?);
            let comm = self.shared.comms.comm(self.local.map(mapping::COMM, comm));
            let is_taken = message != u64::MAX && requests.probed.len() < MAX_OPEN;
            let Some(peer) = comm.peer(self.place, rank).filter(|_| is_taken) else {
                return self.moment(kind, fields);
            };
            let channel = Channel::between(comm.id, [peer.process, self.place.process], tag);
            let end =
                End::at(EndKind::Recorded, point, requests.place(Side::Receives, self.now), 0);
            requests.probed.insert((false, message), (channel, end));
            return Ok(());
        }
        let taken = requests.probed.remove(&(kind == MPI_IMRECV, fields.number()?));
        match (taken, fields.number()?) {
            (None, _) => self.notes.skip("receive of a message that no probe took", 1),
            (Some(taken), request) if kind == MPI_IMRECV_REQUEST => {
                requests.probed.insert((true, request), taken);
            }
            (Some((channel, end)), bytes) => {
                requests.sink.receive(channel, End::at(end.kind, point, end.place, bytes))?;
            }
        }
        Ok(())
    }

    pub(super) fn cancel(&mut self, request: u64) {
        self.requests.sends.remove(&request);
        self.requests.receives.remove(&request);
    }

    /// The target takes no part, so a link lasts from the call to its completion at the origin.
    pub(super) fn access(&mut self, kind: u8, mut fields: Fields) -> Step {
        let window = self.shared.comms.window(self.local.map(mapping::RMA_WIN, fields.id()?));
        if kind > RMA_ATOMIC {
            let requests = &mut self.requests;
            for mut link in
                requests.accesses.remove(&(window.id, fields.number()?)).unwrap_or_default()
            {
                link.to = link.to.map(|end| Point { time: self.now, ..end });
                requests.open_accesses -= 1;
                requests.sink.link(&link)?;
            }
            return Ok(());
        }
        let target = window.peer(self.place, fields.id()?);
        let (kind, bytes) = match kind {
            RMA_PUT => (LinkKind::Put, fields.number()?),
            RMA_GET => (LinkKind::Get, fields.number()?),
            _ => match (fields.byte()?, fields.number()?, fields.number()?) {
                (_, 0, received @ 1..) => (LinkKind::Get, received),
                (_, sent, _) => (LinkKind::Put, sent),
            },
        };
        let ends = (Some(self.here()), target.map(|it| Point { track: it.track, time: self.now }));
        let (from, to) = if kind == LinkKind::Put { ends } else { (ends.1, ends.0) };
        let region = self.call().map(|call| call.entry.tag.region);
        let link =
            Link { kind, from, to, bytes, communicator: window.id, region, ..Link::default() };
        let requests = &mut self.requests;
        requests.accesses.entry((window.id, fields.number()?)).or_default().push(link);
        requests.open_accesses += 1;
        if requests.open_accesses > MAX_OPEN / 8 {
            requests.release_accesses()?;
        }
        Ok(())
    }

    pub(super) fn abandon_requests(&mut self) -> Result<()> {
        self.lose(INCOMPLETE, self.requests.receives.len() + self.requests.probed.len());
        self.requests.release_sends()?;
        self.requests.release_accesses()
    }
}
