//! Adds a profile's samples up by function, and keeps their stacks.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tempfile::NamedTempFile;
use weftline_model::{
    Abilities, Host, Process, ProcessId, RegionId, Run, Sample, Stack, StackId, Track, TrackId,
};
use weftline_store::{Meter, Profile, TraceWriter};

use super::columns::Columns;
use super::detect::is_legacy;
use super::frames::{Frame, Frames};
use super::proto::{self, field};
use super::tables::Tables;
use super::{PROCESS, THREAD};
use crate::protobuf::{Field, fields, refill};
use crate::{Error, Job, Notes, Result, Source, limits};

/// The frames of all stacks, where those beneath which the same frames lie count once.
const MAX_FRAMES: u64 = 1 << 24;
/// The labels that name a sample's thread, the best first.
const THREAD_LABELS: [&str; 3] = [THREAD, "thread name", "thread_name"];

/// A process's number, and a thread's name.
type SampleOwner<'a> = (u32, &'a str);

/// Visits the samples that are whole, and counts the others.
fn each_sample(
    tables: &Tables,
    mut visit: impl FnMut(&proto::Sample, usize) -> Result<()>,
) -> Result<u64> {
    let (mut sample, mut damaged) = (proto::Sample::default(), 0);
    for field in fields(&tables.samples) {
        let (_, Field::Bytes(bytes)) = field? else { continue };
        match refill(&mut sample, bytes, |_| ()) {
            Ok(()) if sample.value.len() == tables.sample_types.len() => {
                visit(&sample, bytes.len())?
            }
            Ok(()) | Err(Error::Damaged(_)) => damaged += 1,
            Err(error) => return Err(error),
        }
    }
    Ok(damaged)
}

/// Where a sample was taken, and how many of its labels say something else.
fn place<'a>(sample: &proto::Sample, tables: &'a Tables) -> (SampleOwner<'a>, u64) {
    let label = |key: &str| {
        let label = sample.label.iter().find(|label| tables.string(label.key) == key)?;
        Some(tables.string(label.str)).filter(|text| !text.is_empty())
    };
    let process = label(PROCESS).and_then(|number| number.parse().ok());
    let thread = THREAD_LABELS.into_iter().find_map(label);
    let used = usize::from(process.is_some()) + usize::from(thread.is_some());
    ((process.unwrap_or(0), thread.unwrap_or_default()), (sample.label.len() - used) as u64)
}

/// Adds a track for each place that has samples.
fn add_tracks<'a>(
    tables: &'a Tables,
    writer: &mut TraceWriter,
) -> Result<BTreeMap<SampleOwner<'a>, TrackId>> {
    let mut tracks = BTreeMap::new();
    each_sample(tables, |sample, _| {
        tracks.insert(place(sample, tables).0, TrackId(0));
        limits::check(tracks.len() as u64, limits::TRACKS, "the number of threads")
    })?;
    let program = tables.program.map_or("", |mapping| tables.string(mapping.filename));
    let (name, rows) = (program.rsplit('/').next().unwrap_or_default(), &mut writer.definitions);
    let name: String = name.chars().take(256).collect();
    rows.hosts.push(Host::default());
    for (&(number, thread), track) in &mut tracks {
        if rows.processes.last().is_none_or(|process| process.number != number) {
            let name = name.clone();
            rows.processes.push(Process { number, name, complete: true, ..Process::default() });
        }
        *track = TrackId(rows.tracks.len() as u32);
        let process = ProcessId(rows.processes.len() as u32 - 1);
        let name = thread.chars().take(256).collect();
        rows.tracks.push(Track { process, name, ..Track::default() });
    }
    Ok(tracks)
}

struct Totals {
    writer: TraceWriter,
    columns: Columns,
    /// By track.
    profiles: Vec<Profile>,
    /// By process, region and place among the columns' meters.
    meters: FxHashMap<(ProcessId, RegionId, usize), u64>,
    /// By region, the last sample that it was in.
    seen: FxHashMap<RegionId, u64>,
    samples: u64,
}

fn add(sum: &mut u64, value: u64) {
    *sum = sum.saturating_add(value);
}

