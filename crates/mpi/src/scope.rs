//! Looks a library's symbols up.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::NonNull;
use std::sync::OnceLock;

static ORIGINAL: OnceLock<fn(usize) -> usize> = OnceLock::new();

/// A loaded module, with those that it depends on. It is never closed.
#[derive(Clone, Copy)]
pub struct LoadedModule(usize);

/// Keeps our failures out of the program's next `dlerror`.
fn checked(result: *mut c_void) -> Option<usize> {
    if result.is_null() {
        // SAFETY: it only reads and clears this thread's last error.
        unsafe { libc::dlerror() };
    }
    NonNull::new(result).map(|address| address.as_ptr() as usize)
}

/// The file of the module that holds an address.
fn file_at(address: usize) -> Option<CString> {
    // SAFETY: all-zero is a valid `Dl_info`. On success the call gives it a name that is a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut info) != 0)
            .then(|| CStr::from_ptr(info.dli_fname).into())
    }
}

impl LoadedModule {
    /// The global scope.
    pub const GLOBAL: Self = Self(0);
    /// What follows the caller's module in it.
    pub const NEXT: Self = Self(usize::MAX);

    /// Makes look-ups see through the recorder's stubs. `original` gives what an address stands for.
    pub fn see_through(original: fn(usize) -> usize) {
        ORIGINAL.get_or_init(|| original);
    }

    /// Opens a module with these flags beside `RTLD_LAZY`.
    pub fn open(path: &CStr, flags: c_int) -> Option<Self> {
        // SAFETY: the path is a C string. What is loaded anew is a library that the user installed.
        checked(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | flags) }).map(Self)
    }

    /// The MPI library that is loaded, globally or not.
    pub(crate) fn of_loaded_mpi() -> Option<Self> {
        unsafe extern "C" fn visit(
            info: *mut libc::dl_phdr_info,
            _: usize,
            paths: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader passes a description with a name, and the pointer given below.
            unsafe {
                (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*info).dlpi_name).into())
            };
            0
        }
        let mut paths: Vec<CString> = Vec::new();
        // SAFETY: `visit` takes its last argument for the list that it is.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut paths).cast()) };
        let open = |path: &CString| Self::open(path, libc::RTLD_NOLOAD);
        open(&file_at(paths.iter().find_map(|path| open(path)?.function(c"PMPI_Comm_size"))?)?)
    }

    /// Its own definition of `name`.
    pub fn function(self, name: &CStr) -> Option<usize> {
        // SAFETY: the scope is a pseudo-handle or comes from `open`, and the name is a C string.
        let found = checked(unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) })?;
        Some(ORIGINAL.get().map_or(found, |original| original(found)))
    }

    /// Where one of its variables lives: in the executable, if that holds a copy.
    pub fn variable(self, name: &CStr) -> Option<usize> {
        let own = self.function(name)?;
        Some(Self::GLOBAL.function(name).unwrap_or(own))
    }
}
