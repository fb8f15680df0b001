//! Passes on to the command the signals that reached `run` and did not reach the command.

use std::ffi::{CString, OsString, c_int};
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::process::Command;
use std::time::{Duration, Instant};

use libc::{pid_t, siginfo_t};
use weftline_preload::loadable::{self, Program, ShortPath};

use super::child::SUSPENDING;
use super::signals::{self, sender, state_of};
use super::terminal::Terminal;
use super::witness::{Place, Witness};

/// How far apart one signal may reach `run` and the witness. `timeout` signals its child and then
/// the group, and a batch system signals one process after another.
const GRACE: Duration = Duration::from_millis(100);
/// The same while the sender wants a processor, since it may have been interrupted halfway.
const LONG_GRACE: Duration = Duration::from_millis(500);
/// The longest time between two looks at the command's process group.
const LONGEST_LOOK: Duration = Duration::from_secs(1);

struct Held {
    info: siginfo_t,
    since: Instant,
    /// How long it waits at least. Signals that come apart are passed on as far apart, or they would merge.
    delay: Duration,
    /// Whether it was sent to a group that the command would have led.
    is_for_group: bool,
}

impl Held {
    fn is_due(&self) -> bool {
        let is_sending = || sender(&self.info).and_then(state_of) == Some('R');
        self.since.elapsed() >= LONG_GRACE || (self.since.elapsed() >= self.delay && !is_sending())
    }

    /// The time until it may be due.
    fn rest(&self) -> Duration {
        let waited = self.since.elapsed();
        self.delay.checked_sub(waited).unwrap_or(LONG_GRACE.saturating_sub(waited))
    }
}

struct Witnessed {
    signal: c_int,
    since: Instant,
    /// Whether it is the witness in our process group that got it.
    is_inside: bool,
}

pub struct Relay {
    /// The witness in our process group. Without one, every signal that a process sends is passed on.
    inside: Option<Witness>,
    /// One in a group of its own, once the command has left ours.
    apart: Option<Witness>,
    /// What will lead from that one to the first.
    peer: Option<UnixStream>,
    terminal: Terminal,
    /// The command's words, for the witnesses.
    words: Vec<OsString>,
    began: Instant,
    /// Signals that have reached `run`, and so far not the witness.
    held: Vec<Held>,
    /// Signals that have reached a witness, and so far not `run`.
    witnessed: Vec<Witnessed>,
    /// Signals from before the command started.
    early: Vec<siginfo_t>,
}

impl Relay {
    /// Call it just before the command starts.
    pub fn start(command: &Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words = Vec::from_iter(words.map(OsString::from));
        let (own, peer) = UnixStream::pair().ok().unzip();
        let mut inside = own.and_then(|own| Witness::start(&words, Place::Inside, own).ok());
        let mut early = Vec::from_iter(signals::pending());
        if early.iter().any(|info| info.si_signo != libc::SIGCHLD) {
            inside.iter_mut().for_each(|witness| drop(witness.ask(None)));
            early.extend(signals::pending());
        }
        let (held, witnessed) = (Vec::new(), Vec::new());
        Self {
            inside,
            apart: None,
            peer,
            terminal: Terminal::default(),
            words,
            began: Instant::now(),
            held,
            witnessed,
            early,
        }
    }

    /// Waits for signals, passes on those that are due, and returns the numbers of the new ones.
    /// The command must not have been reaped.
    pub fn step(&mut self, command: pid_t, limit: Option<Duration>) -> Vec<c_int> {
        let [inside, apart] = [&self.inside, &self.apart].map(|it| it.as_ref().map(Witness::id));
        let ours = [Some(command), Some(std::process::id() as pid_t), inside, apart];
        let is_for_command = |info: &siginfo_t| match sender(info) {
            None => info.si_signo != libc::SIGCHLD,
            sender => !ours.contains(&sender),
        };
        if !self.early.is_empty() {
            let early = self.early.drain(..).filter(is_for_command);
            return early.inspect(|info| pass_on(info, command)).map(|it| it.si_signo).collect();
        }
        let is_waiting = !(self.held.is_empty() && self.witnessed.is_empty());
        // Nothing tells us when the command changes its group, which most do at once or never.
        let look = self
            .began
            .elapsed()
            .clamp(GRACE / 20, LONGEST_LOOK)
            .min(limit.unwrap_or(Duration::MAX));
        let rest = self.held.first().map_or(GRACE, Held::rest).min(GRACE / 4);
        let first = signals::next(Some(if is_waiting { rest } else { look }));
        if first.is_none() && !is_waiting {
            self.follow(command);
            return Vec::new();
        }
        let due = self.held.first().filter(|it| it.is_due()).map(|it| it.since);
        let now = Instant::now();
        self.hear(None);
        let mut new = Vec::from_iter(first.into_iter().chain(signals::pending()));
        new.retain(|info| {
            // What the command sends to its group is held too, to pair with the witness's.
            is_for_command(info) || sender(info) == Some(command)
        });
        let hold = |&info| Held { info, since: now, delay: GRACE, is_for_group: false };
        self.held.extend(new.iter().map(hold));

        let is_apart = is_apart(command);
        // A command that has left the group would still be in it if it had led it, as `run` does.
        let misses_group = is_apart && leads_group();
        let has_witness = if misses_group { apart.is_some() } else { inside.is_some() };
        let for_group =
            |signal| self.witnessed.iter().any(|it| it.is_inside && it.signal == signal);
        for held in self.held.iter_mut().filter(|it| misses_group && for_group(it.info.si_signo)) {
            held.is_for_group = true;
        }
        self.cancel_pairs(|witnessed, info| {
            !(is_apart && witnessed.is_inside && (misses_group || may_signal_both(info)))
        });
        // Of what a supervisor sends to its child and then to the group, a command that has left gets one.
        self.held.dedup_by(|later, earlier| {
            let signal = later.info.si_signo;
            signal == earlier.info.si_signo
                && !misses_group
                && self.witnessed.iter().any(|it| it.is_inside && it.signal == signal)
                && may_signal_both(&later.info)
        });
        self.witnessed.retain(|it| now.saturating_duration_since(it.since) < GRACE);
        for Held { info, is_for_group, .. } in
            self.held.extract_if(.., |it| !has_witness || Some(it.since) <= due)
        {
            let may_be_terminals = info.si_code == libc::SI_KERNEL && (is_apart || !has_witness);
            if is_for_command(&info) && (misses_group || !may_be_terminals) {
                pass_on(&info, if is_for_group { -command } else { command });
            }
        }
        let waited = due.map_or(GRACE, |since| (now - since).min(LONG_GRACE));
        self.held.iter_mut().for_each(|it| it.delay = it.delay.max(waited));
        if is_apart {
            self.terminal.lend(command);
        }
        new.iter().map(|info| info.si_signo).collect()
    }

