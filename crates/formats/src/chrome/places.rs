//! The file's processes and threads, whose ids may be numbers or any text.

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{Host, HostId, Process, ProcessId, Track, TrackId, TrackKind};

use super::dialects;
use super::event::{Batch, Event};
use super::json::Token;
use super::names::Memo;
use crate::supplement::Place;
use crate::{Builder, GetOrMake, Result};

#[derive(Default)]
pub struct Places {
    /// Whether PyTorch's profiler wrote the file.
    pub is_pytorch: bool,
    processes: Memo<ProcessId>,
    tracks: Memo<Place>,
    /// A quicker way to those that have had an event, and whose ids are short.
    active: FxHashMap<(u64, u64), Place>,
    /// Threads that only hold another's overlapping spans.
    overflows: FxHashMap<TrackId, TrackId>,
    /// Each process with its pid, if that is a number, and whether anything happened in it.
    seen: FxHashMap<ProcessId, (Option<i64>, bool)>,
    all_tracks: Vec<TrackId>,
    /// The row beside each stream that has one.
    beside: FxHashMap<TrackId, TrackId>,
    hosts: FxHashMap<String, HostId>,
    ranks: FxHashSet<(u32, u32)>,
}

/// An id that is missing is 0.
fn id(token: Token, bytes: &[u8]) -> &[u8] {
    if token.is_there() { token.raw(bytes) } else { b"0" }
}

fn number(token: Token, bytes: &[u8]) -> Option<i64> {
    if token.is_there() { token.parse(bytes) } else { Some(0) }
}

impl Places {
    #[inline(never)]
    fn find(
        &mut self,
        pid: Token,
        tid: Token,
        bytes: &[u8],
        builder: &mut Builder,
    ) -> Result<Place> {
        self.tracks.get([id(pid, bytes), id(tid, bytes)], || {
            let process = self.processes.get([id(pid, bytes)], || {
                let number = number(pid, bytes);
                let name =
                    number.map_or_else(|| pid.string(bytes), |number| format!("pid {number}"));
                let pid = number.and_then(|number| number.try_into().ok()).unwrap_or(0);
                let process = Process { name, pid, complete: true, ..Process::default() };
                let process = builder.add_process(process)?;
                self.seen.insert(process, (number, false));
                Ok(process)
            })?;
            let number = number(tid, bytes).and_then(|number| u32::try_from(number).ok());
            let name = if number.is_some() { String::new() } else { tid.string(bytes) };
            let track = Track { process, name, tid: number.unwrap_or(0), ..Track::default() };
            let track = builder.add_track(track)?;
            self.all_tracks.push(track);
            Ok((process, track))
        })
    }

    /// Where an event happened.
    #[inline(always)]
    pub fn of(&mut self, event: &Event, bytes: &[u8], builder: &mut Builder) -> Result<Place> {
        let key = event.pid.word(bytes).zip(event.tid.word(bytes));
        if let Some(&place) = key.and_then(|key| self.active.get(&key)) {
            return Ok(place);
        }
        let (process, track) = self.find(event.pid, event.tid, bytes, builder)?;
        self.seen.entry(process).or_default().1 = true;
        let place = (process, self.overflows.get(&track).copied().unwrap_or(track));
        self.active.extend(key.map(|key| (key, place)));
        Ok(place)
    }

    /// The row for what is drawn on a stream, but is no work of the device's.
    pub fn beside_stream(&mut self, stream: TrackId, builder: &mut Builder) -> Result<TrackId> {
        self.beside.get_or_make(stream, || {
            let row = builder.track(stream);
            row.kind = TrackKind::Stream;
            let beside = Track { kind: TrackKind::Async, ..row.clone() };
            builder.add_track(beside)
        })
    }

