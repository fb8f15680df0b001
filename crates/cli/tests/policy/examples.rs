//! The examples give the right answers while they tune themselves. `scripts/bench` times them.

use std::path::Path;

use crate::support::{Sandbox, number, succeed, text};
use crate::{Way, session};

fn build(compiler: &str, name: &str, flags: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.build(compiler, &format!("../../../../examples/tuning/{name}"), flags);
    sandbox
}

#[test]
fn the_transposition_is_right_with_every_block() {
    let sandbox = build("c++", "transpose.cpp", &["-std=c++17"]);
    let (printed, _) = Way::Traced.run(&sandbox, Path::new("./app"), &["250"]);
    // Row 3 of the result is column 3 of 0, 1, 2 and so on.
    assert!(printed.ends_with(&format!("holds {}", 512 * 3 + 512 * (511 * 512 / 2))), "{printed}");
    assert!(
        number(&session(&sandbox.summary(&["t.weft"]), "transpose", "n=512")["evaluations"]) > 30
    );
}

#[test]
fn a_throttle_loses_no_item_and_a_counter_stands_in_for_power() {
    let sandbox = build("cc", "throttle.c", &[]);
    let run = |way: Way, arguments| {
        let output = succeed(
            way.command(&sandbox, Path::new("./app"), arguments).env("WEFTLINE_SYSFS", "absent"),
        );
        assert!(text(&output.stdout).ends_with(&format!("{}\n", 4000 * 4001 / 2)));
        text(&output.stderr)
    };
    run(Way::Traced, &["4000", "2.5"]);
    assert_eq!(session(&sandbox.summary(&["t.weft"]), "lock", "")["goal"], "cap");

    let mut fixed = Way::Traced.command(&sandbox, Path::new("./app"), &["4000"]);
    succeed(fixed.env("WEFTLINE_KNOBS", "workers=1"));
    let trace = sandbox.open("t.weft");
    assert!(trace.named("counter", "busy").iter().all(|busy| busy["value"] == 1.0));
    assert!(trace.calls("throttled") > 0);
    assert!(run(Way::Bare, &["4000", "2.5"]).contains("only `weftline run` keeps those"));
}
