//! The program behaves as it would without us, whatever the machine lacks.

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};

use serde_json::{Value, json};

use crate::support::{self, Sandbox, WEFTLINE, calls, drainer_of, signal, succeed, text, warns};
use crate::{first_half, in_namespace, run, scenarios};

/// Checks that what was recorded and what was dropped add up to `spans`.
#[track_caller]
fn check_losses_are_counted(summary: &Value, spans: u64) {
    let dropped = summary["dropped_events"].as_u64().unwrap();
    assert!(dropped > 0 && warns(summary, "events were dropped"), "{summary}");
    assert_eq!(summary["complete"], false);
    // Where events were lost, one enter or leave may lack its partner.
    assert!((2 * calls(summary, "work") + dropped).abs_diff(2 * spans) <= 2, "{summary}");
}

#[test]
fn the_program_sees_no_difference() {
    let sandbox = scenarios();
    fs::write(sandbox.path("input"), "y").unwrap();
    for traps in ["", "trap '' PIPE HUP CHLD;"] {
        let [bare, recorded] = ["", "\"$0\" run --"].map(|prefix| {
            let script = format!("{traps} exec {prefix} ./app inspect 100000");
            let mut shell = sandbox.command("bash");
            shell.args(["-c", &script, WEFTLINE]).stdin(File::open(sandbox.path("input")).unwrap());
            text(&succeed(&mut shell).stdout)
        });
        assert!(
            bare.starts_with(&format!("errno {}, ", libc::EDOM)) && bare.ends_with("input y\n")
        );
        assert_eq!(recorded, bare);
    }
    assert_eq!(calls(&sandbox.summary(&[]), "work"), 100_000);
}

#[test]
fn the_status_is_the_commands() {
    let sandbox = Sandbox::new();
    let status = |command: &[&str]| {
        sandbox.weftline(&["run", "--"]).args(command).output().unwrap().status.code()
    };
    assert_eq!(status(&["./missing"]), Some(127));
    assert_eq!(status(&["/"]), Some(126));
    assert_eq!(sandbox.files(), [""; 0]);
    assert_eq!(status(&["sh", "-c", "exit 42"]), Some(42));
    let summary = sandbox.summary(&[]);
    assert!(summary["processes"] == 1 && summary["complete"] == true && !warns(&summary, ""));
}

#[test]
fn a_program_built_with_address_sanitizer_runs() {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "api/scenarios.c", &["-fsanitize=address"]);
    assert_eq!(sandbox.record(&["./app", "threads", "8"]).calls("work"), 88);
}

#[test]
fn an_interrupt_reaches_the_program_and_the_trace_is_written() {
    for (to_group, number) in [(true, libc::SIGINT), (false, libc::SIGTERM)] {
        let sandbox = scenarios();
        // A shell's background jobs inherit an ignored SIGINT.
        let mut command = sandbox.command("env");
        command.args(["--default-signal", WEFTLINE, "run", "./app", "halves", "1000"]);
        let mut child = first_half(&sandbox, command.process_group(0));
        signal(if to_group { -1 } else { 1 } * i64::from(child.id()), number);
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        let summary = sandbox.summary(&[]);
        assert_eq!((calls(&summary, "work"), &summary["complete"]), (1000, &json!(false)));
    }
}

#[test]
fn a_stuck_drainer_holds_a_thread_up_once() {
    let sandbox = scenarios();
    let mut child = first_half(&sandbox, &mut run(&sandbox, &[], "halves", 2_000_000));
    let drainer = drainer_of(&child);
    signal(drainer, libc::SIGSTOP);
    File::create(sandbox.path("go")).unwrap();
    support::wait_until(|| sandbox.path("over").exists());
    signal(drainer, libc::SIGCONT);
    assert!(child.wait().unwrap().success());
    check_losses_are_counted(&sandbox.summary(&[]), 4_000_000);
}

#[test]
fn max_size_stops_the_spool_and_counts_the_rest() {
    let sandbox = scenarios();
    succeed(&mut run(&sandbox, &["--max-size", "1M"], "plain", 1_000_000));
    let summary = sandbox.summary(&[]);
    check_losses_are_counted(&summary, 1_000_000);
    assert!((100_000..=(1 << 20) / 8).contains(&calls(&summary, "work")));
    assert!(summary["complete"] == false && warns(&summary, "--max-size"));
    assert!(!warns(&summary, "doctor"));
}

#[test]
fn a_limit_on_file_sizes_raises_no_signal() {
    let sandbox = scenarios();
    // In KiB: no room for one chunk, and room for a few.
    for limit in [100, 1000] {
        let script = format!("ulimit -f {limit}; exec \"$0\" run -o t.weft -- ./app plain 1000000");
        succeed(sandbox.command("bash").args(["-c", &script, WEFTLINE]));
        check_losses_are_counted(&sandbox.summary(&["t.weft"]), 1_000_000);
    }
}

/// Runs a script in which the folder `small` is a file system of its own. `$0` is `weftline`.
fn with_small_disk(sandbox: &Sandbox, options: &str, script: &str) -> Option<String> {
    fs::create_dir_all(sandbox.path("small")).unwrap();
    in_namespace(sandbox, &format!("mount -t tmpfs -o {options} none small; {script}"))
}

#[test]
fn a_full_disk_costs_events_and_nothing_else() {
    let sandbox = scenarios();
    let script =
        "\"$0\" run -o small/t.weft -- ./app plain 2000000; \"$0\" recover small -o t.weft";
    let Some(said) = with_small_disk(&sandbox, "size=2m", script) else { return };
    assert!(said.contains("No space left") && said.contains("weftline recover"), "{said}");
    let summary = sandbox.summary(&["t.weft"]);
    check_losses_are_counted(&summary, 2_000_000);
    assert!(summary["complete"] == false && calls(&summary, "work") > 200_000);
}

#[test]
fn an_unwritable_folder_loses_nothing() {
    let sandbox = scenarios();
    fs::create_dir(sandbox.path("temporary")).unwrap();
    let mut command = sandbox.weftline(&["run", "-o", "app/t.weft", "./app", "plain", "10"]);
    let said = text(&succeed(command.env("TMPDIR", sandbox.path("temporary"))).stderr);
    assert!(
        said.contains("cannot keep the spool in app") && said.contains("weftline recover"),
        "{said}"
    );
    succeed(&mut sandbox.weftline(&["recover", "temporary", "-o", "t.weft"]));
    assert_eq!(calls(&sandbox.summary(&[]), "work"), 10);

    let said = text(&succeed(command.env("TMPDIR", sandbox.path("app"))).stderr);
    assert!(said.contains("runs without being recorded"), "{said}");
}
