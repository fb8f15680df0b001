//! Other tools' files mean what a recording of the same run would.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, list, number, region, shared, skip, succeed, text, tools, warns};

const MS: u64 = 1_000_000;

fn fixture(name: &str) -> String {
    format!("{}/tests/formats/fixtures/misread/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn summary(path: &str) -> Value {
    Sandbox::new().summary(&[path])
}

fn explain(arguments: &[&str]) -> Value {
    let output = succeed(Sandbox::new().weftline(&["explain", "--json"]).args(arguments));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn waited(report: &Value, name: &str) -> u64 {
    list(&report["waits"])
        .iter()
        .find(|row| row["name"] == name)
        .map_or(0, |row| number(&row["ns"]))
}

fn percent(share: &Value) -> f64 {
    (share.as_f64().unwrap() * 100.0).round()
}

#[test]
fn score_ps_barriers_are_waits() {
    let report = explain(&[&fixture("omp_barrier"), "--what-if", "!$omp for @a.c:1=0.5"]);
    assert_eq!(waited(&report, "team-barrier"), 10 * 3 * 90 * MS);
    assert!(report["findings"][0]["message"].as_str().unwrap().contains("Thread 3 spends"));
    assert_eq!(number(&report["what_if"]["predicted_duration_ns"]) / MS, 500);
}

#[test]
fn a_thread_keeps_its_number_when_an_earlier_ones_file_is_missing() {
    let sandbox = Sandbox::new();
    succeed(sandbox.command("cp").args(["-r", &fixture("omp_barrier"), "run"]));
    fs::remove_file(sandbox.path("run/traces/1.evt")).unwrap();
    let report = explain(&[sandbox.path("run").to_str().unwrap()]);
    assert!(report["findings"][0]["message"].as_str().unwrap().contains("Thread 3 spends"));
}

#[test]
fn extraes_openmp_barriers_name_the_late_thread() {
    let sandbox = Sandbox::new();
    let mut records = "#Paraver (01/02/2020 at 10:00):1000_ms:1(3):1:1(3:1)\n".to_owned();
    // In each 100 ms, the second thread works for 90 and the others for 10.
    for start in (0..1000).step_by(100) {
        for (thread, time, value) in
            [(1, 10, 1), (3, 10, 1), (2, 90, 1), (1, 100, 0), (2, 100, 0), (3, 100, 0)]
        {
            records += &format!("2:1:1:1:{thread}:{}:60000005:{value}\n", start + time);
        }
    }
    records += "1:1:1:1:1:0:1:1\n1:1:1:1:2:0:1:1\n1:1:1:1:3:0:1:1\n";
    fs::write(sandbox.path("a.prv"), records).unwrap();
    let labels = "EVENT_TYPE\n0 60000005 OpenMP barrier\nVALUES\n0 End\n1 Begin\n";
    fs::write(sandbox.path("a.pcf"), labels).unwrap();
    let report = explain(&[sandbox.path("a.prv").to_str().unwrap()]);
    assert_eq!(waited(&report, "team-barrier"), 10 * 2 * 80 * MS);
    let message = report["findings"][0]["message"].as_str().unwrap();
    assert!(message.contains("Thread 1 spends"), "{message}");
}

#[test]
fn a_file_of_pytorchs_is_one_process_without_the_profilers_own_span() {
    let Some(path) = shared("gpu/kineto/small.json.gz") else { return };
    let all = summary(&path);
    // The file has one pid of the host's, with two tids, and 4,100 kernels.
    assert_eq!(
        json!([all["processes"], all["threads"], all["devices"][0]["kernels"]]),
        json!([1, 2, 4100])
    );
    assert!(list(&all["regions"]).iter().all(|row| row["name"] != "PyTorch Profiler (0)"));
    assert_eq!(all["source"]["skipped"]["profiler's own span"], 1);
}

#[test]
fn score_ps_locks_and_tasks_arrive() {
    let (sandbox, python) = (Sandbox::new(), tools().join("python/bin/python"));
    if !python.exists() {
        return skip("the otf2 package is not installed");
    }
    succeed(
        sandbox
            .command(python)
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/score_p.py")),
    );
    let [locks, tasks] = ["locks", "tasks"].map(|name| sandbox.path(name).display().to_string());
    let report = explain(&[&locks]);
    assert_eq!(waited(&report, "lock-contention"), (100 + 200) * MS, "{report}");
    assert_eq!(report["findings"][0]["kind"], "lock-contention");
    assert_eq!(report["findings"][0]["culprit"]["region"], "!$omp critical sblock @a.c:6");

    let (all, report) = (summary(&tasks), explain(&[&tasks]));
    let row = &all["tasks"]["types"][0];
    assert_eq!(json!([row["calls"], row["completed"], row["total_ns"]]), json!([2, 2, 110 * MS]));
    assert_eq!(
        report["critical_path"]["regions"][0],
        json!({"name": "!$omp task @a.c:9", "ns": 100 * MS})
    );
}

#[test]
fn apexs_tasks_and_idle_workers_arrive() {
    let all = summary(&fixture("apex_rename"));
    let eval = region(&all, "eval");
    assert_eq!((number(&eval["inclusive_ns"]), number(&eval["calls"])), (10 * MS, 1));
    assert_eq!(percent(&all["idle_share"]), 97.0);
    assert_eq!(percent(&summary(&fixture("apex_idle"))["idle_share"]), 75.0);
    assert_eq!(
        explain(&[&fixture("apex_idle")])["critical_path"]["regions"][0]["name"],
        "hpx_main"
    );

    let trace = Sandbox::new().open(&fixture("apex_tasks.json"));
    let kinds = Vec::from_iter(trace.all("link").into_iter().map(|link| &link["kind"]));
    assert_eq!((trace.all("task").len(), json!(kinds)), (3, json!(["spawn", "spawn"])));
}

#[test]
fn a_span_with_no_end_stops_with_its_parent() {
    for (name, length) in [("lost_end.json", 10_000), ("lost_end.clog2", 10 * MS)] {
        assert_eq!(region(&summary(&fixture(name)), "child")["inclusive_ns"], length);
    }
}

#[test]
fn kinetos_flaws_lose_nothing() {
    let all = summary(&fixture("zero_ts.json"));
    assert_eq!(
        json!([all["duration_ns"], all["source"]["skipped"]]),
        json!([300_000, {"stray event at time 0": 1}])
    );
    let path = &explain(&[&fixture("torch_span.json")])["critical_path"]["regions"];
    assert_eq!(path, &json!([{"name": "aten::mm", "ns": MS}]));
    for name in ["quote.json", "empty_value.json"] {
        assert_eq!(Sandbox::new().open(&fixture(name)).all("span").len(), 2);
    }
    assert_eq!(
        summary(&fixture("backslash.json"))["regions"][0]["name"],
        r"pkg\nn\modules\base.py(9): run"
    );
}

#[test]
fn a_folder_or_a_list_of_ranks_is_one_trace() {
    let (sandbox, [second, first]) =
        (Sandbox::new(), [1, 0].map(|rank| fixture(&format!("ranks/rank-{rank}.json"))));
    succeed(&mut sandbox.weftline(&["import", &second, &first, "-o", "both.weft"]));
    let logs = sandbox.path("logs/plugins/profile/2025_01_01");
    fs::create_dir_all(&logs).unwrap();
    for (from, to) in [(&second, "a.trace.json"), (&first, "b.trace.json")] {
        fs::copy(from, logs.join(to)).unwrap();
    }
    fs::write(logs.join("a.xplane.pb"), [1, 2, 3]).unwrap();
    for paths in [&[&*fixture("ranks")][..], &[&second, &first], &["both.weft"], &["logs"]] {
        let all = sandbox.summary(paths);
        let ranks = Vec::from_iter(
            list(&all["per_process"]).iter().map(|it| [&it["process"], &it["elapsed_ns"]]),
        );
        assert_eq!(json!(ranks), json!([[0, 100_000], [1, 200_000]]), "{paths:?}");
    }
    let third = fs::read_to_string(&second)
        .unwrap()
        .replace(r#"1, "world_size": 2"#, r#"2, "world_size": 3"#);
    fs::write(sandbox.path("third"), third).unwrap();
    let all = sandbox.summary(&[&first, "third"]);
    assert!(all["complete"] == false && warns(&all, "Rank 1 is missing"), "{all}");
    // A gzipped file is a copy only of a file that is a trace.
    succeed(sandbox.command("gzip").arg(logs.join("a.trace.json")));
    fs::write(logs.join("a.trace.json"), "not a trace").unwrap();
    assert_eq!(sandbox.summary(&["logs"])["processes"], 2);
    fs::remove_file(logs.join("a.trace.json")).unwrap();
    succeed(sandbox.command("gunzip").arg(logs.join("a.trace.json.gz")));
    fs::write(logs.join("c.trace.json"), "").unwrap();
    assert!(warns(&sandbox.summary(&["logs"]), "c.trace.json is empty"));
    crate::fails(&sandbox, &["summary", &first, &first], 1, "is named twice");
    crate::fails(&sandbox, &["summary", &first, "both.weft"], 1, "both.weft is ");
}

#[test]
fn devices_are_idle_between_kernels_and_shares_add_up() {
    let names = [
        "otf2/scorep-mi300",
        "chrome/pytorch-alexnet.json.gz",
        "perfetto/android-sched.perfetto-trace",
    ];
    let [Some(hip), Some(cuda), Some(android)] = names.map(|it| shared(&format!("traces/{it}")))
    else {
        return;
    };
    let all = summary(&hip);
    assert_eq!((number(&all["devices"][1]["busy_ns"]) + 5 * MS) / (10 * MS), 163);
    assert_eq!(region(&all, "hipEventSynchronize")["waits"], true);
    let (devices, sandbox) = (summary(&cuda)["devices"].clone(), Sandbox::new());
    assert_eq!(number(&devices[0]["busy_ns"]) / MS, 66);
    for format in ["chrome", "perfetto", "otf2"] {
        succeed(&mut sandbox.weftline(&["export", "--to", format, &cuda, "-o", format]));
        let again = &sandbox.summary(&[format])["devices"][0];
        ["busy_ns", "kernels", "copied_bytes"]
            .iter()
            .for_each(|key| assert_eq!(again[key], devices[0][key], "{format}"));
    }
    for path in [hip, cuda, android] {
        let said = text(&succeed(&mut Sandbox::new().weftline(&["summary", &path])).stdout);
        let profile = said.split("\n\n").find(|part| part.starts_with("Profile")).unwrap();
        let shares = profile
            .split_whitespace()
            .filter_map(|word| word.strip_suffix('%')?.parse::<f64>().ok());
        assert!((0.1..=100.5).contains(&shares.sum::<f64>()), "{profile}");
    }
}

#[test]
fn what_a_profile_does_not_hold_is_unknown() {
    let Some(path) = shared("traces/pprof/sample.pb.gz") else { return };
    let row = &summary(&path)["regions"][0];
    assert_eq!(json!([row["calls"], row["longest_ns"]]), json!([null, null]));
    let said = text(&succeed(&mut Sandbox::new().weftline(&["summary", &path])).stdout);
    assert_eq!(
        said.lines().find(|line| line.contains("mapiternext")).unwrap().matches("unknown").count(),
        2
    );
}

#[test]
fn a_deep_stack_is_exported_in_room_that_grows_with_its_depth() {
    let (sandbox, span) = (Sandbox::new(), |at| {
        format!(r#"{{"ph":"X","name":"f{at}","ts":{at},"dur":{}}}"#, 8000 - 2 * at)
    });
    fs::write(sandbox.path("deep"), format!("[{}]", Vec::from_iter((0..4000).map(span)).join(",")))
        .unwrap();
    succeed(&mut sandbox.weftline(&["export", "--to", "pprof", "deep", "-o", "deep.pb.gz"]));
    let all = sandbox.summary(&["deep.pb.gz"]);
    assert_eq!(
        json!([region(&all, "f0")["inclusive_ns"], region(&all, "f3000")["exclusive_ns"]]),
        json!([8 * MS, 2000])
    );
    // Each level takes 2 µs, and a middle frame is kept in the 256 stacks that end beneath it.
    assert_eq!(region(&all, "f1000")["inclusive_ns"], 256 * 2000);
}

#[test]
fn a_counter_with_a_huge_name_and_many_keys_is_refused() {
    let (sandbox, keys) =
        (Sandbox::new(), Vec::from_iter((0..20_000).map(|key| format!(r#""{key}":1"#))));
    let event = format!(
        r#"[{{"ph":"C","name":"{}","ts":1,"args":{{{}}}}}]"#,
        "n".repeat(500_000),
        keys.join(",")
    );
    fs::write(sandbox.path("wide"), event).unwrap();
    crate::fails(&sandbox, &["summary", "wide"], 1, "counters' names is past Weftline's limit");
}

#[test]
fn scaling_gives_the_published_table_of_epoch() {
    let paths = [4, 1, 2].map(|ranks| shared(&format!("traces/paraver/epoch_{ranks}proc.prv.gz")));
    let (Some(paths), sandbox) = (paths.into_iter().collect::<Option<Vec<_>>>(), Sandbox::new())
    else {
        return;
    };
    let output = succeed(sandbox.weftline(&["scaling", "--json", "-o", "page.html"]).args(paths));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    for (key, published) in [
        ("parallel", [99.93, 99.38, 97.35]),
        ("load_balance", [100.0, 99.76, 98.69]),
        ("communication", [99.93, 99.62, 98.64]),
        ("serialisation", [100.0, 99.84, 99.20]),
        ("transfer", [99.93, 99.77, 99.44]),
        ("computation", [100.0, 95.50, 92.39]),
        ("global", [99.93, 94.91, 89.94]),
    ] {
        for (run, expected) in list(&report["runs"]).iter().zip(published) {
            let found = 100.0 * run["efficiency"][key].as_f64().unwrap();
            assert!((found - expected).abs() < 0.1, "{key}: {found} for {expected}");
        }
    }
    let page = fs::read_to_string(sandbox.path("page.html")).unwrap();
    assert!(page.contains("the speed-up is 3.60") && page.contains("<polyline"), "{page}");
}
