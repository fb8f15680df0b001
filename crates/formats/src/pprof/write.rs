//! Writes a profile: of spans' call paths, or else of samples, or else of flat rows. A second
//! sample type has the threads' wall-clock time.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rustc_hash::FxHashMap;
use weftline_analysis::Part;
use weftline_analysis::samples::{WallClock, WallStacks};
use weftline_model::{Category, ProcessId, Region, RegionId, Role, Site, TrackId};
use weftline_store::{ALL_TIME, Alone};

use super::columns::sample_type;
use super::proto::{Function, Label, Line, Location, Mapping, Sample, ValueType, field};
use super::{CALLS, PROCESS, THREAD, wall_clock};
use crate::protobuf::{self, Field, PutField};
use crate::{Export, Result};

/// Fields are handed on when they have this many bytes together.
const BATCH: usize = 1 << 16;
/// The only mapping. It tells pprof that there are no symbols to look for.
const MAPPING: u64 = 1;
/// The format repeats the whole stack in each sample, so a deep one keeps this many frames at each end.
const KEPT_FRAMES: usize = 256;

/// Each table's rows are written as they are first needed.
struct Writer<'a> {
    export: &'a Export<'a>,
    out: GzEncoder<&'a mut dyn Write>,
    batch: Vec<u8>,
    strings: FxHashMap<String, u64>,
    /// By name and file.
    functions: FxHashMap<(u64, u64), u64>,
    /// By function and line.
    locations: FxHashMap<(u64, u32), u64>,
    /// The next sample.
    sample: Sample,
}

/// Writes the part's calls and time by stack, gzipped.
pub fn write(export: &Export, out: &mut dyn Write) -> Result<()> {
    let (strings, functions, locations, sample, batch) = Default::default();
    let out = GzEncoder::new(out as &mut dyn Write, Compression::default());
    let mut writer = Writer { export, out, batch, strings, functions, locations, sample };
    writer.string("");
    writer.profile()?;
    writer.out.write_all(&writer.batch)?;
    writer.out.finish()?;
    Ok(())
}

/// Whether [`write`] wrote the file that begins with these bytes, once unpacked. Its header tells.
pub fn is_own(head: &[u8]) -> bool {
    let mut fields = protobuf::fields(head).map_while(Result::ok).peekable();
    let has_strings_first = fields.next() == Some((field::STRING, Field::Bytes(b"")));
    for optional in [field::TIME_NANOS, field::DURATION_NANOS] {
        fields.next_if(|(number, _)| *number == optional);
    }
    let filename = fields.next_if(|(number, _)| *number == field::STRING).is_some().into();
    let ours = mapping(filename).encode_to_vec();
    has_strings_first && fields.next() == Some((field::MAPPING, Field::Bytes(&ours)))
}

fn mapping(filename: u64) -> Mapping {
    Mapping { id: MAPPING, filename, has_functions: true, ..Mapping::default() }
}

fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

