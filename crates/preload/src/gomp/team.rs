//! Parallel regions, and each thread's part in one.
//!
//! A thread arrives at a region's last barrier when its body returns. Only the primary thread is seen
//! to leave it, so a worker records that later, with the primary's time: when it is next needed, or
//! when it ends. For one that does neither, the store does.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::{Team as TeamStep, Ticks, Worker};

use super::copies::Runtime;
use super::roles::{self, Work};
use super::stubs::{MAX_COPIES, Next, Stub};
use super::thread::{Frame, Pending, Thread};
use super::{Call, unfinished, work};
use crate::linking::words;
use crate::openmp::barriers::{self, Barriers};
use crate::openmp::labels::{LABELS, region_label, site_of};
use crate::sampler;
use crate::tuner::{self, Execution, Start};

/// Sets our pools' numbers apart from those of LLVM's runtime.
const FIRST_POOL: u32 = 1 << 30;
/// How many teams' ends a pool remembers, for workers that are dismissed and slow to end.
const ENDS: usize = 8;
/// The flag of a `target` with `nowait`.
const NOWAIT: usize = 1;

/// What a primary thread shares with its workers, in one copy of libgomp and at one depth of nesting.
/// libgomp takes it for the data of each region.
#[repr(C, align(128))]
pub struct Pool {
    /// The primary thread writes it only between regions, and the others read it only in one.
    team: UnsafeCell<Team>,
    /// When its latest teams ended, by their turns. Teams of one thread take no turn.
    ends: [AtomicU64; ENDS],
    runtime: &'static Runtime,
    /// The address of the primary thread's account.
    owner: usize,
    number: u32,
}

// SAFETY: libgomp's barriers order the uses of `team`, and the rest is atomic or constant.
unsafe impl Sync for Pool {}

/// One execution of a region.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Team {
    /// The first word of the program's data, where libgomp looks for task reductions.
    reductions: usize,
    body: usize,
    data: usize,
    number: u64,
    label: u32,
    barrier_label: u32,
    /// The label of the construct that is combined with it.
    work: Option<u32>,
    /// The primary thread's stream.
    primary: u32,
    turn: u32,
    scope: u32,
}

/// One thread's part in a team.
pub struct Member {
    team: Team,
    /// Null for a thread outside any region. The primary thread keeps it alive during the region.
    pool: *const Pool,
    pub barriers: Barriers,
    /// The label of the worksharing construct that it is in.
    pub work: Option<u32>,
    /// Whether the primary thread has arrived at a last barrier, and whether it has workers.
    is_waiting: bool,
    has_workers: bool,
}

impl Member {
    fn new(team: Team, pool: *const Pool) -> Self {
        let barriers = Barriers::of(team.number);
        Self { team, pool, barriers, work: None, is_waiting: false, has_workers: false }
    }

    pub fn alone() -> Self {
        Self::new(Team { number: barriers::new_team(), ..Team::default() }, ptr::null())
    }

    #[inline]
    pub fn is_in_region_of(&self, runtime: &Runtime) -> bool {
        // SAFETY: a member is of a region that has not ended, so its pool is alive.
        unsafe { self.pool.as_ref() }.is_some_and(|pool| ptr::eq(pool.runtime, runtime))
    }

    #[inline]
    pub fn is_seen_by(&self, runtime: &Runtime) -> bool {
        self.pool.is_null() || self.is_in_region_of(runtime)
    }
}

/// A worker between two regions.
pub struct Parked {
    pool: Arc<Pool>,
    /// The primary thread's stream, as this thread has last recorded it.
    primary: u32,
    /// The last barrier that it has not yet recorded leaving.
    arrival: Option<Arrival>,
}

struct Arrival {
    barrier: u64,
    /// The region's label.
    label: u32,
    turn: u32,
    time: Ticks,
}

