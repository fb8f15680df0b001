//! The samples that plain `run` takes from outside. Each function runs for a known processor time.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::built;
use crate::support::{
    Recorded, Sandbox, WEFTLINE, drainer_of, list, number, program, succeed, text,
};

const SOURCE: &str = "busy.c";

fn functions(sample: &Value) -> Vec<&str> {
    list(&sample["stack"]).iter().map(|frame| frame["function"].as_str().unwrap()).collect()
}

/// The milliseconds that the samples in a function stand for.
fn sampled_ms(trace: &Recorded, function: &str) -> u64 {
    let samples =
        trace.all("sample").into_iter().filter(|it| functions(it).first() == Some(&function));
    samples.map(|it| number(&it["weight_ns"])).sum::<u64>() / 1_000_000
}

/// A thread's first tens of milliseconds may be missing, and a virtual machine's pauses may count.
#[track_caller]
fn assert_sampled(trace: &Recorded, function: &str, ms: u64) {
    let sampled = sampled_ms(trace, function);
    assert!((ms * 2 / 3..ms * 5 / 4).contains(&sampled), "{function} has {sampled} ms of {ms}");
}

#[test]
fn threads_that_block_all_signals_are_sampled_with_no_frame_of_ours() {
    let sandbox = built("gcc", SOURCE, &[]);
    let trace = sandbox.record(&["./app", "shares"]);
    assert_sampled(&trace, "heavy", 1200);
    assert_sampled(&trace, "light", 400);
    for sample in trace.all("sample") {
        assert!(!sample["stack"].to_string().contains("libweftline"), "{sample}");
        if let ["heavy" | "light", caller, ..] = functions(sample)[..] {
            assert_eq!(caller, "share");
            assert!(sample["stack"][0]["file"].as_str().unwrap().ends_with(SOURCE));
        }
    }
    succeed(&mut sandbox.weftline(&["run", "--no-sample", "-o", "t.weft", "./app", "light"]));
    assert_eq!(sandbox.open("t.weft").all("sample").len(), 0);
}

#[test]
fn all_of_128_busy_threads_are_sampled_in_8_mib_of_locked_memory() {
    let sandbox = built("gcc", SOURCE, &[]);
    let script = format!("ulimit -l 8192 && exec {WEFTLINE} run -o t.weft ./app many");
    succeed(sandbox.command("sh").args(["-c", &script]));
    let trace = sandbox.open("t.weft");
    let busy = trace.all("sample").into_iter().filter(|it| functions(it)[0] == "light");
    let threads = std::collections::BTreeSet::from_iter(busy.map(|it| number(&it["thread"])));
    assert_eq!(threads.len(), 128);
}

