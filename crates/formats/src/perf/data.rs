//! `perf.data`, through `linux-perf-data`. Functions are looked up in the programs' own files.

use std::io::{BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use linux_perf_data::linux_perf_event_reader::constants::PERF_CONTEXT_MAX;
use linux_perf_data::linux_perf_event_reader::{
    EventRecord, HardwareEventId, Mmap2FileId, PerfEventType, RawData, SampleRecord,
    SamplingPolicy, SoftwareCounterType,
};
use linux_perf_data::{AttributeDescription, Feature, PerfFileReader, PerfFileRecord};
use rustc_hash::FxHashMap;
use weftline_model::{Link, LinkKind, Point, Site, SiteId};
use weftline_symbols::{Module, Symbols};

use super::header::{Checked, end_of_records};
use super::maps::Maps;
use super::samples::{Event, Sample, Samples};
use crate::{Builder, Error, Job, Result, Source};

/// The length of the header that perf writes into a pipe.
const PIPE_HEADER: u64 = 16;

struct Reader<'a> {
    samples: Samples<'a>,
    maps: Maps,
    symbols: Symbols,
    /// By path.
    build_ids: FxHashMap<Vec<u8>, Vec<u8>>,
    /// By tid.
    names: FxHashMap<i32, String>,
    /// The frames at each place of each module, the innermost first.
    sites: FxHashMap<(Option<usize>, u64), Vec<SiteId>>,
    frames: Vec<SiteId>,
    copies_stacks: bool,
}

pub fn add<'a>(
    source: Source,
    builder: Builder<'a>,
    _: &'a Job<'a>,
) -> Result<(Builder<'a>, Option<u32>)> {
    let (path, size) = (source.path().to_owned(), source.head().get(8..16));
    let is_piped =
        size.is_some_and(|it| it == PIPE_HEADER.to_le_bytes() || it == PIPE_HEADER.to_be_bytes());
    let builder = if is_piped {
        let mut file = BufReader::new(source.into_file()?);
        let length = file.get_ref().metadata()?.len();
        let is_whole = end_of_records(&mut file, PIPE_HEADER, length)? == length;
        file.rewind()?;
        read(PerfFileReader::parse_pipe(file).map_err(Error::damaged)?, builder, &path, is_whole)
    } else {
        let file = Checked::new(source.into_file()?)?;
        let is_whole = file.is_whole;
        read(PerfFileReader::parse_file(file).map_err(Error::damaged)?, builder, &path, is_whole)
    };
    Ok((builder?, None))
}

/// What an attribute counts, and its period if that is fixed.
fn event_of(description: &AttributeDescription) -> (Event, Option<u64>) {
    let event = match description.attr.type_ {
        PerfEventType::Software(SoftwareCounterType::CpuClock | SoftwareCounterType::TaskClock) => {
            Event::Clock
        }
        PerfEventType::Hardware(HardwareEventId::CpuCycles, _) => Event::Cycles,
        _ => Event::named(description.name().unwrap_or("an event with no name")),
    };
    match description.attr.sampling_policy {
        SamplingPolicy::Period(period) => (event, Some(period.get())),
        _ => (event, None),
    }
}

fn read<'a>(
    file: PerfFileReader<impl Read>,
    mut builder: Builder<'a>,
    path: &Path,
    is_whole: bool,
) -> Result<Builder<'a>> {
    let PerfFileReader { mut perf_file, mut record_iter } = file;
    if [Feature::COMPRESSED, Feature::DIR_FORMAT]
        .into_iter()
        .any(|it| perf_file.features().has_feature(it))
    {
        return Err(Error::unsupported(
            "it was recorded with -z or --threads; open the output of `perf script -F +pid` instead",
        ));
    }
    let events = Vec::from_iter(perf_file.event_attributes().iter().map(event_of));
    let build_ids = perf_file.build_ids().unwrap_or_default().into_values();
    if let Ok(Some(clock)) = perf_file.clock_data() {
        builder.set_wall_clock(clock.clockid_time_ns, clock.wall_clock_ns);
    }
    let (maps, symbols, names, sites, frames, copies_stacks) = Default::default();
    let (samples, build_ids) =
        (Samples::new(builder), build_ids.map(|it| (it.path, it.build_id)).collect());
    let mut reader =
        Reader { samples, maps, symbols, build_ids, names, sites, frames, copies_stacks };
    let mut count = 0u64;
    let fault = loop {
        match record_iter.next_record(&mut perf_file) {
            Ok(Some(PerfFileRecord::EventRecord { attr_index, record })) => {
                match (record.parse(), events.get(attr_index)) {
                    (Ok(record), Some(event)) => reader.record(record, event)?,
                    _ => reader.samples.builder.notes.skip("damaged record", 1),
                }
            }
            Ok(Some(PerfFileRecord::UserRecord(_))) => {}
            Ok(None) => break None,
            Err(error) => break Some(error),
        }
        count += 1;
    };
    let (notes, place) = (&mut reader.samples.builder.notes, format!("record {count}"));
    match fault {
        _ if !is_whole => notes.cut(path, place),
        Some(error) => notes.damaged(path, place, error),
        None => {}
    }
    reader.symbols.warnings.iter().for_each(|warning| notes.warn(warning));
    if reader.copies_stacks {
        notes.warn("The stacks of --call-graph dwarf are not unwound; the output of `perf script -F +pid` has them.");
    }
    if !is_whole && reader.samples.is_empty() {
        return Err(Error::damaged("it is cut short before its first sample"));
    }
    reader.samples.finish()
}

