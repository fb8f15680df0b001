//! The summary as text. Long lists are cut; JSON has them whole.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};

use itertools::{Itertools, chain};
use weftline_analysis::{ClockRow, DeviceRow, Messages, ProcessRow, Stuck, Summary, ThreadRow};

use super::{counters, functions, proposal, tasks, tuning, waits};
use crate::terminal::{MAX_ROWS, list, name, printable, table};
use crate::traces;
use crate::units::{count, counted, percent, share, size, time};

/// With more processes than this, the matrix is a list of the busiest pairs.
const MAX_MATRIX: usize = 8;

pub fn print(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "{}, {}, {} over {}{}",
        counted(summary.processes, "process", "processes"),
        counted(summary.threads, "thread", "threads"),
        counted(summary.events, "event", "events"),
        time(summary.duration_ns),
        if summary.complete { "" } else { " (not complete)" },
    )?;
    waits::thread_time(&summary.time, out)?;
    if summary.preemption_estimated {
        writeln!(
            out,
            "Some threads have no switch records, so their time with no processor is estimated from totals."
        )?;
    }
    if summary.idle_ns > 0 || summary.tells.waits {
        capacity(summary, out)?;
    }
    if !summary.scopes.is_empty() {
        writeln!(out, "A scope chose what was recorded; --json has its text.")?;
    }
    ClockRow::sentence(&summary.clocks).iter().try_for_each(|it| writeln!(out, "{it}"))?;
    for warning in &summary.warnings {
        writeln!(out, "Warning: {}", printable(warning))?;
    }
    for sentence in traces::flaws(summary.source.as_ref()) {
        writeln!(out, "{}", printable(&sentence))?;
    }
    stuck(&summary.stuck, out)?;

    functions::print(summary, out)?;
    waits::resources(&summary.resources, out)?;
    profile(summary, out)?;
    let measures = match summary.source {
        Some(_) => "Other measures, exclusive",
        None => "Perf events, in exclusive time",
    };
    let tiny = proposal::tiny_regions(summary);
    if !tiny.is_empty() {
        let weight = proposal::weight(&tiny, summary);
        writeln!(
            out,
            "  Tiny regions make {weight} of the events; --propose-scope leaves them out"
        )?;
    }
    counters::print_measures(measures, &summary.regions, out)?;
    tasks::print(summary, out)?;
    idle_time(summary, out)?;
    devices(&summary.devices, out)?;
    messages(&summary.messages, out)?;

    tuning::print(summary, out)?;
    counters::print(&summary.counters, out)?;
    let instants = summary.instants.iter().map(|row| vec![name(&row.name), count(row.count)]);
    list(out, "Instants", &["instant", "count"], instants)
}

/// Shares are of the threads' time and of the spans on all other tracks.
fn profile(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    let whole = summary
        .regions
        .iter()
        .map(|row| row.exclusive_ns)
        .fold(summary.outside_ns, u64::saturating_add);
    if summary.regions.iter().all(|row| row.inclusive_ns == 0 && row.calls.is_none()) {
        return Ok(());
    }
    let rows = summary.regions.iter().map(|row| {
        let (calls, longest) = (known(row.calls, count), known(row.longest_ns, time));
        let (own, part) = (time(row.exclusive_ns), share(row.exclusive_ns, whole));
        vec![name(&row.name), calls, own, part, time(row.inclusive_ns), longest]
    });
    list(out, "Profile", &["region", "calls", "exclusive", "share", "inclusive", "longest"], rows)
}

fn known(value: Option<u64>, say: fn(u64) -> String) -> String {
    value.map_or("unknown".into(), say)
}

fn devices(devices: &[DeviceRow], out: &mut impl Write) -> io::Result<()> {
    let rows = devices.iter().map(|row| {
        let (who, copied) =
            (format!("{} {}", row.process, name(&row.name)), known(row.copied_bytes, size));
        let part = share(row.idle_ns, row.busy_ns + row.idle_ns);
        vec![who, time(row.busy_ns), time(row.idle_ns), part, count(row.kernels), copied]
    });
    list(out, "Devices", &["device", "busy", "idle", "share idle", "kernels", "copied"], rows)
}

/// Prints nothing for a run that was not stuck.
pub fn stuck(stuck: &Stuck, out: &mut impl Write) -> io::Result<()> {
    if !stuck.waits.is_empty() {
        writeln!(out, "\nWhere it was stuck at the end")?;
    }
    stuck.sentences().take(MAX_ROWS).try_for_each(|it| writeln!(out, "  {}", printable(&it)))
}

