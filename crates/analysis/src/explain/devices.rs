//! When each device worked, and who waited for it.
//!
//! Traces say which call launched a kernel, but seldom what a sync or a stream waited for. So a wait is
//! taken to end by the device's work that ended last within it.

use std::collections::BTreeMap;

use weftline_model::{Point, ProcessId, Reason, Region, Role, Time, TrackId, TrackKind};
use weftline_store::{Result, Trace};

use super::activities::{CodeRegion, region_of};
use super::column::Column;
use super::graph::Graph;
use super::verdict::TOLERANCE;

/// A kernel begins within this time of what it waited for.
const LATENCY: u64 = 15_000;
/// A launch or an allocation that takes longer than this may have waited.
const BLOCKED: u64 = 100_000;

/// A stretch in which any stream of a device works.
#[derive(Clone, Copy)]
pub struct Busy {
    pub start: Time,
    pub end: Time,
    /// The stream that begins it.
    pub first: TrackId,
}

pub struct Device {
    pub process: ProcessId,
    pub streams: Vec<TrackId>,
    /// In the order of time.
    pub busy: Column<Busy>,
    /// Where each kernel or copy ends, in the order of time.
    pub ends: Column<(Time, TrackId)>,
}

impl Device {
    fn new(process: ProcessId, streams: Vec<TrackId>, graph: &Graph) -> Self {
        let (mut busy, mut ends) = (Column::<Busy>::default(), Column::default());
        for &first in &streams {
            let steps = &graph.lines[first.index()].steps;
            for (_, times) in steps.nodes.iter().zip(steps.times.windows(2)).filter(|it| *it.0 != 0)
            {
                busy.push(Busy { start: times[0], end: times[1], first });
                ends.push((times[1], first));
            }
        }
        ends.sort_unstable();
        busy.sort_unstable_by_key(|it| (it.start, it.first));
        busy.dedup_by(|later, earlier| {
            let overlaps = later.start <= earlier.end;
            earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
            overlaps
        });
        Self { process, streams, busy, ends }
    }

    /// The last end of any work until a time.
    fn last_end(&self, time: Time) -> Option<Point> {
        let ended = &self.ends[..self.ends.partition_point(|it| it.0 <= time)];
        ended.last().map(|&(time, track)| Point { track, time })
    }

    /// Whether a time lies between its first work and its last.
    pub fn is_in_use(&self, time: Time) -> bool {
        self.busy
            .first()
            .zip(self.busy.last())
            .is_some_and(|(first, last)| (first.end..=last.end).contains(&time))
    }

    pub fn is_idle(&self, time: Time) -> bool {
        self.busy
            .get(self.busy.partition_point(|it| it.end <= time))
            .is_none_or(|it| it.start > time)
    }

    /// A kernel that begins long after its launch, and just after another stream's, has waited for that.
    fn add_stream_waits(&self, stream: TrackId, graph: &mut Graph) {
        let line = &graph.lines[stream.index()];
        let launches = line.causes.iter().filter(|it| it.kind == Reason::Dispatch);
        let mut prompt = Column::from_iter(
            launches.filter(|it| it.until - it.time < LATENCY).map(|it| it.until),
        );
        prompt.sort_unstable();
        let idle = line.steps.nodes.iter().zip(line.steps.times.windows(2)).filter(|it| *it.0 == 0);
        let starts = idle.filter(|it| it.1[1] - it.1[0] > LATENCY).map(|it| it.1[1]);
        let starts =
            starts.chain([line.steps.start()]).filter(|it| prompt.binary_search(it).is_err());
        let cause = |time: Time| {
            self.last_end(time).filter(|it| it.track != stream && time - it.time < LATENCY)
        };
        for (cause, time) in Column::from_iter(starts.filter_map(|it| Some((cause(it)?, it)))) {
            graph.add(Reason::Device, cause, Point { track: stream, time });
        }
    }

    /// The work that a call of the host's with this role would have waited for.
    fn awaited(&self, role: Role, start: Time, end: Time) -> Option<Point> {
        let may_block = match role {
            Role::DeviceSync => true,
            Role::Launch => end - start > BLOCKED,
            Role::Setup => end - start > BLOCKED && self.is_idle(end),
            _ => false,
        };
        // A sync that found the device idle would have waited, had the host been faster.
        let has_waited =
            |it: &Point| it.time > start || (role == Role::DeviceSync && self.is_idle(end));
        may_block.then(|| self.last_end(end))?.filter(has_waited)
    }
}

