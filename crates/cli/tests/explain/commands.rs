//! The commands' options and errors, on traces whose times are exact.

use serde_json::json;

use crate::json_of;
use crate::support::{Sandbox, succeed, text};

/// A Chrome trace of one thread's spans in a row, in milliseconds.
fn write(sandbox: &Sandbox, file: &str, spans: &[(&str, u64)]) {
    let mut now = 0;
    let events = spans.iter().map(|(name, ms)| {
        now += 1000 * ms;
        json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": now - 1000 * ms, "dur": 1000 * ms})
    });
    std::fs::write(sandbox.path(file), json!(Vec::from_iter(events)).to_string()).unwrap();
}

fn two_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    write(&sandbox, "a.json", &[("read", 20), ("solve", 80)]);
    write(&sandbox, "b.json", &[("read", 15), ("solve", 95)]);
    sandbox
}

#[test]
fn a_phase_and_a_prediction_of_an_imported_trace() {
    let sandbox = two_runs();
    let report = json_of(&sandbox, &["explain", "a.json", "--what-if", "solve=0.25"]);
    assert_eq!(report["what_if"]["predicted_duration_ns"], 40_000_000);
    let phase = json_of(&sandbox, &["explain", "a.json", "--phase", "solve"]);
    assert_eq!(phase["critical_path"]["regions"], json!([{"name": "solve", "ns": 80_000_000}]));
    let words = text(&succeed(&mut sandbox.weftline(&["explain", "a.json"])).stdout);
    assert!(words.contains("is unknown") && !words.contains("worth fixing"), "{words}");
    assert_eq!(json!([report["verdict"], report["accounted_share"]]), json!(["unknown", null]));
}

#[test]
fn fail_over_is_a_gate() {
    let sandbox = two_runs();
    let diff = json_of(&sandbox, &["diff", "a.json", "b.json"]);
    assert_eq!(diff["regions"][1]["ns"], json!({"before": 20_000_000, "after": 15_000_000}));
    let status = |percent| {
        let mut diff = sandbox.weftline(&["diff", "a.json", "b.json", "--fail-over", percent]);
        diff.output().unwrap().status.code().unwrap()
    };
    assert_eq!(["10", "9.9", "much"].map(status), [0, 1, 2]);
}

#[test]
fn mistakes_name_the_way_out() {
    let sandbox = two_runs();
    for (option, status, words) in [
        (["--what-if", "solv=2"], 1, "`weftline summary` lists"),
        (["--phase", "solv"], 1, "`weftline summary` lists"),
        (["--what-if", "solve=-1"], 2, "such as solve=0.5"),
    ] {
        let output = sandbox.weftline(&["explain", "a.json"]).args(option).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert!(text(&output.stderr).contains(words), "{}", text(&output.stderr));
    }
}

#[test]
fn a_gpu_runtime_is_mentioned() {
    let sandbox = Sandbox::new();
    succeed(sandbox.command("cc").args(["-shared", "-xc", "/dev/null", "-o", "libcuda.so.1"]));
    let library = sandbox.path("libcuda.so.1").display().to_string();
    sandbox.build("cc", "explain/openmp.c", &["-fopenmp", "-Wl,--no-as-needed", &library]);
    succeed(&mut sandbox.weftline(&["run", "-o", "t.weft", "--", "./app", "uneven", "0", "0"]));
    let caveats = json_of(&sandbox, &["explain", "t.weft"])["caveats"].to_string();
    assert!(caveats.contains("libcuda") && caveats.contains("GPU"), "{caveats}");
}

#[test]
fn the_page_of_scaling_keeps_names_as_text_and_replaces_no_other_file() {
    let sandbox = Sandbox::new();
    for (file, threads) in [("one.json", 1), ("two.json", 2)] {
        let spans = (1..=threads).flat_map(|thread| {
            [("<b>solve", 0, 90_000), ("MPI_Barrier", 90_000, 10)].map(|(name, start, length)| {
                json!({"ph": "X", "pid": thread, "tid": 1, "name": name, "ts": start, "dur": length})
            })
        });
        std::fs::write(sandbox.path(file), json!(Vec::from_iter(spans)).to_string()).unwrap();
    }
    let scaling = |page| sandbox.weftline(&["scaling", "two.json", "one.json", "-o", page]);
    assert!(text(&succeed(&mut scaling("page.html")).stdout).contains("computation, at 50.0%"));
    let page = std::fs::read_to_string(sandbox.path("page.html")).unwrap();
    assert!(page.contains("&lt;b&gt;solve") && !page.contains("<b>solve"), "{page}");
    succeed(&mut scaling("page.html"));
    assert!(!scaling("two.json").output().unwrap().status.success());
}
