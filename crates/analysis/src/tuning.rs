//! What tuning arrived at.

use serde::Serialize;
use weftline_model::{Knob, Tuning};
use weftline_store::{Result, Trace};

use crate::Selection;

/// One session of one process.
#[derive(Clone, Debug, Serialize)]
pub struct TuningRow {
    /// The process.
    pub process: u32,
    /// Its name.
    pub name: String,
    /// What tells it from others of that name.
    pub context: String,
    /// How it searched.
    pub strategy: String,
    /// `least`, `most`, `hold` or `cap`.
    pub goal: String,
    /// A controller's.
    pub set_point: Option<f64>,
    /// Whether no search was under way at the end.
    pub settled: bool,
    /// Whether it began with values from a history.
    pub remembered: bool,
    /// How many searches began.
    pub searches: u32,
    /// How many measurements they took.
    pub evaluations: u64,
    /// The objective's unit.
    pub unit: String,
    /// The objective of the program's own values.
    pub start_objective: Option<f64>,
    /// That of the chosen ones.
    pub objective: Option<f64>,
    /// How many times as good that is.
    pub gain: Option<f64>,
    /// The time that it gained over the whole run, with its search. It is negative for a loss.
    pub net_ns: Option<i64>,
    /// Twice the standard error of that.
    pub net_uncertainty_ns: Option<u64>,
    /// The net gain, as a share of what its trials would have taken with the program's own values.
    pub net_share: Option<f64>,
    /// Twice the standard error of that.
    pub net_share_uncertainty: Option<f64>,
    /// What it set.
    pub knobs: Vec<KnobRow>,
}

/// Something that a session set.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KnobRow {
    /// Its name.
    pub name: String,
    /// The program's own value.
    pub start: Setting,
    /// The best that was found.
    pub chosen: Setting,
}

/// A knob's value.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Setting {
    /// A whole number.
    Integer(i64),
    /// Any other.
    Real(f64),
    /// A choice's name.
    Choice(String),
}

impl KnobRow {
    fn of(knob: &Knob) -> Self {
        let [start, chosen] = [knob.start, knob.chosen].map(|value| match knob.choice(value) {
            Some(name) => Setting::Choice(name.into()),
            None if value as i64 as f64 == value => Setting::Integer(value as i64),
            None => Setting::Real(value),
        });
        Self { name: knob.name.clone(), start, chosen }
    }
}

/// They are of the whole run, whatever times are selected.
pub fn rows(trace: &Trace, selection: &Selection) -> Result<Vec<TuningRow>> {
    let processes = trace.processes()?;
    let row = |tuning: &Tuning| {
        let Tuning { name, context, strategy, goal, unit, .. } = tuning.clone();
        let &Tuning { set_point, settled, remembered, searches, evaluations, .. } = tuning;
        let (net_ns, net_uncertainty_ns) = tuning.net.and_then(|it| it.times()).unzip();
        let (net_share, net_share_uncertainty) = tuning.net.and_then(|it| it.shares()).unzip();
        TuningRow {
            net_ns,
            net_uncertainty_ns,
            net_share,
            net_share_uncertainty,
            process: processes[tuning.process.index()].number,
            name,
            context,
            strategy,
            goal,
            set_point,
            settled,
            remembered,
            searches,
            evaluations,
            unit,
            start_objective: tuning.baseline,
            objective: tuning.achieved,
            gain: tuning.gain(),
            knobs: tuning.knobs.iter().map(KnobRow::of).collect(),
        }
    };
    Ok(trace.tunings()?.iter().filter(|it| selection.has_process(it.process)).map(row).collect())
}
