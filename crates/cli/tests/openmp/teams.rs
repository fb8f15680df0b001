//! Regions, worksharing, barriers, locks and binding.

use std::collections::BTreeSet;

use serde_json::json;

use crate::build::{Build, THREADS};
use crate::support::{region, skip};
use crate::{NAP, calls_in, length, list, name, number, with_each_toolchain};

with_each_toolchain!(
    each_thread_shows_its_regions_and_work,
    a_worker_is_idle_between_regions,
    nested_teams_have_their_own_barriers,
    locks_show_the_wait_and_the_hold,
    a_cancelled_loop_ends_at_its_barrier,
    a_worker_has_left_its_last_region_however_the_process_ends,
    a_dismissed_worker_has_left_its_region_even_if_it_never_ends,
    threads_are_recorded_where_the_runtime_bound_them,
);

const FILE: &str = "teams.c";

fn each_thread_shows_its_regions_and_work(build: &Build) {
    let trace = build.scenario(FILE, "sharing", 3 * (23 + 2 * THREADS) + 10);
    let (profile, _) = build.check(&mut build.run(&["--profile", "./app", "sharing"]));
    for recorded in [&trace, &profile] {
        assert_eq!(recorded.calls(&name("parallel", FILE, "the team")), 3 * THREADS);
        assert_eq!(recorded.calls(&name("parallel", FILE, "/* combined")), THREADS);
        // GCC divides a static loop without the runtime.
        let loops = if build.is_gcc { 3 + 1 } else { 6 + 1 };
        let found = ["loop", "sections", "single", "barrier"]
            .map(|it| calls_in(&recorded.summary, it, FILE));
        assert_eq!(found, [loops * THREADS, 3 * THREADS, 3, (3 * 6 + 1) * THREADS]);
    }
    if !build.is_gcc {
        assert_eq!(trace.calls(&name("loop", FILE, "the static loop")), 3 * THREADS);
        assert_eq!(trace.calls(&name("barrier", FILE, "/* explicit")), 3 * THREADS);
    }
    let barriers = trace.all("sync");
    assert_eq!(barriers.len(), 3 * 6 + 1);
    for members in barriers.iter().map(|barrier| list(&barrier["members"])) {
        let times = |key| members.iter().map(move |member| number(&member[key]));
        assert_eq!(times("thread").collect::<BTreeSet<_>>().len() as u64, THREADS);
        assert!(times("arrived_ns").max() <= times("left_ns").min());
    }
    let workers = trace.all("thread").into_iter().filter(|thread| thread["kind"] == "worker");
    assert!(workers.count() as u64 >= THREADS - 1);
    assert_eq!(trace.summary["tasks"]["count"], 0);
}

fn a_worker_is_idle_between_regions(build: &Build) {
    let trace = build.scenario(FILE, "pauses", 4);
    let regions = trace.named("span", &name("parallel", FILE, "before a pause"));
    let ends: BTreeSet<_> = regions.iter().map(|span| number(&span["end_ns"])).collect();
    let starts = || regions.iter().map(|span| number(&span["start_ns"]));
    let first_end = *ends.first().unwrap();
    assert_eq!(regions.len() as u64, 2 * THREADS);
    // All leave the first region a whole nap before any enters the second.
    let second_start = starts().filter(|&start| start > first_end).min().unwrap();
    let in_time = regions.iter().filter(|span| number(&span["end_ns"]) + NAP <= second_start);
    assert_eq!(in_time.count() as u64, THREADS);
    let last_ends = regions.iter().map(|span| number(&span["end_ns"])).max().unwrap();
    assert!(last_ends + NAP <= number(&trace.summary["duration_ns"]));
    for barrier in trace.all("sync") {
        let left = list(&barrier["members"]).iter().map(|member| number(&member["left_ns"]));
        assert_eq!(left.collect::<BTreeSet<_>>().len(), 1, "{barrier}");
    }
}

