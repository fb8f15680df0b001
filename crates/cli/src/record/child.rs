//! Runs the command so that its signals and its exit status are what they would be without us.

use std::ffi::{CStr, c_int};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

/// Signals that ask the run to stop.
const STOPPING: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
/// Signals that batch systems warn a job with.
const WARNING: [c_int; 4] = [libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGURG];

static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Runs before Rust's runtime ignores SIGPIPE.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_PIPE: extern "C" fn() = {
    extern "C" fn note() {
        PIPE_WAS_IGNORED.store(is_ignored(libc::SIGPIPE), Ordering::Relaxed);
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
    /// The signal that stopped the run, if one did.
    pub signal: Option<c_int>,
}

impl Signals {
    pub fn hold() -> Self {
        let ignored_before = [
            (libc::SIGCHLD, is_ignored(libc::SIGCHLD)),
            (libc::SIGPIPE, PIPE_WAS_IGNORED.load(Ordering::Relaxed)),
        ];
        // SAFETY: the default action needs no handler. With it, children can be waited for.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        let awaited = set_of(STOPPING.into_iter().chain(WARNING).chain([libc::SIGCHLD]));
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
                change_mask(libc::SIG_SETMASK, &mask);
                Ok(())
            })
        };
        command.spawn()
    }

    /// Passes on the signals that were sent to us alone. A terminal and a launcher send theirs to
    /// the whole process group, so the child has those already.
    pub fn wait(&self, mut child: Child, under_launcher: bool) -> io::Result<Ended> {
        let mut stopped_by = None;
        loop {
            if let Some(status) = child.try_wait()? {
                stopped_by = stopped_by.or(self.take_pending());
                // A launcher reports a rank's signal itself, and the trace names the rank.
                return Ok(Ended {
                    status,
                    signal: stopped_by.or(status.signal()).filter(|_| !under_launcher),
                });
            }
            // SAFETY: all-zero is a valid `siginfo_t`, and the sender's id is read only from
            // signals that a process sent. The child is not reaped, so its id is still its own.
            unsafe {
                let mut info: libc::siginfo_t = std::mem::zeroed();
                let signal = libc::sigwaitinfo(&self.awaited, &mut info);
                if signal < 0 || signal == libc::SIGCHLD {
                    continue;
                }
                if STOPPING.contains(&signal) && !is_ignored(signal) {
                    stopped_by = Some(signal);
                }
                let from = |pid| info.si_pid() == pid;
                let from_process = info.si_code <= 0;
                let child = child.id() as libc::pid_t;
                if from_process && !from(child) && !(under_launcher && from(libc::getppid())) {
                    libc::kill(child, signal);
                }
            }
        }
    }

    /// Takes the signals that have come, and returns one that asked to stop.
    fn take_pending(&self) -> Option<c_int> {
        let now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the set and the time are valid, and no details are asked for.
        let next = || unsafe { libc::sigtimedwait(&self.awaited, std::ptr::null_mut(), &now) };
        let pending = std::iter::repeat_with(next).take_while(|&signal| signal > 0);
        pending.filter(|signal| STOPPING.contains(signal) && !is_ignored(*signal)).last()
    }

    /// Lets a further Ctrl-C end us. The spool is whole by then.
    pub fn release(&self) {
        self.take_pending();
        change_mask(libc::SIG_UNBLOCK, &set_of([libc::SIGINT]));
    }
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

/// Dies of the signal that the child died of, if any, so that a launcher sees what happened.
pub fn die_like(status: ExitStatus) {
    if let Some(signal) = status.signal() {
        // SAFETY: none of these calls takes memory but the limit, which is valid.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(signal, libc::SIG_DFL);
            change_mask(libc::SIG_UNBLOCK, &set_of([signal]));
            libc::raise(signal);
        }
    }
}
