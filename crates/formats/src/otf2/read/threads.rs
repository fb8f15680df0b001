//! Links from a fork or a creation to the threads that it starts, from their ends to the join,
//! and from a lock's release to its next holder.
//!
//! Their ends, the *ties*, are sorted by process, team and kind. Each occasion has one *hub*, which comes
//! before its *spokes*, the ends on the threads that it starts or awaits.

use rustc_hash::FxHashMap;
use weftline_model::{Link, LinkKind, Point, Resource, ResourceKind, Time, TrackId};
use weftline_store::TraceWriter;
use weftline_store::sort::{Put, Sink, Sorter};

use super::fields::Fields;
use super::reader::Reader;
use super::records::Step;
use crate::Result;
use crate::otf2::codes::event::*;
use crate::otf2::codes::mapping;

/// One location's way into the sorter of ties.
pub struct Teams<'a> {
    sink: Sink<'a>,
    /// When it forked the team that it is about to begin.
    fork: Option<Time>,
    /// For each team, how often it has been in it, and whether it leads it.
    teams: FxHashMap<u32, (u64, bool)>,
    /// The team that it led last, and which time that was.
    ended: Option<(u32, u64)>,
}

impl<'a> Teams<'a> {
    pub fn new(sink: Sink<'a>) -> Self {
        Self { sink, fork: None, teams: FxHashMap::default(), ended: None }
    }
}

/// A thread that is never joined, or whose creation was not recorded, is no flaw.
pub fn write_links(ties: Sorter, writer: &mut TraceWriter) -> Result<()> {
    let mut sorted = ties.finish()?;
    while let Some([_, name, kind]) = sorted.next_group() {
        let mut latest_hub = None;
        while let Some((order, [track, time])) =
            sorted.next(|at, mut it| Ok((at, it.numbers()?)))?
        {
            let end = Point { track: TrackId(track as u32), time };
            if order & 1 == 0 {
                latest_hub = Some((order, end));
            }
            let Some((_, hub)) = latest_hub.filter(|&(at, _)| at ^ 1 == order) else { continue };
            let (kind, from, to) = match kind as u8 {
                THREAD_FORK | THREAD_CREATE => (LinkKind::Spawn, hub, end),
                THREAD_RELEASE_LOCK if hub.track == end.track => continue,
                THREAD_RELEASE_LOCK => (LinkKind::Wake, hub, end),
                _ => (LinkKind::Dependency, end, hub),
            };
            let lock = Resource { kind: ResourceKind::Lock, id: name as u32 };
            let (from, to, resource) =
                (Some(from), Some(to), (kind == LinkKind::Wake).then_some(lock));
            writer.add_link(&Link { kind, from, to, resource, ..Link::default() })?;
        }
    }
    Ok(())
}

impl Reader<'_> {
    /// Adds a tie. `hub` is the kind of record at its hub.
    fn tie(&mut self, name: u64, hub: u8, order: u64, time: Time) -> Step {
        let group = [self.place.process.0.into(), name, hub.into()];
        let end = [self.place.track.0.into(), time];
        Ok(self.teams.sink.push(group, order, |out| out.numbers(end))?)
    }

    /// Each acquisition has its number among the lock's, which its release repeats.
    pub(super) fn lock(&mut self, kind: u8, mut fields: Fields) -> Step {
        let paradigm = if kind >= THREAD_ACQUIRE_LOCK { fields.byte()? } else { 0 };
        let [lock, order] = fields.ids()?;
        let acquires = matches!(kind, THREAD_ACQUIRE_LOCK | OMP_ACQUIRE_LOCK);
        let name = u64::from(paradigm) << 32 | u64::from(lock);
        let order = if acquires { u64::from(order) << 1 | 1 } else { (u64::from(order) + 1) << 1 };
        self.tie(name, THREAD_RELEASE_LOCK, order, self.now)
    }

    pub(super) fn thread(&mut self, kind: u8, mut fields: Fields) -> Step {
        let (teams, mut time) = (&mut self.teams, self.now);
        let mut team = || fields.id().map(|id| self.local.map(mapping::COMM, id));
        // The record at the hub, the team, the occasion, and whether this is the hub.
        let (hub, team, occasion, is_hub) = match kind {
            THREAD_FORK => {
                teams.fork = Some(time);
                return Ok(());
            }
            THREAD_JOIN => match teams.ended.take() {
                Some((team, occasion)) => (THREAD_JOIN, team, occasion, true),
                None => return Ok(()),
            },
            THREAD_TEAM_BEGIN => {
                let (team, fork) = (team()?, teams.fork.take());
                let (occasion, leads) = teams.teams.entry(team).or_default();
                (*occasion, *leads, time) = (*occasion + 1, fork.is_some(), fork.unwrap_or(time));
                self.report.is_worker |= !*leads && self.frames.is_empty();
                self.report.runs_tasks = true;
                (THREAD_FORK, team, *occasion, *leads)
            }
            THREAD_TEAM_END => {
                let team = team()?;
                let (occasion, leads) = teams.teams.get(&team).copied().unwrap_or_default();
                teams.ended = leads.then_some((team, occasion));
                self.end_team()?;
                if leads {
                    return Ok(());
                }
                (THREAD_JOIN, team, occasion, false)
            }
            _ => {
                let hub = if kind <= THREAD_BEGIN { THREAD_CREATE } else { THREAD_WAIT };
                match (team()?, fields.number()?) {
                    (_, u64::MAX) => return Ok(()),
                    (contingent, sequence) => (hub, contingent, sequence, kind == hub),
                }
            }
        };
        if kind == THREAD_TEAM_BEGIN {
            self.begin_team(team, occasion)?;
        }
        self.tie(team.into(), hub, occasion << 1 | u64::from(!is_hub), time)
    }
}
