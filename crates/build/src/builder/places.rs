//! A builder's files, processes and tracks, in the order that the reader met them.

use weftline_model::{Host, Process, ProcessId, Time, Track, TrackId};
use weftline_store::Definitions;

use crate::placement::Row;
use crate::{Notes, Placement, Result, limits};

/// Files that name no date, and that lie further apart than this, are from different clocks.
const MAX_GAP: Time = 60 * SECOND;
const SECOND: Time = 1_000_000_000;

/// One of the files that make the trace.
#[derive(Clone)]
pub struct File {
    /// The rank that all its processes together make.
    pub rank: Option<u32>,
    /// One of its times, and the same moment in nanoseconds since 1970.
    pub wall_clock: Option<(Time, u64)>,
    /// The first time of anything in it.
    pub start: Time,
    pub end: Time,
}

impl File {
    pub const EMPTY: Self = Self { rank: None, wall_clock: None, start: Time::MAX, end: 0 };

    /// What turns its times into nanoseconds since 1970.
    fn to_unix(&self) -> Option<i128> {
        self.wall_clock.map(|(time, unix)| i128::from(unix) - i128::from(time))
    }
}

pub struct Places {
    /// The one that is being read.
    pub file: File,
    pub earlier: Vec<File>,
    /// Each with its file.
    pub processes: Vec<(Process, usize)>,
    /// One whose start is after its end has seen nothing yet.
    pub tracks: Vec<Track>,
}

/// What is known once all is read.
pub struct Settled {
    pub placement: Placement,
    pub duration: Time,
    pub started_unix_ns: u64,
}

impl Default for Places {
    fn default() -> Self {
        Self { file: File::EMPTY, earlier: Vec::new(), processes: Vec::new(), tracks: Vec::new() }
    }
}

impl Places {
    pub fn add_process(&mut self, process: Process) -> Result<ProcessId> {
        limits::check(self.processes.len() as u64 + 1, limits::TRACKS, "the number of processes")?;
        self.processes.push((process, self.earlier.len()));
        Ok(ProcessId(self.processes.len() as u32 - 1))
    }

    pub fn add_track(&mut self, track: Track) -> Result<TrackId> {
        limits::check(self.tracks.len() as u64 + 1, limits::TRACKS, "the number of threads")?;
        self.tracks.push(Track { start: Time::MAX, end: 0, ..track });
        Ok(TrackId(self.tracks.len() as u32 - 1))
    }

    #[inline]
    pub fn see(&mut self, time: Time) {
        (self.file.start, self.file.end) = (self.file.start.min(time), self.file.end.max(time));
    }

    #[inline]
    pub fn cover(&mut self, track: TrackId, time: Time) {
        let track = &mut self.tracks[track.index()];
        (track.start, track.end) = (track.start.min(time), track.end.max(time));
        self.see(time);
    }

    pub fn end_file(&mut self) {
        self.earlier.push(std::mem::replace(&mut self.file, File::EMPTY));
    }

    /// The last time of a track's file, once that has ended.
    pub fn last_time(&self, track: TrackId) -> Time {
        self.earlier[self.processes[self.tracks[track.index()].process.index()].1].end
    }

    /// For each file, its time at which the trace begins.
    fn origins(&self, notes: &mut Notes) -> Vec<i128> {
        let used = || self.earlier.iter().filter(|file| file.start <= file.end);
        let are_dated = used().all(|file| file.wall_clock.is_some());
        let (last_start, first_end) =
            (used().map(|it| it.start).max(), used().map(|it| it.end).min());
        if !are_dated && last_start > first_end.map(|end| end.saturating_add(MAX_GAP)) {
            notes.warn(
                "The files' clocks disagree and give no date, so all are made to begin together.",
            );
            return self.earlier.iter().map(|file| file.start.into()).collect();
        }
        let shift = |file: &File| file.to_unix().filter(|_| are_dated).unwrap_or(0);
        let first = used().map(|file| i128::from(file.start) + shift(file)).min().unwrap_or(0);
        let ends = used().map(|file| i128::from(file.end) + shift(file));
        let starts = used().map(|file| i128::from(file.start) + shift(file));
        if starts.max() > ends.min().map(|end| end + i128::from(SECOND)) {
            notes.warn(
                "Some files begin after others have ended, so they may be of different runs.",
            );
        }
        self.earlier.iter().map(|file| first - shift(file)).collect()
    }

