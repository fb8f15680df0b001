//! Three threads on LLVM's runtime.

use crate::support::{Sandbox, line_of, on_path, skip, succeed};
use crate::{Cause, assert_found, assert_predicts, cases};

const SOURCE: &str = "explain/openmp.c";

/// Each run is a trace's name and the program's arguments.
pub fn record(runs: &[(&str, [&str; 3])], variables: &[(&str, &str)]) -> Option<Sandbox> {
    if !on_path("clang") {
        skip("clang and libomp-dev are not installed");
        return None;
    }
    let (_turn, sandbox) = (crate::take_turn(), Sandbox::new());
    sandbox.build("clang", SOURCE, &["-fopenmp", "-O0"]);
    for (trace, arguments) in runs {
        let mut run = sandbox.weftline(&["run", "-o", trace, "--", "./app"]);
        run.args(arguments).env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive");
        succeed(run.envs(variables.iter().copied()));
    }
    Some(sandbox)
}

fn check(name: &str, kind: &str, region: &str) {
    let name = name.trim_start_matches("r#");
    let Some(sandbox) = record(&[("0.weft", [name, "0", "1"]), ("1.weft", [name, "1", "1"])], &[])
    else {
        return;
    };
    let mark = if region == name { format!("WORK(\"{name}\"") } else { format!("/* {name} */") };
    assert_found(&sandbox, &Cause { kind, process: 0, region, line: line_of(SOURCE, &mark) });
}

cases! {
    uneven: "load-imbalance", "uneven";
    r#loop: "load-imbalance", "omp loop";
    serial: "serial-section", "serial";
    critical: "lock-contention", "critical";
    lock: "lock-contention", "lock";
    straggler: "straggler-task", "omp task";
    gate: "idle-region", "omp task";
}

#[test]
fn what_if_passes_through_a_lock() {
    let runs = [("1.weft", ["lock", "1", "1"]), ("changed.weft", ["lock", "1", "0.5"])];
    let Some(sandbox) = record(&runs, &[]) else { return };
    assert_predicts(&sandbox, "lock=0.5");
}
