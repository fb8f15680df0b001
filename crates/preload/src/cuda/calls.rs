//! The host's calls that launch work, wait for it or allocate its memory.
//!
//! CUPTI reports each function of the runtime, and within that the driver's. Only the outermost is a span.

use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weftline_model::{Region, Role};
use weftline_recorder as recorder;
use weftline_spool::record::Launched;

use super::activity;
use super::library::Cupti;
use crate::paths;

/// The driver's and the runtime's.
const DOMAINS: [u32; 2] = [1, 2];
/// Each has under 1,000 functions.
const MAX_FUNCTIONS: usize = 2048;
const ENTER: u32 = 0;

/// `CUpti_CallbackData`.
#[repr(C)]
struct CallbackData {
    site: u32,
    _names_and_values: [usize; 5],
    _context: u32,
    _correlation_data: usize,
    correlation: u32,
}

/// By domain and id: a region, and in the lowest byte its role.
static FUNCTIONS: [[AtomicU32; MAX_FUNCTIONS]; 2] = [const { [const { AtomicU32::new(0) }; _] }; 2];

#[derive(Clone, Copy)]
struct Outermost {
    function: [u32; 2],
    label: u32,
}

thread_local! {
    static OUTERMOST: Cell<Option<Outermost>> = const { Cell::new(None) };
    static LAST_LAUNCH: Cell<u32> = const { Cell::new(0) };
}

/// The correlation id of this thread's last launch, or 0.
pub fn last_launch() -> u32 {
    LAST_LAUNCH.get()
}

/// `None` for a function that is not recorded. Those that fill in a graph do none of what they name.
fn role_of(name: &str) -> Option<Role> {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match Region::named(name).role {
        _ if has(&["Node", "Param", "Config", "Attribute"]) => None,
        _ if has(&["EventRecord", "StreamWaitEvent", "GraphInstantiate"]) => Some(Role::Runtime),
        Role::Unstated => None,
        role => Some(role),
    }
}

/// Asks for the functions that are recorded. Their ids are found by their names.
pub fn enable(cupti: &Cupti, subscriber: usize) {
    for (domain, functions) in DOMAINS.into_iter().zip(&FUNCTIONS) {
        for (id, function) in (0..).zip(functions).skip(1) {
            // What follows the name is a version, or says which default stream is meant.
            let name = cupti.name_of(domain, id).and_then(|it| it.split('_').next());
            if let Some(role) = name.and_then(role_of) {
                function.store(role as u32, Relaxed);
                // SAFETY: the handle is that of our subscription.
                unsafe { (cupti.enable_callback)(1, subscriber, domain, id) };
            }
        }
    }
}

/// It adds its return address to its arguments.
// SAFETY: it changes only the register of a fifth argument.
#[unsafe(naked)]
pub unsafe extern "C" fn called(_: *mut c_void, _domain: u32, _id: u32, _data: *const c_void) {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(".cfi_startproc", "mov r8, [rsp]", "jmp {}", ".cfi_endproc", sym called_from);
    #[cfg(target_arch = "aarch64")]
    naked_asm!(".cfi_startproc", "mov x4, x30", "b {}", ".cfi_endproc", sym called_from);
}

/// # Safety
/// In a domain of functions, `data` must be CUPTI's description of a call.
unsafe extern "C" fn called_from(
    _: *mut c_void,
    domain: u32,
    id: u32,
    data: *const CallbackData,
    caller: usize,
) {
    recorder::contained(|| {
        let function = FUNCTIONS.get(domain.wrapping_sub(1) as usize)?.get(id as usize)?;
        // SAFETY: the caller's promise.
        let &CallbackData { site, correlation, .. } = unsafe { data.as_ref() }?;
        let role = Role::from_code(function.load(Relaxed) as u8);
        match (site == ENTER, OUTERMOST.get()) {
            (true, None) => {
                let label = paths::label(region(function, [domain, id])?, caller);
                OUTERMOST.set(Some(Outermost { function: [domain, id], label }));
                recorder::enter(label);
            }
            (false, Some(outermost)) if outermost.function == [domain, id] => {
                OUTERMOST.set(None);
                recorder::leave(outermost.label);
                (role == Role::DeviceSync).then(activity::flush_if_due);
            }
            _ => {}
        }
        // The driver's function may have an id of its own.
        if site == ENTER
            && role == Role::Launch
            && LAST_LAUNCH.replace(correlation) != correlation
            && recorder::is_recording()
            && !recorder::is_profile()
        {
            recorder::write(&Launched { correlation });
        }
        Some(())
    });
}

fn region(function: &AtomicU32, [domain, id]: [u32; 2]) -> Option<u32> {
    let word = function.load(Relaxed);
    if word >> 8 != 0 {
        return Some(word >> 8);
    }
    let (name, role) = (super::CUPTI.get()?.name_of(domain, id)?, Role::from_code(word as u8));
    let (category, waits) = role.defaults();
    let region = recorder::runtime_region(name.split('_').next()?, category, role, waits);
    function.store(region << 8 | word, Relaxed);
    Some(region)
}
