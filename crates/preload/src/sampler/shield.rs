//! Keeps the sampler's signal from showing in the program, by rebinding its modules' imports.
//!
//! Calls that a handled signal would end early run with it blocked. Calls that wait for signals do
//! not get it. A program that wants the signal for itself gets it, and is sampled no further. It
//! does not see our alternate stack.

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::{mem, ptr};

use libc::{SIG_DFL, SIG_IGN, sigset_t};
use weftline_recorder::{self as recorder, sampling};

use super::clock::{SIGNAL, Ticker};
use crate::linking::elf::Image;
use crate::linking::loader::{self, Module};

/// Every function here takes up to six integers or pointers, and returns one.
type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;
type Arguments = [usize; 6];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// It runs with the signal blocked.
    Block,
    /// The same, and the mask at this place gains the signal.
    Mask(usize),
    /// The set at this place loses the signal.
    Set(usize),
    Sigaction,
    Signal,
    Sigaltstack,
}

struct Shielded {
    name: &'static CStr,
    way: Way,
    ours: Function,
    theirs: &'static AtomicUsize,
}

macro_rules! shielded {
    ($($way:expr => $($name:literal)*;)*) => {&[$($({
        static THEIRS: AtomicUsize = AtomicUsize::new(0);
        unsafe extern "C-unwind" fn ours(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
            // SAFETY: an import is bound to this only once `THEIRS` holds the function that it meant.
            unsafe { serve($way, THEIRS.load(Relaxed), [a, b, c, d, e, f]) }
        }
        Shielded { name: $name, way: $way, ours, theirs: &THEIRS }
    }),*),*]};
}

/// What signal(7) says is never restarted, and what may stop halfway.
static SHIELDED: &[Shielded] = shielded! {
    Way::Block => c"sleep" c"usleep" c"nanosleep" c"clock_nanosleep" c"thrd_sleep" c"pause"
        c"poll" c"__poll_chk" c"select" c"epoll_wait" c"sem_wait" c"sem_timedwait" c"sem_clockwait"
        c"msgrcv" c"msgsnd" c"semop" c"semtimedop" c"aio_suspend" c"getrandom" c"sendfile" c"sendfile64"
        c"read" c"__read_chk" c"readv" c"write" c"writev" c"accept" c"accept4" c"connect"
        c"recv" c"__recv_chk" c"recvfrom" c"recvmsg" c"recvmmsg" c"send" c"sendto" c"sendmsg";
    Way::Mask(0) => c"sigsuspend";
    Way::Mask(3) => c"ppoll" c"__ppoll_chk";
    Way::Mask(4) => c"epoll_pwait" c"epoll_pwait2";
    Way::Mask(5) => c"pselect";
    Way::Set(0) => c"sigwait" c"sigwaitinfo" c"sigtimedwait";
    Way::Set(1) => c"signalfd";
    Way::Sigaction => c"sigaction";
    Way::Signal => c"signal" c"__sysv_signal";
    Way::Sigaltstack => c"sigaltstack";
};

/// What the program takes the signal's disposition for.
static SEEMING: AtomicUsize = AtomicUsize::new(SIG_DFL);
static YIELDED: AtomicBool = AtomicBool::new(false);

pub fn has_yielded() -> bool {
    YIELDED.load(SeqCst)
}

/// Installs the handler. `None` if the program has one.
pub fn take_signal(handler: extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)) -> Option<()> {
    // SAFETY: all-zero is a valid action and set, and the handler takes what `SA_SIGINFO` passes.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(SIGNAL, ptr::null(), &mut action);
        matches!(action.sa_sigaction, SIG_DFL | SIG_IGN).then_some(())?;
        SEEMING.store(mem::replace(&mut action.sa_sigaction, handler as usize), Relaxed);
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        // Another handler might jump out of ours, or overwrite its frame. `sigfillset` would leave
        // out the C library's own signals.
        (&raw mut action.sa_mask).write_bytes(0xff, 1);
        (libc::sigaction(SIGNAL, &action, ptr::null_mut()) == 0).then_some(())
    }
}

/// Stops all clocks, and gives the signal back to the program.
pub fn release_signal() {
    YIELDED.store(true, SeqCst);
    Ticker::stop_all();
    // SAFETY: neither installs a handler. Ignoring the signal discards those that are pending.
    unsafe {
        libc::signal(SIGNAL, SIG_IGN);
        libc::signal(SIGNAL, SEEMING.load(Relaxed));
    }
}

fn yield_signal() {
    release_signal();
    sampling::warn("A process was sampled only until it installed a handler for SIGURG.");
}

/// Changes this thread's mask by the signal, and says whether that was blocked before.
fn mask(how: Option<c_int>) -> bool {
    // SAFETY: all-zero is an empty set, and the calls use no other memory.
    unsafe {
        let (mut set, mut old): (sigset_t, sigset_t) = mem::zeroed();
        if how.is_some() {
            libc::sigaddset(&mut set, SIGNAL);
        }
        libc::pthread_sigmask(how.unwrap_or(libc::SIG_BLOCK), &set, &mut old);
        libc::sigismember(&old, SIGNAL) == 1
    }
}

pub fn is_blocked() -> bool {
    mask(None)
}

