//! Records the calls into the C library that block a thread or move data: locks, signals between
//! threads, waits for children, polls, sleeps and I/O. A wait says on what, and who ended it.
//!
//! These calls come from anywhere: allocators, signal handlers, small stacks and the child of `vfork`.
//! So the code on the caller's stack takes no lock and allocates nothing, and the rest runs [`aside`].
//! Cancellation unwinds through it, so it holds nothing that needs dropping.

mod aside;
mod call;
mod descriptors;
pub mod family;
pub mod futex;
mod io;
mod locks;
mod polls;
mod stdio;
mod wakers;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use weftline_recorder as recorder;

pub use self::aside::aside;
use self::call::{Call, Function};
use crate::linking::arrivals::Arrivals;
use crate::linking::diversion::{self, Diversion};
use crate::linking::loader;
use crate::openmp::is_runtime;
use crate::paths;

static DIVERSIONS: OnceLock<Vec<Diversion>> = OnceLock::new();
static IS_ON: AtomicBool = AtomicBool::new(false);

/// Whether this thread's waits are recorded. Those inside MPI are part of its call.
#[inline(always)]
fn is_wanted() -> bool {
    IS_ON.load(Relaxed) && recorder::is_recording() && !crate::pthread::serves_mpi()
}

/// Each name goes with the function that serves it. All take up to six words, and return one.
macro_rules! functions {
    ($($serve:expr => $($name:literal)*;)*) => {[$($({
        static FUNCTION: Function = Function::new($name);
        unsafe extern "C-unwind" fn ours<const VERSION: usize>(
            a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
        ) -> isize {
            let real = FUNCTION.real[VERSION].load(Relaxed);
            // SAFETY: these are the program's arguments, for the function that this one stands for.
            unsafe { $serve(Call { function: &FUNCTION, real, words: [a, b, c, d, e, f] }) }
        }
        let ours = [ours::<0> as *const () as usize, ours::<1> as *const () as usize];
        Diversion { name: $name, ours, real: &FUNCTION.real }
    },)*)*]};
}

