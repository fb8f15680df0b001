//! Explicit tasks, and the waits for them. libgomp runs each task to its end on one thread.

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::{Join, TaskStep};

use super::copies::Runtime;
use super::payload::{self, Header};
use super::stubs::Next;
use super::thread::{Frame, Pending, PossibleWait, Thread};
use super::{Call, unfinished};
use crate::linking::words;
use crate::openmp::labels::{LABELS, site_of};

/// The places of `GOMP_task`'s arguments.
const FLAGS: usize = 6;
const DEPENDENCES: usize = 7;
/// Its flags, from `gomp-constants.h`.
const HAS_DEPENDENCES: usize = 1 << 3;
const IS_DETACHED: usize = 1 << 13;

/// Stands in for a task's body.
///
/// # Safety
/// The call must be libgomp's, for a task that we have wrapped.
#[inline(always)]
pub unsafe fn run_body(arguments: &words::Frame) -> Next {
    // SAFETY: the caller's promise.
    let header = unsafe { payload::unwrap(arguments) };
    Thread::intercept(header.body, |thread| Some((thread.start_task(&header), 1)))
}

impl Thread {
    /// Records a child of the running task, and returns its id.
    #[inline(always)]
    pub(super) fn create(&mut self, label: u32) -> u64 {
        let (id, parent) = (tasks::create(label, 0, 0), self.frame());
        parent.has_spawned = true;
        unfinished::note_created(parent.scope, id);
        id
    }

    /// # Safety
    /// The call must be of `GOMP_task`.
    #[inline(always)]
    pub(super) unsafe fn spawn(&mut self, call: &Call) -> Option<Pending> {
        let (site, flags) = (site_of(call.argument(0)), call.argument(FLAGS));
        let id = self.create(recorder::site(LABELS.task, site));
        let pending = (flags & HAS_DEPENDENCES != 0).then(|| {
            // SAFETY: the flag says that there is such an argument.
            unsafe { self.add_dependences(id, call.argument(DEPENDENCES)) };
            Pending::Spawn(PossibleWait::new(recorder::site(LABELS.taskwait, site)), id)
        });
        let (scope, is_detached) = (self.frame().scope, flags & IS_DETACHED != 0);
        let header =
            Header { id, scope, is_detached, written: is_detached.into(), ..Header::default() };
        // SAFETY: the caller's promise.
        unsafe { self.wrap(header, None, call) };
        pending
    }

    #[inline(always)]
    fn start_task(&mut self, header: &Header) -> Pending {
        let &Header { id, scope, .. } = header;
        if matches!(self.pending.last(), Some(Pending::Spawn(..) | Pending::SingleCopy(..))) {
            self.settle_wait(id);
        }
        unfinished::note_started(scope, id);
        self.frames.push(Frame { id, site: site_of(header.body), scope, ..Frame::default() });
        tasks::step(id, TaskStep::START);
        Pending::Task(header.is_detached.then_some(header.words[0]))
    }

    /// A task starts within a call that might have waited. So it has, unless that is the task which
    /// the call has just spawned.
    #[inline(never)]
    fn settle_wait(&mut self, starting: u64) {
        match self.pending.last_mut() {
            Some(&mut Pending::Spawn(mut wait, spawned)) if spawned == starting => {
                self.pending.pop();
                self.pending.push(Pending::Nothing);
                if wait.has_waited(recorder::now()) {
                    wait.begin_join();
                    self.end_awaiting(wait.label);
                }
            }
            Some(Pending::Spawn(wait, _) | Pending::SingleCopy(wait, _)) => wait.begin_join(),
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn end_task(&mut self, event: Option<usize>) {
        let Some(Frame { id, .. }) = self.frames.pop() else { return };
        match event {
            None => tasks::step(id, TaskStep::STOP),
            Some(event) => unfinished::end_detached(id, event),
        }
    }

    #[inline(always)]
    pub(super) fn begin_join(
        &mut self,
        construct: u32,
        end: Pending,
        call: &Call,
    ) -> Option<Pending> {
        tasks::begin_join_at(self.wait_label(construct, call), recorder::now());
        Some(end)
    }

    #[inline(always)]
    pub(super) fn end_taskwait(&mut self) {
        tasks::end_join_at(Join::CHILDREN, recorder::now());
        self.frame().graph = None;
    }

    pub(super) fn begin_group(&mut self, runtime: &Runtime) {
        let outer = std::mem::replace(&mut self.frame().scope, unfinished::new_scope(runtime));
        self.outer_scopes.push(outer);
        tasks::begin_group();
    }

    pub(super) fn end_group(&mut self) {
        let outer = self.outer_scopes.pop().unwrap_or(0);
        unfinished::end_scope(std::mem::replace(&mut self.frame().scope, outer));
        tasks::end_join_at(Join::GROUP, recorder::now());
    }
}