fn a_worker_has_left_its_last_region_however_the_process_ends(build: &Build) {
    build.compile(FILE, &[]);
    let parallel = name("parallel", FILE, "before the end");
    for options in [&[][..], &["--profile"]] {
        let (trace, _) = build.open(&mut build.run(&[options, &["./app", "vanishing"]].concat()));
        let row = region(&trace.summary, &parallel);
        let rest = number(&trace.summary["duration_ns"]) - 10 * NAP;
        assert!(row["calls"] == THREADS && number(&row["inclusive_ns"]) <= THREADS * rest, "{row}");
        assert!(trace.all("span").iter().all(|span| span["finished"] == true));
        assert!(trace.all("sync").iter().all(|it| list(&it["members"]).len() as u64 == THREADS));
    }
}

fn a_dismissed_worker_has_left_its_region_even_if_it_never_ends(build: &Build) {
    build.compile(FILE, &[]);
    let (trace, _) = build.open(&mut build.run(&["./app", "dismissal"]));
    let spans = trace.named("span", &name("parallel", FILE, "before the dismissal"));
    let rest = number(&trace.summary["duration_ns"]) - 10 * NAP;
    assert_eq!(spans.len() as u64, THREADS);
    assert!(spans.iter().all(|span| span["finished"] == true && length(span) <= rest), "{spans:?}");
    assert_eq!(list(&trace.all("sync")[0]["members"]).len() as u64, THREADS);
}

fn nested_teams_have_their_own_barriers(build: &Build) {
    let trace = build.scenario(FILE, "nested", 6);
    assert_eq!(
        ["/* outer", "/* inner"].map(|text| trace.calls(&name("parallel", FILE, text))),
        [2, 4]
    );
    let sizes: Vec<_> =
        trace.all("sync").iter().map(|barrier| list(&barrier["members"]).len()).collect();
    assert_eq!(sizes, [2; 3]);
}

fn locks_show_the_wait_and_the_hold(build: &Build) {
    let trace = build.scenario(FILE, "exclusion", 7);
    let one = |construct, text| {
        let [span] = trace.named("span", &name(construct, FILE, text))[..] else {
            panic!("{text}")
        };
        span
    };
    let (hold, wait) = (one("lock", "the holder"), one("lock wait", "the waiter"));
    assert!(length(hold) >= NAP && number(&wait["end_ns"]) >= number(&hold["start_ns"]) + NAP);
    let waits =
        |span: &serde_json::Value| &region(&trace.summary, span["name"].as_str().unwrap())["waits"];
    assert_eq!([waits(hold), waits(wait)], [false, true]);
    assert_eq!(trace.calls(&name("lock", FILE, "nested, first")), THREADS);
    for (construct, count) in [("lock", 2 + THREADS), ("critical", THREADS), ("ordered", 5)] {
        let found =
            [construct, &format!("{construct} wait")].map(|it| calls_in(&trace.summary, it, FILE));
        assert_eq!(found, [count; 2], "{construct}");
    }
}

fn a_cancelled_loop_ends_at_its_barrier(build: &Build) {
    let trace = build.scenario(FILE, "cancelled_loop", THREADS);
    assert_eq!(calls_in(&trace.summary, "loop", FILE), THREADS);
    // The barrier lies directly in the region.
    assert!(trace.all("span").iter().all(|span| number(&span["lane"]) <= 1));
}

fn threads_are_recorded_where_the_runtime_bound_them(build: &Build) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    if !status.lines().any(|line| line.starts_with("Cpus_allowed_list:\t0-")) {
        return skip("processors 0 and 1 are not both ours");
    }
    build.compile(FILE, &[]);
    let mut run = build.run(&["./app", "sharing"]);
    run.envs([("OMP_NUM_THREADS", "2"), ("OMP_PLACES", "{1},{0}"), ("OMP_PROC_BIND", "close")]);
    let (trace, _) = build.check(&mut run);
    let bound: Vec<_> = trace.all("thread").iter().map(|thread| thread["cpus"].clone()).collect();
    assert_eq!(bound, [json!([[1, 1]]), json!([[0, 0]])]);
}
