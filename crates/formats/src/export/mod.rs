//! The part of a trace that is to be written in another format.
//!
//! A format's module has `write(&Export, &mut dyn Write)`, or `write(&Export, &Path)` for an empty
//! folder. The caller gives the result its final name once it is whole.

mod call_tree;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Mutex;

use weftline_analysis::{Filter, Selection};
use weftline_model::{
    Counter, CounterId, CounterValue, Link, Point, Process, ProcessId, Sample, StackId, Sync, Task,
    Track, TrackId,
};
use weftline_store::{ALL_TIME, Moment, Trace};

pub use self::call_tree::CallPath;
use crate::{Error, Progress, Result};
use weftline_build::{lock, ticker};

/// A trace, and the part of it that the user chose.
pub struct Export<'a> {
    /// The trace.
    pub trace: &'a Trace,
    /// The part.
    pub selection: Selection,
    /// Takes temporary files.
    pub scratch: &'a Path,
    /// Its total is the trace's events. The visiting methods advance it.
    pub progress: &'a dyn Progress,
    left_out: Mutex<BTreeMap<String, u64>>,
}

impl<'a> Export<'a> {
    /// Begins the stage of writing.
    pub fn new(
        trace: &'a Trace,
        filter: &Filter,
        scratch: &'a Path,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        progress.begin("writing", trace.run().events);
        let selection = filter.select(trace)?;
        Ok(Self { trace, selection, scratch, progress, left_out: Mutex::default() })
    }

    /// Refuses a profile, for a `format` that holds only what happens in time.
    pub fn need_timeline(&self, format: &str) -> Result<()> {
        if self.trace.run().profile {
            let why = format!(
                "a profile has no timeline to write as {format}; export it to pprof, tau, csv or parquet"
            );
            return Err(Error::unsupported(why));
        }
        Ok(())
    }

    /// Counts what the format cannot hold, for the user to be told. `kind` is such as "samples".
    pub fn leave_out(&self, kind: &str, count: u64) {
        weftline_build::count_kind(&mut lock(&self.left_out), kind, count);
    }

    /// The sampled time of each track, by stack. A profile's samples have no moments.
    pub(crate) fn sampled_times(&self) -> Result<BTreeMap<TrackId, BTreeMap<StackId, u64>>> {
        let mut times = BTreeMap::<_, BTreeMap<_, u64>>::new();
        let interval =
            if self.trace.run().profile { ALL_TIME } else { self.selection.interval.clone() };
        self.trace.scan_samples(interval, |sample| {
            let sum = times.entry(sample.track).or_default().entry(sample.stack).or_default();
            *sum = sum.saturating_add(sample.weight);
            Ok(())
        })?;
        Ok(times)
    }

    /// Visits the part's samples.
    pub fn samples(&self, mut visit: impl FnMut(Sample) -> Result<()>) -> Result<()> {
        Ok(self.trace.scan_samples(self.selection.interval.clone(), |sample| {
            if self.selection.has_track(sample.track) { Ok(visit(sample)?) } else { Ok(()) }
        })?)
    }

    /// Counts them as left out.
    pub fn leave_out_samples(&self) -> Result<()> {
        let mut samples = 0;
        self.samples(|_| {
            samples += 1;
            Ok(())
        })?;
        self.leave_out("samples", samples);
        Ok(())
    }

    /// What was left out, by kind.
    pub fn left_out(self) -> BTreeMap<String, u64> {
        std::mem::take(&mut lock(&self.left_out))
    }

    /// Visits a track's spans and instants in the order of time, clipped.
    pub fn replay(
        &self,
        track: TrackId,
        mut visit: impl FnMut(Moment) -> Result<()>,
    ) -> Result<()> {
        let mut tick = ticker(self.progress);
        Ok(self.trace.replay_track(track, self.selection.interval.clone(), |moment| {
            tick(
                1 + match moment {
                    Moment::Enter(..) => 0,
                    Moment::Leave(span, _) => span.arguments.len(),
                    Moment::Instant(instant) => instant.arguments.len(),
                },
            );
            Ok(visit(moment)?)
        })?)
    }

