//! A thread's creation, start and end.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use libc::{pthread_attr_t, pthread_key_t, pthread_t};
use weftline_recorder as recorder;
use weftline_recorder::triggers::{self, Event, on};

use super::{CREATE, JOIN, ids, join, link};
use crate::linking::loader;
use crate::local::Local;
use crate::{mpi, openmp, sampler};

type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;

pub struct Start {
    routine: Routine,
    argument: *mut c_void,
    /// Whether the thread is linked to its creator.
    pub is_linked: bool,
    serves_mpi: bool,
}

// SAFETY: the argument is only passed on, to the thread that the program meant it for.
unsafe impl Send for Start {}

/// How the files of OpenMP runtimes are named.
const OPENMP: [&[u8]; 5] = [b"libgomp", b"libomp.", b"libomp-", b"libiomp", b"libnvomp"];

/// Whether the program is written in Go.
pub static IS_GO: OnceLock<bool> = OnceLock::new();

thread_local! {
    /// Whether this thread belongs to the MPI library, as those that it makes then do.
    static VARIABLE: Cell<bool> = const { Cell::new(false) };
}

static SERVES_MPI: Local<Cell<bool>> = Local::new(&VARIABLE);

static HAS_THREADS: AtomicBool = AtomicBool::new(false);

/// Whether the process has ever called `pthread_create`.
#[inline(always)]
pub fn has_threads() -> bool {
    HAS_THREADS.load(Relaxed)
}

/// Whether this thread is doing the MPI library's work.
#[inline(always)]
pub fn serves_mpi() -> bool {
    SERVES_MPI.with(Cell::get) || mpi::is_inside()
}

/// False where a sanitizer in the executable wraps us, as its threads cannot even allocate before
/// its own start routine has run; and under ThreadSanitizer, which does not see our locks.
pub fn may_record() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get().unwrap_or_else(|| {
        let answer = recorder::unseen(|| {
            loader::we_define(CREATE.name) && !recorder::has_thread_sanitizer()
        });
        ANSWER.get_or_init(|| answer)
    })
}

/// The key whose destructor hears of a thread that does not return from its routine. It is made at
/// load, since the C library allocates for all but the first 32 keys.
pub fn exit_key() -> Option<pthread_key_t> {
    extern "C" fn exiting(id: *mut c_void) {
        join::abandon();
        link(true, false, id as u64, recorder::now());
    }
    static KEY: OnceLock<Option<pthread_key_t>> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is writable, and the library is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(exiting)) } == 0).then_some(key)
    })
}

fn await_exit(id: u64) {
    if let Some(key) = exit_key() {
        // SAFETY: the key is valid, and its value is never read through.
        unsafe { libc::pthread_setspecific(key, id as *const c_void) };
    }
}

/// Notes a thread of an OpenMP runtime that is not recorded, whose spinning would pass for work.
fn note_unseen_openmp(routine: usize) {
    static LAST: AtomicUsize = AtomicUsize::new(0);
    if LAST.swap(routine, Relaxed) == routine {
        return;
    }
    let is_openmp = recorder::unseen(|| {
        let (path, _) = recorder::module_at(routine);
        let file = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        OPENMP.iter().any(|name| file.starts_with(name))
    });
    if is_openmp {
        recorder::mark_unseen_openmp();
    }
}

unsafe extern "C-unwind" fn start(id: *mut c_void) -> *mut c_void {
    let Some(Start { routine, argument, is_linked, serves_mpi }) = ids::begin(id as u64) else {
        // Its creator announced it, and only a thread that was never made is withdrawn.
        std::process::abort()
    };
    let id = is_linked.then_some(id as u64);
    SERVES_MPI.with(|it| it.set(serves_mpi));
    if let Some(id) = id {
        link(false, true, id, recorder::now());
        await_exit(id);
    }
    if !serves_mpi {
        recorder::contained(sampler::begin_thread);
        recorder::contained(|| Event::of(on::NEW_THREAD).fire());
    }
    // SAFETY: the program asked for this call.
    let result = unsafe { routine(argument) };
    if let Some(id) = id {
        await_exit(0);
        link(true, false, id, recorder::now());
    }
    result
}

/// The same attributes with a page more of stack, if the C library is to make a small one. It takes
/// our thread-local variables out of that, and our start routine's frame lies on it too.
fn with_room_for_us(attributes: &pthread_attr_t) -> Option<pthread_attr_t> {
    const SMALL: usize = 64 << 10;
    const ROOM: usize = 4 << 10;
    let (mut copy, mut start, mut size) = (*attributes, std::ptr::null_mut(), 0);
    // SAFETY: the copy shares what the attributes point to, and is neither kept nor destroyed.
    unsafe {
        libc::pthread_attr_getstack(attributes, &mut start, &mut size);
        // With no stack of the program's own, glibc gives one that ends at address 0.
        let is_wanted = (1..=SMALL).contains(&size) && start.addr().wrapping_add(size) == 0;
        (is_wanted && libc::pthread_attr_setstacksize(&mut copy, size + ROOM) == 0).then_some(copy)
    }
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pthread_create(
    handle: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    let Some(next) = CREATE.address() else { return libc::EAGAIN };
    HAS_THREADS.store(true, Relaxed);
    // SAFETY: the program passes null or attributes.
    let roomier = unsafe { attributes.as_ref().and_then(with_room_for_us) };
    let attributes = roomier.as_ref().map_or(attributes, std::ptr::from_ref);
    // SAFETY: that is the function which ours hides, and these are the program's arguments.
    let create = |routine, argument| unsafe {
        loader::cast::<Create>(next)(handle, attributes, routine, argument)
    };
    if !recorder::is_active()
        || !may_record()
        || weftline_policy::is_starting_timer()
        || ids::is_inside()
    {
        return create(routine, argument);
    }
    let serves_mpi = serves_mpi();
    let is_linked =
        recorder::is_recording() && !serves_mpi && !openmp::is_in_runtime(routine as usize);
    sampler::start();
    if !is_linked && !serves_mpi && !sampler::is_on() && !triggers::is_wanted(on::NEW_THREAD) {
        return create(routine, argument);
    }
    if is_linked {
        recorder::contained(|| {
            sampler::note_spawn();
            // What allocates is done here, and not on the new thread.
            recorder::appear();
            _ = (CREATE.region(false), JOIN.region(true));
            note_unseen_openmp(routine as usize);
            if *IS_GO.get().unwrap_or(&false) {
                recorder::mark_unseen_exit();
            }
        });
    }
    let announce = || ids::announce(Start { routine, argument, is_linked, serves_mpi });
    let Some(id) = recorder::contained(announce) else { return create(routine, argument) };
    let time = recorder::now();
    let status = create(start, id as *mut c_void);
    if status != 0 {
        ids::withdraw(id);
    } else if is_linked {
        link(false, false, id, time);
    }
    status
}
