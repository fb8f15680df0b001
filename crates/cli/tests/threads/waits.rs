//! Waits in the C library, with what they were for and who ended them, and I/O by file.

use std::fs;

use serde_json::{Value, json};

use crate::built;
use crate::support::{
    Recorded, Sandbox, length, line_of, list, number, on_path, skip, succeed, text,
};

const SOURCE: &str = "waits.c";
/// Each case blocks for 100 ms, less what it takes to get there.
const BLOCKED_NS: u64 = 20_000_000;

/// The longest span of a name.
#[track_caller]
fn longest<'a>(trace: &'a Recorded, name: &str) -> &'a Value {
    let spans = trace.named("span", name).into_iter();
    spans
        .max_by_key(|span| length(span))
        .unwrap_or_else(|| panic!("no {name} in {}", trace.summary))
}

/// The thread that ended a span.
#[track_caller]
fn waker<'a>(trace: &'a Recorded, span: &Value) -> &'a Value {
    let ends_it = |link: &&Value| {
        (&link["to"]["thread"], &link["to"]["time_ns"]) == (&span["thread"], &span["end_ns"])
    };
    let link =
        trace.all("link").into_iter().find(ends_it).unwrap_or_else(|| panic!("no link to {span}"));
    trace.all("thread").into_iter().find(|it| it["thread"] == link["from"]["thread"]).unwrap()
}

fn file<'a>(summary: &'a Value, name: &str) -> &'a Value {
    let is_it = |row: &&Value| row["path"].as_str().unwrap().ends_with(&format!("/{name}"));
    list(&summary["files"]).iter().find(is_it).unwrap_or(&Value::Null)
}

fn explain(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&succeed(&mut sandbox.weftline(&["explain", "--json", "t.weft"])).stdout)
        .unwrap()
}

#[test]
fn each_wait_has_its_object_its_call_path_and_its_waker() {
    let sandbox = built("gcc", SOURCE, &["-fno-optimize-sibling-calls"]);
    for (case, call, object) in [
        ("mutex", "pthread_mutex_lock", json!("table_lock")),
        ("mutex-timed", "pthread_mutex_timedlock", json!("table_lock")),
        ("rwlock", "pthread_rwlock_rdlock", json!("rwlock")),
        ("condition", "pthread_cond_wait", json!("condition")),
        ("barrier", "pthread_barrier_wait", json!("barrier")),
        ("semaphore", "sem_wait", json!("semaphore")),
        ("futex", "futex", json!("word")),
        ("pipe", "read", Value::Null),
        ("stream", "read", Value::Null),
        ("socket", "read", Value::Null),
        ("full", "write", Value::Null),
        ("poll", "poll", Value::Null),
        ("select", "select", Value::Null),
        ("epoll", "epoll_wait", Value::Null),
    ] {
        let trace = sandbox.record(&["./app", case]).with_waits();
        let span = longest(&trace, call);
        assert!(length(span) > BLOCKED_NS && span["thread"] == 0, "{case}: {span}");
        assert_eq!(
            json!([waker(&trace, span)["name"], span["arguments"]["object"]]),
            json!(["waker", object]),
            "{case}"
        );
        let path = list(&span["stack"]).iter().map(|frame| frame["function"].as_str().unwrap());
        let own = Vec::from_iter(path.filter(|it| ["main", "wait_once", "block"].contains(it)));
        assert_eq!(own, ["block", "wait_once", "main"], "{case}: {span}");
        assert!(number(&trace.summary["time"]["wait_ns"]) >= length(span), "{case}");
        if case == "mutex" {
            assert_eq!(span["site"]["line"], line_of("threads/waits.c", "/* the lock"));
            let lock = &trace.summary["locks"][0];
            assert_eq!(
                json!([lock["name"], lock["waits"], lock["ns"]]),
                json!(["table_lock", 1, length(span)])
            );
        }
    }
}

