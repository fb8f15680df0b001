//! A log's processes, threads and communicators.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use weftline_model::{Communicator, CommunicatorId, Group, Process, ProcessId, Track, TrackId};

use crate::supplement::Place;
use crate::{Builder, GetOrMake, Result, limits};

/// A process, as a communicator and a rank in it. Communicator 0 is the first world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member {
    pub communicator: i32,
    pub rank: i32,
}

/// A launch of MPI, and a rank in its world.
pub type Rank = (u32, u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Rank(Rank),
    /// The log does not say which rank this is.
    Stranger(Member),
}

#[derive(Default)]
pub struct Places {
    members: BTreeMap<Member, Rank>,
    processes: FxHashMap<Key, ProcessId>,
    tracks: FxHashMap<(ProcessId, i32), TrackId>,
    communicators: FxHashMap<(i32, i32), Option<CommunicatorId>>,
}

impl Places {
    /// Says who a member is. The first word counts.
    pub fn join(&mut self, member: Member, rank: Rank) -> Result<()> {
        limits::check(self.members.len() as u64, limits::DEFINITIONS, "communicators' members")?;
        if (0..limits::TRACKS as i32).contains(&member.rank) {
            self.members.entry(member).or_insert(rank);
        }
        Ok(())
    }

    pub fn rank(&self, member: Member) -> Option<Rank> {
        let in_world = u32::try_from(member.rank).ok().filter(|_| member.communicator == 0);
        self.members.get(&member).copied().or(in_world.map(|rank| (0, rank)))
    }

    pub fn process(&mut self, member: Member, builder: &mut Builder) -> Result<ProcessId> {
        let key = self.rank(member).map_or(Key::Stranger(member), Key::Rank);
        self.processes.get_or_make(key, || {
            let process = Process { complete: true, ..Process::default() };
            builder
                .notes
                .repair("process with no world rank", matches!(key, Key::Stranger(_)).into());
            builder.add_process(match key {
                Key::Rank((world, number)) => Process { world: Some(world), number, ..process },
                Key::Stranger(Member { communicator, rank }) => Process {
                    name: format!("rank {rank} of communicator {communicator}"),
                    ..process
                },
            })
        })
    }

    /// One of a member's threads.
    pub fn thread(&mut self, member: Member, tid: i32, builder: &mut Builder) -> Result<Place> {
        let process = self.process(member, builder)?;
        let row = || Track { process, tid: tid as u32, ..Track::default() };
        Ok((process, self.tracks.get_or_make((process, tid), || builder.add_track(row()))?))
    }

    /// The communicator of a message between members of these two, which differ for the sides of
    /// an inter-communicator.
    #[inline]
    pub fn communicator(
        &mut self,
        a: i32,
        b: i32,
        builder: &mut Builder,
    ) -> Option<CommunicatorId> {
        let (members, (a, b)) = (&self.members, (a.min(b), a.max(b)));
        *self.communicators.entry((a, b)).or_insert_with(|| {
            let tables = builder.definitions();
            let (world, group) = group_of(members, a)?;
            let remote = if a == b { None } else { Some(group_of(members, b)?.1) };
            let name = match (a, b) {
                (0, 0) => "MPI_COMM_WORLD".into(),
                _ if a == b => format!("communicator {a}"),
                _ => format!("communicators {a} and {b}"),
            };
            let group = tables.groups.intern(group);
            let remote_group = remote.map(|group| tables.groups.intern(group));
            tables.communicators.push(Communicator { name, world, group, remote_group });
            Some(CommunicatorId(tables.communicators.len() as u32 - 1))
        })
    }
}

/// The world of a communicator's first member, and its members. An unknown one is -1.
fn group_of(members: &BTreeMap<Member, Rank>, communicator: i32) -> Option<(u32, Group)> {
    let all = Member { communicator, rank: 0 }..=Member { communicator, rank: i32::MAX };
    let members = Vec::from_iter(members.range(all));
    let (world, mut runs, mut next) = (members.first()?.1.0, Vec::new(), 0);
    for known in members.chunk_by(|a, b| a.0.rank + 1 == b.0.rank) {
        let unknown = (known[0].0.rank - next) as u32;
        runs.extend((unknown > 0).then_some((-1, 0, unknown)));
        let ranks =
            known.iter().map(|&(_, &(its, rank))| if its == world { rank as i32 } else { -1 });
        runs.append(&mut Group::from_iter(ranks).runs);
        next = known[known.len() - 1].0.rank + 1;
    }
    Some((world, Group { runs }))
}
