//! What a task does in a language with places, such as X10 or Chapel.

use crate::{KeyId, LabelId, Point, StackId, TaskId, Time, coded_enum, rows};

/// What there is to know of a [`Task`](crate::Task) that may go from place to place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// The task, which has its runs, its parent and its `finish`.
    pub task: TaskId,
    /// The place that created it.
    pub place: u32,
    /// How many that place had created before.
    pub number: u32,
    /// Where and when it was created.
    pub created: Point,
    /// Where and when it was last seen.
    pub last: Point,
    /// The calls from its `finish` to the statement that created it.
    pub chain: Option<StackId>,
    /// In order.
    pub moves: Vec<Move>,
    /// In order.
    pub waits: Vec<Wait>,
}

impl Activity {
    /// Such as `0-0`, which is the root.
    pub fn name(&self) -> String {
        format!("{}-{}", self.place, self.number)
    }
}

/// An activity's way to a place, which may be the one that it is at.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Move {
    /// Why it went.
    pub kind: MoveKind,
    /// The statement.
    pub label: LabelId,
    /// Where and when the copying began.
    pub from: Point,
    /// Where and when it ran again. `None` if it never did.
    pub to: Option<Point>,
    /// All that was copied.
    pub payloads: Vec<Payload>,
}

impl Move {
    /// The total size of its payloads.
    pub fn bytes(&self) -> u64 {
        self.payloads.iter().fold(0, |sum, payloads| sum.saturating_add(payloads.bytes))
    }

    /// How long it took.
    pub fn transit(&self) -> u64 {
        self.to.map_or(0, |to| to.time.saturating_sub(self.from.time))
    }
}

coded_enum! {
    /// Why an activity moves.
    MoveKind {
        /// It begins at another place than its creator's.
        #[default]
        Spawn = 0, "spawn";
        /// It runs something there, and will return.
        Visit = 1, "visit";
        /// A visit that only reads through a global reference.
        Fetch = 2, "fetch";
        /// It comes back from its latest visit.
        Return = 3, "return";
    }
}

/// A part of what a move copies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Payload {
    /// The variable that it came from. `None` for the rest, such as the closure itself.
    pub variable: Option<KeyId>,
    /// Its size.
    pub bytes: u64,
    /// The same for the same bytes, or 0 if it is not known.
    pub digest: u64,
}

/// A stretch for which an activity was blocked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wait {
    /// The `finish`, clock, `when` or `atomic`.
    pub label: LabelId,
    /// Where and when it began.
    pub start: Point,
    /// When it ended.
    pub end: Time,
}

rows! {
    /// The places that a program ran on. One that ran nothing may be no process of the trace.
    pub struct Places {
        /// What the language calls one, such as `place` or `locale`.
        pub noun: String,
        /// How many there were.
        pub count: u32,
        /// Whether its runtime tells when an activity is blocked, and what awaits it.
        pub tells_waits: bool,
    }
}
