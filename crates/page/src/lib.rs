//! The viewer and a trace as one HTML file, which answers its own questions with no server.
//!
//! A small trace is kept whole. Of a large one the file keeps the longer spans, what the others
//! fill, and the whole run's statistics.

#![forbid(unsafe_code)]

/// Declares what the page holds, from which its TypeScript types are generated.
macro_rules! replies {
    ($($item:item)*) => {$(
        #[derive(Debug, serde::Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

#[cfg(test)]
mod bindings;
mod page;
mod relations;
mod saved;
mod track;

use std::io::Write;

use itertools::Itertools;
use rayon::prelude::*;
use weftline_analysis::{Filter, Summary};
use weftline_model::{CounterId, LabelId, Task, TaskState, Time, TrackId};
use weftline_query::counters::Series;
use weftline_query::entry::Entry;
use weftline_query::links::{Arrow, Point};
use weftline_query::overview::{self, Overview};
use weftline_query::syncs::Sync;
use weftline_query::task::Run;
use weftline_query::text::Text;
use weftline_query::{NoParameters, Result, SourceRoots, Subject};
use weftline_store::{Grid, Trace};

pub(crate) use self::relations::{Related, Tables};
pub(crate) use self::saved::Saved;
#[cfg(test)]
pub(crate) use self::track::KeptSpan;
pub(crate) use self::track::KeptTrack;

/// Why a page cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The trace cannot be read.
    #[error(transparent)]
    Query(#[from] weftline_query::Error),
    /// The page cannot be written.
    #[error(transparent)]
    Write(#[from] std::io::Error),
}

/// What to put in the file.
pub struct Archive<'a> {
    /// The page's title.
    pub name: String,
    /// The part of the trace.
    pub filter: &'a Filter,
    /// Where the source lines that go into it may come from.
    pub sources: SourceRoots,
    /// With more events than this, it keeps a coarser picture of about this many parts.
    pub max_events: u64,
    /// Hears of every few thousand events that are done.
    pub progress: &'a (dyn Fn(u64) + std::marker::Sync),
}

/// What became of it.
pub struct Archived {
    /// Of the part of the trace.
    pub events: u64,
    /// Spans shorter than this may be kept only as a mix. `None` if all is there.
    pub coarse: Option<Time>,
}

replies! {
    /// All that an exported page knows.
    pub(crate) struct Contents {
        overview: Overview,
        start: Time,
        end: Time,
        /// Spans shorter than this may be only in cells. `null` if all is there.
        coarse: Option<Time>,
        /// By label, with no arguments.
        entries: Vec<Entry>,
        /// `null` for one that was not chosen.
        tracks: Vec<Option<KeptTrack>>,
        arrows: Vec<Arrow>,
        /// For each of them, its communicator's row.
        communicators: Vec<Option<u32>>,
        /// With all their members, and their communicators' rows.
        syncs: Vec<(Sync, Option<u32>)>,
        tasks: Vec<KeptTask>,
        counters: Vec<Series>,
        /// By file.
        texts: Vec<(String, Text)>,
        saved: Saved,
    }

    pub(crate) struct KeptTask {
        id: String,
        label: u32,
        parent: Option<String>,
        depth: u32,
        scope: Option<String>,
        created: Point,
        end: Option<Point>,
        /// Waiting, eligible and executing.
        times: [Time; 3],
        runs: Vec<Run>,
    }
}

impl From<&Task> for KeptTask {
    fn from(task: &Task) -> Self {
        use TaskState::{Eligible, Executing, Waiting};
        Self {
            id: task.id.0.to_string(),
            label: task.label.0,
            parent: task.parent.map(|id| id.0.to_string()),
            depth: task.depth,
            scope: task.scope.map(|scope| scope.to_string()),
            created: task.created.into(),
            end: task.end().map(Point::from),
            times: [Waiting, Eligible, Executing].map(|state| task.time_in(state)),
            runs: task.runs.iter().map(Run::from).collect(),
        }
    }
}

impl Archive<'_> {
    /// Writes the page.
    pub fn write(&self, trace: Trace, out: &mut dyn Write) -> Result<Archived, Error> {
        let subject = Subject::new(trace, self.name.clone(), self.sources.clone());
        let (contents, events) = self.gather(&subject)?;
        page::write(&contents, out)?;
        Ok(Archived { events, coarse: contents.coarse })
    }

    fn gather(&self, subject: &Subject) -> Result<(Contents, u64)> {
        let trace = &subject.trace;
        let (selection, events) =
            (self.filter.select(trace)?, Summary::without_functions(trace, self.filter)?.events);
        let (start, end) =
            (*selection.interval.start(), trace.run().duration.min(*selection.interval.end()));
        let budget =
            (events > self.max_events && !trace.run().profile).then_some(self.max_events as usize);
        let share = budget.map(|budget| budget / selection.tracks().count().max(1));
        let builders = (0..trace.tracks()?.len() as u32).into_par_iter().map(TrackId).map(|id| {
            let read = || track::TrackBuilder::of(trace, id, start..=end, share, self.progress);
            selection.has_track(id).then(read).transpose()
        });
        let builders: Vec<_> = builders.collect::<Result<_, _>>()?;
        let coarse =
            budget.map(|_| builders.iter().flatten().map(|it| it.least).max().unwrap_or(0));
        let spans: Vec<_> = builders.iter().flatten().flat_map(|builder| &builder.spans).collect();
        let mut tables = Tables::of(subject, &selection, (start, end), &spans, budget)?;

        let mut tasks = Vec::new();
        if let Some(budget) = budget {
            let ids =
                spans.iter().filter_map(|span| span.task).sorted_unstable().dedup().collect_vec();
            for id in ids.iter().step_by(1 + ids.len() / (1 + budget / 10)) {
                let task = trace.task(*id)?.filter(|it| it.runs.len() <= 100);
                tasks.extend(task.as_ref().map(KeptTask::from));
            }
        } else {
            trace.scan_tasks(|task| {
                let runs = |it: &weftline_model::TaskRun| {
                    selection.has_track(it.track) && it.start <= end && it.end >= start
                };
                let is_chosen = selection.has_moment(task.created.track, task.created.time);
                tasks.extend((is_chosen || task.runs.iter().any(runs)).then(|| (&task).into()));
                Ok(())
            })?;
        }
        let rows = trace.counters()?;
        let counters = (0..).zip(rows).map(|(row, counter)| match budget {
            _ if !selection.has_process(counter.process) => Ok(Series::default()),
            Some(budget) => {
                Series::of(subject, row, Grid::over(&(start..=end), budget / 4 / rows.len()))
            }
            None => Series::whole(subject, CounterId(row), start..=end),
        });
        let labels = (0..trace.labels()?.len() as u32).map(LabelId);
        let entries: Vec<_> =
            labels.map(|it| Entry::describe(subject, it, &[])).collect::<Result<_, _>>()?;
        let tracks =
            builders.into_iter().map(|it| it.map(|it| it.finish(subject, &mut tables)).transpose());
        let tracks = tracks.collect::<Result<_, _>>()?;
        let contents = Contents {
            overview: overview::answer(subject, NoParameters {})?,
            start,
            end,
            coarse,
            texts: saved::texts(subject, &entries)?,
            entries,
            tracks,
            arrows: tables.arrows,
            communicators: tables.communicators,
            syncs: tables.syncs,
            tasks,
            counters: counters.collect::<Result<_, _>>()?,
            saved: Saved::of(subject, self.filter, &selection, coarse.is_some())?,
        };
        Ok((contents, events))
    }
}
