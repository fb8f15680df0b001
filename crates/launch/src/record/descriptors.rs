//! Lets go of inherited descriptors. The other end of a pipe or a socket sees it close only when
//! every process that holds it has closed it, so `run` must not hold what the command may close.

use std::fs::{self, File, Metadata};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

use libc::{STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO};
use procfs::process::{Process, StatFlags};

/// A path that leads to an open file, whatever has become of its name.
pub fn path_of(descriptor: RawFd) -> PathBuf {
    format!("/proc/self/fd/{descriptor}").into()
}

/// Closes the descriptors beyond the standard three that this process inherited, but for `kept`.
pub fn close_inherited(kept: &[RawFd]) {
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|it| *it > STDERR_FILENO && !kept.contains(it)) {
        // SAFETY: all that this process opens is marked close-on-exec, so nothing owns this one.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == 0 {
                libc::close(descriptor);
            }
        }
    }
}

/// Leaves all that was inherited to the command, which has started. Only stderr is still needed.
pub fn hand_over(command: u32, is_rank: bool) -> Option<StderrPipe> {
    // A launcher kills the job when a rank's socket closes early, and would not wait for its status.
    let launcher = std::env::var("PMI_FD").ok().filter(|_| is_rank).and_then(|it| it.parse().ok());
    close_inherited(launcher.as_slice());
    let stderr = StderrPipe::find(command);
    for descriptor in [STDIN_FILENO, STDOUT_FILENO] {
        replace(descriptor, File::options().read(true).write(true).open("/dev/null").ok());
    }
    stderr
}

fn replace(descriptor: RawFd, with: Option<File>) {
    if let Some(file) = with {
        // SAFETY: both are open, and a standard descriptor may be pointed at anything.
        unsafe { libc::dup2(file.as_raw_fd(), descriptor) };
    }
}

fn file_of(process: impl std::fmt::Display, descriptor: RawFd) -> Option<Metadata> {
    fs::metadata(format!("/proc/{process}/fd/{descriptor}")).ok()
}

fn is_same(one: &Metadata, other: Option<Metadata>) -> bool {
    other.is_some_and(|other| (one.dev(), one.ino()) == (other.dev(), other.ino()))
}

/// Our stderr, where it is a pipe. It is held for our last words, unless the command closes it.
pub struct StderrPipe {
    command: u32,
    pipe: Metadata,
    /// Whether stdout was the same pipe, as after `2>&1 |`.
    was_stdout: bool,
    /// How many looks in a row found it closed.
    times_closed: u32,
    /// Once it is let go, a handle that is no end of the pipe, but can open one.
    handle: Option<File>,
}

impl StderrPipe {
    /// How often to [`look`](Self::look).
    pub const PERIOD: Duration = Duration::from_millis(100);
    /// Many programs close stderr just before they exit, and our last words must follow those.
    const LOOKS: u32 = 3;

    fn find(command: u32) -> Option<Self> {
        let pipe = file_of("self", STDERR_FILENO).filter(|file| file.file_type().is_fifo())?;
        // The `/proc` of another PID namespace has other ids.
        (Process::myself().ok()?.pid as u32 == std::process::id()).then_some(())?;
        let was_stdout = is_same(&pipe, file_of("self", STDOUT_FILENO));
        Some(Self { command, pipe, was_stdout, times_closed: 0, handle: None })
    }

    /// Lets go of it if the command has.
    pub fn look(&mut self) {
        if self.handle.is_some() {
            return;
        }
        self.times_closed = if self.is_closed() { self.times_closed + 1 } else { 0 };
        if self.times_closed == Self::LOOKS {
            let mut options = File::options();
            self.handle =
                options.read(true).custom_flags(libc::O_PATH).open(path_of(STDERR_FILENO)).ok();
            replace(STDERR_FILENO, File::options().write(true).open("/dev/null").ok());
        }
    }

    /// A script that only sends its errors to a log still gets our messages.
    fn is_closed(&self) -> bool {
        let [out, errors] = [STDOUT_FILENO, STDERR_FILENO].map(|it| file_of(self.command, it));
        let is_given_up = match errors {
            _ if is_same(&self.pipe, out) => false,
            errors if self.was_stdout => !is_same(&self.pipe, errors),
            errors => errors.is_none_or(|file| is_same(&file, fs::metadata("/dev/null").ok())),
        };
        // Descriptors also vanish from sight in a process that is exiting or is not ours to see.
        let is_running = || {
            fs::read_dir(format!("/proc/{}/fd", self.command)).ok()?;
            let flags = Process::new(self.command as i32).ok()?.stat().ok()?.flags;
            Some(flags & StatFlags::PF_EXITING.bits() == 0)
        };
        is_given_up && is_running() == Some(true)
    }

    /// Takes it back, if it was let go and still has a reader.
    pub fn take_back(self) {
        if let Some(handle) = self.handle {
            let path = path_of(handle.as_raw_fd());
            let mut options = File::options();
            replace(
                STDERR_FILENO,
                options.write(true).custom_flags(libc::O_NONBLOCK).open(path).ok(),
            );
        }
    }
}
