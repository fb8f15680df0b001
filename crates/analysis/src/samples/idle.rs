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
const MPI: [&str; 7] =
    ["libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-pal", "libopen-rte", "mca_"];
/// The last ones are where GROMACS's and OpenBLAS's own threads spin.
const SCHEDULERS: [&str; 8] = [
    "rayon_core::",
    "crossbeam_",
    "tokio::runtime::",
    "hpx::threads::",
    "tMPI_Event_wait",
    "tMPI_Barrier_wait",
    "blas_thread_server",
    "exec_blas_async_wait",
];

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

/// Whether a frame is in MPI, in an OpenMP runtime or in HPX.
pub fn is_runtime(site: &Site) -> bool {
    site.is_task_runtime() || site.is_in(&MPI)
}

/// Whether a thread with this stack is idle. The innermost frame comes first.
pub fn is_idle(frames: &[&Site]) -> bool {
    let is_named = |site: &Site, names: &[&str]| {
        starts_with_any(site.function.trim_start_matches(['<', '_']), names)
    };
    if let Some(call) = frames.iter().rfind(|it| it.is_in(&MPI)) {
        let name = call.function.to_ascii_lowercase();
        return name.split_once("mpi_").is_none_or(|(_, name)| !starts_with_any(name, &WORKING));
    }
    // Chapel's runtime is linked in, and has a thread that does nothing but poll.
    let polls = |it: &[&Site]| it[0].function == "polling" && it[1].function.contains("comm_task");
    if frames.iter().any(|it| it.function == "chpl_task_yield") || frames.windows(2).any(polls) {
        return true;
    }
    let own = frames.iter().take_while(|it| it.is_system() || it.is_in(&["libweftline"])).count();
    frames[..own].iter().any(|it| is_named(it, &WAITING))
        || frames.get(own).is_some_and(|it| {
            it.is_task_runtime() || it.is_in(&["libtbb."]) || is_named(it, &SCHEDULERS)
        })
}
