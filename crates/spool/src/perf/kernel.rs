//! The kernel's calls for perf events. See perf_event_open(2).

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use super::{CPU_CLOCK, CYCLES, EVENTS, Event};

/// `perf_event_attr` as of Linux 4.1.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sampling: [u64; 2],
    read_format: u64,
    flags: u64,
    /// After how many bytes a reader is woken.
    watermark: u32,
    unused: [u32; 7],
    user_registers: u64,
    user_stack: u32,
    clock: i32,
}

/// A bit field of `perf_event_attr`, by its place.
const fn flag(place: u32) -> u64 {
    1 << if cfg!(target_endian = "big") { 63 - place } else { place }
}

const DISABLED: u64 = flag(0);
const INHERIT: u64 = flag(1);
const USER_ONLY: u64 = flag(5) | flag(6);
const FREQUENCY: u64 = flag(10);
const WATERMARK: u64 = flag(14);
const USE_CLOCK: u64 = flag(25);
const INHERIT_THREAD: u64 = flag(35);

/// The time, the registers and the stack.
const SAMPLE_STACKS: u64 = 1 << 2 | 1 << 12 | 1 << 13;
const FORMAT_TIMES: u64 = 1 | 2;
const FORMAT_GROUP: u64 = 8;
const FD_CLOEXEC: libc::c_ulong = 8;
const IOC_ENABLE: libc::Ioctl = libc::_IO(b'$' as u32, 0);
const IOC_ID: libc::Ioctl = libc::_IOR::<*mut u64>(b'$' as u32, 7);

impl Event {
    /// Counts it on the calling thread, as one of a group that is read all at once through its
    /// first member, the `leader`. It waits for [`enable`].
    pub fn open_in_group(&self, leader: Option<RawFd>) -> io::Result<OwnedFd> {
        let flags = if leader.is_none() { DISABLED } else { 0 };
        self.open(0, leader.unwrap_or(-1), FORMAT_TIMES | FORMAT_GROUP, flags)
    }

    /// Counts it on a thread, and on all threads that descend from it later.
    pub fn open_inherited(&self, tid: i32) -> io::Result<OwnedFd> {
        self.open(tid, -1, FORMAT_TIMES, INHERIT | INHERIT_THREAD).or_else(|error| {
            // Before Linux 5.13, child processes cannot be left out.
            let old = error.raw_os_error() == Some(libc::EINVAL);
            if old { self.open(tid, -1, FORMAT_TIMES, INHERIT) } else { Err(error) }
        })
    }

    /// Has it overflow so many times a second of the calling thread's running. It waits for [`enable`].
    pub fn open_sampling(&self, hertz: u64) -> io::Result<OwnedFd> {
        let (sampling, flags) = ([hertz, 0], DISABLED | FREQUENCY);
        self.open_as(0, -1, Attributes { sampling, flags, ..Attributes::default() })
    }

    /// The same, where each overflow puts the monotonic time, a set of registers and so many bytes
    /// of the stack in its mapping.
    pub fn open_copying(&self, hertz: u64, registers: u64, bytes: u32) -> io::Result<OwnedFd> {
        let attributes = Attributes {
            sampling: [hertz, SAMPLE_STACKS],
            flags: DISABLED | FREQUENCY | WATERMARK | USE_CLOCK,
            watermark: i32::MAX as u32,
            user_registers: registers,
            user_stack: bytes,
            clock: libc::CLOCK_MONOTONIC,
            ..Attributes::default()
        };
        self.open_as(0, -1, attributes)
    }

    fn open(&self, tid: i32, leader: RawFd, read_format: u64, flags: u64) -> io::Result<OwnedFd> {
        self.open_as(tid, leader, Attributes { read_format, flags, ..Attributes::default() })
    }

    fn open_as(&self, tid: i32, leader: RawFd, wanted: Attributes) -> io::Result<OwnedFd> {
        let attributes = Attributes {
            kind: self.kind,
            size: size_of::<Attributes>() as u32,
            config: self.config,
            flags: wanted.flags | if self.is_in_kernel() { 0 } else { USER_ONLY },
            ..wanted
        };
        // SAFETY: the attributes are as long as they say, and a descriptor that is returned is new.
        unsafe {
            match libc::syscall(libc::SYS_perf_event_open, &attributes, tid, -1, leader, FD_CLOEXEC)
            {
                ..0 => Err(io::Error::last_os_error()),
                descriptor => Ok(OwnedFd::from_raw_fd(descriptor as RawFd)),
            }
        }
    }
}

/// The best event to sample by that the system allows.
pub fn sampling_event() -> Option<&'static Event> {
    [&CYCLES, &CPU_CLOCK].into_iter().find(|event| event.open_sampling(1000).is_ok())
}

/// Starts a group. False if it cannot.
pub fn enable(leader: RawFd) -> bool {
    // SAFETY: the request takes no memory.
    unsafe { libc::ioctl(leader, IOC_ENABLE, 0) == 0 }
}

/// The number that the kernel gave an event, and gives no other. `None` for any other descriptor.
pub fn id(descriptor: RawFd) -> Option<u64> {
    let mut id = 0u64;
    // SAFETY: the request writes one word, and only perf events know it.
    (unsafe { libc::ioctl(descriptor, IOC_ID, &raw mut id) } == 0).then_some(id)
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
