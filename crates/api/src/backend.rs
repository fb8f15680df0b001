//! Finds the process's one recorder.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

macro_rules! backend {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions of `weftline.h`.
        pub struct Backend {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        const LINKED: Backend = Backend { $($name: weftline_recorder::c_api::$name,)* };

        fn preloaded() -> Option<Backend> {
            Some(Backend {$(
                // SAFETY: the name is a C string, and a symbol of that name has the type that
                // `weftline.h` gives it in every release. `None` stands for null.
                $name: unsafe {
                    let name = concat!(stringify!($name), "\0").as_ptr().cast();
                    std::mem::transmute::<
                        *mut c_void,
                        Option<unsafe extern "C" fn($($argument),*) $(-> $result)?>,
                    >(libc::dlsym(libc::RTLD_DEFAULT, name))?
                },
            )*})
        }
    };
}

backend! {
    weftline_region(*const c_char, *const c_char, u32) -> u32;
    weftline_colour(u32, u32);
    weftline_waits(u32);
    weftline_enter(u32);
    weftline_leave(u32);
    weftline_instant(u32);
    weftline_key(*const c_char) -> u32;
    weftline_arg_int(u32, i64);
    weftline_arg_uint(u32, u64);
    weftline_arg_double(u32, f64);
    weftline_arg_string(u32, *const c_char);
    weftline_counter(*const c_char, *const c_char) -> u32;
    weftline_count(u32, f64);
    weftline_link_from(u32, u64, u64);
    weftline_link_to(u32, u64);
    weftline_pause();
    weftline_resume();
    weftline_is_recording() -> c_int;
    weftline_thread_name(*const c_char);
}

#[inline]
pub fn get() -> &'static Backend {
    static BACKEND: LazyLock<Backend> = LazyLock::new(|| preloaded().unwrap_or(LINKED));
    &BACKEND
}

/// `text` up to its first zero byte.
pub fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// The recorder's number for a name, which is asked for when it is first needed.
#[derive(Debug)]
pub struct Number(AtomicU32);

impl Number {
    pub const fn unknown() -> Self {
        Self(AtomicU32::new(u32::MAX))
    }

    /// Threads that race here get the same number from `define`.
    #[inline]
    pub fn get(&self, define: impl FnOnce(&Backend) -> u32) -> u32 {
        match self.0.load(Ordering::Relaxed) {
            u32::MAX => {
                let number = define(get());
                self.0.store(number, Ordering::Relaxed);
                number
            }
            number => number,
        }
    }
}
