//! Sessions, their histories, and their place in the trace.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::json;

use crate::support::{Sandbox, number, succeed, text};
use crate::{WAYS, Way, session};

/// It is built once.
static APP: LazyLock<PathBuf> = LazyLock::new(|| {
    let sandbox = Sandbox::new();
    sandbox.build("c++", "policy/sessions.cpp", &["-std=c++17", "-O0"]);
    let kept = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("policy-sessions");
    fs::rename(sandbox.path("app"), &kept).unwrap();
    kept
});

#[test]
fn each_context_finds_its_own_best_and_the_summary_has_the_gain() {
    for way in WAYS {
        let sandbox = Sandbox::new();
        assert_eq!(way.run(&sandbox, &APP, &["contexts"]).0, "1 8 256", "{way:?}");
        if way == Way::Bare {
            continue;
        }
        let summary = sandbox.summary(&["t.weft"]);
        // The plain method with a block of 1 costs 2 × (2 + log₂ of the best).
        for (context, block, gain) in [("small", 8, 5.0), ("large", 256, 10.0)] {
            let row = session(&summary, "blocks", context);
            let knobs = json!([
                {"name": "block", "start": 1, "chosen": block},
                {"name": "method", "start": "plain", "chosen": "tiled"},
            ]);
            assert_eq!(
                (&row["knobs"], &row["gain"], &row["settled"]),
                (&knobs, &json!(gain), &json!(true))
            );
        }
        let printed = text(&succeed(&mut sandbox.weftline(&["summary", "t.weft"])).stdout);
        assert!(
            printed.contains("blocks [large]: a gain of 10.00 ×, 20 → 2; settled after"),
            "{printed}"
        );
        assert!(printed.contains("    in all it gained "), "{printed}");
        assert!(printed.contains("    block 1 → 256\n    method plain → tiled\n"));
    }
}

#[test]
fn every_decision_is_in_the_trace_with_what_it_led_to() {
    let sandbox = Sandbox::new();
    Way::Traced.run(&sandbox, &APP, &["brief"]);
    let trace = sandbox.open("t.weft");
    let series = |name: &str| {
        let values = trace.named("counter", &format!("blocks [small]: {name}"));
        values
            .iter()
            .map(|it| (number(&it["time_ns"]), it["value"].as_f64().unwrap()))
            .collect::<Vec<_>>()
    };
    let at = |name, time| series(name).into_iter().rfind(|value| value.0 < time).unwrap().1;
    assert_eq!(series("objective").len(), 12);
    for (time, objective) in series("objective") {
        let factor = if at("method", time) == 1.0 { 1.0 } else { 2.0 };
        assert_eq!(objective, (2.0 + (at("block", time) / 8.0).log2().abs()) * factor);
    }
    let row = session(&trace.summary, "blocks", "small");
    // Two trials warm it up.
    assert_eq!((&row["settled"], &row["evaluations"]), (&json!(false), &json!(10)));
    // With the program's own values, each of the twelve would have cost 10.
    let spent: f64 = series("objective").iter().map(|it| it.1).sum();
    assert!((row["net_share"].as_f64().unwrap() - (1.0 - spent / 120.0)).abs() < 1e-9, "{row}");
    assert!(row["net_ns"].is_null());
}

