//! Numbers the threads. A `pthread_t` would not do, since it is used again.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use libc::pthread_t;

/// How often the lock is tried. A forked child may find it held for ever.
const ATTEMPTS: usize = 1000;

/// The latest threads that had each handle, the newest first.
type Ids = BTreeMap<pthread_t, [u64; 4]>;

static NEXT: AtomicU64 = AtomicU64::new(1);
static IDS: Mutex<Ids> = Mutex::new(BTreeMap::new());

pub fn fresh() -> u64 {
    NEXT.fetch_add(1, Relaxed)
}

fn with<T>(work: impl FnOnce(&mut Ids) -> T) -> Option<T> {
    let attempt = |_| IDS.try_lock().inspect_err(|_| std::thread::yield_now()).ok();
    (0..ATTEMPTS).find_map(attempt).map(|mut ids| work(&mut ids))
}

/// A thread says this itself. Its creator may not read the handle, which the thread may have freed.
pub fn note(handle: pthread_t, id: u64) {
    with(|ids| {
        let latest = ids.entry(handle).or_default();
        latest.rotate_right(1);
        latest[0] = id;
    });
}

/// No thread that exists now has this id or a greater one.
pub fn bound() -> u64 {
    NEXT.load(Relaxed)
}

/// The id of a thread that has been joined, given the [`bound`] from before. Newer threads may have
/// taken its handle since.
pub fn take(handle: pthread_t, bound: u64) -> Option<u64> {
    with(|ids| {
        let latest = ids.get_mut(&handle)?;
        let index = latest.iter().position(|id| (1..bound).contains(id))?;
        let id = latest[index];
        latest[index..].fill(0);
        if index == 0 {
            ids.remove(&handle);
        }
        Some(id)
    })?
}
