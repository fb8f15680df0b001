//! The kernel's calls for perf events. See perf_event_open(2).

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use perf_event_open_sys::bindings::{self as sys, perf_event_attr};
use perf_event_open_sys::{ioctls, perf_event_open};

use super::{CPU_CLOCK, CYCLES, EVENTS, Event};

const FORMAT_TIMES: u64 =
    (sys::PERF_FORMAT_TOTAL_TIME_ENABLED | sys::PERF_FORMAT_TOTAL_TIME_RUNNING) as u64;
const SAMPLE_STACKS: u64 =
    (sys::PERF_SAMPLE_TIME | sys::PERF_SAMPLE_REGS_USER | sys::PERF_SAMPLE_STACK_USER) as u64;

/// How an event copies stacks.
#[derive(Clone, Copy)]
pub struct Copying {
    /// The thread, or 0 for the calling one.
    pub tid: i32,
    /// How often in a second of its running.
    pub hertz: u64,
    /// As a mask of perf's numbers.
    pub registers: u64,
    /// How much of the stack.
    pub stack_bytes: u32,
    /// Whether each switch of the thread is recorded too.
    pub switches: bool,
    /// A reader is woken each time that so much has been written.
    pub waking_bytes: u32,
}

impl Event {
    /// Counts it on the calling thread, as one of a group that is read all at once through its
    /// first member, the `leader`. It waits for [`enable`].
    pub fn open_in_group(&self, leader: Option<RawFd>) -> io::Result<OwnedFd> {
        let mut attributes = self.attributes();
        attributes.read_format = FORMAT_TIMES | u64::from(sys::PERF_FORMAT_GROUP);
        attributes.set_disabled(leader.is_none().into());
        open(attributes, 0, leader)
    }

    /// Counts it on a thread, and on all threads that descend from it later.
    pub fn open_inherited(&self, tid: i32) -> io::Result<OwnedFd> {
        let mut attributes = self.attributes();
        attributes.read_format = FORMAT_TIMES;
        attributes.set_inherit(1);
        let mut threads_only = attributes;
        threads_only.set_inherit_thread(1);
        open(threads_only, tid, None).or_else(|error| {
            // Before Linux 5.13, child processes cannot be left out.
            let old = error.raw_os_error() == Some(libc::EINVAL);
            if old { open(attributes, tid, None) } else { Err(error) }
        })
    }

    /// Has it overflow so many times a second of the calling thread's running. It waits for [`enable`].
    pub fn open_sampling(&self, hertz: u64) -> io::Result<OwnedFd> {
        open(self.sampling(hertz), 0, None)
    }

    /// The same, where each overflow puts the monotonic time, registers and the top of the stack in its
    /// mapping.
    pub fn open_copying(&self, copying: Copying) -> io::Result<OwnedFd> {
        let Copying { tid, hertz, registers, stack_bytes, switches, waking_bytes } = copying;
        let mut attributes = self.sampling(hertz);
        attributes.sample_type = SAMPLE_STACKS;
        attributes.sample_regs_user = registers;
        attributes.sample_stack_user = stack_bytes;
        attributes.set_context_switch(switches.into());
        attributes.set_sample_id_all(switches.into());
        attributes.set_watermark(1);
        attributes.wakeup_watermark = waking_bytes;
        attributes.set_use_clockid(1);
        attributes.clockid = libc::CLOCK_MONOTONIC;
        open(attributes, tid, None)
    }

    fn sampling(&self, hertz: u64) -> perf_event_attr {
        let mut attributes = self.attributes();
        attributes.set_disabled(1);
        attributes.set_freq(1);
        attributes.sample_freq = hertz;
        attributes
    }

    fn attributes(&self) -> perf_event_attr {
        let (type_, config) = (self.kind, self.config.into());
        let mut attributes = perf_event_attr { type_, config, ..Default::default() };
        attributes.set_exclude_kernel((!self.is_in_kernel()).into());
        attributes.set_exclude_hv((!self.is_in_kernel()).into());
        attributes
    }
}

