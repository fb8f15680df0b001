//! The kernel's events: what ran on each CPU, and in which state the CPU was.

use rustc_hash::FxHashMap;
use weftline_model::{Region, Role, Time, TrackId, TrackKind};
use weftline_store::{Datum, Tag};

use super::Reader;
use super::names::Text;
use crate::perfetto::kernel_proto::{
    CompactSched, CpuState, Print, Process, SchedSwitch, Thread, bundle, event, tree,
};
use crate::perfetto::proto::{ProcessDescriptor, clock};
use crate::protobuf::{Field, decode, fields, malformed};
use crate::{GetOrMake, Result, limits};

#[derive(Default)]
pub struct Kernel {
    /// What runs on each CPU's row: since when, its name and its tid.
    running: FxHashMap<TrackId, (Time, Text, i32)>,
    tags: FxHashMap<Text, Tag>,
    /// The time of the latest switch on any CPU.
    end: Time,
    /// How far the boot clock is ahead of a clock that only the kernel has.
    shift: i128,
    /// How many events there were of each kind.
    events: FxHashMap<u32, u64>,
    /// The rows of threads that wrote markers, by tid, with their pids if they said.
    pub writers: FxHashMap<i32, (TrackId, Option<i32>)>,
}

/// What the events of a bundle share.
#[derive(Clone, Copy)]
struct Bundle {
    cpu: TrackId,
    clock: u32,
    /// What to add to their times.
    shift: i128,
}

