//! Records a stand-in for CUPTI, which is compiled against NVIDIA's headers. It replays the runs on a
//! real GPU in `shared/gpu/cupti`, whose README gives each one's cause and its length with its fix.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{
    Recorded, Sandbox, frames, length, line_of, list, number, program, shared, skip, succeed, text,
    tools, warns,
};
use crate::{json_of, take_turn};

/// The folder of NVIDIA's wheels.
fn wheels() -> Option<PathBuf> {
    let pythons = fs::read_dir(tools().join("python/lib")).into_iter().flatten().flatten();
    let found = pythons.map(|it| it.path().join("site-packages/nvidia")).find(|it| it.exists());
    found.is_none().then(|| skip("NVIDIA's headers are not installed"));
    found
}

/// A folder with the stand-in for a version of CUDA, and a program that uses it as `./app`.
fn built(name: &str, version: u32) -> Option<Sandbox> {
    let (wheels, sandbox) = (wheels()?, Sandbox::new());
    // CUDA 12 has its `crt` headers in the compiler's wheel.
    let folders = ["cuda_cupti", "cuda_runtime", "cu13"];
    let folders = folders[if version == 12 { 0 } else { 2 }..].iter();
    let includes =
        Vec::from_iter(folders.map(|it| format!("-isystem{}/{it}/include", wheels.display())));
    let library = format!("libcupti.so.{version}");
    let gcc = |source: &str, flags: &[&str]| {
        let mut gcc = sandbox.command("gcc");
        gcc.args(["-g", "-O1", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"]).args(&includes);
        succeed(gcc.arg(program(&format!("cuda/{source}"))).args(flags));
    };
    gcc("cupti.c", &["-shared", "-fPIC", "-o", &library]);
    gcc(name, &[&library, "-Wl,-rpath,$ORIGIN", "-pthread", "-ldl", "-o", "app"]);
    Some(sandbox)
}

/// Records a log's loop, which follows its first sync. Returns the log's records of that.
fn replay(sandbox: &Sandbox, name: &str) -> Option<Vec<Value>> {
    let log = File::open(shared(&format!("gpu/cupti/{name}.jsonl.gz"))?).unwrap();
    let lines = BufReader::new(flate2::read::GzDecoder::new(log)).lines();
    let mut records = Vec::from_iter(lines.map(|it| it.unwrap().parse::<Value>().unwrap()));
    let syncs = records.iter().filter(|it| it["name"] == "cudaDeviceSynchronize_v3020");
    let base = syncs.map(|it| number(&it["end"])).min().unwrap();
    records.retain(|it| it["start"].as_u64() >= Some(base));
    records.sort_by_key(|it| number(&it["end"]));
    let line = |record: &Value| {
        let (word, keys) = match record["kind"].as_str()? {
            "RUNTIME" => ("call", &["cbid"][..]),
            "CONCURRENT_KERNEL" => ("kernel", &["streamId", "name"][..]),
            "MEMCPY" => ("copy", &["streamId", "bytes", "copyKind", "srcKind", "dstKind"][..]),
            _ => return None,
        };
        let [start, end] = ["start", "end"].map(|it| number(&record[it]) - base);
        let rest = Vec::from_iter(keys.iter().map(|&it| record[it].to_string())).join(" ");
        Some(format!(
            "{word} {start} {end} {} {}\n",
            record["correlationId"],
            rest.replace('"', "")
        ))
    };
    fs::write(sandbox.path("log"), String::from_iter(records.iter().filter_map(line))).unwrap();
    let mut run = sandbox.weftline(&["run", "-o", "t.weft", "./app"]);
    succeed(run.stdin(File::open(sandbox.path("log")).unwrap()));
    Some(records)
}

#[test]
fn each_planted_cause_is_found_and_gone_from_its_twin() {
    let (Some(sandbox), _turn) = (built("replay.c", 13), take_turn()) else { return };
    for (mode, cause, function, gain_ms) in [
        ("host", "host-bound", "prepare_batch", 404.6 - 202.1),
        ("pageable", "transfer", "main", 247.5 - 89.0),
        ("streams", "kernel", "boundary(long)", 450.3 - 200.3),
        ("graph", "kernel", "boundary(long)", 450.5 - 200.5),
        ("syncs", "sync", "main", 412.2 - 205.4),
        ("malloc", "allocation", "main", 422.4 - 202.5),
    ] {
        let Some(records) = replay(&sandbox, &format!("{mode}-slow")) else { return };
        let (summary, slow) =
            (sandbox.summary(&["t.weft"]), json_of(&sandbox, &["explain", "t.weft"]));
        let kernels = records.iter().filter(|it| it["kind"] == "CONCURRENT_KERNEL").count();
        assert_eq!(
            json!([summary["devices"][0]["kernels"], summary["warnings"]]),
            json!([kernels, []])
        );
        let finding = &slow["findings"][0];
        println!("{mode}: {}", slow["findings"]);
        assert_eq!(
            json!([finding["cause"], finding["culprit"]["function"]]),
            json!([cause, function])
        );
        let mut gain = number(&finding["gain_ns"]);
        if cause == "kernel" {
            let report =
                json_of(&sandbox, &["explain", "t.weft", "--what-if", "boundary(long)=0.25"]);
            gain = number(&report["duration_ns"])
                - number(&report["what_if"]["predicted_duration_ns"]);
        }
        // A replay that falls behind is longer than its log, and never shorter.
        let ratio = gain as f64 / 1e6 / gain_ms;
        println!("predicted / measured: {ratio:.3}");
        assert!(ratio >= 0.9, "{mode}: {ratio}");

        replay(&sandbox, &format!("{mode}-fixed"));
        let fixed = json_of(&sandbox, &["explain", "t.weft"]);
        println!("{}", fixed["findings"]);
        let remains =
            |it: &Value| it["kind"] == finding["kind"] && 2 * number(&it["gain_ns"]) > gain;
        assert!(!list(&fixed["findings"]).iter().any(remains), "{mode}");
    }
}

/// The spans of the row with this name.
fn row<'a>(trace: &'a Recorded, name: &str) -> Vec<&'a Value> {
    let track = trace.named("thread", name)[0];
    let mut spans = trace.all("span");
    spans.retain(|it| it["thread"] == track["thread"]);
    spans.sort_by_key(|it| (number(&it["start_ns"]), std::cmp::Reverse(length(it))));
    spans
}

