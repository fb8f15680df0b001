//! Asks the dynamic loader for the definitions that ours hide.

use std::ffi::{CStr, CString, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use weftline_mpi::LoadedModule;

use super::elf;

/// Takes an address for a function of type `F`.
///
/// # Safety
/// `F` must be the type of a pointer to the function that is there.
pub unsafe fn cast<F: Copy>(address: usize) -> F {
    const { assert!(size_of::<F>() == size_of::<usize>()) };
    // SAFETY: the sizes agree, and the caller vouches for the type.
    unsafe { std::mem::transmute_copy(&address) }
}

/// The definition of `name` that code at `caller` would have reached without us.
///
/// A library that was loaded with `RTLD_LOCAL`, as Python's extensions are, is found through the
/// caller's module. After a tail call that module is unknown, so all are tried.
pub fn find(name: &CStr, caller: usize) -> Option<usize> {
    let through = |path: &CStr| open(path)?.function(name).filter(|&found| !is_ours(found));
    next_global(name).or_else(|| through(&Module::at(caller)?.path)).or_else(|| {
        let mut paths = Vec::new();
        elf::each_image(|image| paths.push(image.path().to_owned()));
        paths.iter().find_map(|path| through(path))
    })
}

/// The definition of `name` that follows ours in the global scope.
pub fn next_global(name: &CStr) -> Option<usize> {
    super::parts::bind_missing();
    LoadedModule::NEXT.function(name)
}

/// A function of the C library that one of ours hides.
pub struct Next {
    name: &'static CStr,
    address: AtomicUsize,
}

impl Next {
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicUsize::new(0) }
    }

    /// The first call looks it up.
    pub fn address(&self) -> usize {
        if self.address.load(Relaxed) == 0 {
            let found = weftline_recorder::unseen(|| next_global(self.name));
            self.address.store(found.unwrap_or(0), Relaxed);
        }
        self.address.load(Relaxed)
    }
}

/// The global scope's first definition of `name`.
pub fn first_global(name: &CStr) -> Option<usize> {
    LoadedModule::GLOBAL.function(name)
}

/// Whether that is ours.
pub fn we_define(name: &CStr) -> bool {
    first_global(name).is_some_and(is_ours)
}

fn is_ours(address: usize) -> bool {
    let mut ours = false;
    elf::each_image(|image| {
        ours |= image.contains(address) && image.contains(Module::own_address())
    });
    ours
}

/// Opens a module that is loaded already. It is never closed, so its addresses stay valid.
fn open(path: &CStr) -> Option<LoadedModule> {
    LoadedModule::open(path, libc::RTLD_NOLOAD)
}

/// A loaded executable or library.
pub struct Module {
    base: usize,
    path: CString,
}

impl Module {
    /// An address within this library.
    pub fn own_address() -> usize {
        Self::own_address as *const () as usize
    }

    /// The one that holds `address`.
    pub fn at(address: usize) -> Option<Self> {
        let mut info = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` takes any address. On success it fills `info`, whose name is a C string.
        unsafe {
            (libc::dladdr(address as *const c_void, info.as_mut_ptr()) != 0).then(|| {
                let info = info.assume_init();
                Self { base: info.dli_fbase as usize, path: CStr::from_ptr(info.dli_fname).into() }
            })
        }
    }

    pub fn contains(&self, address: usize) -> bool {
        Self::at(address).is_some_and(|other| other.base == self.base)
    }

    pub fn file_name(&self) -> &[u8] {
        self.path.as_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }
}

/// A library that implements a runtime, with those that it depends on.
#[derive(Clone, Copy)]
pub struct Provider {
    pub scope: LoadedModule,
    address: usize,
}

impl Provider {
    /// The one that holds `address`.
    pub fn at(address: usize) -> Option<Self> {
        Some(Self { scope: open(&Module::at(address)?.path)?, address })
    }

    /// Loads one outside the global scope. `None` unless it defines `name`.
    pub fn load(path: &CStr, name: &CStr) -> Option<Self> {
        let scope = LoadedModule::open(path, libc::RTLD_LOCAL)?;
        Some(Self { scope, address: scope.function(name)? })
    }

    /// An address within it.
    pub fn address(self) -> usize {
        self.address
    }

    /// Its own definition of `name`.
    pub fn function(self, name: &CStr) -> Option<usize> {
        self.scope.function(name)
    }
}