/// Opens an event on a thread, where 0 is the calling one.
fn open(mut attributes: perf_event_attr, tid: i32, leader: Option<RawFd>) -> io::Result<OwnedFd> {
    // An older kernel accepts a longer structure, since the fields that it lacks are zero.
    attributes.size = size_of::<perf_event_attr>() as u32;
    let flags = sys::PERF_FLAG_FD_CLOEXEC.into();
    // SAFETY: the attributes are as long as they say, and a descriptor that is returned is new.
    unsafe {
        match perf_event_open(&mut attributes, tid, -1, leader.unwrap_or(-1), flags) {
            ..0 => Err(io::Error::last_os_error()),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
        }
    }
}

/// The best event to sample by that the system allows.
pub fn sampling_event() -> Option<&'static Event> {
    // On Intel's hybrid processors, `cycles` counts on the large cores alone.
    let is_hybrid = std::path::Path::new("/sys/bus/event_source/devices/cpu_atom").exists();
    [&CYCLES, &CPU_CLOCK]
        .into_iter()
        .skip(is_hybrid.into())
        .find(|event| event.open_sampling(1000).is_ok())
}

/// Whether any event may be opened. Unlike the first real one, this takes no time.
pub fn is_allowed() -> bool {
    // The kernel checks the rights and the attributes before it looks for the thread.
    open(CPU_CLOCK.attributes(), i32::MAX, None)
        .is_err_and(|it| it.raw_os_error() == Some(libc::ESRCH))
}

/// Starts a group. False if it cannot.
pub fn enable(leader: RawFd) -> bool {
    // SAFETY: the request takes no memory.
    unsafe { ioctls::ENABLE(leader, 0) == 0 }
}

/// The number that the kernel gave an event, and gives no other. `None` for any other descriptor.
pub fn id(descriptor: RawFd) -> Option<u64> {
    let mut id = 0u64;
    // SAFETY: the request writes one word, and only perf events know it.
    (unsafe { ioctls::ID(descriptor, &raw mut id) } == 0).then_some(id)
}

/// What an event or a group has counted.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// One event's count, or a group's size.
    pub value: u64,
    /// For how many nanoseconds it should have counted.
    pub enabled: u64,
    /// For how many it did. Events take turns where the processor has too few counters.
    pub running: u64,
    /// A group's counts.
    pub counts: [u64; EVENTS.len()],
}

impl Reading {
    /// Reads an event or a group's leader. This is no point at which a thread can be cancelled.
    pub fn of(event: &impl AsRawFd) -> Option<Self> {
        let mut reading = Self::default();
        // SAFETY: the buffer is as long as the call is told, and any bytes are valid in it.
        let length = unsafe {
            libc::syscall(libc::SYS_read, event.as_raw_fd(), &raw mut reading, size_of::<Self>())
        };
        (length > 0).then_some(reading)
    }

    /// Estimates what `count` would be had the event never lost its turn. `None` if it had none.
    pub fn scale(&self, count: u64) -> Option<u64> {
        if self.running >= self.enabled {
            return Some(count);
        }
        let scaled =
            (u128::from(count) * u128::from(self.enabled)).checked_div(self.running.into());
        scaled.map(|scaled| scaled as u64)
    }

    /// One event's estimated count since an earlier reading.
    pub fn since(&self, earlier: &Self) -> Option<u64> {
        let enabled = self.enabled.saturating_sub(earlier.enabled);
        let running = self.running.saturating_sub(earlier.running);
        Self { enabled, running, ..*self }.scale(self.value.saturating_sub(earlier.value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_took_turns_is_scaled_and_one_that_had_none_is_unknown() {
        let at =
            |value, enabled, running| Reading { value, enabled, running, ..Reading::default() };
        let first = at(500, 100, 100);
        assert_eq!(first.since(&Reading::default()), Some(500));
        assert_eq!(at(530, 200, 125).since(&first), Some(120));
        assert_eq!(at(500, 200, 100).since(&first), None);
        // A thread that slept counted nothing, and that is known.
        assert_eq!(first.since(&first), Some(0));
    }
}
