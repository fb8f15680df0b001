//! What is sampled of a process, against its arithmetic and its own `getrusage`.

use serde_json::Value;

use super::*;

fn check_totals(summary: &Value, printed: &str) {
    let usage: Value = serde_json::from_str(printed).unwrap();
    let own = |key: &str| usage[key].as_f64().unwrap();
    let total = |name| &counter(summary, name)["total"];
    assert!(own("faults") >= PAGES && own("voluntary") >= NAPS && own("seconds") >= SPIN_SECONDS);
    within(total("page faults, minor"), own("faults")..=own("faults") + 200.0);
    within(total("context switches, voluntary"), own("voluntary")..=own("voluntary") + 20.0);
    within(total("CPU time"), own("seconds") - 1e-4..=own("seconds") + 0.05);
    within(total("I/O read"), 6.0 * MIB..=6.1 * MIB);
    within(total("I/O written"), 3.0 * MIB..=3.1 * MIB);
    within(&counter(summary, "memory peak")["max"], PAGES * 4096.0..=f64::MAX);
}

#[test]
fn a_run_shorter_than_a_period_has_one_sample_with_the_work_of_all_threads() {
    let sandbox = built("work");
    let (summary, printed, _) =
        measure(&sandbox, &mut run(&sandbox, &["--counter-period", "1h", "./app"]));
    check_totals(&summary, &printed);
    for name in ["CPU time", "CPU use", "memory resident", "host memory used"] {
        assert_eq!(counter(&summary, name)["samples"], 1, "{name}");
    }
    within(&counter(&summary, "CPU use")["mean"], 1e-4..=THREADS + 1.0);
}

#[test]
fn many_samples_add_up_to_the_same_totals_in_a_trace_and_in_a_profile() {
    let sandbox = built("work");
    for mode in ["--counters", "--profile"] {
        let words = [mode, "--counter-period", "5ms", "./app", "linger", "on"];
        let (summary, printed, _) = measure(&sandbox, &mut run(&sandbox, &words));
        check_totals(&summary, &printed);
        within(&counter(&summary, "CPU time")["samples"], 3.0..=f64::MAX);
        within(&counter(&summary, "host CPU use")["max"], 1.0..=100.0);
        let [busy, user, system, waiting, stolen] = ["use", "user", "system", "I/O wait", "steal"]
            .map(|part| counter(&summary, &format!("host CPU {part}"))["mean"].as_f64().unwrap());
        assert!((user + system - busy).abs() < 1e-6 && busy + waiting + stolen < 100.001);
        for level in ["memory resident", "threads", "host memory used", "CPU use", "host CPU steal"]
        {
            assert!(counter(&summary, level)["total"].is_null(), "{level}");
        }
    }
}

#[test]
fn a_program_without_the_api_is_measured_and_its_shell_is_not_charged_for_it() {
    let sandbox = Sandbox::new();
    let script = "dd if=/dev/zero of=/dev/null bs=1M count=40 status=none; true";
    let (summary, ..) =
        measure(&sandbox, &mut run(&sandbox, &["--counters", "bash", "-c", script]));
    within(&counter(&summary, "I/O written")["total"], 40.0 * MIB..=40.1 * MIB);
}

#[test]
fn perf_events_follow_later_threads_and_leave_out_child_processes() {
    if may_count(false) {
        let sandbox = built("work");
        let words = ["--counters", "--region-counters", "page-faults", "./app"];
        let (summary, ..) = measure(&sandbox, &mut run(&sandbox, &words));
        within(&counter(&summary, "page-faults")["total"], PAGES..=PAGES + 1000.0);

        let script = "dd if=/dev/zero of=/dev/null bs=1M count=4000 status=none; true";
        let words = ["--counters", "--region-counters", "task-clock", "bash", "-c", script];
        let (summary, ..) = measure(&sandbox, &mut run(&sandbox, &words));
        let largest = |name| counter(&summary, name)["total"].as_f64().unwrap();
        within(&(largest("task-clock") / 1e9 / largest("CPU time")).into(), 0.5..=1.7);
    }
}

#[test]
fn nothing_is_sampled_unasked_and_bad_flags_are_usage_errors() {
    let sandbox = built("work");
    let (summary, ..) = measure(&sandbox, &mut run(&sandbox, &["./app"]));
    assert_eq!(summary["counters"], serde_json::json!([]));
    let periods = ["0", "100", "-1s", "soon", "2h", ""].map(|bad| ("counter-period", bad, "1ms"));
    for (flag, bad, advice) in periods.into_iter().chain([("region-counters", "cycle", "cycles")]) {
        let output = run(&sandbox, &[&format!("--{flag}={bad}"), "touch", "ran"]).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{bad}");
        assert!(text(&output.stderr).contains(advice) && !sandbox.path("ran").exists());
    }
}
