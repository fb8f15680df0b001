//! Decides which of a trace's records a selection holds, for the tables and the dump alike.

use std::ops::ControlFlow;

use weftline_analysis::Selection;
use weftline_model::{
    Activity, Counter, CounterId, CounterValue, Link, Sample, Sync, Task, TrackId,
};
use weftline_store::{self as store, Interval, Result, Trace};

#[derive(Clone, Copy)]
pub struct Selected<'a> {
    pub trace: &'a Trace,
    pub selection: &'a Selection,
}

impl<'a> Selected<'a> {
    pub fn interval(self) -> Interval {
        self.selection.interval.clone()
    }

    /// The spans and instants of a track that touch the interval.
    pub fn timeline(
        self,
        track: TrackId,
        visit: impl FnMut(store::Activity) -> Result<()>,
    ) -> Result<()> {
        self.trace.scan_track(track, self.interval(), visit)
    }

    /// The tasks that were created in it.
    pub fn tasks(self, mut visit: impl FnMut(&Task) -> Result<()>) -> Result<()> {
        self.trace.scan_tasks(|task| {
            let wanted = self.selection.has_moment(task.created.track, task.created.time);
            if wanted { visit(&task) } else { Ok(()) }
        })
    }

    /// The activities that were created in it.
    pub fn activities(self, mut visit: impl FnMut(&Activity) -> Result<()>) -> Result<()> {
        let mut visited = Ok(());
        self.trace.scan_activities(self.interval(), |activity| {
            if self.selection.has_moment(activity.created.track, activity.created.time) {
                visited = visit(&activity);
            }
            if visited.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        visited
    }

    /// The links that have an end in it.
    pub fn links(self, mut visit: impl FnMut(&Link) -> Result<()>) -> Result<()> {
        self.trace.scan_links(self.interval(), |link| {
            if self.selection.has_link(&link) { visit(&link) } else { Ok(()) }
        })
    }

    /// The syncs that have a member in it, each with its number among those of the interval.
    pub fn syncs(self, mut visit: impl FnMut(u64, &Sync) -> Result<()>) -> Result<()> {
        let mut number = 0;
        self.trace.scan_syncs(self.interval(), |sync| {
            number += 1;
            let wanted = sync.members.iter().any(|member| self.selection.has_track(member.track));
            if wanted { visit(number, &sync) } else { Ok(()) }
        })
    }

    pub fn counters(self) -> Result<impl Iterator<Item = (CounterId, &'a Counter)>> {
        let counters = (0..).map(CounterId).zip(self.trace.counters()?);
        Ok(counters.filter(move |(_, counter)| self.selection.has_process(counter.process)))
    }

    pub fn counter_values(
        self,
        mut visit: impl FnMut(&'a Counter, CounterValue) -> Result<()>,
    ) -> Result<()> {
        self.counters()?.try_for_each(|(id, counter)| {
            self.trace.scan_counter(id, self.interval(), |value| visit(counter, value))
        })
    }

    pub fn samples(self, mut visit: impl FnMut(&Sample) -> Result<()>) -> Result<()> {
        self.trace.scan_samples(self.interval(), |sample| {
            if self.selection.has_track(sample.track) { visit(&sample) } else { Ok(()) }
        })
    }
}
