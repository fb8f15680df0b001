//! Says why a run was slow, whose fault it was, and what a fix would gain.
//!
//! ```text
//! steps + causes ─▶ graph ─┬▶ delays + spare ─▶ groups ─▶ case ─▶ fixes ─┬▶ findings ─▶ verdict
//!                          ├▶ patterns ──────────────────────────────────┘
//!                          └▶ replay: the critical path, efficiencies, and what-if
//! samples + call paths ─▶ evidence ─▶ functions, which name each culprit
//! ```
//!
//! A long run is cut into `windows`. Each gets a `window_graph`, which goes through all of that, and `sums` adds them up.

mod activities;
mod balance;
mod case;
mod causes;
mod chains;
mod column;
mod coverage;
mod delays;
mod devices;
mod efficiency;
mod episodes;
mod evidence;
mod findings;
mod fixes;
mod functions;
mod graph;
mod groups;
mod idle;
mod iterations;
mod journeys;
mod onward;
mod path;
mod patterns;
mod polls;
mod recurring;
mod replay;
mod saving;
mod semaphores;
mod spare;
mod steps;
mod sums;
mod tasks;
mod threads;
mod timetable;
mod verdict;
mod what_if;
mod window_graph;
mod windows;
mod wording;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::{Point, Reason, Time, TrackId};
use weftline_store::{Alone, Comm, Error, Result, Trace};

pub use self::activities::Code;
pub use self::chains::Parallelism;
pub use self::efficiency::Efficiency;
pub use self::findings::{ChainLink, Culprit, Finding};
pub use self::functions::short_name;
pub use self::idle::IdleRegion;
pub use self::iterations::Iterations;
pub use self::path::{CriticalPath, ProcessShare};
pub use self::replay::Leg;
use self::replay::Reached;
use self::spare::Census;
use self::sums::Sums;
pub use self::tasks::JoinRow;
pub use self::verdict::{Assessment, Verdict};
use self::what_if::Names;
use self::window_graph::{Context, Facts, WindowGraph};
use self::windows::Window;
use crate::{Filter, Selection};

/// All that is found. Field names are the keys of `explain --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The verdict.
    #[serde(flatten)]
    pub assessment: Assessment,
    /// Of the part that was explained.
    pub duration_ns: u64,
    /// How much of that went to starting and stopping MPI, or the places.
    pub start_up_ns: u64,
    /// How long the command took, if that is known and the whole trace is explained.
    pub command_ns: Option<u64>,
    /// `None` where the trace tells of no waits, or has devices and no MPI.
    pub efficiency: Option<Efficiency>,
    /// The passes of the main loop.
    pub iterations: Iterations,
    /// The greatest gain first.
    pub findings: Vec<Finding>,
    /// All waiting that has a cause, by class, the most first.
    pub waits: Vec<Share>,
    /// What decided the run's length.
    pub critical_path: CriticalPath,
    /// `None` without tasks.
    pub tasks: Option<Parallelism>,
    /// Every join that awaited a task.
    pub joins: Vec<JoinRow>,
    /// The costliest first.
    pub idle_regions: Vec<IdleRegion>,
    /// What to know before trusting the rest.
    pub caveats: Vec<String>,
}

/// Some time, and whose it is.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    /// A region, or a class of waiting.
    pub name: String,
    /// The time.
    pub ns: u64,
}

fn process_of(trace: &Trace, track: TrackId) -> Result<u32> {
    Ok(trace.processes()?[trace.tracks()?[track.index()].process.index()].number)
}

/// Such as `rank 3`, `thread 2` or `thread 2 of rank 3`. Threads count from 0 in their process.
fn name_of(trace: &Trace, track: TrackId) -> Result<String> {
    let (tracks, processes) = (trace.tracks()?, trace.processes()?);
    let own = tracks[track.index()].process;
    let (place, process) = (
        tracks[..track.index()].iter().rev().take_while(|it| it.process == own).count(),
        &processes[own.index()],
    );
    let noun = trace.run().places.as_ref().map_or("rank", |places| &places.noun);
    let name = match process.world {
        Some(_) => format!("{noun} {}", process.number),
        None if process.name.is_empty() => format!("process {}", process.number),
        None => format!("process {} ({})", process.number, process.name),
    };
    Ok(match (place, processes.len()) {
        (_, 1) => format!("thread {place}"),
        (0, _) => name,
        _ => format!("thread {place} of {name}"),
    })
}

fn shares(times: BTreeMap<String, u64>) -> Vec<Share> {
    let mut shares: Vec<_> =
        times.into_iter().filter(|it| it.1 > 0).map(|(name, ns)| Share { name, ns }).collect();
    shares.sort_by_key(|share| Reverse(share.ns));
    shares
}

/// Answers further questions about a run that has been explained.
pub struct Explainer {
    selection: Selection,
    /// In the order of time.
    windows: Vec<Window>,
    /// The graph of the only window. Several are read again for each question.
    kept: Option<WindowGraph>,
    names: Names,
}

