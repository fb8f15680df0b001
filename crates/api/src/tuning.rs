//! Finds the best values of a few knobs while the program runs, with or without `weftline run`.
//!
//! ```
//! use weftline::tuning::{Knob, Plan};
//!
//! let tuning = Plan::new("sum").context("n=100000").open([
//!     Knob::power_of_two("block", 1, 1..=4096),
//!     Knob::choice("order", 0, &["forward", "backward"]),
//! ]);
//! let numbers = vec![1u64; 100_000];
//! for _ in 0..100 {
//!     let sum: u64 = tuning.measure(|[block, order]| {
//!         let blocks = numbers.chunks(block as usize).map(|block| block.iter().sum::<u64>());
//!         if order == 0.0 { blocks.sum() } else { blocks.rev().sum() }
//!     });
//!     assert_eq!(sum, 100_000);
//! }
//! ```
//!
//! What is wrong with a plan is reported, and its session then gives the starting values.

use std::ffi::{CString, c_int, c_void};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;
use std::{mem, ptr};

use weftline_policy::c_api::{Allows, CKnob, CPlan, goal, kind};
pub use weftline_policy::search::Strategy;
pub use weftline_policy::tuning::Ranks;
use weftline_policy::tuning::{self as engine, Session};

use crate::backend::{self, Handle, c_string, nanoseconds};

/// Tells the library which fields this release's plans have.
pub(crate) const PLAN_SIZE: usize = size_of::<CPlan>();

/// Something to set. Each takes the program's own value, which the search starts from.
#[derive(Clone, Debug)]
pub struct Knob {
    name: CString,
    kind: u32,
    /// The start, the ends and the step.
    numbers: [f64; 4],
    choices: CString,
}

impl Knob {
    fn new(name: &str, kind: u32, start: f64, [min, max]: [f64; 2]) -> Self {
        let numbers = [start, min, max, 1.0];
        Self { name: c_string(name), kind, numbers, choices: CString::default() }
    }

    /// A whole number.
    pub fn integer(name: &str, start: i64, range: RangeInclusive<i64>) -> Self {
        Self::new(name, kind::INTEGER, start as f64, [*range.start() as f64, *range.end() as f64])
    }

    /// Lets an integer go in steps of this size from its least value.
    #[must_use]
    pub fn step(mut self, step: u64) -> Self {
        self.numbers[3] = step as f64;
        self
    }

    /// Any number.
    pub fn real(name: &str, start: f64, range: RangeInclusive<f64>) -> Self {
        Self::new(name, kind::REAL, start, range.into_inner().into())
    }

    /// A power of two.
    pub fn power_of_two(name: &str, start: u64, range: RangeInclusive<u64>) -> Self {
        let ends = [*range.start() as f64, *range.end() as f64];
        Self::new(name, kind::POWER_OF_TWO, start as f64, ends)
    }

    /// A place in a list. A `|` in a name is shown as `/`.
    pub fn choice(name: &str, start: usize, choices: &[&str]) -> Self {
        let ended =
            choices.iter().flat_map(|choice| [choice.replace(['|', '\0'], "/"), "|".into()]);
        Self {
            choices: c_string(&ended.collect::<String>()),
            ..Self::new(name, kind::CHOICE, start as f64, [0.0; 2])
        }
    }
}

/// What a session is for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Goal {
    /// The least objective.
    #[default]
    Least,
    /// The greatest. A time is turned into work a second.
    Most,
    /// Turns one knob to hold an objective that rises with it at this set point.
    HoldRising(f64),
    /// The same for one that falls.
    HoldFalling(f64),
    /// Keeps one knob as high as it can be, with the objective beneath this.
    Cap(f64),
}

/// All that makes a session, but for its knobs.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Plan {
    name: CString,
    context: CString,
    goal: Goal,
    region: CString,
    counter: CString,
    strategy: Strategy,
    budget: u32,
    seed: u64,
    ranks: Ranks,
    history: CString,
    window: Duration,
}

impl Plan {
    /// One that seeks the least time.
    pub fn new(name: &str) -> Self {
        Self { name: c_string(name), ..Self::default() }
    }

    /// Tells sessions of one name apart, such as by the problem's size.
    pub fn context(self, context: &str) -> Self {
        Self { context: c_string(context), ..self }
    }

    /// Says what it is for.
    pub fn goal(self, goal: Goal) -> Self {
        Self { goal, ..self }
    }

    /// Measures the mean time of the spans or tasks of this name during a trial.
    pub fn region(self, name: &str) -> Self {
        Self { region: c_string(name), ..self }
    }

    /// Measures the mean of this counter during a trial.
    pub fn counter(self, name: &str) -> Self {
        Self { counter: c_string(name), ..self }
    }

    /// Says how to search.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Says how many trials come before the final race.
    pub fn budget(self, budget: u32) -> Self {
        Self { budget, ..self }
    }

    /// For what is left to chance.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Says whether MPI ranks decide together. They must then open their sessions in one order.
    pub fn ranks(self, ranks: Ranks) -> Self {
        Self { ranks, ..self }
    }

    /// Keeps the result in this file, for the next run.
    pub fn history(self, path: impl AsRef<Path>) -> Self {
        Self {
            history: CString::new(path.as_ref().as_os_str().as_bytes()).unwrap_or_default(),
            ..self
        }
    }