impl Writer<'_> {
    fn profile(&mut self) -> Result<()> {
        let Export { trace, selection, .. } = self.export;
        let (run, mut stacks) = (trace.run(), self.export.sampled_times()?);
        let (mut has_calls, mut has_time) = (false, false);
        let regions = trace.regions()?;
        // Every thread has such spans, and they say far less of it than its samples.
        let is_sampled = !stacks.is_empty();
        let is_common = |it: &Region| it.category == Category::System || it.role == Role::Join;
        let counts = |region: RegionId| !is_sampled || !is_common(&regions[region.index()]);
        for track in selection.tracks() {
            let profile = trace.profile(track, selection.interval.clone())?;
            for (_, totals) in profile.regions.iter().filter(|it| counts(*it.0)) {
                (has_calls, has_time) =
                    (has_calls || totals.calls > 0, has_time || totals.inclusive > 0);
            }
        }
        self.header()?;
        if !has_calls && !has_time && stacks.is_empty() && !trace.meters()?.is_empty() {
            return self.meters();
        }
        self.export.leave_out("counts by region other than calls", trace.meters()?.len() as u64);
        let with_calls = has_calls || stacks.is_empty();
        let has_stacks = is_sampled || trace.sites()?.iter().any(|site| site.path.is_some());
        let with_wall = has_stacks && !run.profile;
        // Readers take the last unless they are told otherwise.
        let types = [(CALLS, "count"), ("wall", "nanoseconds"), ("time", "nanoseconds")];
        let written = [with_calls, with_wall, true];
        types.into_iter().zip(written).filter(|it| it.1).for_each(|it| self.sample_type(it.0));
        let row_of =
            |all: [u64; 3]| all.into_iter().zip(written).filter(|it| it.1).map(|it| signed(it.0));
        let values = |calls: u64, time: u64| row_of([calls, 0, time]);

        let wall = with_wall.then(|| WallClock::of(trace, selection, &Alone)).transpose()?;
        let mut wall = wall.flatten().map(|time| WallStacks::new(trace, &time));
        for (track, row) in self.export.tracks()? {
            self.label(row.process, &row.name)?;
            if let Some(stacks) = &mut wall {
                self.wall_clock(track, stacks, |length| row_of([0, length, 0]))?;
            }
            let mut samples = stacks.remove(&track).unwrap_or_default();
            let mut paths = self.export.call_tree(track)?;
            if !paths.iter().any(|it| counts(it.region)) {
                paths.clear();
            }
            let locations: Vec<u64> =
                paths.iter().map(|it| self.region(&regions[it.region.index()])).collect();
            let chain = |from: Option<usize>| std::iter::successors(from, |&at| paths[at].parent);
            // Each path's depth, and the last of its outer frames that is kept.
            let mut ends = Vec::<(usize, usize)>::with_capacity(paths.len());
            for (index, path) in paths.iter().enumerate() {
                let (above, outer) = path.parent.map_or((0, index), |parent| ends[parent]);
                let outer = if above < KEPT_FRAMES { index } else { outer };
                ends.push((above + 1, outer));
                let inner = (above + 1).saturating_sub(KEPT_FRAMES);
                let frames =
                    chain(Some(index)).take(inner.min(KEPT_FRAMES)).chain(chain(Some(outer)));
                self.emit(frames.map(|at| locations[at]), values(path.calls, path.exclusive))?;
                self.export
                    .leave_out("the middle of stacks over 512 deep", (inner > KEPT_FRAMES).into());
            }
            if !paths.is_empty() {
                samples.clear();
            }
            if run.profile {
                let mut rows: Vec<_> =
                    trace.profile(track, ALL_TIME)?.regions.into_iter().collect();
                rows.sort_unstable_by_key(|&(region, _)| region);
                for (region, totals) in rows {
                    let time = if samples.is_empty() { totals.exclusive } else { 0 };
                    let has_callees = samples.is_empty() && totals.inclusive > totals.exclusive;
                    self.export.leave_out("inclusive times of a flat profile", has_callees.into());
                    if totals.calls > 0 || time > 0 {
                        let location = self.region(&regions[region.index()]);
                        self.emit([location], values(totals.calls, time))?;
                    }
                }
            }
            let (frames, sites, mut known) =
                (trace.stacks()?, trace.sites()?, FxHashMap::default());
            for (stack, time) in samples {
                let chain = std::iter::successors(Some(stack), |at| frames[at.index()].caller);
                let chain = chain.map(|at| frames[at.index()].site).map(|site| {
                    *known.entry(site).or_insert_with(|| self.site(&sites[site.index()]))
                });
                let chain: Vec<u64> = chain.collect();
                self.emit(chain, values(0, time))?;
            }
        }
        Ok(())
    }

    /// Each sample is labelled with its state, and with its object or file if it has one.
    fn wall_clock<Values: Iterator<Item = i64>>(
        &mut self,
        track: TrackId,
        stacks: &mut WallStacks,
        values: impl Fn(u64) -> Values,
    ) -> Result<()> {
        let common = self.sample.label.len();
        for (cause, subject, length) in wall_clock::rows(self.export, track)? {
            let frames = stacks.frames(cause)?;
            let state = frames.first().and_then(|it| it.part).unwrap_or(Part::Work);
            self.add_label("state", state.key());
            subject.inspect(|(key, text)| self.add_label(key, text));
            let locations = Vec::from_iter(frames.into_iter().map(|frame| match frame.site {
                Some(site) => self.site(site),
                None => self.location(frame.name, "", 0),
            }));
            self.emit(locations, values(length))?;
            self.sample.label.truncate(common);
        }
        Ok(())
    }

    fn header(&mut self) -> Result<()> {
        let Export { trace, selection, .. } = self.export;
        let run = trace.run();
        if run.started_unix_ns > 0 {
            let start = run.started_unix_ns.saturating_add(*selection.interval.start());
            self.batch.number(field::TIME_NANOS, signed(start) as u64);
        }
        self.batch.number(field::DURATION_NANOS, signed(selection.overlap(0, run.duration)) as u64);
        let program = trace.processes()?.first().map_or("", |process| &process.name);
        let filename = self.string(program);
        self.batch.message(field::MAPPING, &mapping(filename));
        Ok(())
    }

    /// All that a profile without time has.
    fn meters(&mut self) -> Result<()> {
        let Export { trace, selection, .. } = self.export;
        let mut events: Vec<&str> = Vec::new();
        for meter in trace.meters()? {
            if !events.contains(&meter.event.as_str()) {
                events.push(&meter.event);
                self.sample_type(sample_type(&meter.event));
            }
        }
        self.export.leave_out("callers of functions in a profile without time", 1);
        for meter in trace.meters()?.iter().filter(|meter| selection.has_process(meter.process)) {
            self.label(meter.process, "")?;
            let location = self.region(&trace.regions()?[meter.region.index()]);
            let value = |event: &&str| if *event == meter.event { signed(meter.value) } else { 0 };
            self.emit([location], events.iter().map(value))?;
        }
        Ok(())
    }

    fn string(&mut self, text: &str) -> u64 {
        if let Some(&row) = self.strings.get(text) {
            return row;
        }
        let row = self.strings.len() as u64;
        self.batch.bytes(field::STRING, text.as_bytes());
        self.strings.insert(text.to_owned(), row);
        row
    }

    fn sample_type(&mut self, (name, unit): (&str, &str)) {
        let sample_type = ValueType { name: self.string(name), unit: self.string(unit) };
        self.batch.message(field::SAMPLE_TYPE, &sample_type);
    }

    fn region(&mut self, region: &Region) -> u64 {
        self.location(&region.name, &region.file, region.line)
    }

    fn site(&mut self, site: &Site) -> u64 {
        match site.function.as_str() {
            "" => self.location(&format!("{}+{:#x}", site.module, site.address), "", 0),
            name => self.location(name, &site.file, site.line),
        }
    }

    /// A function has no system name, or pprof would take its parameters off.
    fn location(&mut self, name: &str, file: &str, line: u32) -> u64 {
        let (name, filename) = (self.string(name), self.string(file));
        let id = self.functions.len() as u64 + 1;
        let function_id = *self.functions.entry((name, filename)).or_insert_with(|| {
            self.batch
                .message(field::FUNCTION, &Function { id, name, filename, ..Function::default() });
            id
        });
        let id = self.locations.len() as u64 + 1;
        *self.locations.entry((function_id, line)).or_insert_with(|| {
            let line = vec![Line { function_id, line: line.into() }];
            self.batch
                .message(field::LOCATION, &Location { id, mapping_id: MAPPING, address: 0, line });
            id
        })
    }

    /// Says where the next samples were taken.
    fn label(&mut self, process: ProcessId, thread: &str) -> Result<()> {
        let number = self.export.trace.processes()?[process.index()].number.to_string();
        let labels = [(PROCESS, number.as_str()), (THREAD, thread)];
        self.sample.label.clear();
        labels
            .iter()
            .filter(|it| !it.1.is_empty())
            .for_each(|(key, text)| self.add_label(key, text));
        Ok(())
    }

    fn add_label(&mut self, key: &str, text: &str) {
        let label = Label { key: self.string(key), str: self.string(text), num: 0 };
        self.sample.label.push(label);
    }

    fn emit(
        &mut self,
        locations: impl IntoIterator<Item = u64>,
        values: impl Iterator<Item = i64>,
    ) -> Result<()> {
        self.sample.location_id.splice(.., locations);
        self.sample.value.splice(.., values);
        self.batch.message(field::SAMPLE, &self.sample);
        if self.batch.len() >= BATCH {
            self.out.write_all(&self.batch)?;
            self.batch.clear();
        }
        Ok(())
    }
}
