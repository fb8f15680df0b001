//! The adapters that `weftline run` preloads into a program. Each translates one runtime's calls
//! into the recorder's records.
//!
//! The command line's build script compiles this crate with the `export` feature into
//! `libweftline.so`, and embeds that.

// The library also holds the C API, and the hook that starts the recorder when it is loaded.
extern crate weftline_policy;

#[cfg(feature = "export")]
mod chapel;
pub mod contents;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod cuda;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod gomp;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod heap;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod linking;
pub mod loadable;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod local;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod mpi;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod ompt;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod openmp;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod paths;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod perfstubs;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod process;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod pthread;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod python;
pub mod remote;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod sampler;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub mod stacks;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tuner;
#[cfg(all(feature = "export", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod waits;
#[cfg(feature = "export")]
mod x10;

/// If this is set, GCC's OpenMP runtime is left alone, and not recorded.
pub const NO_GOMP_VARIABLE: &str = "WEFTLINE_NO_OMP_SWAP";
/// If this is set, the program's listings of a folder leave the spool out.
pub const HIDE_SPOOL_VARIABLE: &str = "WEFTLINE_HIDE_SPOOL";
/// Is set for a process of our own that starts without the recorder, so that no trace misses it.
pub const OWN_PROCESS_VARIABLE: &str = "WEFTLINE_OWN_PROCESS";
/// Stands for the folder of our libraries in `LD_PRELOAD`. glibc's loader puts the kind of processor
/// in its place, so a 32-bit program finds another file. musl's finds no file, and does not mind.
/// It follows a backslash, which keeps a shell that reads the value again from taking it for a variable.
pub const PLATFORM_TOKEN: &str = "${PLATFORM}";
/// Takes the place of the token and its backslash in a shell, whose scripts may paste the value anywhere.
pub const NATIVE_FOLDER: &str = "native";
