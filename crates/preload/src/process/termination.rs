//! Notices a parent that terminates its child, as a pool of workers does with those that are idle.

use std::io::Write;

use weftline_recorder as recorder;

/// Call it before `kill` does its work.
pub fn before_kill(pid: libc::pid_t, signal: libc::c_int) {
    if pid > 0 && signal == libc::SIGTERM && will_end(pid) == Some(true) {
        recorder::note_terminated(pid as u32);
    }
}

/// Whether it is a child of ours that lives, and that SIGTERM ends at once. Any other may yet crash.
fn will_end(pid: libc::pid_t) -> Option<bool> {
    let (mut path, mut status) = ([0u8; 32], [0u8; 2048]);
    write!(&mut path[..], "/proc/{pid}/status").ok()?;
    // SAFETY: the path ends in a zero, the room is as long as the call is told, and the descriptor is
    // ours to close. Unlike `open` and `read`, `syscall` does not let a thread be cancelled.
    let length = unsafe {
        let flags = libc::O_RDONLY | libc::O_CLOEXEC;
        let file = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags);
        (file >= 0).then_some(())?;
        let length = libc::syscall(libc::SYS_read, file, status.as_mut_ptr(), status.len());
        libc::syscall(libc::SYS_close, file);
        usize::try_from(length).ok()?
    };
    let field = |name: &str| {
        let mut lines = status[..length].split_inclusive(|&byte| byte == b'\n');
        let value =
            lines.find_map(|line| line.strip_prefix(name.as_bytes()))?.strip_suffix(b"\n")?;
        Some(str::from_utf8(value).ok()?.trim())
    };
    let mut spared = 0;
    for mask in ["SigBlk:", "SigIgn:", "SigCgt:"] {
        spared |= u64::from_str_radix(field(mask)?, 16).ok()?;
    }
    let is_ours = field("PPid:")?.parse() == Ok(std::process::id());
    Some(is_ours && !field("State:")?.starts_with('Z') && spared >> (libc::SIGTERM - 1) & 1 == 0)
}
