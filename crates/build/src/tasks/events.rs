//! TaskEvent threads saw, on its way through the sorters.

use weftline_model::{Arrival, Ending, Point, RegionId, SyncKind, Time, TrackId};

use super::Number;
use weftline_store::Result;
use weftline_store::sort::{Group, Sink};
use weftline_store::sort::{Input, Put};

/// Something in the life of one task.
#[derive(Clone, Copy)]
pub enum TaskEvent {
    /// It is created.
    Created,
    /// A run begins.
    Ran {
        /// How long it lasts.
        length: u64,
        /// Why it ends.
        ending: Ending,
        /// Whether the task has run before.
        resumed: bool,
    },
    /// It is completed while it does not run.
    Finished,
    /// Its next run needs another task to have ended.
    Depends {
        /// That task.
        input: Number,
    },
    /// It becomes eligible again.
    Woken {
        /// The task that woke it, or 0.
        by: Number,
    },
}

impl TaskEvent {
    #[inline(always)]
    pub(super) fn push(self, task: Number, at: Point, sink: &mut Sink) -> Result<()> {
        let (code, value) = match self {
            TaskEvent::Created => (0, 0),
            TaskEvent::Finished => (1, 0),
            TaskEvent::Depends { input } => (2, input.into()),
            TaskEvent::Woken { by } => (3, by.into()),
            TaskEvent::Ran { length, ending, resumed } => {
                (8 | u64::from(resumed) << 2 | ending as u64, length)
            }
        };
        sink.push([0; 3], task.into(), |out| {
            out.extend_from_slice(&at.time.to_le_bytes());
            out.numbers([u64::from(at.track.0) << 4 | code, value]);
        })
    }

    #[inline(always)]
    pub(super) fn read(task: u64, mut input: Input) -> Result<(Number, (Point, Self))> {
        let (time, [head, value]) = (input.float()?.to_bits(), input.numbers()?);
        let endings = [Ending::Yielded, Ending::Suspended, Ending::Stopped, Ending::Cut];
        let what = match head & 15 {
            0 => TaskEvent::Created,
            1 => TaskEvent::Finished,
            2 => TaskEvent::Depends { input: value as Number },
            3 => TaskEvent::Woken { by: value as Number },
            code => TaskEvent::Ran {
                length: value,
                ending: endings[code as usize & 3],
                resumed: code & 4 != 0,
            },
        };
        Ok((task as Number, (Point { track: TrackId((head >> 4) as u32), time }, what)))
    }
}

/// Who creates tasks and joins them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// A task.
    Task(Number),
    /// A thread, outside any task.
    Thread(TrackId),
}

/// Something that an owner did.
#[derive(Clone, Copy)]
pub struct TimedAction {
    pub time: Time,
    pub action: Action,
}

/// What an [`Owner`] does.
#[derive(Clone, Copy)]
pub enum Action {
    /// It creates tasks whose numbers follow one another.
    Spawned {
        /// The first.
        first: Number,
        /// How many.
        count: u32,
    },
    /// It begins a group.
    Grouped,
    /// It leaves a join.
    Joined {
        /// What that awaits.
        awaited: Awaited,
        /// Where.
        track: TrackId,
        /// The join's region.
        region: RegionId,
        /// The kind of its sync.
        kind: SyncKind,
        /// How long it lasted.
        length: u64,
    },
    /// It leaves a team's barrier, which is written already.
    Met {
        /// The barrier's scope.
        scope: u32,
    },
}

/// What a join awaits.
#[derive(Clone, Copy)]
pub enum Awaited {
    /// No task that is recorded.
    Nothing,
    /// Its owner's children.
    Children,
    /// All that its owner's latest group holds, with their descendants.
    Group,
    /// One task.
    Task(Number),
}

/// The group of all tasks' actions, whose order is the task. A thread's have a group of their own, in
/// the order of time, since they may be too many to hold at once.
pub const TASKS_ACTIONS: Group = [0; 3];

impl TimedAction {
    pub fn push(self, owner: Owner, sink: &mut Sink) -> Result<()> {
        let (group, order) = match owner {
            Owner::Task(task) => (TASKS_ACTIONS, task.into()),
            Owner::Thread(track) => ([1, track.0.into(), 0], self.time),
        };
        sink.push(group, order, |out| {
            out.number(self.time);
            match self.action {
                Action::Spawned { first, count } => out.numbers([0, first.into(), count.into()]),
                Action::Grouped => out.number(1),
                Action::Met { scope } => out.numbers([2, scope.into()]),
                Action::Joined { awaited, track, region, kind, length } => {
                    let code = match awaited {
                        Awaited::Nothing => 3,
                        Awaited::Children => 4,
                        Awaited::Group => 5,
                        Awaited::Task(task) => 5 + u64::from(task),
                    };
                    out.numbers([
                        code,
                        track.0.into(),
                        u64::from(region.0) << 3 | kind as u64 & 7,
                        length,
                    ]);
                }
            }
        })
    }

    pub fn read(order: u64, mut input: Input) -> Result<(u64, Self)> {
        let [time, code] = input.numbers()?;
        let mut next = || input.number().map(|number| number as u32);
        let action = match code {
            0 => Action::Spawned { first: next()?, count: next()? },
            1 => Action::Grouped,
            2 => Action::Met { scope: next()? },
            _ => {
                let awaited = match code {
                    3 => Awaited::Nothing,
                    4 => Awaited::Children,
                    5 => Awaited::Group,
                    _ => Awaited::Task((code - 5) as Number),
                };
                let [track, region, length] = input.numbers()?;
                let (track, kind) = (TrackId(track as u32), SyncKind::from_code(region as u8 & 7));
                Action::Joined {
                    awaited,
                    track,
                    region: RegionId((region >> 3) as u32),
                    kind,
                    length,
                }
            }
        };
        Ok((order, Self { time, action }))
    }
}

/// One thread's part in a team's barrier.
#[derive(Clone, Copy)]
pub struct BarrierMember {
    pub barrier: u64,
    pub arrival: Arrival,
    pub region: RegionId,
    /// The task that it is in, or 0.
    pub task: Number,
}

impl BarrierMember {
    pub fn push(&self, team: Group, sink: &mut Sink) -> Result<()> {
        let Arrival { track, arrived, left, .. } = self.arrival;
        sink.push(team, self.barrier, |out| {
            out.numbers([
                track.0.into(),
                self.region.0.into(),
                self.task.into(),
                arrived,
                left - arrived,
            ]);
        })
    }

    pub fn read(barrier: u64, mut input: Input) -> Result<Self> {
        let [track, region, task, arrived, length] = input.numbers()?;
        let (track, left) = (TrackId(track as u32), arrived + length);
        let arrival = Arrival { track, arrived, left, ..Arrival::default() };
        Ok(Self { barrier, arrival, region: RegionId(region as u32), task: task as Number })
    }
}
