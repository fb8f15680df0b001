//! Runs under a real Slurm, whose nodes are namespaces.

use std::fs;

use crate::installation::Mpi;
use crate::job::{Job, assert_matched, source};
use crate::support::{WEFTLINE, list, number, on_path, skip, succeed, tools};

/// Runs a script on the cluster's front end, with `./app` built.
fn on_cluster(script: &str) -> Option<Job> {
    // Over TCP, MPICH 4.0 often hangs in MPI_Finalize, recorded or not.
    let job = Job::new(Mpi::mpich_5()?);
    let probe = "unshare --net --uts --time --pid --fork --mount-proc ip link add type veth";
    if !on_path("/usr/sbin/slurmd")
        || !job.command(&["sh", "-c", probe]).output().unwrap().status.success()
    {
        skip("Slurm is not installed, or this machine does not allow namespaces");
        return None;
    }
    job.build_with_api("hosts.c");
    let mpi = tools().join("mpich5/lib/libmpi.so.12");
    let script = format!("set -e; weftline={WEFTLINE}; export WEFTLINE_MPI={mpi:?}\n{script}");
    succeed(&mut job.command(&[
        "timeout",
        "-s",
        "KILL",
        "90",
        "sh",
        &source("cluster.sh"),
        "sh",
        "-c",
        &script,
    ]));
    Some(job)
}

#[test]
fn jobs_share_a_folder_and_are_merged_and_read_under_srun() {
    let script = "
        srun -N3 $weftline run -o inner.weft -- ./app 100 &
        $weftline run -o outer.weft -- srun -N3 ./app 100
        wait $!
        srun -N3 -n6 $weftline run --no-merge -- ./app 100
        find weftline-*.spool -type f > files
        srun -N2 $weftline merge -o shared.weft
        srun -N3 $weftline summary --json shared.weft > summary.json";
    let Some(job) = on_cluster(script) else { return };
    for (name, ranks) in [("inner.weft", 3), ("outer.weft", 3), ("shared.weft", 6)] {
        let trace = job.sandbox.open(name);
        assert_matched(&trace, 0);
        assert_eq!(
            (number(&trace.summary["processes"]), &trace.summary["complete"]),
            (ranks, &true.into()),
            "{name}"
        );
        let measured =
            list(&trace.summary["clocks"]).iter().filter(|it| it["source"] == "measured");
        assert_eq!(measured.count(), 3, "{name}");
    }
    let read = |name| fs::read_to_string(job.sandbox.path(name)).unwrap();
    // Each host has its log, its part of the rendezvous and its list of ranks. The run has its notes.
    assert_eq!(read("files").lines().count(), 3 * 3 + 1);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&read("summary.json")).unwrap(),
        job.sandbox.summary(&["shared.weft"])
    );
}

#[test]
fn the_shell_of_srun_is_no_rank_but_the_tasks_of_its_own_srun_are() {
    // A `run` that takes itself for a rank lists itself in the spool.
    let script = r#"
        cat > typed <<END
$weftline run --no-merge --spool alone true
srun --overlap -n2 $weftline run -o t.weft ./app 10 </dev/null
exit
END
        (cat typed; until [ -e over ]; do sleep 0.1; done) |
            script -qec 'srun -n2 --pty bash --norc; touch over' /dev/null >&2
        ls alone/* > files"#;
    let Some(job) = on_cluster(script) else { return };
    let files = fs::read_to_string(job.sandbox.path("files")).unwrap();
    assert_eq!(files, "host-h0.log\nrun.log\n");
    let summary = job.trace().summary;
    assert_eq!((&summary["processes"], &summary["complete"]), (&2.into(), &true.into()));
}

#[test]
fn a_cancelled_job_loses_only_its_last_seconds() {
    // As in a cgroup, the drainer dies with the rank. The cluster then wipes the node's memory.
    let script = "
        srun -N2 unshare --pid --fork --kill-child --mount-proc $weftline run -- ./app 600000 &
        until [ $(cat weftline-*.spool/host-h1.log | wc -c) -gt 200000 ]; do sleep 0.3; done
        date +%s%N > cancelled
        scancel --signal=KILL 1.0
        ! wait $!
        $weftline merge -o t.weft";
    let Some(job) = on_cluster(script) else { return };
    let trace = job.trace();
    let cancelled: u64 =
        fs::read_to_string(job.sandbox.path("cancelled")).unwrap().trim().parse().unwrap();
    assert_eq!(trace.summary["complete"], false);
    for rank in 0..2 {
        let turns = trace.named("instant", "turn").into_iter().filter(|it| it["process"] == rank);
        let last = turns.filter_map(|it| it["arguments"]["after"].as_u64()).max().unwrap();
        assert!(last + 5_000_000_000 > cancelled, "rank {rank} lost {} ns", cancelled - last);
    }
}