fn names(spans: &[&Value]) -> Value {
    spans.iter().map(|it| it["name"].clone()).collect()
}

#[test]
fn kernels_and_copies_lie_on_their_streams_under_both_versions() {
    for version in [12, 13] {
        let Some(sandbox) = built("host.c", version) else { return };
        let trace = sandbox.record(&["./app", "kinds"]);
        assert_eq!(
            json!([trace.summary["complete"], trace.summary["warnings"]]),
            json!([true, []])
        );
        let (kernels, scale) = (row(&trace, "GPU 0 stream 7"), "void scale<float>(float*)");
        assert_eq!(names(&kernels), json!([scale, scale, "plain"]));
        assert!(kernels.iter().all(|it| length(it) == 1_000_000));
        assert_eq!(names(&row(&trace, "GPU 1 stream 7")), json!(["plain"]));
        let copies =
            ["HtoD (Pinned -> Device)", "DtoH (Device -> Pageable)", "PtoP (Device -> Device)"];
        let copies = copies.map(|it| format!("Memcpy {it}"));
        assert_eq!(
            names(&row(&trace, "GPU 0 stream 8")),
            json!([&copies[..], &["Memset".into()]].concat())
        );
        let device = |at: usize| {
            json!([
                trace.summary["devices"][at]["kernels"],
                trace.summary["devices"][at]["copied_bytes"]
            ])
        };
        assert_eq!([device(0), device(1)], [json!([4, 15_000]), json!([1, null])]);

        let ranges = row(&trace, "GPU 0 stream 7 ranges");
        let times = |first: &Value, last: &Value| json!([first["start_ns"], last["end_ns"]]);
        assert_eq!(names(&ranges), json!(["step", "forward"]));
        assert_eq!(times(ranges[0], ranges[0]), times(kernels[0], kernels[2]));
        assert_eq!(times(ranges[1], ranges[1]), times(kernels[0], kernels[1]));

        let calls = ["cudaLaunchKernel", "cudaMemcpyAsync", "cuLaunchKernel", "cudaGetLastError"];
        assert_eq!(calls.map(|it| trace.calls(it)), [5, 4, 0, 0]);
        let mut links = trace.all("link");
        links.retain(|it| it["kind"] == "launch");
        assert_eq!(links.len(), 9);
        let launches = trace.named("span", "cudaLaunchKernel");
        assert_eq!(row(&trace, "GPU 0 stream 9")[0]["start_ns"], launches[4]["start_ns"]);
        assert_eq!(
            launches[0]["site"]["line"],
            line_of("cuda/host.c", "ENTER, function, ++correlation")
        );
        assert!(frames(launches[0], "function").contains(&&json!("kinds")), "{}", launches[0]);
    }
}

