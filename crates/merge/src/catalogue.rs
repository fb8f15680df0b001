//! Numbers a spool's hosts, processes, threads and names for the whole trace.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{
    Category, Communicator, CommunicatorId, Correction, Counter, Host, HostId, KeyId, Process,
    ProcessId, Region, Time, Track, TrackId, Tuning,
};
use weftline_spool::marks::flags;
use weftline_spool::probe::Role;
use weftline_spool::read::{self, Spool};
use weftline_spool::record::{NO_RANK, ProcessorTime, Ticks};
use weftline_spool::stream::{Stream, Visitor};

use super::devices::{self, StreamTracks};
use super::filter::{Filter, Filtered};
use super::labels::Labeller;
use super::names::{self, Mapping, Names};
use super::places::{Geography, does_work};
use super::pools::Pools;
use super::timebase::Timebase;
use super::waits::{Keys, Referents};
use weftline_build::clocks::Bands;
use weftline_store::{Definitions, Error, Result, Tag};

const UNNAMED: &str = "(unnamed)";

#[derive(Default)]
pub struct Catalogue<'a> {
    /// By [`HostId`].
    pub timebases: Vec<Timebase>,
    /// By [`ProcessId`].
    pub processes: Vec<Recorded<'a>>,
    /// By [`TrackId`].
    pub threads: Vec<Thread<'a>>,
    /// The size of each world.
    pub worlds: Vec<u32>,
    /// By world and rank.
    pub ranks: FxHashMap<(u32, i32), ProcessId>,
    /// By world and id.
    pub communicators: FxHashMap<(u32, u64), CommunicatorId>,
    /// Stands in for a key that was lost, or never defined.
    pub unnamed_key: KeyId,
    /// What a pool's worker runs besides its recorded tasks.
    pub job: Tag,
    pub stall: Tag,
    pub wait_keys: Keys,
    /// By host and process id, each with when it began, in that order.
    pub by_pid: FxHashMap<(HostId, u32), Vec<(Ticks, ProcessId)>>,
    pub geography: Geography,
    /// The text of each scope, and whether the program was instrumented with it.
    pub scopes: Vec<(String, bool)>,
    /// What those leave of the records.
    pub filtered: Option<Filtered>,
    pub tunings: Vec<Tuning>,
    pub warnings: Vec<String>,
}

pub struct Recorded<'a> {
    pub source: &'a read::Process,
    pub host: HostId,
    pub pid: u32,
    /// Its world and its rank.
    pub rank: Option<(u32, i32)>,
    pub first_track: Option<TrackId>,
    /// By stream.
    pub tracks: FxHashMap<u64, TrackId>,
    /// By its own numbers.
    pub tags: Vec<Tag>,
    /// Stands in for a region that was lost, or never defined.
    unnamed: Tag,
    /// By its own numbers, each with its unit.
    pub keys: FxHashMap<u32, (KeyId, String)>,
    /// As in its [`Names`].
    pub modules: Vec<Mapping>,
    pub sampled_by: Option<String>,
    /// What the drainer sampled on its host.
    samples: &'a BTreeMap<(u32, u32, Ticks), Stream>,
    /// As in its [`Names`].
    pub processor_times: FxHashMap<u32, ProcessorTime>,
    /// Its numbers for the `at`s that only fetch. One may share its line, and so its region, with another.
    pub fetches: FxHashSet<u32>,
    pub pools: Pools,
    pub referents: Referents,
    /// By its own numbers.
    pub device_streams: BTreeMap<u32, StreamTracks>,
}

pub struct Thread<'a> {
    pub process: ProcessId,
    pub number: u32,
    pub stream: &'a Stream,
}

impl Thread<'_> {
    /// The number of a track that has no records of its own, as a GPU's stream has not.
    pub const NONE: u32 = u32::MAX;
}

struct Candidate<'a> {
    recorded: Recorded<'a>,
    start: Ticks,
    began: Time,
    names: Names,
}