    /// Takes a metadata event. False if it is of no use.
    pub fn describe(
        &mut self,
        event: &Event,
        batch: &Batch,
        builder: &mut Builder,
    ) -> Result<bool> {
        let (bytes, argument) = (&batch.bytes[..], |name| batch.argument(event, name));
        let (process, track) = self.find(event.pid, event.tid, bytes, builder)?;
        let rename = |name: &mut String, new: String| {
            *name = if new.is_empty() { std::mem::take(name) } else { new }
        };
        match event.name.raw(bytes) {
            b"process_name" => {
                let host = argument("host").is_there().then(|| {
                    *self.hosts.entry(argument("host").string(bytes)).or_insert_with_key(|name| {
                        let hosts = &mut builder.definitions().hosts;
                        hosts.push(Host { name: name.clone(), ..Host::default() });
                        (hosts.len() as u32 - 1).into()
                    })
                });
                let process = builder.process(process);
                let program = Some(argument("program")).filter(|name| name.is_there());
                rename(&mut process.name, program.unwrap_or(argument("name")).string(bytes));
                let rank = argument("world").parse(bytes).zip(argument("rank").parse(bytes));
                if let Some((world, rank)) = rank.filter(|&rank| self.ranks.insert(rank)) {
                    (process.world, process.number) = (Some(world), rank);
                }
                process.host = host.unwrap_or(process.host);
            }
            b"process_labels" => {
                let (name, labels) =
                    (&mut builder.process(process).name, argument("labels").string(bytes));
                if !labels.is_empty() && name.len() < 200 && !name.contains(&labels) {
                    *name += &format!(" ({labels})");
                }
            }
            b"thread_name" if argument("overflow_of").is_there() => {
                let (_, thread) = self.find(event.pid, argument("overflow_of"), bytes, builder)?;
                self.overflows.insert(track, thread);
            }
            b"thread_name" => {
                let track = builder.track(track);
                rename(&mut track.name, argument("name").string(bytes));
                track.kind =
                    TrackKind::from_name(&argument("kind").string(bytes)).unwrap_or(track.kind);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Says which threads are devices' streams, and which are no threads at all.
    fn find_devices(&self, builder: &mut Builder) {
        for &id in &self.all_tracks {
            let process = builder.track(id).process;
            let process = builder.process(process).name.clone();
            let (track, device) = (builder.track(id), dialects::device(&process));
            let is_tools = dialects::is_tools(&process) || (self.is_pytorch && process.is_empty());
            track.kind = match (track.kind, device) {
                (TrackKind::Thread, Some(_)) if dialects::is_stream(&process, &track.name) => {
                    TrackKind::Stream
                }
                (TrackKind::Thread, _) if device.is_some() || is_tools => TrackKind::Async,
                (kind, _) => kind,
            };
            if track.kind == TrackKind::Stream && track.device.is_empty() {
                track.device = device.unwrap_or(&process).to_owned();
            }
            if let Some(&beside) = self.beside.get(&id) {
                let name = format!("{} (notes)", track.name.trim_end());
                builder.track(beside).name = name;
            }
        }
    }

    /// PyTorch gives a pid to each device and to each kind of its own notes, though one process made them all.
    fn join_processes(&mut self, builder: &mut Builder) {
        let mut hosts = FxHashSet::default();
        for &id in &self.all_tracks {
            let track = builder.track(id);
            hosts.extend(
                (track.kind.is_thread() && track.start <= track.end).then_some(track.process),
            );
        }
        if let [host] = Vec::from_iter(hosts)[..] {
            for &id in self.all_tracks.iter().chain(self.beside.values()) {
                builder.track(id).process = host;
            }
            self.seen.retain(|&process, _| process == host);
        }
    }

    /// Numbers the processes that have no rank: by pid, and then those whose pid is text.
    pub fn finish(mut self, builder: &mut Builder) {
        self.find_devices(builder);
        if self.is_pytorch {
            self.join_processes(builder);
        }
        let mut used = Vec::from_iter(self.seen.into_iter().filter(|(_, (_, is_used))| *is_used));
        used.retain(|(process, _)| builder.process(*process).world.is_none());
        used.sort_by_key(|&(process, (pid, _))| (pid.is_none(), pid, process));
        for (number, (process, _)) in (0..).zip(used) {
            builder.process(process).number = number;
        }
    }
}
