//! The command gets the signals that it would get bare, each once.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Child;

use libc::{SIGCONT, SIGSTOP, SIGTERM, SIGTSTP};
use procfs::process::Process;

use crate::first_half;
use crate::support::{Sandbox, WEFTLINE, program, signal, succeed, text, wait_until};

/// `signals.c` under `run`, in a process group that `leader` leads.
struct Job {
    sandbox: Sandbox,
    leader: Child,
    run: i64,
    command: i64,
}

impl Job {
    fn start(before: &[&str], after: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        succeed(sandbox.command("gcc").arg(program("signals.c")).args(["-o", "app"]));
        let mut env = sandbox.command("env");
        env.arg("--default-signal").args(before).args([WEFTLINE, "run", "./app"]).args(after);
        // SAFETY: the calls are safe between fork and exec. `posix_spawn` leaves the C library's own
        // signals ignored, and `env` cannot undo that.
        unsafe {
            env.pre_exec(|| {
                for number in [32, 33] {
                    libc::syscall(libc::SYS_rt_sigaction, number, &[0u64; 4], 0, 8);
                }
                Ok(())
            })
        };
        let leader = first_half(&sandbox, env.process_group(0));
        let command = fs::read_to_string(sandbox.path("ready")).unwrap().parse().unwrap();
        Self { sandbox, leader, run: stat(command).ppid.into(), command }
    }

    fn log(&self) -> Vec<String> {
        fs::read_to_string(self.sandbox.path("log")).unwrap().lines().map(Into::into).collect()
    }

    fn children(&self) -> impl Iterator<Item = procfs::process::Stat> {
        let all = procfs::process::all_processes().unwrap().flatten().flat_map(|it| it.stat());
        all.filter(|it| i64::from(it.ppid) == self.run)
    }

    /// Waits until `run` has noticed which process group the command is in.
    fn wait_for_witness(&self) {
        let is_apart = |group| group != stat(self.run).pgrp;
        let apart = is_apart(stat(self.command).pgrp);
        let is_ready =
            |it: procfs::process::Stat| it.comm == "signal witness" && is_apart(it.pgrp) == apart;
        wait_until(|| self.children().any(is_ready));
    }

    /// Sends a signal, and waits for the command to get one.
    fn send(&self, to: i64, number: i32) {
        let before = self.log().len();
        signal(to, number);
        wait_until(|| self.log().len() > before);
    }

    /// Signals are passed on in order, so any that `run` still holds come before this last one.
    fn finish(mut self) -> Vec<String> {
        signal(self.run, libc::SIGRTMAX());
        self.leader.wait().unwrap();
        self.log()
    }
}

fn stat(pid: i64) -> procfs::process::Stat {
    Process::new(pid as i32).unwrap().stat().unwrap()
}

fn lines(signals: &[i32]) -> Vec<String> {
    signals.iter().map(|number| format!("{number} 0")).collect()
}

#[test]
fn every_signal_arrives_once_whether_sent_to_run_or_to_the_group() {
    let uncaught = [libc::SIGKILL, SIGSTOP, SIGTSTP];
    let mut all = Vec::from_iter((1..32).filter(|it| !uncaught.contains(it)));
    all.push(libc::SIGRTMIN());
    for sign in [1, -1] {
        let job = Job::start(&[], &[]);
        all.iter().for_each(|&number| job.send(sign * job.run, number));
        assert_eq!(job.finish(), lines(&all));
    }
}

#[test]
fn a_signal_for_every_process_arrives_once_in_either_order() {
    for (is_reversed, words) in
        [(false, &[][..]), (true, &[]), (false, &["lead"]), (true, &["lead"])]
    {
        let job = Job::start(&[], words);
        job.wait_for_witness();
        let children = job.children().map(|it| it.pid.into());
        let mut all: Vec<i64> = [job.run].into_iter().chain(children).collect();
        if is_reversed {
            all.reverse();
        }
        all.into_iter().for_each(|pid| signal(pid, SIGTERM));
        assert_eq!(job.finish(), lines(&[SIGTERM]));
    }
}

#[test]
fn a_signal_by_the_command_line_arrives_once() {
    let word = format!("word-{}", std::process::id());
    for pattern in [format!("app {word}"), format!("run ./app {word}")] {
        let job = Job::start(&[], &[&word]);
        job.wait_for_witness();
        succeed(job.sandbox.command("pkill").args(["-f", &pattern]));
        assert_eq!(job.finish(), lines(&[SIGTERM]), "{pattern}");
    }
}

#[test]
fn timeout_signals_its_child_and_then_the_group() {
    for words in [&[][..], &["lead"]] {
        let job = Job::start(&["timeout", "200"], words);
        job.send(job.leader.id().into(), libc::SIGALRM);
        let log = job.finish();
        let count = log.iter().filter(|line| **line == lines(&[SIGTERM])[0]).count();
        assert_eq!(count, 1, "{log:?}");
    }
}

#[test]
fn real_time_signals_keep_their_number_and_their_values() {
    let (job, number) = (Job::start(&[], &[]), libc::SIGRTMIN());
    (0..5).for_each(|_| signal(-job.run, number));
    wait_until(|| job.log().len() == 5);
    (0..3).for_each(|_| signal(job.run, number));
    assert_eq!(job.finish(), lines(&[number; 8]));

    let job = Job::start(&[], &[]);
    // SAFETY: the value is only copied.
    unsafe { libc::sigqueue(job.run as _, number, libc::sigval { sival_ptr: 7 as _ }) };
    assert_eq!(job.finish(), [format!("{number} 7")]);
}

