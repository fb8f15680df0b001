//! Each thread's account of what it is in.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::{TaskStep, Ticks};

use super::abi::Data;
use super::depend::Children;
use super::locks::Attempt;
use super::runtime;
use super::team::{Member, Team};
use crate::openmp::holds::Holds;
use crate::openmp::labels::{self, site_of};

pub struct Thread {
    /// The tasks that it is in, implicit ones too, the running one last.
    pub frames: Vec<Frame>,
    /// The teams that it is in.
    pub members: Vec<Member>,
    /// The teams that it has started.
    pub forks: Vec<Arc<Team>>,
    pub holds: Holds,
    pub attempt: Option<Attempt>,
    /// The variable of the critical section that it is about to ask for.
    pub next_critical: Option<u64>,
    /// Whose dependences the runtime reports next: a task, or with 0 a wait.
    pub dependent: Option<u64>,
    /// The clauses of that wait whose kinds the runtime fails to report, by their places.
    pub misplaced_kinds: Vec<(usize, u32)>,
    /// The site of the region that it is about to start.
    pub next_site: Option<usize>,
    /// The call that begins a loop, while a wrapper hides it, or 0.
    pub next_loop: usize,
    /// Whether it is one of the runtime's pool.
    pub is_worker: bool,
    /// Whose worker it has last said that it is.
    pub serves: Option<(u32, u32)>,
    /// The place at which its processors were last recorded.
    pub place: Option<i32>,
}

/// Who a task is created for.
#[derive(Clone, Copy)]
pub enum Creator {
    /// An explicit task, by its id.
    Task(u64),
    /// A thread outside any, by its stream.
    Thread(u32),
}

/// A task that is on a thread's stack. The default is an implicit one.
#[derive(Default)]
pub struct Frame {
    /// The address of an explicit task's [`Data`].
    pub task: usize,
    /// Its id, or 0 if it is not recorded.
    pub id: u64,
    /// For a task in which the runtime makes a part of a taskloop's tasks, who met the loop.
    pub splits_for: Option<Creator>,
    /// Whether it is an untied task that has run before.
    pub resumed: bool,
    /// Whether it is making a taskloop's tasks.
    pub in_taskloop: bool,
    /// The site of its latest child, or 0.
    pub spawned: usize,
    pub children: Option<Box<Children>>,
}

impl Frame {
    #[inline]
    pub fn is(&self, task: &Data) -> bool {
        self.task == ptr::from_ref(task).addr()
    }
}

thread_local! {
    // With no destructor, it can be used at any time in a thread's life.
    static THREAD: RefCell<ManuallyDrop<Thread>> =
        const { RefCell::new(ManuallyDrop::new(Thread::NEW)) };
}

/// Lends out this thread's account. `None` if `work` panics, and in a callback that we caused
/// ourselves.
#[inline(always)]
pub fn with<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    let lend = || THREAD.with(|thread| Some(work(&mut **thread.try_borrow_mut().ok()?)));
    recorder::contained(lend).flatten()
}

impl Thread {
    pub const NEW: Self = Self {
        frames: Vec::new(),
        members: Vec::new(),
        forks: Vec::new(),
        holds: Holds::NONE,
        attempt: None,
        next_critical: None,
        dependent: None,
        misplaced_kinds: Vec::new(),
        next_site: None,
        next_loop: 0,
        is_worker: false,
        serves: None,
        place: None,
    };

    /// The running task. Outside any region that is the thread's initial one.
    #[inline]
    pub fn frame(&mut self) -> &mut Frame {
        if self.frames.is_empty() {
            self.begin_initial_task();
        }
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    #[cold]
    fn begin_initial_task(&mut self) {
        self.frames.push(Frame::default());
    }

    /// Its part in the innermost team. Outside any region it is a team of its own.
    pub fn member(&mut self) -> &mut Member {
        if self.members.is_empty() {
            self.members.push(Member::alone());
        }
        let last = self.members.len() - 1;
        &mut self.members[last]
    }

    /// The site of the task or region that it is in. That names a call which the compiler made a
    /// jump, so that it returns into the runtime.
    #[cold]
    pub fn enclosing_site(&mut self) -> usize {
        let function = match self.frame().task {
            0 => None,
            // SAFETY: the frame is of the explicit task that is running.
            task => unsafe { runtime::function_of(task as *const Data) }.and_then(runtime::own),
        };
        function.map_or_else(|| self.member().team.site, site_of)
    }

    /// The label of a wait that the program has called from `caller`, or else at `site`.
    #[inline(always)]
    pub fn wait_label(&mut self, construct: u32, caller: Option<usize>, site: usize) -> u32 {
        labels::wait_label(construct, site, caller == Some(site), self.frame().task != 0)
    }

    /// Ends the runs of untied tasks that lie above `current`. The runtime does not report the end
    /// of a task's last part if the thread of the part before is still on its way out.
    #[inline]
    pub fn return_to(&mut self, current: &Data) {
        if self.frames.last().is_some_and(|frame| frame.resumed) {
            self.end_unreported(|frame| frame.is(current), recorder::now);
        }
    }

    /// The same, down to the first task that `is_current`.
    #[cold]
    pub fn end_unreported(
        &mut self,
        is_current: impl Fn(&Frame) -> bool,
        time: impl Fn() -> Ticks,
    ) {
        while let Some(frame) = self.frames.pop_if(|frame| frame.resumed && !is_current(frame)) {
            tasks::step_at(frame.id, TaskStep::SUSPEND, time());
        }
    }
}
