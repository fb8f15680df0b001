//! Notes a program that is about to start where the recorder cannot follow.

use std::ffi::{CStr, c_char};
use std::io::{Error, ErrorKind};

use weftline_recorder as recorder;
use weftline_spool::buffer::{CONTROL_FILE, FOLDER_VARIABLE};
use weftline_spool::gaps::Gap;

use super::contents::Contents;
use super::environment::{self, List};
use crate::loadable::{self, Mapping, Program, ShortPath};

/// `entries` is the environment that the program gets, without what it cannot load.
///
/// # Safety
/// `entries` must be a [`List`].
pub unsafe fn before_start(program: Program, entries: List) -> Option<()> {
    let gaps = recorder::gaps()?;
    let path = loadable::path_of(program)?;
    loadable::allows(path.get(), libc::X_OK).then_some(())?;
    // SAFETY: the caller's promise.
    let (has_library, folder) = unsafe {
        environment::value(entries, crate::OWN_PROCESS_VARIABLE).is_none().then_some(())?;
        (environment::has_our_library(entries), environment::value(entries, FOLDER_VARIABLE))
    };
    let has_buffers = folder.is_some_and(|folder| !is_refused(folder));
    let is_equipped = has_library && has_buffers && !is_privileged(path.get());
    let gap = gap_of(Mapping::open(path.get())?.bytes(), is_equipped, has_buffers)?;
    let target = matches!(program, Program::Open(_)).then(|| ShortPath::target_of(path.get()));
    gaps.note(gap, target.flatten().as_ref().unwrap_or(&path).get().to_bytes());
    Some(())
}

/// A program `is_equipped` if glibc's loader would start the recorder in it.
fn gap_of(file: &[u8], is_equipped: bool, has_buffers: bool) -> Option<Gap> {
    if file.starts_with(b"#!") {
        return (!is_equipped && has_own_loader(file)).then_some(Gap::Starter);
    }
    let contents = Contents::of(file)?;
    if contents.holds_runtime() {
        return Some(Gap::StaticRuntime);
    }
    let loader = loadable::interpreter(file);
    let is_musl = |it: &ShortPath| loadable::file_name(it.get().to_bytes()).starts_with(b"ld-musl");
    if is_equipped && !loader.as_ref().is_some_and(is_musl) {
        return None;
    }
    if contents.needs_runtime() || (contents.needs_api() && !has_buffers) {
        return Some(Gap::Unrecorded);
    }
    // A program for another C library would not have been followed in any environment.
    let is_native = loader.is_none_or(|loader| loadable::is_own_loader(loader.get()));
    let gap = if contents.starts_programs() { Gap::Starter } else { Gap::Unfollowed };
    (is_native && !contents.is_plain()).then_some(gap)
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

fn has_own_loader(script: &[u8]) -> bool {
    let loader =
        loadable::interpreter(script).and_then(|it| loadable::loader_of(Program::Path(it.get())));
    loader.is_none_or(|loader| loadable::is_own_loader(loader.get()))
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
