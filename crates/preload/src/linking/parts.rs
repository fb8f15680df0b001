//! Does without `libdl`, `libpthread` and `librt`, which were libraries of their own before glibc 2.34.
//!
//! The loader ends a program if a preloaded library needs one that is missing, or finds one of another
//! glibc. So this library names none of them, and its imports from them are weak. Where the program
//! has not loaded them, they are taken from beside its C library, or stand-ins take their place.

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::elf::{self, Image};
use super::loader::{self, Module};
use crate::loadable::{ShortPath, file_name};

/// How the names of those imports begin, and the part that has them.
const PARTS: [(&str, &str); 3] =
    [("dl", "libdl.so.2"), ("pthread_", "libpthread.so.0"), ("clock_", "librt.so.1")];
/// Those that glibc lacked altogether before 2.17.
const LATE: [&CStr; 2] = [c"getauxval", c"__cxa_at_quick_exit"];
/// glibc's `__RTLD_DLOPEN`.
const AS_DLOPEN: c_int = c_int::MIN;

#[used]
#[unsafe(link_section = ".init_array.00001")]
static ON_LOAD: extern "C" fn() = bind_missing;

/// Binds the imports that the loader has left null. It must come before any use of them.
pub extern "C" fn bind_missing() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if IS_DONE.load(Relaxed) || IS_DONE.swap(true, Relaxed) {
        return;
    }
    let part_of =
        |name: &CStr| PARTS.iter().find(|it| name.to_bytes().starts_with(it.0.as_bytes()));
    let mut missing = Vec::new();
    with_own(|image| {
        image.each_import(|import| {
            // SAFETY: the loader keeps the symbol's address there.
            let is_null = unsafe { import.place.read() } == 0;
            if is_null && (part_of(import.name).is_some() || LATE.contains(&import.name)) {
                missing.push((import.name.to_owned(), import.place));
            }
        });
    });
    // The parts' own start-up code calls our hook, which may use these.
    let bind = |place, address| {
        // SAFETY: the place is that of an import, and the address has its function or a stand-in.
        with_own(|image| unsafe { image.write(place, address) });
    };
    missing.iter().for_each(|(name, place)| bind(*place, stand_in(name)));
    for (name, place) in &missing {
        let load = || part_of(name).and_then(|it| load(it.1)).and_then(|()| definition(name));
        definition(name).or_else(load).inspect(|&address| bind(*place, address));
    }
}

fn with_own(mut work: impl FnMut(&Image)) {
    elf::each_image(|image| {
        if image.contains(Module::own_address()) {
            work(image);
        }
    });
}

/// The first definition of a plain function outside this library.
fn definition(name: &CStr) -> Option<usize> {
    let mut found = None;
    elf::each_image(|image| {
        let is_other =
            !image.contains(Module::own_address()) && image.path().to_bytes().contains(&b'/');
        let value = image.export(name).filter(|_| is_other);
        // SAFETY: that is the place of the value of one of its exports.
        found = found.or_else(|| unsafe { image.function_of(value?) });
    });
    found
}

fn load(part: &str) -> Option<()> {
    type Open = unsafe extern "C" fn(*const c_char, c_int) -> usize;
    let (open, mut path) = (definition(c"__libc_dlopen_mode")?, None);
    elf::each_image(|image| {
        if image.contains(open) {
            let own = image.path().to_bytes();
            path = ShortPath::join(&own[..own.len() - file_name(own).len()], part.as_bytes());
        }
    });
    let flags = libc::RTLD_NOW | libc::RTLD_GLOBAL | AS_DLOPEN;
    // SAFETY: every glibc that has this function gives it this type, and the path is a C string.
    (unsafe { loader::cast::<Open>(open)(path?.get().as_ptr(), flags) } != 0).then_some(())
}

/// A program without `libpthread` has one thread, and one without `libdl` loads nothing.
fn stand_in(name: &CStr) -> usize {
    extern "C" fn nothing() -> usize {
        0
    }
    extern "C" fn refuse() -> c_int {
        libc::ENOSYS
    }
    unsafe extern "C" fn find(_: usize, name: *const c_char) -> usize {
        // SAFETY: `dlsym` is given a C string.
        definition(unsafe { CStr::from_ptr(name) }).unwrap_or(0)
    }
    unsafe extern "C" fn read_clock(clock: c_int, time: usize) -> c_int {
        // SAFETY: these are the arguments of `clock_gettime`.
        unsafe { libc::syscall(libc::SYS_clock_gettime, clock, time) as c_int }
    }
    match name.to_bytes() {
        b"dlsym" => find as *const () as usize,
        b"clock_gettime" => read_clock as *const () as usize,
        name if name.starts_with(b"pthread_") => refuse as *const () as usize,
        _ => nothing as *const () as usize,
    }
}
