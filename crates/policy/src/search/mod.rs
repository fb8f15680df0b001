//! Looks for the best values of a few knobs, from noisy measurements. Nothing here does I/O or
//! reads a clock, so ranks that are told the same measurements make the same decisions.
//!
//! A strategy is an `async` function that awaits its measurements. [`Tuner`] polls it.

mod annealing;
mod climbing;
mod control;
mod gaussian;
mod model;
mod race;
mod random;
mod simplex;
mod space;
mod strategy;
mod sweep;
mod trial_log;
mod tuner;
mod watch;

pub use control::{Aim, IntegralController};
pub use random::Random;
pub use space::{Constraint, Knob, MAX_KNOBS, Range, Space};
pub use strategy::Strategy;
pub use tuner::{Change, Outcome, Settings, TrialId, Tuner};
