//! Every export has a recording's waits with their objects, files and wakers, and its samples if it can.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Recorded, Sandbox, length, list, number, on_path, skip, succeed, text, tools,
};

const LOCK: &str = "pthread_mutex_lock";

fn recorded() -> (Sandbox, Recorded) {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "threads/phases.c", &["-O0", "-pthread"]);
    succeed(&mut sandbox.weftline(&["run", "--sample", "-o", "t.weft", "./app"]));
    let trace = sandbox.open("t.weft").with_waits();
    (sandbox, trace)
}

fn export(sandbox: &Sandbox, format: &str, to: &str) {
    succeed(&mut sandbox.weftline(&["export", "t.weft", "--to", format, "-o", to]));
}

/// The samples that have `update` for their innermost frame.
fn in_update(trace: &Recorded) -> Vec<&Value> {
    let mut samples = trace.all("sample");
    samples.retain(|it| it["stack"][0]["function"] == "update");
    assert!(samples.len() > 20);
    samples
}

#[test]
fn timelines_have_objects_files_and_wakers() {
    let (sandbox, trace) = recorded();
    for format in ["chrome", "perfetto", "otf2"] {
        export(&sandbox, format, format);
        let copy = sandbox.open(format).with_waits();
        let (wait, write) = (copy.named("span", LOCK)[0], copy.named("span", "write")[0]);
        assert_eq!(length(wait), length(trace.named("span", LOCK)[0]), "{format}");
        assert_eq!(
            json!([wait["arguments"]["object"], write["arguments"]["bytes"]]),
            json!(["table_lock", 4 << 20]),
            "{format}"
        );
        assert!(write["arguments"]["file"].as_str().unwrap().ends_with("/saved"), "{format}");
        let wake = copy.named("link", LOCK)[0];
        assert_eq!(
            json!([wake["kind"], wake["from"]["thread"], wake["to"]["time_ns"]]),
            json!(["wake", 1, wait["end_ns"]]),
            "{format}"
        );
    }
}

#[test]
fn chrome_has_the_stacks_of_samples_and_waits() {
    let (sandbox, trace) = recorded();
    export(&sandbox, "chrome", "t.json");
    let file: Value = serde_json::from_slice(&fs::read(sandbox.path("t.json")).unwrap()).unwrap();
    let stack = |event: &Value| {
        let frame = |id: &str| &file["stackFrames"][id];
        let caller = |it: &&Value| it["parent"].as_str().map(frame);
        let chain = std::iter::successors(Some(frame(&event["sf"].to_string())), caller);
        Vec::from_iter(chain.map(|it| it["name"].as_str().unwrap()))
    };
    let wait = list(&file["traceEvents"]).iter().find(|it| it["name"] == LOCK && it["ph"] == "X");
    assert_eq!(stack(wait.unwrap())[..2], ["take", "main"]);
    let samples =
        list(&file["samples"]).iter().filter(|it| stack(it).starts_with(&["update", "holder"]));
    let found = samples.map(|it| (it["weight"].as_f64().unwrap() * 1000.0).round() as u64);
    assert!(found.eq(in_update(&trace).iter().map(|it| number(&it["weight_ns"]))));
}

#[test]
fn perfettos_own_schema_finds_the_samples() {
    const READ: &str = "import json, sys
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
known, found = {}, []
for packet in Trace.FromString(open('t.pftrace', 'rb').read()).packet:
    for table, rows in packet.interned_data.ListFields():
        known.update(((table.name, row.iid), row) for row in rows)
    if packet.HasField('perf_sample'):
        frames = [known['frames', it] for it in known['callstacks', packet.perf_sample.callstack_iid].frame_ids]
        names = [known['function_names', it.function_name_id].str.decode() for it in frames]
        path = known['mapping_paths', known['mappings', frames[-1].mapping_id].path_string_ids[0]].str
        if names[-2:] == ['holder', 'update'] and path.endswith(b'/app'):
            found.append([packet.timestamp, packet.perf_sample.tid])
json.dump(found, sys.stdout)";
    let python = tools().join("python/bin/python");
    if !python.exists() {
        return skip("python is not installed");
    }
    let (sandbox, trace) = recorded();
    export(&sandbox, "perfetto", "t.pftrace");
    let found = succeed(sandbox.command(python).args(["-c", READ])).stdout;
    let tid = &trace.all("thread")[1]["tid"];
    let expected = Vec::from_iter(in_update(&trace).iter().map(|it| json!([it["time_ns"], tid])));
    assert_eq!(serde_json::from_slice::<Value>(&found).unwrap(), json!(expected));
}

#[test]
fn pprof_finds_waits_under_their_callers_and_by_their_objects() {
    if !on_path("go") {
        return skip("go is not installed");
    }
    let (sandbox, trace) = recorded();
    export(&sandbox, "pprof", "t.pb.gz");
    // The cumulative nanoseconds of each function.
    let top = |flags: &[&str]| {
        let mut pprof = sandbox.command("go");
        pprof.args(["tool", "pprof", "-top", "-unit=ns", "-nodefraction=0"]).args(flags);
        let printed = text(&succeed(pprof.arg("t.pb.gz")).stdout);
        BTreeMap::from_iter(printed.lines().filter_map(|line| {
            let words = Vec::from_iter(line.split_whitespace());
            Some(((*words.get(5)?).to_owned(), words[3].strip_suffix("ns")?.parse::<u64>().ok()?))
        }))
    };
    let of_lock = top(&["-sample_index=wall", "-tagfocus=object=table_lock"]);
    assert_eq!([of_lock[LOCK], of_lock["take"]], [length(trace.named("span", LOCK)[0]); 2]);
    let of_file = top(&["-sample_index=wall", "-tagfocus=file=saved"]);
    assert_eq!(of_file["save"], length(trace.named("span", "write")[0]));
    let running = top(&["-sample_index=wall", "-tagfocus=state=work"]);
    for times in [running, top(&[])] {
        assert!(times["update"].abs_diff(200_000_000) < 40_000_000 && !times.contains_key(LOCK));
    }
}

#[test]
fn tables_have_waits_and_samples_with_their_stacks() {
    let (sandbox, trace) = recorded();
    export(&sandbox, "csv", "all/");
    let read = |table: &str| fs::read_to_string(sandbox.path(&format!("all/{table}.csv"))).unwrap();
    let [spans, links, samples, stacks] = ["spans", "links", "samples", "stacks"].map(read);
    let wait = spans.lines().find(|it| it.starts_with(LOCK)).unwrap();
    let (rest, stack) = wait.rsplit_once(',').unwrap();
    assert!(rest.ends_with(r#""{""object"":""table_lock""}""#), "{wait}");
    let row = |id: &str| {
        stacks.lines().map(|it| Vec::from_iter(it.split(','))).find(|it| it[0] == id).unwrap()
    };
    assert_eq!([row(stack)[2], row(row(stack)[1])[2]], ["take", "main"]);
    assert!(spans.lines().any(|it| it.starts_with("write,") && it.contains("/saved")));
    assert!(
        links
            .lines()
            .any(|it| it.starts_with(&format!("wake,{LOCK},0,,1,")) && it.ends_with(",lock"))
    );
    let found =
        samples.lines().map(|it| Vec::from_iter(it.split(','))).filter(|it| it[6] == "update");
    let found =
        Vec::from_iter(found.map(|it| format!("{} {} {}", it[3], it[4], row(row(it[9])[1])[2])));
    let expected = in_update(&trace).into_iter();
    let expected = expected.map(|it| format!("{} {} holder", it["time_ns"], it["weight_ns"]));
    assert_eq!(found, Vec::from_iter(expected));
}
