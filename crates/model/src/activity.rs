//! What happens on a track: spans, instants, counter values and samples.

use crate::{CounterId, KeyId, LabelId, ProcessId, StackId, TaskId, Time, TrackId, rows};

/// A region on a track from one time to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// Where it ran.
    pub track: TrackId,
    /// Its region and call site.
    pub label: LabelId,
    /// When it was entered.
    pub start: Time,
    /// When it was left.
    pub end: Time,
    /// The lowest lane that was free when it began. Where spans nest, this is the depth; spans
    /// that overlap without nesting keep lanes of their own.
    pub lane: u32,
    /// False if it was never left, and `end` is where the recording stopped.
    pub finished: bool,
    /// Whether it is a later piece of a span, or a later run of a task, and so is no call.
    pub resumed: bool,
    /// The task that it belongs to.
    pub task: Option<TaskId>,
    /// Values that the program attached.
    pub arguments: Vec<Argument>,
}

/// A marked moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Instant {
    /// Where it happened.
    pub track: TrackId,
    /// Its region and call site.
    pub label: LabelId,
    /// When it happened.
    pub time: Time,
    /// Values that the program attached.
    pub arguments: Vec<Argument>,
}

/// A named value on a span or an instant.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// Its name.
    pub key: KeyId,
    /// Its value.
    pub value: Value,
}

/// The value of an [`Argument`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(untagged))]
pub enum Value {
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    Uint(u64),
    /// A floating-point number.
    Float(f64),
    /// Text.
    Text(String),
}

rows! {
    /// A value that changes over time in one process.
    pub struct Counter {
        /// Any text. Counters of one name in different processes measure the same thing.
        pub name: String,
        /// Such as `bytes`, or empty.
        pub unit: String,
        /// Whose it is.
        pub process: ProcessId,
    }
}

impl Counter {
    /// Whether it is known to be a level or a rate, so that the sum of its values says nothing.
    pub fn is_level(&self) -> bool {
        const NAMES: [&str; 4] = ["memory resident", "memory peak", "threads", "host memory used"];
        ["%", "cores", "W", "°C"].contains(&self.unit.as_str())
            || NAMES.contains(&self.name.as_str())
    }
}

/// One reading of a [`Counter`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CounterValue {
    /// What was read.
    pub counter: CounterId,
    /// When.
    pub time: Time,
    /// The reading.
    pub value: f64,
}

/// Where a thread was when a timer interrupted it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// The thread.
    pub track: TrackId,
    /// When.
    pub time: Time,
    /// Its call stack.
    pub stack: StackId,
    /// The task that it was running.
    pub task: Option<TaskId>,
    /// The nanoseconds that this sample stands for.
    pub weight: u64,
}
