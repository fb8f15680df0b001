//! Runs a closure on an event, or periodically.
//!
//! ```
//! use std::time::Duration;
//! use weftline::policy::{On, Policy, Signal, Then};
//! use weftline::statistics::Watch;
//!
//! static STEP: Signal = Signal::new("step");
//! let _once = Policy::on("first step", On::signal(&STEP), |event| {
//!     println!("step {}", event.value());
//!     Then::Remove
//! });
//! let mut solve = Watch::new("solve");
//! let _ticker = Policy::every("progress", Duration::from_secs(1), move || {
//!     println!("{} more calls", solve.times().unwrap_or_default().calls);
//! });
//! STEP.trigger(1.0);
//! ```
//!
//! A policy that panics is switched off and reported, and a slow one is reported.

use std::ffi::{c_int, c_void};
use std::ops::BitOr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{mem, ptr};

pub use weftline_policy::c_api::Reduced;
use weftline_policy::c_api::{self, DONE, FAILED, KEEP};
use weftline_recorder::triggers::{self, on};

use crate::Counter;
use crate::backend::{self, Handle, Number, c_string, nanoseconds};

/// A set of events. Those of threads, tasks, counters and messages come only under `weftline run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct On {
    kinds: u32,
    subject: u32,
}

impl On {
    /// Once, as the policy is added.
    pub const START_UP: Self = Self::any(on::START_UP);
    /// At exit.
    pub const SHUTDOWN: Self = Self::any(on::SHUTDOWN);
    /// On a new thread, before its own code.
    pub const NEW_THREAD: Self = Self::any(on::NEW_THREAD);
    /// A task's first run begins.
    pub const TASK_START: Self = Self::any(on::TASK_START);
    /// A task yields, or is suspended.
    pub const TASK_YIELD: Self = Self::any(on::TASK_YIELD);
    /// A later run begins.
    pub const TASK_RESUME: Self = Self::any(on::TASK_RESUME);
    /// A task is complete.
    pub const TASK_STOP: Self = Self::any(on::TASK_STOP);
    /// Any [`Counter`] gets a value.
    pub const COUNT: Self = Self::any(on::COUNT);
    /// A message is sent, or a link begins.
    pub const SEND: Self = Self::any(on::SEND);
    /// A message is received, or a link ends.
    pub const RECEIVE: Self = Self::any(on::RECEIVE);
    /// One of MPI's collectives has ended.
    pub const COLLECTIVE: Self = Self::any(on::COLLECTIVE);
    /// Any [`Signal`] is triggered.
    pub const SIGNAL: Self = Self::any(on::CUSTOM);

    const fn any(kinds: u32) -> Self {
        Self { kinds, subject: 0 }
    }

    /// This counter gets a value.
    pub fn counter(counter: &Counter) -> Self {
        Self { subject: counter.number(), ..Self::COUNT }
    }

    /// This signal is triggered.
    pub fn signal(signal: &Signal) -> Self {
        Self { subject: signal.number(), ..Self::SIGNAL }
    }
}

/// A set that names two counters or signals has all of them. [`Event::is`] tells them apart.
impl BitOr for On {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let subject = match [self, other].map(|it| it.kinds & (on::COUNT | on::CUSTOM) != 0) {
            [true, true] if self != other => 0,
            _ => self.subject | other.subject,
        };
        Self { kinds: self.kinds | other.kinds, subject }
    }
}

/// What happened.
#[derive(Debug)]
pub struct Event<'a>(&'a triggers::Event);

impl Event<'_> {
    /// Whether it is in this set.
    pub fn is(&self, set: On) -> bool {
        let is_named = set.subject != 0 && self.0.kind & (on::COUNT | on::CUSTOM) != 0;
        self.0.kind & set.kinds != 0 && (!is_named || set.subject == self.0.subject)
    }

    /// A counter's value, a signal's, or the bytes of a message.
    pub fn value(&self) -> f64 {
        self.0.value
    }

    /// The task's id, or 0.
    pub fn task(&self) -> u64 {
        self.0.task
    }

    /// The other rank of an MPI message, and its tag.
    pub fn envelope(&self) -> Option<(u32, i32)> {
        Some((self.0.peer.try_into().ok()?, self.0.tag))
    }
}

/// What becomes of a policy after a call. A closure that returns nothing keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Then {
    /// It goes on.
    Keep,
    /// It is removed.
    Remove,
}

