//! Perf events by region, against the workload's arithmetic.

use super::support::region;
use super::*;

#[test]
fn each_region_gets_its_own_events_in_a_trace_and_in_a_profile() {
    if !may_count(false) {
        return;
    }
    let sandbox = built("work");
    for mode in [&[][..], &["--profile"]] {
        let mut command = run(&sandbox, mode);
        command.args(["--region-counters", "page-faults,task-clock", "./app"]);
        let (summary, ..) = measure(&sandbox, &mut command);
        let of = |name, event| &region(&summary, name)["perf"][event];
        within(of("touch", "page-faults"), PAGES..=PAGES + 60.0);
        within(of("spin", "page-faults"), 0.0..=60.0);
        within(of("all", "page-faults"), 0.0..=120.0);
        // The task clock also runs while a virtual machine's host has taken the processor.
        within(of("spin", "task-clock"), SPIN_SECONDS * 0.95e9..=SPIN_SECONDS * 10e9);
    }
}

#[test]
fn context_switches_are_counted_where_the_kernel_may_be_watched() {
    if may_count(true) {
        let sandbox = built("work");
        let words = ["--region-counters", "context-switches", "./app"];
        let (summary, ..) = measure(&sandbox, &mut run(&sandbox, &words));
        within(&region(&summary, "nap")["perf"]["context-switches"], NAPS * 0.9..=NAPS * 2.0);
    }
}

#[test]
fn hardware_events_are_counted_where_perf_can_and_else_named_and_left_out() {
    let Some(present) = perf_counts("instructions:u") else { return };
    let sandbox = built("work");
    let words = ["--counters", "--region-counters", "instructions", "./app"];
    let (summary, _, said) = measure(&sandbox, &mut run(&sandbox, &words));
    assert_eq!(said.contains("left out: instructions"), !present, "{said}");
    let sampled = &counter(&summary, "instructions")["total"];
    for count in [sampled, &region(&summary, "touch")["perf"]["instructions"]] {
        if present { within(count, PAGES..=f64::MAX) } else { assert!(count.is_null()) }
    }
}
