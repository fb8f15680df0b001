//! The parameters that say which events a statistic is about.

use serde::Deserialize;
use weftline_analysis::{Events, Filter, Selection};
use weftline_model::{CommunicatorId, ProcessId, Time, TrackId};
use weftline_store::{
    self as store, Grid, Interval, MessageFilter, MessageQuery, SpanQuery, Trace,
};

use crate::MAX_TIME;
use crate::error::{Result, at_most, bad};
use crate::list::{List, check_row};

pub const MAX_COLUMNS: usize = 4096;

/// Every statistic takes these beside its own parameters. What is left out limits nothing.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Criteria {
    pub start: Option<Time>,
    pub end: Option<Time>,
    /// The tracks whose spans do not count.
    pub hide: List,
    /// The regions that count.
    pub states: Option<List>,
    pub measure: Measure,
    /// The least and greatest value of that measure.
    pub low: Option<u64>,
    pub high: Option<u64>,
    pub communicator: Option<u32>,
    pub tag: Option<u64>,
    /// The least and greatest size of a message.
    pub least: Option<u64>,
    pub most: Option<u64>,
    /// The sending and the receiving process.
    pub from: Option<u32>,
    pub to: Option<u32>,
}

/// Duration is of spans, and the others are of messages.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    #[default]
    Duration,
    Size,
    Latency,
    Bandwidth,
}

/// Columns from one time to another.
pub(crate) fn grid(start: Time, end: Time, columns: usize) -> Result<Grid> {
    at_most("end", end, MAX_TIME)?;
    at_most("start", start, end)?;
    at_most("columns", columns as u64, MAX_COLUMNS as u64)?;
    Ok(Grid::over(&(start..=end), columns))
}

/// `name` is that of the parameter that gives the least.
fn between(name: &str, least: Option<u64>, most: Option<u64>) -> Result<Interval> {
    let (least, most) = (least.unwrap_or(0), most.unwrap_or(u64::MAX));
    at_most(name, least, most).map(|()| least..=most)
}

impl Criteria {
    /// The names of its fields.
    pub const NAMES: &str =
        "start end hide states measure low high communicator tag least most from to";

    pub(crate) fn interval(&self) -> Result<Interval> {
        between("start", self.start, self.end)
    }

    /// Over its interval, which ends with the trace if it has no end.
    pub(crate) fn grid(&self, trace: &Trace, columns: usize) -> Result<Grid> {
        grid(self.start.unwrap_or(0), self.end.unwrap_or(trace.run().duration), columns)
    }

    pub(crate) fn selection(&self, trace: &Trace) -> Result<Selection> {
        let mut selection = Filter::default().select(trace)?;
        selection.interval = self.interval()?;
        for row in self.hide.rows("hide", trace.tracks()?.len(), usize::MAX)? {
            selection.remove_track(TrackId(row));
        }
        Ok(selection)
    }

    pub(crate) fn tracks(&self, trace: &Trace) -> Result<Vec<TrackId>> {
        Ok(self.selection(trace)?.tracks().collect())
    }

    pub(crate) fn regions(&self, trace: &Trace) -> Result<Vec<bool>> {
        let rows = trace.regions()?.len();
        self.states.as_ref().map_or(Ok(vec![true; rows]), |list| list.members("states", rows))
    }

    pub(crate) fn filter(&self, trace: &Trace) -> Result<MessageFilter> {
        let rows = trace.communicators()?.len();
        let communicator = |row| check_row("communicator", row, rows).map(CommunicatorId);
        Ok(MessageFilter {
            communicator: self.communicator.map(communicator).transpose()?,
            tag: self.tag,
            sizes: between("least", self.least, self.most)?,
        })
    }

    pub(crate) fn events(&self, trace: &Trace, instants: bool) -> Result<Events> {
        let (times, values) = (self.interval()?, between("low", self.low, self.high)?);
        let measure = match self.measure {
            Measure::Duration => {
                let regions = self.regions(trace)?;
                let query = SpanQuery { regions, ends: times, lengths: values, instants };
                return Ok(Events::Spans(self.tracks(trace)?, query));
            }
            Measure::Size => store::Measure::Size,
            Measure::Latency => store::Measure::Latency,
            Measure::Bandwidth => store::Measure::Bandwidth,
        };
        let rows = trace.processes()?.len();
        let process = |name, row| check_row(name, row, rows).map(ProcessId);
        let pair = match (self.from, self.to) {
            (Some(from), Some(to)) => Some((process("from", from)?, process("to", to)?)),
            (None, None) => None,
            _ => return Err(bad("from and to go together")),
        };
        let filter = self.filter(trace)?;
        Ok(Events::Messages(MessageQuery { filter, starts: times, measure, values, pair }))
    }
}
