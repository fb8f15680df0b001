//! Why threads wait. This is the one derivation of wait states from links and syncs, which both
//! `explain` and the viewer's details use. The classes are Scalasca's.
//!
//! A link or a sync gives [`Dependency`]s. A thread has waited wherever it was in a waiting region
//! when the cause of one came about.

use crate::{
    Arrival, Link, LinkKind, Point, ProcessId, Role, Span, Sync, SyncKind, Time, Track, TrackKind,
    coded_enum, rows,
};

/// Why a thread cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    /// A message has not been sent yet.
    LateSender,
    /// Its message has no receive yet.
    LateReceiver,
    /// Others have not come to a barrier of processes.
    Barrier,
    /// Others have not come to a collective.
    AllToAll,
    /// The root has not come to a collective.
    LateBroadcast,
    /// Others have not come to a collective whose root it is, or whose data it passes on.
    EarlyReduce,
    /// Others have not come to a fence.
    OneSided,
    /// Others have not come to the runtime's end.
    Finalize,
    /// Others have not come to a team's barrier.
    TeamBarrier,
    /// It has ended, and others that are joined with it have not.
    Ended,
    // The rest wait with nothing of their own to compare.
    /// A worker has not been given work.
    IdleThreads,
    /// A task's input is not there.
    TaskInput,
    /// Another thread holds a lock.
    Lock,
    /// Another thread has not signalled it, or has not filled or emptied its pipe.
    Signal,
    /// A thread or a task has not ended.
    Join,
    // These are nobody's loss.
    /// It has not been started.
    Start,
    /// Work is on its way to it, as a tiny task or a device's kernel is.
    Dispatch,
    /// A device has not done its work.
    Device,
}

coded_enum! {
    /// What kind of thing a [`Resource`] is.
    ResourceKind {
        /// A mutex, a read-write lock or a critical section.
        #[default]
        Lock = 0, "lock";
        /// A condition variable.
        Condition = 1, "condition";
        /// A futex.
        Futex = 2, "futex";
        /// A pipe or a local socket.
        Pipe = 3, "pipe";
        /// A child process.
        Child = 4, "child";
        /// A file.
        File = 5, "file";
        /// A device's stream.
        Stream = 6, "stream";
        /// A device's event.
        Event = 7, "event";
        /// A semaphore.
        Semaphore = 8, "semaphore";
        /// A barrier of threads.
        Barrier = 9, "barrier";
    }
}

/// Something that a thread can wait for, and another can release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Resource {
    /// What it is.
    pub kind: ResourceKind,
    /// Tells it from the others of its kind and its process.
    pub id: u32,
}

impl Resource {
    /// As one number.
    pub fn code(self) -> u64 {
        u64::from(self.id) << 8 | self.kind as u64
    }

    /// Undoes [`Resource::code`].
    pub fn from_code(code: u64) -> Self {
        Self { kind: ResourceKind::from_code(code as u8), id: (code >> 8) as u32 }
    }
}

rows! {
    /// What a process's threads spent on one lock, file or other resource, over the whole run.
    pub struct ResourceUse {
        /// The process.
        pub process: ProcessId,
        /// What it is.
        pub kind: ResourceKind,
        /// A file's path, a global variable's name, or an address. Empty for the rest of its kind.
        pub name: String,
        /// How many calls waited for it, or read or wrote it.
        pub calls: u64,
        /// How long those took.
        pub ns: u64,
        /// The bytes that were read.
        pub read_bytes: u64,
        /// The bytes that were written.
        pub written_bytes: u64,
    }
}

impl ResourceUse {
    /// Adds another's figures.
    pub fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.ns = self.ns.saturating_add(other.ns);
        self.read_bytes = self.read_bytes.saturating_add(other.read_bytes);
        self.written_bytes = self.written_bytes.saturating_add(other.written_bytes);
    }
}

/// A thread could not pass `effect` before `cause` had happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// Why not.
    pub reason: Reason,
    /// The waker, and when it acted.
    pub cause: Point,
    /// Where the wait, if there was one, ended.
    pub effect: Point,
    /// What passed from one to the other, if that is known.
    pub resource: Option<Resource>,
}

