//! The constructs' names. Each is followed by its place in the source.

use std::sync::LazyLock;

use weftline_model::Role::{Compute, Join, LockHeld, LockWait, Parallel, TeamBarrier};
use weftline_recorder::{self as recorder, construct};

use crate::paths;

pub struct Labels {
    pub parallel: u32,
    pub teams: u32,
    pub target: u32,
    pub looped: u32,
    pub sections: u32,
    pub single: u32,
    pub workshare: u32,
    pub distribute: u32,
    pub scope: u32,
    pub task: u32,
    pub taskloop: u32,
    pub barrier: u32,
    pub taskwait: u32,
    pub taskgroup: u32,
    pub lock: Exclusion,
    pub critical: Exclusion,
    pub ordered: Exclusion,
}

#[derive(Clone, Copy)]
pub struct Exclusion {
    pub wait: u32,
    pub hold: u32,
}

/// A process that loads the runtime and never uses it records nothing.
pub static LABELS: LazyLock<Labels> = LazyLock::new(|| {
    let exclusion = |name: &str| Exclusion {
        wait: construct(&format!("{name} wait"), LockWait),
        hold: construct(name, LockHeld),
    };
    Labels {
        parallel: construct("omp parallel", Parallel),
        teams: construct("omp teams", Parallel),
        target: construct("omp target", Compute),
        looped: construct("omp loop", Compute),
        sections: construct("omp sections", Compute),
        single: construct("omp single", Compute),
        workshare: construct("omp workshare", Compute),
        distribute: construct("omp distribute", Compute),
        scope: construct("omp scope", Compute),
        task: construct("omp task", Compute),
        taskloop: construct("omp taskloop", Compute),
        barrier: construct("omp barrier", TeamBarrier),
        taskwait: construct("omp taskwait", Join),
        taskgroup: construct("omp taskgroup", Join),
        lock: exclusion("omp lock"),
        critical: exclusion("omp critical"),
        ordered: exclusion("omp ordered"),
    }
});

/// The site that stands for a function. Sites are return addresses, which lie after their code.
pub fn site_of(function: usize) -> usize {
    function.wrapping_add(1)
}

/// The label of a wait at a site. `has_path` is for a call that the program makes itself.
#[inline(always)]
pub fn wait_label(construct: u32, site: usize, has_path: bool, is_in_task: bool) -> u32 {
    match (has_path, is_in_task) {
        (true, false) => paths::label(construct, site),
        (true, true) => paths::label_in_task(construct, site),
        (false, _) => recorder::site(construct, site),
    }
}

/// The label of the parallel region at this site.
pub fn region_label(site: usize) -> u32 {
    recorder::site(LABELS.parallel, site)
}
