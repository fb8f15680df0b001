//! Has CUDA's driver, NVTX and NCCL call the recorder.

use std::process::Command;

/// Each is read by one of them, and names a library.
const VARIABLES: [&str; 3] =
    ["CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", "NCCL_PROFILER_PLUGIN"];

/// A variable that names another tool stays as it is.
pub fn prepare(command: &mut Command) {
    // With no folder, the loader finds the library where it is preloaded, and loads it nowhere else.
    let unset = VARIABLES.into_iter().filter(|it| std::env::var_os(it).is_none());
    command.envs(unset.map(|name| (name, "libweftline.so")));
}
