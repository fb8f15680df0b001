//! Other tools' files through the commands. What each format holds is tested in `weftline-formats`.

#[path = "../support/mod.rs"]
mod support;

mod clocks;
mod exporting;
mod importing;
mod meaning;
mod privacy;
mod replacing;
mod waits;

use support::{Sandbox, text};

/// Two processes, a message between them, a counter, and an end that has no begin.
const TRACE: &str = r#"[
    {"ph":"X","name":"=1+1","pid":1,"ts":0,"dur":10},{"ph":"X","name":"inner","pid":1,"ts":2,"dur":3},
    {"ph":"X","name":"wait","pid":2,"ts":1,"dur":8},{"ph":"E","pid":2,"ts":9},
    {"ph":"s","id":1,"pid":1,"ts":2,"args":{"bytes":64}},{"ph":"f","id":1,"pid":2,"ts":9},
    {"ph":"C","name":"load","pid":1,"ts":4,"args":{"value":7}}]"#;

/// It holds that trace, under a name that says nothing.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("input"), TRACE).unwrap();
    sandbox
}

#[track_caller]
fn fails(sandbox: &Sandbox, arguments: &[&str], status: i32, words: &str) {
    let output = sandbox.weftline(arguments).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{arguments:?}");
    assert!(text(&output.stderr).contains(words), "{arguments:?}: {}", text(&output.stderr));
}