#[test]
fn idle_threads_get_no_ring_and_the_program_holds_none() {
    let sandbox = built("gcc", SOURCE, &[]);
    let mut run = sandbox.weftline(&["run", "-o", "t.weft", "./app", "idle"]);
    let mut run = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(run.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let maps = fs::read_to_string(format!("/proc/{}/maps", drainer_of(&run))).unwrap();
    assert!(run.wait().unwrap().success());
    assert_eq!(maps.matches("[perf_event]").count(), 1);
}

#[test]
fn a_thread_that_switches_all_the_time_is_sampled_less_often() {
    let trace = built("gcc", SOURCE, &[]).record(&["./app", "relay"]);
    let samples = trace.all("sample").len() as u64;
    // Both threads together run for 2 s, which would give 400 samples.
    assert!((1..200).contains(&samples), "{samples}");
    assert!(sampled_ms(&trace, "relay") > 2 * 5 * samples);
}

#[test]
fn a_deep_stack_is_soon_copied_whole() {
    let trace = built("gcc", SOURCE, &[]).record(&["./app", "deep"]);
    assert_sampled(&trace, "heavy", 500);
    let last = trace.all("sample").into_iter().map(functions).rfind(|it| it[0] == "heavy").unwrap();
    assert_eq!(last[1..11], [&["deep"; 9][..], &["main"]].concat());
}

#[test]
fn a_forked_child_and_the_program_that_it_becomes_keep_their_own_samples() {
    // Both lie at the same addresses, where their functions have each other's names.
    let sandbox = built("gcc", SOURCE, &["-no-pie", "-Dlight=swapped"]);
    fs::rename(sandbox.path("app"), sandbox.path("other")).unwrap();
    let source = program("threads").join(SOURCE);
    succeed(
        sandbox.command("gcc").args(["-g", "-O1", "-no-pie", "-pthread", "-o", "app"]).arg(source),
    );
    let trace = sandbox.record(&["./app", "family"]);
    assert_sampled(&trace, "heavy", 300);
    assert_sampled(&trace, "swapped", 300);
    assert_eq!(sampled_ms(&trace, "light"), 0);
}

#[test]
fn a_library_that_takes_the_place_of_another_has_its_own_functions() {
    let sandbox = built("gcc", SOURCE, &[]);
    for name in ["first", "second"] {
        let flags =
            ["-O1", "-shared", "-fPIC", &format!("-DLIBRARY={name}"), "-o", &format!("{name}.so")];
        succeed(sandbox.command("gcc").args(flags).arg(program("threads").join(SOURCE)));
    }
    let trace = sandbox.record(&["./app", "libraries"]);
    assert_sampled(&trace, "first", 300);
    assert_sampled(&trace, "second", 300);
}

#[test]
fn code_that_is_made_at_run_time_is_named_by_its_perf_map() {
    let sandbox = built("gcc", SOURCE, &[]);
    let output = succeed(&mut sandbox.weftline(&["run", "-o", "t.weft", "./app", "copy"]));
    fs::remove_file(text(&output.stdout).trim()).unwrap();
    assert_sampled(&sandbox.open("t.weft"), "made at run time", 300);
}

#[test]
fn a_stripped_program_is_named_by_its_debuglink_unless_that_is_stale() {
    let shell = |sandbox: &Sandbox, script| succeed(sandbox.command("sh").args(["-ec", script]));
    for flag in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let sandbox = built("gcc", SOURCE, &[flag]);
        shell(
            &sandbox,
            "objcopy --only-keep-debug app app.debug; strip app; objcopy --add-gnu-debuglink=app.debug app",
        );
        let trace = sandbox.record(&["./app", "light"]);
        assert_sampled(&trace, "light", 300);
        assert!(trace.all("sample").iter().any(|it| number(&it["stack"][0]["line"]) > 0));

        let other = built("gcc", SOURCE, &[flag, "-Dlight=stale"]);
        fs::copy(other.path("app"), sandbox.path("app.debug")).unwrap();
        assert_sampled(&sandbox.record(&["./app", "light"]), "", 300);
    }
}

#[test]
fn where_perf_events_are_denied_one_line_says_so_and_the_rest_is_recorded() {
    let sandbox = built("gcc", SOURCE, &[]);
    for case in ["deny-perf", "kill-perf"] {
        let output = succeed(
            sandbox
                .command("./app")
                .args([case, WEFTLINE, "run", "-o", "t.weft", "./app", "relay"]),
        );
        let said = text(&output.stderr);
        assert_eq!(
            Vec::from_iter(said.lines().map(|it| it.contains("--sample"))),
            [true, false],
            "{said}"
        );
        let trace = sandbox.open("t.weft");
        assert!(trace.all("sample").is_empty() && trace.summary["complete"] == true);
        assert!(number(&trace.summary["time"]["work_ns"]) > 500_000_000);
        assert!(trace.waits.iter().any(|it| it["stack"].to_string().contains("relay")));
        assert_eq!(sandbox.files(), ["app", "t.weft"]);
    }
}

#[test]
fn two_threads_on_one_core_are_each_preempted_while_the_other_works() {
    let sandbox = built("gcc", SOURCE, &[]);
    for (flags, estimated) in [(&[][..], false), (&["--no-sample"], true)] {
        let words = [&["run", "-o", "t.weft"], flags, &["./app", "one-core"]].concat();
        succeed(&mut sandbox.weftline(&words));
        let summary = sandbox.open("t.weft").summary;
        assert_eq!(summary["preemption_estimated"], estimated);
        let ms = |key: &str| number(&summary["time"][key]) / 1_000_000;
        // Each works for 800 ms. Other programs on that core can only add to their waiting.
        assert!((1550..1750).contains(&ms("work_ns")), "{}", summary["time"]);
        assert!(ms("preempted_ns") > 1400, "{}", summary["time"]);
    }
}
