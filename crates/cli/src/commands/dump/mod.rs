//! `weftline dump`.

mod lines;
mod tables;

use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::Result;
use weftline_analysis::Selection;
use weftline_model::{CounterId, Point, ProcessId};
use weftline_store::{Activity, Trace};

use self::lines::Line;
use self::tables::Tables;
use crate::{selection, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: selection::Args,
}

pub fn run(args: Args) -> Result<()> {
    let mut out = terminal::stdout();
    args.selection.ask(|trace, filter| dump(trace, &filter.select(trace)?, &mut out))?;
    Ok(out.flush()?)
}

fn dump(trace: &Trace, selection: &Selection, out: &mut impl Write) -> weftline_store::Result<()> {
    let tables = Tables::of(trace)?;
    let interval = || selection.interval.clone();
    let mut print = |wanted: bool, line: Line| {
        if wanted {
            serde_json::to_writer(&mut *out, &line).map_err(io::Error::from)?;
            out.write_all(b"\n")?;
        }
        Ok(())
    };
    print(true, tables::run(trace.run()))?;
    for id in (0..trace.processes()?.len() as u32).map(ProcessId) {
        print(selection.has_process(id), tables.process(id))?;
    }
    for id in selection.tracks() {
        print(true, tables.thread(id))?;
    }
    for region in trace.regions()? {
        print(true, Line::Region(region))?;
    }
    for (id, communicator) in (0..).zip(trace.communicators()?) {
        print(true, tables.communicator(id, communicator))?;
    }
    for id in selection.tracks() {
        trace.scan_track(id, interval(), |activity| match &activity {
            Activity::Span(span) => print(true, tables.span(span)),
            Activity::Instant(instant) => print(true, tables.instant(instant)),
        })?;
    }
    trace.scan_links(interval(), |link| print(selection.has_link(&link), tables.link(&link)))?;
    trace.scan_syncs(interval(), |sync| {
        print(
            sync.members.iter().any(|member| selection.has_track(member.track)),
            tables.sync(&sync),
        )
    })?;
    for (id, counter) in (0..).map(CounterId).zip(trace.counters()?) {
        if selection.has_process(counter.process) {
            trace.scan_counter(id, interval(), |value| {
                print(true, tables.counter(counter, &value))
            })?;
        }
    }
    trace.scan_tasks(|task| {
        print(selection.has_moment(task.created.track, task.created.time), tables.task(&task))
    })?;
    let mut printed = Ok(());
    trace.scan_activities(interval(), |activity| {
        let Point { track, time } = activity.created;
        printed = print(selection.has_moment(track, time), tables.activity(&activity));
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    printed?;
    trace.scan_samples(interval(), |sample| {
        print(selection.has_track(sample.track), tables.sample(&sample))
    })
}
