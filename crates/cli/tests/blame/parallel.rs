//! OpenMP and MPI.

use serde_json::{Value, json};

use crate::installation::Mpi;
use crate::support::{list, number, succeed, text};
use crate::{Lab, assert_near, assert_shares, inclusive, own_share, row, source};

fn openmp(compiler: &str, level: &str) {
    let Some(lab) = Lab::with(&[compiler, "clang"]) else { return };
    // Debian lets only one release of the runtime be installed.
    let resources = text(&succeed(lab.0.command("clang").arg("-print-resource-dir")).stdout);
    let runtime = format!("-L{}/../..", resources.trim());
    lab.cc(&[compiler, level, "-fopenmp", &source("openmp.c"), "-o", "app", &runtime]);
    // On a busy machine, a thread that yields would not be sampled while it waits.
    succeed(lab.run(&["./app"]).env("KMP_BLOCKTIME", "infinite").env("KMP_USE_YIELD", "0"));
    let report = lab.blame(&[]);
    assert_shares(&report, 14, &[("main x", 2), ("main y", 4), ("fill each", 6), ("main sum", 2)]);
    assert_shares(&report, 14, &[("main tasked", 2), ("main alone", 2), ("main threaded", 2)]);
    assert_eq!(row(&report, "main sum")["type"], "double");
    let samples = number(&report["samples"]);
    assert!(inclusive(&report, "main") > samples * 97 / 100, "stacks are not glued");
    // One thread spins while `alone` and `threaded` are made, for about 4 units.
    assert!(number(&report["idle_samples"]) > samples / 14);
}

#[test]
fn openmp_from_the_default_clang() {
    openmp("clang", "-O2");
}

#[test]
fn openmp_from_clang_16_unoptimised() {
    openmp("clang-16", "-O0");
}

#[test]
fn openmp_from_clang_19() {
    openmp("clang-19", "-O2");
}

fn mpi(mpi: Option<Mpi>, level: &str) {
    let (Some(mpi), Some(lab)) = (mpi, Lab::with(&["clang"])) else { return };
    let mut cc = lab.weftline(&["cc", &mpi.tool("mpicc"), level, &source("mpi.c"), "-o", "app"]);
    succeed(cc.env("OMPI_CC", "clang").env("MPICH_CC", "clang"));
    let run = succeed(lab.run(&[&mpi.tool("mpiexec"), "-n", "2", "./app"]).envs(mpi.environment()));
    assert!(!text(&run.stderr).contains("SIGURG"), "the launcher's signals are of no interest");
    let report = lab.blame(&[]);
    assert_shares(&report, 8, &[("main halo", 5), ("main state.inner", 3)]);
    let spread = &row(&report, "main halo")["spread"];
    assert_eq!(json!([spread["min_process"], spread["max_process"]]), json!([1, 0]));
    let ranks = ["0", "1"].map(|rank| lab.blame(&["--processes", rank]));
    assert_near(&spread["min"], own_share(&ranks[1]) / 2.0, "rank 1");
    assert_near(&spread["max"], own_share(&ranks[0]) * 4.0 / 6.0, "rank 0");
    assert_shares(&ranks[1], 2, &[("main halo", 1)]);
    // Rank 0 is the slower one in both phases.
    assert_shares(
        &lab.blame(&["--critical-path"]),
        6,
        &[("main halo", 4), ("main state.inner", 2)],
    );

    let sent = |it: &Value| json!([it["name"], it["context"], it["sends"], it["bytes"]]);
    let buffers = list(&report["buffers"]);
    assert_eq!(
        json!(Vec::from_iter(buffers.iter().map(sent))),
        json!([
            ["state.inner", "main", 5, 4000],
            ["halo", "main", 5, 400],
            ["state.sums", "main", 2, 48]
        ])
    );
    // Rank 1 waits for the first `halo`, which is its longest call.
    let summary = lab.0.summary(&["t.weft", "--processes", "1"]);
    let receiving = number(&crate::support::region(&summary, "MPI_Recv")["inclusive_ns"]) as f64;
    assert!((number(&buffers[1]["wait_ns"]) as f64 / receiving - 1.0).abs() < 0.2, "{buffers:?}");
}

#[test]
fn open_mpi_optimised() {
    mpi(Mpi::open_mpi(), "-O2");
}

#[test]
fn mpich_unoptimised() {
    mpi(Mpi::mpich(), "-O0");
}
