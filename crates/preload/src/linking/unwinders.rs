//! Chooses between this library's own unwinder and the program's.
//!
//! Our panics use a private copy of GCC's unwinder. But a C++ exception or a thread's cancellation
//! may pass through our frames too, and only the unwinder that carries it can read its state. The
//! linker's `--wrap` sends here each call that Rust makes on such a frame's behalf.

use std::arch::global_asm;
use std::ffi::{CStr, c_int};

use super::{elf, loader};

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(usize, usize) -> c_int, data: usize) -> c_int;
    fn _Unwind_GetIP(frame: usize) -> usize;
}

type Backtrace = unsafe extern "C" fn(extern "C" fn(usize, usize) -> c_int, usize) -> c_int;

/// The innermost return address on this thread's stack that is wanted.
pub fn find_caller(is_wanted: impl Fn(usize) -> bool) -> Option<usize> {
    type Step<'a> = &'a mut dyn FnMut(usize) -> bool;
    extern "C" fn visit(frame: usize, step: usize) -> c_int {
        // SAFETY: the unwinder gives us a frame of its own, and the address that it was given below.
        unsafe { (*(step as *mut Step))(_Unwind_GetIP(frame)).into() }
    }
    let mut found = None;
    let mut step: Step = &mut |address| {
        found = Some(address).filter(|&address| is_wanted(address));
        found.is_some()
    };
    // SAFETY: `step` outlives the call.
    unsafe { _Unwind_Backtrace(visit, &raw mut step as usize) };
    found
}

/// The first definition that any module exports.
fn exported(name: &CStr) -> Option<usize> {
    let mut found = None;
    elf::each_image(|image| {
        // SAFETY: the place is that of one of the image's exports.
        found = found.or_else(|| unsafe { image.function_of(image.export(name)?) });
    });
    found
}

/// The program's function of this name, if it is the program that unwinds.
fn foreign(name: &CStr) -> Option<usize> {
    if std::thread::panicking() {
        return None;
    }
    // The program may unwind with a private copy. Any other can read its state, once that has run.
    if name == c"_Unwind_GetLanguageSpecificData" {
        extern "C" fn stop(_: usize, _: usize) -> c_int {
            1
        }
        let own = _Unwind_Backtrace as Backtrace;
        // SAFETY: that is the function's type, and the callback reads nothing.
        unsafe { exported(c"_Unwind_Backtrace").map_or(own, |it| loader::cast(it))(stop, 0) };
    }
    exported(name)
}

/// Each function takes up to three words, and returns one or nothing.
macro_rules! wrap {
    ($($function:ident)*) => {$(
        const _: () = {
            type Function = unsafe extern "C-unwind" fn(usize, usize, usize) -> usize;

            unsafe extern "C-unwind" {
                #[link_name = concat!("__real_", stringify!($function))]
                fn own(a: usize, b: usize, c: usize) -> usize;
            }

            #[unsafe(export_name = concat!("__wrap_", stringify!($function)))]
            unsafe extern "C-unwind" fn wrapper(a: usize, b: usize, c: usize) -> usize {
                const NAME: &[u8] = concat!(stringify!($function), "\0").as_bytes();
                // SAFETY: both are the function that was called, and get its arguments.
                unsafe {
                    match foreign(CStr::from_bytes_with_nul_unchecked(NAME)) {
                        Some(address) => loader::cast::<Function>(address)(a, b, c),
                        None => own(a, b, c),
                    }
                }
            }
        };

        global_asm!(concat!(".hidden __wrap_", stringify!($function)));
    )*};
}

// The command line's build script has the same list, for the linker.
wrap! {
    _Unwind_GetDataRelBase _Unwind_GetIPInfo _Unwind_GetLanguageSpecificData _Unwind_GetRegionStart
    _Unwind_GetTextRelBase _Unwind_Resume _Unwind_SetGR _Unwind_SetIP
}
