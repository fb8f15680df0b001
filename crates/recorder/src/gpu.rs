//! Says so when a program has loaded a GPU runtime, whose work is not recorded.

use std::ffi::{CStr, c_int, c_void};

use crate::names;

/// How the files of drivers are named. MPI libraries load OpenCL's for any program, so it is left out.
const DRIVERS: [&str; 3] = ["libcuda.so", "libamdhip64.so", "libze_intel_gpu.so"];

unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid record, whose name is null or a C string.
    let path = unsafe { (*info).dlpi_name.as_ref().map(|name| CStr::from_ptr(name).to_bytes()) };
    let file = path.and_then(|it| it.rsplit(|byte| *byte == b'/').next()).unwrap_or_default();
    let driver = DRIVERS.into_iter().find(|driver| file.starts_with(driver.as_bytes()));
    // SAFETY: `found` is the variable of that type in `warn_if_loaded`.
    unsafe { *found.cast::<Option<&str>>() = driver };
    driver.is_some().into()
}

pub fn warn_if_loaded() {
    let mut found: Option<&str> = None;
    // SAFETY: `found` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    if let Some(driver) = found {
        names::warn(&format!(
            "The program loaded {driver}, and GPU work is not recorded. A wait for the GPU looks like computing."
        ));
    }
}
