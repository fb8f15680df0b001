//! The global view, and ranks that tune together.

use crate::job::{Job, assert_matched, source};
use crate::support::{list, succeed, text};
use crate::under_each_mpi;

under_each_mpi!(ranks_reduce_without_blocking_and_adopt_one_decision);

fn ranks_reduce_without_blocking_and_adopt_one_decision(job: &Job) {
    job.build_with_api("global.c");
    succeed(&mut job.launch(&[], 2, &["./app"]));
    let (trace, _) = job.record(3, &["./app"]);
    // Its own traffic is in no trace.
    assert_matched(&trace, 0);
    assert_eq!(
        (trace.calls("MPI_Iallreduce"), &trace.summary["messages"]["matched"]),
        (0, &1.into())
    );
    let chosen: Vec<_> =
        list(&trace.summary["tuning"]).iter().map(|row| &row["knobs"][0]["chosen"]).collect();
    assert_eq!(chosen, [5; 6]);
}

#[test]
fn a_policy_that_calls_mpi_makes_later_matches_ambiguous() {
    let Some(job) = crate::installation::Mpi::open_mpi().map(Job::new) else { return };
    job.build_with_api("reentry.c");
    let (trace, _) = job.record(1, &["./app"]);
    let counts = ["matched", "ambiguous"].map(|key| &trace.summary["messages"][key]);
    assert_eq!(counts, [2, 1]);
}

#[test]
fn a_view_that_cannot_reach_the_other_ranks_says_so() {
    let Some(job) = crate::installation::Mpi::mpich().map(Job::new) else { return };
    let program = "#include <weftline_policy.h>\nint main(void) { return !weftline_global(1); }\n";
    let path = job.sandbox.path("early.c");
    std::fs::write(&path, program).unwrap();
    job.build_with_api(path.to_str().unwrap());
    for (ranks, warnings) in [(1, 0), (2, 2)] {
        let said = text(&succeed(&mut job.launch(&[], ranks, &["./app"])).stderr);
        assert_eq!(said.matches("covers this rank alone").count(), warnings, "{said}");
    }
}

#[test]
fn coalescing_loses_no_message() {
    let Some(job) = crate::installation::Mpi::open_mpi().map(Job::new) else { return };
    job.build_with_api(&source("../../../../../examples/tuning/coalesce.c"));
    let (trace, printed) = job.record(2, &["./app", "70000"]);
    assert!(printed.ends_with(&format!("{}\n", 10_000 * 21)), "{printed}");
    assert_matched(&trace, 0);
    let knobs = &trace.summary["tuning"][0]["knobs"];
    assert_eq!([&knobs[0]["name"], &knobs[1]["name"]], ["messages", "hold_us"]);
}
