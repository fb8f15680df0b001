//! Looks at the signals that a program sends. It may terminate its worker, as a pool does with those
//! that are idle, or address the process group that the command would have led.

use std::ffi::CStr;
use std::io::Write;

use weftline_recorder as recorder;
use weftline_spool::buffer::Control;

use crate::loadable::status_of;

/// Call it before `kill` does its work.
pub fn before_kill(pid: libc::pid_t, signal: libc::c_int) {
    if pid > 0 && signal == libc::SIGTERM && will_end(pid) == Some(true) {
        recorder::note_terminated(pid as u32);
    }
}

/// The group that a signal is meant for. A script signals its own by its id, as in `kill -- -$$`.
pub fn meant_group(id: libc::pid_t) -> libc::pid_t {
    // SAFETY: the call takes no memory.
    let group = unsafe { libc::getpgid(id) };
    let is_command = |it: &Control| id > 1 && group > 1 && it.would_lead(group as u32, id as u32);
    if recorder::control().is_some_and(is_command) { group } else { id }
}

/// Whether it is a worker of ours that lives, and that SIGTERM ends at once. Any other may yet crash.
///
/// A worker runs our own program, unlike what `timeout` or a launcher ends. It is our child, or that of
/// a fork server which is.
fn will_end(pid: libc::pid_t) -> Option<bool> {
    let room = &mut [0u8; 2048];
    let status = read_status(pid, room)?;
    let mut spared = 0;
    for mask in ["SigBlk:", "SigIgn:", "SigCgt:"] {
        spared |= u64::from_str_radix(field(status, mask)?, 16).ok()?;
    }
    let ends = !field(status, "State:")?.starts_with('Z') && spared >> (libc::SIGTERM - 1) & 1 == 0;
    let (us, parent) = (std::process::id() as libc::pid_t, field(status, "PPid:")?.parse().ok()?);
    let is_ours = parent == us
        || (field(read_status(parent, room)?, "PPid:")?.parse() == Ok(us)
            && program_of(parent) == program_of(us));
    Some(ends && is_ours && program_of(pid) == program_of(us))
}

fn path_of(pid: libc::pid_t, file: &str) -> Option<[u8; 32]> {
    let mut path = [0u8; 32];
    write!(&mut path[..31], "/proc/{pid}/{file}").ok().map(|()| path)
}

fn program_of(pid: libc::pid_t) -> Option<(u64, u64)> {
    let status = status_of(CStr::from_bytes_until_nul(&path_of(pid, "exe")?).ok()?)?;
    Some((status.st_dev, status.st_ino))
}

fn read_status(pid: libc::pid_t, room: &mut [u8]) -> Option<&[u8]> {
    let path = path_of(pid, "status")?;
    // SAFETY: the path ends in a zero, the room is as long as the call is told, and the descriptor is
    // ours to close. Unlike `open` and `read`, `syscall` does not let a thread be cancelled.
    let length = unsafe {
        let flags = libc::O_RDONLY | libc::O_CLOEXEC;
        let file = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags);
        (file >= 0).then_some(())?;
        let length = libc::syscall(libc::SYS_read, file, room.as_mut_ptr(), room.len());
        libc::syscall(libc::SYS_close, file);
        usize::try_from(length).ok()?
    };
    room.get(..length)
}

fn field<'a>(status: &'a [u8], name: &str) -> Option<&'a str> {
    let mut lines = status.split_inclusive(|&byte| byte == b'\n');
    let value = lines.find_map(|line| line.strip_prefix(name.as_bytes()))?.strip_suffix(b"\n")?;
    Some(str::from_utf8(value).ok()?.trim())
}
