//! Worksharing constructs.

use weftline_recorder as recorder;

use super::abi::{BEGIN, Data, work};
use super::{runtime, thread};
use crate::openmp::labels::LABELS;

/// Says which call begins this thread's next loop, or with 0 that it has returned.
pub fn announce_loop(caller: usize) {
    thread::with(|thread| thread.next_loop = caller);
}

fn construct(kind: u32) -> Option<u32> {
    Some(match kind {
        work::SINGLE_SKIPPED => return None,
        work::SECTIONS => LABELS.sections,
        work::SINGLE => LABELS.single,
        work::WORKSHARE => LABELS.workshare,
        work::DISTRIBUTE => LABELS.distribute,
        work::SCOPE => LABELS.scope,
        // Newer runtimes have a kind for each schedule.
        _ => LABELS.looped,
    })
}

pub extern "C" fn work(
    kind: u32,
    endpoint: u32,
    _region: usize,
    task: &Data,
    _count: u64,
    caller: usize,
) {
    thread::with(|thread| {
        if kind == work::TASKLOOP {
            thread.return_to(task);
            thread.frame().in_taskloop = endpoint == BEGIN;
            return;
        }
        let caller = if thread.next_loop == 0 { caller } else { thread.next_loop };
        let (member, time) = (thread.member(), recorder::now());
        member.end_work(time);
        if endpoint == BEGIN {
            let site = runtime::own_or_caller(caller).unwrap_or(member.team.site);
            (member.work, member.work_site) =
                (construct(kind).map(|kind| recorder::site(kind, site)), Some(site));
            member.work.inspect(|&label| recorder::enter_at(label, time));
        }
    });
}
