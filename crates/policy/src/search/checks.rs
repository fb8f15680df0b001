//! Says when a champion must show that it is still the best, and against which values.

use super::champion::Champion;
use super::exploration::Measured;
use super::scouting::STEP;
use super::space::Space;

/// The fewest trials between two checks against the program's own values, and against a rival.
const LEAST_GAPS: (u64, u64) = (16, 64);
const LONGEST_GAP: u64 = 4096;

#[derive(Default)]
pub struct Checks {
    /// How many trials have ended.
    pub trials: u64,
    /// How many had when the champion took over, or the workload changed.
    since: u64,
    pub is_own_due: bool,
    is_rival_due: bool,
    pub runner_up: Option<Measured>,
    /// How many rivals have had their turn.
    rivals: usize,
}

impl Checks {
    pub fn start_anew(&mut self) {
        self.since = self.trials;
    }

    /// The gaps double, so the last one can lose no more than the champion has had the time to gain. They stop
    /// growing where checks of the program's own values cost half a percent.
    pub fn add_trial(&mut self, champion: &Champion) {
        self.trials += 1;
        if self.trials.is_multiple_of(LEAST_GAPS.0) {
            let age = 1 << (self.trials - self.since).ilog2();
            let cheap = (200.0 * (champion.speed_up().0 - 1.0)) as u64;
            let longest = cheap.clamp(LEAST_GAPS.1, LONGEST_GAP).next_power_of_two();
            self.is_own_due |= self.trials.is_multiple_of(longest.min(age));
            self.is_rival_due |=
                self.trials.is_multiple_of((age / 8).clamp(LEAST_GAPS.1, LONGEST_GAP));
        }
    }

    /// If one is due: the runner-up and the champion's neighbours in turn, with what they may cost.
    pub fn take_rival(&mut self, champion: &Champion, space: &Space) -> Option<Measured> {
        std::mem::take(&mut self.is_rival_due).then_some(())?;
        let numeric = space.knobs().iter().enumerate().filter(|it| !it.1.is_choice());
        let neighbours = numeric.flat_map(|(index, knob)| {
            [-STEP, STEP].map(|step| {
                let mut values = champion.values.clone();
                values[index] = knob.moved(values[index], step);
                (values, champion.cost + champion.cost.abs() / 2.0)
            })
        });
        let mut all = Vec::from_iter(self.runner_up.clone().into_iter().chain(neighbours));
        all.retain(|it| it.0 != champion.values && space.allows(&it.0));
        self.rivals += 1;
        (self.rivals - 1).checked_rem(all.len()).map(|turn| all.swap_remove(turn))
    }
}
