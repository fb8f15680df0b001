//! Tasks and their runs.

use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::Location;
use std::{mem, ptr};

use crate::TaskType;
use crate::backend::{self, Backend};

/// The flags of `weftline_task_create_at`.
const DETACHED: u32 = 1;
const NO_PARENT: u32 = 2;

/// Work that is created in one place, and runs in pieces on any threads.
///
/// It is only an id. One that is created while nothing is recorded ignores every call.
///
/// ```
/// use weftline::{Awaited, Task};
///
/// let (read, parse) = (Task::new("read"), Task::new("parse"));
/// parse.depend_on(read);
/// let worker = std::thread::spawn(move || {
///     weftline::mark_worker();
///     let text = read.run(|| "42");
///     parse.run(|| text.parse::<u8>())
/// });
/// let parsed = Awaited::Task(parse).wait(|| worker.join());
/// assert_eq!(parsed.unwrap(), Ok(42));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Task(u64);

/// Creates a [`Task`] that is not simply a child of the running one.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct TaskBuilder<'a> {
    kind: TaskType<'a>,
    parent: Task,
    flags: u32,
}

/// One run of a [`Task`] on this thread. Dropping it completes the task, in a panic too.
#[derive(Debug)]
#[must_use = "the task is complete when this is dropped"]
pub struct Run {
    task: Task,
    /// It must end on the thread that it began on.
    thread: PhantomData<*const ()>,
}

impl Task {
    /// Creates a child of the task that this thread runs, spawned from the caller's line.
    #[inline]
    #[track_caller]
    pub fn new<'a>(kind: impl Into<TaskType<'a>>) -> Self {
        Self::builder(kind).create()
    }

    /// Begins to describe a task.
    #[inline]
    pub fn builder<'a>(kind: impl Into<TaskType<'a>>) -> TaskBuilder<'a> {
        TaskBuilder { kind: kind.into(), parent: Self::default(), flags: 0 }
    }

    /// Its id in `weftline.h`, which is unique over all processes, or 0 if it is not recorded.
    #[inline]
    pub fn id(self) -> u64 {
        self.0
    }

    /// The task of an id that came from C or from another process.
    pub fn from_id(id: u64) -> Self {
        Self(id)
    }

    #[inline]
    pub(crate) fn is_recorded(self) -> bool {
        self.0 != 0
    }

    /// Calls one of the functions that take a task alone.
    #[inline]
    fn tell(self, pick: impl FnOnce(&Backend) -> extern "C" fn(u64)) {
        if self.is_recorded() {
            pick(backend::get())(self.0);
        }
    }

    /// Gives it another type, for its whole life.
    #[track_caller]
    pub fn retype<'a>(self, kind: impl Into<TaskType<'a>>) {
        if self.is_recorded() {
            let kind = kind.into().number_at(Location::caller());
            (backend::get().weftline_task_retype)(self.0, kind)
        }
    }

    /// Says that its next run must wait until `input` has ended.
    #[inline]
    pub fn depend_on(self, input: Task) {
        (backend::get().weftline_task_depend)(self.0, input.0)
    }

    /// Says that the caller has just made it eligible to run.
    #[inline]
    pub fn wake(self) {
        self.tell(|backend| backend.weftline_task_wake);
    }

    /// Begins its first run. A task that this thread was running is set aside until the run ends.
    #[inline]
    pub fn start(self) -> Run {
        self.tell(|backend| backend.weftline_task_start);
        Run { task: self, thread: PhantomData }
    }

    /// Begins a later run, on any thread.
    #[inline]
    pub fn resume(self) -> Run {
        self.tell(|backend| backend.weftline_task_resume);
        Run { task: self, thread: PhantomData }
    }

    /// Runs it in one piece.
    #[inline]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        let _run = self.start();
        work()
    }

    /// Completes it while it is not running, as when it is cancelled.
    #[inline]
    pub fn finish(self) {
        self.tell(|backend| backend.weftline_task_finish);
    }
}

impl TaskBuilder<'_> {
    /// Makes it a child of this task, or of none.
    pub fn parent(mut self, parent: Option<Task>) -> Self {
        self.parent = parent.unwrap_or_default();
        self.flags &= !NO_PARENT;
        if !self.parent.is_recorded() {
            self.flags |= NO_PARENT;
        }
        self
    }

    /// Only a join that names it awaits it.
    #[inline]
    pub fn detached(mut self) -> Self {
        self.flags |= DETACHED;
        self
    }

    /// Creates it, spawned from the caller's line.
    #[inline]
    #[track_caller]
    pub fn create(self) -> Task {
        if !crate::is_recording() {
            return Task::default();
        }
        let kind = self.kind.number_at(Location::caller());
        Task((backend::get().weftline_task_create_at)(kind, self.parent.0, ptr::null(), self.flags))
    }
}

impl Run {
    /// Ends the run, and leaves the task eligible.
    #[inline]
    pub fn yield_now(mut self) {
        mem::take(&mut self.task).tell(|backend| backend.weftline_task_yield);
    }

    /// Ends the run, and leaves the task waiting for a wake or a dependency.
    #[inline]
    pub fn suspend(mut self) {
        mem::take(&mut self.task).tell(|backend| backend.weftline_task_suspend);
    }
}

impl Drop for Run {
    #[inline]
    fn drop(&mut self) {
        self.task.tell(|backend| backend.weftline_task_stop);
    }
}

/// Says that this thread exists to run tasks, so that it is idle whenever it is in no state.
#[inline]
pub fn mark_worker() {
    thread_local!(static MARKED: Cell<bool> = const { Cell::new(false) });
    if !MARKED.replace(true) {
        (backend::get().weftline_worker)()
    }
}
