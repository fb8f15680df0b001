//! Brings a rank that `weftline run -- LAUNCHER` started on another host under a `run` of that host's.
//!
//! Before any of the program has run, the process becomes `weftline join`, which starts the program
//! anew as its child. So the host gets buffers and a drainer.

use std::ffi::{CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::{env, fs};

use weftline_spool::launch::{Launch, host_name};

/// Holds, on a line each: the host that has a `run`, the path of `weftline`, and what `join` needs.
pub const VARIABLE: &str = "WEFTLINE_JOIN";

/// The C library passes the program's arguments. The section's number puts it before the recorder.
#[cfg(feature = "export")]
#[used]
#[unsafe(link_section = ".init_array.00101")]
static ON_LOAD: unsafe extern "C" fn(c_int, *const *const c_char) = join;

/// # Safety
/// `arguments` must hold `count` C strings, and the process must have one thread.
pub unsafe extern "C" fn join(count: c_int, arguments: *const *const c_char) {
    let Some(value) = env::var_os(VARIABLE) else { return };
    let lines: Vec<&[u8]> = value.as_bytes().splitn(3, |&byte| byte == b'\n').collect();
    let [host, weftline, job] = lines[..] else { return };
    weftline_recorder::unseen(|| {
        (host != host_name().as_bytes() && count > 0).then(Launch::detect)??;
        let program =
            fs::read_link("/proc/self/exe").ok().filter(|it| it != OsStr::from_bytes(weftline))?;
        let words = [weftline, b"join", job, b"--", program.as_os_str().as_bytes()];
        let words: Vec<CString> =
            words.into_iter().map(CString::new).collect::<Result<_, _>>().ok()?;
        // SAFETY: the caller's promise. The list ends in null, and the call returns only if it fails.
        unsafe {
            let own = std::slice::from_raw_parts(arguments, count as usize).iter().copied();
            let list: Vec<_> =
                words.iter().map(|it| it.as_ptr()).chain(own).chain([std::ptr::null()]).collect();
            Some(libc::execv(list[0], list.as_ptr()))
        }
    });
}
