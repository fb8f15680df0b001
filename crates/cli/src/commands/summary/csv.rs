//! One of the summary's tables as CSV. Its columns are keys of the JSON.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::Value;
use weftline_analysis::Summary;
use weftline_tables::csv::field;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Table {
    /// The profile
    #[default]
    Regions,
    /// The types of task
    Tasks,
    /// The counters
    Counters,
    /// Each thread's time and idle time
    Threads,
    /// The program's own tree
    Tree,
    /// One row for the whole run
    Run,
}

impl Table {
    /// Where its rows are in the JSON, and its columns.
    fn shape(self) -> (&'static str, &'static str) {
        match self {
            Self::Regions => {
                ("/regions", "name,calls,inclusive_ns,exclusive_ns,longest_ns,category,waits")
            }
            Self::Tasks => (
                "/tasks/types",
                "name,calls,completed,mean_ns,total_ns,share,yields,queued_ns,mean_queued_ns",
            ),
            Self::Counters => ("/counters", "name,unit,samples,min,mean,max,total,stddev"),
            Self::Threads => ("/per_thread", "process,world,thread,name,kind,elapsed_ns,idle_ns"),
            Self::Tree => ("/tree", "name,id,parent,depth,calls,self_ns,total_ns"),
            Self::Run => (
                "",
                "duration_ns,processes,threads,cores,workers,available_ns,idle_share,idle_ns,\
                 events,dropped_events,complete",
            ),
        }
    }
}

pub fn print(summary: &Summary, table: Table, out: &mut impl Write) -> io::Result<()> {
    let ((pointer, columns), json) = (table.shape(), serde_json::to_value(summary)?);
    let found = json.pointer(pointer).unwrap_or(&json);
    writeln!(out, "{columns}")?;
    for row in found.as_array().map_or(std::slice::from_ref(found), Vec::as_slice) {
        let cell = |column| match &row[column] {
            Value::Null => String::new(),
            Value::String(text) => field(text).into_owned(),
            other => other.to_string(),
        };
        writeln!(out, "{}", columns.split(',').map(cell).join(","))?;
    }
    Ok(())
}
