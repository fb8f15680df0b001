//! What the page needs before it can draw: the run, and its processes, tracks and regions.

use std::collections::{HashMap, HashSet};

use weftline_analysis::{ClockRow, Stuck};
use weftline_model::{self as model, Time};
use weftline_store::Trace;

use super::tiles::MAX_LANES;
use super::{NoParameters, Subject};
use crate::error::Result;

const MAX_COMMUNICATORS: usize = 1000;
const MAX_STUCK: usize = 5;
const MAX_TUNINGS: usize = 1000;

replies! {
    pub struct Overview {
        name: String,
        command: Vec<String>,
        /// The batch job's id.
        job: Option<String>,
        /// Whether `run --profile` kept only statistics, so that there is no timeline.
        statistics_only: bool,
        /// Whether its source counts how often a region was entered.
        counts_calls: bool,
        /// Whether it records any of its threads' waits.
        tells_waits: bool,
        duration: Time,
        complete: bool,
        events: u64,
        dropped_events: u64,
        tasks: u64,
        /// Whether it has samples of call stacks.
        sampled: bool,
        /// Its places, if its language has them.
        places: Option<Places>,
        /// The text of each scope that chose its events.
        scopes: Vec<String>,
        warnings: Vec<String>,
        /// Sentences about who was waiting for whom at the end.
        stuck: Vec<String>,
        /// A sentence about the clocks, if there are several.
        clocks: Option<String>,
        /// The other tool's file that it was read from.
        source: Option<Source>,
        processes: Vec<Process>,
        tracks: Vec<Track>,
        regions: Vec<Region>,
        counters: Vec<Counter>,
        /// The names of the first thousand.
        communicators: Vec<String>,
        /// The first thousand.
        tunings: Vec<Tuning>,
    }

    pub struct Tuning {
        title: String,
        process: u32,
        settled: bool,
        set_point: Option<f64>,
        /// How many times as good the chosen values are as the program's own.
        gain: Option<f64>,
        /// The nanoseconds that it gained over the whole run, and their uncertainty.
        net: Option<(f64, f64)>,
        /// The same as shares of what the program's own values would have taken.
        net_share: Option<(f64, f64)>,
        /// The row of its objective's counter.
        objective: Option<usize>,
        knobs: Vec<Knob>,
    }

    pub struct Knob {
        name: String,
        /// The row of its counter.
        counter: Option<usize>,
        start: f64,
        chosen: f64,
        /// The names of the values 0, 1 and so on, if they have any.
        choices: Vec<String>,
    }

    pub struct Places {
        /// Such as `place` or `locale`.
        noun: String,
        count: u32,
        /// Whether the runtime tells when an activity is blocked, and what awaits it.
        tells_waits: bool,
    }

    pub struct Counter {
        name: String,
        unit: String,
        process: u32,
    }

    pub struct Source {
        format: String,
        /// Kinds of records that are not in the trace, with their counts.
        skipped: Vec<(String, u64)>,
        /// The same for those that broke the format's rules and were kept.
        repaired: Vec<(String, u64)>,
    }

    pub struct Process {
        /// Its rank, where it has a world.
        number: u32,
        world: Option<u32>,
        name: String,
        host: String,
        pid: u32,
        complete: bool,
        /// The names and values of the variables that bear on its speed.
        settings: Vec<(String, String)>,
    }

    pub struct Track {
        process: u32,
        name: String,
        tid: u32,
        start: Time,
        end: Time,
        /// The lanes that tiles hold.
        lanes: u32,
        /// The deeper lanes that tiles leave out.
        omitted_lanes: u32,
        /// Whether it exists to run tasks, and so is idle when it is in no state.
        worker: bool,
        /// False for a row of work that is bound to no thread, or of a device.
        thread: bool,
        /// The processors that it could run on, as ranges with both ends.
        cpus: Vec<(u32, u32)>,
        numa_node: Option<u32>,
    }

    pub struct Region {
        name: String,
        category: &'static str,
        waits: bool,
        /// The user's choice, as 0xRRGGBB.
        colour: Option<u32>,
        /// Whether it is a type of task.
        task: bool,
    }
}