/// # Safety
/// `theirs` must be a function that is served in this way, and `arguments` be valid for it.
unsafe fn serve(way: Way, theirs: usize, mut arguments: Arguments) -> usize {
    // SAFETY: the caller vouches for the function, and the arguments below are as valid as its own.
    let call = |[a, b, c, d, e, f]: Arguments| unsafe {
        loader::cast::<Function>(theirs)(a, b, c, d, e, f)
    };
    let is_about_ours = arguments[0] as c_int == SIGNAL;
    let mut changed: sigset_t;
    match way {
        _ if recorder::is_restricted() => return call(arguments),
        Way::Sigaltstack => {
            let (was_blocked, result) = (mask(Some(libc::SIG_BLOCK)), call(arguments));
            if let Some(local) = super::local().filter(|_| result as c_int == 0) {
                // SAFETY: it is null or the program's room for a stack, which the call has filled.
                let old = unsafe { (arguments[1] as *mut libc::stack_t).as_mut() };
                local.stack.hide(arguments[0] != 0, old);
            }
            if !was_blocked {
                mask(Some(libc::SIG_UNBLOCK));
            }
            return result;
        }
        // SAFETY: the arguments are those of `sigaction`.
        Way::Sigaction if !is_about_ours => return unsafe { set_other_action(call, arguments) },
        _ if has_yielded() => return call(arguments),
        Way::Signal if !is_about_ours => return call(arguments),
        Way::Sigaction | Way::Signal => {
            let [_, new, old, ..] = arguments;
            let wanted = match way {
                Way::Sigaction => {
                    // SAFETY: it is null or the program's action.
                    unsafe { (new as *const libc::sigaction).as_ref() }.map(|it| it.sa_sigaction)
                }
                _ => Some(new),
            };
            if wanted.is_some_and(|handler| !matches!(handler, SIG_DFL | SIG_IGN)) {
                recorder::unseen(yield_signal);
                return call(arguments);
            }
            let before = wanted.map_or(SEEMING.load(Relaxed), |it| SEEMING.swap(it, Relaxed));
            if way == Way::Sigaction && old != 0 {
                // SAFETY: it is the program's room for an action, and all-zero is a valid one.
                unsafe {
                    (old as *mut libc::sigaction)
                        .write(libc::sigaction { sa_sigaction: before, ..mem::zeroed() })
                };
            }
            return if way == Way::Signal { before } else { 0 };
        }
        Way::Mask(place) | Way::Set(place) if arguments[place] != 0 => {
            let change = if way == Way::Mask(place) { libc::sigaddset } else { libc::sigdelset };
            // SAFETY: the argument points to the program's set, and the copy outlives the call.
            unsafe {
                changed = (arguments[place] as *const sigset_t).read();
                change(&mut changed, SIGNAL);
            }
            arguments[place] = &raw const changed as usize;
        }
        _ => {}
    }
    let was_blocked = mask(Some(libc::SIG_BLOCK));
    let result = call(arguments);
    if !was_blocked {
        mask(Some(libc::SIG_UNBLOCK));
    }
    result
}

/// A handler that runs on an alternate stack may leave no room there, so it blocks our signal.
///
/// # Safety
/// `call` must be `sigaction`, and `arguments` be valid for it.
unsafe fn set_other_action(call: impl Fn(Arguments) -> usize, mut arguments: Arguments) -> usize {
    /// A bit for each signal whose handler blocks ours only because of this.
    static AMENDED: AtomicU64 = AtomicU64::new(0);
    let [number, new, old, ..] = arguments;
    // SAFETY: each pointer is null or to an action of the program's, and the copy outlives the call.
    unsafe {
        let mut amended = (new as *const libc::sigaction).as_ref().copied().filter(|action| {
            action.sa_flags & libc::SA_ONSTACK != 0
                && libc::sigismember(&action.sa_mask, SIGNAL) == 0
                && !has_yielded()
        });
        if let Some(action) = &mut amended {
            libc::sigaddset(&mut action.sa_mask, SIGNAL);
            arguments[1] = ptr::from_ref(action) as usize;
        }
        let (result, bit) = (call(arguments), 1 << (number % 64));
        if result as c_int == 0 {
            let before = match amended {
                Some(_) => AMENDED.fetch_or(bit, Relaxed),
                None => AMENDED.fetch_and(if new == 0 { !0 } else { !bit }, Relaxed),
            };
            if let Some(old) = (old as *mut libc::sigaction).as_mut().filter(|_| before & bit != 0)
            {
                libc::sigdelset(&mut old.sa_mask, SIGNAL);
            }
        }
        result
    }
}

/// What rebinds one module's imports. Without `may_interrupt`, only calls about signals need that.
pub fn binder(may_interrupt: bool) -> impl Fn(&Image) {
    static FOUND: OnceLock<Vec<(&Shielded, bool)>> = OnceLock::new();
    let find = |shielded: &'static Shielded| {
        (may_interrupt || shielded.way != Way::Block).then_some(())?;
        let theirs = loader::next_global(shielded.name)?;
        shielded.theirs.store(theirs, SeqCst);
        Some((shielded, loader::first_global(shielded.name) == Some(theirs)))
    };
    let found = FOUND.get_or_init(|| SHIELDED.iter().filter_map(find).collect());
    move |image| {
        if image.contains(Module::own_address()) {
            return;
        }
        image.each_import(|import| {
            // Where the executable has a definition or a stub of its own, libraries go through that.
            if let Some((shielded, is_first)) = found.iter().find(|it| it.0.name == import.name)
                && (*is_first || image.path().is_empty())
            {
                // SAFETY: the place is the import's, and ours takes what the function does.
                unsafe { image.write(import.place, shielded.ours as usize) };
            }
        });
    }
}
