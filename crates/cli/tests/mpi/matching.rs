//! Every call is a span on its own line, and every message and collective finds its partners.

use serde_json::json;

use crate::facts;
use crate::installation::Mpi;
use crate::job::{Job, RECORD, assert_matched};
use crate::support::{number, succeed};
use crate::under_each_mpi;

under_each_mpi!(
    every_kind_of_message,
    every_way_to_complete,
    polls_that_a_scope_leaves_out_complete_their_messages,
    every_kind_of_communicator,
    every_collective,
    one_sided_calls,
    file_io,
    threads_that_share_handles,
    threads_that_race_are_ambiguous,
    newer_calls,
    failed_and_truncated_messages,
    pauses_shift_no_match,
);

fn every_kind_of_message(job: &Job) {
    let trace = job.check("messages.c", &[], 2);
    let site = &trace.named("span", "MPI_Ssend")[0]["site"];
    assert_eq!(site["function"], "blocking");
    assert!(site["file"].as_str().unwrap().ends_with("messages.c"), "{site}");
    let waits = |name| trace.named("region", name)[0]["waits"].clone();
    assert_eq!(
        ["MPI_Recv", "MPI_Wait", "MPI_Isend", "MPI_Init"].map(waits),
        [true, true, false, false]
    );
}

fn every_way_to_complete(job: &Job) {
    job.check("completion.c", &[], 2);
}

fn polls_that_a_scope_leaves_out_complete_their_messages(job: &Job) {
    let rules = "skip span and region(MPI_Test, MPI_Testany, MPI_Iprobe)";
    std::fs::write(job.sandbox.path("rules"), rules).unwrap();
    for program in ["completion.c", "messages.c"] {
        job.build(program, &[]);
        let run = [&RECORD[..2], &["--scope", "rules"], &RECORD[2..]].concat();
        succeed(&mut job.launch(&run, 2, &["./app"]));
        let trace = job.trace();
        // A receive's line is that of the call that completes it, which has no span here.
        facts::assert_agree(&job.sandbox, &trace, &["send"]);
        assert_matched(&trace, 0);
        assert_eq!(["MPI_Test", "MPI_Testany", "MPI_Iprobe"].map(|it| trace.calls(it)), [0; 3]);
    }
}

fn every_kind_of_communicator(job: &Job) {
    let trace = job.check("communicators.c", &[], 4);
    assert_eq!(trace.named("communicator", "shuffled")[0]["ranks"], json!([1, 3, 0, 2]));
    let [inter] = trace.named("communicator", "MPI_Intercomm_create")[..] else {
        panic!("the two sides must agree on one communicator");
    };
    let mut sides = [&inter["ranks"], &inter["remote_ranks"]].map(ToString::to_string);
    sides.sort();
    assert_eq!(sides, ["[0,2]", "[1,3]"]);
}

fn every_collective(job: &Job) {
    let trace = job.check("collectives.c", &[], 3);
    assert_eq!(trace.named("sync", "MPI_Barrier")[0]["kind"], "barrier");
    assert_eq!(trace.named("sync", "MPI_Bcast")[0]["kind"], "collective");
}

fn one_sided_calls(job: &Job) {
    job.check("one_sided.c", &[], 2);
}

fn file_io(job: &Job) {
    job.check("files.c", &[], 2);
}

fn threads_that_share_handles(job: &Job) {
    job.check("threads.c", &[], 2);
}

fn threads_that_race_are_ambiguous(job: &Job) {
    job.build("race.c", &[]);
    let (trace, _) = job.record(2, &["./app"]);
    let mut links = trace.all("link");
    links.retain(|link| link["kind"] == "message");
    links.sort_by_key(|link| number(&link["tag"]));
    let ambiguous: Vec<_> = links.iter().map(|link| &link["ambiguous"]).collect();
    assert_eq!(ambiguous, [true, true, false, false]);
    assert_eq!(trace.summary["messages"]["matched"], 4);
}

fn newer_calls(job: &Job) {
    job.check("mpi4.c", &[], 2);
}

fn failed_and_truncated_messages(job: &Job) {
    job.build("errors.c", &[]);
    let (trace, _) = job.record(2, &["./app"]);
    facts::assert_agree(&job.sandbox, &trace, &["call", "meet"]);
    assert_matched(&trace, 0);
    let mut links = trace.all("link");
    links.sort_by_key(|link| number(&link["from"]["time_ns"]));
    // Libraries differ on the size of a truncated message.
    let sizes: Vec<_> = links.iter().map(|link| number(&link["bytes"])).collect();
    assert!(matches!(sizes[..], [0..=10, 0..=11, 0..=12, 13, 99]), "{sizes:?}");
}

fn pauses_shift_no_match(job: &Job) {
    job.build("pauses.c", &[]);
    let (trace, _) = job.record(2, &["./app"]);
    facts::assert_agree(&job.sandbox, &trace, facts::ALL);
    // Messages 2, 3, 5, 6 and 7 have one end, and so have two of the four that straddle pauses.
    assert_matched(&trace, 5 + 2);
}

#[test]
fn persistent_collectives_that_are_extensions_are_recorded() {
    let Some(job) = Mpi::open_mpi().map(Job::new) else { return };
    job.build("extension.c", &[]);
    let (trace, _) = job.record(2, &["./app"]);
    assert_eq!(trace.named("sync", "MPI_Allreduce_init").len(), 3);
}

#[test]
fn communicators_that_cannot_be_told_apart_make_matches_ambiguous() {
    let Some(job) = Mpi::mpich_5().map(Job::new) else { return };
    job.build("unseen.c", &[]);
    let (trace, _) = job.record(2, &["./app"]);
    assert_eq!(["matched", "ambiguous"].map(|key| &trace.summary["messages"][key]), [2, 2]);
}

mod from_mpi_4 {
    use super::*;

    under_each_mpi!([mpich, mpich_5, open_mpi_5, standard_abi]: sessions);

    fn sessions(job: &Job) {
        job.check("sessions.c", &[], 2);
    }
}
