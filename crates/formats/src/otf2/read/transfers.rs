//! Messages, and one-sided accesses.

use rustc_hash::FxHashMap;
use weftline_model::{CommunicatorId, Link, LinkKind, Point, Time};

use super::fields::Fields;
use super::reader::Reader;
use super::records::Step;
use crate::Result;
use crate::gather::{Channel, End, MessageInlet, Messages};
use crate::otf2::codes::event::*;
use crate::otf2::codes::mapping;

/// Beyond so many requests of a kind, those that are open are taken never to complete.
pub const MAX_OPEN: usize = 1 << 17;

/// A location's open requests.
pub struct Requests<'a> {
    inlet: MessageInlet<'a>,
    sends: FxHashMap<u64, (Channel, End)>,
    /// When each was posted, and its place in the order of posting.
    receives: FxHashMap<u64, (Time, u64)>,
    /// The messages that a probe took, by their id, or by the request that receives them.
    probed: FxHashMap<(bool, u64), (Channel, End)>,
    /// By window and matching id.
    accesses: FxHashMap<(Option<CommunicatorId>, u64), Vec<Link>>,
    open_accesses: usize,
    latest: u64,
}

impl<'a> Requests<'a> {
    pub fn new(messages: &'a Messages) -> Self {
        let (sends, receives, probed, accesses) = Default::default();
        Self {
            inlet: messages.inlet(),
            sends,
            receives,
            probed,
            accesses,
            open_accesses: 0,
            latest: 0,
        }
    }

    /// The place of what is posted now. It rises even where the clock does not.
    #[inline]
    pub fn order(&mut self, now: Time) -> u64 {
        self.latest = now.max(self.latest + 1);
        self.latest
    }

    fn release_sends(&mut self) -> Result<()> {
        Ok(self.sends.drain().try_for_each(|(_, (channel, end))| self.inlet.send(channel, end))?)
    }

    fn release_accesses(&mut self) -> Result<()> {
        self.open_accesses = 0;
        let mut links = self.accesses.drain().flat_map(|(_, links)| links);
        Ok(links.try_for_each(|link| self.inlet.link(&link))?)
    }
}

impl Reader<'_> {
    #[inline]
    pub(super) fn message(&mut self, kind: u8, mut fields: Fields) -> Step {
        let (now, point, requests) = (self.now, self.here(), &mut self.requests);
        if kind == MPI_ISEND_COMPLETE {
            if let Some((channel, end)) = requests.sends.remove(&fields.number()?) {
                requests.inlet.send(channel, End { other: Some(now), ..end })?;
            }
            return Ok(());
        }
        let order = requests.order(now);
        if kind == MPI_IRECV_REQUEST {
            let mut lost =
                usize::from(requests.receives.insert(fields.number()?, (now, order)).is_some());
            if requests.receives.len() > MAX_OPEN {
                lost += requests.receives.drain().len();
            }
            self.lose_receives(lost);
            return Ok(());
        }

        let ([rank, comm, tag], bytes) = (fields.ids()?, fields.number()?);
        let comm = self.shared.comms.comm(self.local.map(mapping::COMM, comm));
        let Some(peer) = comm.peer(self.place, rank) else {
            self.notes.skip("message with no such rank", 1);
            return Ok(());
        };
        let (from, to) = (self.place.process, peer.process);
        let out = Channel { communicator: comm.id, from, to, tag: tag.into() };
        let (back, end) =
            (Channel { from: to, to: from, ..out }, End { point, order, bytes, other: None });
        match kind {
            MPI_SEND => requests.inlet.send(out, end)?,
            MPI_ISEND => {
                if let Some((channel, end)) = requests.sends.insert(fields.number()?, (out, end)) {
                    requests.inlet.send(channel, end)?;
                }
                if requests.sends.len() > MAX_OPEN {
                    requests.release_sends()?;
                }
            }
            MPI_RECV => {
                let other = self.call().map(|call| call.start);
                self.requests.inlet.receive(back, End { other, ..end })?;
            }
            _ => {
                let posted = requests.receives.remove(&fields.number()?);
                let (other, order) = (posted.map(|it| it.0), posted.map_or(order, |it| it.1));
                requests.inlet.receive(back, End { other, order, ..end })?;
            }
        }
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
            let (from, to) = (peer.process, self.place.process);
            let channel = Channel { communicator: comm.id, from, to, tag: tag.into() };
            let end =
                End { point, order: requests.order(self.now), bytes: 0, other: Some(self.now) };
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
                requests.inlet.receive(channel, End { point, bytes, ..end })?;
            }
        }
        Ok(())
    }

    #[inline]
    fn lose_receives(&mut self, count: usize) {
        if count > 0 {
            self.notes.skip("receive that never completes", count as u64);
        }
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
                requests.inlet.link(&link)?;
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
        self.lose_receives(self.requests.receives.len() + self.requests.probed.len());
        self.requests.release_sends()?;
        self.requests.release_accesses()
    }
}
