//! Prepares a command for recording its OpenMP. Each process decides for itself whether it can
//! leave GCC's runtime for LLVM's, since only it knows which libraries it loads.

use std::ffi::{CStr, OsString};
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::process::Command;

use weftline_preload::libomp::{self, ADVICE, MARK, NO_SWAP_VARIABLE};

use super::static_mpi::programs_defining;

/// Returns sentences for the user and the trace.
pub fn prepare(words: &[OsString], swap: bool, command: &mut Command) -> Vec<String> {
    if !swap {
        command.env(NO_SWAP_VARIABLE, "1");
        return Vec::new();
    }
    let warning = |program: PathBuf| {
        format!(
            "{} is statically linked to GCC's OpenMP runtime, whose work cannot be recorded. Link \
             it to the shared one.",
            program.display()
        )
    };
    programs_defining(words, &["gomp_team_start"]).map(warning).collect()
}

/// What `doctor` says: `Ok` if programs from any compiler can be recorded, else how to get that.
pub fn diagnosis() -> Result<String, String> {
    match libomp::candidates(None).iter().find_map(|name| locate(name)) {
        Some(path) => Ok(format!("programs that GCC built will run on LLVM's runtime, {path}")),
        None => {
            Err(format!("programs that GCC built need LLVM's runtime to be recorded; {ADVICE}"))
        }
    }
}

/// The file that the loader takes for `name`, if that is LLVM's runtime.
fn locate(name: &CStr) -> Option<String> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: the names are C strings, the runtime does nothing until it is called, and `dladdr`
    // fills `info` when it succeeds.
    unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY).as_mut()?;
        let found = libc::dladdr(libc::dlsym(library, MARK.as_ptr()), info.as_mut_ptr()) != 0;
        found.then(|| CStr::from_ptr(info.assume_init().dli_fname).to_string_lossy().into())
    }
}
