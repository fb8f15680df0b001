//! Amends the calls that LLVM's runtime would carry out unlike GCC's. They differ in their
//! arguments, so the names that a program imports do not show them.

mod loops;
mod task;
mod taskloop;

use std::ffi::{CStr, c_int};
use std::sync::OnceLock;

use crate::linking::loader::{self, Provider};

/// Fills a task's own arguments from those of its creator, running C++'s copy constructors.
type Copier = unsafe extern "C-unwind" fn(to: *mut u8, from: *mut u8);

/// LLVM's functions.
struct Next {
    task: task::Task,
    taskwait: extern "C-unwind" fn(),
    taskwait_depend: Option<unsafe extern "C-unwind" fn(*const usize)>,
    taskloop: taskloop::Taskloop,
    loops: loops::Functions,
    team_size: extern "C" fn() -> c_int,
}

static NEXT: OnceLock<Next> = OnceLock::new();

/// `None` if the runtime lacks what is needed here.
pub fn connect(llvm: Provider) -> Option<()> {
    // SAFETY: the types are those that GCC emits calls for.
    let next = unsafe {
        Next {
            task: loader::cast(llvm.function(c"GOMP_task")?),
            taskwait: loader::cast(llvm.function(c"GOMP_taskwait")?),
            taskwait_depend: loader::cast(llvm.function(c"GOMP_taskwait_depend").unwrap_or(0)),
            taskloop: loader::cast(llvm.function(c"GOMP_taskloop")?),
            loops: loops::Functions::of(llvm)?,
            team_size: loader::cast(llvm.function(c"omp_get_num_threads")?),
        }
    };
    NEXT.set(next).ok()
}

/// No wrapper is bound before [`connect`] has returned.
fn next() -> &'static Next {
    NEXT.wait()
}

/// What to call instead of LLVM's function `name`, which is at `address`.
pub fn wrapper(name: &CStr, address: usize) -> Option<usize> {
    let wrapper = match name.to_bytes() {
        b"GOMP_task" => task::task as *const (),
        b"GOMP_taskwait_depend" => task::taskwait_depend as _,
        b"GOMP_taskloop" => taskloop::taskloop::<true> as _,
        b"GOMP_taskloop_ull" => taskloop::taskloop::<false> as _,
        b"GOMP_loop_ordered_static_start" => loops::start_ordered_static as _,
        _ => return loops::wrapper(name, address),
    };
    Some(wrapper.addr())
}