#[test]
fn the_next_run_starts_from_the_history() {
    let sandbox = Sandbox::new();
    Way::Bare.run(&sandbox, &APP, &["brief", "history"]);
    assert!(
        fs::read_to_string(sandbox.path("history")).unwrap().contains("searching\tblocks\tsmall")
    );
    // Several processes share the file.
    let spawn = |_| {
        Way::Bare
            .command(&sandbox, &APP, &["contexts", "history"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    let children: Vec<_> = (0..4).map(spawn).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));

    // The remembered values must first beat the program's own.
    assert_eq!(Way::Traced.run(&sandbox, &APP, &["contexts", "history"]).0, "1 8 256");
    let summary = sandbox.summary(&["t.weft"]);
    let row = session(&summary, "blocks", "large");
    assert_eq!(
        [&row["remembered"], &row["evaluations"], &row["gain"]],
        [&json!(true), &json!(0), &json!(10.0)]
    );
    assert_eq!(sandbox.files(), ["history", "history.lock", "t.weft"]);
}

#[test]
fn a_damaged_history_is_reported_and_left_as_it_is() {
    let (sandbox, damaged) =
        (Sandbox::new(), "weftline-history 1\nsettled\tblocks\tsmall\t2\t10\tblock=8\tmet");
    fs::write(sandbox.path("history"), damaged).unwrap();
    let (printed, said) = Way::Bare.run(&sandbox, &APP, &["contexts", "history"]);
    assert_eq!(printed, "1 8 256");
    assert!(said.contains("history history is damaged in line 2; mend it or remove it"), "{said}");
    assert_eq!(fs::read_to_string(sandbox.path("history")).unwrap(), damaged);
    let (printed, said) = Way::Bare.run(&sandbox, &APP, &["contexts", "absent/history"]);
    assert!(printed == "1 8 256" && said.contains("cannot be written"), "{said}");
}

#[test]
fn a_read_only_history_is_left_as_it_is() {
    let (sandbox, empty) = (Sandbox::new(), "");
    fs::write(sandbox.path("history"), empty).unwrap();
    crate::support::succeed(sandbox.command("chmod").args(["444", "history"]));
    let (printed, said) = Way::Bare.run(&sandbox, &APP, &["contexts", "history"]);
    assert!(printed == "1 8 256" && said.contains("is read-only"), "{said}");
    assert_eq!(fs::read_to_string(sandbox.path("history")).unwrap(), empty);
}

#[test]
fn the_objective_may_be_a_time_a_region_or_a_counter() {
    let sandbox = Sandbox::new();
    assert_eq!(Way::Profiled.run(&sandbox, &APP, &["measures"]).0, "0 1 2");
    let (printed, said) = Way::Bare.run(&sandbox, &APP, &["measures"]);
    assert!(printed == "0 0 0" && said.contains("`weftline run --profile` is enough"), "{said}");
}

#[test]
fn a_controller_finds_the_opening_that_gives_its_set_point() {
    let sandbox = Sandbox::new();
    assert_eq!(Way::Traced.run(&sandbox, &APP, &["hold"]).0, "2.50");
    let summary = sandbox.summary(&["t.weft"]);
    let row = session(&summary, "valve", "");
    assert_eq!(
        [&row["goal"], &row["set_point"], &row["gain"]],
        [&json!("hold"), &json!(50.0), &json!(null)]
    );
}

#[test]
fn a_session_at_fault_says_why_and_keeps_the_programs_values() {
    for way in [Way::Bare, Way::Traced] {
        let (printed, said) = way.run(&Sandbox::new(), &APP, &["faults"]);
        assert_eq!(printed, "3 3 3 3 3 thrown");
        for (name, reason) in [
            ("nan", "its objective was NaN"),
            ("empty", "the knob \"x\" has an empty range, from 9 to 0"),
            ("no power", "the knob \"x\" has an empty range, from 5 to 7"),
            ("odd", "there is no strategy \"magic\""),
            ("refused", "its constraint refuses the starting values"),
        ] {
            assert!(
                said.contains(&format!("\"{name}\" keeps the program's own values: {reason}")),
                "{said}"
            );
        }
        assert!(said.contains("\"thrower\" failed"));
    }
}

#[test]
fn variables_fix_the_knobs_or_choose_the_strategy() {
    let sandbox = Sandbox::new();
    let run = |way: Way, name, value| {
        succeed(way.command(&sandbox, &APP, &["contexts"]).env(name, value))
    };
    assert_eq!(text(&run(Way::Bare, "WEFTLINE_KNOBS", "other=1, block=3").stdout), "3 3 3\n");
    let refused = run(Way::Bare, "WEFTLINE_KNOBS", "block=4,method=odd");
    assert!(text(&refused.stdout) == "1 1 1\n" && text(&refused.stderr).contains("method=odd"));
    run(Way::Traced, "WEFTLINE_STRATEGY", "annealing");
    assert_eq!(session(&sandbox.summary(&["t.weft"]), "blocks", "small")["strategy"], "annealing");
}

#[test]
fn a_throttle_stays_under_a_cap_on_what_powercap_counts() {
    let (sandbox, zone) = (Sandbox::new(), "sys/class/powercap/intel-rapl:0");
    fs::create_dir_all(sandbox.path(zone)).unwrap();
    let mut command = Way::Bare.command(&sandbox, &APP, &["power", zone]);
    command.env("WEFTLINE_SYSFS", "sys");
    // The program plays the meter too, and that lags whenever the program loses its processor.
    let mut limits = std::iter::repeat_with(|| text(&succeed(&mut command).stdout)).take(5);
    assert!(limits.any(|it| it == "5\n"), "20 W and five workers of 10 W fit under 76 W");
}
