//! Building a trace later, from a spool that was kept or that a killed run left.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Sandbox, calls, drainer_of, signal, succeed, text, wait_until, warns};
use crate::{first_half, run, scenarios};

fn recover(sandbox: &Sandbox) -> Value {
    succeed(&mut sandbox.weftline(&["recover", "spool", "-o", "t.weft"]));
    sandbox.summary(&["t.weft"])
}

fn has_ended(pid: i64) -> bool {
    weftline_spool::process::Status::of(pid as u32).is_none_or(|status| status.ended)
}

fn host_log(sandbox: &Sandbox) -> PathBuf {
    let spool = fs::read_dir(sandbox.path("spool")).unwrap().next().unwrap().unwrap().path();
    let mut logs = fs::read_dir(spool).unwrap().map(|entry| entry.unwrap().path());
    logs.find(|path| !path.ends_with("run.log")).unwrap()
}

#[test]
fn no_merge_leaves_a_spool_for_merge() {
    let sandbox = scenarios();
    succeed(&mut run(&sandbox, &["--no-merge", "--spool", "spool"], "plain", 1000));
    assert_eq!(sandbox.files(), ["app", "spool"]);
    let refused = sandbox.weftline(&["summary", "spool"]).output().unwrap();
    assert!(text(&refused.stderr).contains("weftline merge spool"));
    succeed(&mut sandbox.weftline(&["merge", "spool"]));
    let trace = sandbox.open("app.weft");
    assert_eq!((trace.calls("work"), &trace.summary["complete"]), (1000, &json!(true)));
    assert_eq!(trace.all("run")[0]["command"], json!(["./app", "plain", "1000"]));
}

#[test]
fn the_program_and_its_recording_outlive_a_killed_run() {
    let sandbox = scenarios();
    let mut child =
        first_half(&sandbox, &mut run(&sandbox, &["--spool", "spool"], "halves", 1_500_000));
    let drainer = drainer_of(&child);
    child.kill().unwrap();
    child.wait().unwrap();
    let so_far = recover(&sandbox);
    assert_eq!((calls(&so_far, "work"), &so_far["complete"]), (1_500_000, &json!(false)));

    File::create(sandbox.path("go")).unwrap();
    wait_until(|| has_ended(drainer));
    let all = recover(&sandbox);
    assert_eq!((calls(&all, "work"), &all["complete"]), (3_000_000, &json!(true)));
}

#[test]
fn a_plain_program_that_is_killed_with_its_run_is_not_complete() {
    let sandbox = Sandbox::new();
    let script = ": > begun; while :; do :; done";
    let mut command = sandbox.weftline(&["run", "--spool", "spool", "--", "sh", "-c", script]);
    let mut child = command.process_group(0).spawn().unwrap();
    wait_until(|| sandbox.path("begun").exists());
    let drainer = drainer_of(&child);
    signal(-i64::from(child.id()), libc::SIGKILL);
    child.wait().unwrap();
    wait_until(|| has_ended(drainer));
    let summary = recover(&sandbox);
    assert!(summary["complete"] == false && warns(&summary, "without closing"), "{summary}");
}

#[test]
fn with_everything_killed_the_buffers_still_hold_the_events() {
    let sandbox = scenarios();
    fs::create_dir(sandbox.path("memory")).unwrap();
    let mut command = run(&sandbox, &["--spool", "spool"], "halves", 200_001);
    command.env("WEFTLINE_BUFFER_DIR", "memory").process_group(0);
    let mut child = first_half(&sandbox, &mut command);
    let drainer = drainer_of(&child);
    signal(drainer, libc::SIGKILL);
    signal(-i64::from(child.id()), libc::SIGKILL);
    child.wait().unwrap();
    wait_until(|| has_ended(drainer));

    // The first recovery moves what the buffers hold into the spool, and frees them.
    wait_until(|| {
        assert_eq!(calls(&recover(&sandbox), "work"), 200_001);
        fs::read_dir(sandbox.path("memory")).unwrap().count() == 0
    });
    let summary = recover(&sandbox);
    assert_eq!((calls(&summary, "work"), &summary["complete"]), (200_001, &json!(false)));
}

#[test]
fn a_damaged_spool_gives_what_is_whole() {
    let sandbox = scenarios();
    succeed(&mut run(&sandbox, &["--no-merge", "--spool", "spool"], "plain", 500_000));
    let (log, spans_in_a_chunk) = (host_log(&sandbox), (128 << 10) / 8);
    let mut bytes = fs::read(&log).unwrap();

    fs::write(&log, &bytes[..bytes.len() / 2]).unwrap();
    let summary = recover(&sandbox);
    assert!(calls(&summary, "work").abs_diff(250_000) <= 2 * spans_in_a_chunk);
    assert!(summary["complete"] == false && warns(&summary, "cut short"));

    // The middle of the longest stretch of one-word records is in no frame's head.
    let mut words = bytes.chunks_exact_mut(4).collect::<Vec<_>>();
    let stretch = words.split_mut(|word| word[0] & 3 == 3).max_by_key(|words| words.len()).unwrap();
    stretch[stretch.len() / 2][2] ^= 1;
    fs::write(&log, bytes).unwrap();
    let summary = recover(&sandbox);
    assert!((500_000 - spans_in_a_chunk - 1..500_000).contains(&calls(&summary, "work")));
    assert!(summary["complete"] == false && warns(&summary, "missing or damaged"));
}
