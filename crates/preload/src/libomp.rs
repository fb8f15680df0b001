//! What `weftline` and the preloaded library agree on about LLVM's OpenMP runtime.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// If this is set, programs stay on GCC's runtime.
pub const NO_SWAP_VARIABLE: &str = "WEFTLINE_NO_OMP_SWAP";
/// The user's choice of the runtime's file. Nothing else is then tried.
pub const PATH_VARIABLE: &str = "WEFTLINE_LIBOMP";
/// A function that LLVM's runtime defines, and GCC's does not.
pub const MARK: &CStr = c"__kmpc_fork_call";
/// What to do where it is missing.
pub const ADVICE: &str = "install it (libomp-dev, libomp or conda-forge's llvm-openmp), or set \
    WEFTLINE_LIBOMP to its libomp.so";

const NAMES: [&str; 2] = ["libomp.so.5", "libomp.so"];

/// What to ask the loader for, the best first. `beside` is the folder of GCC's runtime.
pub fn candidates(beside: Option<&Path>) -> Vec<CString> {
    let paths = match env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty()) {
        Some(chosen) => vec![chosen.into()],
        None => {
            let conda = env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
            // The empty folder leaves the search to the loader.
            let folders = beside.map(Into::into).into_iter().chain([PathBuf::new()]).chain(conda);
            let files = |folder: PathBuf| NAMES.map(|name| folder.join(name));
            folders.chain(debian_folders()).flat_map(files).collect()
        }
    };
    paths
        .into_iter()
        .filter_map(|path| CString::new(path.into_os_string().into_vec()).ok())
        .collect()
}

/// Where Debian keeps each release of LLVM, the newest first.
fn debian_folders() -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
    let release =
        |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix("llvm-")?.parse().ok();
    let mut releases: Vec<u32> = entries.filter_map(release).collect();
    releases.sort_unstable();
    releases.into_iter().rev().map(|release| format!("/usr/lib/llvm-{release}/lib").into())
}
