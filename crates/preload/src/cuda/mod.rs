//! Records NVIDIA's GPUs through CUPTI, with no CUDA at build time.
//!
//! ```text
//! driver ─▶ InitializeInjection ─▶ `library` finds CUPTI ─┬▶ `calls`:    the host's launches, syncs and allocations
//!                                                         └▶ `activity`: the streams' kernels and copies
//! NVTX ─▶ `nvtx`        NCCL ─▶ `nccl`        another profiler ─▶ `rivals`
//! ```
//!
//! A kernel's record comes long after its launch, and on another thread. Both carry CUPTI's correlation
//! id, by which `merge` joins them.

mod activity;
mod calls;
mod labels;
mod library;
mod nccl;
mod nvtx;
mod rivals;

use std::ffi::c_int;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use weftline_recorder::{self as recorder, gpu};

use self::library::Cupti;
pub use self::rivals::take_in_new_modules;

const MULTIPLE_SUBSCRIBERS: c_int = 39;
const RIVAL: &str = "another profiler uses CUPTI";

static CUPTI: OnceLock<Cupti> = OnceLock::new();
static SUBSCRIBER: AtomicUsize = AtomicUsize::new(0);
/// The process that has subscribed, or 0. A flush in a forked child would hang.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// The driver calls it from `cuInit`.
#[unsafe(no_mangle)]
pub extern "C" fn InitializeInjection() -> c_int {
    if recorder::is_active() && CUPTI.get().is_none() {
        recorder::contained(|| {
            gpu::note_seen();
            if let Err(reason) = recorder::keeping_errno(|| rivals::as_ourselves(start)) {
                recorder::warn(&format!(
                    "GPU work was not recorded, since {reason}. A wait for the GPU looks like computing."
                ));
            }
        });
    }
    // Any other value makes `cuInit` fail.
    1
}

fn start() -> Result<(), String> {
    if rivals::has_come() {
        return Err(RIVAL.into());
    }
    let found = Cupti::find()?;
    let (cupti, mut subscriber) = (CUPTI.get_or_init(|| found), 0);
    rivals::watch();
    // SAFETY: the handle is writable, and this library is never unloaded.
    match unsafe { (cupti.subscribe)(&mut subscriber, calls::called, ptr::null_mut()) } {
        0 => {}
        MULTIPLE_SUBSCRIBERS => return Err(RIVAL.into()),
        error => return Err(cupti.misfit(error)),
    }
    SUBSCRIBER.store(subscriber, Relaxed);
    OWNER.store(std::process::id(), Release);
    calls::enable(cupti, subscriber);
    // SAFETY: the handler takes no arguments. It runs before those that CUDA and CUPTI have registered.
    unsafe { libc::atexit(at_exit) };
    match recorder::is_profile() {
        true => Err("a profile holds only the host's calls".into()),
        false => activity::start(cupti),
    }
}

/// CUPTI, while this process is its subscriber.
fn subscribed() -> Option<&'static Cupti> {
    CUPTI.get().filter(|_| OWNER.load(Acquire) == std::process::id())
}

/// The same for only one caller, who ends the recording of the GPU.
fn take_subscription() -> Option<&'static Cupti> {
    let is_ours = OWNER.compare_exchange(std::process::id(), 0, AcqRel, Acquire).is_ok();
    CUPTI.get().filter(|_| is_ours && !recorder::is_restricted())
}

extern "C" fn at_exit() {
    recorder::contained(|| take_subscription().map(activity::finish));
}

/// Leaves CUPTI to another profiler.
fn stand_aside() -> Option<()> {
    let cupti = take_subscription()?;
    activity::disable(cupti);
    activity::finish(cupti);
    // SAFETY: the handle is that of our subscription, and is not used again.
    unsafe { (cupti.unsubscribe)(SUBSCRIBER.load(Relaxed)) };
    recorder::warn(
        "GPU work was recorded only until another profiler, such as torch.profiler, took CUPTI over.",
    );
    Some(())
}