#[test]
fn a_profile_keeps_the_totals_of_waits() {
    let sandbox = built("gcc", "phases.c", &[]);
    succeed(&mut sandbox.weftline(&["run", "--profile", "-o", "t.weft", "./app"]));
    let profile = sandbox.summary(&["t.weft"]);
    let lock = crate::support::region(&profile, "pthread_mutex_lock");
    // The holder computes for 200 ms and sleeps for 100, and the wait begins meanwhile.
    assert!(lock["calls"] == 1 && number(&lock["exclusive_ns"]) > 200_000_000, "{lock}");
    assert!(number(&profile["time"]["wait_ns"]) >= number(&lock["exclusive_ns"]));
    assert_eq!([&profile["locks"], &profile["functions"]], [&Value::Null; 2]);
}

#[test]
fn cpp_and_rust_wait_in_their_own_code() {
    let sandbox = Sandbox::new();
    let cpp = "#include <future>\n#include <unistd.h>\n\
        int main() { std::promise<void> late; std::thread other([&] { usleep(100000); late.set_value(); });\n\
        late.get_future().wait();\n other.join(); }";
    let rust = "fn main() {\nlet (sender, receiver) = std::sync::mpsc::channel();\n\
        std::thread::spawn(move || { std::thread::sleep(std::time::Duration::from_millis(100)); sender.send(1) });\n\
        receiver.recv().unwrap();\n}";
    for (name, source, build) in [("a.cpp", cpp, "g++ -pthread -O2"), ("a.rs", rust, "rustc -O")] {
        fs::write(sandbox.path(name), source).unwrap();
        succeed(sandbox.command("sh").args(["-c", &format!("{build} -g {name} -o app")]));
        let trace = sandbox.record(&["./app"]).with_waits();
        let waits = trace.all("span").into_iter().filter(|it| it["thread"] == 0);
        let span = waits.max_by_key(|span| length(span)).unwrap();
        assert_eq!(
            json!([span["site"]["line"], waker(&trace, span)["thread"]]),
            json!([4, 1]),
            "{span}"
        );
    }
}

#[test]
fn a_child_is_linked_to_its_parent_at_both_ends_and_through_shared_memory() {
    let trace = built("gcc", SOURCE, &[]).record(&["./app", "child"]).with_waits();
    for call in ["sem_wait", "wait"] {
        assert_eq!(waker(&trace, longest(&trace, call))["process"], 1, "{call}");
    }
    let starts = trace.all("link").into_iter().filter(|it| it["kind"] == "spawn");
    let starts = Vec::from_iter(starts.map(|it| [&it["from"]["process"], &it["to"]["process"]]));
    assert_eq!(json!([starts, trace.summary["complete"]]), json!([[[0, 1]], true]));
}

#[test]
fn files_have_their_exact_bytes_and_calls() {
    let sandbox = built("gcc", SOURCE, &[]);
    let summary = sandbox.record(&["./app", "files"]).summary;
    for name in ["raw", "text", "last"] {
        assert_eq!(
            file(&summary, name)["written_bytes"],
            fs::metadata(sandbox.path(name)).unwrap().len(),
            "{name}"
        );
    }
    // The writes, `fsync`, and one read of a block.
    let raw = file(&summary, "raw");
    assert!(raw["calls"] == 200_002 && number(&raw["read_bytes"]).is_power_of_two(), "{raw}");
    let in_files: u64 = list(&summary["files"]).iter().map(|row| number(&row["ns"])).sum();
    assert_eq!(summary["time"]["io_ns"], in_files);
    assert!(number(&summary["time"]["sleep_ns"]) >= 200_000_000 && summary["time"]["wait_ns"] == 0);
    assert!(number(&summary["events"]) < 100_000, "{}", summary["events"]);

    succeed(&mut sandbox.weftline(&["run", "--profile", "-o", "t.weft", "./app", "files"]));
    let profile = sandbox.summary(&["t.weft"]);
    assert!(
        number(&profile["time"]["sleep_ns"]) >= 200_000_000
            && number(&profile["time"]["io_ns"]) > 0
    );
    assert_eq!(profile["files"], Value::Null);
}

#[test]
fn a_file_has_the_path_by_which_it_was_read() {
    let sandbox = Sandbox::new();
    // The processes share the path of a file that has not changed for two seconds.
    let script = "mkdir old; echo 123 >old/f; sleep 2.1; sed '' old/f; mv old new; sed '' new/f";
    let summary = sandbox.record(&["sh", "-ec", script]).summary;
    assert_eq!(["old/f", "new/f"].map(|it| &file(&summary, it)["read_bytes"]), [4, 4]);
}

