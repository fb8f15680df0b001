//! The executor wrapper, against conda-forge's HPX, which has no hooks.

use std::path::{Path, PathBuf};

use crate::support::{Recorded, line_of, program, skip, succeed, text, tools, warns};
use crate::tasks::{all_completed, causes, only, runs};
use crate::{OPTIONS, build, check_threads, record};

fn packaged() -> Option<PathBuf> {
    let prefix = Some(tools().join("hpx")).filter(|prefix| prefix.join("lib/libhpx.so").exists());
    if prefix.is_none() {
        skip("HPX is not installed: run scripts/install-tools");
    }
    prefix
}

#[test]
fn every_way_to_spawn_makes_tasks() {
    packaged().inspect(|prefix| check_every_way(prefix));
}

#[test]
fn chunk_sizes_and_parcel_settings_reach_hpx() {
    let Some(prefix) = packaged() else { return };
    let sandbox = build(&prefix, &program("hpx/policy.cpp"), true);
    assert_eq!(text(&succeed(sandbox.command("./app").args(OPTIONS)).stdout), "25\n1 1\n");
}

#[test]
fn the_manuals_example_runs() {
    let Some(prefix) = packaged() else { return };
    let trace = record(&build(&prefix, &program("manual/hpx.cpp"), true), &[], "23 100\n");
    assert!(trace.named("task", "solve").len() >= 5);
}

pub fn check_every_way(prefix: &Path) {
    let sandbox = build(prefix, &program("hpx/executor.cpp"), true);
    let trace = record(
        &sandbox,
        &[],
        "fibonacci 55\nsum 12\ngate 5\ndeferred 0 1\ncancelable alike 1\nloop 499500\nthrown\n",
    );
    check_threads(&trace);
    let count = |name| trace.named("task", name).len();
    assert_eq!(["source", "then", "posted", "chunk", "thrower"].map(count), [3, 3, 1, 10, 1]);
    for then in trace.named("task", "then") {
        assert_eq!(causes(&trace, "dependency", then), ["source"]);
    }
    assert_eq!(causes(&trace, "dependency", only(&trace, "gather")), ["then"; 3]);
    assert_eq!(causes(&trace, "wake", only(&trace, "gated")), ["opener"]);
    let yielder = only(&trace, "yielder");
    assert_eq!(yielder["site"]["line"], line_of("hpx/executor.cpp", "\"yielder\""));
    assert_eq!(trace.named("span", "across").len(), runs(yielder).len());
}

pub fn record_stencil(prefix: &Path) -> Recorded {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/hpx/stencil.cpp");
    // Heat is conserved: 100,000 cells at each of 0 to 7.
    record(&build(prefix, &source, true), &[], "total heat 2800000\n")
}

#[test]
fn the_stencil_has_its_graph_and_only_the_counters_that_exist() {
    let Some(prefix) = packaged() else { return };
    let trace = record_stencil(&prefix);
    let steps = trace.named("task", "diffuse");
    let after =
        |name| steps.iter().filter(|step| causes(&trace, "dependency", step) == [name; 3]).count();
    assert_eq!((steps.len(), after("fill"), after("diffuse")), (8 * 40, 8, 8 * 39));
    assert!(all_completed(&trace));

    let values = |name| trace.named("counter", name);
    let ended = values("/threads/count/cumulative").last().unwrap()["value"].as_f64().unwrap();
    assert!(ended >= 8.0 * 39.0 && !values("/threadqueue/length").is_empty());
    assert!(
        values("/threads/idle-rate").is_empty() && values("/parcelqueue/length/send").is_empty()
    );
}

#[test]
fn a_program_without_hooks_or_wrapper_is_told_so() {
    let Some(prefix) = packaged() else { return };
    let sandbox = build(&prefix, &program("hpx/plain.cpp"), false);
    let trace = sandbox.record(&["./app", OPTIONS[0], OPTIONS[1]]);
    assert!(warns(&trace.summary, "weftline_hpx.hpp") && trace.all("task").is_empty());

    // The shim does no harm where there are no hooks.
    let app = format!("echo $LD_PRELOAD >&2; ./app {}", OPTIONS.join(" "));
    let mut forced = sandbox.weftline(&["run", "sh", "-c", &app]);
    let output = succeed(forced.env("WEFTLINE_HPX_HOOKS", "1"));
    assert_eq!(text(&output.stdout), "fibonacci 55\n");
    assert!(text(&output.stderr).contains("libweftline-hpx"), "{}", text(&output.stderr));
}
