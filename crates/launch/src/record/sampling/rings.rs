//! Opens threads' rings within what may be locked, and waits for any of them to fill.

use std::cell::Cell;
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::Duration;

use procfs::KernelVersion;
use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use weftline_preload::stacks::{REGISTERS, Ring, Shape};
use weftline_spool::perf::{CPU_CLOCK, Copying};

/// For a thread whose stack has been too deep for the usual one.
const DEEP: Shape = Shape { data_bytes: 512 << 10, stack_bytes: 60 << 10 };
const USUAL: Shape = Shape { data_bytes: 256 << 10, stack_bytes: 16 << 10 };
/// With its first page, 128 of these fit into three quarters of 8 MiB.
const SMALL: Shape = Shape { data_bytes: 32 << 10, stack_bytes: 10 << 10 };
/// The kernel grants this much to any user with four processors, whatever `ulimit -l` says.
const LEAST_BUDGET: u64 = 2 << 20;
/// Stands for the pipe that stops the sampler.
const STOP: u64 = 0;

pub struct Rings {
    set: OwnedFd,
    _stop: io::PipeReader,
    /// `io_uring` counts its buffers against the same sum, so a quarter is left to the program.
    budget: u64,
    used: Rc<Cell<u64>>,
    /// Whether the kernel tells a preemption from other switches.
    pub sees_switches: bool,
    /// How many threads have had one.
    pub newcomers: u64,
}

/// What a thread's ring is to be like.
#[derive(Clone, Copy)]
pub struct Wishes {
    pub hertz: u64,
    pub is_deep: bool,
    /// Whether each sample must be read at once.
    pub is_urgent: bool,
}

/// A ring that is being waited for.
pub struct Watched {
    pub ring: Ring,
    pub wishes: Wishes,
    _event: OwnedFd,
    bytes: u64,
    used: Rc<Cell<u64>>,
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.used.set(self.used.get() - self.bytes);
    }
}

impl Rings {
    pub fn new(stop: io::PipeReader) -> io::Result<Self> {
        let set = epoll::create(CreateFlags::CLOEXEC)?;
        epoll::add(&set, &stop, EventData::new_u64(STOP), EventFlags::IN)?;
        let sees_switches =
            KernelVersion::current().is_ok_and(|it| it >= KernelVersion::new(4, 17, 0));
        let budget = (Ring::lockable_bytes() / 4 * 3).max(LEAST_BUDGET);
        Ok(Self { set, _stop: stop, budget, used: Rc::default(), sees_switches, newcomers: 0 })
    }

    /// Whether later threads get small rings.
    pub fn are_scarce(&self) -> bool {
        self.used.get() >= self.budget / 8
    }

    /// The largest that there is room for.
    pub fn open(&self, [pid, tid]: [u32; 2], wishes: Wishes) -> Option<Watched> {
        let open = |shape: Shape| {
            let bytes = shape.data_bytes + rustix::param::page_size() as u64;
            (self.used.get() + bytes <= self.budget).then_some(())?;
            let event = CPU_CLOCK.open_copying(Copying {
                tid: tid as i32,
                hertz: wishes.hertz,
                registers: REGISTERS,
                stack_bytes: shape.stack_bytes as u32,
                switches: self.sees_switches,
                waking_bytes: if wishes.is_urgent {
                    shape.stack_bytes
                } else {
                    shape.data_bytes / 2
                } as u32,
            });
            let event = event.ok()?;
            let ring = Ring::start(&event, shape).ok()?;
            // The end of its thread is then told only once.
            let (word, flags) =
                (u64::from(pid) << 32 | u64::from(tid), EventFlags::IN | EventFlags::ET);
            epoll::add(&self.set, &event, EventData::new_u64(word), flags).ok()?;
            self.used.set(self.used.get() + bytes);
            Some(Watched { ring, wishes, _event: event, bytes, used: Rc::clone(&self.used) })
        };
        let large = (!self.are_scarce()).then_some(if wishes.is_deep { DEEP } else { USUAL });
        large.into_iter().chain([SMALL]).find_map(open)
    }

    /// The process and the thread of each ring that is due. `None` once the sampler is to stop.
    pub fn wait(&self, limit: Duration) -> Option<Vec<[u32; 2]>> {
        let mut events = Vec::with_capacity(64);
        // It fails only if it is interrupted.
        let _ = epoll::wait(&self.set, spare_capacity(&mut events), limit.try_into().ok().as_ref());
        let words = events.iter().map(|event| event.data.u64());
        words.map(|word| (word != STOP).then_some([(word >> 32) as u32, word as u32])).collect()
    }
}
