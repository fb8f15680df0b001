//! Stands aside for the user's own tools: a runtime serves only one.

use std::env;
use std::ffi::{CStr, CString, c_char, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;

use weftline_recorder as recorder;

use super::abi::{StartTool, Tool};
use crate::linking::elf;
use crate::linking::loader::{self, Module, Provider};
use crate::openmp::{DISABLED, LLVM_MARK, is_disabled, warn_unrecorded};

const START: &CStr = c"ompt_start_tool";
const OWN_TOOL: &str = "the program has an OMPT tool of its own, and a runtime serves only one";
const NAMED_TOOL: &str = "OMP_TOOL_LIBRARIES names another tool, and a runtime serves only one";
const SANITIZED: &str = "ThreadSanitizer needs the runtime's tool interface for itself";

fn named_tools() -> Vec<CString> {
    let list = env::var_os("OMP_TOOL_LIBRARIES").unwrap_or_default();
    let paths = list.as_bytes().split(|&byte| byte == b':').filter(|path| !path.is_empty());
    paths.filter_map(|path| CString::new(path).ok()).collect()
}

/// Whether this definition is a tool's. The runtime has one too, which only passes the call on.
fn is_tool(start: usize) -> bool {
    let module = Module::at(start);
    let holds = |address| module.as_ref().is_some_and(|module| module.contains(address));
    !holds(Module::own_address()) && !loader::first_global(LLVM_MARK).is_some_and(holds)
}

/// Covers the cases in which the runtime never calls us.
pub extern "C" fn warn_at_load() {
    let check = || {
        let mut is_loaded = false;
        elf::each_image(|image| is_loaded |= image.export(LLVM_MARK).is_some());
        if !is_loaded {
        } else if is_disabled() {
            warn_unrecorded(DISABLED);
        } else if loader::first_global(START).is_some_and(is_tool) {
            warn_unrecorded(OWN_TOOL);
        }
    };
    recorder::contained(|| recorder::unseen(check));
}

/// Looks for a tool as the runtime would have without us. `None` if we are to be the tool.
///
/// # Safety
/// The arguments must be those of `ompt_start_tool`.
pub unsafe fn give_way(version: c_uint, name: *const c_char) -> Option<*mut Tool> {
    let start = |address| {
        // SAFETY: the address is of another definition of the function that these were given to.
        Some(unsafe { loader::cast::<StartTool>(address)(version, name) }).filter(|t| !t.is_null())
    };
    if let Some(tool) = loader::find(START, name.addr()).and_then(start) {
        warn_unrecorded(OWN_TOOL);
        return Some(tool);
    }
    if !recorder::is_active() {
        return Some(null_mut());
    }
    let named = |path: &CString| start(Provider::load(path, START)?.address());
    if let Some(tool) = named_tools().iter().find_map(named) {
        warn_unrecorded(NAMED_TOOL);
        return Some(tool);
    }
    // The runtime then loads Archer, without which the sanitizer reports races that are none.
    recorder::has_thread_sanitizer().then(|| warn_unrecorded(SANITIZED)).map(|()| null_mut())
}