#[test]
fn short_waits_are_folded_and_counted() {
    let summary = built("gcc", SOURCE, &[]).record(&["./app", "often"]).summary;
    let mut counts =
        Vec::from_iter(list(&summary["locks"]).iter().map(|it| json!([it["name"], it["waits"]])));
    counts.sort_by_key(Value::to_string);
    assert_eq!(json!(counts), json!([["word", 50_000], ["word+4", 50_000]]));
    assert!(number(&summary["events"]) < 20_000, "{}", summary["events"]);
}

#[test]
fn a_wait_that_never_ends_outlives_a_kill() {
    let sandbox = built("gcc", SOURCE, &[]);
    sandbox.weftline(&["run", "-o", "t.weft", "./app", "deadlock"]).output().unwrap();
    let (trace, line) =
        (sandbox.open("t.weft").with_waits(), line_of("threads/waits.c", "/* the deadlock"));
    let spans = trace.named("span", "pthread_mutex_lock");
    let spans = spans
        .iter()
        .map(|it| json!([it["arguments"]["object"], it["finished"], it["site"]["line"]]));
    let second = format!("table_lock+{}", size_of::<libc::pthread_mutex_t>());
    assert_eq!(
        json!(Vec::from_iter(spans)),
        json!([[second, false, line], ["table_lock", false, line]])
    );
    assert_ne!(explain(&sandbox)["verdict"], "healthy");
}

#[test]
fn make_and_a_pipeline_each_have_one_critical_path() {
    let sandbox = Sandbox::new();
    let rules = "all: a b\n\tsleep 0.3\na: first\n\tsleep 0.6\nb: first\n\tsleep 0.1\nfirst:\n\tsleep 0.9\n";
    fs::write(sandbox.path("Makefile"), rules).unwrap();
    let pipeline = "(sleep 0.9; echo) | (read it; sleep 0.6; echo) | (sleep 0.1; cat; sleep 0.3)";
    for command in [&["make", "-sj2"][..], &["sh", "-c", pipeline], &["bash", "-c", pipeline]] {
        sandbox.record(command);
        let path = &explain(&sandbox)["critical_path"];
        let long = list(&path["processes"]).iter().map(|it| number(&it["ns"]) / 300_000_000);
        assert_eq!(Vec::from_iter(long.filter(|&it| it > 0)), [3, 2, 1], "{command:?}: {path}");
    }
}

#[test]
fn a_real_programs_work_is_what_the_kernel_counted() {
    if !on_path("xz") {
        return skip("xz is not on the PATH");
    }
    let sandbox = Sandbox::new();
    succeed(sandbox.command("sh").args(["-c", "seq 600000 >numbers"]));
    // One block keeps one of the threads busy. `times` prints the children's user and system time.
    let mut run =
        sandbox.weftline(&["run", "-o", "t.weft", "bash", "-c", "xz -T2 -k numbers; times"]);
    let times = text(&succeed(run.env("LC_ALL", "C")).stdout);
    let seconds = times
        .lines()
        .last()
        .unwrap()
        .split(' ')
        .map(|it| it[2..].trim_end_matches('s').parse::<f64>().unwrap());
    let (ran, summary) = (1e9 * seconds.sum::<f64>(), sandbox.summary(&["t.weft"]));
    let part = |name: &str| number(&summary["time"][name]) as f64;
    let whole: u64 = list(&summary["per_thread"]).iter().map(|it| number(&it["elapsed_ns"])).sum();
    assert_eq!(summary["time"].as_object().unwrap().values().map(number).sum::<u64>(), whole);
    assert!((part("work_ns") - ran).abs() < 0.03 * whole as f64, "{ran} in {}", summary["time"]);
    assert!(part("wait_ns") > 0.4 * whole as f64, "{}", summary["time"]);
    assert_eq!(
        file(&summary, "numbers")["read_bytes"],
        fs::metadata(sandbox.path("numbers")).unwrap().len()
    );
}