/// Stands in for a region's body.
///
/// # Safety
/// The argument must be the pool that [`Thread::fork`] gave to libgomp.
#[inline(always)]
pub unsafe fn run_body(arguments: &words::Frame) -> Next {
    let argument = arguments.first();
    let pool = argument.get() as *const Pool;
    // SAFETY: the primary thread keeps the pool, and leaves its team alone until the region ends.
    let team = unsafe { *(*pool).team.get() };
    argument.set(team.data);
    Thread::intercept(team.body, |thread| {
        // SAFETY: as above.
        unsafe {
            if (*pool).owner != ptr::from_ref(thread).addr() {
                thread.wake(pool, team.primary);
                recorder::enter(team.label);
                thread.join(team, pool);
            }
        }
        Some((Pending::Body, 1))
    })
}

impl Thread {
    /// # Safety
    /// The call must be of a function of this kind.
    pub(super) unsafe fn fork(&mut self, kind: roles::Region, call: &Call) -> Option<Pending> {
        let (body, data) = (call.argument(0), call.argument(1));
        let site = site_of(body);
        let start = Start { body, site, has_team_size: call.argument(2) as u32 != 0 };
        let settings = call.runtime.settings.as_ref().filter(|_| !kind.is_split);
        let tuned = settings.and_then(|settings| Execution::begin(start, settings));
        if kind.work == Some(Work::RuntimeLoop) {
            tuner::note_runtime_schedule();
        }
        let (label, number, pool) = (region_label(site), barriers::new_team(), self.pool(call));
        sampler::note_team(number, TeamStep::FORK);
        recorder::enter(label);
        // SAFETY: the pool is ours, and no region uses it now. A region with reductions has data
        // that begins with a pointer to them.
        unsafe {
            let team = Team {
                reductions: if kind.has_reductions { *(data as *const usize) } else { 0 },
                body,
                data,
                number,
                label,
                barrier_label: recorder::site(LABELS.barrier, site),
                work: kind.work.map(|kind| recorder::site(work::construct(kind), site)),
                primary: recorder::stream(),
                turn: (*(*pool).team.get()).turn,
                scope: unfinished::new_scope(call.runtime),
            };
            *(*pool).team.get() = team;
            self.join(team, pool);
        }
        call.replace(0, Stub::RegionBody.address());
        call.replace(1, pool.expose_provenance());
        (!kind.is_split).then_some(Pending::Region(tuned))
    }

    fn pool(&mut self, call: &Call) -> *const Pool {
        let (runtime, depth, owner) =
            (call.runtime, self.members.len(), ptr::from_ref(self).addr());
        if self.pools.len() <= depth {
            self.pools.resize_with(depth + 1, Vec::new);
        }
        let pools = &mut self.pools[depth];
        let index =
            pools.iter().position(|pool| ptr::eq(pool.runtime, runtime)).unwrap_or_else(|| {
                let (team, ends) = Default::default();
                let number = FIRST_POOL + (depth * MAX_COPIES + pools.len()) as u32 % FIRST_POOL;
                pools.push(Arc::new(Pool { team, ends, runtime, owner, number }));
                pools.len() - 1
            });
        Arc::as_ptr(&pools[index])
    }

    /// Begins the thread's implicit task, within the region's span.
    fn join(&mut self, team: Team, pool: *const Pool) {
        sampler::note_team(team.number, TeamStep::ENTER);
        team.work.inspect(|&label| recorder::enter(label));
        self.members.push(Member { work: team.work, ..Member::new(team, pool) });
        self.frames.push(Frame { site: site_of(team.body), scope: team.scope, ..Frame::default() });
    }

    /// Makes the thread a worker of this pool.
    ///
    /// # Safety
    /// The pool must be alive.
    unsafe fn wake(&mut self, pool: *const Pool, primary: u32) {
        self.unpark();
        let is_same = |it: &Parked| ptr::eq(Arc::as_ptr(&it.pool), pool) && it.primary == primary;
        if !self.parked.as_ref().is_some_and(is_same) {
            // SAFETY: the caller's promise, and every pool is in an `Arc`.
            let pool = unsafe {
                Arc::increment_strong_count(pool);
                Arc::from_raw(pool)
            };
            recorder::write(&Worker { primary, pool: pool.number });
            self.parked = Some(Parked { pool, primary, arrival: None });
        }
    }

