//! Hands out values, and takes what they led to.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use weftline_recorder::{contained, unseen};

use super::decider::Decider;
use super::{Goal, Mark, Measure, Plan};
use crate::search::{Effort, TrialId};
use crate::{engine, lock, now};

const USUAL_WINDOW_NS: u64 = 10_000_000;
/// After the values have changed, a stream gets this part of a window to follow them.
const LEAD_IN: u64 = 4;
/// So many trials in a row that measure nothing suggest a wrong name.
const MAX_EMPTY: u64 = 1000;

const RETRY: Duration = Duration::from_micros(100);

/// `weftline_trial_t`: one use of some values.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Trial {
    id: u64,
    mark: Mark,
}

/// `weftline_tuning_t`.
pub struct Session {
    /// The bits of the values that were last handed out.
    current: Vec<AtomicU64>,
    measure: Measure,
    goal: Goal,
    window_ns: u64,
    empty_trials: AtomicU64,
    /// `None` once it keeps the program's own values.
    decider: Mutex<Option<Decider>>,
    stream: Stream,
}

/// The trials of [`Session::count`].
#[derive(Default)]
struct Stream {
    items: AtomicU64,
    due: AtomicU64,
    /// The open trial, and whether it is past its lead-in.
    trial: Mutex<Option<(Trial, bool)>>,
}

impl Session {
    pub(super) fn idle(plan: &Plan) -> Self {
        Self {
            current: plan.knobs.iter().map(|knob| knob.start.to_bits().into()).collect(),
            measure: Measure::Time,
            goal: plan.goal,
            window_ns: if plan.window_ns == 0 { USUAL_WINDOW_NS } else { plan.window_ns },
            empty_trials: 0.into(),
            decider: Mutex::new(None),
            stream: Stream::default(),
        }
    }

    pub(super) fn new(mut plan: Plan) -> Self {
        let (idle, measure) = (Self::idle(&plan), std::mem::take(&mut plan.measure));
        plan.flaw = plan.flaw.or(measure.check().err());
        let decider = contained(|| unseen(|| Decider::new(plan))).flatten();
        Self { measure, decider: Mutex::new(decider), ..idle }
    }

