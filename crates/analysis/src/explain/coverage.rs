//! Tells what a run spends on starting and stopping, and what of it the trace does not cover.
//!
//! A trace reaches from the first event to the last thread's end. The command may take far longer.

use std::ops::Range;

use weftline_model::Time;
use weftline_store::{Result, Trace};

use super::column::Column;
use super::verdict::TOLERANCE;
use crate::units::time;

/// What loading a program and ending it may take, in nanoseconds.
const LOADING: u64 = 50_000_000;
/// What a launcher may take to start and collect ranks on one host.
const LAUNCHING: u64 = 500_000_000;
/// The same on several hosts.
const LAUNCHING_AFAR: u64 = 3_000_000_000;

/// The starting and stopping of MPI.
#[derive(Default)]
pub struct Setup {
    /// From a world's first call of `MPI_Init`, or its last of `MPI_Finalize`, until all have returned.
    pub stretches: Vec<(Time, Time)>,
    /// The longest that a rank was in `MPI_Init` before the last one came.
    pub lateness: u64,
}

impl Setup {
    /// The time that the stretches cover.
    pub fn length(&self) -> u64 {
        covered(self.stretches.iter().copied().collect())
    }
}

/// The time that lies in at least one of some stretches.
pub fn covered(mut stretches: Column<(Time, Time)>) -> u64 {
    let (mut reached, mut length) = (0, 0);
    stretches.sort_unstable();
    for (start, end) in stretches {
        length += end.saturating_sub(start.max(reached));
        reached = reached.max(end);
    }
    length
}

/// How long the command took, if that is known and the whole trace is explained.
pub fn command_time(trace: &Trace, part: &Range<Time>) -> Option<u64> {
    let run = trace.run();
    let is_whole = *part == (0..run.duration);
    run.command_ns.filter(|_| is_whole).map(|it| it.max(run.duration))
}

/// A sentence, if too much of the command's time lies outside the trace or before `MPI_Init`.
pub fn uncovered_time(trace: &Trace, part: &Range<Time>, setup: &Setup) -> Result<Option<String>> {
    let Some(command) = command_time(trace, part) else { return Ok(None) };
    let (tracks, processes) = (trace.tracks()?, trace.processes()?);
    let launching = match trace.hosts()?.len() {
        _ if processes.iter().all(|it| it.world.is_none()) => 0,
        1 => LAUNCHING,
        _ => LAUNCHING_AFAR,
    };
    let firsts = tracks.chunk_by(|a, b| a.process == b.process).map(|own| &own[0]);
    let ranks = firsts.filter(|it| processes[it.process.index()].world.is_some());
    let earlier = ranks.filter_map(|it| Some(it.processor_time?.earlier_ns)).max().unwrap_or(0);
    let outside = command - part.end;
    let is_much =
        |part: u64, usual: u64| part.saturating_sub(usual) as f64 > TOLERANCE * command as f64;
    Ok(if is_much(earlier, LOADING) {
        Some(format!(
            "A rank worked for {} before its first event, and the trace does not show on what.",
            time(earlier)
        ))
    } else if !is_much(outside.saturating_add(setup.lateness), LOADING + launching) {
        None
    } else if setup.lateness > outside {
        Some(format!(
            "A rank came to MPI_Init {} after the first, and the trace does not show why.",
            time(setup.lateness)
        ))
    } else {
        Some(format!(
            "For {} before or after the recorded part, the command did something that is not \
             recorded, such as serial work, another program, I/O or a sleep.",
            time(outside)
        ))
    })
}