impl<'a> Catalogue<'a> {
    pub fn read(spool: &'a Spool, definitions: &mut Definitions) -> Result<Self> {
        let mut catalogue = Self::default();
        catalogue.add_hosts(spool, definitions);
        let region =
            |name: &str, category| Region { name: name.into(), category, ..Region::default() };
        let unnamed = definitions.tag(region(UNNAMED, Category::User), None);
        catalogue.unnamed_key = definitions.keys.intern(UNNAMED.to_owned());
        catalogue.job = definitions.tag(region("unrecorded job", Category::User), None);
        catalogue.stall =
            definitions.tag(region("weftline: buffer full", Category::Recorder), None);
        let mut candidates = catalogue.candidates(spool, definitions, unnamed)?;
        catalogue.align_hosts(&candidates, &mut definitions.hosts);
        catalogue.assign_worlds(&mut candidates);
        candidates
            .sort_by_key(|candidate| (candidate.recorded.rank.is_none(), candidate.recorded.rank));

        let mut next_number = catalogue.worlds.iter().copied().max().unwrap_or(0)..;
        let mut labeller = Labeller::default();
        let mut referring = Vec::new();
        for Candidate { mut recorded, start, mut names, .. } in candidates {
            let id = ProcessId(definitions.processes.len() as u32);
            let Recorded { source, pid, rank, .. } = recorded;
            definitions.processes.push(Process {
                host: recorded.host,
                number: rank
                    .map(|(_, rank)| rank as u32)
                    .or_else(|| next_number.next())
                    .unwrap_or(0),
                world: rank.map(|(world, _)| world),
                name: source.name.clone(),
                pid,
                complete: source.flags & (flags::CLOSED | flags::ABORTED | flags::PANICKED)
                    == flags::CLOSED,
                dropped_events: source.dropped + source.discarded,
                settings: names.settings.clone(),
            });
            // In the order that the threads were made, the main one first.
            let mut streams: Vec<_> = source.threads().collect();
            if names.places.is_some() && streams.iter().any(|(_, stream)| does_work(stream)) {
                streams.retain(|(_, stream)| does_work(stream));
            }
            streams.sort_by_cached_key(|(_, stream)| {
                stream.tid().map_or(u32::MAX, |tid| tid.wrapping_sub(pid))
            });
            for (&number, stream) in streams {
                let track = TrackId(definitions.tracks.len() as u32);
                recorded.first_track.get_or_insert(track);
                recorded.tracks.insert(number.into(), track);
                definitions.tracks.push(Track { process: id, ..Track::default() });
                catalogue.threads.push(Thread { process: id, number, stream });
            }
            recorded.device_streams =
                devices::add_tracks(id, &names, &mut catalogue.threads, definitions);
            recorded.tags = labeller.tags(&names, unnamed, definitions);
            catalogue.by_pid.entry((recorded.host, pid)).or_default().push((start, id));
            let tunings = std::mem::take(&mut names.tunings);
            catalogue.tunings.extend(tunings.rows(
                id,
                &recorded.tags,
                &mut names.keys,
                definitions,
            ));
            for (&number, (name, unit)) in &names.keys {
                recorded.keys.insert(number, (definitions.keys.intern(name.clone()), unit.clone()));
            }
            catalogue.geography.add(&names, &recorded, definitions);
            for scope in names.scopes.iter().map(|text| read::text(text)).zip([false, true]) {
                if !scope.0.is_empty() && !catalogue.scopes.contains(&scope) {
                    catalogue.scopes.push(scope);
                }
            }
            if let Some(rank) = rank {
                catalogue.ranks.insert(rank, id);
                catalogue.add_communicators(
                    rank.0,
                    std::mem::take(&mut names.communicators),
                    definitions,
                );
            }
            let Names { binaries, sources, paths, sites_on_paths, globals, files, .. } = names;
            referring.push(Names {
                binaries,
                sources,
                paths,
                sites_on_paths,
                globals,
                files,
                ..Names::default()
            });
            catalogue.processes.push(recorded);
        }
        // Last, so that they take no warning from a call site, and no low number from a region.
        for (recorded, mut names) in catalogue.processes.iter_mut().zip(referring) {
            recorded.referents = labeller.referents(&mut names, &mut recorded.tags, definitions);
        }
        catalogue.wait_keys = Keys::new(definitions);
        catalogue.by_pid.values_mut().for_each(|it| it.sort_unstable());
        catalogue.warnings.append(&mut labeller.symbols.warnings);
        catalogue.geography.finish(definitions);
        Ok(catalogue)
    }