#[test]
fn a_launch_from_python_has_its_line() {
    let Some(sandbox) = built("host.c", 13) else { return };
    let script = "import ctypes\ncuda = ctypes.CDLL('./libcupti.so.13'); cuda.stand_in_init()\n\
                  def train():\n for site in 0, 1: cuda.stand_in_call(site, 211, 1)\ntrain()";
    fs::write(sandbox.path("train.py"), script).unwrap();
    let trace = sandbox.record(&["/usr/bin/python3", "train.py"]);
    let launch = trace.named("span", "cudaLaunchKernel")[0];
    assert_eq!(
        json!([launch["site"]["function"], launch["site"]["line"]]),
        json!(["train", 4]),
        "{launch}"
    );
}

#[test]
fn nccls_kernels_are_matched_and_the_late_rank_is_named() {
    let (Some(sandbox), _turn) = (built("host.c", 13), take_turn()) else { return };
    let trace = sandbox.record(&["./app", "ranks"]);
    let members = Vec::from_iter(trace.all("sync").iter().map(|it| list(&it["members"]).len()));
    assert_eq!(members, [2; 10]);
    let mut messages = trace.all("link");
    messages.retain(|it| it["kind"] == "message");
    let ends = |it: &&Value| json!([it["from"]["process"], it["to"]["process"], it["bytes"]]);
    assert_eq!(Vec::from_iter(messages.iter().map(ends)), vec![json!([0, 1, 400]); 10]);
    let report = json_of(&sandbox, &["explain", "t.weft"]);
    let culprit =
        |it: &Value| json!([it["cause"], it["culprit"]["function"], it["culprit"]["process"]]);
    assert_eq!(culprit(&report["findings"][0]), json!(["straggler", "load_batch", 1]), "{report}");
}

#[test]
fn the_program_runs_as_it_would_and_the_trace_says_what_it_lacks() {
    let Some(sandbox) = built("host.c", 13) else { return };
    let real = wheels().unwrap().join("cu13/lib/libcupti.so.13");
    for (scenario, variable, kernels, words) in [
        ("rival-first", None, 0, "another profiler uses CUPTI"),
        ("rival-later", None, 100, "only until another profiler"),
        ("unfinished", None, 101, "1 of the GPU's kernels"),
        ("plain", Some(("DROPPED", "3")), 101, "events were dropped"),
        ("plain", Some(("VERSION", "140000")), 0, "not of CUDA 12 or 13"),
        ("plain", Some(("WEFTLINE_CUPTI", "absent.so")), 0, "CUPTI was not found"),
        ("plain", Some(("WEFTLINE_CUPTI", real.to_str().unwrap())), 0, "GPU work was not recorded"),
    ] {
        let bare = succeed(sandbox.command("./app").arg(scenario)).stdout;
        let mut run = sandbox.weftline(&["run", "-o", "t.weft", "./app", scenario]);
        assert_eq!(text(&succeed(run.envs(variable)).stdout), text(&bare));
        let summary = sandbox.summary(&["t.weft"]);
        assert!(warns(&summary, words), "{words}: {}", summary["warnings"]);
        assert_eq!(summary["devices"][0]["kernels"].as_u64().unwrap_or(0), kernels, "{words}");
        assert_ne!(json_of(&sandbox, &["explain", "t.weft"])["verdict"], "healthy");
    }
    sandbox.weftline(&["run", "-o", "t.weft", "./app", "killed"]).output().unwrap();
    let summary = sandbox.summary(&["t.weft"]);
    assert!(warns(&summary, "its last GPU work") && summary["complete"] == false, "{summary}");
    assert!((10..100).contains(&number(&summary["devices"][0]["kernels"])), "{summary}");
}

#[test]
fn nvtx_needs_no_gpu() {
    let Some(sandbox) = built("ranges.c", 13) else { return };
    let output = succeed(&mut sandbox.weftline(&["run", "-o", "t.weft", "./app"]));
    assert_eq!(output.stdout, succeed(&mut sandbox.command("./app")).stdout);
    let trace = sandbox.open("t.weft");
    let [steps, sweeps] = ["step", "solver: sweep"].map(|it| trace.named("span", it));
    assert_eq!([steps.len(), sweeps.len(), trace.named("instant", "café").len()], [3; 3]);
    assert!(steps.iter().zip(&sweeps).all(|(a, b)| number(&a["end_ns"]) < number(&b["end_ns"])));
    let request = row(&trace, "NVTX ranges");
    assert_eq!(names(&request), json!(["request"]));
    assert!(number(&request[0]["end_ns"]) > number(&sweeps[2]["end_ns"]));
    assert_eq!(
        json!([trace.named("thread", "ender").len(), trace.summary["warnings"]]),
        json!([1, []])
    );
}
