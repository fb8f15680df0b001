//! All tasks at once: by start and length, how many were eligible, and the graph of their types.

use once_cell::sync::OnceCell;
use weftline_analysis::{Filter, TaskGraph, TaskTimes};
use weftline_model::Time;
use weftline_store::ALL_TIME;

use super::mix::rounded;
use super::{Criteria, Subject};
use crate::error::{Result, at_most};

const MAX_ROWS: usize = 200;
/// With more tasks than this, the graph is always the whole run's, which is worked out once.
const MAX_REREAD: u64 = 100_000;

/// What takes a pass over all tasks. It is made when it is first needed.
#[derive(Default)]
pub struct TaskCache {
    times: OnceCell<TaskTimes>,
    graph: OnceCell<TaskGraph>,
}

fn times(subject: &Subject) -> Result<&TaskTimes> {
    Ok(subject.tasks.times.get_or_try_init(|| TaskTimes::of(&subject.trace))?)
}

#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    #[serde(default)]
    pub columns: usize,
    #[serde(default)]
    pub rows: usize,
}

replies! {
    pub struct Scatter {
        start: Time,
        /// Of a column.
        width: Time,
        /// The least length of each row, and of one after the last.
        edges: Vec<u64>,
        /// Region, column, row, how many tasks, and the id of the longest.
        dots: Vec<(u32, usize, usize, u64, String)>,
    }

    pub struct Eligible {
        start: Time,
        width: Time,
        /// The mean number of tasks in each column that waited for a thread.
        tasks: Vec<f32>,
    }

    pub struct Graph {
        /// Whether it is of the whole run, whatever was asked.
        whole: bool,
        /// Name, how many tasks, and their time executing and queued.
        types: Vec<(String, u64, Time, Time)>,
        /// Kind, the places of two types, and how many links.
        edges: Vec<(&'static str, usize, usize, u64)>,
    }
}

pub fn scatter(subject: &Subject, criteria: &Criteria, parameters: Parameters) -> Result<Scatter> {
    at_most("rows", parameters.rows as u64, MAX_ROWS as u64)?;
    let trace = &subject.trace;
    let grid = criteria.grid(trace, parameters.columns)?;
    let found = times(subject)?.scatter(grid, parameters.rows, &criteria.regions(trace)?);
    let dots = found
        .dots
        .iter()
        .map(|it| (it.region.0, it.column, it.row, it.count, it.longest.0.to_string()));
    Ok(Scatter { start: grid.start, width: grid.width, dots: dots.collect(), edges: found.edges })
}

pub fn eligible(
    subject: &Subject,
    criteria: &Criteria,
    parameters: Parameters,
) -> Result<Eligible> {
    let grid = criteria.grid(&subject.trace, parameters.columns)?;
    Ok(Eligible {
        start: grid.start,
        width: grid.width,
        tasks: rounded(times(subject)?.eligible(grid)),
    })
}

pub fn graph(subject: &Subject, criteria: &Criteria, _: Parameters) -> Result<Graph> {
    let (trace, interval) = (&subject.trace, criteria.interval()?);
    let whole = interval == ALL_TIME || trace.run().profile || subject.task_count()? > MAX_REREAD;
    let part =
        Filter { start: Some(*interval.start()), end: Some(*interval.end()), processes: None };
    let graph = match whole {
        true => subject.tasks.graph.get_or_try_init(|| TaskGraph::of(trace, &Filter::default()))?,
        false => &TaskGraph::of(trace, &part)?,
    };
    Ok(Graph::of(graph, whole))
}

impl Graph {
    pub fn of(graph: &TaskGraph, whole: bool) -> Self {
        let types =
            graph.types.iter().map(|it| (it.name.clone(), it.calls, it.total_ns, it.queued_ns));
        let edges =
            graph.edges.iter().map(|edge| (edge.kind.name(), edge.from, edge.to, edge.count));
        Self { whole, types: types.collect(), edges: edges.collect() }
    }
}