impl Dependency {
    /// One with no resource.
    #[inline]
    pub fn new(reason: Reason, cause: Point, effect: Point) -> Self {
        Self { reason, cause, effect, resource: None }
    }

    /// Whether it kept a span's thread waiting, from the span's start until its cause.
    pub fn held_up(&self, span: &Span) -> bool {
        let holds = |point: Point| span.start < point.time && point.time <= span.end;
        let is_others = self.effect.track == span.track && self.cause.track != span.track;
        is_others && holds(self.cause) && holds(self.effect)
    }
}

impl Link {
    /// How its effect depends on its cause. The target of a one-sided call depends on nothing.
    #[inline]
    pub fn dependency(&self, tracks: &[Track]) -> Option<Dependency> {
        let (cause, effect) = self.from.zip(self.to)?;
        let reason = match self.kind {
            LinkKind::Put | LinkKind::Get => return None,
            _ if self.to_task.is_some() && self.kind != LinkKind::Message => Reason::TaskInput,
            LinkKind::Spawn if tracks[effect.track.index()].kind == TrackKind::Thread => {
                Reason::Start
            }
            LinkKind::Spawn => Reason::IdleThreads,
            LinkKind::Launch => Reason::Dispatch,
            LinkKind::Dependency => Reason::Join,
            LinkKind::Wake => match self.resource.map(|it| it.kind) {
                Some(ResourceKind::Lock) => Reason::Lock,
                Some(ResourceKind::Barrier) => Reason::TeamBarrier,
                Some(_) => Reason::Signal,
                None => Reason::LateSender,
            },
            _ => Reason::LateSender,
        };
        Some(Dependency { reason, cause, effect, resource: self.resource })
    }

    /// How a message's sender depends on its receiver. `returned` is when the sending call did, if
    /// that call can block. A send that was done before its receive was posted needed none.
    #[inline]
    pub fn on_receiver(&self, returned: Option<Time>) -> Option<Dependency> {
        let (posted, released) = self.posted.zip(self.released.or(returned))?;
        let (cause, effect) =
            (Point { time: posted, ..self.to? }, Point { time: released, ..self.from? });
        (posted <= released).then(|| Dependency::new(Reason::LateReceiver, cause, effect))
    }
}

impl Sync {
    /// Why its members wait, given its region's role. `None` if they do not wait for one another.
    pub fn reason(&self, role: Role) -> Option<Reason> {
        (self.members.len() > 1 && self.kind != SyncKind::TaskGroup).then_some(match role {
            _ if self.scope.is_some() => Reason::TeamBarrier,
            Role::TeamBarrier => Reason::TeamBarrier,
            Role::OneSided => Reason::OneSided,
            Role::Barrier => Reason::Barrier,
            Role::OneToAll => Reason::LateBroadcast,
            Role::AllToOne => Reason::EarlyReduce,
            _ => Reason::AllToAll,
        })
    }

    /// Visits the dependency of each member that has one, and says whether that is on all members.
    /// `arrivals` has when each was there, in the order of time.
    pub fn each_dependency(
        &self,
        reason: Reason,
        arrivals: &[Point],
        tracks: &[Track],
        mut visit: impl FnMut(Dependency, bool),
    ) {
        let is_root = |it: &&Arrival| Some(tracks[it.track.index()].process) == self.root;
        let root = self.members.iter().find(is_root);
        let come = |by: Time| arrivals.partition_point(|point| point.time <= by);
        for member in &self.members {
            let left = Point { track: member.track, time: member.left };
            match (reason, root) {
                (Reason::LateBroadcast, Some(root)) if root.track == member.track => {}
                (Reason::LateBroadcast, Some(&Arrival { track, arrived, .. })) => {
                    visit(Dependency::new(reason, Point { track, time: arrived }, left), false);
                }
                // Others pass on partial results, so one that stayed until a later one came waited too.
                (Reason::EarlyReduce, Some(root))
                    if root.track != member.track && come(member.left) == come(member.arrived) => {}
                // One that left before all had come waited only for those who had.
                _ => {
                    let before = &arrivals[..come(member.left)];
                    if let Some(&last) = before.last() {
                        visit(Dependency::new(reason, last, left), before.len() == arrivals.len());
                    }
                }
            }
        }
    }
}
