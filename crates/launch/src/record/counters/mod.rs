//! What the drainer measures of processes and their host, from outside.
//!
//! An *amount*, such as bytes read, is what was added since the last sample, so its total is the
//! whole run's. A *level*, such as memory, is the value at the moment. A *rate*, such as power, is
//! the mean since the last sample. What cannot be read gives no value, never a zero.

mod events;
mod host;
mod plan;
mod process;
mod sensors;
mod sources;
mod threads;
mod values;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use weftline_spool::appointment::{PUNCTUAL, Stage};
use weftline_spool::buffer::{Header, flags};
use weftline_spool::drain::{Drainer, MappedControl};

pub use self::events::allow_many_descriptors;
pub use self::plan::{DEFAULT_PERIOD, PERIODS, Plan, parse_event};
pub use self::process::cpu_time;
pub use self::sources::survey;

use self::host::Host;
use self::process::Process;
use self::values::Values;

/// What a process's header said at one moment.
#[derive(Clone, Copy)]
struct Seen {
    pid: u32,
    /// When it began to record.
    start: u64,
    /// When it was born.
    started: u64,
    stage: Stage,
    /// Whether it recorded more than a shell would. If any process did, only those are kept.
    used: bool,
    switches: [u64; 2],
}

impl Seen {
    fn of(header: &Header) -> Self {
        let appointment = &header.appointment;
        Self {
            stage: appointment.stage(),
            pid: header.pid.load(Relaxed),
            start: header.start.load(Relaxed),
            started: appointment.started.load(Relaxed),
            used: header.flags.load(Relaxed) & flags::USED != 0,
            switches: appointment.switches.each_ref().map(|count| count.load(Relaxed)),
        }
    }

    /// It stays the same through `exec`, as the kernel's counts do.
    fn identity(&self) -> (u32, u64) {
        (self.pid, self.started)
    }
}

pub(crate) struct Sampler {
    control: MappedControl,
    period: Duration,
    events: u64,
    /// When the next sample is due.
    next: Instant,
    host: Host,
    processes: HashMap<(u32, u64), Process>,
}

impl Sampler {
    /// `None` if the plan has no period.
    pub fn new(plan: &Plan, buffers: &Path) -> Option<Self> {
        let (period, control) = (plan.period?, MappedControl::open(buffers).ok()?);
        events::allow_many_descriptors();
        let (host, next) = (Host::new(), Instant::now() + period);
        Some(Self { control, period, events: plan.sampled, next, host, processes: HashMap::new() })
    }

    /// Takes the samples that are due or asked for. Returns the time until the next.
    pub fn sample(&mut self, drainer: &mut Drainer) -> Duration {
        self.control.gauges.store(PUNCTUAL, Relaxed);
        let began = Instant::now();
        let due = began >= self.next;
        let mut seen: Vec<_> = drainer.live().map(Seen::of).collect();
        seen.retain(|process| process.stage != Stage::Left && process.started != 0);
        seen.sort_by_key(|process| process.pid);

        for process in &seen {
            let known = self.processes.contains_key(&process.identity());
            if !known && let Some(new) = Process::attach(process, self.events) {
                self.processes.insert(process.identity(), new);
            }
            if ((due && known) || process.stage == Stage::Leaving)
                && let Some(measured) = self.processes.get_mut(&process.identity())
            {
                let mut values = Values::new(self.period);
                measured.sample(process.switches, &mut values);
                drainer.gauge(process.pid, values.iter());
            }
        }
        // The host's values are filed under one process: the oldest that the trace will keep. One
        // that leaves takes a last sample only if no other can carry on.
        let standing =
            |process: &&Seen| (!process.used, process.stage == Stage::Leaving, process.start);
        if let Some(carrier) = seen.iter().min_by_key(standing)
            && (due || carrier.stage == Stage::Leaving)
        {
            let mut values = Values::new(self.period);
            self.host.sample(&mut values);
            drainer.gauge(carrier.pid, values.iter());
        }
        let find = |pid| seen.binary_search_by_key(&pid, |seen| seen.pid).ok().map(|at| seen[at]);
        for header in drainer.live() {
            if let Some(process) = find(header.pid.load(Relaxed)) {
                header.appointment.keep(process.stage);
            }
        }

        // One that is in the middle of `exec` has no header for a moment.
        self.processes.retain(|&(pid, started), process| {
            find(pid).is_some_and(|seen| seen.started == started) || process.is_alive()
        });
        if due {
            // However short the period, half of the time is left for draining.
            self.next =
                (self.next + self.period).max(began + (2 * began.elapsed()).max(self.period / 2));
        }
        self.next.saturating_duration_since(Instant::now())
    }
}
