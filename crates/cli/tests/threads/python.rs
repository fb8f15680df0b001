//! Python's frames in samples and at waits, against what the interpreter itself says of its stacks.

use std::path::Path;

use serde_json::{Value, json};

use crate::built;
use crate::support::{WEFTLINE, list, number, program, skip, succeed, text, tools};

/// The frames of Python's in a stack, as the program prints them.
fn python_frames(line: &Value) -> Vec<Value> {
    let frames =
        line["stack"].as_array().into_iter().flatten().filter(|it| it["module"] == "Python");
    frames.map(|it| json!([it["function"], it["file"], it["line"]])).collect()
}

fn check(python: &Path, flags: &[&str]) {
    if !python.exists() {
        return skip(&format!("{} is missing", python.display()));
    }
    let sandbox = built("gcc", "busy.c", &[]);
    let mut run = sandbox.command("./app");
    run.args(["deny-reading", WEFTLINE, "run", "-o", "t.weft"]).args(flags);
    let output = succeed(run.arg(python).arg(program("threads/frames.py")));
    let trace = sandbox.open("t.weft").with_waits();
    let told = Vec::from_iter(
        text(&output.stdout).lines().map(|it| serde_json::from_str::<Value>(it).unwrap()),
    );
    assert_eq!(told.len(), 6);
    for place in &told {
        let thread = trace.all("thread").into_iter().find(|it| it["tid"] == place[1]).unwrap();
        let own = |kind| trace.all(kind).into_iter().filter(|it| it["thread"] == thread["thread"]);
        let expected = list(&place[2]);
        if place[0] == "asleep" {
            let sleeps = own("span")
                .filter(|it| number(&it["end_ns"]) - number(&it["start_ns"]) >= 50_000_000);
            let stacks = Vec::from_iter(sleeps.map(python_frames));
            assert!(
                stacks.iter().any(|it| it == expected),
                "{expected:?} is not among {stacks:#?}"
            );
            continue;
        }
        let busy = Vec::from_iter(
            own("sample")
                .map(python_frames)
                .filter(|it| it.first().is_some_and(|it| it[0] == "größe")),
        );
        assert!(busy.len() >= 10, "{} samples of {}", busy.len(), own("sample").count());
        for frames in busy {
            assert_eq!(frames[1..], expected[1..]);
            // The function goes on for five lines after it has told.
            assert!(
                (0..=5).contains(&(number(&frames[0][2]) - number(&expected[0][2]))),
                "{frames:?}"
            );
        }
    }
    let has_gil = !python.to_string_lossy().contains("14t");
    let gil = list(&trace.summary["locks"]).iter().filter(|it| it["name"] == "GIL");
    // While one thread computes for 0.4 s, so does another.
    assert_eq!(gil.map(|it| number(&it["ns"])).sum::<u64>() > 300_000_000, has_gil);
}

fn check_version(version: &str) {
    check(&tools().join(format!("python{version}/bin/python")), &[]);
}

#[test]
fn the_systems_python_with_either_sampler() {
    check(Path::new("/usr/bin/python3"), &[]);
    check(Path::new("/usr/bin/python3"), &["--sample"]);
}

#[test]
fn versions_with_fixed_layouts() {
    ["3.9", "3.10", "3.12"].into_iter().for_each(check_version);
}

#[test]
fn versions_that_state_their_layouts() {
    ["3.13", "3.14", "3.14t", "3.15"].into_iter().for_each(check_version);
}