impl Reader<'_> {
    fn module(&self, path: RawData, build_id: Option<Vec<u8>>) -> Module {
        let path = path.as_slice();
        let build_id = build_id.or_else(|| self.build_ids.get(&*path).cloned()).unwrap_or_default();
        let path = String::from_utf8_lossy(&path);
        // The kernel's mapping has the name of its first symbol appended.
        let path = if path.starts_with('[') {
            path.split_inclusive(']').next().unwrap_or_default()
        } else {
            &path
        };
        Module { path: PathBuf::from(path), build_id }
    }

    fn record(&mut self, record: EventRecord, event: &(Event, Option<u64>)) -> Result<()> {
        match record {
            EventRecord::Sample(sample) => return self.sample(&sample, event),
            EventRecord::Comm(comm) => {
                self.names.insert(comm.tid, String::from_utf8_lossy(&comm.name.as_slice()).into());
                if comm.is_execve {
                    self.maps.exec(comm.pid);
                }
            }
            EventRecord::Fork(fork) => {
                self.names
                    .insert(fork.tid, self.names.get(&fork.ptid).cloned().unwrap_or_default());
                if fork.pid != fork.ppid {
                    self.maps.fork(fork.ppid, fork.pid);
                }
                // perf makes up a fork with no time for each thread that was there before it.
                if let (Some(from), 1..) =
                    (self.samples.known_track(fork.ppid, fork.ptid), fork.timestamp)
                {
                    let to = self.samples.track(fork.pid, fork.tid, &self.names[&fork.tid])?;
                    let [from, to] =
                        [from, to].map(|track| Some(Point { track, time: fork.timestamp }));
                    let spawn = Link { kind: LinkKind::Spawn, from, to, ..Link::default() };
                    self.samples.builder.link(&spawn)?;
                }
            }
            EventRecord::Mmap(it) => {
                let module = self.module(it.path, None);
                self.maps.map(it.pid, it.address, it.length, it.page_offset, module);
            }
            EventRecord::Mmap2(it) => {
                let id = if let Mmap2FileId::BuildId(id) = it.file_id { Some(id) } else { None };
                let module = self.module(it.path, id);
                self.maps.map(it.pid, it.address, it.length, it.page_offset, module);
            }
            EventRecord::Lost(lost) => self.samples.lose(lost.count),
            _ => {}
        }
        Ok(())
    }

    fn sample(
        &mut self,
        sample: &SampleRecord,
        (event, period): &(Event, Option<u64>),
    ) -> Result<()> {
        let Some(time) = sample.timestamp else {
            return Err(Error::unsupported("its samples have no times; record with -T"));
        };
        let (pid, tid) = (sample.pid.unwrap_or(0), sample.tid.unwrap_or(0));
        self.copies_stacks |= sample.user_stack.is_some();
        self.frames.clear();
        // The first address after a marker of context is where the thread was. Others are return addresses.
        let mut returns = false;
        let chain = sample.callchain.iter();
        for address in chain.flat_map(|chain| (0..chain.len()).filter_map(|at| chain.get(at))) {
            if address < PERF_CONTEXT_MAX {
                self.add_frames(pid, address.wrapping_sub(returns.into()));
            }
            returns = address < PERF_CONTEXT_MAX;
        }
        if let Some(address) = sample.ip.filter(|_| self.frames.is_empty()) {
            self.add_frames(pid, address);
        }
        let track =
            self.samples.track(pid, tid, self.names.get(&tid).map_or("", String::as_str))?;
        let (stack, period) = (self.samples.stack(&self.frames)?, sample.period.or(*period));
        let (event, point) = (event.clone(), Point { track, time });
        self.samples.add(Sample { event, point, period, stack })
    }

    fn add_frames(&mut self, pid: i32, address: u64) {
        let mapping = self.maps.find(pid, address);
        let key = mapping.map_or((None, 0), |it| (Some(it.module), address.wrapping_add(it.shift)));
        let sites = self.sites.entry(key).or_insert_with(|| {
            let found = match key {
                (Some(module), at) => self.symbols.at_file_offset(&self.maps.modules[module], at),
                (None, _) => vec![Site::default()],
            };
            found.into_iter().map(|site| self.samples.site(site)).collect()
        });
        self.frames.extend_from_slice(sites);
    }
}
