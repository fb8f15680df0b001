//! Barriers, `taskwait` and `taskgroup`.

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::Join;

use super::abi::{BEGIN, Data, sync};
use super::runtime;
use super::thread::{self, Thread};
use crate::openmp::labels::LABELS;

pub extern "C" fn region(kind: u32, endpoint: u32, _region: usize, task: &Data, _caller: usize) {
    if kind == sync::TASKGROUP && endpoint == BEGIN {
        thread::with(|thread| {
            thread.return_to(task);
            tasks::begin_group();
        });
    }
}

/// `region` is missing at the end of a region's last barrier, when its team may be gone.
pub extern "C" fn wait(kind: u32, endpoint: u32, region: usize, task: &Data, caller: usize) {
    thread::with(|thread| match (kind, endpoint) {
        (sync::REDUCTION, _) => {}
        (_, BEGIN) => {
            thread.return_to(task);
            begin(thread, kind, runtime::own(caller));
        }
        (sync::TASKGROUP, _) => {
            thread.return_to(task);
            tasks::end_join_at(Join::GROUP, recorder::now());
        }
        (sync::TASKWAIT, _) => {
            thread.return_to(task);
            tasks::end_join_at(Join::CHILDREN, recorder::now());
            thread.frame().children = None;
        }
        _ => {
            if region != 0 {
                thread.return_to(task);
                thread.frame().children = None;
            }
            thread.member().end_barrier(region == 0);
        }
    });
}

fn begin(thread: &mut Thread, kind: u32, caller: Option<usize>) {
    let (construct, site) = match kind {
        sync::TASKWAIT => (LABELS.taskwait, caller),
        // A taskloop's own group has no address.
        sync::TASKGROUP => {
            (LABELS.taskgroup, caller.or(Some(thread.frame().spawned).filter(|&site| site != 0)))
        }
        _ => {
            let member = thread.member();
            let caller = caller.filter(|&site| site != member.team.caller);
            let may_be_last =
                matches!(kind, sync::IMPLICIT_BARRIER | sync::END_OF_PARALLEL | sync::END_OF_TEAMS);
            let after_work = member.work_site.take().filter(|_| !may_be_last);
            let site = caller.or(after_work).unwrap_or(member.team.site);
            let label = thread.wait_label(LABELS.barrier, caller, site);
            return thread.member().begin_barrier(label);
        }
    };
    let site = site.unwrap_or_else(|| thread.enclosing_site());
    tasks::begin_join_at(thread.wait_label(construct, caller, site), recorder::now());
}
