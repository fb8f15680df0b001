//! Turns the model's records into a dump's lines.

use std::collections::BTreeMap;

use weftline_model::{
    Activity, Argument, Communicator, Counter, CounterValue, Group, Host, Instant, Label, LabelId,
    Link, Point, Process, ProcessId, Region, RegionId, Run, Sample, Site, SiteId, Span, Stack,
    StackId, Sync, Task, Time, Track, TrackId, Value,
};
use weftline_store::{Result, Trace};

use super::lines::{Line, Member, Moment, Move, Place, Source, State, TaskRun, Wait};

pub struct Tables<'a> {
    hosts: &'a [Host],
    processes: &'a [Process],
    tracks: &'a [Track],
    regions: &'a [Region],
    sites: &'a [Site],
    labels: &'a [Label],
    keys: &'a [String],
    groups: &'a [Group],
    stacks: &'a [Stack],
}

pub fn run(run: &Run) -> Line<'_> {
    Line::Run {
        command: &run.command,
        job: run.job.as_deref(),
        profile: run.profile,
        started_unix_ns: run.started_unix_ns,
        duration_ns: run.duration,
        complete: run.complete,
        events: run.events,
        dropped_events: run.dropped_events,
        warnings: &run.warnings,
        source: run.source.as_ref(),
        places: run.places.as_ref(),
        scopes: &run.scopes,
    }
}

impl<'a> Tables<'a> {
    pub fn of(trace: &'a Trace) -> Result<Self> {
        Ok(Self {
            hosts: trace.hosts()?,
            processes: trace.processes()?,
            tracks: trace.tracks()?,
            regions: trace.regions()?,
            sites: trace.sites()?,
            labels: trace.labels()?,
            keys: trace.keys()?,
            groups: trace.groups()?,
            stacks: trace.stacks()?,
        })
    }

    fn number(&self, process: ProcessId) -> u32 {
        self.processes[process.index()].number
    }

    fn place(&self, thread: TrackId) -> Place {
        let process = &self.processes[self.tracks[thread.index()].process.index()];
        Place { process: process.number, world: process.world, thread }
    }

    fn moment(&self, track: TrackId, time_ns: Time) -> Moment {
        Moment { place: self.place(track), time_ns }
    }

