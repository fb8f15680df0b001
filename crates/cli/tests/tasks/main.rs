//! Records programs that use the task API, as traces and as profiles.

#[path = "../support/mod.rs"]
mod support;

mod joins;
mod lives;
mod misuse;
mod outputs;
mod profile;
mod schedules;

use serde_json::Value;
use support::{Recorded, Sandbox, list, number, succeed, text};

const SOURCE: &str = "tasks/scenarios.c";
/// How long the program's naps last at least.
const NAP: u64 = 20_000_000;

/// A folder in which `./app` is `scenarios.c`.
fn scenarios() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", SOURCE, &[]);
    sandbox
}

/// Records a scenario into `t.weft`, and returns what it printed.
fn run(sandbox: &Sandbox, options: &[&str], scenario: &str, count: u64) -> String {
    let mut command = sandbox.weftline(&["run", "-o", "t.weft"]);
    text(&succeed(command.args(options).args(["--", "./app", scenario, &count.to_string()])).stdout)
}

fn record(scenario: &str, count: u64) -> Recorded {
    scenarios().record(&["./app", scenario, &count.to_string()])
}

/// The one line of the dump with this type and name.
#[track_caller]
fn one<'a>(trace: &'a Recorded, kind: &str, name: &str) -> &'a Value {
    let found = trace.named(kind, name);
    assert_eq!(found.len(), 1, "{kind} {name}");
    found[0]
}

/// A summary's row for a type of task.
#[track_caller]
fn task_type<'a>(summary: &'a Value, name: &str) -> &'a Value {
    list(&summary["tasks"]["types"]).iter().find(|row| row["name"] == name).unwrap()
}
