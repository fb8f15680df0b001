//! The parameters that say which events a statistic is about.

use weftline_analysis::{Events, Filter, Selection};
use weftline_model::{CommunicatorId, ProcessId, Time, TrackId, TrackKind};
use weftline_store::{Grid, Interval, Measure, MessageFilter, MessageQuery, SpanQuery};

use super::{MAX_TIME, Subject};
use crate::refusal::{Refusal, at_most, bad};

pub const MAX_COLUMNS: usize = 4096;

/// Declares a question's parameters: these fields, and those of a [`Scope`].
macro_rules! scoped {
    ($name:ident { $($fields:tt)* }) => {
        scoped!($name { $($fields)* }
            start end hide states measure low high communicator tag least most from to);
    };
    ($name:ident { $($fields:tt)* } $($common:ident)+) => {
        #[derive(Default, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $(pub $common: Option<String>,)+
            $($fields)*
        }

        impl $name {
            fn scope<'a>(&'a self, subject: &'a $crate::Subject) -> $crate::scope::Scope<'a> {
                $crate::scope::Scope { subject, $($common: self.$common.as_deref(),)+ }
            }
        }
    };
}

/// What is left out limits nothing. A list is such as `0-3,7`.
pub struct Scope<'a> {
    pub subject: &'a Subject,
    pub start: Option<&'a str>,
    pub end: Option<&'a str>,
    /// A list of the tracks whose spans do not count.
    pub hide: Option<&'a str>,
    /// A list of the regions that count.
    pub states: Option<&'a str>,
    /// `duration` of spans, or `size`, `latency` or `bandwidth` of messages.
    pub measure: Option<&'a str>,
    /// The least and greatest value of that measure.
    pub low: Option<&'a str>,
    pub high: Option<&'a str>,
    pub communicator: Option<&'a str>,
    pub tag: Option<&'a str>,
    /// The least and greatest size of a message.
    pub least: Option<&'a str>,
    pub most: Option<&'a str>,
    /// The sending and the receiving process.
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
}

pub fn number(name: &str, text: Option<&str>) -> Result<Option<u64>, Refusal> {
    text.map(|text| text.parse().map_err(|error| bad(format!("{name}: {error}")))).transpose()
}

fn row(name: &str, text: Option<&str>, rows: usize) -> Result<Option<u32>, Refusal> {
    match number(name, text)? {
        Some(row) if row >= rows as u64 => Err(bad(format!("{name} names {row}, among {rows}"))),
        row => Ok(row.map(|row| row as u32)),
    }
}

/// For each of so many rows, whether a list names it.
pub fn members(name: &str, list: &str, rows: usize) -> Result<Vec<bool>, Refusal> {
    let mut members = vec![false; rows];
    for run in list.split(',').filter(|run| !run.is_empty()) {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        let [first, last] = [first, last].map(|it| row(name, Some(it), rows));
        let (first, last) = (first?.unwrap_or(0) as usize, last?.unwrap_or(0) as usize);
        members[first.min(last)..=first.max(last)].fill(true);
    }
    Ok(members)
}

/// The rows that a list names, which may be `limit`.
pub fn listed(name: &str, list: &str, rows: usize, limit: usize) -> Result<Vec<u32>, Refusal> {
    let named = (0..).zip(members(name, list, rows)?).filter(|(_, is_named)| *is_named);
    let named: Vec<_> = named.map(|(row, _)| row).collect();
    at_most(&format!("the number of {name}"), named.len() as u64, limit as u64)?;
    Ok(named)
}

/// Columns from one time to another.
pub fn grid(start: Time, end: Time, columns: usize) -> Result<Grid, Refusal> {
    at_most("end", end, MAX_TIME)?;
    at_most("start", start, end)?;
    at_most("columns", columns as u64, MAX_COLUMNS as u64)?;
    Ok(Grid::over(&(start..=end), columns))
}

fn between(names: [&str; 2], least: Option<&str>, most: Option<&str>) -> Result<Interval, Refusal> {
    let (least, most) = (number(names[0], least)?.unwrap_or(0), number(names[1], most)?);
    let most = most.unwrap_or(u64::MAX);
    at_most(names[0], least, most).map(|()| least..=most)
}

impl Scope<'_> {
    pub fn interval(&self) -> Result<Interval, Refusal> {
        between(["start", "end"], self.start, self.end)
    }

    /// Over its interval, which ends with the trace if it has no end.
    pub fn grid(&self, columns: usize) -> Result<Grid, Refusal> {
        let end = number("end", self.end)?.unwrap_or(self.subject.trace.run().duration);
        grid(*self.interval()?.start(), end, columns)
    }

    pub fn selection(&self) -> Result<Selection, Refusal> {
        let trace = &self.subject.trace;
        let mut selection = Filter::default().select(trace)?;
        selection.interval = self.interval()?;
        let hidden = members("hide", self.hide.unwrap_or(""), trace.tracks()?.len())?;
        (0..)
            .zip(hidden)
            .filter(|it| it.1)
            .for_each(|(row, _)| selection.remove_track(TrackId(row)));
        Ok(selection)
    }

    pub fn tracks(&self) -> Result<Vec<TrackId>, Refusal> {
        Ok(self.selection()?.tracks().collect())
    }

    /// Of some tracks, those that are threads, or all if none is.
    pub fn threads(&self, mut tracks: Vec<TrackId>) -> Result<Vec<TrackId>, Refusal> {
        let rows = self.subject.trace.tracks()?;
        let is_thread = |track: &TrackId| rows[track.index()].kind != TrackKind::Async;
        if tracks.iter().any(is_thread) {
            tracks.retain(is_thread);
        }
        Ok(tracks)
    }

    pub fn regions(&self) -> Result<Vec<bool>, Refusal> {
        let rows = self.subject.trace.regions()?.len();
        self.states.map_or(Ok(vec![true; rows]), |list| members("states", list, rows))
    }

    pub fn filter(&self) -> Result<MessageFilter, Refusal> {
        let communicators = self.subject.trace.communicators()?.len();
        Ok(MessageFilter {
            communicator: row("communicator", self.communicator, communicators)?
                .map(CommunicatorId),
            tag: number("tag", self.tag)?,
            sizes: between(["least", "most"], self.least, self.most)?,
        })
    }

    pub fn events(&self, instants: bool) -> Result<Events, Refusal> {
        let (times, values) = (self.interval()?, between(["low", "high"], self.low, self.high)?);
        let measure = match self.measure.unwrap_or("duration") {
            "duration" => {
                let query =
                    SpanQuery { regions: self.regions()?, ends: times, lengths: values, instants };
                return Ok(Events::Spans(self.tracks()?, query));
            }
            "size" => Measure::Size,
            "latency" => Measure::Latency,
            "bandwidth" => Measure::Bandwidth,
            other => {
                Err(bad(format!("measure is {other:?}, not duration, size, latency or bandwidth")))?
            }
        };
        let processes = self.subject.trace.processes()?.len();
        let pair = match (row("from", self.from, processes)?, row("to", self.to, processes)?) {
            (Some(from), Some(to)) => Some((ProcessId(from), ProcessId(to))),
            (None, None) => None,
            _ => Err(bad("from and to go together"))?,
        };
        Ok(Events::Messages(MessageQuery {
            filter: self.filter()?,
            starts: times,
            measure,
            values,
            pair,
        }))
    }
}
