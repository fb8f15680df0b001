//! `run --counters` and `--region-counters`, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod guest;
mod machine;
mod process;
mod regions;

use std::ops::RangeInclusive;
use std::process::Command;

use serde_json::Value;
use support::{Sandbox, succeed, text};

/// What `work.c` does.
const THREADS: f64 = 3.0;
const PAGES: f64 = THREADS * 2000.0;
const NAPS: f64 = THREADS * 40.0;
const SPIN_SECONDS: f64 = THREADS * 0.03;
const MIB: f64 = 1048576.0;

fn built(program: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", &format!("counters/{program}.c"), &[]);
    sandbox
}

/// `weftline run -o t.weft WORDS`.
fn run(sandbox: &Sandbox, words: &[&str]) -> Command {
    let mut command = sandbox.weftline(&["run", "-o", "t.weft"]);
    command.args(words);
    command
}

/// The summary of a run, and what the run printed on stdout and stderr.
#[track_caller]
fn measure(sandbox: &Sandbox, command: &mut Command) -> (Value, String, String) {
    let output = succeed(command);
    (sandbox.summary(&["t.weft"]), text(&output.stdout), text(&output.stderr))
}

/// A summary's row for a counter, or null.
fn counter<'a>(summary: &'a Value, name: &str) -> &'a Value {
    let mut rows = summary["counters"].as_array().unwrap().iter();
    rows.find(|row| row["name"] == name).unwrap_or(&Value::Null)
}

#[track_caller]
fn within(value: &Value, range: RangeInclusive<f64>) {
    assert!(value.as_f64().is_some_and(|value| range.contains(&value)), "{value} in {range:?}");
}

/// Whether `perf stat` can count an event here. `None`, aloud, if there is no `perf` to ask.
fn perf_counts(event: &str) -> Option<bool> {
    if !support::on_path("perf") {
        support::skip("perf is not installed");
        return None;
    }
    let output = Command::new("perf").args(["stat", "-x,", "-e", event, "true"]).output().unwrap();
    let counted = |line: &str| line.starts_with(|first: char| first.is_ascii_digit());
    Some(output.status.success() && text(&output.stderr).lines().any(counted))
}

/// Whether this user may open perf events, for user code or for the `kernel` too. Says so if not.
fn may_count(kernel: bool) -> bool {
    let wanted = if kernel { "context-switches" } else { "page-faults" };
    let event = weftline_spool::perf::EVENTS.iter().find(|event| event.name == wanted).unwrap();
    let refusal = event.open_in_group(None).err().filter(|error| {
        matches!(error.raw_os_error(), Some(libc::EACCES | libc::EPERM | libc::ENOSYS))
    });
    refusal
        .inspect(|error| support::skip(&format!("{wanted} cannot be counted: {error}")))
        .is_none()
}
