//! The functions for tasks and joins.

use std::ffi::c_void;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weftline_model::Role;
use weftline_spool::record::{Join, TaskStep};

use crate::exported;
use crate::names::construct;
use crate::{contained, mode, site, tasks};

/// The body of a naked function: goes to `$target` with the return address as one more argument,
/// in the register that is given for each processor.
macro_rules! pass_caller {
    ($target:ident, $x86:literal, $arm:literal) => {{
        #[cfg(target_arch = "x86_64")]
        std::arch::naked_asm!(concat!("mov ", $x86, ", [rsp]"), "jmp {}", sym $target);
        #[cfg(target_arch = "aarch64")]
        std::arch::naked_asm!(concat!("mov ", $arm, ", x30"), "b {}", sym $target);
    }};
}

/// A construct's number, which is asked for when it is first needed.
fn kept(number: &AtomicU32, name: &str, role: Role) -> u32 {
    if number.load(Relaxed) == 0 {
        number.store(construct(name, role), Relaxed);
    }
    number.load(Relaxed)
}

fn join_region() -> u32 {
    static NUMBER: AtomicU32 = AtomicU32::new(0);
    kept(&NUMBER, "join", Role::Join)
}

/// A mistake with the top bit set must not pass for a team's barrier.
fn checked(awaited: u64) -> u64 {
    awaited.min(Join::TEAM - 1)
}

#[inline(always)]
fn create(region: u32, parent: u64, caller: usize, flags: u32) -> u64 {
    if mode::get() == mode::INERT {
        return 0;
    }
    tasks::create(if caller == 0 { region } else { site(region, caller) }, parent, flags)
}

extern "C" fn create_from(region: u32, parent: u64, caller: usize) -> u64 {
    contained(
        #[inline(always)]
        || create(region, parent, caller, 0),
    )
    .unwrap_or(0)
}

extern "C" fn begin_join_from(caller: usize) {
    if mode::is_active() {
        contained(|| weftline_join_begin_as(site(join_region(), caller)));
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
exported! {
    @as_it_is
    // SAFETY: it keeps the stack and the arguments as they are, for a function that takes one more.
    #[unsafe(naked)]
    pub extern "C" fn weftline_task_create(region: u32, parent: u64) -> u64 {
        pass_caller!(create_from, "rdx", "x2")
    }

    // SAFETY: as above.
    #[unsafe(naked)]
    pub extern "C" fn weftline_join_begin() {
        pass_caller!(begin_join_from, "rdi", "x0")
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
exported! {
    pub extern "C" fn weftline_task_create(region: u32, parent: u64) -> u64 {
        create_from(region, parent, 0)
    }

    pub extern "C" fn weftline_join_begin() {
        begin_join_from(0);
    }
}

exported! {
    pub extern "C" fn weftline_task_create_at(
        region: u32,
        parent: u64,
        site: *const c_void,
        flags: u32,
    ) -> u64 {
        create(region, parent, site.addr(), flags)
    }

    pub extern "C" fn weftline_task_retype(task: u64, region: u32) {
        tasks::retype(task, region);
    }

    pub extern "C" fn weftline_task_depend(task: u64, input: u64) {
        tasks::depend(task, input);
    }

    pub extern "C" fn weftline_task_wake(task: u64) {
        tasks::wake(task);
    }

    pub extern "C" fn weftline_task_start(task: u64) {
        tasks::step(task, TaskStep::START);
    }

    pub extern "C" fn weftline_task_resume(task: u64) {
        tasks::step(task, TaskStep::RESUME);
    }

    pub extern "C" fn weftline_task_yield(task: u64) {
        tasks::step(task, TaskStep::YIELD);
    }

    pub extern "C" fn weftline_task_suspend(task: u64) {
        tasks::step(task, TaskStep::SUSPEND);
    }

    pub extern "C" fn weftline_task_stop(task: u64) {
        tasks::step(task, TaskStep::STOP);
    }

    pub extern "C" fn weftline_task_finish(task: u64) {
        tasks::step(task, TaskStep::FINISH);
    }

    pub extern "C" fn weftline_join_begin_as(region: u32) {
        if mode::is_active() {
            tasks::begin_join_at(region, mode::now());
        }
    }

    pub extern "C" fn weftline_join_end(awaited: u64) {
        if mode::is_active() {
            tasks::end_join_at(checked(awaited), mode::now());
        }
    }

    pub extern "C" fn weftline_group_begin() {
        tasks::begin_group();
    }

    pub extern "C" fn weftline_task_join(awaited: u64) {
        if mode::is_recording() {
            tasks::joined(join_region(), checked(awaited));
        }
    }

    pub extern "C" fn weftline_worker() {
        tasks::worker();
    }

    pub extern "C" fn weftline_function(address: *const c_void) -> u32 {
        static NUMBER: AtomicU32 = AtomicU32::new(0);
        if !mode::is_active() || address.is_null() {
            return 0;
        }
        // A site is a return address, which lies after the instruction that it stands for.
        site(kept(&NUMBER, "", Role::Compute), address.addr().wrapping_add(1))
    }
}