    /// Whether every signal that has come is dealt with.
    pub fn is_settled(&self) -> bool {
        self.held.is_empty()
    }

    /// Stops as the command has, so that a shell sees the job stop. Returns when either goes on.
    pub fn stop_like(&mut self, command: pid_t, signal: c_int) {
        if self.terminal.lend(command) && [libc::SIGTTIN, libc::SIGTTOU].contains(&signal) {
            return;
        }
        self.hear(Some(command));
        // Stopping discards a pending SIGCONT, and going on a pending stop, so these will find no pair.
        self.witnessed.retain(|it| it.signal != libc::SIGCONT && !SUSPENDING.contains(&it.signal));
        signals::suffer(signal);
        self.witnessed.iter_mut().for_each(|it| it.since = Instant::now());
    }

    fn follow(&mut self, command: pid_t) {
        if !is_apart(command) {
            return;
        }
        self.terminal.lend(command);
        if let Some(peer) = self.peer.take() {
            let is_watched = leads_group() && self.inside.as_mut().is_some_and(Witness::lives);
            let place = Place::Apart { group: is_watched.then_some(command) };
            self.apart = Witness::start(&self.words, place, peer).ok();
        }
    }

    fn hear(&mut self, stopped: Option<pid_t>) {
        for (witness, is_inside) in [(&mut self.inside, true), (&mut self.apart, false)] {
            let Some(witness) = witness else { continue };
            witness.wake();
            let (seen, since) = (witness.ask(stopped).into_iter(), Instant::now());
            self.witnessed.extend(seen.map(|signal| Witnessed { signal, since, is_inside }));
        }
    }

    /// Drops the held signals that a witness `settles`: the command has had them, or would not have.
    /// Real-time signals queue, and so pair one to one. The kernel merges the others.
    fn cancel_pairs(&mut self, settles: impl Fn(&Witnessed, &siginfo_t) -> bool) {
        self.witnessed.retain(|seen| {
            let most = if seen.signal >= libc::SIGRTMIN() { 1 } else { usize::MAX };
            let is_pair =
                |it: &mut Held| it.info.si_signo == seen.signal && settles(seen, &it.info);
            self.held.extract_if(.., is_pair).take(most).count() == 0
        });
    }
}

/// A supervisor such as `timeout` signals its child and then the group, and the kernel merges the two.
/// A shell's `kill 0` is for the group alone.
fn may_signal_both(info: &siginfo_t) -> bool {
    let program = CString::new(format!("/proc/{}/exe", parent_id())).unwrap_or_default();
    let is_shell = |it: ShortPath| loadable::is_shell(Program::Path(it.get()));
    sender(info) == Some(parent_id() as pid_t)
        && !ShortPath::target_of(&program).is_some_and(is_shell)
}

fn leads_group() -> bool {
    // SAFETY: the call takes no memory.
    unsafe { libc::getpgrp() == std::process::id() as pid_t }
}

fn is_apart(command: pid_t) -> bool {
    // SAFETY: neither call takes memory.
    unsafe { libc::getpgrp() != libc::getpgid(command) }
}

/// A negative id is that of a group.
fn pass_on(info: &siginfo_t, command: pid_t) {
    match signals::value(info).filter(|_| command > 0) {
        Some(value) => _ = signals::queue(command, info.si_signo, value),
        // SAFETY: the call takes no memory.
        None => _ = unsafe { libc::kill(command, info.si_signo) },
    }
}