    /// Says how long a trial of [`Tuning::count`] lasts.
    pub fn window(self, window: Duration) -> Self {
        Self { window, ..self }
    }

    /// Lends out its C form, which has no knobs yet.
    pub(crate) fn lend<T>(&self, open: impl FnOnce(CPlan) -> T) -> T {
        let (goal, set_point) = match self.goal {
            Goal::Least => (goal::LEAST, 0.0),
            Goal::Most => (goal::MOST, 0.0),
            Goal::HoldRising(set_point) => (goal::HOLD_RISING, set_point),
            Goal::HoldFalling(set_point) => (goal::HOLD_FALLING, set_point),
            Goal::Cap(set_point) => (goal::CAP, set_point),
        };
        let strategy = c_string(self.strategy.name());
        open(CPlan {
            name: self.name.as_ptr(),
            context: self.context.as_ptr(),
            goal,
            set_point,
            region: self.region.as_ptr(),
            counter: self.counter.as_ptr(),
            strategy: strategy.as_ptr(),
            budget: self.budget,
            ranks: self.ranks as u32,
            seed: self.seed,
            history: self.history.as_ptr(),
            window_ns: nanoseconds(self.window),
            ..CPlan::default()
        })
    }

    /// The session of this name and context, which is made the first time. It takes a lock.
    pub fn open<const N: usize>(&self, knobs: [Knob; N]) -> Tuning<N> {
        self.open_with(&knobs, None, ptr::null_mut())
    }

    /// The same, with only the values that `allows` accepts. Those for which it panics are not tried.
    pub fn open_where<const N: usize>(
        &self,
        knobs: [Knob; N],
        allows: fn([f64; N]) -> bool,
    ) -> Tuning<N> {
        unsafe extern "C" fn call<const N: usize>(values: *const f64, data: *mut c_void) -> c_int {
            // SAFETY: `data` is the function from below.
            let allows = unsafe { mem::transmute::<*mut c_void, fn([f64; N]) -> bool>(data) };
            // SAFETY: there is a value for each knob.
            let values = unsafe { values.cast::<[f64; N]>().read() };
            catch_unwind(AssertUnwindSafe(|| allows(values))).unwrap_or(false).into()
        }
        self.open_with(&knobs, Some(call::<N>), allows as *mut c_void)
    }

    fn open_with<const N: usize>(
        &self,
        knobs: &[Knob; N],
        allows: Option<Allows>,
        data: *mut c_void,
    ) -> Tuning<N> {
        let lent = knobs.each_ref().map(|knob| {
            let (name, choices) = (knob.name.as_ptr(), knob.choices.as_ptr());
            let [start, min, max, step] = knob.numbers;
            CKnob { name, kind: knob.kind, start, min, max, step, choices }
        });
        let session = self.lend(|plan| {
            let plan = CPlan { knobs: lent.as_ptr(), knob_count: N as u32, allows, data, ..plan };
            // SAFETY: all that the plan points to outlives the call, and a constraint is a plain function.
            unsafe { (backend::get().weftline_tuning_open)(&plan, PLAN_SIZE) }
        });
        Tuning { session, start: lent.map(|knob| knob.start) }
    }
}

/// A session with `N` knobs. It lasts as long as the process.
#[derive(Clone, Copy)]
pub struct Tuning<const N: usize> {
    pub(crate) session: Handle<Session>,
    pub(crate) start: [f64; N],
}

/// One use of some values. Any number may be open, and none need end.
#[must_use]
pub struct Trial<const N: usize> {
    /// A value for each knob.
    pub values: [f64; N],
    session: Handle<Session>,
    trial: engine::Trial,
}

impl<const N: usize> Tuning<N> {
    /// Gives the values to use now.
    pub fn begin(&self) -> Trial<N> {
        let (session, mut values) = (self.session, self.start);
        // SAFETY: there is room for a value of each knob.
        let trial = unsafe { (backend::get().weftline_tuning_begin)(session, values.as_mut_ptr()) };
        Trial { values, session, trial }
    }

    /// Runs one trial, with the plan's objective.
    pub fn measure<T>(&self, work: impl FnOnce([f64; N]) -> T) -> T {
        let trial = self.begin();
        let result = work(trial.values);
        trial.end(1.0);
        result
    }

    /// For a stream of work with no trials of its own: counts items that are done, and moves on to other
    /// [`values`](Self::values) when a window has passed.
    pub fn count(&self, items: u64) {
        (backend::get().weftline_tuning_count)(self.session, items)
    }

    /// The latest values. It takes no lock.
    pub fn values(&self) -> [f64; N] {
        let value = |knob| (backend::get().weftline_tuning_value)(self.session, knob as u32);
        self.session.map_or(self.start, |_| std::array::from_fn(value))
    }

    /// Whether the search has ended, and no new one has begun.
    pub fn is_settled(&self) -> bool {
        (backend::get().weftline_tuning_is_settled)(self.session) != 0
    }
}

impl<const N: usize> Trial<N> {
    /// Ends it with the plan's objective. A time is divided by `work`.
    pub fn end(self, work: f64) {
        (backend::get().weftline_tuning_end)(self.session, self.trial, work)
    }

    /// Ends it with your own objective. An infinite one says that the values fail.
    pub fn report(self, objective: f64) {
        (backend::get().weftline_tuning_report)(self.session, self.trial, objective)
    }
}
