//! Parallel regions, and each thread's part in one.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::{self, Padding, Ticks, Worker};

use super::abi::{BEGIN, Data, LEAGUE, WORKER_THREAD};
use super::runtime;
use super::thread::{self, Frame, Thread};
use crate::openmp::barriers::{self, Barriers};
use crate::openmp::labels::LABELS;
use crate::sampler;

/// One execution of a region.
pub struct Team {
    number: u64,
    pub site: usize,
    /// The call that started it, which the primary thread alone also gives for its last barrier.
    pub caller: usize,
    /// `None` for a region that the runtime makes for itself.
    label: Option<u32>,
    is_league: bool,
    /// The primary thread's stream, and how many teams it had started around this one.
    primary: u32,
    pool: u32,
    /// When the primary thread left its last barrier, or 0.
    ended: AtomicU64,
}

impl Team {
    fn new(site: usize, label: Option<u32>) -> Self {
        let number = barriers::new_team();
        Self {
            number,
            site,
            caller: 0,
            label,
            is_league: false,
            primary: 0,
            pool: 0,
            ended: AtomicU64::new(0),
        }
    }
}

/// One thread's part in a team.
pub struct Member {
    pub team: Arc<Team>,
    is_primary: bool,
    /// How many frames lie beneath its implicit task's.
    depth: usize,
    barriers: Barriers,
    in_barrier: bool,
    /// Whether the runtime has reported its end.
    is_over: bool,
    /// The label of the worksharing construct that it is in.
    pub work: Option<u32>,
    /// The site of its latest worksharing construct, until the barrier after that.
    pub work_site: Option<usize>,
}

impl Member {
    fn new(team: Arc<Team>, is_primary: bool, depth: usize) -> Self {
        let (in_barrier, is_over, work, work_site) = (false, false, None, None);
        let barriers = Barriers::of(team.number);
        Self { team, is_primary, depth, barriers, in_barrier, is_over, work, work_site }
    }

    pub fn alone() -> Self {
        Self::new(Arc::new(Team::new(0, None)), true, 0)
    }

    /// Ends its worksharing construct, as the runtime does not for GCC's `single` or after `cancel`.
    pub fn end_work(&mut self, time: Ticks) {
        if let Some(label) = self.work.take() {
            recorder::leave_at(label, time);
        }
    }

    pub fn begin_barrier(&mut self, label: u32) {
        let time = recorder::now();
        self.end_work(time);
        self.in_barrier = true;
        tasks::begin_join_at(label, time);
    }

    fn last_barrier(&self) -> u64 {
        self.barriers.last(self.team.pool)
    }

    /// Ends a barrier, except the last of a pool thread. That is reported only when the thread is
    /// next needed, and ends with its part in the team.
    pub fn end_barrier(&mut self, is_last: bool) {
        if (is_last && !self.is_primary) || !std::mem::take(&mut self.in_barrier) {
            return;
        }
        let time = recorder::now();
        let barrier = if is_last { self.last_barrier() } else { self.barriers.next() };
        tasks::end_join_at(barrier, time);
        if is_last {
            self.team.ended.store(time, Relaxed);
        }
    }
}

impl Thread {
    fn join_team(&mut self, team: Arc<Team>, is_primary: bool) {
        self.leave_old_team();
        self.frame();
        let Team { primary, pool, .. } = *team;
        if self.is_worker
            && !is_primary
            && self.serves.replace((primary, pool)) != Some((primary, pool))
        {
            recorder::write(&Worker { primary, pool });
        }
        if let Some(label) = team.label {
            recorder::enter(label);
        }
        // The runtime has bound the thread by now.
        let place = Some(runtime::place());
        if std::mem::replace(&mut self.place, place) != place {
            recorder::note_placement();
        }
        sampler::note_team(team.number, record::Team::ENTER);
        self.members.push(Member::new(team, is_primary, self.frames.len()));
        self.frames.push(Frame::default());
    }

    fn leave_old_team(&mut self) {
        let Some(mut member) = self.members.pop_if(|member| member.is_over) else { return };
        let ended = member.team.ended.load(Relaxed);
        let time = if ended == 0 { recorder::now() } else { ended };
        self.end_unreported(|_| false, || time);
        member.end_work(time);
        if member.in_barrier {
            tasks::end_join_at(member.last_barrier(), time);
        } else if ended == 0 && self.frame().spawned != 0 {
            // A team of one has no last barrier.
            let label = recorder::site(LABELS.barrier, member.team.site);
            tasks::begin_join_at(label, time);
            tasks::end_join_at(member.last_barrier(), time);
        }
        self.frames.truncate(member.depth);
        sampler::note_team(member.team.number, record::Team::LEAVE);
        if let Some(label) = member.team.label {
            recorder::leave_at(label, time);
        }
    }
}

/// Says where this thread is about to start a region, since a wrapper hides the call's return address.
pub fn announce_call(site: usize) {
    thread::with(|thread| thread.next_site = Some(site));
}

pub extern "C" fn thread_begin(kind: u32, _: *mut u64) {
    thread::with(|thread| thread.is_worker = kind == WORKER_THREAD);
}

pub extern "C" fn thread_end(_: *mut u64) {
    thread::with(|thread| {
        thread.leave_old_team();
        *thread = Thread::NEW;
    });
}

pub extern "C" fn parallel_begin(
    task: &Data,
    _frame: usize,
    region: &Data,
    _threads: u32,
    flags: u32,
    caller: usize,
) {
    thread::with(|thread| {
        thread.return_to(task);
        let is_league = flags & LEAGUE != 0;
        let site = thread.next_site.take().or(runtime::own(caller));
        let site = site.unwrap_or_else(|| thread.enclosing_site());
        let is_shown = caller != 0 || !thread.member().team.is_league;
        let kind = if is_league { LABELS.teams } else { LABELS.parallel };
        let team = Team::new(site, is_shown.then(|| recorder::site(kind, site)));
        // A thread has no stream before its first record.
        if recorder::stream() == 0 {
            recorder::write(&Padding {});
        }
        let (primary, pool) = (recorder::stream(), thread.forks.len() as u32);
        let team = Arc::new(Team { caller, is_league, primary, pool, ..team });
        region.set(Arc::as_ptr(&team) as u64);
        sampler::note_team(team.number, record::Team::FORK);
        thread.forks.push(team);
    });
}

pub extern "C" fn parallel_end(_region: usize, _task: usize, _flags: u32, _caller: usize) {
    thread::with(|thread| thread.forks.pop());
}

/// An implicit task's own word stays 0. The runtime copies a pool thread's to a place that it
/// asserts to be empty in `taskwait depend`.
pub extern "C" fn implicit_task(
    endpoint: u32,
    region: Option<&Data>,
    _task: usize,
    _threads: u32,
    index: u32,
    _flags: u32,
) {
    thread::with(|thread| {
        if endpoint != BEGIN {
            let Some(member) = thread.members.last_mut() else { return };
            member.is_over = true;
            if member.is_primary || member.team.ended.load(Relaxed) != 0 {
                thread.leave_old_team();
            }
        } else if let (0, Some(team)) = (index, thread.forks.last()) {
            thread.join_team(team.clone(), true);
        } else if let Some(team) = region.map(Data::get).filter(|&team| team != 0 && index != 0) {
            // SAFETY: `parallel_begin` put the pointer there, and the primary thread holds the
            // team until all have reached its last barrier.
            let team = unsafe {
                Arc::increment_strong_count(team as *const Team);
                Arc::from_raw(team as *const Team)
            };
            thread.join_team(team, false);
        }
    });
}