    /// Visits the links that have an end in the part, in no useful order. An end outside it is
    /// taken off, and its process is the link's `peer`.
    pub fn links(&self, mut visit: impl FnMut(Link) -> Result<()>) -> Result<()> {
        let (tracks, mut tick) = (self.trace.tracks()?, ticker(self.progress));
        let inside = |end: &Point| self.selection.has_moment(end.track, end.time);
        Ok(self.trace.scan_links(self.selection.interval.clone(), |link| {
            tick(2);
            let (from, to) = (link.from.filter(inside), link.to.filter(inside));
            let lost = [link.from, link.to].into_iter().flatten().find(|end| !inside(end));
            let peer = lost.map(|end| tracks[end.track.index()].process).or(link.peer);
            let (posted, released) = (to.and(link.posted), from.and(link.released));
            match from.or(to) {
                Some(_) => Ok(visit(Link { from, to, peer, posted, released, ..link })?),
                None => Ok(()),
            }
        })?)
    }

    /// Visits the syncs, each with those of its members that lie wholly in the part.
    pub fn syncs(&self, mut visit: impl FnMut(Sync) -> Result<()>) -> Result<()> {
        let (selection, mut tick) = (&self.selection, ticker(self.progress));
        Ok(self.trace.scan_syncs(selection.interval.clone(), |mut sync| {
            tick(sync.members.len());
            sync.members.retain(|member| {
                selection.has_moment(member.track, member.arrived)
                    && selection.interval.contains(&member.left)
            });
            if sync.members.is_empty() { Ok(()) } else { Ok(visit(sync)?) }
        })?)
    }

    /// Visits the tasks that were created in the part, in the order of their ids.
    pub fn tasks(&self, mut visit: impl FnMut(Task) -> Result<()>) -> Result<()> {
        let mut tick = ticker(self.progress);
        Ok(self.trace.scan_tasks(|task| {
            tick(1);
            let inside = self.selection.has_moment(task.created.track, task.created.time);
            if inside { Ok(visit(task)?) } else { Ok(()) }
        })?)
    }

    /// The part's processes.
    pub fn processes(&self) -> Result<impl Iterator<Item = (ProcessId, &'a Process)>> {
        let processes = (0..).map(ProcessId).zip(self.trace.processes()?);
        Ok(processes.filter(|&(id, _)| self.selection.has_process(id)))
    }

    /// Their tracks.
    pub fn tracks(&self) -> Result<impl Iterator<Item = (TrackId, &'a Track)>> {
        let tracks = self.trace.tracks()?;
        Ok(self.selection.tracks().map(|id| (id, &tracks[id.index()])))
    }

    /// What a link is called: its region's name, or else its kind's.
    pub fn name_of(&self, link: &Link) -> Result<&'a str> {
        let regions = self.trace.regions()?;
        Ok(link.region.map_or(link.kind.name(), |region| &regions[region.index()].name))
    }

    /// The counters of the part's processes.
    pub fn counters(&self) -> Result<impl Iterator<Item = (CounterId, &'a Counter)>> {
        let counters = (0..).map(CounterId).zip(self.trace.counters()?);
        Ok(counters.filter(|(_, counter)| self.selection.has_process(counter.process)))
    }

    /// Visits a counter's values in the order of time.
    pub fn values(
        &self,
        counter: CounterId,
        mut visit: impl FnMut(CounterValue) -> Result<()>,
    ) -> Result<()> {
        let mut tick = ticker(self.progress);
        Ok(self.trace.scan_counter(counter, self.selection.interval.clone(), |value| {
            tick(1);
            Ok(visit(value)?)
        })?)
    }
}

/// Shows nanoseconds as microseconds.
pub(crate) struct Microseconds(pub u64);

impl fmt::Display for Microseconds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.0 / 1000, self.0 % 1000) {
            (whole, 0) => write!(out, "{whole}"),
            (whole, rest) => write!(out, "{whole}.{rest:03}"),
        }
    }
}
