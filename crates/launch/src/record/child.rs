//! Runs the command so that its signals and its exit status are what they would be without us.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_int};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::descriptors::StderrPipe;
use super::orphans::Orphans;
use super::relay::Relay;
use super::signals::{self, change_mask, is_ignored, set_of};
use super::strays::Strays;

/// How long processes get to end after the command has.
pub const STRAGGLERS: Duration = Duration::from_secs(1);
/// Signals that ask the run to stop.
const STOPPING: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
/// Signals that suspend a job.
pub(super) const SUSPENDING: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// Runs before Rust's runtime ignores SIGPIPE, and opens the standard descriptors that are closed.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_START: extern "C" fn() = {
    extern "C" fn note() {
        PIPE_WAS_IGNORED.store(is_ignored(libc::SIGPIPE), Ordering::Relaxed);
        for (descriptor, was_closed) in (0..).zip(&WAS_CLOSED) {
            // SAFETY: the call takes no memory.
            was_closed
                .store(unsafe { libc::fcntl(descriptor, libc::F_GETFD) } < 0, Ordering::Relaxed);
        }
    }
    note
};

/// Keeps signals from ending this process, which must have one thread.
pub struct Signals {
    mask_before: libc::sigset_t,
    ignored_before: [(c_int, bool); 2],
}

pub struct Ended {
    pub status: ExitStatus,
    /// The signal that asked the run to stop, if one did.
    pub stopped_by: Option<c_int>,
}

impl Signals {
    pub fn hold() -> Self {
        let ignored_before = [
            (libc::SIGCHLD, is_ignored(libc::SIGCHLD)),
            (libc::SIGPIPE, PIPE_WAS_IGNORED.load(Ordering::Relaxed)),
        ];
        // SAFETY: the default action needs no handler. With it, children can be waited for.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        // With SIGXFSZ blocked, a write past the limit on file sizes fails as on a full disk.
        Self { mask_before: change_mask(libc::SIG_BLOCK, &signals::all()), ignored_before }
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let (mask, ignored) = (self.mask_before, self.ignored_before);
        // SAFETY: the closure makes only calls that are safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                for (signal, _) in ignored.into_iter().filter(|&(_, ignored)| ignored) {
                    libc::signal(signal, libc::SIG_IGN);
                }
                for (descriptor, was_closed) in (0..).zip(&WAS_CLOSED) {
                    if was_closed.load(Ordering::Relaxed) {
                        libc::close(descriptor);
                    }
                }
                change_mask(libc::SIG_SETMASK, &mask);
                Ok(())
            })
        };
        command.spawn()
    }

    /// Waits for the command to end. Meanwhile it gets our signals, and we stop when it does.
    pub fn wait(
        &self,
        child: Child,
        mut relay: Relay,
        mut stderr: Option<StderrPipe>,
        mut strays: Option<Strays>,
    ) -> Ended {
        let (child, mut stopped_by, mut looked) = (child.id() as libc::pid_t, None, Instant::now());
        loop {
            let limits =
                [stderr.as_ref().map(|_| StderrPipe::PERIOD), strays.as_mut().map(Strays::look)];
            let came = relay.step(child, limits.into_iter().flatten().min());
            stopped_by = came.into_iter().rfind(asks_to_stop).or(stopped_by);
            // A SIGCONT that is still held would end the stop.
            let flags = if relay.is_settled() { libc::WUNTRACED } else { 0 };
            while let Some((pid, status)) = reap(flags) {
                match status.stopped_signal() {
                    _ if pid != child => {}
                    Some(signal) => relay.stop_like(child, signal),
                    None => {
                        stderr.into_iter().for_each(StderrPipe::take_back);
                        return Ended { status, stopped_by: stopped_by.or(self.take_pending()) };
                    }
                }
            }
            if looked.elapsed() >= StderrPipe::PERIOD {
                stderr.iter_mut().for_each(StderrPipe::look);
                looked = Instant::now();
            }
        }
    }

    /// Gives the processes that outlive the command a moment, and names those that are left.
    pub fn wait_for_orphans(&self, orphans: &Orphans) -> BTreeSet<String> {
        let began = Instant::now();
        loop {
            while reap(0).is_some() {}
            let (names, rest) = (orphans.names(), STRAGGLERS.checked_sub(began.elapsed()));
            if names.is_empty() || rest.is_none() {
                return names;
            }
            if signals::next(rest).is_some_and(|info| asks_to_stop(&info.si_signo)) {
                return names;
            }
        }
    }

    /// Takes the signals that have come, and returns one that asked to stop.
    fn take_pending(&self) -> Option<c_int> {
        signals::pending().map(|info| info.si_signo).filter(asks_to_stop).last()
    }

    /// Lets a further Ctrl-C end us, and Ctrl-Z stop us. The spool is whole by then.
    pub fn release(&self) {
        self.take_pending();
        change_mask(libc::SIG_UNBLOCK, &set_of(SUSPENDING.into_iter().chain([libc::SIGINT])));
    }
}

fn asks_to_stop(signal: &c_int) -> bool {
    STOPPING.contains(signal) && !is_ignored(*signal)
}

/// Collects a child that has ended, if one has. `flags` are those of `waitpid`.
fn reap(flags: c_int) -> Option<(libc::pid_t, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `status` is writable.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | flags) };
    (pid > 0).then(|| (pid, ExitStatus::from_raw(status)))
}

pub fn signal_name(signal: c_int) -> String {
    // SAFETY: the call returns a C string, which is copied before any other call.
    let name = unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy();
    format!("signal {signal} ({name})")
}

/// The status as a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// Dies of the signal that the child died of, if any, and otherwise returns its exit code. A shell
/// stops a loop, and a launcher reports a crash, only for a process that a signal ended.
pub fn end_like(status: ExitStatus) -> u8 {
    if let Some(signal) = status.signal() {
        // SAFETY: the call takes no memory. A core dump of ours could replace the program's.
        unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0, 0, 0, 0) };
        signals::suffer(signal);
    }
    exit_code(status)
}