pub fn answer(subject: &Subject, _: NoParameters) -> Result<Overview> {
    let trace = &subject.trace;
    let (run, hosts) = (trace.run(), trace.hosts()?);
    let processes = trace.processes()?.iter().map(|process| Process {
        number: process.number,
        world: process.world,
        name: process.name.clone(),
        host: hosts.get(process.host.index()).map(|host| host.name.clone()).unwrap_or_default(),
        pid: process.pid,
        complete: process.complete,
        settings: process.settings.clone().into_iter().collect(),
    });
    let tracks = trace.tracks()?.iter().map(|track| Track {
        process: track.process.0,
        name: track.name.clone(),
        tid: track.tid,
        start: track.start,
        end: track.end,
        lanes: track.lanes.min(MAX_LANES),
        omitted_lanes: track.lanes.saturating_sub(MAX_LANES),
        worker: track.kind.idles(),
        thread: track.kind.is_thread(),
        cpus: track.cpus.clone(),
        numa_node: track.numa_node,
    });
    let (labels, totals) = (trace.labels()?, trace.task_totals()?);
    let types: HashSet<_> =
        totals.iter().map(|(kind, _)| labels[kind.label.index()].region.index()).collect();
    let regions = trace.regions()?.iter().enumerate().map(|(row, region)| Region {
        name: region.name.clone(),
        category: region.category.name(),
        waits: region.waits,
        colour: region.colour,
        task: types.contains(&row),
    });
    let counters = trace.counters()?.iter().map(|counter| Counter {
        name: counter.name.clone(),
        unit: counter.unit.clone(),
        process: counter.process.0,
    });
    let communicators = trace.communicators()?.iter().take(MAX_COMMUNICATORS);
    Ok(Overview {
        name: subject.name.clone(),
        command: run.command.clone(),
        job: run.job.clone(),
        statistics_only: run.profile,
        counts_calls: trace.abilities()?.calls,
        tells_waits: trace.abilities()?.waits,
        duration: run.duration,
        complete: run.complete,
        events: run.events,
        dropped_events: run.dropped_events,
        tasks: subject.task_count()?,
        sampled: subject.trace.has_samples(),
        places: run.places.clone().map(|it| Places {
            noun: it.noun,
            count: it.count,
            tells_waits: it.tells_waits,
        }),
        scopes: run.scopes.clone(),
        warnings: run.warnings.clone(),
        stuck: Stuck::of(trace)?.sentences().take(MAX_STUCK).collect(),
        clocks: ClockRow::sentence(&ClockRow::all(trace)?),
        source: run.source.clone().map(|source| Source {
            format: source.format,
            skipped: source.skipped.into_iter().collect(),
            repaired: source.repaired.into_iter().collect(),
        }),
        processes: processes.collect(),
        tracks: tracks.collect(),
        regions: regions.collect(),
        counters: counters.collect(),
        communicators: communicators.map(|it| it.name.clone()).collect(),
        tunings: tunings(trace)?,
    })
}

fn tunings(trace: &Trace) -> Result<Vec<Tuning>> {
    let counters = trace.counters()?.iter().enumerate();
    let rows: HashMap<_, _> =
        counters.map(|(row, it)| ((it.process, it.name.as_str()), row)).collect();
    let tuning = |tuning: &model::Tuning| {
        let counter =
            |name: &str| rows.get(&(tuning.process, tuning.counter(name).as_str())).copied();
        let knob = |model::Knob { name, start, chosen, choices }| Knob {
            counter: counter(&name),
            name,
            start,
            chosen,
            choices,
        };
        Tuning {
            title: model::Tuning::title(&tuning.name, &tuning.context),
            process: tuning.process.0,
            settled: tuning.settled,
            set_point: tuning.set_point,
            gain: tuning.gain(),
            net: tuning.net.and_then(|it| it.times()).map(|it| (it.0 as f64, it.1 as f64)),
            net_share: tuning.net.and_then(|it| it.shares()),
            objective: counter(model::Tuning::OBJECTIVE),
            knobs: tuning.knobs.iter().cloned().map(knob).collect(),
        }
    };
    Ok(trace.tunings()?.iter().take(MAX_TUNINGS).map(tuning).collect())
}
