//! Tells the policy engine of events, once they are recorded. With no policy, that is one branch.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::record::{Record, SIZE_AS_SENT, TaskStep};

/// The kinds of events, as the bits that `weftline_policy.h` documents.
#[allow(missing_docs)]
pub mod on {
    pub const START_UP: u32 = 1 << 0;
    pub const SHUTDOWN: u32 = 1 << 1;
    pub const NEW_THREAD: u32 = 1 << 2;
    pub const TASK_START: u32 = 1 << 3;
    pub const TASK_YIELD: u32 = 1 << 4;
    pub const TASK_RESUME: u32 = 1 << 5;
    pub const TASK_STOP: u32 = 1 << 6;
    pub const COUNT: u32 = 1 << 7;
    pub const SEND: u32 = 1 << 8;
    pub const RECEIVE: u32 = 1 << 9;
    pub const COLLECTIVE: u32 = 1 << 10;
    pub const CUSTOM: u32 = 1 << 11;
    pub const PERIOD: u32 = 1 << 12;
}

/// `weftline_event_t`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Event {
    /// One of [`on`].
    pub kind: u32,
    /// The counter, the custom event, or the region of the program's own link.
    pub subject: u32,
    /// The task.
    pub task: u64,
    /// A counter's value, a custom event's, or the bytes of a message.
    pub value: f64,
    /// The other rank of an MPI message, or -1.
    pub peer: i32,
    /// Its tag.
    pub tag: i32,
    /// What came with a custom event.
    pub data: *mut c_void,
}

static WANTED: AtomicU32 = AtomicU32::new(0);
static LISTENER: OnceLock<fn(&Event)> = OnceLock::new();

/// Tells `listener`, which is always the same, of these kinds from now on.
pub fn listen(kinds: u32, listener: fn(&Event)) {
    LISTENER.get_or_init(|| listener);
    WANTED.store(kinds, Relaxed);
}

/// Whether any of these kinds is listened for.
#[inline(always)]
pub fn is_wanted(kinds: u32) -> bool {
    WANTED.load(Relaxed) & kinds != 0
}

impl Event {
    /// One that says nothing more.
    #[inline(always)]
    pub const fn of(kind: u32) -> Self {
        Self { kind, subject: 0, task: 0, value: 0.0, peer: -1, tag: 0, data: std::ptr::null_mut() }
    }

    /// Tells the listener, if it wants to know.
    #[inline(always)]
    pub fn fire(self) {
        if is_wanted(self.kind) {
            self.tell();
        }
    }

    #[cold]
    #[inline(never)]
    fn tell(self) {
        LISTENER.get().inspect(|listener| listener(&self));
    }
}

/// Fires the event that a record stands for. The thread's state must not be borrowed.
#[inline(always)]
pub(crate) fn notice(record: Record) {
    let message = |kind, peer, tag, bytes| {
        let value = if bytes == SIZE_AS_SENT { f64::NAN } else { bytes as f64 };
        Event { peer, tag, value, ..Event::of(kind) }
    };
    match record {
        Record::TaskStep(step) => {
            let kind = match step.step {
                TaskStep::START => on::TASK_START,
                TaskStep::RESUME => on::TASK_RESUME,
                TaskStep::YIELD | TaskStep::SUSPEND => on::TASK_YIELD,
                _ => on::TASK_STOP,
            };
            Event { task: step.id, ..Event::of(kind) }
        }
        Record::Count(count) => {
            Event { subject: count.key, value: f64::from_bits(count.bits), ..Event::of(on::COUNT) }
        }
        Record::Send(it) => message(on::SEND, it.peer, it.tag, it.bytes),
        Record::Receive(it) => message(on::RECEIVE, it.peer, it.tag, it.bytes),
        Record::LinkEnd(end) => {
            let kind = if end.arrives { on::RECEIVE } else { on::SEND };
            Event { subject: end.region, ..message(kind, -1, 0, end.bytes) }
        }
        Record::Collective(it) => message(on::COLLECTIVE, -1, 0, it.sent),
        _ => return,
    }
    .fire();
}