fn divert() {
    use self::{descriptors as fds, locks::*, polls::*};
    let all = functions! {
        lock_mutex => c"pthread_mutex_lock" c"mtx_lock";
        lock_mutex_until => c"pthread_mutex_timedlock" c"pthread_mutex_clocklock" c"mtx_timedlock";
        unlock_mutex => c"pthread_mutex_unlock" c"mtx_unlock";
        lock_rwlock::<false> => c"pthread_rwlock_rdlock" c"pthread_rwlock_timedrdlock" c"pthread_rwlock_clockrdlock";
        lock_rwlock::<true> => c"pthread_rwlock_wrlock" c"pthread_rwlock_timedwrlock" c"pthread_rwlock_clockwrlock";
        unlock_rwlock => c"pthread_rwlock_unlock";
        await_condition => c"pthread_cond_wait" c"pthread_cond_timedwait" c"pthread_cond_clockwait" c"cnd_wait" c"cnd_timedwait";
        signal_condition::<1> => c"pthread_cond_signal" c"cnd_signal";
        signal_condition::<{ u32::MAX }> => c"pthread_cond_broadcast" c"cnd_broadcast";
        await_barrier => c"pthread_barrier_wait";
        await_semaphore => c"sem_wait" c"sem_timedwait" c"sem_clockwait";
        post_semaphore => c"sem_post";
        open_semaphore => c"sem_open";
        io::plain::<false> => c"read";
        io::plain::<true> => c"write";
        io::read => c"__read_chk" c"readv" c"pread" c"pread64" c"__pread_chk" c"__pread64_chk" c"preadv"
            c"preadv64" c"preadv2" c"preadv64v2" c"recv" c"__recv_chk" c"recvfrom" c"__recvfrom_chk" c"recvmsg";
        io::write => c"writev" c"pwrite" c"pwrite64" c"pwritev" c"pwritev64" c"pwritev2" c"pwritev64v2"
            c"send" c"sendto" c"sendmsg";
        io::count::<false> => c"eventfd_read";
        io::count::<true> => c"eventfd_write";
        io::copy::<1, 0> => c"sendfile" c"sendfile64";
        io::copy::<0, 2> => c"copy_file_range" c"splice";
        io::sync => c"fsync" c"fdatasync" c"syncfs" c"sync_file_range";
        fds::close::<0> => c"close";
        fds::close::<1> => c"dup2" c"dup3";
        fds::close_many => c"close_range" c"closefrom" c"freopen" c"freopen64" c"daemon" c"login_tty";
        fds::pair_sockets => c"socketpair";
        fds::watch => c"epoll_ctl";
        poll::<false> => c"poll" c"__poll_chk";
        poll::<true> => c"ppoll" c"__ppoll_chk";
        select => c"select" c"pselect";
        epoll::<false> => c"epoll_wait" c"epoll_pwait";
        epoll::<true> => c"epoll_pwait2";
        sleep => c"sleep" c"usleep" c"nanosleep" c"clock_nanosleep" c"thrd_sleep";
        await_signal => c"pause" c"sigsuspend" c"sigwait" c"sigwaitinfo" c"sigtimedwait";
        await_event => c"accept" c"accept4" c"connect" c"flock" c"semop" c"semtimedop" c"msgrcv" c"aio_suspend";
        family::await_child::<0> => c"wait";
        family::await_child::<1> => c"wait3";
        family::await_child::<2> => c"waitpid" c"wait4";
        family::await_child::<3> => c"waitid";
        family::await_shell::<false> => c"system";
        family::await_shell::<true> => c"pclose";
        unload => c"dlclose";
    };
    static CLONE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    type Clone = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize) -> isize;
    /// A task that shares the memory of a thread that goes on may share that thread's state too.
    unsafe extern "C" fn clone(
        a: usize,
        b: usize,
        flags: usize,
        d: usize,
        e: usize,
        f: usize,
        g: usize,
    ) -> isize {
        if flags as libc::c_int & (libc::CLONE_VM | libc::CLONE_VFORK) == libc::CLONE_VM {
            IS_ON.store(false, Relaxed);
            paths::stop();
        }
        // SAFETY: these are the program's arguments, for the function that this one stands for.
        unsafe { loader::cast::<Clone>(CLONE[0].load(Relaxed))(a, b, flags, d, e, f, g) }
    }
    let clone = Diversion { name: c"clone", ours: [clone as Clone as usize; 2], real: &CLONE };
    // SAFETY: each of ours passes its words on, and returns what the real function does.
    unsafe {
        diversion::divert(
            DIVERSIONS.get_or_init(|| all.into_iter().chain([clone]).collect()),
            diversion::is_c_library,
        )
    };
}

/// An OpenMP runtime's own locks are none of the program's waits.
fn exempt_runtimes(arrivals: &Arrivals) {
    let mut has_runtime = false;
    arrivals.each(|image| has_runtime |= is_runtime(image));
    if has_runtime {
        // Another library that stands in for one must still get its calls.
        let is_lock = |it: &&Diversion| {
            it.name.to_bytes().starts_with(b"pthread_")
                && loader::first_global(it.name) == Some(it.ours[0])
        };
        let locks = Vec::from_iter(DIVERSIONS.get().into_iter().flatten().filter(is_lock));
        arrivals.each(|image| {
            if is_runtime(image) {
                diversion::exempt(image, &locks);
            }
        });
    }
}

/// # Safety
/// As for `dlclose`.
unsafe fn unload(call: Call) -> isize {
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    if recorder::is_active() {
        recorder::contained(|| recorder::unseen(paths::refresh));
    }
    result
}

/// To be called before the code of a newly loaded module runs. The first call starts the recording.
pub fn take_in_new_modules(arrivals: &Arrivals) {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    // A sanitizer stands in for these functions itself, and must know every stack.
    if !HAS_STARTED.swap(true, Relaxed) && !recorder::has_sanitizer() && recorder::waits::start() {
        futex::start();
        locks::start();
        family::start();
        divert();
        stdio::divert();
        paths::start();
        IS_ON.store(true, Relaxed);
    }
    if IS_ON.load(Relaxed) && recorder::is_active() {
        exempt_runtimes(arrivals);
        paths::refresh();
    }
}
