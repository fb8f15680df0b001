//! Finds the process and the row for each of the file's tracks.

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{CounterId, Process, ProcessId, Time, Track, TrackId, TrackKind};
use weftline_store::Tag;

use super::Reader;
use super::counters::Meter;
use super::descriptors::{Descriptor, Owner};
use super::names::{Text, lossy};
use super::sequence::Sequence;
use crate::perfetto::dialect;
use crate::perfetto::proto::{ProcessDescriptor, ThreadDescriptor};
use crate::{GetOrMake, Result, limits};
use weftline_build::{Arguments, AsyncId};

/// Programs make a track for each request. Past these numbers, of one name in one process and of
/// names, tracks share rows.
const MAX_NAMESAKES: u32 = 16;
const MAX_ROW_NAMES: usize = 1 << 16;

/// Where a track's slices go.
#[derive(Clone, Copy)]
pub enum Target {
    /// On a row where they nest.
    Row(TrackId),
    /// On its parent's row, whose own they may overlap. It has the track's uuid.
    Overlaps(TrackId, u64),
    /// On whichever of a process's rows is free.
    Async(ProcessId, AsyncId),
}

type Begun = (Tag, Time, Arguments);

#[derive(Default)]
pub struct Places {
    /// By pid. `None` has what belongs to no process.
    processes: FxHashMap<Option<i32>, ProcessId>,
    /// The worlds and ranks that processes have claimed.
    ranks: FxHashSet<(Option<u32>, u32)>,
    pub threads: FxHashMap<(i32, i64), TrackId>,
    /// By tid, for threads that no descriptor names.
    pub kernel_names: FxHashMap<i64, Text>,
    targets: FxHashMap<u64, Target>,
    namesakes: FxHashMap<(ProcessId, Text), u32>,
    named_rows: FxHashMap<(ProcessId, Text), TrackId>,
    /// The open slices of [`Target::Overlaps`].
    pub overlaps: FxHashMap<(TrackId, u64), Vec<Begun>>,
    /// The counters of tracks, by uuid, and the others, by name.
    pub meters: FxHashMap<u64, Meter>,
    pub counters: FxHashMap<(ProcessId, Text), CounterId>,
}

/// A row that is no thread.
fn row(process: ProcessId, name: String) -> Track {
    Track { process, name, kind: TrackKind::Async, ..Track::default() }
}

impl Reader<'_> {
    pub fn process(&mut self, pid: Option<i32>) -> Result<ProcessId> {
        self.places.processes.get_or_make(pid, || {
            let (name, pid) =
                (if pid.is_none() { "system" } else { "" }.into(), pid.unwrap_or(0) as u32);
            self.builder.add_process(Process { name, pid, complete: true, ..Process::default() })
        })
    }

    pub fn thread(&mut self, pid: i32, tid: i64) -> Result<TrackId> {
        if let Some(&track) = self.places.threads.get(&(pid, tid)) {
            return Ok(track);
        }
        let process = self.process(Some(pid))?;
        let track =
            self.builder.add_track(Track { process, tid: tid as u32, ..Track::default() })?;
        self.places.threads.insert((pid, tid), track);
        Ok(track)
    }

    /// A row that is no thread, and is known by its name alone.
    pub fn named_row(&mut self, process: ProcessId, name: &[u8]) -> Result<TrackId> {
        let key = (process, self.names.intern(name)?);
        let add = || self.builder.add_track(row(process, lossy(name)));
        self.places.named_rows.get_or_make(key, add)
    }

    /// `writer` is the pid of the event's writer, which takes an unnamed track of no process.
    #[inline]
    pub fn target(&mut self, uuid: u64, writer: Option<i32>) -> Result<Target> {
        match self.places.targets.get(&uuid) {
            Some(&target) => Ok(target),
            None => self.find_target(uuid, writer),
        }
    }

    fn find_target(&mut self, uuid: u64, writer: Option<i32>) -> Result<Target> {
        let track = self.descriptors.get(uuid).unwrap_or_default();
        let is_own_row = |track: Descriptor| track.name != Text::OVERLAPS;
        let target = match (self.descriptors.owner(track), track.name) {
            (Owner::Thread(pid, tid), _) if track.stands_for != Owner::Nobody => {
                Target::Row(self.thread(pid, tid)?)
            }
            (_, Text::OVERLAPS) if self.descriptors.get(track.parent).is_some_and(is_own_row) => {
                match self.target(track.parent, writer)? {
                    Target::Row(row) | Target::Overlaps(row, _) => Target::Overlaps(row, uuid),
                    Target::Async(process, _) => Target::Async(process, [0, uuid]),
                }
            }
            (owner, Text::EMPTY) => Target::Async(self.process(owner.pid().or(writer))?, [0, uuid]),
            (owner, name) => {
                let (process, namesakes) = (self.process(owner.pid())?, &mut self.places.namesakes);
                let has_room = namesakes.len() < MAX_ROW_NAMES;
                match has_room.then(|| namesakes.entry((process, name)).or_default()) {
                    Some(count) if *count < MAX_NAMESAKES => {
                        *count += 1;
                        Target::Row(self.builder.add_track(row(process, self.names.string(name)))?)
                    }
                    _ => Target::Async(process, [0, uuid]),
                }
            }
        };
        let count = self.places.targets.len() as u64;
        limits::check(count, limits::DEFINITIONS, "the number of tracks")?;
        self.places.targets.insert(uuid, target);
        Ok(target)
    }

    pub fn describe_process(&mut self, descriptor: &ProcessDescriptor) -> Result<()> {
        let id = self.process(Some(descriptor.pid))?;
        let process = self.builder.process(id);
        if !descriptor.process_name.is_empty() {
            process.name = lossy(&descriptor.process_name);
        } else if let Some(program) = descriptor.cmdline.first().filter(|_| process.name.is_empty())
        {
            process.name = lossy(program);
        }
        for label in descriptor.process_labels.iter().map(|label| lossy(label)) {
            if let Some(place) = dialect::place(&label)
                && let Some(name) = process.name.strip_suffix(&dialect::suffix(&label))
                && self.places.ranks.insert(place)
            {
                (process.name, (process.world, process.number)) = (name.to_owned(), place);
            }
        }
        Ok(())
    }

    pub fn describe_thread(
        &mut self,
        thread: &ThreadDescriptor,
        writer: &mut Sequence,
    ) -> Result<()> {
        let track = self.thread(thread.pid, thread.tid)?;
        if !thread.thread_name.is_empty() {
            self.builder.track(track).name = lossy(&thread.thread_name);
        }
        if !writer.is_lost() {
            writer.thread = Some((thread.pid, thread.tid));
            writer.state.microseconds = Some(thread.reference_timestamp_us);
        }
        Ok(())
    }

    pub fn finish_places(&mut self) -> Result<()> {
        for (&(_, tid), &track) in &self.places.threads {
            let track = self.builder.track(track);
            if let Some(&name) =
                self.places.kernel_names.get(&tid).filter(|_| track.name.is_empty())
            {
                track.name = self.names.string(name);
            }
        }
        for (&(track, _), open) in &self.places.overlaps {
            self.builder.notes.repair("begin with no end", open.len() as u64);
            for (tag, start, arguments) in open {
                self.builder.endless(track, *tag, *start, arguments)?;
            }
        }
        Ok(())
    }
}