/// Score-P's archives link no launch to its kernel. One that finds its device idle comes from the last launch.
fn add_missing_launches(devices: &[Device], threads: &[usize], graph: &mut Graph) {
    let causes = devices
        .iter()
        .flat_map(|it| &it.streams)
        .flat_map(|it| &graph.lines[it.index()].causes[..]);
    if causes.into_iter().any(|it| it.kind == Reason::Dispatch) {
        return;
    }
    let mut launches = Column::default();
    for &thread in threads {
        let steps = &graph.lines[thread].steps;
        let is_launch = |node| {
            graph.roles.get(graph.activities.code_region(node) as usize) == Some(&Role::Launch)
        };
        let own = steps.nodes.iter().zip(&steps.times[..]).filter(|it| is_launch(*it.0));
        launches.extend(own.map(|it| (*it.1, TrackId(thread as u32))));
    }
    launches.sort_unstable();
    for busy in devices.iter().flat_map(|it| &it.busy[..]) {
        if let Some(&(time, track)) =
            launches[..launches.partition_point(|it| it.0 <= busy.start)].last()
        {
            graph.add(
                Reason::Dispatch,
                Point { track, time },
                Point { track: busy.first, time: busy.start },
            );
        }
    }
}

/// Of several devices, a call has waited for the one whose work ended last.
fn add_host_waits(devices: &[Device], thread: TrackId, graph: &mut Graph) {
    let (steps, mut found) = (&graph.lines[thread.index()].steps, Column::default());
    for (&node, times) in steps.nodes.iter().zip(steps.times.windows(2)) {
        let Some(&role) = graph.roles.get(graph.activities.code_region(node) as usize) else {
            continue;
        };
        let causes = devices.iter().filter_map(|it| it.awaited(role, times[0], times[1]));
        found.extend(causes.max_by_key(|it| it.time).map(|it| (it, times[1])));
    }
    for (cause, time) in found {
        graph.add(Reason::Device, cause, Point { track: thread, time });
    }
}

/// Adds the waits for devices to a graph that has the launches, and returns the devices.
pub fn gather(trace: &Trace, graph: &mut Graph) -> Result<Vec<Device>> {
    let (tracks, mut streams) = (trace.tracks()?, BTreeMap::<_, Vec<_>>::new());
    for (id, track) in (0..).map(TrackId).zip(tracks).filter(|it| it.1.kind == TrackKind::Stream) {
        streams.entry((track.process, &track.device)).or_default().push(id);
    }
    let devices =
        Vec::from_iter(streams.into_iter().map(|(key, own)| Device::new(key.0, own, graph)));
    for own in devices.chunk_by(|a, b| a.process == b.process) {
        let first = tracks.partition_point(|it| it.process < own[0].process);
        let rows = (first..).zip(&tracks[first..]).take_while(|it| it.1.process == own[0].process);
        let threads = Vec::from_iter(rows.filter(|it| it.1.kind.is_thread()).map(|it| it.0));
        add_missing_launches(own, &threads, graph);
        for device in own {
            device.streams.iter().for_each(|&stream| device.add_stream_waits(stream, graph));
        }
        threads.iter().for_each(|&it| add_host_waits(own, TrackId(it as u32), graph));
        mark_threads(trace, &threads, graph)?;
    }
    Ok(devices)
}

/// Marks the threads of a process that launch work, and those that only watch them.
fn mark_threads(trace: &Trace, threads: &[usize], graph: &mut Graph) -> Result<()> {
    let (Graph { lines, roles, activities, .. }, tracks) = (graph, trace.tracks()?);
    let is_launch =
        |node: &u32| roles.get(activities.code_region(*node) as usize) == Some(&Role::Launch);
    let is_operator = |node| match activities.code_regions[activities.code_region(node) as usize] {
        CodeRegion::Span(label) => region_of(trace, label).is_ok_and(Region::is_operator),
        _ => false,
    };
    let (launchers, others): (Vec<usize>, _) =
        threads.iter().partition(|&&it| lines[it].steps.nodes.iter().any(is_launch));
    launchers.iter().for_each(|&it| lines[it].feeds_device = true);
    for thread in others.into_iter().filter(|_| !launchers.is_empty()) {
        let (line, track) = (&mut lines[thread], &tracks[thread]);
        let ran = track
            .processor_time
            .map_or_else(|| line.steps.time_in(is_operator), |it| it.running_ns);
        let computes = ran as f64 > TOLERANCE * (track.end - track.start) as f64;
        line.only_watches = line.causes.is_empty() && !line.works && !computes;
    }
    Ok(())
}

/// Whether there are devices, and each computes for nearly all of the run. The host then cannot matter.
pub fn are_saturated(devices: &[Device], graph: &Graph) -> bool {
    let is_saturated = |device: &Device| {
        let busy: u64 = device.busy.iter().map(|it| it.end - it.start).sum();
        let is_no_kernel = |node| {
            node != 0
                && graph.roles.get(graph.activities.code_region(node) as usize)
                    != Some(&Role::Compute)
        };
        let others: u64 = device
            .streams
            .iter()
            .map(|it| graph.lines[it.index()].steps.time_in(is_no_kernel))
            .sum();
        busy.saturating_sub(others) as f64 >= (1.0 - TOLERANCE) * (graph.end - graph.start) as f64
    };
    !devices.is_empty() && devices.iter().all(is_saturated)
}
