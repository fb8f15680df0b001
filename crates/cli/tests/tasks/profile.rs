//! `run --profile`, and the statistics that a program reads of itself.

use serde_json::{Value, json};

use crate::support::{Sandbox, calls, region, skip, succeed, text};
use crate::{NAP, SOURCE, number, run, scenarios, task_type};

#[test]
fn a_profile_has_the_statistics_and_nothing_in_time() {
    let sandbox = scenarios();
    run(&sandbox, &["--profile"], "tree", 10);
    let trace = sandbox.open("t.weft");
    let (tasks, branch) = (&trace.summary["tasks"], task_type(&trace.summary, "branch"));
    assert_eq!(
        [&tasks["count"], &tasks["max_depth"], &branch["completed"], &branch["yields"]],
        [2046, 10, 2046, 1022]
    );
    // A task has three events, and a join two.
    assert_eq!(
        [&trace.summary["events"], &region(&trace.summary, "branch")["calls"]],
        [3 * 2046 + 2 * 1023, 2046]
    );
    assert_eq!([&trace.summary["profile"], &trace.summary["complete"]], [true, true]);
    assert!(["span", "task", "link", "sync"].iter().all(|kind| trace.all(kind).is_empty()));

    let refusal = sandbox.weftline(&["summary", "t.weft", "--end", "1ms"]).output().unwrap();
    assert_eq!(refusal.status.code(), Some(1));
    assert!(text(&refusal.stderr).contains("without --profile"));
}

#[test]
fn a_profile_charges_a_task_only_while_it_runs() {
    let sandbox = scenarios();
    run(&sandbox, &["--profile"], "life", 0);
    let summary = sandbox.summary(&["t.weft"]);
    let mover = task_type(&summary, "mover");
    // Of its five naps it is eligible for three, waits for two, and runs in none.
    let (ran, queued) = (number(&mover["total_ns"]), number(&mover["queued_ns"]));
    assert!(
        queued >= 3 * NAP && ran + queued + 2 * NAP <= number(&summary["duration_ns"]),
        "{mover}"
    );
    assert_eq!(
        [calls(&summary, "outer"), calls(&summary, "inner"), number(&mover["yields"])],
        [1, 1, 2]
    );
    assert!(number(&region(&summary, "outer")["inclusive_ns"]) <= ran);
    assert_eq!([&summary["workers"], &summary["warnings"]], [&json!(2), &json!([])]);
}

#[test]
fn a_program_reads_its_own_statistics_in_both_modes() {
    let sandbox = scenarios();
    for options in [&[][..], &["--profile"]] {
        let read: Value = serde_json::from_str(&run(&sandbox, options, "live", 5000)).unwrap();
        // Four threads count 0 to 4 over and over.
        let level = json!([20_000, 0, 2, 4, 40_000, (2f64.sqrt() * 1e6).round() / 1e6]);
        assert_eq!([&read[0], &read[1], &read[3]], [&json!(4), &json!(vec![20_000; 5]), &level]);

        let summary = sandbox.summary(&["t.weft"]);
        let (own, stored) = (number(&read[2]), number(&region(&summary, "nap")["inclusive_ns"]));
        assert!(own >= NAP && own.abs_diff(stored) < stored / 100, "{own} {stored}");
        assert_eq!([calls(&summary, "work"), number(&summary["tasks"]["count"])], [20_000; 2]);
        let counter = &summary["counters"][0];
        assert_eq!(
            (&counter["samples"], &counter["total"], &counter["unit"]),
            (&json!(20_000), &json!(40_000.0), &json!("m"))
        );
        assert!((counter["stddev"].as_f64().unwrap() - 2f64.sqrt()).abs() < 1e-9);
    }
}

#[test]
fn a_profile_grows_neither_in_memory_nor_on_disk() {
    let sandbox = scenarios();
    let [short, long] = [1000, 1_000_000].map(|count| {
        let spool = format!("spool-{count}");
        let peak_kib =
            run(&sandbox, &["--profile", "--no-merge", "--spool", &spool], "peak", count);
        let du = text(&succeed(sandbox.command("du").args(["-sb", &spool])).stdout);
        [peak_kib, du].map(|text| text.split_whitespace().next().unwrap().parse::<u64>().unwrap())
    });
    // One byte a task would be 1,000 times as much.
    assert!(long[0] < short[0] + 900 && long[1] < short[1] + 1000, "{short:?} {long:?}");
}

#[test]
fn a_profile_outlives_sigkill_with_its_open_states() {
    let sandbox = scenarios();
    let mut command =
        sandbox.weftline(&["run", "--profile", "-o", "t.weft", "./app", "killed", "300"]);
    let status = command.output().unwrap().status;
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&status), Some(libc::SIGKILL));
    let summary = sandbox.summary(&["t.weft"]);
    assert_eq!((&summary["complete"], &summary["tasks"]["count"]), (&json!(false), &json!(300)));
    let last = region(&summary, "last");
    assert!(number(&last["inclusive_ns"]) >= NAP && number(&last["exclusive_ns"]) >= NAP);
}

#[test]
fn thread_sanitizer_sees_no_race_in_the_recorder() {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", SOURCE, &["-fsanitize=thread"]);
    if !sandbox.command("./app").args(["live", "0"]).output().unwrap().status.success() {
        return skip("ThreadSanitizer does not run here");
    }
    for options in [&[][..], &["--profile"]] {
        run(&sandbox, options, "live", 5000);
        assert_eq!(sandbox.summary(&["t.weft"])["tasks"]["count"], 20_000);
    }
}