    fn name(&self, region: RegionId) -> &'a str {
        &self.regions[region.index()].name
    }

    fn source(&self, site: SiteId) -> Source<'a> {
        let Site { function, file, line, module, address, .. } = &self.sites[site.index()];
        Source { function, file, line: *line, module, address: *address }
    }

    /// Its name, and its call site or else the line that declares its region.
    fn label(&self, label: LabelId) -> (&'a str, Option<Source<'a>>) {
        let Label { region, site } = self.labels[label.index()];
        let Region { name, file, line, .. } = &self.regions[region.index()];
        let declared = Source { function: "", file, line: *line, module: "", address: 0 };
        (name, site.map(|site| self.source(site)).or((!file.is_empty()).then_some(declared)))
    }

    fn arguments(&self, arguments: &'a [Argument]) -> BTreeMap<&'a str, &'a Value> {
        let named =
            |argument: &'a Argument| (self.keys[argument.key.index()].as_str(), &argument.value);
        arguments.iter().map(named).collect()
    }

    pub fn process(&self, id: ProcessId) -> Line<'a> {
        let process = &self.processes[id.index()];
        let Process { number, world, pid, complete, dropped_events, ref settings, .. } = *process;
        let (name, host) = (&process.name, &self.hosts[process.host.index()].name);
        Line::Process {
            process: number,
            world,
            name,
            host,
            pid,
            complete,
            dropped_events,
            settings,
        }
    }

    pub fn thread(&self, id: TrackId) -> Line<'a> {
        let Track { ref name, tid, kind, start, end, ref cpus, numa_node, processor_time, .. } =
            self.tracks[id.index()];
        Line::Thread {
            place: self.place(id),
            name,
            tid,
            kind,
            start_ns: start,
            end_ns: end,
            cpus,
            numa_node,
            processor_time,
        }
    }

    pub fn communicator(&self, id: u32, communicator: &'a Communicator) -> Line<'a> {
        let Communicator { ref name, world, group, remote_group } = *communicator;
        let ranks = |group: u32| self.groups[group as usize].ranks().collect();
        Line::Communicator {
            id,
            name,
            world,
            ranks: ranks(group),
            remote_ranks: remote_group.map(ranks),
        }
    }

    pub fn span(&self, span: &'a Span) -> Line<'a> {
        let Span { start, end, lane, finished, resumed, task, .. } = *span;
        let ((name, site), place) = (self.label(span.label), self.place(span.track));
        let arguments = self.arguments(&span.arguments);
        Line::Span {
            name,
            place,
            start_ns: start,
            end_ns: end,
            lane,
            finished,
            resumed,
            site,
            task,
            arguments,
        }
    }

    pub fn instant(&self, instant: &'a Instant) -> Line<'a> {
        let (name, site) = self.label(instant.label);
        let moment = self.moment(instant.track, instant.time);
        Line::Instant { name, moment, site, arguments: self.arguments(&instant.arguments) }
    }

    pub fn link(&self, link: &Link) -> Line<'a> {
        let moment = |point: Point| self.moment(point.track, point.time);
        Line::Link {
            kind: link.kind,
            name: link.region.map(|region| self.name(region)),
            from: link.from.map(moment),
            to: link.to.map(moment),
            peer: link.peer.map(|peer| self.number(peer)),
            bytes: link.bytes,
            tag: link.tag,
            communicator: link.communicator,
            posted_ns: link.posted,
            released_ns: link.released,
            ambiguous: link.ambiguous,
            from_task: link.from_task,
            to_task: link.to_task,
        }
    }

    pub fn sync(&self, sync: &Sync) -> Line<'a> {
        let members = sync.members.iter().map(|member| Member {
            place: self.place(member.track),
            arrived_ns: member.arrived,
            left_ns: member.left,
            sent_bytes: member.sent,
            received_bytes: member.received,
        });
        let Sync { kind, communicator, scope, .. } = *sync;
        let (name, root) = (self.name(sync.region), sync.root.map(|root| self.number(root)));
        Line::Sync { kind, name, communicator, root, scope, members: members.collect() }
    }

    pub fn counter(&self, counter: &'a Counter, value: &CounterValue) -> Line<'a> {
        let Process { number, world, .. } = self.processes[counter.process.index()];
        let (name, unit) = (&counter.name, &counter.unit);
        Line::Counter {
            name,
            unit,
            process: number,
            world,
            time_ns: value.time,
            value: value.value,
        }
    }

    pub fn task(&self, task: &Task) -> Line<'a> {
        let runs = task.runs.iter().map(|run| TaskRun {
            place: self.place(run.track),
            eligible_ns: run.eligible,
            start_ns: run.start,
            end_ns: run.end,
        });
        let states =
            task.states().map(|(state, start_ns, end_ns)| State { state, start_ns, end_ns });
        let (runs, states) = (runs.collect(), states.collect());
        let Task { id, parent, depth, scope, completed, .. } = *task;
        let (name, site) = self.label(task.label);
        let created = self.moment(task.created.track, task.created.time);
        Line::Task { id, name, site, parent, depth, scope, created, completed, runs, states }
    }

    /// The innermost first.
    fn frames(&self, stack: Option<StackId>) -> Vec<Source<'a>> {
        let frames = std::iter::successors(stack, |stack| self.stacks[stack.index()].caller);
        frames.map(|stack| self.source(self.stacks[stack.index()].site)).collect()
    }

    pub fn activity(&self, activity: &Activity) -> Line<'a> {
        let statement = |label: LabelId| {
            let Label { region, site } = self.labels[label.index()];
            (self.name(region), site.map(|site| self.source(site)))
        };
        let moment = |point: Point| self.moment(point.track, point.time);
        let moves = activity.moves.iter().map(|step| {
            let ((name, site), from, to) =
                (statement(step.label), moment(step.from), step.to.map(moment));
            let named = step
                .cargo
                .iter()
                .filter_map(|it| Some((&*self.keys[it.variable?.index()], it.bytes)));
            Move {
                kind: step.kind,
                name,
                site,
                from,
                to,
                bytes: step.bytes(),
                variables: named.collect(),
            }
        });
        let waits = activity.waits.iter().map(|wait| {
            let ((name, site), place) = (statement(wait.label), self.place(wait.start.track));
            Wait { name, site, place, start_ns: wait.start.time, end_ns: wait.end }
        });
        Line::Activity {
            name: activity.name(),
            task: activity.task,
            chain: self.frames(activity.chain).into_iter().rev().collect(),
            moves: moves.collect(),
            waits: waits.collect(),
        }
    }

    pub fn sample(&self, sample: &Sample) -> Line<'a> {
        Line::Sample {
            moment: self.moment(sample.track, sample.time),
            task: sample.task,
            weight_ns: sample.weight,
            stack: self.frames(Some(sample.stack)),
        }
    }
}
