//! The adapter lives with what else a program does, and changes nothing that it can see.

use crate::facts;
use crate::job::{Job, RECORD, assert_matched, source};
use crate::support::{Sandbox, number, succeed, text, warns};
use crate::under_each_mpi;

under_each_mpi!(
    [mpich, open_mpi, mpich_5, open_mpi_5]:
    calls_from_callbacks_count,
    a_profiling_layer_in_the_program_works,
    a_profiling_layer_in_a_library_works,
    the_api_works_before_and_after_mpi,
    only_the_librarys_functions_exist,
    a_library_that_is_loaded_late_is_seen_as_bare_and_recorded,
    a_callbacks_last_call_counts,
    a_namesake_is_left_alone,
);

fn calls_from_callbacks_count(job: &Job) {
    job.check("callbacks.c", &[], 2);
}

fn a_profiling_layer_in_the_program_works(job: &Job) {
    job.build("callbacks.c", &[&source("layer.c")]);
    let (trace, printed) = job.record(2, &["./app"]);
    assert_eq!(printed, "the layer saw 2 sends\n");
    assert_eq!((trace.calls("MPI_Send"), trace.calls("MPI_Finalize")), (2, 2));
    facts::assert_agree(&job.sandbox, &trace, &["receive", "meet"]);
    assert_matched(&trace, 0);
}

fn a_profiling_layer_in_a_library_works(job: &Job) {
    job.build("layer.c", &["-shared", "-fPIC", "-o", "liblayer.so"]);
    job.build("callbacks.c", &["./liblayer.so"]);
    let (trace, printed) = job.record(2, &["./app"]);
    assert_eq!(printed, "the layer saw 2 sends\n");
    job.assert_as_stated(&trace);
}

fn the_api_works_before_and_after_mpi(job: &Job) {
    let flags = job.sandbox.api_flags();
    let trace = job.check("annotated.c", &flags.iter().map(String::as_str).collect::<Vec<_>>(), 2);
    for name in ["before", "around", "after"] {
        let spans = trace.named("span", name);
        let mut ranks: Vec<_> = spans.iter().map(|span| number(&span["process"])).collect();
        ranks.sort();
        assert_eq!(ranks, [0, 1], "{name}");
    }
}

fn only_the_librarys_functions_exist(job: &Job) {
    job.build("probing.c", &["-Wl,--no-as-needed"]);
    let bare = text(&succeed(&mut job.launch(&[], 1, &["./app"])).stdout);
    let (trace, printed) = job.record(1, &["./app"]);
    assert_eq!(printed, bare);
    assert_eq!(trace.calls("MPI_Init"), 1);
}

/// Builds `probing.c` with no MPI, as `./app` and as `./plain.so`.
fn build_probes(sandbox: &Sandbox) {
    let probing = source("probing.c");
    succeed(sandbox.command("cc").args(["-fPIE", "-pie", "-o", "app", &probing]));
    succeed(sandbox.command("cc").args([
        "-DLIBRARY",
        "-shared",
        "-fPIC",
        "-o",
        "plain.so",
        &probing,
    ]));
}

fn a_library_that_is_loaded_late_is_seen_as_bare_and_recorded(job: &Job) {
    build_probes(&job.sandbox);
    job.build(
        "probing.c",
        &["-DLIBRARY", "-shared", "-fPIC", "-Wl,--no-as-needed", "-o", "mpi.so"],
    );
    for scope in ["local", "global"] {
        let program = ["./app", scope, "./mpi.so", "local", "./plain.so"];
        let bare = text(&succeed(&mut job.launch(&[], 1, &program)).stdout);
        let (trace, printed) = job.record(1, &program);
        assert_eq!(printed, bare, "{scope}");
        assert_eq!((trace.calls("MPI_Init"), trace.calls("MPI_Finalize")), (1, 1), "{scope}");
    }
}

fn a_callbacks_last_call_counts(job: &Job) {
    job.build("tail_call.c", &["-O2"]);
    let (trace, _) = job.record(2, &["./app"]);
    assert_matched(&trace, 0);
    assert_eq!((trace.calls("MPI_Send"), &trace.summary["messages"]["matched"]), (2, &2.into()));
}

fn a_namesake_is_left_alone(job: &Job) {
    job.build("namesake.c", &["-DLIBRARY", "-shared", "-fPIC", "-o", "integers.so"]);
    job.build("namesake.c", &["./integers.so"]);
    let (trace, printed) = job.record(1, &["./app"]);
    assert_eq!((printed, trace.calls("MPI_Get")), (format!("{}\n", 3u64 << 40), 0));
}

#[test]
fn a_second_library_is_passed_through_with_a_warning() {
    let Some(job) = crate::installation::Mpi::mpich().map(Job::new) else { return };
    let flags = ["-DFIRST", "-shared", "-fPIC", "-o"];
    job.build("plugins.c", &[&flags[..], &["first.so"]].concat());
    let stub = "int MPI_Init(void) { return 0; }\n\
                int PMPI_Comm_size(void) { return 0; }\n\
                int MPI_Barrier(long comm) { return comm != 1234; }\n\
                int go(void) { return MPI_Barrier(1234); }\n";
    std::fs::write(job.sandbox.path("second.c"), stub).unwrap();
    succeed(job.sandbox.command("cc").args(flags).args(["second.so", "second.c"]));
    succeed(job.sandbox.command("cc").args(["-o", "app", &source("plugins.c")]));
    let (trace, _) = job.record(1, &["./app", "./first.so", "./second.so", "./first.so"]);
    assert_eq!(trace.calls("MPI_Barrier"), 1);
    assert!(warns(&trace.summary, "a second MPI library"));
}

#[test]
fn a_program_without_mpi_finds_none() {
    let sandbox = Sandbox::new();
    build_probes(&sandbox);
    let mut command = sandbox.command(RECORD[0]);
    let output = succeed(command.args(&RECORD[1..]).args(["./app", "global", "./plain.so"]));
    assert_eq!(text(&output.stdout), "0000 00000000\n".repeat(4));
}

#[test]
fn an_unknown_library_is_passed_through_with_a_warning() {
    let (sandbox, serial) = (Sandbox::new(), source("serial.c"));
    // Its hash table is of the older kind.
    let flags = ["-DLIBRARY", "-shared", "-fPIC", "-Wl,--hash-style=sysv"];
    succeed(sandbox.command("cc").args(flags).args(["-o", "mpi.so", &serial]));
    succeed(sandbox.command("cc").args(["-o", "app", &serial, "./mpi.so"]));
    let output = succeed(sandbox.command(RECORD[0]).args(&RECORD[1..]).arg("./app"));
    assert_eq!(text(&output.stdout), format!("0 3 42 {}\n", (1..=9).sum::<i32>()));
    assert!(warns(&sandbox.summary(&["t.weft"]), "MPI calls were not recorded"));
}
