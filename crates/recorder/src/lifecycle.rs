//! Start, fork, exec and exit.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{MutexGuard, Once};

use weftline_spool::buffer::flags;

use crate::files::Files;
use crate::names::{self, Names};
use crate::pool::{self, HOST, Host};
use crate::{contained, gpu, guest, live, measured, mode, processor, scope, thread};

/// Starting at load lets a program close the recording of the one that it replaced by `exec`,
/// even if it records nothing itself.
#[cfg(feature = "export")]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = start;

unsafe extern "C" {
    fn at_quick_exit(handler: extern "C" fn()) -> libc::c_int;
}

static FORKED: AtomicBool = AtomicBool::new(false);

/// Decides whether this process records.
#[cold]
pub extern "C" fn start() {
    static STARTED: Once = Once::new();
    crate::silence_panics();
    STARTED.call_once(|| {
        let decide = || {
            let Some(host) = Host::find() else { return mode::set(mode::INERT) };
            let host = HOST.get_or_init(|| host);
            guest::find_sanitizer();
            host.close_predecessors();
            thread::watch_exits();
            // SAFETY: the handlers take no arguments, and the C library drops them if we unload.
            unsafe {
                libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child));
                libc::atexit(at_exit);
                at_quick_exit(close_at_once);
            }
            let observed = pool::is_profile() || host.control.meters.load(Relaxed) != 0;
            mode::activate(host.control.clock(), observed, scope::load());
            measured::arrive();
        };
        contained(|| guest::unseen(decide));
    });
}

/// Marks the recording as ended in order, for a runtime that is about to call `_exit`.
pub fn close() {
    if let (true, Some(header), Some(host)) = (mode::is_active(), pool::header(), HOST.get()) {
        note_placement();
        processor::record_living_threads();
        if mode::pause_count() > 0 {
            pool::mark(flags::PAUSED);
        }
        // A child may have been forked while another thread held the loader's lock.
        if !FORKED.load(Relaxed) {
            guest::unseen(gpu::warn_if_loaded);
        }
        measured::leave();
        pool::close(header, host.control);
    }
}

/// The same at any `_exit` of a forked child, for which that is the orderly way to end. It is safe
/// in a signal handler and after `vfork`.
pub fn close_if_forked() {
    if FORKED.load(Relaxed) {
        close_at_once();
    }
}

/// Closes the recording with no lock and no allocation, since the caller may be a signal handler.
pub extern "C" fn close_at_once() {
    if !crate::is_restricted()
        && let (Some(header), Some(host)) = (pool::own_header(), HOST.get())
        && mode::is_active()
    {
        pool::mark(if mode::pause_count() > 0 { flags::PAUSED } else { 0 });
        contained(measured::leave);
        pool::close(header, host.control);
    }
}

/// Closes the recording, since the next program may never load the recorder and do so. True if it was
/// open. It is safe in a signal handler and after `vfork`.
pub fn close_before_exec() -> bool {
    let open = pool::own_header().filter(|it| it.flags.load(Relaxed) & flags::CLOSED == 0);
    open.zip(HOST.get()).map(|(header, host)| pool::close(header, host.control)).is_some()
}

/// Undoes that when `exec` has failed.
pub fn reopen() {
    if let Some(header) = pool::header() {
        header.end.store(0, Relaxed);
        header.flags.fetch_and(!flags::CLOSED, Relaxed);
    }
}

/// Says that this process is about to terminate a worker, for which that is an orderly end.
/// It is safe in a signal handler.
pub fn note_terminated(child: u32) {
    HOST.get().inspect(|host| host.control.note_terminated(child));
}

pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

extern "C" fn at_exit() {
    contained(|| guest::uncancellable(close));
}

/// The locks that a forking thread holds, so that the child finds what they guard in one piece.
struct Held {
    names: MutexGuard<'static, Names>,
    file: MutexGuard<'static, Option<Files>>,
    mode: u32,
    /// A handler that records would wait for those locks. It is last, so it is dropped after them.
    _signals: guest::DeferredSignals,
}

thread_local! {
    // With no destructor, it can be used at any time in a thread's life.
    static HELD: Cell<Option<ManuallyDrop<Held>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    // A fork from a signal handler that interrupted the recorder takes no lock, and its child
    // records nothing.
    if mode::is_active() {
        let lock = |_: &mut _| Held {
            _signals: guest::DeferredSignals::new(),
            names: names::lock(),
            file: pool::lock(),
            mode: mode::get(),
        };
        let held = contained(|| thread::with(lock)).flatten();
        HELD.set(held.map(ManuallyDrop::new));
    }
}

extern "C" fn after_fork() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    contained(start_afresh);
}

fn start_afresh() {
    FORKED.store(true, Relaxed);
    let Some(mut held) = HELD.take().map(ManuallyDrop::into_inner) else {
        return mode::set(mode::INERT);
    };
    held.names.forget_stream();
    thread::with(thread::Thread::forget);
    // SAFETY: a child has one thread, and the two streams that it can reach were just reset.
    guest::unseen(|| unsafe { pool::forget(&mut held.file) });
    live::forget();
    mode::set(held.mode);
    drop(held);
    measured::forked();
}

pub(crate) fn mark(flag: u32) {
    names::with(|_| pool::open_header());
    pool::mark(flag);
}

/// Records again on which processors this thread may run, as after a runtime has bound it. That
/// is done anyway at its first record and when it ends.
pub fn note_placement() {
    if mode::is_active() {
        thread::with(thread::Thread::describe);
    }
}

/// Makes the calling thread known, without counting as a use of the recorder. A thread that does so
/// before it makes another spares that one the work of the process's first record, which allocates.
pub fn appear() {
    if mode::is_active() {
        thread::with(thread::Thread::appear);
    }
}

/// Whether the process has recorded anything.
pub fn has_appeared() -> bool {
    pool::header().is_some()
}

/// Says that threads run in an OpenMP runtime whose waits are not recorded.
pub fn mark_unseen_openmp() {
    mark(flags::UNSEEN_OPENMP);
}

/// Says that the process will not call the C library to exit. It must have appeared.
pub fn mark_unseen_exit() {
    pool::mark(flags::EXITS_UNSEEN);
}

/// Says that threads have spun for a lock. It takes no lock itself, and allocates nothing.
pub fn mark_spin_locks() {
    pool::mark(flags::SPIN_LOCKS);
}

/// Says that a thread takes OpenMP's lock for `atomic` all the time.
pub fn mark_locked_atomics() {
    pool::mark(flags::LOCKED_ATOMICS);
}

/// Says that the process is about to abort, even if that ends in an orderly `exit`.
pub fn mark_aborted() {
    mark(flags::ABORTED);
}

/// Says that the process's MPI calls reach the adapter.
pub fn mark_mpi_seen() {
    mark(flags::MPI_SEEN);
}