impl From<()> for Then {
    fn from((): ()) -> Self {
        Self::Keep
    }
}

/// A policy. Dropping this removes it, and waits for its calls, unless that is done from a policy.
#[derive(Debug)]
#[must_use = "a policy is removed when this is dropped; `detach` keeps it"]
pub struct Policy(u64);

impl Policy {
    /// It runs on the thread where the event happened, and so perhaps on several at once.
    pub fn on<T: Into<Then>>(
        name: &str,
        set: On,
        policy: impl Fn(&Event) -> T + Send + Sync + 'static,
    ) -> Self {
        Self::add(name, set, 0, move |event: &Event| policy(event).into())
    }

    /// It runs on a thread of the library's own.
    pub fn every<T: Into<Then>>(
        name: &str,
        period: Duration,
        policy: impl FnMut() -> T + Send + 'static,
    ) -> Self {
        let policy = Mutex::new(policy);
        let call = move |_: &Event| policy.lock().unwrap_or_else(PoisonError::into_inner)().into();
        Self::add(name, On::any(on::PERIOD), nanoseconds(period), call)
    }

    fn add<F: Fn(&Event) -> Then + Send + Sync + 'static>(
        name: &str,
        set: On,
        period: u64,
        policy: F,
    ) -> Self {
        unsafe extern "C" fn call<F: Fn(&Event) -> Then>(
            event: &triggers::Event,
            data: *mut c_void,
        ) -> c_int {
            // SAFETY: `data` is the box from below, which is released after the last call.
            match catch_unwind(AssertUnwindSafe(|| unsafe { (*data.cast::<F>())(&Event(event)) })) {
                Ok(Then::Keep) => KEEP,
                Ok(Then::Remove) => DONE,
                Err(_) => FAILED,
            }
        }
        unsafe extern "C" fn release<F>(data: *mut c_void) {
            // SAFETY: it is that box, and this is called once.
            let _ =
                catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(data.cast::<F>()) })));
        }
        let (name, data) = (c_string(name), Box::into_raw(Box::new(policy)).cast());
        let (add, On { kinds, subject }) = (backend::get().weftline_policy_add, set);
        // SAFETY: the functions suit the data, which any thread may use and drop.
        Self(unsafe {
            add(name.as_ptr(), kinds, subject, period, Some(call::<F>), data, Some(release::<F>))
        })
    }

    /// Leaves it in place until it removes itself, or the process ends.
    pub fn detach(self) {
        mem::forget(self);
    }
}

impl Drop for Policy {
    fn drop(&mut self) {
        (backend::get().weftline_policy_remove)(self.0)
    }
}

/// A custom event.
#[derive(Debug)]
pub struct Signal {
    name: &'static str,
    number: Number,
}

impl Signal {
    /// A signal for a `static`. Those of one name are one.
    pub const fn new(name: &'static str) -> Self {
        Self { name, number: Number::unknown() }
    }

    fn number(&self) -> u32 {
        // SAFETY: the string outlives the call.
        self.number.get(|backend| unsafe { (backend.weftline_event)(c_string(self.name).as_ptr()) })
    }

    /// Runs its policies.
    #[inline]
    pub fn trigger(&self, value: f64) {
        (backend::get().weftline_trigger)(self.number(), value, ptr::null_mut())
    }
}

/// `N` values, reduced over all MPI ranks in rounds that block nobody. `weftline_policy.h` says on
/// which threads that calls MPI.
#[derive(Clone, Copy)]
pub struct Global<const N: usize>(Handle<c_api::Global>);

impl<const N: usize> Global<N> {
    /// Every rank calls this, in the same order, after `MPI_Init`. With no MPI, this is the only rank.
    pub fn open() -> Self {
        Self((backend::get().weftline_global)(N.try_into().unwrap_or(u32::MAX)))
    }

    /// Offers this rank's values for the next round. Returns the number of the latest round that has
    /// ended, and its result, which is the same on every rank.
    pub fn exchange(&self, own: Option<[f64; N]>) -> Option<(u64, [Reduced; N])> {
        let (own, mut all) =
            (own.as_ref().map_or(ptr::null(), |own| own.as_ptr()), [Reduced::default(); N]);
        // SAFETY: both arrays are as long as the view.
        let round =
            unsafe { (backend::get().weftline_global_exchange)(self.0, own, all.as_mut_ptr()) };
        (round > 0).then_some((round, all))
    }
}
