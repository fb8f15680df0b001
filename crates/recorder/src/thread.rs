//! Each thread's own state, and the fastest way to reach it.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::buffer::flags;
use weftline_spool::record::{
    Born, HiddenEnter, ProcessorTime, Record, ThreadEnd, ThreadName, ThreadStart, Ticks,
};
use weftline_spool::wire::Encode;

use crate::live::Watcher;
use crate::scope::Unseen;
use crate::stream::Stream;
use crate::waits::Waits;
use crate::{Exclusive, guest, mode, pool, processor, setting};

/// How many spans that begin while recording is off are kept out of the stream.
const MAX_HIDDEN: usize = 32;

static NEXT_STREAM: AtomicU32 = AtomicU32::new(1);
/// That of the first thread of this process. A forked child goes on counting.
static FIRST_STREAM: AtomicU32 = AtomicU32::new(1);
/// Its destructor tells us that a thread ends.
static EXIT_KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

/// A record of a thread's stream.
pub trait Writable<'a>: Encode + Copy + Into<Record<'a>> {}

impl<'a, R: Encode + Copy + Into<Record<'a>>> Writable<'a> for R {}

/// All-zero is a thread that has not recorded yet.
#[repr(C)]
pub struct Thread {
    pub stream: Stream,
    /// Whether the stream is open, and no hidden span is waiting to be written.
    pub ready: bool,
    /// Its part of `pool::ALLOWANCE`, which is 0 unless it is attached.
    allowance: usize,
    /// The last result of `posting`.
    pub posted: Ticks,
    /// The id of its next task, or 0 before its first.
    pub next_task: u64,
    /// How many joins are open that began, or lie in one that began, while recording was off.
    pub hidden_joins: u32,
    pub waits: Option<Box<Waits>>,
    /// Who started the process, until that is written.
    pub birth: Option<Box<Born>>,
    /// In a profile, for how long it has slept within its spans.
    pub slept: Ticks,
    pub watcher: Watcher,
    hidden_count: usize,
    /// The open spans that began while recording was off.
    hidden: [u32; MAX_HIDDEN],
}

#[repr(C)]
struct Slot {
    thread: Exclusive<Thread>,
    unseen: Unseen,
}

// A Rust library reaches its thread-locals through a call to `__tls_get_addr`. The initial-exec
// model needs two loads, but only assembly can ask for it on stable.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .tbss.weftline_thread, \"awT\", @nobits",
    ".globl weftline_thread",
    ".hidden weftline_thread",
    ".type weftline_thread, @tls_object",
    ".balign 16",
    "weftline_thread:",
    ".zero {size}",
    ".size weftline_thread, {size}",
    ".popsection",
    size = const size_of::<Slot>(),
);

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn slot() -> *const Slot {
    let slot;
    // SAFETY: this is the ABI's sequence for the address of an initial-exec variable.
    unsafe {
        std::arch::asm!(
            "mov {0}, qword ptr fs:[0]",
            "add {0}, qword ptr [rip + weftline_thread@GOTTPOFF]",
            out(reg) slot,
            options(nostack, pure, readonly),
        );
    }
    slot
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn slot() -> *const Slot {
    // SAFETY: all-zero is a valid `Slot`.
    thread_local!(static SLOT: Slot = const { unsafe { std::mem::zeroed() } });
    SLOT.with(std::ptr::from_ref)
}

/// The thread pointer, where every thread's state lies at one distance from it.
#[inline(always)]
pub fn pointer() -> Option<*const u8> {
    #[cfg(target_arch = "x86_64")]
    {
        let pointer;
        // SAFETY: the ABI keeps the thread pointer at its own address.
        unsafe {
            std::arch::asm!("mov {}, qword ptr fs:[0]", out(reg) pointer, options(nostack, readonly));
        }
        Some(pointer)
    }
    #[cfg(not(target_arch = "x86_64"))]
    None
}

/// Lends out this thread's state. `None` in a signal handler that interrupted the recorder.
#[inline(always)]
pub fn with<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    // SAFETY: the slot is zeroed, which is valid, and lives as long as this thread.
    let slot = unsafe { &*slot() };
    slot.thread.with(
        #[inline(always)]
        |thread| {
            crate::fault_point();
            work(thread)
        },
    )
}

/// Lends out what this thread's scope hides. A signal handler's states nest, so it needs no guard.
#[inline(always)]
pub fn with_unseen<T>(work: impl FnOnce(&Unseen) -> T) -> T {
    // SAFETY: the slot is zeroed, which is valid, and lives as long as this thread.
    work(unsafe { &(*slot()).unseen })
}

/// Lends out this thread's state if it can take a record at once. False if it cannot.
#[inline(always)]
pub fn when_ready(write: impl FnOnce(&mut Thread) -> bool) -> bool {
    with(
        #[inline(always)]
        |thread| thread.ready && write(thread),
    ) == Some(true)
}

/// How many threads have appeared.
pub fn count() -> u32 {
    NEXT_STREAM.load(Relaxed) - FIRST_STREAM.load(Relaxed)
}

/// Arranges to hear of threads that end.
pub fn watch_exits() {
    extern "C" fn exiting(_: *mut c_void) {
        if mode::is_active() {
            crate::contained(|| with(|thread| guest::unseen(|| thread.detach())));
        }
    }
    let mut key = 0;
    // SAFETY: `key` is writable, and the library is never unloaded, so `exiting` stays valid.
    if unsafe { libc::pthread_key_create(&mut key, Some(exiting)) } == 0 {
        EXIT_KEY.get_or_init(|| key);
    }
}

