//! Misuse is counted, and spoils nothing else.

use serde_json::json;

use crate::support::warns;
use crate::{run, scenarios, task_type};

#[test]
fn each_kind_is_counted_and_reported() {
    let sandbox = scenarios();
    run(&sandbox, &[], "misuse", 4);
    let summary = sandbox.summary(&["t.weft"]);
    // The ring of 3, the one behind it, and the 4 that are never stopped do not end.
    let expected = json!({"unknown": 2, "unmatched": 2, "repeated": 1, "ignored": 1, "cyclic": 3, "unended": 8});
    assert_eq!(summary["tasks"]["misuse"], expected);
    for words in
        ["unknown task", "had not begun", "already", "had not ended", "cycle", "never ended: 8"]
    {
        assert!(warns(&summary, words), "{words}");
    }
    assert_eq!(
        (&summary["complete"], &task_type(&summary, "branch")["completed"]),
        (&json!(true), &json!(30))
    );
}

#[test]
fn a_profile_counts_what_it_can_see() {
    let sandbox = scenarios();
    run(&sandbox, &["--profile"], "misuse", 4);
    let summary = sandbox.summary(&["t.weft"]);
    // It forgets a task that has ended, so running one again names an unknown task twice.
    let misuse = &summary["tasks"]["misuse"];
    assert_eq!([&misuse["unknown"], &misuse["unmatched"], &misuse["unended"]], [4, 2, 8]);
    assert_eq!(task_type(&summary, "branch")["completed"], 30);
}

#[test]
fn more_unstopped_tasks_than_a_thread_can_hold_spoil_no_others() {
    let sandbox = scenarios();
    for options in [&[][..], &["--profile"]] {
        run(&sandbox, options, "leak", 100_000);
        let summary = sandbox.summary(&["t.weft"]);
        assert_eq!(
            [&summary["tasks"]["misuse"]["unended"], &summary["dropped_events"]],
            [100_000, 0]
        );
        let branch = task_type(&summary, "branch");
        assert_eq!([&branch["completed"], &branch["yields"]], [14, 6]);
    }
}

#[test]
fn a_recording_that_is_cut_off_is_not_blamed_on_the_program() {
    let sandbox = scenarios();
    run(&sandbox, &["--max-size", "300K"], "tree", 15);
    let summary = sandbox.summary(&["t.weft"]);
    assert!(warns(&summary, "--max-size") && !warns(&summary, "never ended"));
    let count = summary["tasks"]["count"].as_u64().unwrap();
    assert!(count > 1000 && count < (1 << 16) - 2, "{count}");
}
