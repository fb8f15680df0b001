//! Puts a session's decisions in the trace: its knobs and its objective as counters, and where it has
//! got to as definitions, which a profile keeps too.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weftline_recorder::{self as recorder, shorten};
use weftline_spool::record::{self, Count};

use super::{Goal, Plan};
use crate::search::{Aim, Knob, Outcome, Range};

pub struct Journal {
    number: u32,
    /// Each knob's counter, and the value that it last got.
    knobs: Vec<(u32, f64)>,
    /// The objective's counter, once its unit is known.
    objective: u32,
    /// Whether what its trials gain is in nanoseconds.
    pub is_timed: bool,
}

fn key(plan: &Plan, name: &str, unit: &str) -> u32 {
    let name = format!("{}: {name}", plan.title());
    recorder::contained(|| recorder::key(name.as_bytes(), unit.as_bytes())).unwrap_or(0)
}

fn count(key: u32, value: f64) {
    if recorder::is_active() {
        recorder::contained(|| {
            recorder::write(&Count { time: recorder::now(), key, bits: value.to_bits() })
        });
    }
}

impl Journal {
    pub fn new(plan: &Plan) -> Self {
        static NUMBER: AtomicU32 = AtomicU32::new(0);
        let knobs = plan.knobs.iter().map(|knob| (key(plan, &knob.name, ""), f64::NAN)).collect();
        Self { number: NUMBER.fetch_add(1, Relaxed), knobs, objective: 0, is_timed: false }
    }

    pub fn chose(&mut self, values: &[f64]) {
        for ((key, last), &value) in self.knobs.iter_mut().zip(values) {
            if std::mem::replace(last, value) != value {
                count(*key, value);
            }
        }
    }

    pub fn measured(&mut self, plan: &Plan, objective: f64, unit: &str) {
        if self.objective == 0 && recorder::is_active() {
            self.objective = key(plan, weftline_model::Tuning::OBJECTIVE, unit);
        }
        count(self.objective, objective);
    }

    pub fn reached(&self, plan: &Plan, outcome: &Outcome) {
        recorder::contained(|| self.define(plan, outcome));
    }

    fn define(&self, plan: &Plan, outcome: &Outcome) {
        let (goal, set_point) = match plan.goal {
            Goal::Least => ("least", None),
            Goal::Most => ("most", None),
            Goal::Control(Aim::Cap, set_point) => ("cap", Some(set_point)),
            Goal::Control(_, set_point) => ("hold", Some(set_point)),
        };
        let [baseline, achieved, set_point] = [outcome.baseline, outcome.objective, set_point]
            .map(|it| it.unwrap_or(f64::NAN).to_bits());
        let [net, uncertainty, spent] = outcome
            .net
            .map_or([f64::NAN; 3], |it| [it.gained, it.uncertainty, it.spent])
            .map(f64::to_bits);
        recorder::define(&record::Tuning {
            number: self.number,
            label: plan.label,
            key: self.objective,
            settled: outcome.settled,
            remembered: outcome.remembered,
            is_timed: self.is_timed,
            net,
            uncertainty,
            spent,
            searches: outcome.searches,
            evaluations: outcome.evaluations,
            baseline,
            achieved,
            set_point,
            name: &shorten(plan.name.as_bytes()),
            context: &shorten(plan.context.as_bytes()),
            strategy: outcome.strategy.as_bytes(),
            goal: goal.as_bytes(),
        });
        for ((knob, &(key, _)), chosen) in plan.knobs.iter().zip(&self.knobs).zip(&outcome.values) {
            let Knob { name, range, start } = knob;
            let choices =
                if let Range::Choice(names) = range { names.join("\0") } else { String::new() };
            let (tuning, start, chosen) = (self.number, start.to_bits(), chosen.to_bits());
            let (name, choices) = (&*shorten(name.as_bytes()), &*shorten(choices.as_bytes()));
            recorder::define(&record::Knob { tuning, key, start, chosen, name, choices });
        }
    }
}
