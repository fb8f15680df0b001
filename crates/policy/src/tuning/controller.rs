//! What makes a session's decisions.

use super::{Goal, Plan};
use crate::search::{
    Change, Effort, IntegralController, Knob, Memory, Outcome, Settings, Space, TrialId, Tuner,
};

pub enum Controller {
    Search(Box<Tuner>),
    /// With whether it began from a memory.
    Feedback(IntegralController, bool),
}

impl Controller {
    /// Takes the plan's constraint.
    pub fn new(plan: &mut Plan, memories: Vec<Memory>) -> Result<Self, String> {
        let space = Space::new(plan.knobs.clone(), plan.constraint.take())?;
        let Goal::Control(aim, set_point) = plan.goal else {
            let Plan { strategy, budget, seed, goal, share, threads, stops_losers, .. } = *plan;
            let maximise = goal == Goal::Most;
            let settings =
                Settings { strategy, budget, seed, maximise, share, threads, stops_losers };
            return Ok(Self::Search(Tuner::new(space, settings, memories)?.into()));
        };
        match space.knobs() {
            _ if !set_point.is_finite() => Err("its set point is not a finite number".into()),
            [knob] if !knob.is_choice() && !space.is_constrained() => {
                let start = memories.last().map_or(knob.start, |it| it.values[0]);
                let knob = Knob { start, ..knob.clone() };
                Ok(Self::Feedback(
                    IntegralController::new(knob, aim, set_point),
                    !memories.is_empty(),
                ))
            }
            _ => Err("a controller takes one numeric knob, and no constraint".into()),
        }
    }

    pub fn ask(&mut self, values: &mut [f64]) -> TrialId {
        match self {
            Self::Search(tuner) => tuner.ask(values),
            Self::Feedback(controller, _) => {
                values.fill(controller.value());
                TrialId(controller.value().to_bits())
            }
        }
    }

    pub fn tell(&mut self, trial_id: TrialId, objective: f64, effort: Option<Effort>) -> Change {
        match self {
            Self::Search(tuner) => tuner.tell(trial_id, objective, effort),
            Self::Feedback(controller, _)
                if trial_id.0 == controller.value().to_bits() && objective.is_finite() =>
            {
                controller.tell(objective);
                Change::Measured(objective)
            }
            Self::Feedback(..) => Change::None,
        }
    }

    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Search(tuner) if tuner.is_settled())
    }

    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Search(tuner) => tuner.outcome(),
            Self::Feedback(controller, remembered) => {
                Outcome { remembered: *remembered, ..controller.outcome() }
            }
        }
    }

    pub fn to_beat(&self, trial_id: TrialId) -> Option<f64> {
        match self {
            Self::Search(tuner) => tuner.to_beat(trial_id),
            Self::Feedback(..) => None,
        }
    }

    /// As [`Tuner::memory`].
    pub fn memory(&self) -> Option<(Memory, Option<&Memory>)> {
        match self {
            Self::Search(tuner) => tuner.memory(),
            Self::Feedback(controller, _) => {
                let Outcome { values, objective, settled, .. } = controller.outcome();
                Some((Memory { values, objective: objective?, settled, ..Memory::default() }, None))
            }
        }
    }
}
