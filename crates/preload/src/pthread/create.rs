//! A thread's creation, start and end.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use libc::{pthread_attr_t, pthread_key_t, pthread_t};
use weftline_recorder as recorder;
use weftline_recorder::triggers::{self, Event, on};

use super::{CREATE, ids, join, link};
use crate::linking::loader;
use crate::{mpi, ompt, sampler};

type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;

struct Start {
    routine: Routine,
    argument: *mut c_void,
    /// `None` for a thread that is not linked to its creator.
    id: Option<u64>,
    serves_mpi: bool,
}

thread_local! {
    /// Whether this thread belongs to the MPI library, as those that it makes then do.
    static SERVES_MPI: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is doing the MPI library's work.
pub fn serves_mpi() -> bool {
    SERVES_MPI.get() || mpi::is_inside()
}

/// False where a sanitizer in the executable wraps us, as its threads cannot even allocate before
/// its own start routine has run; and under ThreadSanitizer, which does not see our locks.
pub fn may_record() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get().unwrap_or_else(|| {
        let answer =
            recorder::unseen(|| loader::we_define(CREATE.name) && !loader::has_thread_sanitizer());
        ANSWER.get_or_init(|| answer)
    })
}

/// The key whose destructor hears of a thread that does not return from its routine.
fn exit_key() -> Option<pthread_key_t> {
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

unsafe extern "C-unwind" fn start(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made the box for this thread alone.
    let Start { routine, argument, id, serves_mpi } =
        *unsafe { Box::from_raw(start.cast::<Start>()) };
    SERVES_MPI.set(serves_mpi);
    if let Some(id) = id {
        // SAFETY: the call takes nothing and cannot fail.
        recorder::unseen(|| ids::note(unsafe { libc::pthread_self() }, id));
        link(false, true, id, recorder::now());
        await_exit(id);
    }
    if !serves_mpi {
        sampler::begin_thread();
        Event::of(on::NEW_THREAD).fire();
    }
    // SAFETY: the program asked for this call.
    let result = unsafe { routine(argument) };
    if let Some(id) = id {
        await_exit(0);
        link(true, false, id, recorder::now());
    }
    result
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
    // SAFETY: that is the function which ours hides, and these are the program's arguments.
    let create = |routine, argument| unsafe {
        loader::cast::<Create>(next)(handle, attributes, routine, argument)
    };
    if !recorder::is_active() || !may_record() || weftline_policy::is_starting_timer() {
        return create(routine, argument);
    }
    let serves_mpi = serves_mpi();
    let is_linked = recorder::is_recording() && !serves_mpi && !ompt::holds(routine as usize);
    sampler::start();
    if !is_linked && !serves_mpi && !sampler::is_on() && !triggers::is_wanted(on::NEW_THREAD) {
        return create(routine, argument);
    }
    if is_linked {
        sampler::note_spawn();
    }
    let (id, time) = (is_linked.then(ids::fresh), recorder::now());
    let boxed = Box::into_raw(Box::new(Start { routine, argument, id, serves_mpi }));
    let status = create(start, boxed.cast());
    if status != 0 {
        // SAFETY: no thread was made to take the box.
        drop(unsafe { Box::from_raw(boxed) });
    } else if let Some(id) = id {
        link(false, false, id, time);
    }
    status
}