fn capacity(
    Summary { capacity, duration_ns, .. }: &Summary,
    out: &mut impl Write,
) -> io::Result<()> {
    if capacity.available_ns == 0 {
        return Ok(());
    }
    let workers = Some(capacity.workers).filter(|&workers| workers > 0);
    let (available, at_once) =
        (time(capacity.available_ns), capacity.available_ns / duration_ns.max(&1));
    let parts = [
        capacity.cores.map(|cores| counted(cores, "core", "cores")),
        workers.map(|workers| counted(workers, "worker", "workers")),
        Some(format!("{available} of CPU time available ({at_once} × {})", time(*duration_ns))),
        Some(format!("{} of that unused", percent(capacity.idle_share))),
    ];
    writeln!(out, "{}", parts.iter().flatten().join(", "))
}

fn idle_time(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    if summary.idle_ns == 0 && !summary.tells.waits {
        return writeln!(out, "\nIdle time: unknown, since the source records no waits");
    }
    let elapsed = summary.per_process.iter().map(|row| row.elapsed_ns).fold(0, u64::saturating_add);
    let (idle, part, whole) =
        (time(summary.idle_ns), share(summary.idle_ns, elapsed), time(elapsed));
    let title =
        format!("Idle time: {idle} waiting for others, {part} of the threads' {whole} elapsed");
    let worlds = summary.per_process.iter().any(|row| row.world > Some(0));
    let of_process = |row: &ProcessRow| {
        let who = process(row.world, row.process, worlds);
        (format!("{who} {}", name(&row.name)), row.elapsed_ns, row.idle_ns)
    };
    let of_thread = |row: &ThreadRow| {
        (format!("{} {}", row.thread.0, name(&row.name)), row.elapsed_ns, row.idle_ns)
    };
    let (subject, mut rows): (_, Vec<_>) = match summary.processes {
        1 => (
            "thread",
            summary.per_thread.iter().filter(|row| row.kind.is_thread()).map(of_thread).collect(),
        ),
        _ => ("process", summary.per_process.iter().map(of_process).collect()),
    };
    if rows.len() < 2 {
        return writeln!(out, "\n{title}");
    }
    if rows.len() > MAX_ROWS {
        // Whoever waits least is what the others wait for.
        rows.sort_by_key(|&(_, _, idle)| idle);
    }
    let rows = rows
        .into_iter()
        .map(|(who, elapsed, idle)| vec![who, time(elapsed), time(idle), share(idle, elapsed)]);
    list(out, &title, &[subject, "elapsed", "idle", "share"], rows)
}

fn messages(messages: &Messages, out: &mut impl Write) -> io::Result<()> {
    if messages.matched + messages.unmatched == 0 {
        return Ok(());
    }
    let mut title =
        format!("Messages: {} matched, {}", count(messages.matched), size(messages.bytes));
    let flaws = [
        (messages.unmatched, "unmatched"),
        (messages.ambiguous, "ambiguous"),
        (messages.backwards, "backwards"),
    ];
    for (number, flaw) in flaws.into_iter().filter(|flaw| flaw.0 > 0) {
        title += &format!("; {} {flaw}", count(number));
    }
    let worlds = messages.pairs.iter().any(|pair| pair.world > Some(0));
    let ranks: BTreeSet<u32> =
        messages.pairs.iter().flat_map(|pair| [pair.from, pair.to]).collect();
    if worlds || ranks.len() > MAX_MATRIX {
        let pairs = messages.pairs.iter().sorted_by_key(|pair| Reverse((pair.bytes, pair.count)));
        let rows = pairs.map(|pair| {
            let from = process(pair.world, pair.from, worlds);
            vec![format!("{from} → {}", pair.to), count(pair.count), size(pair.bytes)]
        });
        return list(out, &title, &["from → to", "messages", "bytes"], rows);
    }
    writeln!(out, "\n{title}")?;
    let cell = |from, to| match messages.pairs.iter().find(|it| (it.from, it.to) == (from, to)) {
        Some(pair) => format!("{} ({})", count(pair.count), size(pair.bytes)),
        None => "·".to_owned(),
    };
    let row =
        |&from: &u32| chain([from.to_string()], ranks.iter().map(|&to| cell(from, to))).collect();
    let header = chain(["from \\ to".to_owned()], ranks.iter().map(u32::to_string)).collect_vec();
    if ranks.is_empty() { Ok(()) } else { table(out, &header, ranks.iter().map(row), 0..1) }
}

fn process(world: Option<u32>, number: u32, several_worlds: bool) -> String {
    match world {
        Some(world) if several_worlds => format!("world {world}: {number}"),
        _ => number.to_string(),
    }
}
