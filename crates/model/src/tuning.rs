//! What a program's tuning sessions arrived at.

use crate::ProcessId;

/// One session of one process. Its objective and its knobs over time are counters of that process.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub struct Tuning {
    /// The process.
    pub process: ProcessId,
    /// Its name.
    pub name: String,
    /// What tells it from others of that name.
    pub context: String,
    /// How it searched.
    pub strategy: String,
    /// `least` or `most` for a search, and `hold` or `cap` for a controller.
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
    pub baseline: Option<f64>,
    /// That of the chosen ones.
    pub achieved: Option<f64>,
    /// What it gained over the whole run.
    pub net: Option<Net>,
    /// What it set.
    pub knobs: Vec<Knob>,
}

/// What a [`Tuning`] gained against the program's own values, with all its trials included.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub struct Net {
    /// It is negative for a loss.
    pub gained: f64,
    /// Twice its standard error.
    pub uncertainty: f64,
    /// What the trials took in all.
    pub spent: f64,
    /// Whether these are nanoseconds. Otherwise they are sums of the objective.
    pub is_timed: bool,
}

impl Net {
    /// The gain and its uncertainty, if they are times.
    pub fn times(&self) -> Option<(i64, u64)> {
        self.is_timed.then_some((self.gained.round() as i64, self.uncertainty.round() as u64))
    }

    /// The same as shares of what the program's own values would have taken.
    pub fn shares(&self) -> Option<(f64, f64)> {
        let own = self.spent + self.gained;
        (own > 0.0).then_some((self.gained / own, self.uncertainty / own))
    }
}

/// Something that a [`Tuning`] set.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub struct Knob {
    /// Its name.
    pub name: String,
    /// The program's own value.
    pub start: f64,
    /// The best that was found.
    pub chosen: f64,
    /// The names of the values 0, 1 and so on, if they have any.
    pub choices: Vec<String>,
}

impl Tuning {
    /// What stands for the objective in [`Tuning::counter`].
    pub const OBJECTIVE: &str = "objective";

    /// Its name with its context.
    pub fn title(name: &str, context: &str) -> String {
        if context.is_empty() { name.to_owned() } else { format!("{name} [{context}]") }
    }

    /// The name of a knob's counter.
    pub fn counter(&self, knob: &str) -> String {
        format!("{}: {knob}", Self::title(&self.name, &self.context))
    }

    /// How many times as good the chosen values are as the program's own.
    pub fn gain(&self) -> Option<f64> {
        let (baseline, achieved) = self.baseline.zip(self.achieved)?;
        let gain = if self.goal == "most" { achieved / baseline } else { baseline / achieved };
        (self.set_point.is_none() && baseline.min(achieved) > 0.0).then_some(gain)
    }
}

impl Knob {
    /// A value's name, if it has one.
    pub fn choice(&self, value: f64) -> Option<&str> {
        self.choices.get(value as usize).map(String::as_str)
    }
}
