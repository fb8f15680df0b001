//! The one way for a Rust test to skip. The tests of other crates include this file too.

use std::path::Path;
use std::process::Command;

/// Says that a test, or a part of it, cannot run here. Panics if `scripts/skip` forbids that.
#[track_caller]
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/skip");
    let status = Command::new(script).args([&test, reason]).status().unwrap();
    assert!(status.success(), "this test may not be skipped, but {reason}");
}
