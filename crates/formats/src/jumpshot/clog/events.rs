//! Puts a CLOG's events and messages into a builder.

use rustc_hash::FxHashMap;
use weftline_model::{Link, Point, ProcessId, TrackId};
use weftline_store::Datum;

use super::meanings::{Meanings, Role};
use super::record::{Body, Record};
use crate::jumpshot::places::{Member, Places};
use crate::jumpshot::{self, NO_TIME};
use crate::{Builder, GetOrMake, Result};
use weftline_build::Arguments;
use weftline_build::messages::Channel;

pub struct Events {
    meanings: Meanings,
    places: Places,
    threads: FxHashMap<(Member, i32), (ProcessId, TrackId)>,
    peers: FxHashMap<Member, Option<ProcessId>>,
    /// In one process's own log, the seconds to add to its times. Merging has added them.
    shift: Option<f64>,
    arguments: Arguments,
}

impl Events {
    pub fn new(meanings: Meanings, places: Places, local: bool) -> Self {
        let (threads, peers, arguments) = Default::default();
        Self { meanings, places, threads, peers, shift: local.then_some(0.0), arguments }
    }

    #[inline]
    pub fn take(&mut self, record: Record, builder: &mut Builder) -> Result<()> {
        match record.body {
            Body::Event { event, data, cargo } => {
                let Some((_, Point { track, time })) = self.locate(&record, builder)? else {
                    return Ok(());
                };
                let (meaning, with) = (self.meanings.get(event, builder)?, &mut self.arguments);
                with.clear();
                meaning.keys.unpack(cargo, with, &mut builder.notes);
                if let Some(key) = meaning.data.filter(|_| data != 0) {
                    with.push(key, Datum::Int(data.into()));
                }
                match meaning.role {
                    Role::Begin => builder.begin(track, meaning.tag, time, with)?,
                    Role::End(_) => builder.end(track, Some(meaning.tag.name), time, with)?,
                    Role::Alone => builder.instant(track, meaning.tag, time, with)?,
                }
            }
            Body::Message { peer: Member { rank: ..0, .. }, .. } => {
                builder.notes.skip("message with no peer", 1);
            }
            Body::Message { sends, peer, tag, bytes } => {
                let Some((own, point)) = self.locate(&record, builder)? else { return Ok(()) };
                // A size of 2 to 4 GiB has wrapped round.
                let (tag, bytes) = (u64::from(tag as u32), u64::from(bytes as u32));
                let ours = record.member.communicator;
                let theirs = if peer.communicator < 0 { ours } else { peer.communicator };
                let peer = Member { communicator: theirs, ..peer };
                let communicator = self.places.communicator(ours, theirs, builder);
                let Some(peer) = self.peer(peer, builder)? else {
                    let (from, to) = (sends.then_some(point), (!sends).then_some(point));
                    let link = Link { from, to, bytes, communicator, ..Link::default() };
                    return builder.link(&Link { tag: Some(tag), ..link });
                };
                let ends = if sends { [own, peer] } else { [peer, own] };
                let channel = Channel::between(communicator, ends, tag as u32);
                builder.message(channel, sends, point, bytes)?;
            }
            Body::Shift(seconds) => self.shift = self.shift.map(|_| seconds),
            Body::Skipped(kind) => builder.notes.skip(kind, 1),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn locate(
        &mut self,
        record: &Record,
        builder: &mut Builder,
    ) -> Result<Option<(ProcessId, Point)>> {
        let Some(time) = jumpshot::time(record.time + self.shift.unwrap_or(0.0)) else {
            builder.notes.skip(NO_TIME, 1);
            return Ok(None);
        };
        let Record { member, thread, .. } = *record;
        let find = || self.places.thread(member, thread, builder);
        let (process, track) = self.threads.get_or_make((member, thread), find)?;
        Ok(Some((process, Point { track, time })))
    }

    /// One process's own log does not say who else is in its communicators.
    #[inline]
    fn peer(&mut self, member: Member, builder: &mut Builder) -> Result<Option<ProcessId>> {
        self.peers.get_or_make(member, || {
            let is_known = self.shift.is_none() || self.places.rank(member).is_some();
            is_known.then(|| self.places.process(member, builder)).transpose()
        })
    }
}
