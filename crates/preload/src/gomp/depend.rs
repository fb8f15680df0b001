//! `depend` clauses, on tasks and on `taskwait`.

use std::slice;

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::Join;

use super::Call;
use super::thread::{Pending, Thread};
use crate::openmp::graph::{Dependence, EVERYWHERE, Graph, IN, INOUTSET, MUTEXINOUTSET, OUT};
use crate::openmp::labels::LABELS;

/// Reads libgomp's list of clauses, which has one of two forms:
///
/// ```text
/// | count | outs | addresses of the outs, then of the ins |
/// | 0 | count | outs | mutexinoutsets | ins | their addresses | addresses of depend objects |
/// ```
///
/// # Safety
/// `list` must be the address of such a list.
unsafe fn read(list: usize, clauses: &mut Vec<Dependence>) {
    // SAFETY: the caller's promise.
    let words =
        |first, count| unsafe { slice::from_raw_parts((list as *const usize).add(first), count) };
    clauses.clear();
    let (addresses, counts) = match *words(0, 2) {
        [0, 0] => return,
        [0, count] => (words(5, count), [2, 3, 4].map(|index| words(index, 1)[0])),
        [count, outs] => (words(2, count), [outs, 0, count - outs]),
        _ => return,
    };
    let kinds = [OUT, MUTEXINOUTSET, IN].into_iter().zip(counts);
    let mut kinds = kinds.flat_map(|(kind, count)| std::iter::repeat_n(kind, count));
    clauses.extend(addresses.iter().map(|&address| {
        let (address, kind) = kinds.next().map(|kind| (address, kind)).unwrap_or_else(|| {
            // SAFETY: a depend object is an address and a kind.
            let [address, kind] = unsafe { (address as *const [usize; 2]).read() };
            // The kinds have OMPT's numbers, but for `inoutset`.
            (address, if kind == 5 { INOUTSET } else { kind as u32 })
        });
        // `omp_all_memory` is written as null.
        Dependence { address: if address == 0 && kind != IN { EVERYWHERE } else { address }, kind }
    }));
}

impl Thread {
    /// The running task's graph, and the clauses in `list`.
    ///
    /// # Safety
    /// As for [`read`].
    unsafe fn graph_and_clauses(&mut self, list: usize) -> Option<(&mut Graph, &[Dependence])> {
        // SAFETY: the caller's promise.
        unsafe { read(list, &mut self.clauses) };
        Some((self.frames.last_mut()?.graph.get_or_insert_default(), &self.clauses))
    }

    /// # Safety
    /// As for [`read`].
    pub(super) unsafe fn add_dependences(&mut self, id: u64, list: usize) {
        // SAFETY: the caller's promise.
        if let Some((graph, clauses)) = unsafe { self.graph_and_clauses(list) } {
            graph.record(id, clauses);
        }
    }

    /// # Safety
    /// The call must be of `GOMP_taskwait_depend`.
    pub(super) unsafe fn await_dependences(&mut self, call: &Call) -> Option<Pending> {
        // SAFETY: the caller's promise.
        let (graph, clauses) = unsafe { self.graph_and_clauses(call.argument(0))? };
        graph.find_inputs(clauses);
        let label = self.wait_label(LABELS.taskwait, call);
        tasks::begin_join_at(label, recorder::now());
        Some(Pending::Dependences(label))
    }

    /// Ends the wait for the running task's latest clauses.
    pub(super) fn end_awaiting(&mut self, label: u32) {
        match &self.frame().graph {
            Some(graph) => graph.end_join(label),
            None => tasks::end_join_at(Join::NOTHING, recorder::now()),
        }
    }
}
