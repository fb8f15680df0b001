//! Tells the samples in which a thread only waited or spun in a runtime.

use weftline_model::Site;

/// MPI calls that work on their buffers, in lower case.
const WORKING: [&str; 7] = ["pack", "unpack", "reduce_local", "file_", "put", "get", "accumulate"];
/// The beginnings of the names of functions that wait, in the standard libraries.
const WAITING: [&str; 8] = [
    "pthread_spin_lock",
    "pthread_barrier_wait",
    "pthread_cond_",
    "sched_yield",
    "core::hint::spin_loop",
    "std::thread::yield_now",
    "std::thread::functions::yield_now",
    "std::sys::sync::",
];
const SCHEDULERS: [&str; 4] = ["rayon_core::", "crossbeam_", "tokio::runtime::", "hpx::threads::"];

fn is_mpi(site: &Site) -> bool {
    site.is_in(&[
        "libmpi.",
        "libmpi_",
        "libmpich",
        "libmpifort",
        "libopen-pal",
        "libopen-rte",
        "mca_",
    ])
}

pub fn is_runtime(site: &Site) -> bool {
    site.is_task_runtime() || is_mpi(site)
}

/// The innermost frame comes first.
pub fn is_idle(frames: &[&Site]) -> bool {
    let is_named = |site: &Site, names: &[&str]| {
        names.iter().any(|it| site.function.trim_start_matches(['<', '_']).starts_with(it))
    };
    if let Some(call) = frames.iter().rfind(|it| is_mpi(it)) {
        let name = call.function.to_ascii_lowercase();
        return name
            .split_once("mpi_")
            .is_none_or(|(_, name)| !WORKING.iter().any(|it| name.starts_with(it)));
    }
    // Chapel's runtime is linked in, and has a thread that does nothing but poll.
    if frames.iter().any(|it| it.function == "chpl_task_yield")
        || frames
            .windows(2)
            .any(|it| it[0].function == "polling" && it[1].function.contains("comm_task"))
    {
        return true;
    }
    let own = frames
        .iter()
        .position(|it| !it.is_system() && !it.is_in(&["libweftline"]))
        .unwrap_or(frames.len());
    frames[..own].iter().any(|it| is_named(it, &WAITING))
        || frames.get(own).is_some_and(|it| it.is_task_runtime() || is_named(it, &SCHEDULERS))
}