    /// Records that a worker has left its latest region.
    pub fn unpark(&mut self) {
        let Some(Parked { pool, arrival, .. }) = &mut self.parked else { return };
        let Some(Arrival { barrier, label, turn, time }) = arrival.take() else { return };
        // The worker of a nested region may end before the primary thread has returned.
        let ended = Some(pool.ends[turn as usize % ENDS].load(Relaxed)).filter(|&it| it >= time);
        let ended = ended.unwrap_or_else(recorder::now);
        tasks::end_join_at(barrier, ended);
        recorder::leave_at(label, ended);
    }

    /// The thread has done its part, and goes on to the last barrier.
    pub(super) fn arrive(&mut self) {
        let (time, own_address) = (recorder::now(), ptr::from_ref(self).addr());
        let has_spawned = self.frame().has_spawned;
        let member = self.member();
        // SAFETY: the region has not ended, so its pool is alive.
        let Some(pool) = (unsafe { member.pool.as_ref() }) else { return };
        let Team { number, label, barrier_label, turn, .. } = member.team;
        member.end_work(time);
        sampler::note_team(number, TeamStep::LEAVE);
        if pool.owner == own_address {
            member.has_workers = (pool.runtime.team_size)() > 1;
            // A team of one waits for nothing but its tasks.
            member.is_waiting = member.has_workers || has_spawned;
            if member.is_waiting {
                tasks::begin_join_at(barrier_label, time);
            }
            return;
        }
        let arrival = Arrival { barrier: member.barriers.last(pool.number), label, turn, time };
        tasks::begin_join_at(barrier_label, time);
        self.members.pop();
        self.frames.pop();
        if let Some(parked) = &mut self.parked {
            parked.arrival = Some(arrival);
        }
    }

    pub(super) fn end_split_region(&mut self) -> Option<Pending> {
        (!self.member().pool.is_null()).then(|| {
            self.arrive();
            Pending::Region(None)
        })
    }

    /// The primary thread has left the last barrier.
    pub(super) fn end_region(&mut self, tuned: Option<Box<Execution>>) {
        // First, since it puts the program's own settings back.
        tuned.into_iter().for_each(|execution| execution.end());
        let member = self.member();
        // SAFETY: the pool is this thread's own.
        let Some(pool) = (unsafe { member.pool.as_ref() }) else { return };
        let Team { label, turn, scope, .. } = member.team;
        unfinished::end_scope(scope);
        let time = recorder::now();
        if member.has_workers {
            pool.ends[turn as usize % ENDS].store(time, Relaxed);
            // SAFETY: the region has ended, so no other thread reads the team.
            unsafe { (*pool.team.get()).turn = turn.wrapping_add(1) };
            tasks::end_join_at(member.barriers.last(pool.number), time);
        } else if member.is_waiting {
            tasks::end_join_at(member.barriers.next(), time);
        }
        recorder::leave_at(label, time);
        self.members.pop();
        self.frames.pop();
    }

    /// On the host, libgomp runs a league's teams one after the other.
    pub(super) fn begin_teams(&mut self, call: &Call) -> Option<Pending> {
        let label = recorder::site(LABELS.teams, site_of(call.argument(0)));
        recorder::enter(label);
        Some(Pending::Span(label))
    }

    /// A `target` region that runs on the host is outside the thread's team.
    pub(super) fn begin_target(&mut self, call: &Call) -> Option<Pending> {
        (call.argument(6) & NOWAIT == 0).then(|| {
            let site = site_of(call.argument(1));
            let label = recorder::site(LABELS.target, site);
            recorder::enter(label);
            self.members.push(Member::alone());
            self.frames.push(Frame { site, ..Frame::default() });
            Pending::Target(label)
        })
    }

    pub(super) fn end_target(&mut self, label: u32) {
        let time = recorder::now();
        self.member().end_work(time);
        recorder::leave_at(label, time);
        self.members.pop();
        self.frames.pop();
    }
}
