//! Four ranks of Open MPI, which yields while it waits.

use std::process::Command;
use std::sync::MutexGuard;

use serde_json::{Value, json};

use crate::installation::Mpi;
use crate::support::{Sandbox, line_of, list, number, succeed, text};
use crate::{Cause, assert_found, assert_predicts, cases, json_of};

const SOURCE: &str = "explain/mpi.c";
/// The planted delay, over both rounds.
const DELAY: f64 = 0.8e9;

pub struct Job(Mpi, pub Sandbox, #[allow(dead_code)] MutexGuard<'static, ()>);

impl Job {
    pub fn new() -> Option<Self> {
        let (mpi, sandbox) = (Mpi::open_mpi()?, Sandbox::new());
        let turn = crate::take_turn();
        sandbox.build(&mpi.tool("mpicc"), SOURCE, &["-O0"]);
        Some(Self(mpi, sandbox, turn))
    }

    pub fn run(&self, trace: &str, ranks: &str, arguments: [&str; 3]) -> Command {
        let launcher = self.0.tool("mpiexec");
        let mut run = self.1.weftline(&["run", "-o", trace, "--", &launcher, "-n", ranks, "./app"]);
        run.args(arguments).envs(self.0.environment());
        run
    }

    fn record(&self, trace: &str, arguments: [&str; 3]) {
        succeed(&mut self.run(trace, "4", arguments));
    }
}

fn find(name: &str, cause: &Cause) -> Option<Value> {
    let job = Job::new()?;
    job.record("0.weft", [name, "0", "1"]);
    job.record("1.weft", [name, "1", "1"]);
    Some(assert_found(&job.1, cause))
}

fn check(name: &str, kind: &str, process: u32) -> Option<Value> {
    let line = line_of(SOURCE, &format!("WORK(\"{name}\""));
    find(name, &Cause { kind, process, region: name, line })
}

cases! {
    sender: "late-sender", 0;
    receiver: "late-receiver", 3;
    halo: "late-sender", 2;
    barrier: "wait-at-collective", 2;
    allreduce: "wait-at-collective", 3;
    alltoall: "wait-at-collective", 0;
    broadcast: "late-broadcast", 1;
    reduce: "early-reduce", 3;
    fence: "one-sided-sync", 1;
}

#[test]
fn a_delay_is_charged_with_the_waiting_downstream() {
    let Some(finding) = check("chain", "late-sender", 1) else { return };
    let processes = Vec::from_iter(list(&finding["chain"]).iter().map(|it| number(&it["process"])));
    assert_eq!(processes[..3], [1, 2, 3]);
    // Rank 0 waits for it at the end.
    assert!((number(&finding["wasted_ns"]) as f64 / DELAY - 3.0).abs() < 0.4, "{finding}");
}

#[test]
fn receives_in_the_wrong_order() {
    let Some(finding) = check("order", "late-sender", 1) else { return };
    assert!(list(&finding["patterns"]).contains(&json!("wrong-order")), "{finding}");
}

#[test]
fn unmarked_code_is_named_by_its_calls() {
    let (line, region) = (line_of(SOURCE, "/* unmarked */"), "the code between MPI_Barrier");
    find("unmarked", &Cause { kind: "wait-at-collective", process: 2, region, line });
}

#[test]
fn a_thread_of_a_hybrid_program() {
    let (Some(job), source) = (Job::new(), "explain/hybrid.c") else { return };
    job.1.build(&job.0.tool("mpicc"), source, &["-O0", "-fopenmp"]);
    for planted in ["0", "1"] {
        let mut run = job.run(&format!("{planted}.weft"), "3", ["hybrid", planted, "1"]);
        succeed(run.env("OMP_WAIT_POLICY", "passive"));
    }
    let line = line_of(source, "WORK(");
    assert_found(&job.1, &Cause { kind: "load-imbalance", process: 1, region: "hybrid", line });
}

#[test]
fn what_if_lets_another_path_become_critical() {
    let Some(job) = Job::new() else { return };
    job.record("1.weft", ["switch", "1", "1"]);
    job.record("changed.weft", ["switch", "1", "0.1"]);
    assert_predicts(&job.1, "switch=0.1");
}

#[test]
fn ranks_that_only_sleep_are_not_healthy() {
    let Some(job) = Job::new() else { return };
    succeed(&mut job.run("t.weft", "2", ["alltoall", "0", "0.5"]));
    let report = json_of(&job.1, &["explain", "t.weft"]);
    assert!(
        report["verdict"] != "healthy" && report["unknowns"].to_string().contains("asleep"),
        "{report}"
    );
}

#[test]
fn lone_messages_and_aborts_give_caveats() {
    let Some(job) = Job::new() else { return };
    job.record("lone.weft", ["unreceived", "0", "1"]);
    assert!(!job.run("cut.weft", "4", ["abort", "0", "1"]).output().unwrap().status.success());
    for (trace, caveat) in [("lone.weft", "only one end"), ("cut.weft", "not complete")] {
        let report = text(&succeed(&mut job.1.weftline(&["explain", trace])).stdout);
        assert!(report.contains(caveat), "{report}");
    }
}

#[test]
fn diff_compares_runs_of_different_sizes() {
    let Some(job) = Job::new() else { return };
    succeed(&mut job.run("two.weft", "2", ["sender", "0", "1"]));
    job.record("four.weft", ["sender", "0", "2"]);
    let diff = json_of(&job.1, &["diff", "two.weft", "four.weft"]);
    assert_eq!(diff["processes"], json!({"before": 2, "after": 4}));
    assert_eq!(diff["bytes"], json!({"before": 8, "after": 8}));
    let top = &diff["regions"][0];
    assert_eq!(json!([top["name"], top["calls"]]), json!(["sender", {"before": 4, "after": 8}]));
    let growth = number(&top["ns"]["after"]) - number(&top["ns"]["before"]);
    assert!((growth as f64 / (1.25 * DELAY) - 1.0).abs() < 0.1, "{top}");
}

#[test]
fn an_imbalance_in_brief_iterations_is_not_serial() {
    let Some(job) = Job::new() else { return };
    job.1.build(&job.0.tool("mpicc"), "explain/brief.c", &["-O2"]);
    succeed(&mut job.run("t.weft", "2", [""; 3]));
    let finding = &json_of(&job.1, &["explain", "t.weft"])["findings"][0];
    assert_eq!(json!([finding["cause"], finding["culprit"]["process"]]), json!(["imbalance", 1]));
}
