//! Wraps the calls by which Clang's code starts regions and loops. GCC's pass through `gomp`.

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use weftline_recorder as recorder;

use super::region::{Execution, Start, note_runtime_schedule};
use super::runtime::Runtime;
use crate::linking::arrivals::Arrivals;
use crate::linking::loader::Provider;
use crate::linking::words::{Frame, stub};
use crate::linking::{elf, loader};
use crate::ompt;
use crate::openmp::LLVM_MARK;

/// LLVM's numbers for `schedule(runtime)`: plain, with `simd`, and `ordered`.
const RUNTIME_SCHEDULES: [u32; 3] = [37, 47, 69];
const MODIFIERS: u32 = 3 << 29;

#[derive(Clone, Copy)]
enum Role {
    /// `__kmpc_fork_call(place, count, body, shared…)`.
    Region,
    TeamSize,
    /// `(place, thread, schedule, first, last, step, …)`, where the bounds have this mask.
    Loop(u64),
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
    Role::Region => c"__kmpc_fork_call";
    Role::TeamSize => c"__kmpc_push_num_threads";
    Role::Loop(u32::MAX as u64) => c"__kmpc_dispatch_init_4" c"__kmpc_dispatch_init_4u";
    Role::Loop(u64::MAX) => c"__kmpc_dispatch_init_8" c"__kmpc_dispatch_init_8u";
};

static RUNTIME: OnceLock<Option<Runtime>> = OnceLock::new();

thread_local! {
    /// Whether Clang's code has asked for a team size for its next region.
    static HAS_TEAM_SIZE: Cell<bool> = const { Cell::new(false) };
}

/// # Safety
/// The frame must hold the program's arguments to the call.
unsafe extern "C-unwind" fn serve(call: &Call, frame: &Frame) -> i32 {
    let theirs = call.theirs.load(Relaxed);
    let word = |index| frame.word(index).map_or(0, Cell::get);
    // SAFETY: the caller's promise. Each function takes a few integers and pointers.
    let forward = || unsafe { frame.invoke(theirs, false) };
    match call.role {
        Role::Region => {
            let start =
                Start { body: word(2), site: frame.caller, has_team_size: HAS_TEAM_SIZE.take() };
            ompt::announce_call(start.site);
            let begin = || Execution::begin(start, RUNTIME.get()?.as_ref()?);
            let execution = recorder::contained(begin).flatten();
            // SAFETY: the second argument says how many follow the third.
            unsafe { frame.invoke_with(theirs, 3 + word(1) as u32 as usize) };
            recorder::contained(|| execution.map(|execution| execution.end()));
            0
        }
        Role::TeamSize => {
            HAS_TEAM_SIZE.set(true);
            forward()
        }
        Role::Loop(mask) => {
            if RUNTIME_SCHEDULES.contains(&(word(2) as u32 & !MODIFIERS)) {
                // Clang's and flang's loops count upwards in steps of 1.
                note_runtime_schedule(-1, (word(4).wrapping_sub(word(3)) as u64 & mask) as i64, 1);
            }
            ompt::announce_loop(frame.caller);
            let result = forward();
            ompt::announce_loop(0);
            result
        }
    }
}

impl Call {
    /// What to call instead of `theirs`. A module that brings a second runtime is left alone.
    fn stand_in_for(&self, theirs: usize) -> Option<usize> {
        let first = self.theirs.compare_exchange(0, theirs, Relaxed, Relaxed);
        first.err().is_none_or(|first| first == theirs).then_some(())?;
        let provider = Provider::at(theirs)?;
        RUNTIME.get_or_init(|| Runtime::new(|name| provider.function(name)));
        Some(self.ours as usize)
    }
}

/// Binds the imports of the modules that Clang built.
pub fn take_in_new_modules(arrivals: &Arrivals) {
    if super::request().is_none() {
        return;
    }
    let mut imports = Vec::new();
    arrivals.each(|image| {
        image.each_import(|import| {
            let call = CALLS.iter().find(|call| call.name == import.name);
            imports.extend(call.map(|call| (call, import.place, image.range())));
        });
    });
    for (call, place, module) in imports {
        // The runtime's calls to itself stay as they are.
        let is_foreign =
            loader::find(LLVM_MARK, module.start).is_some_and(|it| !module.contains(&it));
        let theirs = loader::find(call.name, module.start).filter(|_| is_foreign);
        let Some(ours) = theirs.and_then(|theirs| call.stand_in_for(theirs)) else { continue };
        elf::each_image(|image| {
            if image.contains(place.addr()) {
                // SAFETY: the place is of an import of a function, and gets one that stands in for it.
                unsafe { image.write(place, ours) };
            }
        });
    }
}