    /// Makes one process of each file that is a rank, unless the file names its own ranks. Returns for
    /// each process the row that stands for it.
    fn join_ranks(&mut self) -> Vec<usize> {
        let mut threads = vec![0; self.processes.len()];
        let tracks = self.tracks.iter().filter(|it| it.start <= it.end && it.kind.is_thread());
        tracks.for_each(|track| threads[track.process.index()] += 1);
        let mut homes = Vec::new();
        for own in self.processes.chunk_by_mut(|(_, a), (_, b)| a == b) {
            let (first, rows) = (homes.len(), homes.len()..homes.len() + own.len());
            let has_ranks = own.iter().any(|(process, _)| process.world.is_some());
            let main = rows.clone().rev().max_by_key(|&row| threads[row]).unwrap_or(first);
            let (process, file) = &mut own[main - first];
            let rank = self.earlier[*file].rank.filter(|_| !has_ranks);
            if let Some(rank) = rank {
                (process.world, process.number) = (Some(0), rank);
            }
            homes.extend(rows.map(|row| rank.map_or(row, |_| main)));
        }
        homes
    }

    /// Fills in the tables, in their order. What saw nothing and is not `needed` is left out.
    pub fn settle(
        mut self,
        needed: impl Iterator<Item = ProcessId>,
        tables: &mut Definitions,
        notes: &mut Notes,
    ) -> Settled {
        let (origins, homes) = (self.origins(notes), self.join_ranks());
        let mut tracks: Vec<_> = self.tracks.into_iter().enumerate().collect();
        let mut placement = Placement {
            tracks: vec![Row::default(); tracks.len()],
            processes: vec![Row::default(); self.processes.len()],
        };
        tracks.retain(|(_, track)| track.start <= track.end);
        let mut used = vec![false; self.processes.len()];
        let owners = tracks.iter().map(|(_, track)| track.process);
        needed.chain(owners).for_each(|process| used[homes[process.index()]] = true);

        let mut processes: Vec<_> = self.processes.into_iter().enumerate().collect();
        processes.retain(|(row, (process, _))| used[*row] || process.world.is_some());
        processes.sort_by_key(|(_, (process, file))| match process.world {
            Some(world) => (None, world, process.number),
            None => (Some(*file), process.number, process.pid),
        });
        let mut next = 0u32;
        for (row, (mut process, file)) in processes {
            process.number =
                if process.world.is_some() { process.number } else { next.max(process.number) };
            next = next.max(process.number.saturating_add(1));
            let id = ProcessId(tables.processes.len() as u32);
            placement.processes[row] = Row { id, origin: origins[file] };
            tables.processes.push(process);
        }
        placement.processes = homes.iter().map(|&home| placement.processes[home]).collect();
        if tables.hosts.is_empty() {
            tables.hosts.push(Host::default());
        }

        tracks.sort_by_key(|(_, it)| {
            (placement.process(it.process).id, !it.kind.is_thread(), it.tid)
        });
        for (row, track) in tracks {
            let process = placement.process(track.process);
            let id = TrackId(tables.tracks.len() as u32);
            placement.tracks[row] = Row { id, origin: process.origin };
            let (start, end) = (process.time(track.start), process.time(track.end));
            tables.tracks.push(Track { process: process.id, start, end, ..track });
        }
        let files = self.earlier.iter().zip(origins).filter(|(file, _)| file.start <= file.end);
        let duration =
            files.clone().map(|(file, origin)| Row { id: (), origin }.time(file.end)).max();
        let mut dates =
            files.filter_map(|(file, origin)| u64::try_from(origin + file.to_unix()?).ok());
        Settled {
            placement,
            duration: duration.unwrap_or(0),
            started_unix_ns: dates.next().unwrap_or(0),
        }
    }
}