impl Reader<'_> {
    pub fn ftrace(&mut self, data: &[u8]) -> Result<()> {
        let mut numbers = [0; bundle::BOOT_TIMESTAMP as usize + 1];
        for field in fields(data) {
            if let (number @ ..=bundle::BOOT_TIMESTAMP, Field::Number(value)) = field? {
                numbers[number as usize] = value;
            }
        }
        let number = |field: u32| numbers[field as usize];
        let system = self.process(None)?;
        let cpu = self.named_row(system, format!("CPU {}", number(bundle::CPU)).as_bytes())?;
        let row = self.builder.track(cpu);
        (row.tid, row.kind) = (number(bundle::CPU) as u32, TrackKind::Cpu);
        let (boot, own) = (number(bundle::BOOT_TIMESTAMP), number(bundle::FTRACE_TIMESTAMP));
        let (clock, shift) = match number(bundle::FTRACE_CLOCK) {
            bundle::MONO_RAW => (clock::MONOTONIC_RAW, 0),
            0 => (clock::BOOTTIME, 0),
            _ => {
                if boot != 0 {
                    self.kernel.shift = i128::from(boot) - i128::from(own);
                }
                (clock::BOOTTIME, self.kernel.shift)
            }
        };
        if number(bundle::LOST_EVENTS) != 0 {
            self.losses += 1;
            let interrupted = self.kernel.running.remove(&cpu);
            self.builder.notes.skip("sched_switch before a gap", interrupted.is_some().into());
        }
        let bundle = Bundle { cpu, clock, shift };
        for field in fields(data) {
            match field? {
                (bundle::EVENT, Field::Bytes(bytes)) => self.kernel_event(bundle, bytes)?,
                (bundle::COMPACT_SCHED, Field::Bytes(bytes)) => {
                    self.compact(bundle, decode(bytes)?)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn kernel_time(&mut self, bundle: Bundle, timestamp: u64) -> Result<Time> {
        self.time((bundle.clock, i128::from(timestamp) + bundle.shift)).ok_or_else(malformed)
    }

    fn kernel_event(&mut self, bundle: Bundle, bytes: &[u8]) -> Result<()> {
        let (mut timestamp, mut tid, mut kind, mut data) = (0, 0, 0, &[][..]);
        for field in fields(bytes) {
            match field? {
                (event::TIMESTAMP, Field::Number(value)) => timestamp = value,
                (event::PID, Field::Number(value)) => tid = value as i32,
                (number, Field::Bytes(bytes)) => (kind, data) = (number, bytes),
                _ => {}
            }
        }
        *self.kernel.events.entry(kind).or_default() += 1;
        let time = self.kernel_time(bundle, timestamp)?;
        match kind {
            event::PRINT => self.marker(&decode::<Print>(data)?.buf, tid, time),
            event::SCHED_SWITCH => {
                let SchedSwitch { next_comm, next_pid } = decode(data)?;
                let name = self.names.intern(&next_comm)?;
                self.switch(bundle.cpu, time, name, next_pid)
            }
            event::CPU_FREQUENCY | event::CPU_IDLE => {
                let CpuState { state, cpu_id } = decode(data)?;
                // The idle state is -1 while the CPU works.
                let (what, unit, value) = match kind {
                    event::CPU_IDLE => ("idle state", "", f64::from(state as i32)),
                    _ => ("frequency", "kHz", f64::from(state)),
                };
                let (system, name) = (self.process(None)?, format!("CPU {cpu_id} {what}"));
                let counter = self.counter(system, name.as_bytes(), unit)?;
                self.builder.value(counter, time, value)
            }
            _ => Ok(()),
        }
    }

    fn compact(&mut self, bundle: Bundle, sched: CompactSched) -> Result<()> {
        let count = sched.switch_timestamp.len();
        *self.kernel.events.entry(event::SCHED_SWITCH).or_default() += count as u64;
        *self.kernel.events.entry(event::SCHED_WAKING).or_default() +=
            sched.waking_pid.len() as u64;
        if sched.switch_next_pid.len() != count || sched.switch_next_comm_index.len() != count {
            return Err(malformed());
        }
        let names = sched.intern_table.iter().map(|name| self.names.intern(name));
        let (names, mut timestamp) = (names.collect::<Result<Vec<_>>>()?, 0u64);
        let threads = sched.switch_next_pid.into_iter().zip(sched.switch_next_comm_index);
        for (delta, (tid, name)) in sched.switch_timestamp.into_iter().zip(threads) {
            timestamp = timestamp.wrapping_add(delta);
            let name = *names.get(name as usize).ok_or_else(malformed)?;
            let time = self.kernel_time(bundle, timestamp)?;
            self.switch(bundle.cpu, time, name, tid)?;
        }
        Ok(())
    }

    /// Thread 0 is the idle one, which leaves the row empty.
    fn switch(&mut self, cpu: TrackId, time: Time, name: Text, tid: i32) -> Result<()> {
        self.kernel.end = self.kernel.end.max(time);
        self.builder.cover(cpu, time);
        self.name_thread(tid, name)?;
        let Some((start, name, tid @ 1..)) = self.kernel.running.insert(cpu, (time, name, tid))
        else {
            return Ok(());
        };
        let tag = self.kernel.tags.get_or_make(name, || {
            // No slice of the program's own shares a row of the profile with it.
            let name = format!("{} (on a CPU)", self.names.string(name));
            self.builder.tag(Region::new(name, Role::Runtime), None)
        })?;
        let key = self.names.intern(b"tid")?;
        self.arguments.clear();
        self.argument(key, Datum::Int(tid.into()))?;
        self.builder.span(cpu, tag, (start, time), &self.arguments)
    }

    fn name_thread(&mut self, tid: i32, name: Text) -> Result<()> {
        if name != Text::EMPTY {
            self.places.kernel_names.insert(tid.into(), name);
        }
        let count = self.places.kernel_names.len() as u64;
        limits::check(count, limits::TRACKS, "the number of threads")
    }

    pub fn process_tree(&mut self, data: &[u8]) -> Result<()> {
        for field in fields(data) {
            match field? {
                (tree::PROCESS, Field::Bytes(bytes)) => {
                    let Process { pid, cmdline } = decode(bytes)?;
                    let process = ProcessDescriptor { pid, cmdline, ..Default::default() };
                    self.describe_process(&process)?;
                }
                (tree::THREAD, Field::Bytes(bytes)) => {
                    let Thread { tid, name } = decode(bytes)?;
                    let name = self.names.intern(&name)?;
                    self.name_thread(tid, name)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn finish_kernel(&mut self) -> Result<()> {
        for cpu in self.kernel.running.keys().copied().collect::<Vec<_>>() {
            self.switch(cpu, self.kernel.end, Text::EMPTY, 0)?;
        }
        for (&kind, &count) in &self.kernel.events {
            let name = event::name_of(kind).map_or_else(|| format!("event {kind}"), String::from);
            let name = format!("ftrace {name}");
            self.builder.notes.read(&name, count);
            let is_read = matches!(
                kind,
                event::PRINT | event::SCHED_SWITCH | event::CPU_FREQUENCY | event::CPU_IDLE
            );
            self.builder.notes.skip(&name, if is_read { 0 } else { count });
        }
        Ok(())
    }
}
