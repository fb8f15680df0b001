//! Finds when a worker of rayon or tokio ran jobs that are no recorded tasks, such as a parallel
//! iterator's. Only its samples tell that from being idle.

use weftline_model::{Site, Time};
use weftline_symbols::Symbols;

use super::Collected;
use super::glue::locate;

/// A job that is shorter is more likely the way into a recorded task.
pub const LEAST_JOB: u64 = 1_000_000;

/// What the names of the functions have that run a job, and of those that then look for another.
const RUNS: [&str; 2] = ["rayon_core::job::Job>::execute", "tokio::runtime::task::raw::poll"];
const SEEKS: [&str; 3] = ["wait_until_cold", "crossbeam_", "multi_thread::worker::"];

/// For each of a thread's stacks, whether it is in a job.
pub fn in_jobs(thread: &Collected) -> Vec<bool> {
    let (mut symbols, mut all) = (Symbols::default(), vec![false]);
    let has_runtime = thread.binaries.iter().any(|it| {
        Site { module: it.path.to_string_lossy().into(), ..Site::default() }.is_task_runtime()
    });
    for &(code, caller) in &thread.frames {
        let address = locate(code, thread, &[]).filter(|_| !has_runtime);
        let name = address.and_then(|it| symbols.name(&it)).unwrap_or_default();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        all.push(has(&RUNS) || (all[caller as usize] && !has(&SEEKS)));
    }
    all
}

/// Joins samples, each a time and a weight, into stretches between `since` and `until`.
pub fn stretches(
    samples: impl Iterator<Item = (Time, u64)>,
    since: Time,
    until: Time,
) -> Vec<(Time, Time)> {
    let mut all = Vec::<(Time, Time)>::new();
    for (time, weight) in samples {
        let (reach, half) = (weight.saturating_add(weight / 4), weight / 2);
        let end = if until - time <= reach { until } else { time + half };
        match all.last_mut() {
            Some(last) if time.saturating_sub(last.1) <= reach => last.1 = end.max(last.1),
            _ => all.push((if time - since <= reach { since } else { time - half }, end)),
        }
    }
    all
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_stretch_reaches_an_edge_that_is_within_a_period() {
        let samples = [106, 116, 126, 160, 170, 197].map(|time| (time, 10));
        let found = super::stretches(samples.into_iter(), 100, 200);
        assert_eq!(found, [(100, 131), (155, 175), (192, 200)]);
    }
}
