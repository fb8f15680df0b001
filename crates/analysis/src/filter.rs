//! The part of a trace that a question is about.

use std::ops::RangeInclusive;

use weftline_model::{Link, ProcessId, Time, TrackId};
use weftline_store::{ALL_TIME, Interval, Result, Trace};

/// A stretch of time and a set of processes. The default is the whole trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// From when.
    pub start: Option<Time>,
    /// Until when.
    pub end: Option<Time>,
    /// The processes' numbers, in every world.
    pub processes: Option<Vec<RangeInclusive<u32>>>,
}

/// A [`Filter`] as it applies to one trace.
pub struct Selection {
    /// The stretch of time.
    pub interval: Interval,
    /// Whether nothing is left out.
    pub whole: bool,
    processes: Vec<bool>,
    tracks: Vec<bool>,
}

impl Filter {
    /// Applies it to a trace.
    pub fn select(&self, trace: &Trace) -> Result<Selection> {
        let wanted = |number| {
            self.processes.as_ref().is_none_or(|list| list.iter().any(|run| run.contains(&number)))
        };
        let processes: Vec<_> = trace.processes()?.iter().map(|row| wanted(row.number)).collect();
        Ok(Selection {
            interval: self.start.unwrap_or(0)..=self.end.unwrap_or(Time::MAX),
            whole: *self == Self::default(),
            tracks: trace.tracks()?.iter().map(|track| processes[track.process.index()]).collect(),
            processes,
        })
    }
}

impl Selection {
    /// Whether no time is left out.
    pub fn has_all_time(&self) -> bool {
        self.interval == ALL_TIME
    }

    /// Leaves out a track.
    pub fn remove_track(&mut self, track: TrackId) {
        (self.tracks[track.index()], self.whole) = (false, false);
    }

    /// Whether it has this process.
    pub fn has_process(&self, process: ProcessId) -> bool {
        self.processes[process.index()]
    }

    /// Whether it has this track.
    pub fn has_track(&self, track: TrackId) -> bool {
        self.tracks[track.index()]
    }

    /// Its tracks.
    pub fn tracks(&self) -> impl Iterator<Item = TrackId> {
        (0..self.tracks.len() as u32).map(TrackId).filter(|&track| self.has_track(track))
    }

    /// Whether either end of a link is on one of its tracks.
    pub fn has_link(&self, link: &Link) -> bool {
        [link.from, link.to].into_iter().flatten().any(|end| self.has_track(end.track))
    }

    /// Whether it has this moment on this track.
    pub fn has_moment(&self, track: TrackId, time: Time) -> bool {
        self.has_track(track) && self.interval.contains(&time)
    }

    /// How much of its time lies between `start` and `end`.
    pub fn overlap(&self, start: Time, end: Time) -> u64 {
        end.min(*self.interval.end()).saturating_sub(start.max(*self.interval.start()))
    }
}
