//! What Extrae's states and types of event mean. The numbers are those of its `events.h`.

use weftline_model::{Region, Role, Site};

use super::labels::Labels;

pub const RUNNING: u64 = 1;
pub const NOT_CREATED: u64 = 2;
const CALLER: u64 = 70_000_001;
const CALLER_LINE: u64 = 80_000_001;

/// What an event of some type says.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// A call of MPI begins, or ends if the value is 0.
    Mpi,
    /// The same for a function, which may lie inside another.
    Function,
    /// The thread enters a stage and leaves the one before. 0 is no stage.
    Stage,
    /// A fact about the call that has just begun.
    Detail(Detail),
    /// Something happened that has a name.
    Instant,
    /// A reading.
    Counter,
    ProcessId,
    /// Bookkeeping, and the outer frames of a call's stack.
    Nothing,
    /// A frame of a sample, which the trace has no place for.
    Sample,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Sent,
    Received,
    IsRoot,
    Communicator,
    Caller,
    CallerLine,
}

impl Meaning {
    pub fn of(id: u64, labels: &Labels) -> Self {
        match id {
            50_000_001..=50_000_005 => Self::Mpi,
            60_000_018..=60_000_020 | 60_000_023 => Self::Function,
            50_100_001 => Self::Detail(Detail::Sent),
            50_100_002 => Self::Detail(Detail::Received),
            50_100_003 => Self::Detail(Detail::IsRoot),
            50_100_004 => Self::Detail(Detail::Communicator),
            CALLER => Self::Detail(Detail::Caller),
            CALLER_LINE => Self::Detail(Detail::CallerLine),
            40_000_036 => Self::ProcessId,
            30_000_000..=30_000_199 => Self::Sample,
            40_000_001 | 40_000_018 | 40_000_033 | 40_000_037 | 40_000_038 | 40_000_050 => {
                Self::Nothing
            }
            40_000_133 | 41_999_999 | 50_000_061 | 60_000_118..=60_000_124 | 63_000_119 => {
                Self::Nothing
            }
            70_000_000..=70_000_100 | 80_000_000..=80_000_100 => Self::Nothing,
            _ if labels.of_value(id, 0).is_some() => Self::Stage,
            _ if labels.has_values(id) => Self::Instant,
            _ => Self::Counter,
        }
    }
}

/// The region that an event begins.
pub fn of_event(id: u64, value: u64, labels: &Labels) -> Region {
    let name = match labels.of_value(id, value) {
        Some("Begin") => labels.of_type(id),
        Some(name) => weftline_symbols::demangle(name),
        None => format!("{} = {value}", labels.of_type(id)),
    };
    let named = Region::named(&name);
    let role = match id {
        _ if named.role != Role::Unstated => return named,
        40_000_002 | 40_000_003 => Role::Tool,
        40_000_004 | 50_000_005 => Role::Io,
        50_000_001 => Role::Completion,
        50_000_002 => Role::Collective,
        50_000_003 => Role::Setup,
        50_000_004 => Role::OneSided,
        60_000_001 => Role::Parallel,
        60_000_005 => Role::TeamBarrier,
        60_000_022 => Role::Join,
        _ => Role::Compute,
    };
    Region::new(name, role)
}

pub fn of_state(state: u64, labels: &Labels) -> Region {
    let role = match state {
        0 => Role::Sleep,
        3 => Role::Receive,
        4 | 16 => Role::Send,
        5 | 9 => Role::Join,
        6 => Role::Poll,
        8 => Role::Completion,
        12 => Role::Io,
        13 => Role::Collective,
        14 | 18 | 19 | 24 => Role::Tool,
        17 => Role::Copy,
        32.. => Role::Compute,
        _ => Role::Runtime,
    };
    Region::new(
        labels.states.get(&state).cloned().unwrap_or_else(|| format!("state {state}")),
        role,
    )
}

/// The place of a call. Its line's label is such as `71 (balance.F90, epoch2d)`. The values 1 and 2
/// stand for an address that Extrae could not resolve.
pub fn site(caller: u64, line: u64, labels: &Labels) -> Option<Site> {
    let function = labels.of_value(CALLER, caller).filter(|_| caller > 2)?;
    let place = labels.of_value(CALLER_LINE, line).filter(|_| line > 2);
    let (line, rest) =
        place.and_then(|it| it.strip_suffix(')')?.split_once(" (")).unwrap_or_default();
    let (file, module) = rest.rsplit_once(", ").unwrap_or((rest, ""));
    let (function, line) = (weftline_symbols::demangle(function), line.parse().unwrap_or(0));
    Some(Site { function, file: file.into(), line, module: module.into(), ..Site::default() })
}

/// A hardware counter's label is its name and then a description in brackets.
pub fn counter_name(id: u64, labels: &Labels) -> String {
    let label = labels.of_type(id);
    let is_hardware = (42_000_000..44_000_000).contains(&id);
    label.split_once(" [").filter(|_| is_hardware).map_or(&*label, |(name, _)| name).to_owned()
}
