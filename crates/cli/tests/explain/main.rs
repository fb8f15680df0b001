//! Explains and compares real programs, each with one planted cause, and their twins with its fix.

mod answers;
mod commands;
mod cuda;
mod gpu;
#[allow(dead_code)]
#[path = "../mpi/installation.rs"]
mod installation;
mod mpi;
mod openmp;
mod patterns;
mod rust;
#[path = "../support/mod.rs"]
mod support;
mod verdict;

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use support::{Sandbox, number, succeed};

/// Programs run one at a time, since one would disturb another's balance.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn json_of(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    serde_json::from_slice(&succeed(sandbox.weftline(arguments).arg("--json")).stdout).unwrap()
}

/// A length without the time to start and stop MPI.
fn net(report: &Value, length: &Value) -> f64 {
    (number(length) - number(&report["start_up_ns"])) as f64
}

#[track_caller]
fn assert_within_a_tenth(predicted: f64, measured: f64) {
    println!("predicted / measured: {:.3}", predicted / measured);
    assert!((predicted / measured - 1.0).abs() <= 0.1, "{predicted} against {measured}");
}

/// What a program's source says is to blame.
struct Cause<'a> {
    kind: &'a str,
    process: u32,
    /// How the region's name begins.
    region: &'a str,
    line: u64,
}

/// Asserts that the cause is on top in `1.weft`, that its twin `0.weft` has none, and that the gain
/// leads from the one's length to the other's. Returns the finding.
#[track_caller]
fn assert_found(sandbox: &Sandbox, cause: &Cause) -> Value {
    let [twin, planted] = ["0.weft", "1.weft"].map(|trace| json_of(sandbox, &["explain", trace]));
    let (top, culprit) = (&planted["findings"][0], &planted["findings"][0]["culprit"]);
    assert_eq!(
        json!([top["kind"], culprit["process"], culprit["line"]]),
        json!([cause.kind, cause.process, cause.line]),
        "{planted}"
    );
    assert!(culprit["region"].as_str().unwrap().starts_with(cause.region), "{top}");
    assert_eq!(twin["findings"], json!([]));
    assert_eq!(planted["verdict"], "findings");
    assert_within_a_tenth(
        number(&top["gain_ns"]) as f64,
        net(&planted, &planted["duration_ns"]) - net(&twin, &twin["duration_ns"]),
    );
    assert_survives_exports(sandbox, &planted);
    top.clone()
}

/// Asserts that `1.weft` has the same waits, tasks and top finding when it is read back from each format.
#[track_caller]
fn assert_survives_exports(sandbox: &Sandbox, report: &Value) {
    let diagnosis = |trace: &str, report: &Value| {
        let (finding, keys) = (&report["findings"][0], ["kind", "cause", "wasted_ns"]);
        // Not every format carries the samples and the call paths that name a function.
        let culprit = ["process", "region", "line"].map(|key| &finding["culprit"][key]);
        let top = (keys.map(|key| &finding[key]), culprit);
        json!([report["waits"], report["tasks"], top, sandbox.summary(&[trace])["tasks"]])
    };
    for format in ["otf2", "chrome", "perfetto"] {
        succeed(&mut sandbox.weftline(&["export", "--to", format, "1.weft", "-o", format]));
        let read_back = json_of(sandbox, &["explain", format]);
        assert_eq!(diagnosis(format, &read_back), diagnosis("1.weft", report), "{format}");
        let [ours, theirs] = [report, &read_back].map(|it| number(&it["findings"][0]["gain_ns"]));
        assert!(ours.abs_diff(theirs) < ours / 1000, "{format}: {theirs} for {ours}");
    }
}

/// Asserts that `1.weft` with a change predicts `changed.weft`.
#[track_caller]
fn assert_predicts(sandbox: &Sandbox, change: &str) {
    let before = json_of(sandbox, &["explain", "1.weft", "--what-if", change]);
    let after = json_of(sandbox, &["explain", "changed.weft"]);
    assert_within_a_tenth(
        net(&before, &before["what_if"]["predicted_duration_ns"]),
        net(&after, &after["duration_ns"]),
    );
}

/// Makes a test of each case, which `check` gets the name and the arguments of.
macro_rules! cases {
    ($($name:ident: $($argument:expr),+;)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), $($argument),+);
        }
    )*};
}
pub(crate) use cases;
