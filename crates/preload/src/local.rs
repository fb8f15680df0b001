//! Reaches a thread's own variables quickly, and frees them when it ends.

use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::LocalKey;

use weftline_recorder as recorder;

/// A thread-local variable with no destructor, which is reached by its distance from the thread pointer.
///
/// The usual way to a library's thread-local reads a table that lies in the program's heap, beside
/// the barriers of libgomp, and so takes their cache line away from the thread that writes them.
pub struct Local<T: 'static> {
    variable: &'static LocalKey<T>,
    /// 0 until any thread has used it.
    distance: AtomicUsize,
}

impl<T> Local<T> {
    pub const fn new(variable: &'static LocalKey<T>) -> Self {
        assert!(!std::mem::needs_drop::<T>());
        Self { variable, distance: AtomicUsize::new(0) }
    }

    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&T) -> R) -> R {
        let first = || {
            let address = self.variable.with(ptr::from_ref);
            let distance = |base: *const u8| address.expose_provenance().wrapping_sub(base.addr());
            self.distance.store(recorder::thread_pointer().map_or(0, distance), Relaxed);
            address
        };
        // SAFETY: it is this thread's own variable, which has no destructor.
        work(unsafe { &*self.known().unwrap_or_else(first) })
    }

    /// The same with no call, and so with no registers to save. `None` before the first [`with`](Self::with).
    #[inline(always)]
    pub fn try_with<R>(&self, work: impl FnOnce(&T) -> R) -> Option<R> {
        // SAFETY: as above.
        Some(work(unsafe { &*self.known()? }))
    }

    #[inline(always)]
    fn known(&self) -> Option<*const T> {
        let Some(base) = recorder::thread_pointer() else {
            return Some(self.variable.with(ptr::from_ref));
        };
        let distance = Some(self.distance.load(Relaxed)).filter(|&it| it != 0)?;
        Some(ptr::with_exposed_provenance(base.addr().wrapping_add(distance)))
    }
}

/// A function that runs at the end of each thread that has asked for it.
pub struct Destructor {
    function: extern "C" fn(*mut c_void),
    key: OnceLock<Option<libc::pthread_key_t>>,
}

impl Destructor {
    pub const fn new(function: extern "C" fn(*mut c_void)) -> Self {
        Self { function, key: OnceLock::new() }
    }

    /// Asks for it on the calling thread.
    #[cold]
    pub fn register(&self) {
        let mut key = 0;
        // SAFETY: `key` is writable, the library is never unloaded, and the value is never read through.
        recorder::unseen(|| unsafe {
            let create =
                || (libc::pthread_key_create(&mut key, Some(self.function)) == 0).then_some(key);
            self.key.get_or_init(create).map(|key| libc::pthread_setspecific(key, ptr::dangling()))
        });
    }
}
