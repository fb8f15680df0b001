//! Writes a file for each thread. TAU's tools need nodes and threads to count up from 0.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use weftline_model::{CounterStatistics, LinkKind, Point, ProcessId, TrackId};

use super::folder::place;
use super::metadata::{self, ADDED_ROOT, ESCAPED, THREAD_NAME, UNIT};
use super::paths::Sampled;
use super::rows::{Labels, Rows};
use super::{SENT_TO, names};
use crate::{Error, Export, Result, files};

/// What a process's files hold.
#[derive(Default)]
struct Node {
    number: usize,
    tracks: Vec<TrackId>,
    /// By name, with their units. They go to the first thread.
    events: BTreeMap<String, (String, CounterStatistics)>,
}

/// Writes `profile.NODE.0.THREAD` into a folder.
pub fn write(export: &Export, folder: &Path) -> Result<()> {
    let (trace, selection) = (export.trace, &export.selection);
    let node = |(number, (id, _))| (id, Node { number, ..Node::default() });
    let mut nodes = BTreeMap::from_iter(export.processes()?.enumerate().map(node));
    if nodes.is_empty() {
        return Err(Error::unsupported(
            "there is no process to write, and a TAU profile needs one",
        ));
    }
    for (id, track) in export.tracks()? {
        nodes.entry(track.process).or_default().tracks.push(id);
    }
    add_events(export, &mut nodes)?;
    let meters = trace.meters()?.iter().filter(|meter| selection.has_process(meter.process));
    export.leave_out("regions' counts of other metrics than time", meters.count() as u64);

    let (labels, sampled) = (Labels::new(trace.regions()?), Sampled::of(export)?);
    let threads = nodes.iter().flat_map(|(&process, node)| {
        (0..node.tracks.len().max(1)).map(move |thread| (process, node, thread))
    });
    Vec::from_iter(threads).into_par_iter().try_for_each(|(process, node, thread)| {
        let rows = Rows::of(export, node.tracks.get(thread).copied(), &labels, &sampled)?;
        let path = folder.join(format!("profile.{}.0.{thread}", node.number));
        let mut out = BufWriter::new(File::create(path)?);
        let pairs = describe(export, process, node, thread, rows.has_added_root())?;
        writeln!(out, "{} templated_functions_MULTI_TIME", rows.count())?;
        writeln!(out, "# Name Calls Subrs Excl Incl ProfileCalls # {}", metadata::format(&pairs))?;
        rows.write(&mut out)?;
        writeln!(out, "0 aggregates")?;
        if thread == 0 && !node.events.is_empty() {
            writeln!(out, "{} userevents", node.events.len())?;
            writeln!(out, "# eventname numevents max min mean sumsqr")?;
            for (name, (_, values)) in &node.events {
                let (CounterStatistics { count, max, min, .. }, mean) = (values, values.mean());
                let squares = values.squares + values.total * mean;
                writeln!(out, "\"{name}\" {count} {max:?} {min:?} {mean:?} {squares:?}")?;
            }
        }
        Ok(out.flush()?)
    })
}

/// The files that [`write`] made in a folder. Each says so in its metadata.
pub fn own_files(folder: &Path) -> Vec<PathBuf> {
    let is_ours = |path: &PathBuf| {
        let line = || BufReader::new(File::open(path).ok()?).lines().nth(1)?.ok();
        path.is_file() && line().is_some_and(|line| metadata::parse(&line).contains_key(ESCAPED))
    };
    let is_named =
        |path: &PathBuf| path.file_name().is_some_and(|it| is_part(&it.to_string_lossy()));
    files::entries(folder).into_iter().flatten().filter(is_named).filter(is_ours).collect()
}

/// Whether a folder's entry of this name would be read as a part of what [`write`] makes there.
pub fn is_part(name: &str) -> bool {
    name.starts_with("MULTI__") || matches!(place(name.as_ref()), Some(("profile", _)))
}

/// Counters, and the sizes of the messages to each node.
fn add_events(export: &Export, nodes: &mut BTreeMap<ProcessId, Node>) -> Result<()> {
    let (trace, tracks) = (export.trace, export.trace.tracks()?);
    let mut sent = BTreeMap::<_, CounterStatistics>::new();
    if trace.run().profile {
        for (pair, traffic) in trace.message_totals()?.pairs {
            let (count, total) = (traffic.count, traffic.bytes as f64);
            let mean = CounterStatistics::of(total / count.max(1) as f64);
            sent.insert(pair, CounterStatistics { count, total, ..mean });
        }
    }
    let (process, mut others) = (|end: Point| tracks[end.track.index()].process, 0);
    export.links(|link| {
        match link.from.zip(link.to).filter(|_| link.kind == LinkKind::Message) {
            Some((from, to)) => {
                let size = CounterStatistics::of(link.bytes as f64);
                sent.entry((process(from), process(to))).or_default().add(size);
            }
            None => others += 1,
        }
        Ok(())
    })?;
    export.leave_out("links other than matched messages", others);
    for ((from, to), sizes) in sent {
        let name = nodes.get(&to).map(|to| format!("{SENT_TO}{}", to.number));
        if let Some((from, name)) = nodes.get_mut(&from).zip(name) {
            from.events.insert(name, (String::new(), sizes));
        }
    }

    for (id, counter) in export.counters()? {
        let values = trace.counter_statistics(id, export.selection.interval.clone())?;
        let name = match counter.name.starts_with(SENT_TO) {
            true => names::escape(&counter.name).replacen('M', "%4D", 1),
            false => names::escape(&counter.name),
        };
        if values.count > 0 {
            let event = nodes.entry(counter.process).or_default().events.entry(name);
            event.or_insert((counter.unit.clone(), Default::default())).1.add(values);
        }
    }
    Ok(())
}

fn describe(
    export: &Export,
    process: ProcessId,
    node: &Node,
    thread: usize,
    has_added_root: bool,
) -> Result<Vec<(String, String)>> {
    let (trace, run) = (export.trace, export.trace.run());
    let (process, tracks) = (&trace.processes()?[process.index()], trace.tracks()?);
    let track = node.tracks.get(thread).map(|track| &tracks[track.index()]);
    let known = |number: u64| if number == 0 { String::new() } else { number.to_string() };
    let pairs = [
        ("Metric Name", "TIME".into()),
        ("Command Line", run.command.join(" ")),
        ("Executable", process.name.clone()),
        ("Hostname", trace.hosts()?[process.host.index()].name.clone()),
        ("Starting Timestamp", known(run.started_unix_ns / 1000)),
        ("Process", process.number.to_string()),
        ("pid", known(process.pid.into())),
        ("tid", known(track.map_or(0, |track| track.tid.into()))),
        (THREAD_NAME, track.map(|track| track.name.clone()).unwrap_or_default()),
        (ESCAPED, "percent-encoded".into()),
        (ADDED_ROOT, if has_added_root { "added" } else { "" }.into()),
    ];
    let units = node.events.iter().filter(|_| thread == 0);
    let units = units.map(|(name, (unit, _))| (format!("{UNIT}{name}"), unit.clone()));
    let pairs = pairs.into_iter().map(|(name, value)| (name.to_owned(), value));
    Ok(pairs.chain(process.settings.clone()).chain(units).collect())
}
