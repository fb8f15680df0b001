//! Tells whether a signal was sent to `run` alone, which the kernel does not say.
//!
//! The witness is a second child of `run`, which is signalled whenever the command is. It shares the
//! process group of `run`, and a further one has its own if the command has left that. Its command line
//! holds the command's words and not the name `weftline`, so `pkill` takes it for the command too.
//! So a signal that reaches both it and `run` has reached the command already.
//!
//! Nobody can pass SIGKILL on. So the witness in the group of `run` sends a last word to the other one
//! if it outlives `run`. Where none comes, the whole group was killed, and the other kills the command's.

use std::ffi::{OsString, c_int};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::descriptors::close_inherited;
use super::signals::{self, sender, state_of};

/// How long an answer may take. A witness that is stopped gives none.
const PATIENCE: Duration = Duration::from_secs(1);
/// How often a stopped command is looked at.
const PERIOD: Duration = Duration::from_millis(100);
/// The witness sends a byte for each signal, which is its number, and this one to end an answer.
const END: u8 = 0;

/// Holds the id of `run`, and after a space that of a group which is to share the fate of its group.
const VARIABLE: &str = "WEFTLINE_WITNESS";

/// Which process group a witness is in.
pub enum Place {
    /// That of `run`.
    Inside,
    /// One of its own. The command leads `group`, and without `run` would have led the job's.
    Apart { group: Option<libc::pid_t> },
}

pub struct Witness {
    process: Child,
    socket: UnixStream,
    /// How many questions it has yet to answer.
    questions: u32,
}

impl Witness {
    /// Every signal must be blocked, which the witness inherits. `peer` leads to the other witness.
    pub fn start(words: &[OsString], place: Place, peer: UnixStream) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(PATIENCE))?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg0("signal").args(["witness", "--"]).args(words).env_remove("LD_PRELOAD");
        let (run, is_apart) = (std::process::id(), matches!(place, Place::Apart { .. }));
        match place {
            Place::Inside => command.env(VARIABLE, run.to_string()),
            Place::Apart { group } => {
                command.process_group(0).env(VARIABLE, format!("{run} {}", group.unwrap_or(0)))
            }
        };
        command.env(weftline_preload::OWN_PROCESS_VARIABLE, "1");
        command.stdin(OwnedFd::from(peer)).stdout(OwnedFd::from(theirs)).stderr(Stdio::null());
        // SAFETY: all calls are safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                // What came while it was still in our group has not reached the command.
                if is_apart {
                    signals::pending().for_each(drop);
                }
                // This signal also wakes a witness that is stopped.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGCONT, 0, 0, 0);
                if parent_id() == run { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
            })
        };
        Ok(Self { process: command.spawn()?, socket, questions: 0 })
    }

    pub fn id(&self) -> libc::pid_t {
        self.process.id() as _
    }

    /// The signals that have reached it since the last call.
    ///
    /// Until the next call, it continues this process whenever `stopped` is no longer stopped.
    pub fn ask(&mut self, stopped: Option<libc::pid_t>) -> Vec<c_int> {
        let (mut seen, mut byte) = (Vec::new(), [0]);
        // The kernel delivers the highest signal last, so the answer has all the others.
        if self.lives() && signals::queue(self.id(), libc::SIGRTMAX(), stopped.unwrap_or(0) as _) {
            self.questions += 1;
        }
        while self.questions > 0 && self.socket.read_exact(&mut byte).is_ok() {
            match byte {
                [END] => self.questions -= 1,
                [signal] => seen.push(signal.into()),
            }
        }
        seen
    }

    /// Continues it, since a SIGSTOP for the group may be followed by a SIGCONT for `run` alone.
    pub fn wake(&mut self) {
        if self.lives() && state_of(self.id()) == Some('T') {
            signals::queue(self.id(), libc::SIGCONT, 0);
        }
    }

    /// While this holds, its id is its own.
    pub fn lives(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if self.lives() && self.process.kill().is_ok() {
            let _ = self.process.wait();
        }
    }
}

/// The witness's `main`.
pub fn testify() -> io::Result<()> {
    // SAFETY: the name is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"signal witness".as_ptr(), 0, 0, 0) };
    close_inherited(&[]);
    let orders = std::env::var(VARIABLE).unwrap_or_default();
    let mut ids = orders.split(' ').flat_map(str::parse::<libc::pid_t>);
    let (run, group) = (ids.next().ok_or(io::ErrorKind::InvalidInput)?, ids.next());
    // An answer cannot be written once `run` is gone.
    let _ = answer(run);
    let mut peer = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    match group {
        None => peer.write_all(&[END])?,
        Some(group) => {
            peer.set_read_timeout(Some(PATIENCE))?;
            if group > 1 && peer.read(&mut [0])? == 0 {
                // SAFETY: the call takes no memory.
                unsafe { libc::kill(-group, libc::SIGKILL) };
            }
        }
    }
    Ok(())
}

/// Reports signals for as long as `run` lives.
fn answer(run: libc::pid_t) -> io::Result<()> {
    let (mut stopped, mut socket) = (None, io::stdout());
    while parent_id() as libc::pid_t == run {
        let byte = match signals::next(stopped.map(|_| PERIOD)) {
            None => {
                if stopped.is_some_and(|command| state_of(command) != Some('T')) {
                    signals::queue(run, libc::SIGCONT, 0);
                }
                continue;
            }
            Some(_) if parent_id() as libc::pid_t != run => break,
            Some(info) if sender(&info) != Some(run) => {
                // This makes `run` ask now, so that it never takes an old signal for a new one.
                signals::queue(run, libc::SIGRTMAX(), 0);
                info.si_signo as u8
            }
            Some(info) if info.si_signo == libc::SIGRTMAX() => {
                stopped = signals::value(&info).map(|it| it as libc::pid_t).filter(|&it| it != 0);
                END
            }
            Some(_) => continue,
        };
        socket.write_all(&[byte])?;
        socket.flush()?;
    }
    Ok(())
}
