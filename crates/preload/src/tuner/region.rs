//! A session for each parallel region.

use std::cell::Cell;
use std::path::Path;
use std::sync::{Mutex, Once};

use rustc_hash::FxHashMap;
use weftline_policy::now;
use weftline_policy::openmp::{KNOBS, Request};
use weftline_policy::search::{Constraint, Effort, Knob, Range};
use weftline_policy::tuning::{Plan, Session, Trial};
use weftline_recorder as recorder;

use super::runtime::{Runtime, Settings};
use crate::linking::elf;
use crate::openmp::labels::region_label;

/// A trial lasts for as many executions as take this long.
const TRIAL_NS: u64 = 1_000_000;
/// It stops early once it is this many times as slow as the values in use, and has lost so many nanoseconds.
const LOSING: (f64, f64) = (1.3, 100_000.0);
/// The most nanoseconds that handing out a chunk takes.
const CHUNK_NS: f64 = 100.0;
const KINDS: [&str; 4] = ["static", "dynamic", "guided", "auto"];

/// What a call that starts a region says of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Start {
    /// Its outlined function.
    pub body: usize,
    /// Its site in the trace.
    pub site: usize,
    /// Whether it has a `num_threads` clause.
    pub has_team_size: bool,
}

/// A region that the program runs with other settings is another one.
type Key = (Start, Settings);

struct Tuned {
    session: &'static Session,
    /// Which of [`KNOBS`] it has.
    knobs: [bool; 3],
    trial: Option<Open>,
    /// What the last execution had.
    latest: Settings,
}

/// A trial that has not ended.
struct Open {
    trial: Trial,
    settings: Settings,
    /// The time of an execution with the values in use, unless these are those.
    to_beat: Option<f64>,
    /// All its executions so far, and those that are measured.
    all: Effort,
    measured: Effort,
}

/// A region is `None` while it runs, and for good if it has nothing to tune.
static REGIONS: Mutex<Option<FxHashMap<Key, Option<Box<Tuned>>>>> = Mutex::new(None);

thread_local! {
    /// The iterations of the loops with `schedule(runtime)` that this thread has begun.
    static STEERED: Cell<u64> = const { Cell::new(0) };
}

/// Says that this thread begins a loop with `schedule(runtime)`.
pub fn note_runtime_schedule(start: i64, end: i64, step: i64) {
    let iterations = end.wrapping_sub(start).checked_div(step).unwrap_or(0).max(1);
    STEERED.set(STEERED.get().saturating_add(iterations as u64));
}

/// Takes a region out of the table: `Some(None)` if it is new. It never waits, so a fork does no harm.
fn take(key: Key) -> Option<Option<Box<Tuned>>> {
    let mut regions = REGIONS.try_lock().ok()?;
    regions.get_or_insert_default().insert(key, None).map_or(Some(None), |known| known.map(Some))
}

fn put_back(key: Key, region: Box<Tuned>) {
    // Whoever holds the lock now is running, since this thread has had it after any fork.
    if let Ok(mut regions) = REGIONS.lock() {
        regions.get_or_insert_default().insert(key, Some(region));
    }
}

/// One execution of a region, with the settings that the tuner has chosen.
pub struct Execution {
    runtime: &'static Runtime,
    start: Start,
    /// The program's settings.
    own: Settings,
    /// `None` the first time, which shows what can be tuned, and warms the region up.
    trial: Option<(Box<Tuned>, Settings)>,
    began: u64,
}

impl Execution {
    /// To be called just before the region starts. `None` if it is left as it is.
    #[inline]
    pub fn begin(start: Start, runtime: &'static Runtime) -> Option<Box<Self>> {
        super::request().filter(|_| !runtime.is_in_region())?;
        let own = runtime.settings();
        let trial = take((start, own))?.map(|mut tuned| {
            let chosen = tuned.begin(own);
            (tuned, chosen)
        });
        match &trial {
            Some((_, chosen)) => runtime.change(own, *chosen),
            None => STEERED.set(0),
        }
        Some(Box::new(Self { runtime, start, own, trial, began: now() }))
    }

    /// To be called just after it has ended.
    pub fn end(self) {
        let Self { runtime, start, own, trial, began } = self;
        let took = now() - began;
        let tuned = match trial {
            None => super::request()
                .and_then(|it| recorder::unseen(|| Tuned::new(it, start, own, took))),
            Some((mut tuned, chosen)) => {
                runtime.change(chosen, own);
                tuned.end(chosen, took);
                Some(tuned)
            }
        };
        tuned.into_iter().for_each(|tuned| put_back((start, own), tuned));
    }
}

/// The same in every run of one build.
fn name(body: usize) -> String {
    let (path, build_id) = recorder::module_at(body);
    let path = String::from_utf8_lossy(&path).into_owned();
    let build: String = build_id.iter().take(4).map(|byte| format!("{byte:02x}")).collect();
    let (file, offset) =
        (Path::new(&path).file_name().unwrap_or_default(), body - elf::range_around(body).start);
    format!("omp parallel {}+{offset:#x} {build}", file.display()).trim_end().into()
}

