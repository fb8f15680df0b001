//! Records HPX programs.

#[path = "../support/mod.rs"]
mod support;
#[path = "../support/tasks.rs"]
mod tasks;

mod executor;
mod hooks;

use std::path::Path;

use serde_json::{Value, json};
use support::{Recorded, Sandbox, succeed, text};

/// Two workers, however many cores there are.
const OPTIONS: [&str; 2] = ["--hpx:threads=2", "--hpx:bind=none"];

/// A folder in which `./app` is `source`, built against the HPX in `prefix`.
fn build(prefix: &Path, source: &Path, with_api: bool) -> Sandbox {
    let has_apex = prefix.join("lib/libhpx_apex.so").exists();
    let (sandbox, prefix) = (Sandbox::new(), prefix.display());
    let mut compiler = sandbox.command("g++");
    compiler.args(["-std=c++17", "-Wall", "-Wextra", "-Werror", "-pthread", "-o", "app"]);
    // HPX includes <execution>, which otherwise calls TBB wherever it finds TBB's headers.
    compiler.arg("-D_GLIBCXX_USE_TBB_PAR_BACKEND=0");
    compiler.arg(source).args(["-isystem", &format!("{prefix}/include")]);
    compiler.args([format!("-L{prefix}/lib"), format!("-Wl,-rpath,{prefix}/lib")]);
    compiler.args(["-lhpx_init", "-lhpx", "-lhpx_core"]);
    compiler.args(has_apex.then_some("-Wl,--no-as-needed,-lhpx_apex"));
    succeed(compiler.args(if with_api { sandbox.api_flags() } else { Vec::new() }));
    sandbox
}

/// Records `./app`, which must print the same as it does alone.
fn record(sandbox: &Sandbox, options: &[&str], printed: &str) -> Recorded {
    for mut command in
        [sandbox.command("./app"), sandbox.weftline(&["run", "-o", "t.weft", "./app"])]
    {
        // APEX prints a banner first.
        let output = text(&succeed(command.args(OPTIONS).args(options)).stdout);
        assert!(output.ends_with(printed), "{output}");
    }
    let trace = sandbox.open("t.weft");
    assert_eq!(trace.summary["warnings"], json!([]));
    trace
}

/// What both test programs do. Fibonacci's tenth number takes 177 calls, of which the first is no
/// task and two are its children.
fn check_threads(trace: &Recorded) {
    assert_eq!(trace.named("task", "fibonacci").len(), 176);
    assert_eq!(tasks::nested(trace, "fibonacci"), 174);
    assert!(tasks::all_completed(trace) && tasks::ran_on_workers(trace, "fibonacci"));
    assert!(tasks::runs(tasks::only(trace, "yielder")).len() >= 4);
    let threads: Vec<&Value> =
        tasks::runs(tasks::only(trace, "migrant")).iter().map(|run| &run["thread"]).collect();
    assert!(threads.iter().any(|thread| thread != &threads[0]), "{threads:?}");
}
