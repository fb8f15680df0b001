//! How a sync is stored, and how syncs are found.

use std::ops::ControlFlow;

use weftline_model::{Arrival, Span, Sync, SyncKind, Time};

use super::bounds::Bounds;
use super::{Encode, Found, Item};
use crate::file::block::Kind;
use crate::file::bytes::{Input, Put, row};
use crate::file::tree::{self, Next};
use crate::{Comm, Interval, Result, Trace};

impl Encode for Sync {
    fn encode(&self, base: &mut u64, out: &mut Vec<u8>) {
        out.number(self.kind as u64);
        out.number(self.region.0.into());
        let (communicator, root) = (self.communicator.map(|id| id.0), self.root.map(|id| id.0));
        out.optionals([communicator.map(u64::from), root.map(u64::from), self.scope]);
        out.number(self.members.len() as u64);
        for member in &self.members {
            out.number(member.track.0.into());
            out.number(member.sent);
            out.number(member.received);
        }
        for member in &self.members {
            out.difference(member.arrived, std::mem::replace(base, member.arrived));
            out.difference(member.left, member.arrived);
        }
    }
}

impl Item for Sync {
    const KIND: Kind = Kind::Syncs;
    type Base = Time;
    type Digest = Bounds<1>;

    fn decode(input: &mut Input, base: &mut u64, trace: &Trace) -> Result<Self> {
        let rows = trace.rows();
        let (kind, region) = (SyncKind::from_code(input.number()? as u8), input.row(rows.regions)?);
        let [communicator, root, scope] = input.optionals()?;
        let communicator = communicator.map(|id| row(id, rows.communicators)).transpose()?;
        let root = root.map(|id| row(id, rows.processes)).transpose()?;
        let mut members = Vec::new();
        for _ in 0..input.number()? {
            let (track, sent, received) =
                (input.row(rows.tracks)?, input.number()?, input.number()?);
            members.push(Arrival { track, sent, received, ..Arrival::default() });
        }
        for member in &mut members {
            *base = input.difference(*base)?;
            member.arrived = trace.corrected(member.track, *base)?;
            member.left = trace.corrected(member.track, input.difference(*base)?)?;
        }
        Ok(Self { kind, region, communicator, root, scope, members })
    }

    fn keys(&self) -> (u64, u64) {
        self.interval()
    }

    fn digest(&self) -> Bounds<1> {
        Bounds::of([self.scope])
    }
}

impl Trace {
    /// Visits every sync that touches `interval`, communicator by communicator.
    pub fn scan_syncs(
        &self,
        interval: Interval,
        visit: impl FnMut(Sync) -> Result<()>,
    ) -> Result<()> {
        self.scan(self.roots().syncs, &interval, visit)
    }

    /// This rank's part of them.
    pub fn share_syncs(
        &self,
        comm: &dyn Comm,
        interval: &Interval,
        visit: impl FnMut(Sync),
    ) -> Result<()> {
        self.scan_share(self.roots().syncs, interval, comm, visit)
    }

    /// Visits the syncs of several members that touch `interval` and last at least `least`, until
    /// `visit` has had enough. It passes over stretches in which they come more often than that.
    pub fn scan_sparse_syncs(
        &self,
        interval: &Interval,
        least: u64,
        mut visit: impl FnMut(Sync) -> ControlFlow<()>,
    ) -> Result<()> {
        tree::walk(self.bytes(), self.roots().syncs, &mut |child| {
            // Syncs of many communicators overlap, so a small leaf says little of how they follow.
            let is_dense = child.count > 64 && (child.last - child.first) / child.count < least / 2;
            match child.leaf {
                _ if !child.overlaps(interval) || is_dense => Ok(Next::Sibling),
                None => Ok(Next::Children),
                Some(offset) => self.read_leaf(offset, interval, &mut |sync: Sync| {
                    let (start, end) = sync.interval();
                    let is_wanted = sync.members.len() > 1 && end.saturating_sub(start) >= least;
                    Ok(if is_wanted { visit(sync) } else { ControlFlow::Continue(()) })
                }),
            }
        })
    }

    /// Up to `limit` syncs that a span's thread arrives at or leaves within it.
    pub fn syncs_of(&self, span: &Span, limit: usize) -> Result<Found<Sync>> {
        let during = span.start..=span.end;
        let within = |member: &Arrival| {
            member.track == span.track
                && (during.contains(&member.arrived) || during.contains(&member.left))
        };
        let wanted = |sync: &Sync| sync.members.iter().any(within);
        self.find(self.roots().syncs, during.clone(), limit, wanted)
    }
}
