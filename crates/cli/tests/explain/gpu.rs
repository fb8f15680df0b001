//! PyTorch's traces of real GPUs. `shared/gpu/README.md` gives each one's cause, and its length before and after its fix.

use std::fs::{self, File};
use std::io::BufReader;

use serde_json::{Value, json};

use crate::json_of;
use crate::support::{Sandbox, number, shared, succeed};

fn explain(name: &str) -> Option<Value> {
    Some(json_of(&Sandbox::new(), &["explain", &shared(&format!("gpu/kineto/{name}"))?]))
}

fn top(report: &Value) -> Value {
    let finding = &report["findings"][0];
    json!([finding["cause"], finding["culprit"]["function"]])
}

#[track_caller]
fn assert_gain(predicted_ns: u64, [slow_ms, fixed_ms]: [f64; 2]) {
    let ratio = predicted_ns as f64 / 1e6 / (slow_ms - fixed_ms);
    println!("predicted / measured: {ratio:.3}");
    assert!((ratio - 1.0).abs() <= 0.05, "{predicted_ns} ns for {slow_ms} ms less {fixed_ms}");
}

fn what_if(sandbox: &Sandbox, trace: &str, change: &str) -> u64 {
    let report = json_of(sandbox, &["explain", trace, "--what-if", change]);
    number(&report["duration_ns"]) - number(&report["what_if"]["predicted_duration_ns"])
}

#[test]
fn a_slow_loader_is_named_and_its_fix_is_predicted() {
    let Some(slow) = explain("loader-slow.json.gz") else { return };
    assert_eq!(top(&slow), json!(["host-bound", "load_batch"]), "{slow}");
    let trace = shared("gpu/kineto/loader-slow.json.gz").unwrap();
    assert_gain(what_if(&Sandbox::new(), &trace, "load_batch=0.25"), [1299.9, 629.7]);
    for name in ["loader-fixed.json.gz", "healthy.json.gz"] {
        assert_eq!(explain(name).unwrap()["verdict"], "healthy", "{name}");
    }
}

#[test]
fn an_export_keeps_what_the_finding_needs() {
    let (Some(trace), sandbox) = (shared("gpu/kineto/item-sync-events.json.gz"), Sandbox::new())
    else {
        return;
    };
    succeed(&mut sandbox.weftline(&["export", &trace, "--to", "chrome", "-o", "again.json"]));
    let report = json_of(&sandbox, &["explain", "again.json"]);
    assert_eq!(top(&report), json!(["sync", "log_loss"]), "{report}");
}

#[test]
fn reading_a_result_in_each_step_is_a_sync_with_or_without_the_sync_events() {
    let Some(path) = shared("gpu/kineto/item-sync-events.json.gz") else { return };
    let file = BufReader::new(flate2::read::GzDecoder::new(File::open(&path).unwrap()));
    let (mut trace, sandbox): (Value, _) = (serde_json::from_reader(file).unwrap(), Sandbox::new());
    trace["traceEvents"].as_array_mut().unwrap().retain(|it| it["cat"] != "cuda_sync");
    fs::write(sandbox.path("without.json"), trace.to_string()).unwrap();
    for path in [&path, "without.json"] {
        let report = json_of(&sandbox, &["explain", path]);
        assert_eq!(top(&report), json!(["sync", "log_loss"]), "{report}");
        assert_gain(number(&report["findings"][0]["gain_ns"]), [1017.3, 634.0]);
    }
}

#[test]
fn tiny_kernels_are_bound_by_their_launches() {
    let Some(report) = explain("small.json.gz") else { return };
    assert_eq!(report["findings"][0]["cause"], "launch-bound", "{report}");
}

#[test]
fn the_rank_that_the_others_gpus_wait_for_is_named() {
    let Some(slow) = explain("ddp-slow") else { return };
    let finding = &slow["findings"][0];
    assert_eq!(
        json!([finding["culprit"]["function"], finding["culprit"]["process"]]),
        json!(["load_batch", 2]),
        "{slow}"
    );
    let has_straggler = |report: &Value| {
        report["findings"].as_array().unwrap().iter().any(|it| it["cause"] == "straggler")
    };
    assert!(has_straggler(&slow) && !has_straggler(&explain("ddp-fixed").unwrap()), "{slow}");
}

/// `tests/formats/fixtures/gloo/README.md` gives the program.
#[test]
fn the_rank_that_the_others_wait_for_in_gloo_is_named() {
    let folder = format!("{}/tests/formats/fixtures/gloo/slow", env!("CARGO_MANIFEST_DIR"));
    let report = json_of(&Sandbox::new(), &["explain", &folder]);
    assert_eq!(top(&report), json!(["imbalance", "load_batch"]), "{report}");
    assert_eq!(report["findings"][0]["culprit"]["process"], 1);
    // Each of 8 steps would load for the mean of 20, 60 and 20 ms.
    assert_gain(number(&report["findings"][0]["gain_ns"]), [8.0 * 60.0, 8.0 * 100.0 / 3.0]);
}

#[test]
fn starting_cuda_is_no_finding() {
    let Some(trace) = shared("traces/chrome/pytorch-alexnet.json.gz") else { return };
    let report = json_of(&Sandbox::new(), &["explain", &trace]);
    assert_eq!(report["findings"], json!([]));
    assert!(
        report["caveats"].to_string().contains("29.9 s of it in cudaDeviceGetStream"),
        "{report}"
    );
}

#[test]
fn the_critical_path_of_score_ps_archive_passes_both_devices() {
    let Some(trace) = shared("traces/otf2/scorep-mi300") else { return };
    let report = json_of(&Sandbox::new(), &["explain", &trace]);
    let share = |at: usize| &report["critical_path"]["regions"][at];
    // The kernels' lengths are those in the archive.
    assert_eq!(
        [0, 1].map(|at| json!([share(at)["name"], number(&share(at)["ns"]) / 1_000_000])),
        [
            json!(["heavy_kernel(float*, float const*)", 4735]),
            json!(["light_kernel(float*, float const*)", 1628])
        ]
    );
}

#[test]
fn iterations_are_the_steps_of_training() {
    for (name, steps) in
        [("gpu/kineto/loader-slow", 20), ("traces/chrome/pytorch-ns-resolution", 5)]
    {
        let Some(trace) = shared(&format!("{name}.json.gz")) else { return };
        assert_eq!(json_of(&Sandbox::new(), &["explain", &trace])["iterations"]["count"], steps);
    }
}
