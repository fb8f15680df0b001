//! Says how far a process's GPUs are recorded.

use std::ffi::{CStr, c_int, c_void};

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::marks::flags;

use crate::{lifecycle, names};

/// Whether CUDA's driver has called the adapter, which then says itself what is missing.
static IS_SEEN: AtomicBool = AtomicBool::new(false);

/// Says that it has.
pub fn note_seen() {
    IS_SEEN.store(true, Relaxed);
}

/// Says that the driver holds work from now on, which is lost if the process ends abruptly.
pub fn note_begun() {
    lifecycle::mark(flags::DEVICES_BEGUN);
}

/// Says that it holds no more.
pub fn note_flushed() {
    lifecycle::mark(flags::DEVICES_FLUSHED);
}

/// How the files of drivers are named, CUDA's first. MPI libraries load OpenCL's for any program, so it is left out.
const DRIVERS: [&str; 3] = ["libcuda.so", "libamdhip64.so", "libze_intel_gpu.so"];

unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid record, whose name is null or a C string.
    let path = unsafe { (*info).dlpi_name.as_ref().map(|name| CStr::from_ptr(name).to_bytes()) };
    let file = path.and_then(|it| it.rsplit(|byte| *byte == b'/').next()).unwrap_or_default();
    let driver = DRIVERS
        .into_iter()
        .skip(IS_SEEN.load(Relaxed).into())
        .find(|driver| file.starts_with(driver.as_bytes()));
    // SAFETY: `found` is the variable of that type in `warn_if_loaded`.
    unsafe { *found.cast::<Option<&str>>() = driver };
    driver.is_some().into()
}

pub(crate) fn warn_if_loaded() {
    let mut found: Option<&str> = None;
    // SAFETY: `found` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    if let Some(driver) = found {
        names::warn(&format!(
            "The program loaded {driver}, and GPU work is not recorded. A wait for the GPU looks like computing."
        ));
    }
}
