//! Fortran's three bindings, C++ and Python each give one span a call, under its name in C.

use crate::job::{Job, assert_matched, source};
use crate::support::{Recorded, frames, number, skip};
use crate::under_each_mpi;

// The standard ABI has no Fortran library here.
under_each_mpi!([mpich, open_mpi, mpich_5, open_mpi_5]: mpif_h, use_mpi, use_mpi_f08, cpp, cpp_with_its_own_unwinder);

fn fortran(job: &Job, flags: &[&str]) {
    assert_paths(&job.check("bindings.F90", &[&["-ffree-line-length-none"], flags].concat(), 2));
}

/// Each call's path leads from its site to `main`, with nothing of a binding beneath.
fn assert_paths(trace: &Recorded) {
    for span in trace.all("span") {
        assert_eq!(frames(span, "address")[0], &span["site"]["address"], "{span}");
        assert!(frames(span, "function").iter().any(|it| *it == "main"), "{span}");
    }
}

fn mpif_h(job: &Job) {
    // The header declares parameters that go unused, and gives buffers no type.
    fortran(job, &["-DMPIF_H", "-Wno-unused-parameter", "-fallow-argument-mismatch"]);
}

fn use_mpi(job: &Job) {
    fortran(job, &["-DUSE_MPI"]);
}

fn use_mpi_f08(job: &Job) {
    fortran(job, &["-DUSE_MPI_F08"]);
}

fn cpp(job: &Job) {
    assert_paths(&job.check("exceptions.cpp", &[], 2));
}

fn cpp_with_its_own_unwinder(job: &Job) {
    job.check("exceptions.cpp", &["-static-libgcc", "-static-libstdc++"], 2);
}

mod python {
    use super::*;

    under_each_mpi!([open_mpi, mpich_5, open_mpi_5]: mpi4py);

    fn mpi4py(job: &Job) {
        let python = job.mpi.python();
        let found = job.command(&[&python, "-c", "import mpi4py"]).output();
        if !found.is_ok_and(|output| output.status.success()) {
            return skip("mpi4py is not installed");
        }
        let (trace, printed) = job.record(2, &[&python, &source("objects.py")]);
        assert_matched(&trace, 0);
        let mut links = trace.all("link");
        links.sort_by_key(|link| number(&link["from"]["time_ns"]));
        let sizes: Vec<_> = links.iter().map(|link| link["bytes"].to_string()).collect();
        assert_eq!(sizes.join(" "), printed.trim());
        let names = ["MPI_Send", "MPI_Isend", "MPI_Allgatherv", "MPI_Finalize"];
        assert_eq!(names.map(|name| trace.calls(name)), [3 + 1, 1, 2, 2]);
        for send in trace.named("span", "MPI_Send") {
            assert!(frames(send, "file").iter().any(|it| **it == *source("objects.py")), "{send}");
        }
    }
}
