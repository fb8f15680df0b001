//! Turns locations into hosts, processes and tracks.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{Host, Process, ProcessId, Time, Track, TrackId, TrackKind};
use weftline_store::{Definitions, Interned};

use super::global::Global;
use super::survey::{Glance, Survey};
use crate::otf2::codes::{TRACK_KIND, TRACK_LIFE, UNDEFINED, event, location, paradigm};

/// Stands for any process that an export left out, as the other end of a message.
pub const ABSENT: ProcessId = ProcessId(u32::MAX);

/// Where a location's events go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Destination {
    pub process: ProcessId,
    /// Its own track, or else its process's first.
    pub track: TrackId,
}

#[derive(Default)]
pub struct Places {
    /// By location, each with whether the track is its own.
    pub locations: FxHashMap<u64, (Destination, bool)>,
    pub groups: FxHashMap<u32, ProcessId>,
    /// Each process's first track.
    pub first: Vec<Destination>,
    /// The processes whose first location has lost all its events.
    pub lost: FxHashSet<ProcessId>,
    tracks: usize,
}

/// What makes a process, in the order of their numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Rank(u32),
    Group(u32),
    Location(u64),
}

/// A device's context belongs to the process that made it.
fn process_group(global: &Global, id: u32) -> u32 {
    let group = global.location_groups.get(&id);
    let device = group.filter(|it| it.kind == location::ACCELERATOR && it.creator != UNDEFINED);
    device.map_or(id, |device| device.creator)
}

impl Places {
    /// Whether a track is its process's only one.
    pub fn is_alone(&self, place: Destination) -> bool {
        let next = self.first.get(place.process.index() + 1);
        let end = next.map_or(self.tracks, |next| next.track.index());
        end - self.first[place.process.index()].track.index() == 1
    }

    pub fn of(survey: &Survey, tables: &mut Definitions) -> Self {
        let global = &survey.global;
        let world = [paradigm::MPI, paradigm::SHMEM].iter().find_map(|it| global.worlds.get(it));
        let (mut ranks, mut group_ranks) = (FxHashMap::default(), FxHashMap::default());
        for (rank, id) in (0..).zip(world.into_iter().flatten()) {
            if let Some(location) = global.locations.get(id) {
                ranks.entry(*id).or_insert(rank);
                group_ranks.entry(process_group(global, location.group)).or_insert(rank);
            }
        }
        let mut owners: BTreeMap<Owner, Vec<&Glance>> = BTreeMap::new();
        for glance in &survey.glances {
            let group = process_group(global, glance.location.group);
            let owner = match ranks.get(&glance.id) {
                Some(&rank) => Owner::Rank(rank),
                None if group == UNDEFINED => Owner::Location(glance.id),
                None => group_ranks.get(&group).map_or(Owner::Group(group), |&it| Owner::Rank(it)),
            };
            owners.entry(owner).or_default().push(glance);
        }

        let [kinds, lives] = [TRACK_KIND, TRACK_LIFE].map(|wanted| {
            let properties = global.properties.iter().filter(|it| global.text(it.1[0]) == wanted);
            properties.map(|(id, it)| (*id, global.text(it[1]))).collect::<FxHashMap<_, _>>()
        });
        let life = |id| {
            let (start, end) = lives.get(&id)?.split_once(' ')?;
            Some((survey.timer.time(start.parse().ok()?), survey.timer.time(end.parse().ok()?)))
        };
        let (mut places, mut hosts) = (Self::default(), Interned::<Host>::default());
        let mut unranked = world.map_or(0, Vec::len) as u32..;
        for (process, (owner, mut glances)) in (0..).map(ProcessId).zip(owners) {
            glances.sort_by_key(|it| (!ranks.contains_key(&it.id), it.location.kind));
            let group = process_group(global, glances[0].location.group);
            let group = global.location_groups.get(&group);
            let node = group.and_then(|group| global.nodes.get(&group.node));
            let host = node.map_or("", |&name| global.text(name)).to_owned();
            let (number, world) = match owner {
                Owner::Rank(rank) => (rank, Some(0)),
                _ => (unranked.next().unwrap_or(u32::MAX), None),
            };
            tables.processes.push(Process {
                host: hosts.intern(Host { name: host, ..Host::default() }),
                number,
                world,
                name: group.map_or("", |group| global.text(group.name)).to_owned(),
                complete: true,
                ..Process::default()
            });

            let first = Destination { process, track: TrackId(tables.tracks.len() as u32) };
            places.first.push(first);
            places.lost.extend(glances[0].is_lost.then_some(process));
            for (index, &Glance { id, location, first: event, is_lost, .. }) in
                glances.into_iter().enumerate()
            {
                let is_meter = |kind| location.kind == location::METRIC && kind == event::METRIC;
                let is_track = index == 0
                    || (is_lost && location.kind != location::METRIC)
                    || lives.contains_key(&id)
                    || event.is_some_and(|(_, kind)| !is_meter(kind));
                let own = Destination { process, track: TrackId(tables.tracks.len() as u32) };
                places.locations.insert(id, (if is_track { own } else { first }, is_track));
                places.groups.entry(location.group).or_insert(process);
                let kind = match kinds.get(&id).copied() {
                    Some(kind) => TrackKind::from_name(kind).unwrap_or(TrackKind::Async),
                    None if location.kind == location::ACCELERATOR_STREAM => TrackKind::Stream,
                    None => TrackKind::Thread,
                };
                let name = global.text(location.name).to_owned();
                // Score-P names a stream after its device and itself, such as `HIP[1:0]`.
                let device = name
                    .rsplit_once(':')
                    .map_or(name.clone(), |(device, _)| device.replacen('[', " ", 1));
                let device = if kind == TrackKind::Stream { device } else { String::new() };
                // Its events widen this.
                let (start, end) = life(id).unwrap_or((Time::MAX, 0));
                let track = Track { process, name, kind, device, start, end, ..Track::default() };
                tables.tracks.extend(is_track.then_some(track));
            }
        }
        tables.hosts = hosts.to_vec();
        Self { tracks: tables.tracks.len(), ..places }
    }
}
