//! The file's processes and threads, whose ids may be numbers or any text.

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{Host, HostId, Process, ProcessId, Track, TrackId, TrackKind};
use weftline_store::Interned;

use super::event::{Batch, Event};
use super::json::Token;
use super::names::Memo;
use crate::{Draft, Result};

#[derive(Default)]
pub struct Places {
    processes: Memo<ProcessId>,
    tracks: Memo<(ProcessId, TrackId)>,
    /// A quicker way to those that have had an event, and whose ids are short.
    active: FxHashMap<(u64, u64), (ProcessId, TrackId)>,
    /// Threads that only hold another's overlapping spans.
    overflows: FxHashMap<TrackId, TrackId>,
    /// Each process's pid, if it is a number, and whether anything happened in it.
    seen: Vec<(Option<i64>, bool)>,
    hosts: Interned<String>,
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
    #[inline]
    fn find(
        &mut self,
        pid: Token,
        tid: Token,
        bytes: &[u8],
        draft: &mut Draft,
    ) -> Result<(ProcessId, TrackId)> {
        self.tracks.get([id(pid, bytes), id(tid, bytes)], || {
            let process = self.processes.get([id(pid, bytes)], || {
                let number = number(pid, bytes);
                self.seen.push((number, false));
                let name =
                    number.map_or_else(|| pid.string(bytes), |number| format!("pid {number}"));
                let pid = number.and_then(|number| number.try_into().ok()).unwrap_or(0);
                draft.add_process(Process { name, pid, complete: true, ..Process::default() })
            })?;
            let number = number(tid, bytes).and_then(|number| u32::try_from(number).ok());
            let name = if number.is_some() { String::new() } else { tid.string(bytes) };
            let track = Track { process, name, tid: number.unwrap_or(0), ..Track::default() };
            Ok((process, draft.add_track(track)?))
        })
    }

    /// Where an event happened.
    #[inline]
    pub fn of(
        &mut self,
        event: &Event,
        bytes: &[u8],
        draft: &mut Draft,
    ) -> Result<(ProcessId, TrackId)> {
        let key = event.pid.word(bytes).zip(event.tid.word(bytes));
        if let Some(&place) = key.and_then(|key| self.active.get(&key)) {
            return Ok(place);
        }
        let (process, track) = self.find(event.pid, event.tid, bytes, draft)?;
        self.seen[process.index()].1 = true;
        let place = (process, self.overflows.get(&track).copied().unwrap_or(track));
        self.active.extend(key.map(|key| (key, place)));
        Ok(place)
    }

    /// Takes a metadata event. False if it is of no use.
    pub fn describe(&mut self, event: &Event, batch: &Batch, draft: &mut Draft) -> Result<bool> {
        let (bytes, argument) = (&batch.bytes[..], |name| batch.argument(event, name));
        let (process, track) = self.find(event.pid, event.tid, bytes, draft)?;
        let rename = |name: &mut String, new: String| {
            *name = if new.is_empty() { std::mem::take(name) } else { new }
        };
        match event.name.raw(bytes) {
            b"process_name" => {
                let process = draft.process(process);
                let program = Some(argument("program")).filter(|name| name.is_there());
                rename(&mut process.name, program.unwrap_or(argument("name")).string(bytes));
                let rank = argument("world").parse(bytes).zip(argument("rank").parse(bytes));
                if let Some((world, rank)) = rank.filter(|&rank| self.ranks.insert(rank)) {
                    (process.world, process.number) = (Some(world), rank);
                }
                if argument("host").is_there() {
                    process.host = self.hosts.intern::<HostId>(argument("host").string(bytes));
                }
            }
            b"process_labels" => {
                let (name, labels) =
                    (&mut draft.process(process).name, argument("labels").string(bytes));
                if !labels.is_empty() && name.len() < 200 && !name.contains(&labels) {
                    *name += &format!(" ({labels})");
                }
            }
            b"thread_name" if argument("overflow_of").is_there() => {
                let (_, thread) = self.find(event.pid, argument("overflow_of"), bytes, draft)?;
                self.overflows.insert(track, thread);
            }
            b"thread_name" => {
                let track = draft.track(track);
                rename(&mut track.name, argument("name").string(bytes));
                let is_named =
                    |kind: &TrackKind| kind.name().as_bytes() == argument("kind").raw(bytes);
                track.kind = [TrackKind::Worker, TrackKind::Async]
                    .into_iter()
                    .find(is_named)
                    .unwrap_or_default();
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Numbers the processes that have no rank: by pid, and then those whose pid is text.
    pub fn finish(self, draft: &mut Draft) {
        let host = |name: &String| Host { name: name.clone(), ..Host::default() };
        draft.definitions().hosts.extend(self.hosts.iter().map(host));
        let mut used: Vec<_> =
            (0..).map(ProcessId).zip(self.seen).filter(|(_, seen)| seen.1).collect();
        used.retain(|(process, _)| draft.process(*process).world.is_none());
        used.sort_by_key(|(_, (pid, _))| (pid.is_none(), *pid));
        for (number, (process, _)) in (0..).zip(used) {
            draft.process(process).number = number;
        }
    }
}
