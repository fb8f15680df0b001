//! Runs programs that were built for GCC's OpenMP runtime, which has no tool interface, on LLVM's.
//!
//! Each process decides for itself, when it has loaded GCC's runtime and before it has used it. If
//! LLVM's can serve every module, their imports are bound to that instead. GCC's stays loaded, for
//! a library that comes later and needs it.

mod amend;
mod imports;
mod llvm;
mod regions;
mod swap;

use std::env;
use std::sync::Mutex;

use weftline_recorder as recorder;

use self::swap::Swap;
use crate::libomp::NO_SWAP_VARIABLE;
use crate::linking::elf;

enum State {
    /// GCC's runtime is not loaded.
    Watching,
    Swapped(Swap),
    Declined,
}

static STATE: Mutex<State> = Mutex::new(State::Watching);

pub fn take_in_new_modules() {
    // What we load calls us again.
    let Ok(mut state) = STATE.try_lock() else { return };
    recorder::unseen(|| match &mut *state {
        State::Watching if has_gcc_runtime() => {
            let swapped = is_wanted().then(Swap::begin).and_then(|swap| swap.map_err(warn).ok());
            *state = swapped.map_or(State::Declined, State::Swapped);
        }
        State::Swapped(swap) => swap.take_in_new_modules(),
        _ => {}
    });
}

fn has_gcc_runtime() -> bool {
    let mut found = false;
    elf::each_image(|image| found = found || imports::is_gcc_runtime(image));
    found
}

fn is_wanted() -> bool {
    env::var_os(NO_SWAP_VARIABLE).is_none() && recorder::is_active()
}

fn program() -> String {
    let path = env::current_exe().unwrap_or_default();
    path.file_name().map_or("The program".into(), |name| name.to_string_lossy().into())
}

fn warn(reason: String) {
    let program = program();
    recorder::warn(&format!(
        "{program} stayed on GCC's OpenMP runtime, whose work cannot be recorded: {reason}."
    ));
}
