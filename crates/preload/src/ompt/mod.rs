//! Records OpenMP through its tool interface, OMPT.
//!
//! The runtime's reports need mending in many places: addresses that lie in the runtime, ends that
//! come late or never, and tasks that the program did not spawn. So each thread keeps its own
//! account of the regions and tasks that it is in.

mod abi;
mod criticals;
mod depend;
mod locks;
mod others;
mod overrun;
mod runtime;
mod stand_ins;
mod tasks;
mod team;
mod thread;
mod waits;
mod work;

use std::ffi::{c_char, c_int, c_uint};

use weftline_recorder as recorder;

pub use self::runtime::holds;
pub use self::stand_ins::take_in_new_modules;
pub use self::team::announce_call;
pub use self::work::announce_loop;

use self::abi::{LookUp, Tool, callback};
use crate::linking::loader;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = others::warn_at_load;

/// What an OpenMP runtime calls when it starts, to find a tool.
///
/// # Safety
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ompt_start_tool(version: c_uint, name: *const c_char) -> *mut Tool {
    let ours = || Box::into_raw(Box::new(Tool { initialize, finalize, data: 0 }));
    // SAFETY: these are the runtime's own arguments.
    let choose = || unsafe { others::give_way(version, name) }.unwrap_or_else(ours);
    recorder::contained(|| recorder::unseen(choose)).unwrap_or_default()
}

extern "C" fn initialize(look_up: LookUp, _device: c_int, _: *mut u64) -> c_int {
    recorder::contained(|| recorder::unseen(|| register(look_up))).flatten().is_some().into()
}

extern "C" fn finalize(_: *mut u64) {}

fn register(look_up: LookUp) -> Option<()> {
    if !runtime::adopt(look_up) {
        recorder::warn("A process has two OpenMP runtimes, and only the first was recorded.");
        return None;
    }
    let callbacks = [
        (callback::THREAD_BEGIN, team::thread_begin as *const ()),
        (callback::THREAD_END, team::thread_end as _),
        (callback::PARALLEL_BEGIN, team::parallel_begin as _),
        (callback::PARALLEL_END, team::parallel_end as _),
        (callback::IMPLICIT_TASK, team::implicit_task as _),
        (callback::WORK, work::work as _),
        (callback::TASK_CREATE, tasks::create as _),
        (callback::TASK_SCHEDULE, tasks::schedule as _),
        (callback::DEPENDENCES, depend::dependences as _),
        (callback::SYNC_REGION, waits::region as _),
        (callback::SYNC_REGION_WAIT, waits::wait as _),
        (callback::MUTEX_ACQUIRE, locks::acquire as _),
        (callback::MUTEX_ACQUIRED, locks::acquired as _),
        (callback::MUTEX_RELEASED, locks::released as _),
    ];
    let set = runtime::entry_point(look_up, c"ompt_set_callback")?;
    for (event, function) in callbacks {
        // SAFETY: the types of this function and of each callback are those of `omp-tools.h`.
        unsafe { loader::cast::<extern "C" fn(u32, *const ()) -> c_int>(set)(event, function) };
    }
    Some(())
}
