//! Which tables there are.

use arrow_schema::{Field, Schema, SchemaRef};
use weftline_analysis::Selection;
use weftline_model::{Instant, Span, Task};
use weftline_store::{RegionTotals, Result, Trace};

use crate::cell::Row;
use crate::rows::{
    CounterRow, Labelled, LinkRow, MemberRow, ProfileRow, SampleRow, StackRow, ThreadRow,
};
use crate::select::Selected;

/// One kind of thing in a trace, with a row for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// Spans, with the runs of tasks.
    Spans,
    /// Tasks.
    Tasks,
    /// Links of every kind.
    Links,
    /// The links that are messages.
    Messages,
    /// The counters' values.
    Counters,
    /// Instants.
    Instants,
    /// Each member of each collective, barrier and join.
    Collectives,
    /// Each name's calls and times on each thread. A trace without a timeline has them too.
    Profile,
    /// The threads that the other tables give by number.
    Threads,
    /// The samples of call stacks.
    Samples,
    /// The frames of the stacks that spans and samples give by number.
    Stacks,
}

impl Table {
    /// Every table.
    pub const ALL: [Self; 11] = [
        Self::Spans,
        Self::Tasks,
        Self::Links,
        Self::Messages,
        Self::Counters,
        Self::Instants,
        Self::Collectives,
        Self::Profile,
        Self::Threads,
        Self::Samples,
        Self::Stacks,
    ];

    fn describe(self) -> (&'static str, fn(&mut Vec<Field>)) {
        match self {
            Self::Spans => ("spans", Labelled::<Span>::columns),
            Self::Tasks => ("tasks", Labelled::<Task>::columns),
            Self::Links => ("links", LinkRow::columns),
            Self::Messages => ("messages", LinkRow::columns),
            Self::Counters => ("counters", CounterRow::columns),
            Self::Instants => ("instants", Labelled::<Instant>::columns),
            Self::Collectives => ("collectives", MemberRow::columns),
            Self::Profile => ("profile", ProfileRow::columns),
            Self::Threads => ("threads", ThreadRow::columns),
            Self::Samples => ("samples", SampleRow::columns),
            Self::Stacks => ("stacks", StackRow::columns),
        }
    }

    /// What users call it.
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    /// The table that has this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|table| table.name() == name)
    }

    /// Its columns.
    pub fn schema(self) -> SchemaRef {
        let mut fields = Vec::new();
        self.describe().1(&mut fields);
        Schema::new(fields).into()
    }

    /// Roughly how many rows it has, for a progress bar. Only summaries are read, which know
    /// nothing of collectives, of links that are not messages, or of later pieces of spans.
    pub fn estimate(self, trace: &Trace, selection: &Selection) -> Result<u64> {
        let interval = || selection.interval.clone();
        let of_regions = |count: fn(&RegionTotals) -> u64| {
            selection.tracks().try_fold(0, |sum, track| {
                let regions = trace.profile(track, interval())?.regions;
                Ok(regions.values().map(count).fold(sum, u64::saturating_add))
            })
        };
        let part_of = |all: u64| {
            let duration = trace.run().duration;
            let time = selection.overlap(0, duration) as f64 / duration.max(1) as f64;
            let tracks = selection.tracks().count() as f64 / trace.tracks()?.len().max(1) as f64;
            Ok((all as f64 * time * tracks) as u64)
        };
        match self {
            Self::Threads => Ok(selection.tracks().count() as u64),
            Self::Profile => of_regions(|_| 1),
            Self::Stacks => Ok(trace.stacks()?.len() as u64),
            Self::Samples => part_of(trace.run().sampling.as_ref().map_or(0, |it| it.samples)),
            _ if trace.run().profile => Ok(0),
            Self::Collectives => Ok(0),
            Self::Spans => of_regions(|totals| totals.calls),
            Self::Instants => of_regions(|totals| totals.instants),
            Self::Tasks => {
                let rows = trace.task_totals()?.iter();
                part_of(rows.map(|(_, totals)| totals.count).fold(0, u64::saturating_add))
            }
            Self::Links | Self::Messages => {
                let totals = trace.message_totals()?;
                part_of(totals.matched.saturating_add(totals.unmatched))
            }
            Self::Counters => {
                Selected { trace, selection }.counters()?.try_fold(0, |sum, (id, _)| {
                    Ok(trace.counter_statistics(id, interval())?.count.saturating_add(sum))
                })
            }
        }
    }
}
