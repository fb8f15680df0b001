//! Finds the process's one recorder.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use weftline_policy::c_api::{CPlan, Callback, Global, Grain, Reduced, Releaser, Throttle};
use weftline_policy::tuning::{Session, Trial};
use weftline_recorder::c_api::{Ticket, Times, Values};
use weftline_recorder::{FILTER, Filter};

/// One of the policy engine's, which only that may look into.
pub type Handle<T> = Option<&'static T>;

mod linked {
    pub use weftline_policy::c_api::*;
    pub use weftline_recorder::c_api::*;
}

macro_rules! backend {
    ($($name:ident: $signature:ty,)*) => {
        /// The functions of `weftline.h` and `weftline_policy.h`.
        pub struct Backend {
            pub filter: &'static Filter,
            $(pub $name: $signature,)*
        }

        /// This also has the compiler check each signature, and that a safe one is so.
        const LINKED: Backend = Backend { filter: &FILTER, $($name: linked::$name,)* };

        /// `None` unless the process has loaded `libweftline.so`.
        fn preloaded() -> Option<Backend> {
            // SAFETY: a symbol of that name is a `Filter` in every release.
            let filter = unsafe { symbol("weftline_filter_1").cast::<Filter>().as_ref()? };
            Some(Backend { filter, $(
                // SAFETY: a symbol of that name has the type that its header gives it in every
                // release. `None` stands for null.
                $name: unsafe {
                    std::mem::transmute::<*mut c_void, Option<$signature>>(symbol(stringify!($name)))?
                },
            )*})
        }
    };
}

backend! {
    weftline_region: unsafe extern "C" fn(*const c_char, *const c_char, u32) -> u32,
    weftline_colour: extern "C" fn(u32, u32),
    weftline_waits: extern "C" fn(u32),
    weftline_enter: extern "C" fn(u32),
    weftline_leave: extern "C" fn(u32),
    weftline_instant: extern "C" fn(u32),
    weftline_key: unsafe extern "C" fn(*const c_char) -> u32,
    weftline_arg_int: extern "C" fn(u32, i64),
    weftline_arg_uint: extern "C" fn(u32, u64),
    weftline_arg_double: extern "C" fn(u32, f64),
    weftline_arg_string: unsafe extern "C" fn(u32, *const c_char),
    weftline_counter: unsafe extern "C" fn(*const c_char, *const c_char) -> u32,
    weftline_count: extern "C" fn(u32, f64),
    weftline_link_from: extern "C" fn(u32, u64, u64),
    weftline_link_to: extern "C" fn(u32, u64),
    weftline_pause: extern "C" fn(),
    weftline_resume: extern "C" fn(),
    weftline_is_recording: extern "C" fn() -> c_int,
    weftline_thread_name: unsafe extern "C" fn(*const c_char),
    weftline_task_create_at: extern "C" fn(u32, u64, *const c_void, u32) -> u64,
    weftline_task_retype: extern "C" fn(u64, u32),
    weftline_task_depend: extern "C" fn(u64, u64),
    weftline_task_wake: extern "C" fn(u64),
    weftline_task_start: extern "C" fn(u64),
    weftline_task_resume: extern "C" fn(u64),
    weftline_task_yield: extern "C" fn(u64),
    weftline_task_suspend: extern "C" fn(u64),
    weftline_task_stop: extern "C" fn(u64),
    weftline_task_finish: extern "C" fn(u64),
    weftline_join_begin_as: extern "C" fn(u32),
    weftline_join_end: extern "C" fn(u64),
    weftline_group_begin: extern "C" fn(),
    weftline_task_join: extern "C" fn(u64),
    weftline_worker: extern "C" fn(),
    weftline_node: unsafe extern "C" fn(*const c_char, u32, u64) -> u32,
    weftline_place: extern "C" fn(u32, u32),
    weftline_probe: unsafe extern "C" fn(*const c_char, *const c_char, *const c_char, *const c_char, u32) -> u32,
    weftline_activity_spawn: extern "C" fn(u32) -> Ticket,
    weftline_activity_begin: extern "C" fn(Ticket) -> u32,
    weftline_activity_depart: extern "C" fn(u32) -> u32,
    weftline_activity_ticket: extern "C" fn() -> Ticket,
    weftline_activity_arrive: extern "C" fn(Ticket) -> u32,
    weftline_activity_cargo: extern "C" fn(u64, u32, u64, u64),
    weftline_activity_finish: extern "C" fn(u32) -> u32,
    weftline_activity_await: extern "C" fn(),
    weftline_activity_wait: extern "C" fn(u32) -> u32,
    weftline_activity_close: extern "C" fn(u32),
    weftline_keep_statistics: extern "C" fn(),
    weftline_read_times: unsafe extern "C" fn(*const c_char, *mut Times) -> c_int,
    weftline_read_values: unsafe extern "C" fn(*const c_char, *mut Values) -> c_int,
    weftline_read_times_since: unsafe extern "C" fn(*const c_char, Option<&mut Times>, *mut Times) -> c_int,
    weftline_read_values_since: unsafe extern "C" fn(*const c_char, Option<&mut Values>, *mut Values) -> c_int,
    weftline_policy_add: unsafe extern "C" fn(*const c_char, u32, u32, u64, Option<Callback>, *mut c_void, Option<Releaser>) -> u64,
    weftline_policy_remove: extern "C" fn(u64),
    weftline_event: unsafe extern "C" fn(*const c_char) -> u32,
    weftline_trigger: extern "C" fn(u32, f64, *mut c_void),
    weftline_global: extern "C" fn(u32) -> Handle<Global>,
    weftline_global_exchange: unsafe extern "C" fn(Handle<Global>, *const f64, *mut Reduced) -> u64,
    weftline_tuning_open: unsafe extern "C" fn(*const CPlan, usize) -> Handle<Session>,
    weftline_tuning_begin: unsafe extern "C" fn(Handle<Session>, *mut f64) -> Trial,
    weftline_tuning_end: extern "C" fn(Handle<Session>, Trial, f64),
    weftline_tuning_report: extern "C" fn(Handle<Session>, Trial, f64),
    weftline_tuning_count: extern "C" fn(Handle<Session>, u64),
    weftline_tuning_value: extern "C" fn(Handle<Session>, u32) -> f64,
    weftline_tuning_is_settled: extern "C" fn(Handle<Session>) -> c_int,
    weftline_throttle_open: unsafe extern "C" fn(*const CPlan, usize, u32, f64) -> Handle<Throttle>,
    weftline_throttle_enter: extern "C" fn(Handle<Throttle>),
    weftline_throttle_leave: extern "C" fn(Handle<Throttle>),
    weftline_throttle_tuning: extern "C" fn(Handle<Throttle>) -> Handle<Session>,
    weftline_chunking_open: unsafe extern "C" fn(*const CPlan, usize, u64, u64) -> Handle<Session>,
    weftline_coalescing_open: unsafe extern "C" fn(*const CPlan, usize, u64, u64) -> Handle<Session>,
    weftline_grain: unsafe extern "C" fn(*const c_char, u64) -> Handle<Grain>,
    weftline_grain_is_small: extern "C" fn(Handle<Grain>, u64) -> c_int,
    weftline_grain_begin: extern "C" fn(Handle<Grain>, u64) -> u64,
    weftline_grain_end: extern "C" fn(Handle<Grain>, u64, u64),
}

