//! One process's counters.

use procfs::process::{Stat, Task};

use super::Seen;
use super::events::Events;
use super::threads::{self, Sums};
use super::values::{Total, Values, Window};

const SWITCHES: [&str; 2] = ["context switches, voluntary", "context switches, involuntary"];
const BYTES: [&str; 4] = ["I/O read", "I/O written", "storage read", "storage written"];

/// Amounts count from the process's birth.
pub struct Process {
    proc: procfs::process::Process,
    events: Events,
    cpu: Total,
    /// The CPU time when the window last saw it.
    busy: (Total, Window<1>),
    system_ticks: Total,
    faults: [Total; 2],
    switches: Sums<2>,
    /// The sums of what threads were seen to add, and of what has been given out.
    switch_totals: [(u64, Total); 2],
    thread_bytes: Sums<4>,
    bytes: [Total; 4],
    /// The page faults of reaped children, before `bytes` were read.
    reaped: u64,
}

impl Process {
    /// `None` if it has ended, or its id means another process here.
    pub fn attach(seen: &Seen, events: u64) -> Option<Self> {
        let proc = procfs::process::Process::new(seen.pid as i32).ok()?;
        (proc.stat().ok()?.starttime == seen.started).then_some(())?;
        let tids: Vec<_> = threads::tasks(&proc).iter().map(|task| task.tid).collect();
        Some(Self {
            events: Events::attach(events, &tids),
            cpu: Total::default(),
            busy: (Total(cpu_time(proc.pid).unwrap_or(0)), Window::open()),
            system_ticks: Total::default(),
            faults: Default::default(),
            switches: Sums::new(),
            switch_totals: Default::default(),
            thread_bytes: Sums::new(),
            bytes: Default::default(),
            reaped: 0,
            proc,
        })
    }

    pub fn is_alive(&self) -> bool {
        self.proc.is_alive()
    }

    /// `switches` are the process's own totals, or 0 before it leaves.
    pub fn sample(&mut self, switches: [u64; 2], values: &mut Values) {
        let Ok(stat) = self.proc.stat() else { return };
        self.sample_cpu(&stat, values);
        let tasks = threads::tasks(&self.proc);
        // A main thread that has ended before the others tells of no memory.
        if let Some(status) = tasks.iter().filter_map(threads::status).find(|s| s.vmrss.is_some()) {
            let bytes = |kib: Option<u64>| kib.map(|kib| kib as f64 * 1024.0);
            values.add("memory resident", "bytes", bytes(status.vmrss));
            values.add("memory peak", "bytes", bytes(status.vmhwm));
        }
        values.add("threads", "", Some(stat.num_threads as f64));
        values.add("page faults, minor", "", Some(self.faults[0].advance(stat.minflt)));
        values.add("page faults, major", "", Some(self.faults[1].advance(stat.majflt)));

        if let Some(added) = self.switches.advance(&tasks, threads::switches) {
            for (index, (sum, given)) in self.switch_totals.iter_mut().enumerate() {
                *sum += added[index];
                values.add(SWITCHES[index], "", Some(given.advance(switches[index].max(*sum))));
            }
        }
        for (name, added) in BYTES.iter().zip(self.bytes(&stat, &tasks).into_iter().flatten()) {
            values.add(name, "bytes", Some(added));
        }
        self.events.sample(values);
    }

    fn sample_cpu(&mut self, stat: &Stat, values: &mut Values) {
        if let Some(time) = cpu_time(self.proc.pid) {
            let (busy, window) = &mut self.busy;
            let cores = window.rates([busy.advance(time) / 1e9], values);
            values.add("CPU use", "cores", cores.map(|[cores]| cores));
            values.add("CPU time", "s", Some(self.cpu.advance(time) / 1e9));
        }
        let system = self.system_ticks.advance(stat.stime) / procfs::ticks_per_second() as f64;
        values.add("CPU time in kernel", "s", Some(system));
    }

    /// The process's counts hold those of threads that have ended, but also those of children that
    /// it has reaped, which have counters of their own. So after a reaping, its threads' are used.
    fn bytes(&mut self, before: &Stat, tasks: &[Task]) -> Option<[f64; 4]> {
        let whole = threads::bytes(self.proc.io().ok()?);
        let reaped = std::mem::replace(&mut self.reaped, before.cminflt);
        let childless = self.proc.stat().is_ok_and(|after| after.cminflt == reaped);
        let whole = std::array::from_fn(|index| self.bytes[index].advance(whole[index]));
        let own = self.thread_bytes.advance(tasks, |task| task.io().ok().map(threads::bytes));
        if childless { Some(whole) } else { own.map(|own| own.map(|bytes| bytes as f64)) }
    }
}

/// Nanoseconds, of all threads that it ever had. `/proc` has only hundredths of a second.
pub fn cpu_time(pid: i32) -> Option<u64> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call writes only the variable that it is given.
    let read = unsafe {
        libc::clock_getcpuclockid(pid, &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    read.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}
