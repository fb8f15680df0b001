//! The processes and tracks of a draft, in the order that the reader met them.

use weftline_model::{Host, Process, ProcessId, Time, Track, TrackId, TrackKind};
use weftline_store::Definitions;

use crate::gather::Placement;
use crate::{Result, limits};

pub struct Places {
    pub processes: Vec<Process>,
    /// One whose start is after its end has seen nothing yet.
    pub tracks: Vec<Track>,
    /// The first and the last time of anything.
    pub extent: (Time, Time),
}

impl Default for Places {
    fn default() -> Self {
        Self { processes: Vec::new(), tracks: Vec::new(), extent: (Time::MAX, 0) }
    }
}

impl Places {
    pub fn add_process(&mut self, process: Process) -> Result<ProcessId> {
        limits::check(self.processes.len() as u64 + 1, limits::TRACKS, "the number of processes")?;
        self.processes.push(process);
        Ok(ProcessId(self.processes.len() as u32 - 1))
    }

    pub fn add_track(&mut self, track: Track) -> Result<TrackId> {
        limits::check(self.tracks.len() as u64 + 1, limits::TRACKS, "the number of threads")?;
        self.tracks.push(Track { start: Time::MAX, end: 0, ..track });
        Ok(TrackId(self.tracks.len() as u32 - 1))
    }

    #[inline]
    pub fn see(&mut self, time: Time) {
        self.extent = (self.extent.0.min(time), self.extent.1.max(time));
    }

    #[inline]
    pub fn cover(&mut self, track: TrackId, time: Time) {
        let track = &mut self.tracks[track.index()];
        (track.start, track.end) = (track.start.min(time), track.end.max(time));
        self.see(time);
    }

    /// Fills in the tables, in their order. What saw nothing and is not `needed` is left out.
    pub fn settle(
        self,
        needed: impl Iterator<Item = ProcessId>,
        tables: &mut Definitions,
    ) -> Placement {
        let mut placement = Placement {
            tracks: vec![TrackId(0); self.tracks.len()],
            processes: vec![ProcessId(0); self.processes.len()],
            origin: self.extent.0.min(self.extent.1),
        };
        let mut tracks: Vec<_> = self.tracks.into_iter().enumerate().collect();
        tracks.retain(|(_, track)| track.start <= track.end);
        let mut used = vec![false; self.processes.len()];
        let owners = tracks.iter().map(|(_, track)| track.process);
        needed.chain(owners).for_each(|process| used[process.index()] = true);

        let mut processes: Vec<_> = self.processes.into_iter().enumerate().collect();
        processes.retain(|(row, process)| used[*row] || process.world.is_some());
        processes.sort_by_key(|(_, process)| match process.world {
            Some(world) => (false, world, process.number),
            None => (true, process.number, process.pid),
        });
        let mut next = 0u32;
        for (row, mut process) in processes {
            process.number =
                if process.world.is_some() { process.number } else { next.max(process.number) };
            next = next.max(process.number.saturating_add(1));
            placement.processes[row] = ProcessId(tables.processes.len() as u32);
            tables.processes.push(process);
        }
        if tables.hosts.is_empty() {
            tables.hosts.push(Host::default());
        }

        tracks.sort_by_key(|(_, track)| {
            (placement.process(track.process), track.kind == TrackKind::Async, track.tid)
        });
        for (row, track) in tracks {
            placement.tracks[row] = TrackId(tables.tracks.len() as u32);
            let (start, end) = (placement.time(track.start), placement.time(track.end));
            tables.tracks.push(Track {
                process: placement.process(track.process),
                start,
                end,
                ..track
            });
        }
        placement
    }
}
