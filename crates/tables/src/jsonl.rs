//! Every record of a trace as JSON Lines, for `weftline dump`. Each line stands alone: names are
//! spelt out, and processes have their numbers.
//!
//! It reads the trace as the tables do. Where a row is flat, a line keeps the record's lists.

#![allow(non_camel_case_types, reason = "in `object!`, each key also names its value's type")]

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::iter::successors;

use serde::Serialize;
use weftline_analysis::Selection;
use weftline_model::{
    Activity, Counter, CounterValue, Instant, Link, Point, ProcessId, Sample, Span, Stack, StackId,
    Sync, Task,
};
use weftline_store::{self as store, Result, Trace};

use crate::cell::Arguments;
use crate::lookup::{Entry, Lookup, Source};
use crate::select::Selected;

/// Makes a value that serialises as an object with these keys, in this order. A `#[flat]` value
/// gives its own keys in place of that one, and gives none if it is `None`.
macro_rules! object {
    ($($(#[flat$($flat:tt)?])? $key:ident $(: $value:expr)?),* $(,)?) => {{
        #[derive(Serialize)]
        struct Object<$($key),*> {
            $($(#[serde(flatten$($flat)?)])? $key: $key,)*
        }
        Object { $($key $(: $value)?),* }
    }};
}

struct Lines<'a, W> {
    lookup: Lookup<'a>,
    stacks: &'a [Stack],
    out: W,
}

/// Writes the selected records.
pub fn write(trace: &Trace, selection: &Selection, out: impl Write) -> Result<()> {
    let mut lines = Lines { lookup: Lookup::of(trace)?, stacks: trace.stacks()?, out };
    let selected = Selected { trace, selection };
    lines.definitions(selected)?;
    for track in selection.tracks() {
        selected.timeline(track, |event| match &event {
            store::Activity::Span(span) => lines.span(span),
            store::Activity::Instant(instant) => lines.instant(instant),
        })?;
    }
    selected.links(|link| lines.link(link))?;
    selected.syncs(|_, sync| lines.sync(sync))?;
    selected.counter_values(|counter, at| lines.counter(counter, at))?;
    selected.tasks(|task| lines.task(task))?;
    selected.activities(|activity| lines.activity(activity))?;
    selected.samples(|sample| lines.sample(sample))
}

impl<'a, W: Write> Lines<'a, W> {
    fn put(&mut self, kind: &str, record: impl Serialize) -> Result<()> {
        let line = object! { r#type: kind, #[flat] record };
        serde_json::to_writer(&mut self.out, &line).map_err(io::Error::from)?;
        Ok(self.out.write_all(b"\n")?)
    }

    fn moment(&self, Point { track, time }: Point) -> impl Serialize + use<W> {
        object! { #[flat] location: self.lookup.location(track), time_ns: time }
    }

    /// The innermost comes first.
    fn frames(&self, stack: Option<StackId>) -> Vec<Source<'a>> {
        let frames = successors(stack, |stack| self.stacks[stack.index()].caller);
        frames.map(|stack| self.lookup.site(self.stacks[stack.index()].site)).collect()
    }

    /// The run, and its processes, threads, regions and communicators.
    fn definitions(&mut self, Selected { trace, selection }: Selected) -> Result<()> {
        let (run, groups) = (trace.run(), trace.groups()?);
        let line = object! {
            command: &run.command, job: &run.job, profile: run.profile,
            started_unix_ns: run.started_unix_ns, duration_ns: run.duration,
            complete: run.complete, events: run.events, dropped_events: run.dropped_events,
            warnings: &run.warnings, source: &run.source, places: &run.places, scopes: &run.scopes,
        };
        self.put("run", line)?;
        let processes = (0..).map(ProcessId).zip(trace.processes()?);
        for (_, it) in processes.filter(|(id, _)| selection.has_process(*id)) {
            let line = object! {
                process: it.number, world: it.world, name: &it.name,
                host: &self.lookup.hosts[it.host.index()].name, pid: it.pid,
                complete: it.complete, dropped_events: it.dropped_events, settings: &it.settings,
            };
            self.put("process", line)?;
        }
        for id in selection.tracks() {
            let it = &trace.tracks()?[id.index()];
            let line = object! {
                #[flat] location: self.lookup.location(id),
                name: &it.name, tid: it.tid, kind: it.kind, start_ns: it.start, end_ns: it.end,
                cpus: &it.cpus, numa_node: it.numa_node,
                #[flat] time: it.processor_time.map(|processor_time| object! { processor_time }),
            };
            self.put("thread", line)?;
        }
        trace.regions()?.iter().try_for_each(|region| self.put("region", region))?;
        let ranks = |group: u32| Vec::from_iter(groups[group as usize].ranks());
        trace.communicators()?.iter().enumerate().try_for_each(|(id, it)| {
            let line = object! {
                id, name: &it.name, world: it.world,
                ranks: ranks(it.group), remote_ranks: it.remote_group.map(ranks),
            };
            self.put("communicator", line)
        })
    }

    fn span(&mut self, span: &Span) -> Result<()> {
        let entry = self.lookup.entry(span.label);
        let arguments = Arguments::of(self.lookup.keys, &span.arguments);
        let line = object! {
            name: &entry.region.name,
            #[flat] location: self.lookup.location(span.track),
            start_ns: span.start, end_ns: span.end, lane: span.lane, finished: span.finished,
            #[flat] resumed: span.resumed.then_some(object! { resumed: true }),
            site: entry.source(),
            #[flat] stack: self.lookup.path(span.label).map(|path| object! { stack: self.frames(Some(path)) }),
            #[flat] task: span.task.map(|task| object! { task }),
            #[flat] arguments: arguments.map(|arguments| object! { arguments }),
        };
        self.put("span", line)
    }

    fn instant(&mut self, instant: &Instant) -> Result<()> {
        let entry = self.lookup.entry(instant.label);
        let arguments = Arguments::of(self.lookup.keys, &instant.arguments);
        let line = object! {
            name: &entry.region.name,
            #[flat] location: self.lookup.location(instant.track),
            time_ns: instant.time, site: entry.source(),
            #[flat] arguments: arguments.map(|arguments| object! { arguments }),
        };
        self.put("instant", line)
    }

    fn link(&mut self, link: &Link) -> Result<()> {
        let line = object! {
            kind: link.kind, name: link.region.map(|region| self.lookup.name(region)),
            from: link.from.map(|end| self.moment(end)), to: link.to.map(|end| self.moment(end)),
            peer: link.peer.map(|peer| self.lookup.number(peer)),
            bytes: link.bytes, tag: link.tag, communicator: link.communicator,
            posted_ns: link.posted, released_ns: link.released, ambiguous: link.ambiguous,
            #[flat] from_task: link.from_task.map(|from_task| object! { from_task }),
            #[flat] to_task: link.to_task.map(|to_task| object! { to_task }),
        };
        self.put("link", line)
    }

    fn sync(&mut self, sync: &Sync) -> Result<()> {
        let members = sync.members.iter().map(|it| {
            object! {
                #[flat] location: self.lookup.location(it.track),
                arrived_ns: it.arrived, left_ns: it.left,
                sent_bytes: it.sent, received_bytes: it.received,
            }
        });
        let line = object! {
            kind: sync.kind, name: self.lookup.name(sync.region), communicator: sync.communicator,
            root: sync.root.map(|root| self.lookup.number(root)),
            #[flat] scope: sync.scope.map(|scope| object! { scope }),
            members: Vec::from_iter(members),
        };
        self.put("sync", line)
    }

    fn counter(&mut self, counter: &Counter, reading: CounterValue) -> Result<()> {
        let process = &self.lookup.processes[counter.process.index()];
        let line = object! {
            name: &counter.name, unit: &counter.unit, process: process.number, world: process.world,
            time_ns: reading.time, value: reading.value,
        };
        self.put("counter", line)
    }

    fn task(&mut self, task: &Task) -> Result<()> {
        let entry = self.lookup.entry(task.label);
        let runs = task.runs.iter().map(|run| {
            object! {
                #[flat] location: self.lookup.location(run.track),
                eligible_ns: run.eligible, start_ns: run.start, end_ns: run.end,
            }
        });
        let states =
            task.states().map(|(state, start_ns, end_ns)| object! { state, start_ns, end_ns });
        let line = object! {
            id: task.id, name: &entry.region.name, site: entry.source(),
            parent: task.parent, depth: task.depth, scope: task.scope,
            created: self.moment(task.created), completed: task.completed,
            runs: Vec::from_iter(runs), states: Vec::from_iter(states),
        };
        self.put("task", line)
    }

    fn activity(&mut self, activity: &Activity) -> Result<()> {
        let moves = activity.moves.iter().map(|step| {
            let Entry { region, call_site } = self.lookup.entry(step.label);
            let payload = step.payloads.iter();
            let named =
                payload.filter_map(|it| Some((&self.lookup.keys[it.variable?.index()], it.bytes)));
            object! {
                kind: step.kind, name: &region.name, site: call_site,
                from: self.moment(step.from), to: step.to.map(|end| self.moment(end)),
                bytes: step.bytes(), variables: BTreeMap::from_iter(named),
            }
        });
        let waits = activity.waits.iter().map(|wait| {
            let Entry { region, call_site } = self.lookup.entry(wait.label);
            object! {
                name: &region.name, site: call_site,
                #[flat] location: self.lookup.location(wait.start.track),
                start_ns: wait.start.time, end_ns: wait.end,
            }
        });
        let line = object! {
            name: activity.name(), task: activity.task,
            chain: Vec::from_iter(self.frames(activity.chain).into_iter().rev()),
            moves: Vec::from_iter(moves), waits: Vec::from_iter(waits),
        };
        self.put("activity", line)
    }

    fn sample(&mut self, sample: &Sample) -> Result<()> {
        let line = object! {
            #[flat] location: self.lookup.location(sample.track),
            time_ns: sample.time, task: sample.task, weight_ns: sample.weight,
            stack: self.frames(Some(sample.stack)),
        };
        self.put("sample", line)
    }
}
