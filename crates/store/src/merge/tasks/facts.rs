//! What threads saw, on its way through the sorters.

use weftline_model::{Arrival, Point, RegionId, Time, TrackId};
use weftline_spool::nest::Ending;

use super::Number;
use crate::Result;
use crate::file::bytes::{Input, Put};
use crate::sorter::{Group, Inlet};

/// Something in the life of one task.
#[derive(Clone, Copy)]
pub struct Event {
    pub at: Point,
    pub what: What,
}

#[derive(Clone, Copy)]
pub enum What {
    Created,
    Ran { length: u64, ending: Ending, resumed: bool },
    Finished,
    Depends { input: Number },
    Woken { by: Number },
}

impl Event {
    #[inline(always)]
    pub fn push(self, task: Number, inlet: &mut Inlet) -> Result<()> {
        let (code, value) = match self.what {
            What::Created => (0, 0),
            What::Finished => (1, 0),
            What::Depends { input } => (2, input.into()),
            What::Woken { by } => (3, by.into()),
            What::Ran { length, ending, resumed } => {
                (8 | u64::from(resumed) << 2 | ending as u64, length)
            }
        };
        inlet.push([0; 3], task.into(), |out| {
            out.extend_from_slice(&self.at.time.to_le_bytes());
            out.numbers([u64::from(self.at.track.0) << 4 | code, value]);
        })
    }

    #[inline(always)]
    pub fn read(task: u64, mut input: Input) -> Result<(Number, Self)> {
        let (time, [head, value]) = (input.float()?.to_bits(), input.numbers()?);
        let endings = [Ending::Yielded, Ending::Suspended, Ending::Stopped, Ending::Cut];
        let what = match head & 15 {
            0 => What::Created,
            1 => What::Finished,
            2 => What::Depends { input: value as Number },
            3 => What::Woken { by: value as Number },
            code => What::Ran {
                length: value,
                ending: endings[code as usize & 3],
                resumed: code & 4 != 0,
            },
        };
        Ok((task as Number, Self { at: Point { track: TrackId((head >> 4) as u32), time }, what }))
    }
}

/// Who creates tasks and joins them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Task(Number),
    /// Outside any task.
    Thread(TrackId),
}

/// Something that an owner did.
#[derive(Clone, Copy)]
pub struct Deed {
    pub time: Time,
    pub act: Act,
}

#[derive(Clone, Copy)]
pub enum Act {
    Spawned {
        first: Number,
        count: u32,
    },
    Grouped,
    /// The deed's time is when it left.
    Joined {
        awaited: Awaited,
        track: TrackId,
        region: RegionId,
        length: u64,
    },
    /// It left a team's barrier, which is written already.
    Met {
        scope: u32,
    },
}

#[derive(Clone, Copy)]
pub enum Awaited {
    Nothing,
    Children,
    Group,
    Task(Number),
}

/// The group of all tasks' deeds, whose order is the task. A thread's have a group of their own, in
/// the order of time, since they may be too many to hold at once.
pub const TASKS_DEEDS: Group = [0; 3];

impl Deed {
    pub fn push(self, owner: Owner, inlet: &mut Inlet) -> Result<()> {
        let (group, order) = match owner {
            Owner::Task(task) => (TASKS_DEEDS, task.into()),
            Owner::Thread(track) => ([1, track.0.into(), 0], self.time),
        };
        inlet.push(group, order, |out| {
            out.number(self.time);
            match self.act {
                Act::Spawned { first, count } => out.numbers([0, first.into(), count.into()]),
                Act::Grouped => out.number(1),
                Act::Met { scope } => out.numbers([2, scope.into()]),
                Act::Joined { awaited, track, region, length } => {
                    let code = match awaited {
                        Awaited::Nothing => 3,
                        Awaited::Children => 4,
                        Awaited::Group => 5,
                        Awaited::Task(task) => 5 + u64::from(task),
                    };
                    out.numbers([code, track.0.into(), region.0.into(), length]);
                }
            }
        })
    }

    pub fn read(order: u64, mut input: Input) -> Result<(u64, Self)> {
        let [time, code] = input.numbers()?;
        let mut next = || input.number().map(|number| number as u32);
        let act = match code {
            0 => Act::Spawned { first: next()?, count: next()? },
            1 => Act::Grouped,
            2 => Act::Met { scope: next()? },
            _ => {
                let awaited = match code {
                    3 => Awaited::Nothing,
                    4 => Awaited::Children,
                    5 => Awaited::Group,
                    _ => Awaited::Task((code - 5) as Number),
                };
                let (track, region) = (TrackId(next()?), RegionId(next()?));
                Act::Joined { awaited, track, region, length: input.number()? }
            }
        };
        Ok((order, Self { time, act }))
    }
}

/// One thread's part in a team's barrier.
#[derive(Clone, Copy)]
pub struct Member {
    pub barrier: u64,
    pub arrival: Arrival,
    pub region: RegionId,
    /// The task that it is in, or 0.
    pub task: Number,
}

impl Member {
    pub fn push(&self, process: u32, inlet: &mut Inlet) -> Result<()> {
        let Arrival { track, arrived, left, .. } = self.arrival;
        inlet.push([process.into(), 0, 0], self.barrier, |out| {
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
