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

#[test]
fn a_program_without_mpi_finds_none() {
    let sandbox = Sandbox::new();
    succeed(sandbox.command("cc").args(["-fPIE", "-pie", "-o", "app", &source("probing.c")]));
    let output = succeed(sandbox.command(RECORD[0]).args(&RECORD[1..]).arg("./app"));
    assert_eq!(text(&output.stdout), "0 0 0 0\n");
}

#[test]
fn an_unknown_library_is_passed_through_with_a_warning() {
    let (sandbox, serial) = (Sandbox::new(), source("serial.c"));
    succeed(sandbox.command("cc").args(["-DLIBRARY", "-shared", "-fPIC", "-o", "mpi.so", &serial]));
    succeed(sandbox.command("cc").args(["-o", "app", &serial, "./mpi.so"]));
    let output = succeed(sandbox.command(RECORD[0]).args(&RECORD[1..]).arg("./app"));
    assert_eq!(text(&output.stdout), format!("0 3 42 {}\n", (1..=9).sum::<i32>()));
    assert!(warns(&sandbox.summary(&["t.weft"]), "MPI calls were not recorded"));
}