impl Totals {
    fn add(&mut self, track: TrackId, stack: &[Frame], values: &[i64]) -> Result<()> {
        let Some(leaf) = stack.last() else { return Ok(()) };
        let value = |column: usize| values[column] as u64;
        let weight =
            self.columns.time.map_or(0, |(column, unit)| value(column).saturating_mul(unit));
        let (rows, profile) = (&mut self.writer.definitions, &mut self.profiles[track.index()]);
        let own = profile.regions.entry(leaf.region).or_default();
        add(&mut own.exclusive, weight);
        add(&mut own.calls, self.columns.calls.map_or(0, value));
        let process = rows.tracks[track.index()].process;
        for (meter, &(column, _)) in self.columns.meters.iter().enumerate() {
            if value(column) > 0 {
                add(self.meters.entry((process, leaf.region, meter)).or_default(), value(column));
            }
        }
        if weight == 0 {
            profile.events += 1;
            return Ok(());
        }
        self.samples += 1;
        let mut caller = None;
        for &Frame { site, region, .. } in stack {
            if self.seen.insert(region, self.samples) != Some(self.samples) {
                add(&mut profile.regions.entry(region).or_default().inclusive, weight);
            }
            caller = Some(rows.stacks.intern::<StackId>(Stack { site, caller }));
        }
        limits::check(rows.stacks.len() as u64, MAX_FRAMES, "the number of frames in its stacks")?;
        let stack = caller.unwrap_or_default();
        Ok(self.writer.add_sample(&Sample { track, time: 0, stack, task: None, weight })?)
    }

    /// Without a `duration`, each thread lasts as long as its samples.
    fn finish(mut self, duration: u64) -> TraceWriter {
        for (track, profile) in (0..).map(TrackId).zip(self.profiles) {
            let busy =
                profile.regions.values().fold(0u64, |sum, it| sum.saturating_add(it.exclusive));
            self.writer.definitions.tracks[track.index()].end =
                if duration > 0 { duration } else { busy };
            self.writer.add_profile(track, profile);
        }
        let mut meters: Vec<_> = self.meters.into_iter().collect();
        meters.sort_unstable();
        for ((process, region, meter), value) in meters {
            let event = self.columns.meters[meter].1.clone();
            self.writer.add_meter(Meter { process, region, event, value });
        }
        self.writer
    }
}

pub fn read(source: Source, job: &Job) -> Result<NamedTempFile> {
    if is_legacy(source.head()) {
        return Err(Error::unsupported(
            "it is a profile in one of pprof's older formats; convert it with \
             `pprof -proto PROGRAM FILE`, and open the result",
        ));
    }
    let (path, mut notes) = (source.path().to_owned(), Notes::default());
    let tables = &Tables::read(source, &mut notes)?;
    let mut writer = TraceWriter::create(job.folder)?;
    let tracks = add_tracks(tables, &mut writer)?;
    let mut totals = Totals {
        writer,
        columns: Columns::of(tables),
        profiles: vec![Profile::default(); tracks.len()],
        meters: FxHashMap::default(),
        seen: FxHashMap::default(),
        samples: 0,
    };
    job.progress.begin("adding up the samples", tables.samples.len() as u64);
    let (mut frames, mut stack, mut untold) = (Frames::new(tables, &mut notes), Vec::new(), 0);
    let (mut labels, mut negative, mut stored, mut expanded) = (0, 0, 0, 0);
    let damaged = each_sample(tables, |sample, size| {
        (stored, untold) = (stored + size as u64, untold + size as u64 + 2);
        if untold > 1 << 16 {
            job.progress.advance(std::mem::take(&mut untold));
        }
        if sample.value.iter().any(|&value| value < 0) {
            negative += 1;
            return Ok(());
        }
        let (place, others) = place(sample, tables);
        labels += others;
        frames.stack(&sample.location_id, &mut stack, &mut totals.writer.definitions)?;
        expanded += size_of_val(&stack[..]) as u64;
        limits::check_expansion(stored, expanded, "its stacks")?;
        totals.add(tracks[&place], &stack, &sample.value)
    })?;

    notes.skip("sample label", labels);
    notes.skip("sample with a negative value", negative);
    notes.skip("damaged sample", damaged);
    notes.repair("frame that the tables lack", frames.dangling);
    let has_types = tables.sample_types.iter().all(|it| tables.has_string(it.name.max(it.unit)));
    if damaged + frames.dangling > 0 || !has_types {
        let (file, size) = (path.display(), tables.size);
        notes.lack(format_args!(
            "{file} lacks samples or names in its {size} bytes, so it is damaged or cut short."
        ));
    }
    if totals.columns.time.is_none() && !totals.columns.meters.is_empty() {
        let names: Vec<_> = totals.columns.meters.iter().map(|(_, name)| name.as_str()).collect();
        notes.warn(format_args!(
            "This profile holds no time. Each function shows its own {}.",
            names.join(", ")
        ));
    }
    let stated_abilities =
        Some(Abilities { calls: totals.columns.calls.is_some(), ..Abilities::default() });
    let started_unix_ns = tables.number(field::TIME_NANOS);
    let run = Run { profile: true, started_unix_ns, stated_abilities, ..Run::default() };
    job.finish("pprof", totals.finish(tables.number(field::DURATION_NANOS)), run, notes)
}
