//! Programs with no marks of their own, whose gains follow from their sleeps. Each culprit ends in a
//! tail call, and so leaves no frame.

use serde_json::{Value, json};

use crate::installation::Mpi;
use crate::support::{Sandbox, list, number, succeed};
use crate::{assert_within_a_tenth, json_of};

fn explained(source: &str, ranks: bool) -> Option<Value> {
    let (_turn, sandbox, mpi) = (crate::take_turn(), Sandbox::new(), Mpi::mpich()?);
    let source = format!("explain/{source}");
    let compiler = if ranks { mpi.tool("mpicc") } else { "gcc".into() };
    sandbox.build(&compiler, &source, &["-O2"]);
    let launcher = [mpi.tool("mpiexec"), "-n".into(), "2".into()];
    let mut run = sandbox.weftline(&["run", "-o", "t.weft", "--"]);
    succeed(run.args(launcher.iter().filter(|_| ranks)).arg("./app").envs(mpi.environment()));
    Some(json_of(&sandbox, &["explain"]))
}

#[track_caller]
fn assert_only(report: &Value, expected: [&str; 3], gain_ms: f64) {
    let [finding] = list(&report["findings"]) else { panic!("{}", report["findings"]) };
    let found = json!([finding["kind"], finding["cause"], finding["culprit"]["function"]]);
    assert_eq!(found, json!(expected), "{finding}");
    assert_within_a_tenth(number(&finding["gain_ns"]) as f64 / 1e6, gain_ms);
}

#[test]
fn an_exchange_waits_for_a_late_sender_in_whichever_call_blocks() {
    let Some(report) = explained("exchange.c", true) else { return };
    assert_only(&report, ["late-sender", "imbalance", "force"], 10.0 * 30.0);
    let waits = list(&report["waits"]);
    let late = |it: &&Value| it["name"] == "late-receiver";
    assert!(waits.iter().find(late).is_none_or(|it| number(&it["ns"]) < 30_000_000), "{waits:?}");
    assert_eq!(report["iterations"]["count"], 10);
}

#[test]
fn a_lock_is_found_behind_its_condition_variable() {
    let Some(report) = explained("consumers.c", false) else { return };
    assert_only(&report, ["lock-contention", "lock", "process"], 600.0 - 600.0 / 4.0);
}
