//! Stands aside for the user's own tools: a runtime serves only one.

use std::env;
use std::ffi::{CStr, CString, c_char, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;

use weftline_recorder as recorder;

use super::abi::{StartTool, Tool};
use crate::libomp::MARK;
use crate::linking::loader::{self, Module, Provider};

const START: &CStr = c"ompt_start_tool";
const DISABLED: &str = "OMP_TOOL is \"disabled\". Unset it to record OpenMP";
const OWN_TOOL: &str = "the program has an OMPT tool of its own, and a runtime serves only one";
const NAMED_TOOL: &str = "OMP_TOOL_LIBRARIES names another tool, and a runtime serves only one";
const SANITIZED: &str = "ThreadSanitizer needs the runtime's tool interface for itself";

fn warn(reason: &str) {
    recorder::warn(&format!("OpenMP was not recorded: {reason}."));
}

fn is_disabled() -> bool {
    env::var_os("OMP_TOOL").is_some_and(|value| value.eq_ignore_ascii_case("disabled"))
}

fn named_tools() -> Vec<CString> {
    let list = env::var_os("OMP_TOOL_LIBRARIES").unwrap_or_default();
    let paths = list.as_bytes().split(|&byte| byte == b':').filter(|path| !path.is_empty());
    paths.filter_map(|path| CString::new(path).ok()).collect()
}

/// Whether this definition is a tool's. The runtime has one too, which only passes the call on.
fn is_tool(start: usize) -> bool {
    let module = Module::at(start);
    let holds = |address| module.as_ref().is_some_and(|module| module.contains(address));
    !holds(Module::own_address()) && !loader::first_global(MARK).is_some_and(holds)
}

/// Why a runtime that is started now might not serve us.
pub fn is_unwanted() -> Option<&'static str> {
    let linked = [loader::first_global(START), loader::next_global(START)];
    let reasons = [
        (is_disabled(), DISABLED),
        (linked.into_iter().flatten().any(is_tool), OWN_TOOL),
        (!named_tools().is_empty(), NAMED_TOOL),
        (loader::has_thread_sanitizer(), SANITIZED),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

/// Covers the cases in which the runtime never calls us.
pub extern "C" fn warn_at_load() {
    recorder::unseen(|| {
        if loader::first_global(MARK).is_none() {
        } else if is_disabled() {
            warn(DISABLED);
        } else if loader::first_global(START).is_some_and(is_tool) {
            warn(OWN_TOOL);
        }
    });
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
        warn(OWN_TOOL);
        return Some(tool);
    }
    if !recorder::is_active() {
        return Some(null_mut());
    }
    let named = |path: &CString| start(Provider::load(path, START)?.address());
    if let Some(tool) = named_tools().iter().find_map(named) {
        warn(NAMED_TOOL);
        return Some(tool);
    }
    // The runtime then loads Archer, without which the sanitizer reports races that are none.
    loader::has_thread_sanitizer().then(|| warn(SANITIZED)).map(|()| null_mut())
}
