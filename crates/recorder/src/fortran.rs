//! The procedures of the Fortran module that take strings. Fortran compilers pass each string as
//! a pointer, and its length as a further argument after all others.

use crate::{c_api, contained, names};

/// The string without its padding, and without a terminator that was added for C's sake.
///
/// # Safety
///
/// `text` points to `length` bytes that outlive the result.
unsafe fn trimmed<'a>(text: *const u8, length: usize) -> &'a [u8] {
    if text.is_null() {
        return b"";
    }
    // SAFETY: the caller's promise.
    let text = unsafe { std::slice::from_raw_parts(text, length) };
    text.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii_end()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn weftline_f_region_(
    name: *const u8,
    file: *const u8,
    line: &u32,
    name_length: usize,
    file_length: usize,
) -> u32 {
    // SAFETY: the compiler passes each string with its length.
    contained(|| unsafe {
        names::region(trimmed(name, name_length), trimmed(file, file_length), *line)
    })
    .unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn weftline_f_key_(name: *const u8, length: usize) -> u32 {
    // SAFETY: the compiler passes the string with its length.
    contained(|| names::key(unsafe { trimmed(name, length) }, b"")).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn weftline_f_counter_(
    name: *const u8,
    unit: *const u8,
    name_length: usize,
    unit_length: usize,
) -> u32 {
    // SAFETY: the compiler passes each string with its length.
    contained(|| unsafe { names::key(trimmed(name, name_length), trimmed(unit, unit_length)) })
        .unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn weftline_f_arg_string_(key: &u32, value: *const u8, length: usize) {
    // SAFETY: the compiler passes the string with its length.
    contained(|| c_api::attach_text(*key, unsafe { trimmed(value, length) }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn weftline_f_thread_name_(name: *const u8, length: usize) {
    // SAFETY: the compiler passes the string with its length.
    contained(|| c_api::name_thread(unsafe { trimmed(name, length) }));
}