    /// A policy that a decision's counters trigger may come back here, and then only reads.
    fn decider(&self) -> Option<Held<'_>> {
        (!engine::is_forked() && !IS_DECIDING.replace(true)).then(|| Held(lock(&self.decider)))
    }

    /// How many knobs it has.
    pub fn knobs(&self) -> usize {
        self.current.len()
    }

    /// The value of a knob that was last handed out. It takes no lock.
    #[inline]
    pub fn value(&self, knob: usize) -> f64 {
        self.current.get(knob).map_or(f64::NAN, |bits| f64::from_bits(bits.load(Relaxed)))
    }

    /// Whether its search has ended, and no new one has begun.
    pub fn is_settled(&self) -> bool {
        self.decider().is_some_and(|held| held.0.as_ref().is_some_and(Decider::is_settled))
    }

    /// Fills in the values to use now, one for each knob.
    pub fn begin(&self, values: &mut [f64]) -> Trial {
        let mut held = self.decider();
        let asked = held.as_mut().and_then(|held| held.decide(|decider| decider.ask(values)));
        let Some(TrialId(id)) = asked else {
            values.iter_mut().enumerate().for_each(|(knob, value)| *value = self.value(knob));
            return Trial::default();
        };
        self.publish(values);
        drop(held);
        Trial { id, mark: self.measure.mark() }
    }

    fn publish(&self, values: &[f64]) {
        self.current.iter().zip(values).for_each(|(bits, it)| bits.store(it.to_bits(), Relaxed));
    }

    /// Ends a trial with the plan's measure. False if that has measured nothing.
    pub fn end(&self, trial: Trial, work: f64) -> bool {
        self.end_after(trial, work, 0.0)
    }

    /// The same where its values were in use for this share longer than they were measured.
    fn end_after(&self, trial: Trial, work: f64, lead_in: f64) -> bool {
        let as_rate = self.goal == Goal::Most;
        let Some((objective, time)) = self.measure.since(trial.mark, work, as_rate) else {
            if let (MAX_EMPTY, Some(name)) =
                (self.empty_trials.fetch_add(1, Relaxed), self.measure.subject())
            {
                self.stop(&format!(
                    "nothing named {name:?} happened in {MAX_EMPTY} trials; check the name"
                ));
            }
            return false;
        };
        self.empty_trials.store(0, Relaxed);
        let effort = time
            .filter(|_| objective.is_normal())
            .map(|it| self.goal.effort(objective, it * (1.0 + lead_in)));
        self.tell(trial, objective, self.measure.unit(as_rate), effort);
        true
    }

    /// Ends a trial with the caller's own objective.
    pub fn report(&self, trial: Trial, objective: f64) {
        self.tell(trial, objective, "", None);
    }

    /// Ends a trial with nanoseconds that the caller has measured.
    pub fn report_time(&self, trial: Trial, time: f64, effort: Effort) {
        self.tell(trial, time, "ns", Some(effort));
    }

    /// The objective of the values in use, if the trial has others.
    pub fn to_beat(&self, trial: Trial) -> Option<f64> {
        self.decider()?.decide(|it| it.to_beat(TrialId(trial.id)))?
    }

    fn tell(&self, trial: Trial, objective: f64, unit: &'static str, effort: Option<Effort>) {
        let Some(mut held) = self.decider() else { return };
        if held.decide(|it| it.tell(TrialId(trial.id), objective, unit, effort)) == Some(false) {
            drop(held);
            self.stop("its objective was NaN; report an infinite one for values that fail");
        }
    }

    /// Goes back to the program's own values for good, and says why.
    pub fn stop(&self, reason: &str) {
        if let Some(decider) = self.decider().and_then(|mut held| held.0.take()) {
            self.publish(&decider.give_up(reason));
        }
    }

    /// For a stream of work with no trials of its own: counts items, and moves on to other values
    /// when a window has passed. Any thread may call it, and none waits.
    #[inline]
    pub fn count(&self, items: u64) {
        self.stream.items.fetch_add(items, Relaxed);
        if now() >= self.stream.due.load(Relaxed) {
            self.turn_window();
        }
    }

    #[cold]
    fn turn_window(&self) {
        let Stream { items, due, trial } = &self.stream;
        let Some(mut open) = trial.try_lock().ok().filter(|_| now() >= due.load(Relaxed)) else {
            return;
        };
        let mut length = self.window_ns;
        match *open {
            Some((trial, false)) => {
                *open = Some((Trial { mark: self.measure.mark(), ..trial }, true))
            }
            // The window grows until something is measured.
            Some((trial, true))
                if items.load(Relaxed) == 0
                    || !self.end_after(trial, items.load(Relaxed) as f64, 1.0 / LEAD_IN as f64) =>
            {
                return due.store(now().saturating_add(length), Relaxed);
            }
            _ => {
                *open = Some((self.begin(&mut vec![0.0; self.knobs()]), false));
                length /= LEAD_IN;
            }
        }
        items.store(0, Relaxed);
        due.store(now().saturating_add(length), Relaxed);
    }

    pub(super) fn close(&self) {
        // Another thread may be deciding while this one exits.
        let Some(mut held) = (0..1000)
            .find_map(|_| self.decider.try_lock().inspect_err(|_| std::thread::sleep(RETRY)).ok())
        else {
            return;
        };
        held.iter_mut().for_each(Decider::close);
    }
}

thread_local!(static IS_DECIDING: Cell<bool> = const { Cell::new(false) });

struct Held<'a>(MutexGuard<'a, Option<Decider>>);

impl Held<'_> {
    /// `None` if nothing is being tuned. After a panic nothing is, and the values stay as they are.
    fn decide<T>(&mut self, work: impl FnOnce(&mut Decider) -> T) -> Option<T> {
        let decider = self.0.as_mut()?;
        let result = contained(|| work(decider));
        self.0.take_if(|_| result.is_none());
        result
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        IS_DECIDING.set(false);
    }
}
