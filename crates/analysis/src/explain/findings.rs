//! What a finding is, and which ones matter.

use serde::Serialize;
use weftline_model::{Time, TrackId};

use super::activities::Code;
use super::functions::Named;

/// One reason why the run was slow.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Finding {
    /// The class of the waiting, such as `late-sender`.
    pub kind: &'static str,
    /// What to change, such as `imbalance`.
    pub cause: &'static str,
    /// Summed over those who waited.
    pub wasted_ns: u64,
    /// How much shorter the run would be with the advice followed.
    pub gain_ns: u64,
    /// Whether that is only the most that it can gain.
    pub gain_is_bound: bool,
    /// What happened.
    pub message: String,
    /// What to try.
    pub advice: String,
    /// The root cause.
    pub culprit: Culprit,
    /// The variable that is copied, if it is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// What else it is a case of, such as `odd-process` or `growing`.
    pub patterns: Vec<&'static str>,
    /// The iteration in which it begins, counted from 0, if the run starts without it.
    pub first_iteration: Option<u64>,
    /// Where its best evidence begins.
    pub start_ns: Time,
    /// And ends.
    pub end_ns: Time,
    /// Its costliest delay, and then the waits that this caused, each by the one before.
    pub chain: Vec<ChainLink>,
    /// The waiting that it causes in each iteration of its window.
    #[serde(skip)]
    pub(super) waits: Vec<u64>,
    /// Whether it comes of comparing threads that wait for one another.
    #[serde(skip)]
    pub(super) compares: bool,
    /// All regions in which the culprit's thread causes much of that waiting.
    #[serde(skip)]
    pub(super) regions: Vec<String>,
}

/// Whose fault something is.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Culprit {
    /// The process that is charged most.
    pub process: u32,
    /// The function to open, or a region where no function is known, or empty.
    pub function: String,
    /// The way to it, the outermost first.
    pub stack: Vec<String>,
    /// Whether the function was seen doing the work. Otherwise it only encloses the code.
    pub function_was_seen: bool,
    /// The place in its program.
    #[serde(flatten)]
    pub code: Code,
}

impl Culprit {
    /// One with no function.
    pub(super) fn at(process: u32, code: Code) -> Self {
        Self { process, code, ..Self::default() }
    }

    pub(super) fn named(process: u32, mut code: Code, named: &Named) -> Self {
        let line = named.line.clone().filter(|_| named.is_sampled || code.line == 0);
        (code.file, code.line) = line.unwrap_or((code.file, code.line));
        let stack =
            if named.stack.is_empty() { vec![code.region.clone()] } else { named.stack.clone() };
        let function = stack[stack.len() - 1].clone();
        Self { process, function, stack, function_was_seen: named.seen.is_some(), code }
    }
}

/// A delay or a wait.
#[derive(Clone, Debug, Serialize)]
pub struct ChainLink {
    /// Its process.
    pub process: u32,
    /// Its track.
    pub thread: TrackId,
    /// What it was in.
    pub region: String,
    /// When it began.
    pub start_ns: Time,
    /// When it ended.
    pub end_ns: Time,
}

/// What a gain is measured against: the run's length without starting and stopping MPI.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub duration: u64,
    /// The length with them.
    pub whole: u64,
    /// Whether other windows may add to a gain.
    pub is_of_window: bool,
}

impl Threshold {
    /// A fix must gain 5%, and 1% even of a run that does little but start and stop. A window passes on
    /// what gains a fifth of that.
    pub fn least_gain(self) -> u64 {
        let least = (self.duration / 20).max(self.whole / 100);
        (least / if self.is_of_window { 5 } else { 1 }).max(1)
    }
}
