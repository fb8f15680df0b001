//! `weftline merge` under `mpiexec`.

use std::fs;

use serde_json::Value;

use crate::installation::Mpi;
use crate::job::Job;
use crate::support::{WEFTLINE, succeed, text};
use crate::under_each_mpi;

under_each_mpi!([mpich, open_mpi_5]: any_number_of_ranks_build_what_one_does);

fn spool(job: &Job) {
    job.build_with_api("hosts.c");
    succeed(&mut job.launch(
        &[WEFTLINE, "run", "--no-merge", "--spool", "spool", "--"],
        3,
        &["./app", "600"],
    ));
}

/// All that the commands say of a trace.
fn answers(job: &Job, trace: &str) -> (Value, Vec<String>, String) {
    let mut lines: Vec<_> = job.sandbox.dump(&[trace]).iter().map(Value::to_string).collect();
    lines.sort();
    let explained =
        text(&succeed(&mut job.command(&[WEFTLINE, "explain", "--json", trace])).stdout);
    (job.sandbox.summary(&[trace]), lines, explained)
}

fn shards(job: &Job) -> Vec<String> {
    job.sandbox.files().into_iter().filter(|name| name.ends_with(".shards")).collect()
}

fn any_number_of_ranks_build_what_one_does(job: &Job) {
    spool(job);
    succeed(&mut job.command(&[WEFTLINE, "merge", "spool", "-o", "one.weft"]));
    let expected = answers(job, "one.weft");
    for ranks in [2, 5] {
        let trace = format!("k{ranks}.weft");
        succeed(&mut job.launch(&[], ranks, &[WEFTLINE, "merge", "spool", "-o", &trace]));
        let folder = shards(job).pop().unwrap();
        assert_eq!(fs::read_dir(job.sandbox.path(&folder)).unwrap().count() as u32, ranks - 1);
        assert!(answers(job, &trace) == expected, "{ranks} ranks");
    }
    succeed(&mut job.command(&[WEFTLINE, "import", "k5.weft", "-o", "joined.weft"]));
    fs::remove_dir_all(job.sandbox.path(&shards(job).pop().unwrap())).unwrap();
    assert!(answers(job, "joined.weft") == expected);
    let said = text(&job.command(&[WEFTLINE, "summary", "k5.weft"]).output().unwrap().stderr);
    assert!(said.contains("keep that folder beside the trace"), "{said}");
}

#[test]
fn a_rank_that_dies_ends_the_merge_and_leaves_the_spool_whole() {
    let Some(job) = Mpi::open_mpi().map(Job::new) else { return };
    spool(&job);
    let sums = || {
        succeed(&mut job.command(&["sh", "-c", "find spool -type f | sort | xargs cksum"])).stdout
    };
    let before = sums();
    // Its first write to a file kills it, which with no shared memory comes after MPI has started.
    let script = format!(
        "[ $OMPI_COMM_WORLD_RANK != 1 ] || ulimit -f 0; exec {WEFTLINE} merge --mpi spool -o t.weft"
    );
    let mut merge = job.launch(&[], 3, &["sh", "-c", &script]);
    assert!(
        !merge
            .env("OMPI_MCA_btl", "self,tcp")
            .env("OMPI_MCA_btl_tcp_if_include", "lo")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(!job.sandbox.path("t.weft").exists() && sums() == before);

    let output = job
        .launch(&[], 2, &[WEFTLINE, "merge", "spool"])
        .env("WEFTLINE_MPI", "absent.so")
        .output()
        .unwrap();
    assert!(
        !output.status.success()
            && text(&output.stderr).contains("cannot load MPI; set WEFTLINE_MPI")
    );
}

#[test]
fn a_trace_with_shards_of_format_3_opens() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../store/tests/fixtures/ping-pong-v3.weft");
    let summary = crate::support::Sandbox::new().summary(&[fixture, "--start", "0s"]);
    // It is benches/programs/ping_pong.c with 11 round trips.
    assert_eq!([&summary["messages"]["matched"], &summary["messages"]["bytes"]], [22, 22 * 8]);
    assert_eq!(crate::support::calls(&summary, "MPI_Send"), 22);
}
