//! Records Rust programs. Each test holds its program, and runs a copy of itself to record it.

#[path = "../support/mod.rs"]
mod support;
#[path = "../support/tasks.rs"]
mod tasks;

mod api;
mod demo;
mod futures;
mod layer;
mod manual;
mod policies;
mod pools;

use std::{env, thread};

use support::{Recorded, Sandbox, succeed};

/// Set in the copy.
const COPY: &str = "WEFTLINE_TEST_COPY";

/// Runs `program` unrecorded and recorded, and returns its trace. In the copies it returns `None`.
fn record(program: impl FnOnce()) -> Option<Recorded> {
    record_under(|_| Vec::new(), program)
}

/// The same, with `env` given these words first.
fn record_under(
    words: impl FnOnce(&Sandbox) -> Vec<String>,
    program: impl FnOnce(),
) -> Option<Recorded> {
    let trace = record_unchecked(words, program)?;
    assert_eq!(trace.summary["warnings"], serde_json::json!([]));
    Some(trace)
}

/// The same for words that take our library out of `LD_PRELOAD`. The trace then says that what the
/// program starts is missing.
fn record_without_preload(
    words: impl FnOnce(&Sandbox) -> Vec<String>,
    program: impl FnOnce(),
) -> Option<Recorded> {
    let trace = record_unchecked(words, program)?;
    assert_eq!(support::list(&trace.summary["warnings"]).len(), 1);
    assert!(support::warns(&trace.summary, "programs that they started are missing"));
    Some(trace)
}

/// The same for one that may have any warnings.
fn record_unchecked(
    words: impl FnOnce(&Sandbox) -> Vec<String>,
    program: impl FnOnce(),
) -> Option<Recorded> {
    if env::var_os(COPY).is_some() {
        program();
        return None;
    }
    let (sandbox, us) = (Sandbox::new(), env::current_exe().unwrap().display().to_string());
    let test = thread::current().name().unwrap().to_owned();
    let copy = [&format!("{COPY}=1"), "RAYON_NUM_THREADS=3", &us, "--exact", &test];
    succeed(sandbox.command("env").args(copy));
    let words = words(&sandbox);
    let command = ["env"].into_iter().chain(words.iter().map(String::as_str)).chain(copy);
    Some(sandbox.record(&command.collect::<Vec<_>>()))
}

/// The number of the one line of a test's source that ends in the comment `// mark`.
fn line(source: &str, mark: &str) -> usize {
    source.lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap() + 1
}
