//! `depend` clauses, on tasks and on `taskwait`.

use std::slice;

use weftline_recorder::{self as recorder, tasks};

use super::abi::Data;
use super::runtime;
use super::thread::{self, Frame, Thread};
use crate::openmp::graph::{Dependence, Graph};
use crate::openmp::labels::LABELS;

/// What a task knows of its children's dependences, until it has awaited them all.
#[derive(Default)]
pub struct Children {
    graph: Graph,
    /// The clauses of its latest wait. The runtime reports those of an undeferred task so.
    clauses: Vec<Dependence>,
    /// The label of that wait, while it lasts.
    waiting: Option<u32>,
}

fn children(frame: &mut Frame) -> &mut Children {
    frame.children.get_or_insert_default()
}

/// # Safety
/// `clauses` must point to `count` of them.
pub unsafe extern "C" fn dependences(_task: usize, clauses: *const Dependence, count: i32) {
    thread::with(|thread| {
        // The iterations of a doacross loop come this way too, with no task.
        let (Some(id), Ok(count @ 1..)) = (thread.dependent.take(), usize::try_from(count)) else {
            return;
        };
        // SAFETY: the runtime's promise.
        let clauses = unsafe { slice::from_raw_parts(clauses, count) };
        let misplaced = std::mem::take(&mut thread.misplaced_kinds);
        let children = children(thread.frame());
        if id == 0 {
            children.clauses.extend(clauses);
            for (index, kind) in misplaced {
                children.clauses.get_mut(index).into_iter().for_each(|clause| clause.kind = kind);
            }
        } else {
            children.clauses.clear();
            children.graph.record(id, clauses);
        }
    });
}

impl Thread {
    #[inline(never)]
    pub fn begin_awaiting(&mut self, caller: usize) {
        let site = runtime::own_or_caller(caller).unwrap_or_else(|| self.enclosing_site());
        let label = self.wait_label(LABELS.taskwait, runtime::own(caller), site);
        let children = children(self.frame());
        children.clauses.clear();
        children.waiting = Some(label);
        self.dependent = Some(0);
        tasks::begin_join_at(label, recorder::now());
    }

    #[inline(never)]
    pub fn end_awaiting(&mut self) {
        let waits = |frame: &Frame| frame.children.as_ref().is_some_and(|it| it.waiting.is_some());
        self.end_unreported(waits, recorder::now);
        let Children { graph, clauses, waiting } = children(self.frame());
        let Some(label) = waiting.take() else { return };
        graph.find_inputs(clauses);
        graph.end_join(label);
    }

    /// Gives a task with `if(false)` the clauses that its parent has just awaited for it. Such a
    /// task, unlike others that are not deferred, is the current one already.
    pub fn inherit_dependences(&mut self, task: &Data, id: u64) {
        let Some(Children { graph, clauses, .. }) = self.frame().children.as_deref_mut() else {
            return;
        };
        if id != 0 && !clauses.is_empty() && runtime::is_current(task) {
            graph.record(id, clauses);
        }
        clauses.clear();
    }
}
