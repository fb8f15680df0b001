//! How tracks affect one another: links between two, and syncs between many.

use crate::{
    CommunicatorId, LabelId, ProcessId, RegionId, Resource, TaskId, Time, TrackId, coded_enum, rows,
};

/// A moment on a track.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Point {
    /// Where.
    pub track: TrackId,
    /// When.
    pub time: Time,
}

/// A cause and its effect. At least one end is known; a link with both is *matched*.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Link {
    /// What was passed.
    pub kind: LinkKind,
    /// The cause. For a message, the start of the call that sent it.
    pub from: Option<Point>,
    /// The effect. For a message, the end of the call that completed its receive.
    pub to: Option<Point>,
    /// The process at the missing end of an unmatched link, if that process is in the trace.
    pub peer: Option<ProcessId>,
    /// The bytes really transferred.
    pub bytes: u64,
    /// A message's tag, or the id that the program gave its own link.
    pub tag: Option<u64>,
    /// A message's communicator, or a one-sided call's window.
    pub communicator: Option<CommunicatorId>,
    /// Names a one-sided call, or the program's own link.
    pub region: Option<RegionId>,
    /// When the receiver asked for it.
    pub posted: Option<Time>,
    /// When the sender learnt that its send was done.
    pub released: Option<Time>,
    /// The task at the cause.
    pub from_task: Option<TaskId>,
    /// The task at the effect.
    pub to_task: Option<TaskId>,
    /// What its cause released and its effect acquired.
    pub resource: Option<Resource>,
    /// Whether its ends may belong to different messages, because threads raced on one channel.
    pub ambiguous: bool,
}

impl Link {
    /// The earliest and the latest of its ends' times.
    pub fn interval(&self) -> (Time, Time) {
        let from = self.from.or(self.to).unwrap_or_default().time;
        let to = self.to.map_or(from, |point| point.time);
        (from.min(to), from.max(to))
    }

    /// The time from its cause to its effect, or 0 if that is earlier or an end is missing.
    #[inline]
    pub fn latency(&self) -> u64 {
        self.from.zip(self.to).map_or(0, |(from, to)| to.time.saturating_sub(from.time))
    }
}

coded_enum! {
    /// What a link passes on.
    LinkKind {
        /// A point-to-point message.
        #[default]
        Message = 0, "message";
        /// A one-sided write or update, from the origin to the target.
        Put = 1, "put";
        /// A one-sided read, from the target to the origin.
        Get = 2, "get";
        /// The creation of a task or thread.
        Spawn = 3, "spawn";
        /// A task's move to another process.
        Move = 4, "move";
        /// A task's input.
        Dependency = 5, "dependency";
        /// What made a suspended task eligible again, or released a resource to a thread.
        Wake = 6, "wake";
        /// A link that the program drew itself.
        User = 7, "user";
        /// A call that gave a device some work.
        Launch = 8, "launch";
    }
}

/// One instance of a collective, a barrier or a join.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Sync {
    /// Which of those it is.
    pub kind: SyncKind,
    /// Names it, such as `MPI_Allreduce`.
    pub region: RegionId,
    /// Who was to come. `members` lacks those that were not recorded.
    pub communicator: Option<CommunicatorId>,
    /// The root of a rooted collective.
    pub root: Option<ProcessId>,
    /// What tasks name as their [`Task::scope`](crate::Task::scope), where this awaits tasks.
    pub scope: Option<u64>,
    /// Who came.
    pub members: Vec<Arrival>,
}

impl Sync {
    /// From the first arrival to the last departure.
    pub fn interval(&self) -> (Time, Time) {
        let start = self.members.iter().map(|member| member.arrived).min();
        let end = self.members.iter().map(|member| member.left).max();
        (start.unwrap_or(0), end.unwrap_or(0))
    }
}

/// One member's part in a [`Sync`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Arrival {
    /// Who.
    pub track: TrackId,
    /// When it began the operation.
    pub arrived: Time,
    /// When it completed the operation.
    pub left: Time,
    /// The bytes that it contributed.
    pub sent: u64,
    /// The bytes that it obtained.
    pub received: u64,
}

coded_enum! {
    /// The kind of a [`Sync`].
    SyncKind {
        /// A collective that moves data.
        #[default]
        Collective = 0, "collective";
        /// A barrier or a fence.
        Barrier = 1, "barrier";
        /// An X10 clock's advance.
        Clock = 2, "clock";
        /// An X10 `finish`.
        Finish = 3, "finish";
        /// A task group, task wait or scope.
        TaskGroup = 4, "taskgroup";
    }
}

coded_enum! {
    /// What an [`Awaited`] is.
    Awaiting {
        /// A message's arrival.
        #[default]
        Receive = 0, "receive";
        /// A message's receiver.
        Send = 1, "send";
        /// The other members of a collective.
        Collective = 2, "collective";
    }
}

rows! {
    /// One of the things that a thread was blocked on when its recording ended.
    pub struct Awaited {
        /// The thread.
        pub track: TrackId,
        /// The call.
        pub label: LabelId,
        /// For how long it had lasted.
        pub length: Time,
        /// What it is.
        pub kind: Awaiting,
        /// Whether any one of the call's would do.
        pub any: bool,
        /// The other end of a message. `None` for any sender.
        pub peer: Option<ProcessId>,
        /// Its tag. `None` for any.
        pub tag: Option<u64>,
        /// The message's or the collective's.
        pub communicator: Option<CommunicatorId>,
    }

    /// A context for messages and collectives, or a window for one-sided access.
    pub struct Communicator {
        /// Such as `MPI_COMM_WORLD`, or the call that made it.
        pub name: String,
        /// The launch of MPI that it belongs to.
        pub world: u32,
        /// The row of its [`Group`].
        pub group: u32,
        /// The row of an inter-communicator's other [`Group`].
        pub remote_group: Option<u32>,
    }

    /// A list of world ranks, kept as arithmetic runs so that regular groups stay small.
    pub struct Group {
        /// Each is (first rank, step, count).
        pub runs: Vec<(i32, i32, u32)>,
    }
}

impl Group {
    /// The ranks in order. A member from another world is -1.
    pub fn ranks(&self) -> impl Iterator<Item = i32> + '_ {
        self.runs.iter().flat_map(|&(first, step, count)| {
            (0..count).map(move |i| first.wrapping_add(step.wrapping_mul(i as i32)))
        })
    }
}

impl FromIterator<i32> for Group {
    fn from_iter<I: IntoIterator<Item = i32>>(ranks: I) -> Self {
        let mut runs: Vec<(i32, i32, u32)> = Vec::new();
        let mut previous = 0;
        for rank in ranks {
            let gap = rank.wrapping_sub(previous);
            match runs.last_mut() {
                Some((_, step, count)) if *count == 1 || *step == gap => {
                    *step = gap;
                    *count += 1;
                }
                _ => runs.push((rank, 0, 1)),
            }
            previous = rank;
        }
        Self { runs }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_groups_take_one_run() {
        let group: Group = (0..100_000).rev().step_by(2).collect();
        assert_eq!(group.runs, [(99_999, -2, 50_000)]);
    }

    #[test]
    fn irregular_groups_keep_their_order() {
        let ranks = [3, 1, 4, -1, -1, -1, 5, 9, 2];
        let group: Group = ranks.into_iter().collect();
        assert!(group.ranks().eq(ranks));
    }
}
