//! `merge`, `summary`, `explain` and `blame` under `mpiexec`.

use std::fs;

use serde_json::Value;

use crate::installation::Mpi;
use crate::job::Job;
use crate::support::{WEFTLINE, succeed, text};
use crate::under_each_mpi;

under_each_mpi!([mpich, open_mpi_5]: any_number_of_ranks_build_what_one_does, any_number_of_ranks_answer_as_one_does);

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

fn assert_same_under_mpi(job: &Job, ranks: u32, question: &str) {
    let words: Vec<_> = [WEFTLINE].into_iter().chain(question.split(' ')).collect();
    let [alone, together] =
        [job.command(&words), job.launch(&[], ranks, &words)].map(|mut it| succeed(&mut it));
    assert!(!text(&together.stderr).contains("alone"), "{}", text(&together.stderr));
    assert_eq!(text(&alone.stdout), text(&together.stdout), "{question} on {ranks} ranks");
}

fn any_number_of_ranks_answer_as_one_does(job: &Job) {
    spool(job);
    succeed(&mut job.command(&[WEFTLINE, "merge", "spool", "-o", "t.weft"]));
    assert_same_under_mpi(job, 2, "summary --json");
    assert_same_under_mpi(job, 5, "summary --json t.weft --start 100ms --processes 1-2");
    assert_same_under_mpi(job, 2, "explain --json t.weft");
    assert_same_under_mpi(job, 5, "explain --json t.weft --what-if MPI_Allreduce=0.5");
    // Another tool's file is left to the first rank.
    succeed(&mut job.command(&[WEFTLINE, "export", "t.weft", "--to", "chrome", "-o", "t.json"]));
    assert_same_under_mpi(job, 2, "summary --csv t.json");
}

#[test]
fn tasks_samples_scopes_and_profiles_are_shared_out_too() {
    let Some(job) = Mpi::mpich().map(Job::new) else { return };
    job.build("tasks.c", &["-fopenmp"]);
    fs::write(job.sandbox.path("rules"), "skip region(MPI_Barrier)\n").unwrap();
    for flags in [&["--sample", "--scope", "rules"][..], &["--profile"]] {
        let record =
            [&[WEFTLINE, "run", "--no-merge", "--spool", "spool"], flags, &["--"]].concat();
        succeed(&mut job.launch(&record, 3, &["./app"]));
        succeed(&mut job.command(&[WEFTLINE, "merge", "spool", "-o", "one.weft"]));
        succeed(&mut job.launch(&[], 3, &[WEFTLINE, "merge", "spool", "-o", "three.weft"]));
        let summary = job.sandbox.summary(&["three.weft"]);
        assert_eq!(
            [&summary["tasks"]["count"], &summary["messages"]["matched"]],
            [3 * 10 * 8, 3 * 10]
        );
        assert_eq!(summary, job.sandbox.summary(&["one.weft"]));
        assert!(!shards(&job).is_empty());
        if flags[0] == "--sample" {
            assert!(answers(&job, "three.weft") == answers(&job, "one.weft"));
            assert_same_under_mpi(&job, 3, "summary --json three.weft");
            assert_same_under_mpi(&job, 3, "blame --json three.weft");
            assert_same_under_mpi(&job, 2, "blame --json --wall-clock three.weft");
            assert_same_under_mpi(&job, 2, "blame --json --critical-path three.weft");
        }
        succeed(&mut job.command(&["sh", "-c", "rm -r spool *.weft *.shards"]));
    }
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