    /// Decodes what the scopes leave of a track's stream.
    #[inline]
    pub fn replay(
        &self,
        track: TrackId,
        progress: &dyn Fn(u64),
        visitor: &mut impl Visitor<Error = Error>,
    ) -> Result<()> {
        let Thread { process, stream, .. } = self.threads[track.index()];
        match &self.filtered {
            None => stream.read(progress, visitor),
            Some(filtered) => {
                stream.read(progress, &mut Filter::new(filtered, process, track, visitor))
            }
        }
    }

    /// Hosts are lined up by their wall clocks.
    fn add_hosts(&mut self, spool: &Spool, definitions: &mut Definitions) {
        for host in &spool.hosts {
            let first = host.processes.iter().find(|(_, process)| !process.is_left_out());
            let first = first.map(|(&(start, _), _)| start);
            let origin = first.unwrap_or(host.readings[0].ticks);
            self.timebases.push(Timebase::new(&host.readings, origin));
        }
        let started = self.started_unix_ns();
        for (host, timebase) in spool.hosts.iter().zip(&self.timebases) {
            let knots =
                Vec::from_iter((timebase.wall > started).then(|| (0, timebase.wall - started)));
            definitions.hosts.push(Host {
                name: host.name.clone(),
                correction: Correction { knots },
                alignment: None,
            });
        }
    }

    /// Goes by the round trips between hosts, where there were any.
    fn align_hosts(&self, candidates: &[Candidate], hosts: &mut [Host]) {
        let numbers: FxHashMap<&str, usize> = hosts.iter().map(|it| &*it.name).zip(0..).collect();
        let time = |host: usize, ticks| {
            (host, hosts[host].correction.apply(self.timebases[host].cursor().time(ticks)))
        };
        let mut bands = Bands::default();
        for Candidate { recorded, names, .. } in candidates {
            for (other, [sent, answered, received]) in &names.soundings {
                let Some(&other) = numbers.get(other.as_str()) else { continue };
                bands.add(time(recorded.host.index(), *sent), time(other, *answered));
                bands.add(time(other, *answered), time(recorded.host.index(), *received));
            }
        }
        let ends: Vec<Time> = self.timebases.iter().map(|it| it.cursor().time(it.last())).collect();
        bands.align(hosts, &ends, true);
    }

    /// `key` is the process's own number for the counter.
    pub fn counter(&self, process: ProcessId, key: u32, definitions: &Definitions) -> Counter {
        let known = self.processes[process.index()].keys.get(&key).cloned();
        let (name, unit) = known.unwrap_or((self.unnamed_key, String::new()));
        Counter { name: definitions.keys[name.index()].clone(), unit, process }
    }

    pub fn started_unix_ns(&self) -> u64 {
        self.timebases.iter().map(|timebase| timebase.wall).min().unwrap_or(0)
    }

