//! Parallel regions, and each thread's part in one.
//!
//! A thread arrives at a region's last barrier when its body returns. Only the primary thread is seen
//! to leave it, so a worker records that later, with the primary's time: when it is next needed, or
//! when it ends. For one that does neither, the store does.

use std::ptr;
use std::sync::Arc;

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::{Team as TeamStep, Ticks, Worker};

use super::copies::Runtime;
use super::pool::{Arrival, Handoff, Pool, Region};
use super::roles::{self, Work};
use super::stubs::{MAX_COPIES, Next, Stub};
use super::thread::{Frame, Pending, Thread};
use super::{Call, unfinished, work};
use crate::linking::words;
use crate::openmp::barriers::{self, Barriers};
use crate::openmp::labels::{LABELS, region_label, site_of};
use crate::sampler;
use crate::tuner::{Execution, Start};

/// Sets our pools' numbers apart from those of LLVM's runtime.
const FIRST_POOL: u32 = 1 << 30;
/// The flag of a `target` with `nowait`.
const NOWAIT: usize = 1;

/// One thread's part in a team.
pub struct Member {
    /// The address of its pool, which the primary thread keeps alive during the region, or 0 for a
    /// thread outside any region.
    pool: usize,
    pub team: u64,
    label: u32,
    barrier_label: u32,
    scope: u32,
    pub barriers: Barriers,
    /// The label of the worksharing construct that it is in.
    pub work: Option<u32>,
    /// Whether the primary thread has arrived at a last barrier, and whether it has workers.
    is_waiting: bool,
    has_workers: bool,
}

impl Member {
    #[inline(always)]
    fn new(&Region { pool, label, barrier_label, scope, work, .. }: &Region, team: u64) -> Self {
        let (barriers, is_waiting, has_workers) = (Barriers::of(team), false, false);
        Self { pool, team, label, barrier_label, scope, barriers, work, is_waiting, has_workers }
    }

    pub fn alone() -> Self {
        Self::new(&Region::default(), barriers::new_team())
    }

    #[inline(always)]
    fn pool<'a>(&self) -> Option<&'a Pool> {
        // SAFETY: a member is of a region that has not ended, and no caller keeps the pool longer.
        unsafe { ptr::with_exposed_provenance::<Pool>(self.pool).as_ref() }
    }

    #[inline]
    pub fn is_in_region_of(&self, runtime: &Runtime) -> bool {
        self.pool().is_some_and(|pool| ptr::eq(pool.runtime, runtime))
    }

    #[inline]
    pub fn is_seen_by(&self, runtime: &Runtime) -> bool {
        self.pool == 0 || self.is_in_region_of(runtime)
    }
}

/// A worker between two regions.
pub struct Parked {
    pool: Arc<Pool>,
    /// The primary thread's stream, as this thread has last recorded it.
    primary: u32,
    /// The last barrier that it has not yet recorded leaving, and its region's label.
    arrival: Option<(Arrival, u32)>,
}

impl Parked {
    /// Records that the worker left its latest region at `time`.
    #[inline(always)]
    fn leave(&mut self, time: Ticks) {
        if let Some((Arrival { team, .. }, label)) = self.arrival.take() {
            tasks::end_join_at(Barriers::of(team).last(self.pool.number), time);
            recorder::leave_at(label, time);
        }
    }
}

