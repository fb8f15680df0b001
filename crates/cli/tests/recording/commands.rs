//! The commands' own behaviour: names, filters and errors.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::scenarios;
use crate::support::{Sandbox, calls, number, region, succeed, text};

#[test]
fn the_demo_and_the_doctor_need_nothing_installed() {
    let sandbox = Sandbox::new();
    let bare = |arguments| text(&succeed(sandbox.weftline(arguments).env("PATH", "")).stdout);
    let printed = bare(&["demo", "--no-view"]);
    assert!(printed.starts_with("1 process") && printed.contains("ready tasks"), "{printed}");
    // A matrix of 10 tiles a side has 45 below its diagonal.
    let summary = sandbox.summary(&["demo.weft"]);
    assert_eq!(["factor", "solve", "integrate"].map(|name| calls(&summary, name)), [10, 45, 1]);

    let report = bare(&["doctor"]);
    assert!(report.starts_with("ok       recording"), "{report}");
    assert!(report.contains("missing  MPI") && report.contains("apt install mpich"), "{report}");
}

#[test]
fn default_names_carry_the_job_and_overwrite_nothing() {
    let sandbox = scenarios();
    for count in ["1", "2"] {
        succeed(sandbox.weftline(&["run", "./app", "plain", count]).env("SLURM_JOB_ID", "4711"));
    }
    assert_eq!(sandbox.files(), ["app", "app-4711-2.weft", "app-4711.weft"]);
    assert_eq!(calls(&sandbox.summary(&["app-4711.weft"]), "work"), 1);
}

#[test]
fn filters_choose_times_and_processes() {
    let sandbox = scenarios();
    let trace = sandbox.record(&["./app", "forks", "6"]);
    let some = sandbox.summary(&["--processes", "1,4-5"]);
    // Each has a link from its parent too, and may have one back.
    assert_eq!((&some["processes"], calls(&some, "work")), (&json!(3), 15));
    assert!((33..=36).contains(&number(&some["events"])), "{}", some["events"]);
    assert_eq!(
        sandbox
            .dump(&["--processes", "0"])
            .iter()
            .filter(|line| line["type"] == "span" && line["name"] == "work")
            .count(),
        2
    );

    // Children run one after another, so this is the time of the second and the third.
    let spans =
        |process: u64| trace.all("span").into_iter().filter(move |span| span["process"] == process);
    let (start, end) =
        (&spans(2).next().unwrap()["start_ns"], &spans(3).next_back().unwrap()["end_ns"]);
    let part = sandbox.summary(&["--start", &format!("{start}ns"), "--end", &end.to_string()]);
    assert_eq!(calls(&part, "work"), 10);
    assert_eq!(part["duration_ns"], end.as_u64().unwrap() - start.as_u64().unwrap());
    assert_eq!(
        region(&part, "work")["inclusive_ns"],
        region(&sandbox.summary(&["--processes", "2,3"]), "work")["inclusive_ns"]
    );
}

#[test]
fn errors_name_the_cause_and_the_way_out() {
    let sandbox = scenarios();
    let fails = |arguments: &[&str], status, words: &str| {
        let output = sandbox.weftline(arguments).output().unwrap();
        assert_eq!(
            (output.status.code(), text(&output.stdout)),
            (Some(status), String::new()),
            "{arguments:?}"
        );
        assert!(text(&output.stderr).contains(words), "{arguments:?}: {}", text(&output.stderr));
    };
    fails(&["summary"], 1, "no .weft file");
    sandbox.record(&["./app", "plain", "10"]);
    let whole = fs::read(sandbox.path("t.weft")).unwrap();
    fs::write(sandbox.path("cut"), &whole[..100]).unwrap();

    fails(&["summary", "--json", "nothing.weft"], 1, "nothing.weft: No such file");
    fails(&["dump", "app"], 1, "not a Weftline trace");
    fails(&["summary", "cut"], 1, "cut short");
    fails(&["summary", "--start", "soon"], 2, "such as 1.5s");
    fails(&["summary", "--start", "2us", "--end", "1us"], 2, "later than --end");
    fails(&["summary", "--start", "1h"], 1, "past the end");
    fails(&["dump", "--processes", "7"], 1, "highest number is 0");
    fails(&["merge"], 1, "holds no spool");
    fails(&["run"], 2, "<CMD>");
    fails(&["run", "-o", ".", "true"], 1, "not a regular file");
    fails(&["config"], 2, "--cflags");
}

#[test]
fn a_reader_that_leaves_is_no_error() {
    let sandbox = scenarios();
    succeed(&mut crate::run(&sandbox, &[], "plain", 100_000));
    let mut dump = sandbox
        .weftline(&["dump", "t.weft"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(dump.stdout.take());
    let output = dump.wait_with_output().unwrap();
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), String::new()));
}
