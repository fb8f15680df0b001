//! What each thread is there for, and how much of a core it needs.

use std::collections::BTreeMap;

use rayon::prelude::*;
use weftline_model::{Role, Track, TrackId};
use weftline_store::{ALL_TIME, Interval, Result, Trace};

use super::graph::{Graph, Line};
use super::windows::release_before;
use crate::ThreadTime;

/// A helper is at work for less than one part in this many of its life.
const HELPER: u64 = 20;

fn measure(
    trace: &Trace,
    id: TrackId,
    track: &Track,
    part: &Interval,
    line: &mut Line,
) -> Result<()> {
    let of = |interval: Interval| {
        let life =
            track.end.min(*interval.end()).saturating_sub(track.start.max(*interval.start()));
        Result::Ok(ThreadTime::of(track, life, &trace.profile(id, interval)?, trace.regions()?))
    };
    line.life = of(ALL_TIME)?;
    let is_whole = part.contains(&track.start) && part.contains(&track.end);
    line.time = if is_whole { line.life } else { of(part.clone())? };
    Ok(())
}

impl Line {
    /// The share of a core that it uses while it is not waiting, or 0 if that is not known.
    pub fn intensity(&self) -> f64 {
        self.life.work_ns as f64 / (self.life.total() - self.life.wait_ns).max(1) as f64
    }

    /// As `time`. Processor time is known only for its whole life, so a part is taken to have its share.
    pub fn likely_time(&self) -> ThreadTime {
        let rest = |it: ThreadTime| it.work_ns + it.preempted_ns + it.unknown_ns;
        let part = |ns: u64| {
            (u128::from(ns) * u128::from(rest(self.time)) / u128::from(rest(self.life).max(1)))
                as u64
        };
        let ThreadTime { work_ns, preempted_ns, unknown_ns, .. } = self.life;
        ThreadTime {
            work_ns: part(work_ns),
            preempted_ns: part(preempted_ns),
            unknown_ns: part(unknown_ns),
            ..self.time
        }
    }

    /// How much of its life the graph has.
    pub fn share(&self) -> f64 {
        self.time.total() as f64 / self.life.total().max(1) as f64
    }

    /// Whether it is among those who do the program's work.
    pub fn takes_part(&self) -> bool {
        self.counts && !self.is_helper && !self.only_watches && !self.steps.nodes.is_empty()
    }
}

impl Graph {
    /// Finds the threads' times, the helpers among them, and their cores.
    pub fn measure_threads(&mut self, trace: &Trace) -> Result<()> {
        let (tracks, part, activities) = (trace.tracks()?, self.start..=self.end, &self.activities);
        let is_alone = self.is_alone();
        let has_polls = self.roles.contains(&Role::Poll);
        let nodes = 0..activities.nodes.len() as u32;
        let active = Vec::from_iter(nodes.map(|node| !self.can_wait_in(node)));
        let is_active = |node: u32| active[node as usize];
        let lines = self.lines.par_iter_mut().zip(tracks).enumerate();
        lines.filter(|(_, (line, _))| line.counts && !line.steps.nodes.is_empty()).try_for_each(
            |(id, (line, track))| {
                let (steps, may_park) =
                    (&line.steps, !line.works && activities.parks.contains(&true));
                let parked =
                    if may_park { steps.time_in(|node| activities.is_parked(node)) } else { 0 };
                let life = steps.end() - steps.start();
                let overdue = (0..line.wait_states.len()).filter_map(|state| line.overdue(state));
                let overdue: u64 = overdue.map(|(from, until)| until - from).sum();
                let share = life as f64 / (track.end - track.start).max(1) as f64;
                let ready = track.processor_time.map(|it| it.ready_ns as f64 * share);
                line.is_held_back =
                    ready.is_some_and(|it| overdue as f64 / 2.0 > it) && overdue > life / HELPER;
                line.is_helper = life - parked < life / HELPER && !line.is_held_back;
                if !is_alone {
                    release_before(trace, TrackId(id as u32));
                }
                measure(trace, TrackId(id as u32), track, &part, line)?;
                if has_polls {
                    line.between_polls =
                        line.likely_time().work_ns.saturating_sub(line.steps.time_in(is_active));
                }
                Result::Ok(())
            },
        )?;

        let (mut rest, mut cpus) = (&mut self.lines[..], BTreeMap::<_, Vec<_>>::new());
        for own in tracks.chunk_by(|a, b| a.process == b.process) {
            let lines;
            (lines, rest) = rest.split_at_mut(own.len());
            // Beside threads that compute, one that mostly sleeps is a timer or a monitor.
            let most = lines.iter().map(|line| line.life.work_ns).max().unwrap_or(0);
            for (line, track) in lines.iter_mut().zip(own) {
                let ThreadTime { work_ns, io_ns, sleep_ns, unknown_ns, .. } = line.life;
                let life = line.life.total();
                line.is_helper |= !line.works
                    && !line.feeds_device
                    && most > life / 4
                    && work_ns + io_ns < life / HELPER
                    && sleep_ns + unknown_ns > life / 2;
                let host = trace.processes()?[track.process.index()].host;
                cpus.entry(host).or_default().extend(&track.cpus);
            }
        }
        let cores: u64 = cpus.values_mut().map(|it| crate::capacity::count(it)).sum();
        self.cores = if cores == 0 { f64::INFINITY } else { cores as f64 };
        Ok(())
    }
}
