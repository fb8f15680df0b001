//! The lines of a dump. Each stands alone: names are spelt out, and processes have their numbers.

use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::{
    CommunicatorId, LinkKind, MoveKind, Origin, Places, Region, SyncKind, TaskId, TaskState, Time,
    TrackId, TrackKind, Value,
};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Line<'a> {
    Run {
        command: &'a [String],
        job: Option<&'a str>,
        profile: bool,
        started_unix_ns: u64,
        duration_ns: Time,
        complete: bool,
        events: u64,
        dropped_events: u64,
        warnings: &'a [String],
        source: Option<&'a Origin>,
        places: Option<&'a Places>,
        scopes: &'a [String],
    },
    Process {
        process: u32,
        world: Option<u32>,
        name: &'a str,
        host: &'a str,
        pid: u32,
        complete: bool,
        dropped_events: u64,
        settings: &'a BTreeMap<String, String>,
    },
    Thread {
        #[serde(flatten)]
        place: Place,
        name: &'a str,
        tid: u32,
        kind: TrackKind,
        start_ns: Time,
        end_ns: Time,
        cpus: &'a [(u32, u32)],
        numa_node: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        processor_time: Option<weftline_model::ProcessorTime>,
    },
    Region(&'a Region),
    Communicator {
        id: u32,
        name: &'a str,
        world: u32,
        ranks: Vec<i32>,
        remote_ranks: Option<Vec<i32>>,
    },
    Span {
        name: &'a str,
        #[serde(flatten)]
        place: Place,
        start_ns: Time,
        end_ns: Time,
        lane: u32,
        finished: bool,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        resumed: bool,
        site: Option<Source<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        task: Option<TaskId>,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        arguments: BTreeMap<&'a str, &'a Value>,
    },
    Instant {
        name: &'a str,
        #[serde(flatten)]
        moment: Moment,
        site: Option<Source<'a>>,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        arguments: BTreeMap<&'a str, &'a Value>,
    },
    Link {
        kind: LinkKind,
        name: Option<&'a str>,
        from: Option<Moment>,
        to: Option<Moment>,
        peer: Option<u32>,
        bytes: u64,
        tag: Option<u64>,
        communicator: Option<CommunicatorId>,
        posted_ns: Option<Time>,
        released_ns: Option<Time>,
        ambiguous: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        from_task: Option<TaskId>,
        #[serde(skip_serializing_if = "Option::is_none")]
        to_task: Option<TaskId>,
    },
    Sync {
        kind: SyncKind,
        name: &'a str,
        communicator: Option<CommunicatorId>,
        root: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        scope: Option<u64>,
        members: Vec<Member>,
    },
    Counter {
        name: &'a str,
        unit: &'a str,
        process: u32,
        world: Option<u32>,
        time_ns: Time,
        value: f64,
    },
    Task {
        id: TaskId,
        name: &'a str,
        site: Option<Source<'a>>,
        parent: Option<TaskId>,
        depth: u32,
        scope: Option<u64>,
        created: Moment,
        completed: bool,
        runs: Vec<TaskRun>,
        states: Vec<State>,
    },
    Activity {
        /// Such as `0-0`.
        name: String,
        task: TaskId,
        /// From its `finish` to the statement that created it.
        chain: Vec<Source<'a>>,
        moves: Vec<Move<'a>>,
        waits: Vec<Wait<'a>>,
    },
    Sample {
        #[serde(flatten)]
        moment: Moment,
        task: Option<TaskId>,
        weight_ns: u64,
        /// Innermost first.
        stack: Vec<Source<'a>>,
    },
}

#[derive(Serialize)]
pub struct Place {
    pub process: u32,
    pub world: Option<u32>,
    /// Numbered over the whole trace.
    pub thread: TrackId,
}

#[derive(Serialize)]
pub struct Moment {
    #[serde(flatten)]
    pub place: Place,
    pub time_ns: Time,
}

#[derive(Serialize)]
pub struct Source<'a> {
    pub function: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub module: &'a str,
    pub address: u64,
}

#[derive(Serialize)]
pub struct Member {
    #[serde(flatten)]
    pub place: Place,
    pub arrived_ns: Time,
    pub left_ns: Time,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

#[derive(Serialize)]
pub struct TaskRun {
    #[serde(flatten)]
    pub place: Place,
    pub eligible_ns: Time,
    pub start_ns: Time,
    pub end_ns: Time,
}

#[derive(Serialize)]
pub struct State {
    pub state: TaskState,
    pub start_ns: Time,
    pub end_ns: Time,
}

#[derive(Serialize)]
pub struct Move<'a> {
    pub kind: MoveKind,
    pub name: &'a str,
    pub site: Option<Source<'a>>,
    pub from: Moment,
    pub to: Option<Moment>,
    pub bytes: u64,
    /// The bytes of each.
    pub variables: BTreeMap<&'a str, u64>,
}

#[derive(Serialize)]
pub struct Wait<'a> {
    pub name: &'a str,
    pub site: Option<Source<'a>>,
    #[serde(flatten)]
    pub place: Place,
    pub start_ns: Time,
    pub end_ns: Time,
}
