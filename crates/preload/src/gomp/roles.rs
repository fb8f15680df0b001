//! What each of libgomp's functions is for. `libgomp_g.h` declares them.

/// A worksharing construct that libgomp divides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Loop,
    /// One with `schedule(runtime)`. Its start, end and step are the arguments from this one on.
    RuntimeLoop(u8),
    /// One whose iterations await each other. Its first argument counts its dimensions.
    Doacross,
    Sections,
}

/// A function whose first arguments are a region's body, its data and the team's size, or 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Region {
    /// The construct that is combined with it.
    pub work: Option<Work>,
    /// Whether libgomp reads the data's first word.
    pub has_reductions: bool,
    /// Before GCC 4.9, the program ran the primary thread's part itself, and then ended the region.
    pub is_split: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exclusion {
    Lock,
    NestedLock,
    Critical,
    NamedCritical,
    Ordered,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Region(Region),
    RegionEnd,
    Teams,
    Target,
    Work(Work),
    /// It ends a construct with `nowait`.
    WorkEnd,
    Single,
    /// It begins a `single` with `copyprivate`.
    SingleCopy,
    Barrier,
    Task,
    Taskloop {
        is_signed: bool,
    },
    Taskwait,
    TaskwaitDepend,
    GroupBegin,
    GroupEnd,
    Fulfil,
    Acquire(Exclusion),
    Test(Exclusion),
    Release(Exclusion),
    DoacrossWait,
    /// It takes the one lock for reductions, and for atomic operations that no instruction does.
    Atomic,
}

impl Role {
    /// `None` for a function that is left alone.
    pub fn of(name: &[u8]) -> Option<Self> {
        use Exclusion::{Critical, Lock, NamedCritical, NestedLock, Ordered};
        // Fortran's names have an underscore more.
        let name = str::from_utf8(name).ok()?.trim_end_matches('_');
        Some(match name {
            "GOMP_parallel_end" => Self::RegionEnd,
            "GOMP_teams_reg" => Self::Teams,
            "GOMP_target_ext" => Self::Target,
            "GOMP_sections_start" | "GOMP_sections2_start" => Self::Work(Work::Sections),
            "GOMP_loop_end_nowait" | "GOMP_sections_end_nowait" => Self::WorkEnd,
            "GOMP_single_start" => Self::Single,
            "GOMP_single_copy_start" => Self::SingleCopy,
            "GOMP_barrier"
            | "GOMP_barrier_cancel"
            | "GOMP_loop_end"
            | "GOMP_loop_end_cancel"
            | "GOMP_sections_end"
            | "GOMP_sections_end_cancel"
            | "GOMP_single_copy_end"
            | "GOMP_workshare_task_reduction_unregister" => Self::Barrier,
            "GOMP_task" => Self::Task,
            "GOMP_taskloop" => Self::Taskloop { is_signed: true },
            "GOMP_taskloop_ull" => Self::Taskloop { is_signed: false },
            "GOMP_taskwait" => Self::Taskwait,
            "GOMP_taskwait_depend" => Self::TaskwaitDepend,
            "GOMP_taskgroup_start" => Self::GroupBegin,
            "GOMP_taskgroup_end" => Self::GroupEnd,
            "omp_fulfill_event" => Self::Fulfil,
            "omp_set_lock" => Self::Acquire(Lock),
            "omp_set_nest_lock" => Self::Acquire(NestedLock),
            "GOMP_critical_start" => Self::Acquire(Critical),
            "GOMP_critical_name_start" => Self::Acquire(NamedCritical),
            "GOMP_ordered_start" => Self::Acquire(Ordered),
            "GOMP_atomic_start" => Self::Atomic,
            "omp_test_lock" => Self::Test(Lock),
            "omp_test_nest_lock" => Self::Test(NestedLock),
            "omp_unset_lock" => Self::Release(Lock),
            "omp_unset_nest_lock" => Self::Release(NestedLock),
            "GOMP_critical_end" => Self::Release(Critical),
            "GOMP_critical_name_end" => Self::Release(NamedCritical),
            "GOMP_ordered_end" => Self::Release(Ordered),
            "GOMP_doacross_wait" | "GOMP_doacross_ull_wait" => Self::DoacrossWait,
            _ if name.starts_with("GOMP_loop_") && name.ends_with("_start") => {
                Self::Work(kind_of_loop(name))
            }
            _ => Self::Region(region(name.strip_prefix("GOMP_parallel")?)?),
        })
    }

    /// No function with this role has more arguments, but for the variadic `DoacrossWait`.
    #[inline(always)]
    pub fn arguments(self) -> usize {
        match self {
            Self::Region(Region { work: Some(Work::Loop | Work::RuntimeLoop(_)), .. }) => 8,
            Self::Target => 9,
            Self::Task => 10,
            Self::Taskloop { .. } => 11,
            _ => 6,
        }
    }
}

fn kind_of_loop(name: &str) -> Work {
    match () {
        () if name.contains("_doacross") => Work::Doacross,
        () if name.contains("_runtime") && name.contains("parallel_") => Work::RuntimeLoop(3),
        () if name.contains("_runtime") => Work::RuntimeLoop(name.contains("_ull_").into()),
        () => Work::Loop,
    }
}

/// `rest` is what follows `GOMP_parallel` in its name.
fn region(rest: &str) -> Option<Region> {
    let combined = rest.trim_end_matches("_start");
    let work = match combined {
        "" | "_reductions" => None,
        "_sections" => Some(Work::Sections),
        _ => Some(kind_of_loop(combined.strip_prefix("_loop")?)),
    };
    Some(Region { work, has_reductions: rest == "_reductions", is_split: combined != rest })
}
