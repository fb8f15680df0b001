//! The arguments that choose a trace, and a part of it.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::error::ErrorKind;
use weftline_analysis::Filter;
use weftline_formats::Inputs;
use weftline_store::Trace;

use crate::traces;
use crate::units::{self, parse_time};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The trace, ours or another tool's, or a file for each rank [default: the newest .weft in this folder]
    trace: Vec<PathBuf>,
    #[command(flatten)]
    pub part: Part,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Part {
    /// Leave out what comes before this time, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    start: Option<u64>,
    /// Leave out what comes after this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    end: Option<u64>,
    /// Keep only these processes, such as 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_run)]
    processes: Option<Vec<RangeInclusive<u32>>>,
}

fn parse_run(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("write process numbers such as 0,4-7"),
    }
}

/// A trace, and the part of it that was chosen.
pub struct Chosen {
    /// Its file or folder, or the first of its files.
    pub path: PathBuf,
    pub trace: Trace,
    pub filter: Filter,
    /// The files that the trace is made of.
    pub inputs: Inputs,
}

impl Args {
    pub fn open(&self) -> Result<Chosen> {
        self.part.open(self.trace.clone())
    }

    /// The trace that was named, or else the newest.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        traces::named_or_newest(self.trace.clone())
    }
}

impl Chosen {
    /// Puts a question about the part. Its error names the trace.
    pub fn ask<T>(
        &self,
        question: impl FnOnce(&Trace, &Filter) -> weftline_store::Result<T>,
    ) -> Result<T> {
        let answer = question(&self.trace, &self.filter);
        answer.with_context(|| format!("cannot finish with {}", self.path.display()))
    }
}

impl Part {
    pub fn open(&self, paths: Vec<PathBuf>) -> Result<Chosen> {
        if self.start.zip(self.end).is_some_and(|(start, end)| start > end) {
            clap::Error::raw(ErrorKind::ValueValidation, "--start is later than --end\n").exit();
        }
        let mut paths = traces::named_or_newest(paths)?;
        let (trace, inputs) = traces::open_with_inputs(&paths)?;
        Ok(Chosen { path: paths.swap_remove(0), filter: self.filter(&trace)?, trace, inputs })
    }

    fn filter(&self, trace: &Trace) -> Result<Filter> {
        let (start, end, processes) = (self.start, self.end, self.processes.clone());
        ensure!(
            !trace.run().profile || start.or(end).is_none(),
            "a profile has no times for --start and --end to choose; record without --profile"
        );
        let duration = trace.run().duration;
        ensure!(
            start.is_none_or(|start| start <= duration),
            "--start is past the end of the trace, which is {} long",
            units::time(duration)
        );
        if let Some(runs) = &processes {
            let numbers = || trace.processes().map(|rows| rows.iter().map(|row| row.number));
            ensure!(
                numbers()?.any(|number| runs.iter().any(|run| run.contains(&number))),
                "--processes names no process of the trace, whose highest number is {}",
                numbers()?.max().unwrap_or(0)
            );
        }
        Ok(Filter { start, end, processes })
    }
}
