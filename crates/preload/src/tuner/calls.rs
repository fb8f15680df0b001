//! Wraps the calls by which Clang's and GCC's code starts regions and loops.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::region::{self, IS_STEERED, Start};
use crate::libomp::MARK;
use crate::linking::words::{Frame, stub};
use crate::linking::{elf, loader};
use crate::ompt;

/// LLVM's numbers for `schedule(runtime)`: plain, with `simd`, and `ordered`.
const RUNTIME_SCHEDULES: [u32; 3] = [37, 47, 69];
const MODIFIERS: u32 = 3 << 29;

#[derive(Clone, Copy)]
enum Role {
    /// `__kmpc_fork_call(place, count, body, shared…)`.
    ClangRegion,
    ClangTeamSize,
    /// Its third argument is the schedule.
    ClangLoop,
    /// `GOMP_parallel…(body, data, team size, …)`, and whether it is one loop with `schedule(runtime)`.
    GccRegion(bool),
    GccRuntimeLoop,
}

/// What a stub passes to its first field.
#[repr(C)]
struct Call {
    serve: unsafe extern "C-unwind" fn(&Call, &Frame) -> i32,
    name: &'static CStr,
    role: Role,
    ours: unsafe extern "C-unwind" fn(),
    /// What it stands in for.
    theirs: AtomicUsize,
}

macro_rules! calls {
    ($($role:expr => $($name:literal)*;)*) => {&[$($({
        static CALL: Call = Call { serve, name: $name, role: $role, ours, theirs: AtomicUsize::new(0) };
        #[unsafe(naked)]
        unsafe extern "C-unwind" fn ours() {
            stub!(CALL)
        }
        &CALL
    }),*),*]};
}

static CALLS: &[&Call] = calls! {
    Role::ClangRegion => c"__kmpc_fork_call";
    Role::ClangTeamSize => c"__kmpc_push_num_threads";
    Role::ClangLoop => c"__kmpc_dispatch_init_4" c"__kmpc_dispatch_init_4u" c"__kmpc_dispatch_init_8"
        c"__kmpc_dispatch_init_8u";
    Role::GccRegion(false) => c"GOMP_parallel" c"GOMP_parallel_reductions" c"GOMP_parallel_sections"
        c"GOMP_parallel_loop_static" c"GOMP_parallel_loop_dynamic" c"GOMP_parallel_loop_guided"
        c"GOMP_parallel_loop_nonmonotonic_dynamic" c"GOMP_parallel_loop_nonmonotonic_guided";
    Role::GccRegion(true) => c"GOMP_parallel_loop_runtime" c"GOMP_parallel_loop_nonmonotonic_runtime"
        c"GOMP_parallel_loop_maybe_nonmonotonic_runtime";
    Role::GccRuntimeLoop => c"GOMP_loop_runtime_start" c"GOMP_loop_nonmonotonic_runtime_start"
        c"GOMP_loop_maybe_nonmonotonic_runtime_start" c"GOMP_loop_ordered_runtime_start"
        c"GOMP_loop_ull_runtime_start" c"GOMP_loop_ull_nonmonotonic_runtime_start"
        c"GOMP_loop_ull_maybe_nonmonotonic_runtime_start" c"GOMP_loop_ull_ordered_runtime_start";
};

/// An address in the runtime.
static RUNTIME: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Whether Clang's code has asked for a team size for its next region.
    static HAS_TEAM_SIZE: Cell<bool> = const { Cell::new(false) };
}

/// # Safety
/// The frame must hold the program's arguments to the call.
unsafe extern "C-unwind" fn serve(call: &Call, frame: &Frame) -> i32 {
    let (theirs, runtime) = (call.theirs.load(Relaxed), RUNTIME.load(Relaxed));
    let word = |index| frame.word(index).map_or(0, Cell::get);
    // SAFETY: the caller's promise. Each function takes a few integers and pointers.
    let forward = || unsafe { frame.invoke(theirs, false) };
    let is_steered = match call.role {
        Role::ClangRegion => {
            let start =
                Start { body: word(2), site: frame.caller, has_team_size: HAS_TEAM_SIZE.take() };
            ompt::announce_call(start.site);
            // SAFETY: the second argument says how many follow the third.
            region::run(start, runtime, || unsafe {
                frame.invoke_with(theirs, 3 + word(1) as u32 as usize)
            });
            return 0;
        }
        Role::GccRegion(is_steered) => {
            let start = Start {
                body: word(0),
                site: ompt::site_of(word(0)),
                has_team_size: word(2) as u32 != 0,
            };
            let mut result = 0;
            region::run(start, runtime, || {
                IS_STEERED.set(IS_STEERED.get() || is_steered);
                result = forward();
            });
            return result;
        }
        Role::ClangTeamSize => {
            HAS_TEAM_SIZE.set(true);
            return forward();
        }
        Role::ClangLoop => RUNTIME_SCHEDULES.contains(&(word(2) as u32 & !MODIFIERS)),
        Role::GccRuntimeLoop => true,
    };
    IS_STEERED.set(IS_STEERED.get() || is_steered);
    ompt::announce_loop(frame.caller);
    let result = forward();
    ompt::announce_loop(0);
    result
}

/// What to call instead of `theirs`, which stands for the runtime's function `name` at `address`.
pub fn wrapper(name: &CStr, theirs: usize, address: usize) -> Option<usize> {
    super::request()?;
    let call = CALLS.iter().find(|call| call.name == name)?;
    // A module that brings a second runtime is left alone.
    let first = call.theirs.compare_exchange(0, theirs, Relaxed, Relaxed);
    first.err().is_none_or(|first| first == theirs).then_some(())?;
    let _ = RUNTIME.compare_exchange(0, address, Relaxed, Relaxed);
    Some(call.ours as usize)
}

/// Binds the imports of the modules that Clang built. GCC's are bound as they move to LLVM's runtime.
pub fn take_in_new_modules() {
    static SEEN: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    let Some(mut seen) = super::request().and_then(|_| SEEN.try_lock().ok()) else { return };
    let (before, mut imports) = (std::mem::take(&mut *seen), Vec::new());
    elf::each_image(|image| {
        let range = image.range();
        if seen.insert(range.start) && !before.contains(&range.start) {
            image.each_import(|import| {
                let is_clangs =
                    |call: &&&Call| call.name == import.name && call.name.to_bytes()[0] == b'_';
                imports.extend(
                    CALLS
                        .iter()
                        .find(is_clangs)
                        .map(|call| (call.name, import.place, range.clone())),
                );
            });
        }
    });
    for (name, place, module) in imports {
        // The runtime's calls to itself stay as they are.
        let is_foreign = loader::find(MARK, module.start).is_some_and(|it| !module.contains(&it));
        let theirs = loader::find(name, module.start).filter(|_| is_foreign);
        let Some(ours) = theirs.and_then(|theirs| wrapper(name, theirs, theirs)) else { continue };
        elf::each_image(|image| {
            if image.contains(place.addr()) {
                // SAFETY: the place is of an import of a function, and gets one that stands in for it.
                unsafe { image.write(place, ours) };
            }
        });
    }
}
