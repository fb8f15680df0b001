//! However a run ends, its trace holds all that had finished, and says that it is incomplete.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use crate::facts;
use crate::job::{Job, RECORD, assert_matched};
use crate::support::{number, signal};
use crate::under_each_mpi;

under_each_mpi!(
    [mpich, open_mpi, mpich_5, open_mpi_5]:
    abort,
    crash,
    killed_rank,
    interrupt,
    unfinished_operations_shift_no_match,
);

fn abort(job: &Job) {
    assert_eq!(end_by(job, "abort"), Some(7));
    assert_eq!(job.trace().named("span", "MPI_Abort")[0]["process"], 1);
}

fn crash(job: &Job) {
    assert_ne!(end_by(job, "crash"), Some(0));
}

fn killed_rank(job: &Job) {
    assert_ne!(end_by(job, "kill"), Some(0));
}

fn interrupt(job: &Job) {
    job.build("endings.c", &[]);
    let mut command = job.launch(&RECORD, 2, &["./app", "wait"]);
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut run = command.spawn().unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "waiting"));
    // The whole process group, as from a terminal.
    signal(-i64::from(run.id()), libc::SIGINT);
    run.wait().unwrap();
    assert_saved(job);
}

fn unfinished_operations_shift_no_match(job: &Job) {
    job.build("unfinished.c", &[]);
    assert!(!job.launch(&RECORD, 2, &["./app"]).output().unwrap().status.success());
    let trace = job.trace();
    let mut links = trace.all("link");
    links.sort_by_key(|link| number(&link["from"]["time_ns"]));
    let messages_with = |tag: u64| {
        let links = links.iter().filter(|link| link["tag"] == tag);
        let describe = |link: &&serde_json::Value| match () {
            () if link["to"].is_null() => format!("{} unmatched", link["bytes"]),
            () if link["ambiguous"] == true => "ambiguous".to_owned(),
            () => link["bytes"].to_string(),
        };
        links.map(describe).collect::<Vec<_>>().join(", ")
    };
    let (second, unknown) = ("2000 unmatched, 10", "ambiguous, 10 unmatched");
    assert_eq!(
        [0, 1, 2, 3, 4, 5, 6, 7, 8].map(messages_with),
        [
            second,
            second,
            second,
            "2000, 10",
            "2000, 10 unmatched",
            second,
            unknown,
            "2000 unmatched, ambiguous",
            unknown
        ]
    );
}

mod threads {
    use super::*;

    // MPICH holds its lock while an error handler runs.
    under_each_mpi!([open_mpi]: a_receive_that_never_returned_casts_doubt);

    fn a_receive_that_never_returned_casts_doubt(job: &Job) {
        job.build("stuck.c", &[]);
        assert!(!job.launch(&RECORD, 2, &["./app"]).output().unwrap().status.success());
        let messages = &job.trace().summary["messages"];
        assert_eq!(["matched", "ambiguous", "unmatched"].map(|key| &messages[key]), [1, 1, 1]);
    }
}

/// The exit code of a run that ends in this way.
fn end_by(job: &Job, way: &str) -> Option<i32> {
    job.build("endings.c", &[]);
    let output = job.launch(&RECORD, 2, &["./app", way]).output().unwrap();
    assert_saved(job);
    output.status.code()
}

fn assert_saved(job: &Job) {
    let trace = job.trace();
    assert_eq!(trace.summary["complete"], false);
    facts::assert_agree(&job.sandbox, &trace, &["send", "receive"]);
    assert_matched(&trace, 0);
    assert_eq!(trace.summary["messages"]["matched"], 10);
}