    /// The processes that recorded anything, in the order that they began.
    fn candidates(
        &mut self,
        spool: &'a Spool,
        definitions: &Definitions,
        unnamed: Tag,
    ) -> Result<Vec<Candidate<'a>>> {
        let mut candidates = Vec::new();
        for (host, found) in (0..).map(HostId).zip(&spool.hosts) {
            for (&(start, pid), source) in &found.processes {
                let mut names = Names::read(source)?;
                self.warnings.append(&mut names.warnings);
                if !names.has_threads
                    && names.world.is_none()
                    && source.dropped + source.discarded == 0
                {
                    continue;
                }
                let local = self.timebases[host.index()].cursor().time(start);
                let began = definitions.hosts[host.index()].correction.apply(local);
                let (tags, keys) = Default::default();
                let recorded = Recorded {
                    source,
                    host,
                    pid,
                    rank: None,
                    first_track: None,
                    tags,
                    unnamed,
                    keys,
                    modules: std::mem::take(&mut names.modules),
                    sampled_by: names.sampled_by.take(),
                    processor_times: std::mem::take(&mut names.processor_times),
                    samples: &found.samples,
                    pools: Pools::default(),
                    referents: Referents::default(),
                    device_streams: BTreeMap::new(),
                    tracks: FxHashMap::default(),
                    fetches: names
                        .probes
                        .iter()
                        .filter(|(_, (role, ..))| *role == Role::Fetch)
                        .map(|it| *it.0)
                        .collect(),
                };
                candidates.push(Candidate { recorded, start, began, names });
            }
        }
        candidates.sort_by_key(|candidate| candidate.began);
        Ok(candidates)
    }

    /// One launch can run several programs in turn: the k-th process with some rank belongs to
    /// that launch's k-th world.
    fn assign_worlds(&mut self, candidates: &mut [Candidate]) {
        let (mut turns, mut worlds) = (FxHashMap::default(), FxHashMap::default());
        for Candidate { recorded, names, .. } in candidates {
            let Some(world) = &names.world else { continue };
            let turn: &mut u32 = turns.entry((&world.launch, world.size, world.rank)).or_default();
            *turn += 1;
            let number = *worlds.entry((&world.launch, world.size, *turn)).or_insert_with(|| {
                self.worlds.push(world.size);
                self.worlds.len() as u32 - 1
            });
            recorded.rank = Some((number, world.rank as i32));
        }
    }

    fn add_communicators(
        &mut self,
        world: u32,
        all: Vec<names::Communicator>,
        definitions: &mut Definitions,
    ) {
        // A later definition renames, but the lowest rank's name stands.
        let first_new = definitions.communicators.len();
        for found in all {
            let id = *self.communicators.entry((world, found.id)).or_insert_with(|| {
                let group = definitions.groups.intern(found.group);
                let remote_group = found.remote_group.map(|group| definitions.groups.intern(group));
                let name = String::new();
                definitions.communicators.push(Communicator { name, world, group, remote_group });
                CommunicatorId(definitions.communicators.len() as u32 - 1)
            });
            if id.index() >= first_new {
                definitions.communicators[id.index()].name = found.name;
            }
        }
    }
}

impl<'a> Recorded<'a> {
    /// The drainer's samples of all threads that have had this thread's id.
    pub fn outside_samples(&self, thread: &Thread) -> Vec<&'a Stream> {
        let tid = (!self.samples.is_empty()).then(|| thread.stream.tid()).flatten();
        let of = |tid| self.samples.range((self.pid, tid, 0)..=(self.pid, tid, Ticks::MAX));
        tid.into_iter().flat_map(of).map(|it| it.1).collect()
    }

    /// What one of its own numbers stands for.
    #[inline(always)]
    pub fn tag(&self, number: u32) -> Tag {
        self.tags.get(number as usize).copied().unwrap_or(self.unnamed)
    }

    /// Its world and rank. MPI records of a process whose rank was lost match nothing.
    pub fn place(&self) -> (u32, i32) {
        self.rank.unwrap_or((0, NO_RANK))
    }

    /// Whether it kept only running statistics.
    pub fn is_profile(&self) -> bool {
        self.source.flags & flags::PROFILE != 0
    }
}
