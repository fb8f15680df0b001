//! `run` stands in for its command: it ends the same way, holds nothing that the command closes, and
//! knows what outlives it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use crate::support::{Sandbox, WEFTLINE, signal, succeed, text, wait_until, warns};
use crate::{first_half, in_namespace, scenarios};

/// Ends when `go` exists, and fails if that takes a minute.
const WAIT: &str = "timeout 60 sh -c 'until [ -e go ]; do sleep 0.05; done'";

#[test]
fn ctrl_c_stops_a_loop_of_runs() {
    let sandbox = scenarios();
    let script = "for i in 1 2; do \"$0\" run ./app halves 1; touch go; done";
    let mut shell = sandbox.command("env");
    shell.args(["--default-signal", "bash", "-c", script, WEFTLINE]).process_group(0);
    let mut shell = first_half(&sandbox, &mut shell);
    signal(-i64::from(shell.id()), libc::SIGINT);
    assert_eq!(shell.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_eq!(sandbox.files(), ["app", "app.weft", "ready"]);
}

#[test]
fn a_descriptor_that_the_command_closes_is_seen_to_close() {
    for (outside, inside) in [
        ("", ">&-"),
        ("7>&1 >/dev/null", "7>&-"),
        ("2>&1", ">log 2>&1"),
        ("2>&1 >/dev/null", "2>&-"),
    ] {
        let (sandbox, script) = (Sandbox::new(), format!("exec {inside}; {WAIT}"));
        let mut shell = sandbox.command("sh");
        shell.args(["-c", &format!("exec \"$0\" run sh -c \"$1\" {outside}"), WEFTLINE, &script]);
        let mut run = shell.stdout(Stdio::piped()).spawn().unwrap();
        run.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
        File::create(sandbox.path("go")).unwrap();
        assert!(run.wait().unwrap().success(), "{outside}");
    }

    let (sandbox, script) = (Sandbox::new(), format!("exec <&-; {WAIT}"));
    let mut run =
        sandbox.weftline(&["run", "sh", "-c", &script]).stdin(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds.
    run.stdin.take().unwrap().write_all(&vec![0; 4 << 20]).unwrap_err();
    File::create(sandbox.path("go")).unwrap();
    assert!(run.wait().unwrap().success());
}

#[test]
fn a_command_that_logs_its_errors_still_lets_us_speak() {
    let output = succeed(&mut Sandbox::new().weftline(&["run", "sh", "-c", "exec 2>log; sleep 1"]));
    assert!(text(&output.stderr).contains("wrote"));
}

#[test]
fn a_descriptor_that_was_closed_stays_closed() {
    let script = "\"$0\" run test ! -e /proc/self/fd/0 <&-";
    succeed(Sandbox::new().command("sh").args(["-c", script, WEFTLINE]));
}

#[test]
fn a_process_that_outlives_the_command_is_recorded_or_missed() {
    let sandbox = scenarios();
    let trace = sandbox.record(&["sh", "-c", "./app plain 1; (sleep 0.2; ./app plain 2) &"]);
    // On a busy machine, the second may be too late.
    assert!(trace.calls("work") == 3 || trace.summary["complete"] == false);

    let daemon = "./app plain 1; setsid sleep 100 >/dev/null 2>&1 & echo $! >pid";
    let trace = sandbox.record(&["sh", "-c", daemon]);
    signal(fs::read_to_string(sandbox.path("pid")).unwrap().trim().parse().unwrap(), libc::SIGKILL);
    assert_eq!((trace.calls("work"), &trace.summary["complete"]), (1, &false.into()));
    assert!(warns(&trace.summary, "outlived the command: sleep"));
}

#[test]
fn an_orphan_that_has_ended_is_not_left_a_zombie() {
    let (sandbox, script) =
        (Sandbox::new(), format!("(sleep 0.1 & echo $! >new); mv new pid; {WAIT}"));
    let mut run = sandbox.weftline(&["run", "sh", "-c", &script]).spawn().unwrap();
    wait_until(|| sandbox.path("pid").exists());
    let pid = fs::read_to_string(sandbox.path("pid")).unwrap();
    wait_until(|| !fs::exists(format!("/proc/{}", pid.trim())).unwrap());
    File::create(sandbox.path("go")).unwrap();
    assert!(run.wait().unwrap().success());
    assert_eq!(sandbox.summary(&[])["complete"], true);
}

#[test]
fn a_process_that_cannot_reach_the_buffers_is_missed() {
    let sandbox = scenarios();
    let script =
        "\"$0\" run -o t.weft sh -c './app plain 1; mount -t tmpfs none /dev/shm; ./app plain 2'";
    if in_namespace(&sandbox, script).is_some() {
        let trace = sandbox.open("t.weft");
        assert_eq!((trace.calls("work"), &trace.summary["complete"]), (1, &false.into()));
        assert!(warns(&trace.summary, "could not reach the buffers"));
    }
}
