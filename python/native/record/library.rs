//! The recorder that `weftline run` has preloaded. This package has none of its own, so that a
//! process has one, and Python's spans share their timelines with MPI's calls.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::LazyLock;

/// Null if there is no such symbol, as where nothing can be recorded.
///
/// # Safety
///
/// The name is a C string.
unsafe fn address_of(_name: *const c_char) -> *mut c_void {
    #[cfg(unix)]
    // SAFETY: the caller says so.
    unsafe {
        libc::dlsym(libc::RTLD_DEFAULT, _name)
    }
    #[cfg(not(unix))]
    std::ptr::null_mut()
}

macro_rules! library {
    ($($name:ident: $signature:ty,)*) => {
        /// The functions of `weftline.h`, without their prefix. Those that take no pointer are
        /// safe to call with any numbers.
        pub struct Library {
            $(pub $name: $signature,)*
        }

        fn find() -> Option<Library> {
            Some(Library {$($name: {
                let name = concat!("weftline_", stringify!($name), "\0");
                // SAFETY: the name is a C string, and a symbol of that name has the type that
                // `weftline.h` gives it in every release. `None` stands for null.
                unsafe {
                    let address = address_of(name.as_ptr().cast());
                    std::mem::transmute::<*mut c_void, Option<$signature>>(address)?
                }
            },)*})
        }
    };
}

library! {
    region: unsafe extern "C" fn(*const c_char, *const c_char, u32) -> u32,
    counter: unsafe extern "C" fn(*const c_char, *const c_char) -> u32,
    key: unsafe extern "C" fn(*const c_char) -> u32,
    arg_string: unsafe extern "C" fn(u32, *const c_char),
    thread_name: unsafe extern "C" fn(*const c_char),
    task_create_at: unsafe extern "C" fn(u32, u64, *const c_void, u32) -> u64,
    colour: extern "C" fn(u32, u32),
    waits: extern "C" fn(u32),
    enter: extern "C" fn(u32),
    leave: extern "C" fn(u32),
    leave_earlier: extern "C" fn(u32, u32),
    instant: extern "C" fn(u32),
    arg_int: extern "C" fn(u32, i64),
    arg_uint: extern "C" fn(u32, u64),
    arg_double: extern "C" fn(u32, f64),
    count: extern "C" fn(u32, f64),
    pause: extern "C" fn(),
    resume: extern "C" fn(),
    is_recording: extern "C" fn() -> c_int,
    task_start: extern "C" fn(u64),
    task_resume: extern "C" fn(u64),
    task_suspend: extern "C" fn(u64),
    task_finish: extern "C" fn(u64),
}

/// `None` outside `weftline run`.
#[inline]
pub fn preloaded() -> Option<&'static Library> {
    static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(find);
    LIBRARY.as_ref()
}

/// The library, if recording is on.
#[inline]
pub fn recording() -> Option<&'static Library> {
    preloaded().filter(|library| (library.is_recording)() != 0)
}

/// `text` for the recorder. A zero would end it early.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}
