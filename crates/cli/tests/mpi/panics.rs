//! After a panic in our code, every call still reaches the library once, and no rank is left waiting.

use crate::installation::Mpi;
use crate::job::{Job, RECORD};
use crate::support::{succeed, text, warns};
use crate::under_each_mpi;

under_each_mpi!([mpich]: a_panic_changes_no_result, ranks_that_tune_together_stay_in_step);

/// The words that run a command with a panic at this fault point of rank 1.
pub fn panicking(point: &str, command: &str) -> [String; 3] {
    let script = format!(
        "[ ${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}} = 1 ] && export WEFTLINE_PANIC_AT={point}; exec {command}"
    );
    ["sh".into(), "-c".into(), script]
}

#[track_caller]
fn record_panicking(job: &Job, point: u64) -> String {
    let words = panicking(&format!("+{point}"), "./app");
    let mut command = job.launch(&RECORD, 2, &words.each_ref().map(String::as_str));
    let output = succeed(command.env("MPIEXEC_TIMEOUT", "60"));
    let summary = job.sandbox.summary(&["t.weft"]);
    assert!(text(&output.stderr).contains("a planted fault"), "at {point}");
    assert!(summary["complete"] == false && warns(&summary, "a planted fault"), "{summary}");
    text(&output.stdout)
}

fn a_panic_changes_no_result(job: &Job) {
    job.build("checked.c", &[]);
    // The rounds are alike, so an odd step meets other places in each.
    for point in (1..180).step_by(11) {
        assert_eq!(record_panicking(job, point), "right\n", "at {point}");
    }
}

fn ranks_that_tune_together_stay_in_step(job: &Job) {
    job.build_with_api("global.c");
    for point in [20, 60, 150, 400] {
        record_panicking(job, point);
    }
}

#[test]
fn every_way_into_the_adapter_is_contained() {
    let Some(job) = Mpi::mpich().map(Job::new) else { return };
    let programs = [
        ("messages.c", 2),
        ("completion.c", 2),
        ("communicators.c", 4),
        ("collectives.c", 3),
        ("one_sided.c", 2),
        ("files.c", 2),
        ("mpi4.c", 2),
        ("sessions.c", 2),
        ("errors.c", 2),
        ("pauses.c", 2),
        ("exceptions.cpp", 2),
    ];
    for (program, ranks) in programs {
        job.build(program, &[]);
        let (trace, _) = job.record(ranks, &["env", "WEFTLINE_PANIC_AT=0", "./app"]);
        assert_eq!(trace.summary["complete"], true, "{program}: {}", trace.summary["warnings"]);
    }
}
