//! Explicit tasks.
//!
//! A task's word holds its id. While it is off every thread between two runs, the word points to
//! what it takes along instead.

use std::ptr;

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::{TaskCreate, TaskStep};

use super::abi::{Data, status, task};
use super::runtime;
use super::thread::{self, Creator, Frame, Thread};
use crate::openmp::holds::Holds;
use crate::openmp::labels::{LABELS, site_of};

/// The word of an implicit task, and of a wait for dependences.
const IMPLICIT: u64 = 0;
/// The word of an explicit task that is not recorded, or no longer.
const UNRECORDED: u64 = 1;
/// Marks a pointer to a [`Parked`].
const PARKED: u64 = 1 << 63;
/// Added to that for a task which has run to its end, and waits for its event.
const DETACHED: u64 = 1;

struct Parked {
    frame: Frame,
    holds: Holds,
}

#[inline]
fn id_in(word: u64) -> u64 {
    if word == UNRECORDED { 0 } else { word }
}

#[cold]
fn park(task: &Data, parked: Parked, marks: u64) {
    task.set(Box::into_raw(Box::new(parked)) as u64 | PARKED | marks);
}

/// What the task's word stands for. The word is left with the id alone.
#[cold]
fn unpark(task: &Data) -> Parked {
    let word = task.get();
    if word & PARKED == 0 {
        return Parked { frame: Frame { id: id_in(word), ..Frame::default() }, holds: Holds::NONE };
    }
    // SAFETY: `park` made the word, and it is overwritten here so that the box is taken once.
    let parked = *unsafe { Box::from_raw((word & !(PARKED | DETACHED)) as *mut Parked) };
    task.set(parked.frame.id.max(UNRECORDED));
    parked
}

pub extern "C" fn create(
    parent: &Data,
    _frame: usize,
    task: &Data,
    flags: u32,
    has_dependences: i32,
    caller: usize,
) {
    /// How runtimes before OpenMP 5.1 mark a wait for dependences.
    const OLD_WAIT: u32 = task::EXPLICIT | task::UNDEFERRED | task::MERGEABLE;
    let created = thread::with(|thread| {
        if flags & task::TASKWAIT != 0 || (flags == OLD_WAIT && has_dependences != 0) {
            thread.return_to(parent);
            return thread.begin_awaiting(caller);
        }
        if flags & task::EXPLICIT == 0 {
            return task.set(UNRECORDED);
        }
        let id = thread.spawn(parent, task, caller);
        thread.dependent = (has_dependences != 0 && id != 0).then_some(id);
        if flags & task::UNDEFERRED != 0 {
            thread.inherit_dependences(task, id);
        }
    });
    if created.is_none() {
        runtime::note_probe(task);
    }
}

pub extern "C" fn schedule(prior: &Data, status: u32, next: Option<&Data>) {
    thread::with(|thread| match (status, next) {
        (status::SWITCH | status::YIELD, Some(next)) => thread.switch(prior, next),
        (status::TASKWAIT_COMPLETE, _) => thread.end_awaiting(),
        (status::COMPLETE, _) if prior.get() == IMPLICIT => thread.end_awaiting(),
        (status::COMPLETE | status::CANCEL | status::DETACH, Some(next)) => {
            thread.end(prior, status == status::DETACH, next);
        }
        // Its event is fulfilled. If that is early, the end of its run completes it.
        _ if prior.get() & (PARKED | DETACHED) == PARKED | DETACHED => finish(prior),
        _ => {}
    });
}

/// Completes a task that is not running.
#[cold]
fn finish(task: &Data) {
    tasks::step(unpark(task).frame.id, TaskStep::FINISH);
    task.set(UNRECORDED);
}

