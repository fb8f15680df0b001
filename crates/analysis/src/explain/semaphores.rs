//! Finds the semaphores that serve as locks, as those of Python's `Lock` do.
//!
//! A lock is released by the threads that also wait for it, in the same place. A semaphore that hands
//! out work is posted by threads that never wait there.

use std::collections::{BTreeMap, BTreeSet};

use weftline_model::{Category, LabelId, Reason, Site};
use weftline_store::{Result, Trace};

use super::activities::{path_of, region_of};
use super::column::Column;
use super::graph::Graph;
use crate::samples::frames;

/// Whether a label is a wait for a semaphore that the program may take for a lock. Python's own
/// queues and pools park their workers on such locks.
pub fn may_be_lock(trace: &Trace, label: LabelId) -> Result<bool> {
    let region = region_of(trace, label)?;
    let is_semaphore = region.category == Category::System && region.name.starts_with("sem_");
    let Some(path) = path_of(trace, label)?.filter(|_| is_semaphore) else { return Ok(false) };
    let is_caller = |it: &&Site| {
        it.module == Site::PYTHON && !it.file.ends_with("multiprocessing/synchronize.py")
    };
    Ok(!frames(trace, path)?.into_iter().find(is_caller).is_some_and(Site::is_standard_library))
}

impl Graph {
    /// Once all causes are added, and before they are grouped.
    pub fn find_locks_among_semaphores(&mut self) {
        let Self { lines, activities, .. } = self;
        if !activities.semaphores.contains(&true) {
            return;
        }
        // For each place: who waits there, and who ends each wait.
        let mut places = BTreeMap::<_, (BTreeSet<_>, Column<_>)>::new();
        for (track, line) in lines.iter().enumerate() {
            let mut hint = 0;
            for cause in line.causes.iter().filter(|it| it.kind == Reason::Signal) {
                let step = line.steps.at(cause.until.saturating_sub(1), &mut hint);
                let place = activities.code_region(line.steps.nodes[step]);
                if activities.semaphores.get(place as usize) == Some(&true) {
                    let (waiters, wakers) = places.entry(place).or_default();
                    waiters.insert(track);
                    wakers.push(cause.track.index());
                }
            }
        }
        for (place, (waiters, wakers)) in places {
            if 2 * wakers.iter().filter(|it| waiters.contains(it)).count() >= wakers.len() {
                activities.take_for_lock(place);
            }
        }
    }
}
