//! `run --policy`.

use std::fs;

use serde_json::json;

use crate::build::Build;
use crate::support::{list, warns};
use crate::with_each_toolchain;

with_each_toolchain!(each_region_is_tuned_and_the_program_keeps_its_own_settings);

fn each_region_is_tuned_and_the_program_keeps_its_own_settings(build: &Build) {
    build.compile("tuned.c", &[]);
    let policy = "[openmp]\ntune = ['threads', 'schedule']\nhistory = 'best'";
    fs::write(build.sandbox.path("p.toml"), policy).unwrap();
    let run = || {
        let mut run = build.run(&["--policy", "p.toml", "./app"]);
        // So few executions would not pay for a trial of fewer threads.
        let (trace, printed) = build.open(run.env("WEFTLINE_TRIAL_SHARE", "100"));
        // Two threads, the guided schedule, and nine shared variables that each rise by one a round.
        assert_eq!(printed, format!("1 1 45 {}", 45 * 45 + 9 * (44 * 45 / 2)));
        trace
    };
    let trace = run();
    let name = |mark| crate::name("parallel", "tuned.c", mark);
    let rows = list(&trace.summary["tuning"]).iter().map(|row| json!([row["name"], row["knobs"]]));
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [
            json!([name("/* team */"), [{"name": "threads", "start": 3, "chosen": 2}]]),
            json!([name("/* loop */"), [{"name": "schedule", "start": "static", "chosen": "guided"}]]),
        ]
    );
    // Each execution with the better setting saves 29 ms.
    let net = |row: &serde_json::Value| row["net_ns"].as_i64().unwrap() / 29_000_000;
    assert!(
        list(&trace.summary["tuning"]).iter().all(|row| (15..60).contains(&net(row))),
        "{}",
        trace.summary["tuning"]
    );
    assert_eq!(trace.calls(&name("/* loop */")), 2 * 45);
    assert!(!trace.named("counter", &(name("/* team */") + " [3 threads]: threads")).is_empty());
    assert!(warns(&trace.summary, "Only loops with schedule(runtime) can be changed"));
    assert!(list(&run().summary["tuning"]).iter().all(|row| row["remembered"] == true));
}
