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

/// How long processes get to end after the command has.
pub const STRAGGLERS: Duration = Duration::from_secs(1);
/// Signals that ask the run to stop.
const STOPPING: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
/// Signals that batch systems warn a job with.
const WARNING: [c_int; 5] =
    [libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGURG, libc::SIGXCPU];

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

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all-zero is a valid `sigaction`, which the call only writes.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: the set is initialised before signals are added.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Returns the mask from before.
fn change_mask(how: c_int, set: &libc::sigset_t) -> libc::sigset_t {
    let mut before = set_of([]);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(how, set, &mut before) };
    before
}

/// Keeps signals from ending this process, which must have one thread.
pub struct Signals {
    awaited: libc::sigset_t,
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
        let passed_on =
            STOPPING.into_iter().chain(WARNING).chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
        let awaited = set_of(passed_on.chain([libc::SIGCHLD]));
        let mask_before = change_mask(libc::SIG_BLOCK, &awaited);
        // A write past the limit on file sizes then fails, as on a full disk.
        change_mask(libc::SIG_BLOCK, &set_of([libc::SIGXFSZ]));
        Self { awaited, mask_before, ignored_before }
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

    /// Passes on the signals that were sent to us alone. A terminal sends its own to the whole
    /// process group, and so may our parent, so the child has those already.
    pub fn wait(
        &self,
        child: Child,
        parent_signals_group: bool,
        mut stderr: Option<StderrPipe>,
    ) -> Ended {
        let (child, mut stopped_by) = (child.id() as libc::pid_t, None);
        // A parent outside our PID namespace has the id 0, as has every other process there.
        let parent = Some(std::os::unix::process::parent_id() as libc::pid_t);
        let parent = parent.filter(|&parent| parent_signals_group && parent != 0);
        loop {
            if let Some((_, status)) = std::iter::from_fn(reap).find(|&(pid, _)| pid == child) {
                stderr.into_iter().for_each(StderrPipe::take_back);
                return Ended { status, stopped_by: stopped_by.or(self.take_pending()) };
            }
            let Some(info) = self.next(stderr.as_ref().map(|_| StderrPipe::PERIOD)) else {
                stderr.iter_mut().for_each(StderrPipe::look);
                continue;
            };
            stopped_by = Some(info.si_signo).filter(asks_to_stop).or(stopped_by);
            // SAFETY: the sender's id is read only from signals that a process sent. The child is
            // not reaped, so its id is still its own.
            unsafe {
                let sender = (info.si_code <= 0).then(|| info.si_pid());
                if sender.is_some_and(|sender| sender != child && Some(sender) != parent) {
                    libc::kill(child, info.si_signo);
                }
            }
        }
    }

    /// Gives the processes that outlive the command a moment, and names those that are left.
    pub fn wait_for_orphans(&self, orphans: &Orphans) -> BTreeSet<String> {
        let began = Instant::now();
        loop {
            while reap().is_some() {}
            let (names, rest) = (orphans.names(), STRAGGLERS.checked_sub(began.elapsed()));
            if names.is_empty() || rest.is_none() {
                return names;
            }
            if self.next(rest).is_some_and(|info| asks_to_stop(&info.si_signo)) {
                return names;
            }
        }
    }

    /// Waits for a signal.
    fn next(&self, limit: Option<Duration>) -> Option<libc::siginfo_t> {
        let limit = limit.map(|limit| libc::timespec {
            tv_sec: limit.as_secs() as _,
            tv_nsec: limit.subsec_nanos() as _,
        });
        let limit = limit.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: all-zero is a valid `siginfo_t`. The set is valid, and the time is valid or null.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            (libc::sigtimedwait(&self.awaited, &mut info, limit) > 0).then_some(info)
        }
    }

    /// Takes the signals that have come, and returns one that asked to stop.
    fn take_pending(&self) -> Option<c_int> {
        let pending = std::iter::from_fn(|| self.next(Some(Duration::ZERO)));
        pending.map(|info| info.si_signo).filter(asks_to_stop).last()
    }

    /// Lets a further Ctrl-C end us. The spool is whole by then.
    pub fn release(&self) {
        self.take_pending();
        change_mask(libc::SIG_UNBLOCK, &set_of([libc::SIGINT]));
    }
}

fn asks_to_stop(signal: &c_int) -> bool {
    STOPPING.contains(signal) && !is_ignored(*signal)
}

/// Collects a child that has ended, if one has.
fn reap() -> Option<(libc::pid_t, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `status` is writable.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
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
        // SAFETY: none of these calls takes memory.
        unsafe {
            // A core dump of ours could replace the program's.
            libc::prctl(libc::PR_SET_DUMPABLE, 0, 0, 0, 0);
            libc::signal(signal, libc::SIG_DFL);
            change_mask(libc::SIG_UNBLOCK, &set_of([signal]));
            libc::raise(signal);
        }
    }
    exit_code(status)
}
