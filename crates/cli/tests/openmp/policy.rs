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
        let (trace, printed) = build.open(&mut build.run(&["--policy", "p.toml", "./app"]));
        // Two threads, the guided schedule, and nine shared variables that each rise by one a round.
        assert_eq!(printed, format!("2 3 45 {}", 45 * 45 + 9 * (44 * 45 / 2)));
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
    assert_eq!(trace.calls(&name("/* loop */")), 2 * 45);
    assert!(!trace.named("counter", &(name("/* team */") + " [3 threads]: threads")).is_empty());
    assert!(warns(&trace.summary, "Only loops with schedule(runtime) can be changed"));
    assert!(list(&run().summary["tuning"]).iter().all(|row| row["remembered"] == true));
}
