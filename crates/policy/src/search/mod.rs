//! Looks for the best values of a few knobs, from noisy measurements. Nothing here does I/O or
//! reads a clock, so ranks that are told the same measurements make the same decisions.
//!
//! A strategy is an `async` function that awaits its measurements. [`Tuner`] polls it.

mod annealing;
mod champion;
mod checks;
mod climbing;
mod control;
mod duel;
mod exploration;
mod gaussian;
mod ledger;
mod memory;
mod model;
mod race;
mod random;
mod risk;
mod scouting;
mod simplex;
mod space;
mod strategy;
mod sweep;
mod trial_log;
mod tuner;
mod watch;

pub use control::{Aim, IntegralController};
pub use ledger::{Effort, Net};
pub use memory::{Memory, distance};
pub use random::Random;
pub use space::{Constraint, Knob, MAX_KNOBS, Range, Space};
pub use strategy::Strategy;
pub use tuner::{Change, Outcome, Settings, TrialId, Tuner};