fn symbol(name: &str) -> *mut c_void {
    // SAFETY: the string outlives the call.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, c_string(name).as_ptr()) }
}

#[inline]
pub fn get() -> &'static Backend {
    static BACKEND: LazyLock<Backend> = LazyLock::new(|| preloaded().unwrap_or(LINKED));
    &BACKEND
}

/// `text` up to its first zero byte.
pub fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// The number of a region. It takes a lock.
pub fn region(name: &str, file: &str, line: u32) -> u32 {
    // SAFETY: the strings outlive the call.
    unsafe { (get().weftline_region)(c_string(name).as_ptr(), c_string(file).as_ptr(), line) }
}

/// The number of an argument's name. It takes a lock.
pub fn key(name: &str) -> u32 {
    // SAFETY: the string outlives the call.
    unsafe { (get().weftline_key)(c_string(name).as_ptr()) }
}

/// The recorder's number for a name, which is asked for when it is first needed.
#[derive(Debug)]
pub struct Number(AtomicU32);

impl Number {
    pub const fn unknown() -> Self {
        Self(AtomicU32::new(u32::MAX))
    }

    /// Threads that race here get the same number from `define`.
    #[inline]
    pub fn get(&self, define: impl FnOnce(&Backend) -> u32) -> u32 {
        match self.0.load(Ordering::Relaxed) {
            u32::MAX => {
                let number = define(get());
                self.0.store(number, Ordering::Relaxed);
                number
            }
            number => number,
        }
    }
}

/// The same for names that have no `static` to keep a [`Number`] in. Each thread remembers its own,
/// so that none waits for another.
#[inline]
pub fn remembered(key: Memo, define: impl FnOnce() -> u32) -> u32 {
    thread_local! {
        static NUMBERS: RefCell<BTreeMap<Memo, u32>> = const { RefCell::new(BTreeMap::new()) };
    }
    let known = NUMBERS.try_with(|numbers| numbers.try_borrow().ok()?.get(&key).copied());
    known.ok().flatten().unwrap_or_else(|| {
        let number = define();
        let _ =
            NUMBERS.try_with(|numbers| numbers.try_borrow_mut().map(|mut n| n.insert(key, number)));
        number
    })
}

/// The address of something `'static`, and what tells its uses apart.
pub type Memo = (usize, usize, usize);

/// A time as the C API takes it.
pub fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