/// Leaves out the chunks that cannot win: those whose handing out alone may take half of the region's
/// time, and those too large to give each thread one. `places` are those of the knobs among the values.
fn sensible_chunks(
    own: Settings,
    places: [Option<usize>; 3],
    iterations: f64,
    took: f64,
) -> Constraint {
    Box::new(move |values| {
        let own = [own.threads.into(), f64::from(own.kind) - 1.0, own.chunk.into()];
        let [threads, kind, chunk] =
            [0, 1, 2].map(|it| places[it].map_or(own[it], |at| values[at]));
        let chunks = match KINDS[kind as usize % KINDS.len()] {
            "dynamic" => iterations / chunk.max(1.0),
            "static" if chunk > 0.0 => iterations / chunk,
            _ => 0.0,
        };
        [kind, chunk] == own[1..]
            || (chunks * CHUNK_NS <= took / 2.0 && (chunk <= 1.0 || chunk * threads <= iterations))
    })
}

impl Tuned {
    /// `took` is the time of its first execution.
    fn new(request: &Request, start: Start, own: Settings, took: u64) -> Option<Box<Self>> {
        let [threads, schedule, chunk] = request.tune;
        let is_steered = STEERED.get() > 0 && (1..=KINDS.len() as u32).contains(&own.kind);
        if (schedule || chunk) && !is_steered {
            static SAID: Once = Once::new();
            SAID.call_once(|| {
                recorder::warn(
                    "The schedules of some parallel regions were not tuned, since they were fixed when the \
                     program was compiled. Only loops with schedule(runtime) can be changed.",
                );
            });
        }
        let has_range = !start.has_team_size && own.threads as u64 > request.min_threads;
        let knobs = [threads && has_range, schedule && is_steered, chunk && is_steered];
        let kinds = KINDS.into_iter().take(own.kind.max(3) as usize).map(Into::into);
        let all = [
            (
                Range::Integer(request.min_threads as f64, own.threads.into(), 1.0),
                own.threads.into(),
            ),
            (Range::Choice(kinds.collect()), f64::from(own.kind) - 1.0),
            (Range::PowerOfTwo(1.0, request.max_chunk as f64), own.chunk.into()),
        ];
        let wanted = KNOBS.into_iter().zip(all).zip(knobs).filter(|knob| knob.1);
        let places =
            [0, 1, 2].map(|it| knobs[it].then(|| knobs[..it].iter().filter(|has| **has).count()));
        let plan = Plan {
            constraint: is_steered
                .then(|| sensible_chunks(own, places, STEERED.get() as f64, took as f64)),
            threads: places[0],
            stops_losers: true,
            name: name(start.body),
            context: if start.has_team_size {
                String::new()
            } else {
                format!("{} threads", own.threads)
            },
            label: region_label(start.site),
            knobs: wanted
                .map(|((name, (range, start)), _)| Knob { name: name.into(), range, start })
                .collect(),
            strategy: request.strategy,
            budget: request.budget as usize,
            seed: request.seed,
            history: request.history.clone(),
            ..Plan::default()
        };
        let tuned = || Self { session: plan.open(), knobs, trial: None, latest: own };
        knobs.contains(&true).then(tuned).map(Box::new)
    }

    fn begin(&mut self, mut settings: Settings) -> Settings {
        let open = || {
            let mut room = [0.0; KNOBS.len()];
            let trial = recorder::unseen(|| self.session.begin(&mut room[..self.session.knobs()]));
            let mut values = room.into_iter();
            let [threads, kind, chunk] = self.knobs.map(|has| has.then(|| values.next()).flatten());
            settings.threads = threads.map_or(settings.threads, |threads| threads as i32);
            settings.kind = kind.map_or(settings.kind, |kind| kind as u32 + 1);
            settings.chunk = chunk.map_or(settings.chunk, |chunk| chunk as i32);
            let (all, measured) = Default::default();
            Open { trial, settings, to_beat: self.session.to_beat(trial), all, measured }
        };
        self.trial.get_or_insert_with(open).settings
    }

    fn end(&mut self, settings: Settings, took: u64) {
        let (earlier, time) = (std::mem::replace(&mut self.latest, settings).threads, took as f64);
        let Some(Open { trial, to_beat, all, measured, .. }) = &mut self.trial else { return };
        let is_losing = |Effort { work, time }, least: f64| {
            to_beat
                .is_some_and(|usual| time > LOSING.0 * usual * work && time - usual * work > least)
        };
        *all = Effort { work: all.work + 1.0, time: all.time + time };
        // In a short region, making a team of another size outweighs the work.
        let is_too_small =
            settings.threads < earlier && is_losing(Effort { work: 1.0, time }, TRIAL_NS as f64);
        if earlier != settings.threads && took < 10 * TRIAL_NS && !is_too_small {
            return;
        }
        *measured = Effort { work: measured.work + 1.0, time: measured.time + time };
        if measured.time >= TRIAL_NS as f64 || is_losing(*measured, LOSING.1) {
            recorder::unseen(|| {
                self.session.report_time(*trial, measured.time / measured.work, *all)
            });
            self.trial = None;
        }
    }
}
