//! Loads LLVM's runtime, and gives it the defaults of GCC's.

use std::env;
use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::io::Write;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use weftline_recorder as recorder;

use super::imports;
use crate::libomp::{self, ADVICE, MARK};
use crate::linking::elf;
use crate::linking::loader::{self, Provider};

const BINDING_VARIABLES: [&str; 3] = ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"];
const STACK_VARIABLES: [&str; 3] = ["OMP_STACKSIZE", "GOMP_STACKSIZE", "KMP_STACKSIZE"];
const WAIT_VARIABLES: [&str; 3] = ["OMP_WAIT_POLICY", "KMP_BLOCKTIME", "KMP_LIBRARY"];
/// About how many milliseconds an idle thread of GCC's spins.
const SPIN: c_int = 3;
/// `omp_sched_dynamic`.
const DYNAMIC: c_int = 2;

/// One that the process has already, since two would compete for its cores.
fn loaded() -> Option<CString> {
    let mut found = None;
    elf::each_image(|image| {
        let is_named = |name: &&[u8]| imports::file_name(image.path()).starts_with(name);
        if [&b"libomp"[..], b"libiomp"].iter().any(is_named) && imports::exports(image, MARK) {
            found.get_or_insert_with(|| image.path().into());
        }
    });
    found
}

pub struct Llvm {
    pub provider: Provider,
    /// Whether we brought it into the process.
    is_ours: bool,
}

impl Llvm {
    /// `gcc` is the file of GCC's runtime.
    pub fn load(gcc: &CStr) -> Result<Self, String> {
        let (folder, loaded) = (Path::new(OsStr::from_bytes(gcc.to_bytes())).parent(), loaded());
        let is_ours = loaded.is_none();
        let paths = loaded.map_or_else(|| libomp::candidates(folder), |path| vec![path]);
        let has_tools = |provider: &Provider| provider.function(c"ompt_start_tool").is_some();
        let provider = paths.iter().filter_map(|path| Provider::load(path, MARK)).find(has_tools);
        let provider = provider.ok_or_else(|| format!("LLVM's runtime was not found; {ADVICE}"))?;
        Ok(Self { provider, is_ours })
    }

    /// Makes it read the environment now, as GCC's runtime does.
    pub fn start(&self) -> Option<()> {
        let find = |name| self.provider.function(name).filter(|_| self.is_ours);
        let is_set = |names: &[&str]| names.iter().any(|name| env::var_os(name).is_some());
        // SAFETY: the types are those of LLVM's `omp.h`.
        unsafe {
            // It would remark on what OpenMP has deprecated.
            loader::cast::<extern "C" fn()>(find(c"kmp_set_warnings_off")?)();
            loader::cast::<extern "C" fn() -> usize>(find(c"kmp_get_stacksize_s")?)();
            if !is_set(&["KMP_USE_YIELD", "KMP_LIBRARY"]) {
                // It would make a system call after every task. This yields only if cores are short.
                let set = loader::cast::<extern "C" fn(*const c_char)>(find(c"kmp_set_defaults")?);
                set(c"KMP_USE_YIELD=2".as_ptr());
            }
            if !is_set(&WAIT_VARIABLES) {
                loader::cast::<extern "C" fn(c_int)>(find(c"kmp_set_blocktime")?)(SPIN);
            }
            if !is_set(&STACK_VARIABLES) {
                loader::cast::<extern "C" fn(usize)>(find(c"kmp_set_stacksize_s")?)(stack_size()?);
            }
            if !is_set(&["OMP_SCHEDULE"]) {
                loader::cast::<extern "C" fn(c_int, c_int)>(find(c"omp_set_schedule")?)(DYNAMIC, 1);
            }
            if is_set(&BINDING_VARIABLES) {
                // It must see all processors before GCC's constructor binds this thread to one.
                loader::cast::<extern "C" fn() -> c_int>(find(c"omp_get_num_procs")?)();
            }
        }
        unregister();
        // SAFETY: the handler takes nothing, and we are never unloaded. It runs after the runtime's
        // own, which marks the child anew and would leave the file behind at `exec`.
        unsafe { libc::pthread_atfork(None, None, Some(unregister)) };
        Some(())
    }
}

/// The size of a new thread's stack, which is what GCC's threads get.
fn stack_size() -> Option<usize> {
    let (mut attributes, mut size) = (MaybeUninit::uninit(), 0);
    // SAFETY: the attributes are initialised before they are read.
    unsafe {
        (libc::pthread_attr_init(attributes.as_mut_ptr()) == 0).then_some(())?;
        libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    (size != 0).then_some(size)
}

/// Removes the file by which the runtime has marked the process as its own. A copy that the program
/// loads later, as MKL does, would abort on finding that.
extern "C" fn unregister() {
    // A forked child may not be able to allocate.
    let mut name = [0u8; 64];
    // SAFETY: the call takes nothing and cannot fail.
    let user = unsafe { libc::getuid() };
    if write!(&mut name[..], "/__KMP_REGISTERED_LIB_{}_{user}", std::process::id()).is_ok() {
        // SAFETY: the name is shorter than its buffer, and so a C string.
        recorder::unseen(|| unsafe { libc::shm_unlink(name.as_ptr().cast()) });
    }
}
