//! `weftline_plan_t`, and its translation.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;

use weftline_recorder::c_api::bytes;
use weftline_recorder::uncancellable;

use super::string;
use crate::search::{Aim, Constraint, Knob, Range, Strategy};
use crate::tuning::{Goal, Measure, Plan, Ranks};

/// The kinds of knobs.
#[allow(missing_docs)]
pub mod kind {
    pub const INTEGER: u32 = 0;
    pub const REAL: u32 = 1;
    pub const POWER_OF_TWO: u32 = 2;
    pub const CHOICE: u32 = 3;
}

/// The goals.
#[allow(missing_docs)]
pub mod goal {
    pub const LEAST: u32 = 0;
    pub const MOST: u32 = 1;
    pub const HOLD_RISING: u32 = 2;
    pub const HOLD_FALLING: u32 = 3;
    pub const CAP: u32 = 4;
}

/// A constraint.
pub type Allows = unsafe extern "C" fn(*const f64, *mut c_void) -> c_int;

/// `weftline_knob_t`.
#[allow(missing_docs)]
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CKnob {
    pub name: *const c_char,
    pub kind: u32,
    pub start: f64,
    pub min: f64,
    pub max: f64,
    pub step: f64,
    pub choices: *const c_char,
}

/// `weftline_plan_t`. Later releases add fields at its end, whose zeros mean what it does now.
#[allow(missing_docs)]
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CPlan {
    pub name: *const c_char,
    pub context: *const c_char,
    pub knobs: *const CKnob,
    pub knob_count: u32,
    pub goal: u32,
    pub set_point: f64,
    pub region: *const c_char,
    pub counter: *const c_char,
    pub allows: Option<Allows>,
    pub data: *mut c_void,
    pub strategy: *const c_char,
    pub budget: u32,
    pub ranks: u32,
    pub seed: u64,
    pub history: *const c_char,
    pub window_ns: u64,
}

impl CKnob {
    /// # Safety
    /// Its strings are null or C strings.
    unsafe fn translate(&self, flaw: &mut Option<String>) -> Knob {
        // SAFETY: the caller's promise.
        let (name, choices) = unsafe { (string(self.name), string(self.choices)) };
        let range = match self.kind {
            kind::INTEGER => {
                Range::Integer(self.min, self.max, if self.step == 0.0 { 1.0 } else { self.step })
            }
            kind::POWER_OF_TWO => Range::PowerOfTwo(self.min, self.max),
            kind::CHOICE => Range::Choice(choices.split_terminator('|').map(Into::into).collect()),
            kind::REAL => Range::Real(self.min, self.max),
            _ => {
                *flaw =
                    Some(format!("the knob \"{name}\" is of no known kind; see weftline_policy.h"));
                Range::Real(self.start, self.start)
            }
        };
        Knob { name, range, start: self.start }
    }
}

impl CPlan {
    /// # Safety
    /// `given` is null, or points to `size` bytes of a plan whose pointers are as the header says.
    pub(super) unsafe fn translate(given: *const Self, size: usize) -> Plan {
        let mut plan = Self::default();
        if !given.is_null() {
            // SAFETY: the caller's promise. Any prefix of a plan leaves this one valid.
            unsafe {
                given.cast::<u8>().copy_to((&raw mut plan).cast(), size.min(size_of::<Self>()))
            };
        }
        let mut flaw = None;
        // SAFETY: each is null or a C string, and there are that many knobs.
        let ([name, context, strategy], [region, counter, history], knobs) = unsafe {
            let count = if plan.knobs.is_null() { 0 } else { plan.knob_count as usize };
            (
                [plan.name, plan.context, plan.strategy].map(|text| string(text)),
                [plan.region, plan.counter, plan.history].map(|text| bytes(text)),
                (0..count).map(|index| (*plan.knobs.add(index)).translate(&mut flaw)).collect(),
            )
        };
        let mut refuse = |text: String| flaw = Some(text);
        let goal = match plan.goal {
            goal::LEAST => Goal::Least,
            goal::MOST => Goal::Most,
            goal::HOLD_RISING => Goal::Control(Aim::HoldRising, plan.set_point),
            goal::HOLD_FALLING => Goal::Control(Aim::HoldFalling, plan.set_point),
            goal::CAP => Goal::Control(Aim::Cap, plan.set_point),
            other => {
                refuse(format!("{other} is no known goal; see weftline_policy.h"));
                Goal::Least
            }
        };
        let known =
            if strategy.is_empty() { Some(Strategy::Auto) } else { Strategy::named(&strategy) };
        if known.is_none() {
            let names = Strategy::names();
            refuse(format!("there is no strategy \"{strategy}\"; choose one of {names}"));
        }
        let ranks = [Ranks::Alone, Ranks::Together, Ranks::Lockstep].get(plan.ranks as usize);
        if ranks.is_none() {
            refuse(format!("{} is no known value of `ranks`; see weftline_policy.h", plan.ranks));
        }
        let owned = |name: &[u8]| CString::new(name).unwrap_or_default();
        let measure = match (region, counter) {
            ([], []) => Measure::Time,
            (_, []) => Measure::Region(owned(region)),
            ([], _) => Measure::Counter(owned(counter)),
            _ => {
                refuse("it names both a region and a counter to measure; keep one".into());
                Measure::Time
            }
        };
        let data = plan.data as usize;
        let constraint = plan.allows.map(|allows| -> Constraint {
            Box::new(move |values| {
                // SAFETY: the program gave this function for these values and this data.
                uncancellable(|| unsafe { allows(values.as_ptr(), data as *mut c_void) }) != 0
            })
        });
        Plan {
            name,
            context,
            label: 0,
            knobs,
            constraint,
            goal,
            measure,
            strategy: known.unwrap_or_default(),
            budget: plan.budget as usize,
            seed: plan.seed,
            history: (!history.is_empty()).then(|| OsStr::from_bytes(history).into()),
            ranks: ranks.copied().unwrap_or_default(),
            window_ns: plan.window_ns,
            flaw,
            ..Plan::default()
        }
    }
}
