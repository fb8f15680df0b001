//! Each thread's account of the calls, teams and tasks that it is in.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::Ticks;

use super::Call;
use super::locks::Attempt;
use super::pool::Pool;
use super::stubs::{self, Next};
use super::team::{Member, Parked};
use crate::local::{Destructor, Local};
use crate::openmp::graph::{Dependence, Graph};
use crate::openmp::holds::{Holds, Wait};
use crate::openmp::labels;
use crate::tuner::Execution;

/// A wait of fewer ticks is no more than the cost of the call.
const SHORT_WAIT: Ticks = 2000;

pub struct Thread {
    /// What is to be done when each call that it is in returns, the innermost last.
    pub pending: Vec<Pending>,
    /// The tasks that it is in, implicit ones too, the running one last.
    pub frames: Vec<Frame>,
    /// The teams that it is in.
    pub members: Vec<Member>,
    /// The pools whose primary thread it is, by how many teams it is in around them.
    pub pools: Vec<Vec<Arc<Pool>>>,
    /// What it has last been a worker of.
    pub parked: Option<Parked>,
    pub holds: Holds,
    /// For each number of pending calls, the data of the task that it has last spawned there.
    pub payloads: Vec<Vec<u8>>,
    /// The `depend` clauses at hand.
    pub clauses: Vec<Dependence>,
    /// The scope around each taskgroup that it is in.
    pub outer_scopes: Vec<u32>,
    /// The most dimensions that one of its doacross loops has had.
    pub dimensions: usize,
}

/// A task that is on a thread's stack.
#[derive(Default)]
pub struct Frame {
    /// 0 if it is implicit, or not recorded.
    pub id: u64,
    /// The site of its body.
    pub site: usize,
    /// Where its children are listed until they start, or 0 if none can be cancelled.
    pub scope: u32,
    pub has_spawned: bool,
    /// The dependences of its children, until it has awaited them all.
    pub graph: Option<Box<Graph>>,
}

/// The call that a thread is in, with what its end needs to know.
pub enum Pending {
    Nothing,
    /// Its part in a region.
    Body,
    Region(Option<Box<Execution>>),
    Span(u32),
    Target(u32),
    /// With the label of the span that may begin.
    Single(u32),
    SingleCopy(PossibleWait, u32),
    Barrier(u64),
    /// A task's body, with its event if it is detached.
    Task(Option<usize>),
    /// The creation of a task with dependences, which libgomp may await and run at once.
    Spawn(PossibleWait, u64),
    Taskwait,
    Dependences(u32),
    Group,
    Acquire(Attempt, Wait),
    Test(Attempt),
    /// A doacross loop's wait.
    Iteration(PossibleWait),
}

/// A call of which it shows only later whether it waits.
#[derive(Clone, Copy)]
pub struct PossibleWait {
    pub label: u32,
    since: Ticks,
    has_begun: bool,
}

impl PossibleWait {
    pub fn new(label: u32) -> Self {
        Self { label, since: recorder::now(), has_begun: false }
    }

    /// Records the start of a join. The thread must have recorded no event since.
    pub fn begin_join(&mut self) {
        if !std::mem::replace(&mut self.has_begun, true) {
            tasks::begin_join_at(self.label, self.since);
        }
    }

    pub fn has_waited(&self, until: Ticks) -> bool {
        self.has_begun || until.saturating_sub(self.since) >= SHORT_WAIT
    }

    pub fn record_if_long(self) {
        let time = recorder::now();
        if self.has_waited(time) {
            recorder::enter_at(self.label, self.since);
            recorder::leave_at(self.label, time);
        }
    }
}

thread_local! {
    // With no destructor, it can be used at any time in a thread's life.
    static THREAD: RefCell<ManuallyDrop<Thread>> =
        const { RefCell::new(ManuallyDrop::new(Thread::NEW)) };
}

/// Lends out this thread's account. `None` if `work` panics, and in a call that we caused ourselves.
#[inline(always)]
pub fn with<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    static LOCAL: Local<RefCell<ManuallyDrop<Thread>>> = Local::new(&THREAD);
    let lend = || {
        LOCAL.with(
            #[inline(always)]
            |thread| Some(work(&mut **thread.try_borrow_mut().ok()?)),
        )
    };
    recorder::contained(lend).flatten()
}

/// Arranges to free this thread's account when it ends.
#[cold]
fn watch_exit() {
    extern "C" fn exiting(_: *mut c_void) {
        with(|thread| {
            thread.dismiss(recorder::now());
            // A thread that exits within a region leaves its team to the other members.
            let old = std::mem::replace(thread, Thread::NEW);
            if !old.pending.is_empty() || old.members.len() > 1 {
                std::mem::forget(old);
            }
        });
    }
    static DESTRUCTOR: Destructor = Destructor::new(exiting);
    DESTRUCTOR.register();
}

impl Thread {
    const NEW: Self = Self {
        pending: Vec::new(),
        frames: Vec::new(),
        members: Vec::new(),
        pools: Vec::new(),
        parked: None,
        holds: Holds::NONE,
        payloads: Vec::new(),
        clauses: Vec::new(),
        outer_scopes: Vec::new(),
        dimensions: 0,
    };

    /// Records the start of a call of `function`, and goes on to that whatever happens. `begin`
    /// returns what is pending, and how many arguments the function may have.
    #[inline(always)]
    pub fn intercept(
        function: usize,
        begin: impl FnOnce(&mut Self) -> Option<(Pending, usize)>,
    ) -> Next {
        let record = |thread: &mut Self| {
            recorder::is_active().then_some(())?;
            if thread.frames.is_empty() {
                thread.begin_initial_task();
            }
            let (pending, arguments) = begin(thread)?;
            thread.pending.push(pending);
            Some(Next::call(function, arguments))
        };
        with(record).flatten().unwrap_or(Next::jump(function))
    }

    /// Outside any region, a thread is a team of its own.
    #[cold]
    fn begin_initial_task(&mut self) {
        watch_exit();
        // Processors fetch ahead, so small lists would pull those of other threads away from them.
        const APART: usize = 512;
        self.pending.reserve(APART / size_of::<Pending>());
        self.frames.reserve(APART / size_of::<Frame>());
        self.members.reserve(APART / size_of::<Member>());
        self.frames.push(Frame::default());
        self.members.push(Member::alone());
    }

    /// The running task.
    #[inline(always)]
    pub fn frame(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    /// Its part in the innermost team.
    #[inline(always)]
    pub fn member(&mut self) -> &mut Member {
        let last = self.members.len() - 1;
        &mut self.members[last]
    }

    /// Where the program made a call. One that the compiler made a jump has the site of its body.
    #[inline(always)]
    pub(super) fn site(&mut self, call: &Call) -> usize {
        let caller = call.arguments.caller;
        if stubs::is_return_from_body(caller) { self.frame().site } else { caller }
    }

    /// The label of a construct there.
    #[inline(always)]
    pub(super) fn label(&mut self, construct: u32, call: &Call) -> u32 {
        recorder::site(construct, self.site(call))
    }

    /// The same for one that waits.
    #[inline(always)]
    pub(super) fn wait_label(&mut self, construct: u32, call: &Call) -> u32 {
        let site = self.site(call);
        labels::wait_label(construct, site, site == call.arguments.caller, self.frame().id != 0)
    }
}
