//! The shared memory between recorded processes and their host's drainer: files in private
//! [folders](crate::folders) of the host, which outlive a SIGKILL.
//!
//! ```text
//! control                  | Control |                 in the first folder
//! PID-STARTED-N.buffer     | Header |                  in any one
//! PID-STARTED-N.chunks     | slab | slab | …           in each that the process has needed
//! a slab                   | Chunk, records… | Chunk, records… | …
//! ```
//!
//! PID is the id and the PID namespace. N counts the `exec`s of the process. A process holds an `flock` on its header through its
//! mapping alone, so it keeps no descriptor open, and the lock goes when the process does.
//!
//! Every field is an atomic, and all-zero is a valid state.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use crate::appointment::Appointment;
use crate::aside::Aside;
pub use crate::chunk::{CHUNK_START, Chunk, MAX_UNPINNED};
use crate::clock::Clock;
use crate::file_names::FileNames;
use crate::folders::Spares;
use crate::gaps::Gaps;
pub use crate::marks::{ACCUMULATORS, DEFINITIONS, GAUGES, flags};
use crate::notices::Notices;
pub use crate::panic_report::PanicReport;
use crate::process::Identity;
use crate::slab::Slab;
use crate::wakers::Wakers;

/// The variable through which `weftline run` names the folder.
pub const FOLDER_VARIABLE: &str = "WEFTLINE_BUFFERS";
/// The name of the file that holds the [`Control`].
pub const CONTROL_FILE: &str = "control";
/// The ending of the files that hold a process's slabs.
pub const CHUNKS_EXTENSION: &str = "chunks";
/// Enough for 65,536 small chunks, or for 2 GiB of large ones.
pub const MAX_SLABS: usize = 2048;

const _: () = assert!(size_of::<Chunk>() == CHUNK_START as usize);

/// The path of a process's buffer file.
pub fn path(folder: &Path, Identity { pid, namespace, started }: Identity, execs: u32) -> PathBuf {
    folder.join(format!("{pid}@{namespace}-{started}-{execs}.buffer"))
}

/// What all processes of a host share.
#[repr(C)]
pub struct Control {
    /// [`crate::VERSION`], once the rest is filled in.
    pub version: AtomicU32,
    /// Not 0 if the clock is the cycle counter.
    pub cycles: AtomicU32,
    /// Wakes the drainer.
    pub wake: Bell,
    /// Not 0 once the drainer has finished, so that waiting for it is in vain.
    pub closed: AtomicU32,
    /// Events of processes that could not make a buffer file.
    pub dropped: AtomicU64,
    /// The [perf events](crate::perf) to count for each region.
    pub meters: AtomicU64,
    /// Not 0 if only running statistics are kept.
    pub profile: AtomicU32,
    /// Not 0 if the drainer measures processes, so that each must make itself known.
    pub gauges: AtomicU32,
    /// Not 0 if each process samples its own call stacks.
    pub samples: AtomicU32,
    /// The first panic in any of the processes.
    pub panic: PanicReport,
    /// The programs that ran out of the recorder's sight.
    pub gaps: Gaps,
    /// Where buffers go when this folder has too little room.
    pub spares: Spares,
    /// Requests to move the spool, before a program starts that it cannot be hidden from.
    pub aside: Aside,
    /// About how many ticks a millisecond has.
    pub ticks_per_ms: AtomicU64,
    /// Who ended the waits that may span processes.
    pub wakers: Wakers<1024>,
    /// What processes tell the sampler outside them.
    pub notices: Notices,
    /// The paths of files that are known.
    pub file_names: FileNames,
    /// The ids of children that their parents have terminated.
    terminated: [AtomicU32; 512],
    /// Each is a process group that a `run` leads, and below that its command.
    leaders: [AtomicU64; 256],
}

impl Control {
    /// Notes that a process is about to be terminated by its parent. A later note may displace it.
    pub fn note_terminated(&self, pid: u32) {
        self.terminated[pid as usize % self.terminated.len()].store(pid, Ordering::Release);
    }

    /// Takes that note, if there is one.
    pub fn take_terminated(&self, pid: u32) -> bool {
        let slot = &self.terminated[pid as usize % self.terminated.len()];
        slot.compare_exchange(pid, 0, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    /// Notes that a command would lead this group if its `run` did not.
    pub fn note_leader(&self, group: u32, command: u32) {
        let slot = &self.leaders[group as usize % self.leaders.len()];
        slot.store(u64::from(group) << 32 | u64::from(command), Ordering::Relaxed);
    }

    /// Whether that is noted.
    pub fn would_lead(&self, group: u32, command: u32) -> bool {
        let slot = &self.leaders[group as usize % self.leaders.len()];
        slot.load(Ordering::Relaxed) == u64::from(group) << 32 | u64::from(command)
    }

    /// The host's clock.
    pub fn clock(&self) -> Clock {
        if self.cycles.load(Ordering::Relaxed) == 0 { Clock::Monotonic } else { Clock::Cycles }
    }
}

/// A process's buffer file.
#[repr(C)]
pub struct Header {
    /// Not 0 once the rest is filled in.
    pub ready: AtomicU32,
    /// The process id.
    pub pid: AtomicU32,
    /// When it began to record, in ticks.
    pub start: AtomicU64,
    /// When it closed its recording, in ticks.
    pub end: AtomicU64,
    /// A set of [`flags`].
    pub flags: AtomicU32,
    /// How many of the `slabs` are filled in.
    pub slab_count: AtomicU32,
    /// The bytes of the chunks that are sealed, and that the drainer has not freed yet.
    pub sealed: AtomicU64,
    /// Its [`started`](crate::process::Status::started), which tells whether `pid` means the same
    /// process to the drainer.
    pub started: AtomicU64,
    /// Events that the process had no room for.
    pub dropped: AtomicU64,
    /// Events that the drainer had no room for.
    pub discarded: AtomicU64,
    /// Rung when the drainer has freed chunks.
    pub freed: Bell,
    /// The program's name, padded with zeros.
    pub name: [AtomicU8; 256],
    /// How it asks the drainer to measure it.
    pub appointment: Appointment,
    /// Where its chunks are.
    pub slabs: [Slab; MAX_SLABS],
}

impl Header {
    /// The slabs that are filled in.
    #[inline]
    pub fn open_slabs(&self) -> &[Slab] {
        &self.slabs[..MAX_SLABS.min(self.slab_count.load(Ordering::Acquire) as usize)]
    }
}

/// A futex that one process rings and another waits on.
#[repr(transparent)]
pub struct Bell(AtomicU32);

impl Bell {
    /// How often it has rung.
    pub fn count(&self) -> u32 {
        self.0.load(Ordering::Acquire)
    }

    /// Wakes all who wait.
    pub fn ring(&self) {
        self.0.fetch_add(1, Ordering::Release);
        // SAFETY: the address is that of a live, aligned 32-bit word.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
    }

    /// Sleeps until [`Bell::count`] is no longer `seen`, the time is up, or a signal comes.
    pub fn wait(&self, seen: u32, limit: Duration) {
        let limit =
            libc::timespec { tv_sec: limit.as_secs() as _, tv_nsec: limit.subsec_nanos() as _ };
        // SAFETY: the word and `limit` outlive the call, which only reads them.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAIT, seen, &limit) };
    }
}