#[test]
fn a_command_that_makes_itself_a_group_leader_still_gets_the_groups() {
    let job = Job::start(&[], &["lead"]);
    job.send(-job.run, SIGTERM);
    job.wait_for_witness();
    job.send(-job.run, SIGTERM);
    assert_eq!(job.finish(), lines(&[SIGTERM; 2]));
}

#[test]
fn sigkill_for_the_group_reaches_a_command_that_would_have_led_it() {
    let has_ended =
        |pid| Process::new(pid).and_then(|it| it.stat()).map_or(true, |it| it.state == 'Z');
    for is_for_group in [true, false] {
        let mut job = Job::start(&[], &["lead"]);
        job.wait_for_witness();
        let witnesses = job.children().filter(|it| it.comm == "signal witness");
        let witnesses = Vec::from_iter(witnesses.map(|it| it.pid));
        signal(if is_for_group { -job.run } else { job.run }, libc::SIGKILL);
        job.leader.wait().unwrap();
        wait_until(|| witnesses.iter().all(|&it| has_ended(it)));
        if !is_for_group {
            job.send(job.command, SIGTERM);
            signal(job.command, libc::SIGRTMAX());
        }
        wait_until(|| has_ended(job.command as i32));
    }
}

#[test]
fn signals_that_come_apart_from_a_busy_sender_do_not_merge() {
    let job = Job::start(&[], &[]);
    // Each is sent once `run` has taken the one before.
    let script = "import os, sys, time
for _ in range(3):
    os.kill(int(sys.argv[1]), 15)
    end = time.time() + 0.05
    while time.time() < end or 'ShdPnd:\t' + 16 * '0' not in open(f'/proc/{sys.argv[1]}/status').read(): pass";
    succeed(job.sandbox.command("python3").args(["-c", script, &job.run.to_string()]));
    assert_eq!(job.finish(), lines(&[SIGTERM; 3]));
}

#[test]
fn the_c_librarys_own_signals_end_the_command_and_leave_a_trace() {
    for (number, sign) in [(32, 1), (33, -1)] {
        let mut job = Job::start(&[], &[]);
        signal(sign * job.run, number);
        assert_eq!(job.leader.wait().unwrap().signal(), Some(number));
        assert_eq!(job.sandbox.summary(&[])["complete"], false);
    }
}

#[test]
fn a_command_that_has_left_the_group_of_a_script_gets_none_of_that_groups() {
    let script = r#"trap 'kill -USR2 0; : >sent' USR1; trap : USR2 TERM; "$@" & while kill -0 $!; do wait; done"#;
    for is_noticed in [false, true] {
        let job = Job::start(&["sh", "-c", script, "sh"], &["lead"]);
        if is_noticed {
            job.wait_for_witness();
        }
        signal(-i64::from(job.leader.id()), SIGTERM);
        signal(job.leader.id().into(), libc::SIGUSR1);
        wait_until(|| job.sandbox.path("sent").exists());
        job.send(job.run, libc::SIGHUP);
        assert_eq!(job.finish(), lines(&[libc::SIGHUP]));
    }
}

#[test]
fn a_command_that_would_lead_its_group_reaches_its_children_and_the_terminal() {
    let script = r#"import os, pty, signal, sys, time
def under_terminal(words, typed):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp(words[0], words)
    seen = b""
    try:
        while part := os.read(terminal, 99):
            seen += part
            if b"ready" in seen and typed:
                typed = os.write(terminal, typed) and None
    except OSError:
        os.waitpid(pid, 0)
    print([line for line in seen.decode().split() if "=" in line])
run = [sys.argv[1], "run", "--"]
under_terminal(run + ["timeout", "20", "sh", "-c", "echo ready; read it; echo read=$it"], b"this\n")
under_terminal(run + ["bash", "-c", "trap : TERM; sleep 20 & sleep 1; kill -- -$$; wait $!; echo child=$?"], None)
child = "trap 'echo interrupted=yes; exit' INT; echo ready; sleep 20; echo survived=yes"
under_terminal(run + ["perl", "-e", "setpgrp; system(@ARGV)", "sh", "-c", child], b"\x03")"#;
    let output = succeed(Sandbox::new().command("env").args([
        "--default-signal",
        "python3",
        "-c",
        script,
        WEFTLINE,
    ]));
    let seen = text(&output.stdout).replace("^C", "");
    assert_eq!(seen, "['read=this']\n['child=143']\n['interrupted=yes']\n");
}

#[test]
fn run_stops_and_goes_on_with_its_command() {
    let job = Job::start(&[], &[]);
    let (run, group, command) = (job.run, -job.run, job.command);
    let ways = [(group, SIGTSTP, group), (run, SIGTSTP, run), (command, SIGSTOP, command)];
    for (stopped, number, continued) in ways.into_iter().chain([(group, SIGSTOP, group)]) {
        signal(stopped, number);
        wait_until(|| [run, command].map(|pid| stat(pid).state) == ['T'; 2]);
        job.send(continued, SIGCONT);
        wait_until(|| [run, command].map(|pid| stat(pid).state) == ['S'; 2]);
    }
    assert_eq!(job.finish(), lines(&[SIGCONT; 4]));
}
