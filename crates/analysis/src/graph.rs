//! The task graph by type.

use std::collections::BTreeMap;

use weftline_model::{LabelId, LinkKind, TaskId};
use weftline_store::{ALL_TIME, Result, Trace};

use crate::{Filter, NodeRow, Selection, Summary, TaskTypeRow};

/// Which types of task spawn, wake and feed which, and the program's own tree.
#[derive(Clone, Debug)]
pub struct TaskGraph {
    /// The nodes.
    pub types: Vec<TaskTypeRow>,
    /// The edges between them.
    pub edges: Vec<TypeEdge>,
    /// The tree that the program attached.
    pub tree: Vec<NodeRow>,
}

/// All links of one kind from the tasks of one type to those of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeEdge {
    /// Spawn, dependency or wake.
    pub kind: LinkKind,
    /// The cause's place among the types.
    pub from: usize,
    /// The effect's.
    pub to: usize,
    /// How many there are.
    pub count: u64,
}

impl TaskGraph {
    /// Of the tasks that are spawned in a part of the trace.
    pub fn of(trace: &Trace, filter: &Filter) -> Result<Self> {
        let Summary { tasks, tree, .. } = Summary::without_functions(trace, filter)?;
        let (selection, regions) = (filter.select(trace)?, trace.regions()?);
        let places: BTreeMap<&str, usize> =
            tasks.types.iter().enumerate().map(|(place, row)| (row.name.as_str(), place)).collect();
        let labels = trace.labels()?.iter();
        let places: Vec<_> =
            labels.map(|label| places.get(&*regions[label.region.index()].name)).collect();

        let mut counts = BTreeMap::new();
        each_edge(trace, &selection, |kind, from, to, count| {
            if let Some((&from, &to)) = places[from.index()].zip(places[to.index()]) {
                let sum: &mut u64 = counts.entry((from, to, kind)).or_default();
                *sum = sum.saturating_add(count);
            }
        })?;
        let edges =
            counts.into_iter().map(|((from, to, kind), count)| TypeEdge { kind, from, to, count });
        Ok(Self { edges: edges.collect(), types: tasks.types, tree })
    }
}

fn each_edge(
    trace: &Trace,
    selection: &Selection,
    mut visit: impl FnMut(LinkKind, LabelId, LabelId, u64),
) -> Result<()> {
    for edge in trace.task_edges()?.iter().filter(|edge| selection.has_process(edge.process)) {
        visit(edge.kind, edge.from, edge.to, edge.count);
    }
    let mut labels: Vec<(TaskId, LabelId)> = Vec::new();
    trace.scan_tasks(|task| {
        let wanted = selection.has_moment(task.created.track, task.created.time);
        labels.extend(wanted.then_some((task.id, task.label)));
        Ok(())
    })?;
    labels.sort_unstable();
    let label = |id: Option<TaskId>| {
        let id = id?;
        // Where all tasks are there and are numbered from 1, there is no need to search.
        let guess = labels.get((id.0 as usize).wrapping_sub(1)).filter(|row| row.0 == id);
        let search = || labels.binary_search_by_key(&id, |row| row.0).ok().map(|at| &labels[at]);
        guess.or_else(search).map(|row| row.1)
    };
    let mut count = |kind, from, to| {
        label(from).zip(label(to)).inspect(|&(from, to)| visit(kind, from, to, 1));
        Ok(())
    };
    trace.scan_tasks(|task| count(LinkKind::Spawn, task.parent, Some(task.id)))?;
    trace.scan_links(ALL_TIME, |link| match link.kind {
        LinkKind::Dependency | LinkKind::Wake => count(link.kind, link.from_task, link.to_task),
        _ => Ok(()),
    })
}
