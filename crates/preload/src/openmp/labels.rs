//! The constructs' names. Each is followed by its place in the source.

use std::sync::LazyLock;

use weftline_recorder::Doing::{Waiting, Work};
use weftline_recorder::{self as recorder, construct};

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
        wait: construct(&format!("{name} wait"), Waiting),
        hold: construct(name, Work),
    };
    Labels {
        parallel: construct("omp parallel", Work),
        teams: construct("omp teams", Work),
        target: construct("omp target", Work),
        looped: construct("omp loop", Work),
        sections: construct("omp sections", Work),
        single: construct("omp single", Work),
        workshare: construct("omp workshare", Work),
        distribute: construct("omp distribute", Work),
        scope: construct("omp scope", Work),
        task: construct("omp task", Work),
        taskloop: construct("omp taskloop", Work),
        barrier: construct("omp barrier", Waiting),
        taskwait: construct("omp taskwait", Waiting),
        taskgroup: construct("omp taskgroup", Waiting),
        lock: exclusion("omp lock"),
        critical: exclusion("omp critical"),
        ordered: exclusion("omp ordered"),
    }
});

/// The site that stands for a function. Sites are return addresses, which lie after their code.
pub fn site_of(function: usize) -> usize {
    function.wrapping_add(1)
}

/// The label of the parallel region at this site.
pub fn region_label(site: usize) -> u32 {
    recorder::site(LABELS.parallel, site)
}
