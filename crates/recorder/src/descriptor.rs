//! The only descriptors that the recorder keeps: the perf events of `--region-counters`.
//!
//! They lie far above the program's own and close at `exec`. The program may close one or put a
//! file in its place, so each is checked before it is used or closed.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU64};

use weftline_spool::perf;

/// The most that are kept, and the highest number that the first may have.
const MAX: usize = 4096;

/// The lowest number that is used, or 0.
static FLOOR: AtomicI32 = AtomicI32::new(0);
/// The id of the event at each number from there on, or 0.
static IDS: [AtomicU64; MAX] = [const { AtomicU64::new(0) }; MAX];

/// Leaves three quarters of a low limit to the program.
fn floor() -> RawFd {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    let floor = (limit.rlim_cur / 4 * 3).clamp(64, MAX as _) as RawFd;
    FLOOR.compare_exchange(0, floor, Relaxed, Relaxed).err().unwrap_or(floor)
}

/// Grows the kernel's table of descriptors. Once there are several threads, that takes many
/// milliseconds, which the first region would be charged with.
pub fn make_room() {
    if let Ok(any) = std::fs::File::open("/") {
        // SAFETY: the first call picks a number that is free, and the second closes only that.
        unsafe { libc::close(libc::fcntl(any.as_raw_fd(), libc::F_DUPFD_CLOEXEC, floor())) };
    }
}

pub struct Descriptor {
    number: RawFd,
    id: u64,
}

impl Descriptor {
    /// Moves an event out of the program's way. `None` if there is no room.
    pub fn keep(event: OwnedFd) -> Option<Self> {
        let (floor, id) = (floor(), perf::id(event.as_raw_fd())?);
        // SAFETY: the call takes no memory, and picks a number that is free.
        let number = unsafe { libc::fcntl(event.as_raw_fd(), libc::F_DUPFD_CLOEXEC, floor) };
        let kept = (number >= floor).then(|| Self { number, id })?;
        IDS.get((number - floor) as usize)?.store(id, Relaxed);
        Some(kept)
    }

    /// Its number, if that is still ours.
    pub fn get(&self) -> Option<RawFd> {
        (perf::id(self.number) == Some(self.id)).then_some(self.number)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if let Some(number) = self.get() {
            // SAFETY: it is ours, and is not used again. As a raw call, this cannot be cancelled.
            unsafe { libc::syscall(libc::SYS_close, number) };
        }
    }
}

/// Closes those of all the parent's threads in a forked child.
pub fn close_inherited() {
    let floor = FLOOR.load(Relaxed);
    for (number, id) in (floor..).zip(&IDS).take_while(|_| floor != 0) {
        if id.load(Relaxed) != 0 {
            drop(Descriptor { number, id: id.swap(0, Relaxed) });
        }
    }
}
