//! Looks after a process that was started out of reach of its `run`: on another host, or in a
//! container with a `/dev/shm` of its own.
//!
//! Before any of the program has run, a rank becomes `weftline join`, which starts the program
//! anew as its child. So it gets buffers and a drainer. Any other process marks the spool, so that
//! the trace says that something is missing. So does the `ssh` by which Open MPI starts its daemon
//! on another host, since the ranks there get none of our variables.

use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{env, fs};

use weftline_spool::aside::make_folder;
use weftline_spool::buffer::{CONTROL_FILE, FOLDER_VARIABLE};
use weftline_spool::launch::{Launch, host_name};
use weftline_spool::{REMOTE_MARK, UNREACHED_MARK, rendezvous};

use crate::loadable;

/// Holds, on a line each: the host that has a `run`, the [`device_of`] its buffers, the path of `weftline`,
/// and what `join` needs.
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
    let Some([host, device, weftline, job]) = lines(&value) else { return };
    let join = || {
        let (buffers, spool) = (env::var_os(FOLDER_VARIABLE)?, env::var_os(rendezvous::VARIABLE)?);
        let mark = |name: &str| {
            let _ = make_folder(Path::new(&spool)).and_then(|it| fs::File::create(it.join(name)));
        };
        // SAFETY: the caller's promise.
        let mut words = (1..count as usize).map(|at| unsafe { CStr::from_ptr(*arguments.add(at)) });
        if words.any(is_for_daemon) {
            mark(REMOTE_MARK);
        }
        let has_buffers = Path::new(&buffers).join(CONTROL_FILE).exists();
        let is_elsewhere = host != host_name().as_bytes();
        (is_elsewhere || !has_buffers).then_some(())?;
        let program = fs::read_link("/proc/self/exe").ok().filter(|_| !is_weftline())?;
        // Outside a container, the run is over if both its buffers and its spool are gone.
        let is_contained = device_of(Path::new(&buffers)).as_bytes() != device;
        let is_on = is_elsewhere
            || fs::read_dir(&spool).is_ok()
            || (is_contained && make_folder(Path::new(&spool)).and_then(fs::read_dir).is_ok());
        // A container may lack the glibc that `weftline` needs.
        let can_join = || CString::new(weftline).is_ok_and(|it| loadable::can_start(&it));
        if is_on && count > 0 && Launch::detect().is_some() && can_join() {
            let words = [weftline, b"join", job, b"--", program.as_os_str().as_bytes()];
            let words: Vec<CString> =
                words.into_iter().map(CString::new).collect::<Result<_, _>>().ok()?;
            // SAFETY: the caller's promise. The list ends in null, and the call returns only if it
            // fails.
            unsafe {
                let own = std::slice::from_raw_parts(arguments, count as usize).iter().copied();
                let list = words.iter().map(|it| it.as_ptr()).chain(own).chain([std::ptr::null()]);
                libc::execv(words[0].as_ptr(), list.collect::<Vec<_>>().as_ptr());
            }
        }
        (is_on && !has_buffers).then(|| mark(UNREACHED_MARK))
    };
    weftline_recorder::contained(|| weftline_recorder::unseen(join));
}

fn lines(value: &OsStr) -> Option<[&[u8]; 4]> {
    Vec::from_iter(value.as_bytes().splitn(4, |&byte| byte == b'\n')).try_into().ok()
}

/// Tells the file system that a folder of buffers belongs in from another at that path.
pub fn device_of(buffers: &Path) -> String {
    buffers.parent().and_then(|it| it.metadata().ok()).map_or(0, |it| it.dev()).to_string()
}

/// Whether this process runs the `weftline` that records it.
pub fn is_weftline() -> bool {
    let (value, own) = (env::var_os(VARIABLE).unwrap_or_default(), fs::read_link("/proc/self/exe"));
    lines(&value).zip(own.ok()).is_some_and(|([_, _, path, _], own)| own == OsStr::from_bytes(path))
}

/// Whether a word names the setting that tells a daemon of Open MPI 4 or 5 where `mpiexec` is.
fn is_for_daemon(word: &CStr) -> bool {
    let mut parts = word.to_bytes().split(|&byte| byte == b' ');
    parts.any(|part| matches!(part, b"orte_hnp_uri" | b"prte_hnp_uri"))
}