impl Thread {
    /// Takes a record whatever state the thread is in. False if it is lost.
    pub fn put<'a>(&mut self, record: &impl Writable<'a>, time: impl FnOnce() -> Ticks) -> bool {
        if !self.ready {
            self.prepare(time());
        }
        self.deliver(record)
    }

    /// The same, without counting as a use of the recorder.
    pub fn put_incidental<'a>(&mut self, record: &impl Writable<'a>) -> bool {
        self.appear();
        self.write_waits();
        self.deliver(record)
    }

    /// Makes the thread known, without counting as a use of the recorder.
    pub fn appear(&mut self) {
        self.appear_at(mode::now());
    }

    /// The same, for something that began at `time`.
    pub fn appear_at(&mut self, time: Ticks) {
        self.attach(time, pool::IDLE_ALLOWANCE);
        pool::mark(flags::INCIDENTAL);
    }

    /// Whether it has said that it ends.
    pub fn has_ended(&self) -> bool {
        self.stream.id != 0 && self.allowance == 0
    }

    /// Takes a record in a signal handler, unless the thread has not appeared or has ended.
    pub fn put_at_once(&mut self, record: &impl Encode) -> bool {
        self.allowance > 0 && self.stream.write_at_once(record)
    }

    pub fn deliver<'a>(&mut self, record: &impl Writable<'a>) -> bool {
        let any = (*record).into();
        if mode::is_observed()
            && let Some(counted) = self.watcher.see(self.stream.id, &any)
            && pool::is_profile()
        {
            return counted;
        }
        let written = self.stream.write(record);
        if written {
            self.stream.recent.pass(&any, &mut self.stream.last);
        }
        written
    }

    /// Makes the stream ready for an event at `time`.
    #[cold]
    fn prepare(&mut self, time: Ticks) {
        // One that appeared at its start has been named and bound since.
        if self.allowance < pool::THREAD_ALLOWANCE {
            self.describe();
        }
        self.attach(time, pool::THREAD_ALLOWANCE);
        pool::mark(flags::USED);
        self.write_waits();
        if mode::is_recording() {
            self.write_hidden();
        }
        self.ready = self.hidden_count == 0;
    }

    /// Their leaves are recorded from now on, and the store leaves them out.
    fn write_hidden(&mut self) {
        for label in self.hidden.into_iter().take(std::mem::take(&mut self.hidden_count)) {
            self.deliver(&HiddenEnter { label });
        }
    }

    /// A thread that records in another destructor after ours attaches again, and carries on in
    /// the same stream.
    fn attach(&mut self, time: Ticks, allowance: usize) {
        let before = self.allowance;
        if allowance > before {
            self.allowance = allowance;
            pool::ALLOWANCE.fetch_add(allowance - before, Relaxed);
        }
        if before > 0 {
            return;
        }
        if let Some(&key) = EXIT_KEY.get() {
            // SAFETY: the key is valid, and its value is never read through.
            unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
        }
        if self.stream.id == 0 {
            let birth = self.birth.take();
            let forked = birth.as_ref().map(|it| it.forked).filter(|&it| it != 0);
            let time = forked.unwrap_or(time);
            pool::BEGAN.store(time, Relaxed);
            guest::unseen(|| crate::names::lock().introduce());
            self.stream.id = NEXT_STREAM.fetch_add(1, Relaxed);
            self.stream.last = time;
            // SAFETY: the call takes no argument and cannot fail.
            let tid = unsafe { libc::syscall(libc::SYS_gettid) } as u32;
            self.stream.write(&ThreadStart { time, tid });
            match forked {
                Some(time) => {
                    _ = self.stream.write(&ProcessorTime { time, tid, running: 0, ready: 0 })
                }
                None => self.write_processor_time(),
            }
            if let Some(birth) = birth {
                self.stream.write(&*birth);
                pool::mark(flags::WAITS);
            }
            self.describe();
        }
    }

    fn detach(&mut self) {
        if self.allowance > 0 {
            self.write_last_waits();
            self.waits = None;
            self.describe();
            self.watcher.retire();
            self.write_processor_time();
            self.stream.write(&ThreadEnd { time: mode::now() });
            self.stream.seal();
            pool::ALLOWANCE.fetch_sub(std::mem::take(&mut self.allowance), Relaxed);
            self.ready = false;
        }
    }

    fn write_processor_time(&mut self) {
        if let Some(time) = guest::unseen(processor::own_time) {
            self.stream.write(&time);
        }
    }

    /// Writes the name and the processors that the system has for it, if it has recorded anything.
    pub fn describe(&mut self) {
        if self.allowance == 0 {
            return;
        }
        guest::unseen(|| setting::placement(|placement| self.stream.write(placement)));
        let mut name = [0u8; 16];
        // SAFETY: the kernel writes at most 16 bytes.
        unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
        let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
        self.stream.write(&ThreadName { chosen: false, name });
    }

    /// Notes a span that begins while recording is off.
    pub fn hide(&mut self, label: u32) {
        if self.hidden_count == MAX_HIDDEN {
            self.prepare(mode::now());
            self.write_hidden();
        }
        self.hidden[self.hidden_count] = label;
        self.hidden_count += 1;
        self.ready = false;
    }

    /// Ends such a span. False if `label` is none.
    pub fn unhide(&mut self, label: u32) -> bool {
        let hidden = &mut self.hidden[..self.hidden_count];
        let Some(index) = hidden.iter().rposition(|&other| other == label) else { return false };
        hidden[index..].rotate_left(1);
        self.hidden_count -= 1;
        true
    }

    /// Starts afresh in a forked child.
    pub fn forget(&mut self) {
        FIRST_STREAM.store(NEXT_STREAM.load(Relaxed), Relaxed);
        // SAFETY: all-zero is a valid `Thread`.
        *self = unsafe { std::mem::zeroed() };
    }
}
