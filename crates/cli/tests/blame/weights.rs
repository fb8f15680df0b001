//! Shares by weight, and wall-clock time.

use serde_json::{Value, json};

use crate::support::{Sandbox, list, number, program, succeed, text};

fn blame(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let output = succeed(sandbox.weftline(&["blame", "--json"]).args(arguments));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// `perf script` gives each sample a period. Each is a thread, a function and that.
fn sampled(samples: &[(u32, &str, u64)]) -> Sandbox {
    let lines = (1..).zip(samples).map(|(at, (thread, function, period))| {
        format!("app 7/{thread} {at}.000000: {period} cpu-clock:\n\t10 {function} (/app)\n\t20 main (/app)\n\n")
    });
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("perf.txt"), String::from_iter(lines)).unwrap();
    sandbox
}

fn counts(sandbox: &Sandbox) -> Value {
    let report = blame(sandbox, &["perf.txt"]);
    let rows = list(&report["functions"])
        .iter()
        .map(|it| json!([it["name"], it["self"], it["inclusive"]]));
    json!([report["samples"], Vec::from_iter(rows)])
}

#[test]
fn shares_follow_weights_and_equal_weights_give_counts() {
    let uneven = sampled(&[[(7, "often", 1000); 6].as_slice(), &[(8, "seldom", 9000); 2]].concat());
    assert_eq!(counts(&uneven), json!([8, [["seldom", 6, 6], ["often", 2, 2], ["main", 0, 8]]]));
    let printed = succeed(&mut uneven.weftline(&["blame", "--code", "perf.txt"]));
    assert!(text(&printed.stdout).lines().any(|it| it.contains("75.0%") && it.contains("seldom")));
    assert_eq!(text(&printed.stderr), "");

    let even = sampled(&[[(7, "often", 7000); 6].as_slice(), &[(8, "seldom", 7000); 2]].concat());
    assert_eq!(counts(&even), json!([8, [["often", 6, 6], ["seldom", 2, 2], ["main", 0, 8]]]));
    // Rounding each of 0.6, 0.6 and 1.8 would give four samples.
    let thirds = sampled(&[(7, "a", 1000), (7, "b", 1001), (7, "c", 3000)]);
    assert_eq!(
        counts(&thirds),
        json!([3, [["c", 2, 2], ["b", 1, 1], ["a", 0, 0], ["main", 0, 3]]])
    );
}

#[test]
fn wall_clock_time_has_a_real_programs_waits_under_their_callers() {
    let Some(lab) = crate::Lab::with(&["gcc"]) else { return };
    let source = program("threads/phases.c");
    succeed(lab.0.command("gcc").args(["-g", "-pthread", "-o", "app"]).arg(source));
    succeed(&mut lab.run(&["./app"]));
    let (report, summary) =
        (blame(&lab.0, &["--code", "--wall-clock", "t.weft"]), lab.0.summary(&["t.weft"]));
    let time_of = |state: &str, ending: &[&str]| -> u64 {
        let ends_so = |it: &&Value| {
            let frames = Vec::from_iter(list(&it["frames"]).iter().map(|it| it.as_str().unwrap()));
            let mut rest = frames.iter();
            it["state"] == state && ending.iter().all(|name| rest.any(|it| it == name))
        };
        list(&report["stacks"]).iter().filter(ends_so).map(|it| number(&it["ns"])).sum()
    };
    let near = |time: u64, expected: u64| time.abs_diff(expected * 1_000_000) < expected * 200_000;
    assert!(near(time_of("work", &["main", "prepare"]), 200), "{report}");
    assert!(near(time_of("work", &["main", "holder", "update"]), 200), "{report}");
    assert!(time_of("sleep", &["main", "holder", "rest", "usleep"]) >= 100_000_000, "{report}");
    assert_eq!(time_of("wait", &["main", "take", "pthread_mutex_lock"]), summary["locks"][0]["ns"]);
    let lives: u64 = list(&summary["per_thread"]).iter().map(|it| number(&it["elapsed_ns"])).sum();
    let in_stacks: u64 = list(&report["stacks"]).iter().map(|it| number(&it["ns"])).sum();
    assert_eq!([number(&report["threads_ns"]), in_stacks], [lives; 2]);

    let printed = text(&succeed(&mut lab.weftline(&["blame", "--wall-clock", "t.weft"])).stdout);
    let is_lock = |it: &str| it.contains("pthread_mutex_lock") && it.contains("take (phases.c:");
    assert!(printed.lines().any(is_lock), "{printed}");
    let printed = text(&succeed(&mut lab.weftline(&["summary", "t.weft"])).stdout);
    let places = ["The threads' ", "\nHot functions", "\nLocks", "\nFiles", "\nProfile"];
    assert!(places.map(|title| printed.find(title).unwrap()).is_sorted(), "{printed}");
    assert!(summary["sampled"]["coverage"].as_f64().unwrap() > 0.8, "{summary}");
}
