//! What makes a session's decisions.

use super::history::Row;
use super::{Goal, Plan};
use crate::search::{Change, IntegralController, Knob, Outcome, Settings, Space, TrialId, Tuner};

pub enum Controller {
    Search(Tuner),
    Feedback(IntegralController),
}

/// What an earlier run found.
pub struct Known {
    values: Vec<f64>,
    objective: f64,
    /// That of the program's own values.
    baseline: Option<f64>,
    settled: bool,
}

impl Known {
    /// `None` if the row has a value that a knob can no longer take.
    pub fn of(row: &Row, knobs: &[Knob]) -> Option<Self> {
        let values = knobs.iter().zip(&row.knobs).map(|(knob, (_, text))| knob.parse(text));
        let Row { objective, baseline, settled, .. } = *row;
        Some(Self { values: values.collect::<Option<_>>()?, objective, baseline, settled })
    }

    /// As numbers, of which there are three more than knobs, for other ranks.
    pub fn to_numbers(known: Option<&Self>, knobs: usize) -> Vec<f64> {
        let Some(known) = known else { return vec![f64::NAN; knobs + 3] };
        let head = [Some(known.objective), known.baseline, known.settled.then_some(1.0)];
        head.map(|it| it.unwrap_or(f64::NAN)).into_iter().chain(known.values.clone()).collect()
    }

    pub fn from_numbers(numbers: &[f64]) -> Option<Self> {
        let (head, values) = numbers.split_first_chunk::<3>()?;
        let [objective, baseline, settled] = head.map(|it| (!it.is_nan()).then_some(it));
        let (values, settled) = (values.to_vec(), settled.is_some());
        Some(Self { values, objective: objective?, baseline, settled })
    }
}

impl Controller {
    /// Takes the plan's constraint.
    pub fn new(plan: &mut Plan, known: Option<&Known>) -> Result<Self, String> {
        let space = Space::new(plan.knobs.clone(), plan.constraint.take())?;
        let Goal::Control(aim, set_point) = plan.goal else {
            let Plan { strategy, budget, seed, goal, .. } = *plan;
            let settings = Settings { strategy, budget, seed, maximise: goal == Goal::Most };
            let known = known.filter(|known| space.allows(&known.values));
            let mut tuner = Tuner::new(space, settings, known.map(|known| known.values.clone()))?;
            if let Some(known) = known.filter(|known| known.settled) {
                tuner.trust(known.objective, known.baseline);
            }
            return Ok(Self::Search(tuner));
        };
        match space.knobs() {
            _ if !set_point.is_finite() => Err("its set point is not a finite number".into()),
            [knob] if !knob.is_choice() && !space.is_constrained() => {
                let start = known.map_or(knob.start, |known| known.values[0]);
                let knob = Knob { start, ..knob.clone() };
                Ok(Self::Feedback(IntegralController::new(knob, aim, set_point)))
            }
            _ => Err("a controller takes one numeric knob, and no constraint".into()),
        }
    }

    pub fn ask(&mut self, values: &mut [f64]) -> TrialId {
        match self {
            Self::Search(tuner) => tuner.ask(values),
            Self::Feedback(controller) => {
                values.fill(controller.value());
                TrialId(controller.value().to_bits())
            }
        }
    }

    pub fn tell(&mut self, trial_id: TrialId, objective: f64) -> Change {
        match self {
            Self::Search(tuner) => tuner.tell(trial_id, objective),
            Self::Feedback(controller)
                if trial_id.0 == controller.value().to_bits() && objective.is_finite() =>
            {
                controller.tell(objective);
                Change::Measured(objective)
            }
            Self::Feedback(_) => Change::None,
        }
    }

    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Search(tuner) if tuner.is_settled())
    }

    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Search(tuner) => tuner.outcome(),
            Self::Feedback(controller) => controller.outcome(),
        }
    }
}
