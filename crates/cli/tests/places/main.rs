//! Programs with places: X10, Chapel, and the Rust example.

mod c_api;
mod chapel;
mod instrument;
mod rust;
#[path = "../support/mod.rs"]
mod support;
mod visual_debug;
mod x10;

use std::path::Path;

use serde_json::Value;
use support::{Sandbox, list, succeed};

/// A file of the repository.
fn path(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name).to_str().unwrap().into()
}

fn explain(sandbox: &Sandbox, trace: &str) -> Value {
    serde_json::from_slice(&succeed(&mut sandbox.weftline(&["explain", "--json", trace])).stdout)
        .unwrap()
}

/// The first finding of a kind.
#[track_caller]
fn finding<'a>(explanation: &'a Value, kind: &str) -> &'a Value {
    let findings = list(&explanation["findings"]);
    findings
        .iter()
        .find(|it| it["kind"] == kind)
        .unwrap_or_else(|| panic!("no {kind} in {findings:?}"))
}

/// The summary's row for what a statement copied of a variable.
#[track_caller]
fn transfer<'a>(summary: &'a Value, statement: &str, variable: &Value) -> &'a Value {
    let rows = list(&summary["transfers"]);
    let found = rows.iter().find(|it| it["statement"] == statement && it["variable"] == *variable);
    found.unwrap_or_else(|| panic!("no {statement} with {variable} in {rows:?}"))
}