impl Explainer {
    /// Reads a part of a trace. All processes are followed, and only the chosen ones' waiting counts.
    pub fn of(trace: &Trace, filter: &Filter) -> Result<(Self, Explanation)> {
        Self::collectively(trace, filter, &Alone)?.ok_or(Error::NoSuch("leader"))
    }

    /// The same, called by all ranks of a communicator. Only the leader gets it.
    pub fn collectively(
        trace: &Trace,
        filter: &Filter,
        comm: &dyn Comm,
    ) -> Result<Option<(Self, Explanation)>> {
        let part = graph::part_of(trace, &filter.select(trace)?);
        Self::cut_at(trace, filter, &windows::cuts(trace, part.start, part.end)?, comm)
    }

    /// The same in windows that meet at these times, which rise and lie within the part.
    pub fn cut_at(
        trace: &Trace,
        filter: &Filter,
        cuts: &[Time],
        comm: &dyn Comm,
    ) -> Result<Option<(Self, Explanation)>> {
        let selection = filter.select(trace)?;
        let whole = graph::part_of(trace, &selection);
        let windows = windows::between(&[&[whole.start], cuts, &[whole.end]].concat());
        let mut explainer = Self { selection, windows, kept: None, names: Names::default() };
        // A window may lie wholly in a serial stretch, and must know how many threads the others have.
        let mut census = Census::default();
        if !cuts.is_empty() && spare::may_apply(trace)? {
            explainer.read(trace, comm, |WindowGraph { graph, evidence }, _| {
                if graph.finds_spare {
                    census.add(graph, evidence);
                }
                Ok(())
            })?;
        }
        let (width, mut sums, mut names) = (census.width(), Sums::default(), Names::default());
        explainer.read(trace, comm, |loaded, facts| {
            names.add(trace, loaded)?;
            loaded.explain(trace, facts, width, &mut sums)
        })?;
        let explanation = (comm.rank() == 0).then(|| sums.finish(trace, whole)).transpose()?;
        Ok(explanation.map(|it| (Self { names, ..explainer }, it)))
    }

    /// Visits the windows from the last to the first, and tells each what the later ones need of it.
    fn read(
        &mut self,
        trace: &Trace,
        comm: &dyn Comm,
        mut visit: impl FnMut(&WindowGraph, Facts) -> Result<()>,
    ) -> Result<()> {
        let (mut open, mut awaited) = (Vec::new(), Vec::<Point>::new());
        for window in self.windows.iter_mut().rev() {
            window.open = std::mem::take(&mut open);
            window.awaited = awaited.extract_if(.., |it| it.time >= window.start).collect();
            if let Some((loaded, facts)) = WindowGraph::read(trace, &self.selection, window, comm)?
            {
                visit(&loaded, facts)?;
                open = loaded.graph.open_waits();
                awaited.extend(loaded.graph.earlier_causes());
                self.kept = loaded.graph.is_alone().then_some(loaded);
            }
        }
        Ok(())
    }

    /// Visits some windows again.
    fn revisit<'a>(
        &self,
        trace: &Trace,
        windows: impl Iterator<Item = &'a Window>,
        mut visit: impl FnMut(&WindowGraph, &Window) -> Result<()>,
    ) -> Result<()> {
        if let Some(loaded) = &self.kept {
            return visit(loaded, &self.windows[0]);
        }
        for window in windows {
            WindowGraph::read(trace, &self.selection, window, &Alone)?
                .iter()
                .try_for_each(|it| visit(&it.0, window))?;
        }
        Ok(())
    }

    /// Visits each wait for a message or a collective: when the sending call began, if another
    /// thread's send was late, when the wait ended, and the time lost.
    pub fn each_mpi_wait(
        &self,
        trace: &Trace,
        mut visit: impl FnMut(Option<Point>, Point, u64),
    ) -> Result<()> {
        // For each track, the ends of the wait that goes back into the window before.
        let mut open = BTreeMap::new();
        self.revisit(trace, self.windows.iter().rev(), |WindowGraph { graph, .. }, _| {
            for (track, line) in (0..).map(TrackId).zip(&graph.lines) {
                let later = open.remove(&track);
                for (place, state) in line.wait_states.iter().enumerate() {
                    let (cause, loss) = (line.latest(place), graph.loss(track.index(), place));
                    let own = (
                        Point { track: cause.track, time: cause.time },
                        Point { track, time: state.end },
                    );
                    let (send, end) =
                        later.filter(|_| line.cut_at == Some(state.end)).unwrap_or(own);
                    open.extend((place == 0).then_some((track, (send, end))));
                    if loss > 0
                        && cause.kind <= Reason::EarlyReduce
                        && cause.kind != Reason::Barrier
                    {
                        visit((cause.kind == Reason::LateSender).then_some(send), end, loss);
                    }
                }
            }
            Ok(())
        })
    }

    /// Visits the critical path, from its end to its start.
    pub fn each_leg(&self, trace: &Trace, mut visit: impl FnMut(Leg)) -> Result<()> {
        let mut reached = Reached::default();
        self.revisit(trace, self.windows.iter().rev(), |loaded, _| {
            reached = loaded.graph.critical_path(reached, &mut visit);
            Ok(())
        })
    }
}
