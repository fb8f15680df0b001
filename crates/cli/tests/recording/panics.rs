//! A panic in our code stops the recording, is reported, and changes nothing in the program.

use crate::support::{Sandbox, text, warns};

/// Runs `survivor.c` with a panic at this fault point, and says whether it got that far.
fn survives(sandbox: &Sandbox, options: &[&str], point: u64) -> bool {
    let mut command = sandbox.weftline(&["run", "-o", "t.weft"]);
    let script = format!("WEFTLINE_PANIC_AT={point} exec ./app 2> stderr");
    let output = command.args(options).args(["--", "sh", "-c", &script]).output().unwrap();
    let said = text(&output.stderr);
    assert_eq!(
        (text(&output.stdout).as_str(), output.status.code()),
        ("1 5 1 7 3 1\n", Some(3)),
        "at {point}: {said}"
    );
    assert_eq!(std::fs::read(sandbox.path("stderr")).unwrap(), b"", "at {point}");
    let has_panicked = said.contains("An internal error in Weftline stopped recording");
    if has_panicked {
        assert!(said.contains(".rs:") && said.contains("a planted fault"), "{said}");
        let summary = sandbox.summary(&["t.weft"]);
        assert!(summary["complete"] == false && warns(&summary, "a planted fault"), "{summary}");
    }
    has_panicked
}

#[test]
fn a_panic_at_any_point_leaves_the_program_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "api/survivor.c", &[]);
    let points = (1..).take_while(|&point| survives(&sandbox, &[], point)).count();
    // The process calls `work` twice, and each of that one's calls of the API passes a point.
    assert!(points > 2 * 7, "{points}");
}

#[test]
fn every_way_into_the_recorder_is_contained() {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "api/survivor.c", &[]);
    for options in [&[][..], &["--profile"], &["--sample"], &["--counters"]] {
        assert!(!survives(&sandbox, options, 0), "{options:?}");
    }
}
