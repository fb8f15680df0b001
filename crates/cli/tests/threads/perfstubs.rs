//! The PerfStubs timer interface.

use serde_json::json;

use crate::built;
use crate::support::{calls, succeed, text};

#[test]
fn timers_phases_counters_and_metadata_are_recorded() {
    for flags in [&[][..], &["-DWEAK"]] {
        let sandbox = built("gcc", "timers.c", flags);
        assert_eq!(text(&succeed(&mut sandbox.command("./app")).stdout), "no tool\n");
        let trace = sandbox.record(&["./app"]);
        succeed(&mut sandbox.weftline(&["run", "--profile", "-o", "t.weft", "./app"]));
        for summary in [&trace.summary, &sandbox.summary(&["t.weft"])] {
            let names = ["solve", "inner", "step", "around a pause", "paused"];
            assert_eq!(names.map(|name| calls(summary, name)), [10, 10, 3, 1, 0]);
            let counter = ["name", "samples", "total"].map(|key| &summary["counters"][0][key]);
            assert_eq!(json!(counter), json!(["residual", 3, 6.0]));
            assert_eq!([&summary["threads"], &summary["warnings"]], [&json!(2), &json!([])]);
        }
        let solve = trace.named("region", "solve")[0];
        assert_eq!(json!([solve["file"], solve["line"]]), json!(["grid.c", 12]));
        for (iteration, step) in (1..).zip(trace.named("span", "step")) {
            assert_eq!(
                step["arguments"],
                json!({"iteration": iteration, "cells": 100 * iteration})
            );
        }
        assert_eq!(trace.all("process")[0]["settings"]["mesh"], "fine");
        assert!(trace.all("span").iter().all(|span| span["finished"] == true));
    }
}