/// Stands in for a region's body.
///
/// # Safety
/// The argument must be what [`Thread::fork`] gave to libgomp.
#[inline(always)]
pub unsafe fn run_body(arguments: &words::Frame) -> Next {
    let handoff = Handoff(arguments.first().get());
    // SAFETY: libgomp calls the body only while the region runs.
    let region = unsafe { handoff.region() };
    arguments.first().set(region.data);
    Thread::intercept(region.body, |thread| {
        let pool = ptr::with_exposed_provenance::<Pool>(region.pool);
        // SAFETY: as above, and the primary thread keeps the pool.
        unsafe {
            if (*pool).owner != ptr::from_ref(thread).addr() {
                let time = recorder::now();
                let team = thread.wake(pool, region.primary, handoff, time);
                recorder::enter_at(region.label, time);
                thread.join(region, team, time);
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
        if let Some(Work::RuntimeLoop(bounds)) = kind.work {
            call.note_runtime_schedule(bounds);
        }
        let (label, team, pool) = (region_label(site), barriers::new_team(), self.pool(call));
        sampler::note_team(team, TeamStep::FORK);
        let time = recorder::now();
        recorder::enter_at(label, time);
        let region = Region {
            // SAFETY: a region with reductions has data that begins with a pointer to them.
            reductions: if kind.has_reductions { unsafe { *(data as *const usize) } } else { 0 },
            body,
            data,
            pool: pool.expose_provenance(),
            label,
            barrier_label: recorder::site(LABELS.barrier, site),
            work: kind.work.map(|kind| recorder::site(work::construct(kind), site)),
            primary: recorder::stream(),
            scope: unfinished::new_scope(call.runtime),
        };
        // SAFETY: the pool is this thread's own, and is for regions at a depth where it is in none.
        let handoff = unsafe { (*pool).begin(&region, team) };
        self.join(&region, team, time);
        call.replace(0, Stub::RegionBody.address());
        call.replace(1, handoff.0);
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
                let number = FIRST_POOL + (depth * MAX_COPIES + pools.len()) as u32 % FIRST_POOL;
                pools.push(Arc::new(Pool::new(runtime, owner, number, depth)));
                pools.len() - 1
            });
        Arc::as_ptr(&pools[index])
    }

    /// Begins the thread's implicit task, within the region's span.
    #[inline(always)]
    fn join(&mut self, region: &Region, team: u64, time: Ticks) {
        sampler::note_team(team, TeamStep::ENTER);
        if let Some(label) = region.work {
            recorder::enter_at(label, time);
        }
        self.members.push(Member::new(region, team));
        self.frames.push(Frame {
            site: site_of(region.body),
            scope: region.scope,
            ..Frame::default()
        });
    }

    /// Makes the thread a worker of this pool, and returns the number of its team.
    ///
    /// # Safety
    /// The pool must be alive.
    #[inline(always)]
    unsafe fn wake(
        &mut self,
        pool: *const Pool,
        primary: u32,
        handoff: Handoff,
        now: Ticks,
    ) -> u64 {
        let is_same = |it: &Parked| ptr::eq(Arc::as_ptr(&it.pool), pool) && it.primary == primary;
        // libgomp dismisses the workers that a team does not need, so this one was in the previous.
        if let Some(parked) = self.parked.as_mut().filter(|parked| is_same(parked))
            && let Some((end, team)) = parked.arrival.and_then(|it| handoff.news(it.0, now))
        {
            parked.leave(end);
            return team;
        }
        self.dismiss(now);
        if !self.parked.as_ref().is_some_and(is_same) {
            // SAFETY: the caller's promise, and every pool is in an `Arc`.
            let pool = unsafe {
                Arc::increment_strong_count(pool);
                Arc::from_raw(pool)
            };
            recorder::write(&Worker { primary, pool: pool.number });
            self.parked = Some(Parked { pool, primary, arrival: None });
        }
        // SAFETY: the caller's promise.
        unsafe { (*pool).current() }
    }

    /// Records that a worker has left its latest region, at `now` if no earlier time is known.
    pub fn dismiss(&mut self, now: Ticks) {
        if let Some(parked) = &mut self.parked {
            let end = parked.arrival.and_then(|(arrival, _)| parked.pool.release(arrival));
            parked.leave(end.unwrap_or(now));
        }
    }

    /// The thread has done its part, and goes on to the last barrier.
    #[inline(always)]
    pub(super) fn arrive(&mut self) {
        let (time, own_address) = (recorder::now(), ptr::from_ref(self).addr());
        let has_spawned = self.frame().has_spawned;
        let member = self.member();
        let Some(pool) = member.pool() else { return };
        let Member { team, label, barrier_label, .. } = *member;
        member.end_work(time);
        sampler::note_team(team, TeamStep::LEAVE);
        if pool.owner == own_address {
            member.has_workers = (pool.runtime.team_size)() > 1;
            // A team of one waits for nothing but its tasks.
            member.is_waiting = member.has_workers || has_spawned;
            if member.is_waiting {
                tasks::begin_join_at(barrier_label, time);
            }
            return;
        }
        tasks::begin_join_at(barrier_label, time);
        self.members.pop();
        self.frames.pop();
        if let Some(parked) = &mut self.parked {
            parked.arrival = Some((Arrival { team, time }, label));
        }
    }

    pub(super) fn end_split_region(&mut self) -> Option<Pending> {
        (self.member().pool != 0).then(|| {
            self.arrive();
            Pending::Region(None)
        })
    }

    /// The primary thread has left the last barrier.
    pub(super) fn end_region(&mut self, tuned: Option<Box<Execution>>) {
        // First, since it puts the program's own settings back.
        tuned.into_iter().for_each(|execution| execution.end());
        let member = self.member();
        let Some(pool) = member.pool() else { return };
        let Member { team, label, scope, .. } = *member;
        unfinished::end_scope(scope);
        let time = recorder::now();
        if member.has_workers {
            pool.end(team, time);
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
