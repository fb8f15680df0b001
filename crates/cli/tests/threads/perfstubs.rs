//! The PerfStubs timer interface.

use serde_json::json;

use crate::built;
use crate::support::{calls, program, succeed, text};

const BANNER: &str = "Found ps_tool_initialize(), registering tool";

#[test]
fn the_program_prints_what_it_does_bare() {
    let builds: [&[&str]; 5] = [
        &[],
        &["-DWEAK"],
        &["-fno-builtin", "-no-pie", "-fno-pie"],
        &["-fno-builtin", "-D_FORTIFY_SOURCE=2"],
        &["-fno-plt", "-Wl,-z,now"],
    ];
    for flags in builds {
        let sandbox = built("gcc", "timers.c", flags);
        let expected = format!("{BANNER}\n1 0.5\nFound\n2 1.0\n");
        for way in [&[][..], &[crate::support::WEFTLINE, "run", "-o", "t.weft", "--"]] {
            let output = succeed(sandbox.command("env").args(way).args(["./app", BANNER, "Found"]));
            assert_eq!(text(&output.stdout), expected, "{flags:?}");
        }
        assert_eq!(calls(&sandbox.summary(&["t.weft"]), "solve"), 10);
    }
}

#[test]
fn a_tool_of_the_programs_own_keeps_its_timers() {
    let sandbox = built("gcc", "timers.c", &[]);
    let tool = program("threads/other_tool.c");
    succeed(sandbox.command("gcc").args(["-shared", "-fPIC", "-o", "tool.so"]).arg(tool));
    let mut command = sandbox.weftline(&["run", "-o", "t.weft", "--", "./app"]);
    let output = succeed(command.env("LD_PRELOAD", sandbox.path("tool.so")));
    assert_eq!(text(&output.stdout), format!("{BANNER}\n1 10 {}\n", 1 + 2 + 3 + 99));
    assert_eq!(calls(&sandbox.summary(&["t.weft"]), "solve"), 10);
}

#[test]
fn timers_phases_counters_and_metadata_are_recorded() {
    for flags in [&[][..], &["-DWEAK"]] {
        let sandbox = built("gcc", "timers.c", flags);
        let trace = sandbox.record(&["env", "WEFTLINE_PANIC_AT=0", "./app"]);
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
