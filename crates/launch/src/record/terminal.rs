//! Lends the terminal to a command that has made a process group of its own.
//!
//! Without `run`, that command would have led the job's group already, and so kept the terminal.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;

use libc::pid_t;

/// The terminal and the group that has it, once it is lent. It is taken back when this is dropped.
#[derive(Default)]
pub struct Terminal(Option<(File, pid_t)>);

impl Terminal {
    /// True if it has just done so. A later command in a pipeline, such as a pager, may need it instead.
    pub fn lend(&mut self, command: pid_t) -> bool {
        let us = std::process::id() as pid_t;
        let is_piped = || fs::metadata("/proc/self/fd/1").is_ok_and(|it| it.file_type().is_fifo());
        // SAFETY: the calls take no memory. SIGTTOU is blocked.
        unsafe {
            if libc::getpgrp() != us || libc::getpgid(command) != command || is_piped() {
                return false;
            }
            let Ok(file) = File::open("/dev/tty") else { return false };
            let terminal = file.as_raw_fd();
            let is_lent =
                libc::tcgetpgrp(terminal) == us && libc::tcsetpgrp(terminal, command) == 0;
            if is_lent {
                // Its processes may have been stopped for reading.
                libc::kill(-command, libc::SIGCONT);
                self.0 = self.0.take().or(Some((file, command)));
            }
            is_lent
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let Some((file, command)) = &self.0 else { return };
        // SAFETY: the calls take no memory.
        unsafe {
            if libc::tcgetpgrp(file.as_raw_fd()) == *command {
                libc::tcsetpgrp(file.as_raw_fd(), libc::getpgrp());
            }
        }
    }
}