impl Thread {
    #[inline]
    fn spawn(&mut self, parent: &Data, task: &Data, caller: usize) -> u64 {
        // SAFETY: the runtime is creating this explicit task.
        let function = unsafe { runtime::function_of(task) };
        if self.frame().splits_for.is_none() {
            self.return_to(parent);
        }
        let &mut Frame { splits_for, in_taskloop, .. } = self.frame();
        let is_looped = in_taskloop || splits_for.is_some();
        if is_looped && function.is_some_and(runtime::holds) {
            let creator = splits_for.unwrap_or_else(|| {
                let explicit = self.frames.iter().rfind(|frame| frame.id != 0);
                explicit
                    .map_or_else(|| Creator::Thread(recorder::stream()), |it| Creator::Task(it.id))
            });
            let frame = Frame { splits_for: Some(creator), ..Frame::default() };
            park(task, Parked { frame, holds: Holds::NONE }, 0);
            return 0;
        }
        // The function is a better name than the caller: calls become jumps, and GCC gives them
        // the lines of their neighbours.
        let site = function.and_then(runtime::own).map(site_of).or_else(|| runtime::own(caller));
        let site = site.unwrap_or_else(|| self.enclosing_site());
        self.frame().spawned = site;
        let label = recorder::site(if is_looped { LABELS.taskloop } else { LABELS.task }, site);
        let id = match splits_for {
            None => tasks::create(label, 0, 0),
            Some(Creator::Task(parent)) => tasks::create(label, parent, 0),
            Some(Creator::Thread(stream)) => {
                tasks::create(label, stream.into(), TaskCreate::NO_PARENT | TaskCreate::FOR_THREAD)
            }
        };
        task.set(id.max(UNRECORDED));
        id
    }

    /// The runtime tells in the same words that `next` begins to run, and that an untied `prior`
    /// goes back into a queue. If that is full, the task is then started on top of itself.
    #[inline]
    fn switch(&mut self, prior: &Data, next: &Data) {
        let is_itself = ptr::eq(prior, next);
        if !is_itself {
            self.return_to(prior);
        }
        let goes_back = match self.frames.as_slice() {
            [.., beneath, top] if top.is(prior) => {
                is_itself || next.get() == IMPLICIT || beneath.is(next)
            }
            _ => false,
        };
        if goes_back {
            self.set_aside(prior, TaskStep::YIELD, 0);
        } else if next.get() & PARKED != 0 {
            self.take_up(next);
        } else if next.get() != IMPLICIT {
            let id = id_in(next.get());
            self.frame();
            self.frames.push(Frame { task: ptr::from_ref(next).addr(), id, ..Frame::default() });
            tasks::step(id, TaskStep::START);
        }
    }

    /// Runs a task that was parked.
    #[cold]
    fn take_up(&mut self, task: &Data) {
        let Parked { frame, holds } = unpark(task);
        tasks::step(frame.id, TaskStep::RESUME);
        self.frame();
        self.frames.push(Frame { task: ptr::from_ref(task).addr(), ..frame });
        self.holds.extend(holds);
    }

    /// Ends the run of the task on top, which is not complete.
    #[cold]
    fn set_aside(&mut self, task: &Data, step: u32, marks: u64) {
        let Some(frame) = self.frames.pop() else { return };
        tasks::step(frame.id, step);
        let holds = self.holds.take_along(frame.id);
        park(task, Parked { frame: Frame { resumed: true, ..frame }, holds }, marks);
    }

    #[inline]
    fn end(&mut self, task: &Data, is_detached: bool, next: &Data) {
        if self.frames.last().is_some_and(|frame| frame.resumed) {
            self.end_unreported(|frame| frame.is(task) || frame.is(next), recorder::now);
        }
        if !self.frame().is(task) {
            // It was cancelled before it ran, or its last part ran on another thread.
            if is_detached {
                park(task, unpark(task), DETACHED);
            } else {
                finish(task);
            }
        } else if is_detached {
            self.set_aside(task, TaskStep::SUSPEND, DETACHED);
        } else if let Some(frame) = self.frames.pop() {
            tasks::step(frame.id, TaskStep::STOP);
            task.set(UNRECORDED);
        }
    }
}
