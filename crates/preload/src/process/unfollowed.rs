//! Notes a program that is about to start where the recorder cannot follow.

use std::ffi::{CStr, c_char};
use std::io::{Error, ErrorKind};

use weftline_recorder as recorder;
use weftline_spool::buffer::{CONTROL_FILE, FOLDER_VARIABLE};
use weftline_spool::gaps::Gap;

use super::environment::{self, List};
use crate::contents::{Contents, gap_of, is_loaders_tool, lists_unseen};
use crate::loadable::{self, Mapping, Program, ShortPath};

/// `entries` is the environment that the program gets, without what it cannot load.
///
/// # Safety
/// `entries` must be a [`List`].
pub unsafe fn before_start(program: Program, entries: List) -> Option<()> {
    let control = recorder::control()?;
    let path = loadable::path_of(program).filter(|it| !is_loaders_tool(it.get().to_bytes()))?;
    loadable::allows(path.get(), libc::X_OK).then_some(())?;
    // SAFETY: the caller's promise.
    let (has_library, folder) = unsafe {
        environment::value(entries, crate::OWN_PROCESS_VARIABLE).is_none().then_some(())?;
        (environment::has_our_library(entries), environment::value(entries, FOLDER_VARIABLE))
    };
    let has_buffers = folder.is_some_and(|folder| !is_refused(folder));
    let is_equipped = has_library && has_buffers && !is_privileged(path.get());
    let file = Mapping::open(path.get());
    if control.aside.is_offered() && (!is_equipped || file.as_ref().is_some_and(lists_unseen)) {
        control.aside.ask(&control.wake);
    }
    let gap = gap_of(file?.bytes(), is_equipped, has_buffers)?;
    let target = matches!(program, Program::Open(_)).then(|| ShortPath::target_of(path.get()));
    control.gaps.note(gap, target.flatten().as_ref().unwrap_or(&path).get().to_bytes());
    Some(())
}

/// The same in a process that may make no system call, and so cannot look at the file.
pub fn before_restricted_start(program: Program) {
    let name = match program {
        Program::Path(name) | Program::Searched(name) => name.to_bytes(),
        Program::Open(_) => b"an open file",
    };
    recorder::gaps().inspect(|gaps| gaps.note(Gap::Starter, name));
}

/// # Safety
/// `file` must be null or a C string.
pub unsafe fn before_dlmopen(namespace: libc::Lmid_t, file: *const c_char) {
    if namespace == libc::LM_ID_BASE || file.is_null() {
        return;
    }
    // SAFETY: the caller's promise.
    let file = unsafe { CStr::from_ptr(file) };
    // The loader searches for a name, and takes a path as it is.
    let is_harmless = file.to_bytes().contains(&b'/')
        && Mapping::open(file)
            .is_none_or(|it| Contents::of(it.bytes()).is_none_or(|it| it.is_plain()));
    if let Some(gaps) = recorder::gaps().filter(|_| !is_harmless) {
        gaps.note(Gap::Namespace, file.to_bytes());
    }
}

/// A process that finds no buffers at all says so itself, or gets its own.
fn is_refused(folder: &[u8]) -> bool {
    ShortPath::join(folder, CONTROL_FILE.as_bytes()).is_some_and(|control| {
        !loadable::allows(control.get(), libc::R_OK | libc::W_OK)
            && Error::last_os_error().kind() == ErrorKind::PermissionDenied
    })
}

/// The loader ignores our part of `LD_PRELOAD` where the real and the effective ids differ.
fn is_privileged(program: &CStr) -> bool {
    let Some(file) = loadable::status_of(program) else { return false };
    let effective = |bit, owner, now| if file.st_mode & bit != 0 { owner } else { now };
    // SAFETY: the calls take nothing and cannot fail.
    unsafe {
        effective(libc::S_ISUID, file.st_uid, libc::geteuid()) != libc::getuid()
            || effective(libc::S_ISGID, file.st_gid, libc::getegid()) != libc::getgid()
    }
}
