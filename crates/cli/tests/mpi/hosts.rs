//! Runs on several hosts, which are namespaces, with clocks that are then made to disagree.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::installation::Mpi;
use crate::job::{Job, assert_matched};
use crate::panics::panicking;
use crate::skew::{OFFSET_NS, skew};
use crate::support::{Recorded, WEFTLINE, list, number, skip, succeed, text, warns};
use crate::under_each_mpi;

under_each_mpi!(clocks_are_measured_and_corrected);

/// Writes `./on-host`, which runs a command on the host `h0`, `h1` or `h2`, by its rank. False if this
/// machine has no such namespaces.
fn has_hosts(job: &Job) -> bool {
    let allows = |flags: &str| {
        job.command(&["sh", "-c", &format!("unshare {flags} true")])
            .output()
            .unwrap()
            .status
            .success()
    };
    if !allows("--uts") {
        skip("this machine does not allow UTS namespaces");
        return false;
    }
    let time = if allows("--time --fork") {
        "--time --fork --monotonic $((host * 1000))"
    } else {
        skip("this machine does not allow time namespaces");
        ""
    };
    let script = format!(
        "host=$((${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}} % 3))\n\
         exec unshare --uts {time} sh -c 'echo h'$host' > /proc/sys/kernel/hostname; exec \"$@\"' sh \"$@\""
    );
    fs::write(job.sandbox.path("on-host"), script).unwrap();
    job.build_with_api("hosts.c");
    true
}

fn spool_in(folder: &Path) -> PathBuf {
    let mut paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.extension().is_some_and(|it| it == "spool")).unwrap()
}

fn skew_and_merge(job: &Job, spools: &[PathBuf]) -> Recorded {
    for times in [1, 2] {
        let logs = spools.iter().map(|spool| spool.join(format!("host-h{times}.log")));
        logs.filter(|log| log.exists()).for_each(|log| skew(&log, times));
    }
    succeed(job.command(&[WEFTLINE, "merge", "-o", "t.weft"]).args(spools));
    job.trace()
}

fn clock<'a>(trace: &'a Recorded, host: &str) -> &'a Value {
    list(&trace.summary["clocks"]).iter().find(|row| row["host"] == host).unwrap()
}

/// Every instant's time is within its host's stated error of the truth, counted from rank 0's.
fn assert_true_times(trace: &Recorded) {
    let leads = |rank: u64| {
        let instants =
            trace.named("instant", "turn").into_iter().filter(move |it| it["process"] == rank);
        let lead = |it: &Value, side| {
            number(&it["time_ns"]) as i64 - number(&it["arguments"][side]) as i64
        };
        instants.map(move |it| (lead(it, "after"), lead(it, "before"))).collect::<Vec<_>>()
    };
    let (least, most) = leads(0)
        .into_iter()
        .fold((i64::MIN, i64::MAX), |all, it| (all.0.max(it.0), all.1.min(it.1)));
    // Rank 0's times are in error too, where they were moved to follow a message.
    let error_of = |rank| number(&clock(trace, &format!("h{rank}"))["error_ns"]) as i64;
    for rank in 1..3 {
        // The drainer's readings, and the wall clock's own steps, take a little too.
        let error = error_of(0) + error_of(rank) + 5000;
        assert!(error < OFFSET_NS as i64 / 2 && !leads(rank).is_empty());
        assert!(
            leads(rank).iter().all(|it| it.0 <= most + error && it.1 >= least - error),
            "{}",
            trace.summary["clocks"]
        );
    }
}

fn clocks_are_measured_and_corrected(job: &Job) {
    if !has_hosts(job) {
        return;
    }
    succeed(&mut job.launch(
        &[],
        4,
        &["sh", "on-host", WEFTLINE, "run", "--no-merge", "./app", "300"],
    ));
    let trace = skew_and_merge(job, &[spool_in(&job.sandbox.path(""))]);
    assert_matched(&trace, 0);
    assert_eq!(
        (
            trace.calls("MPI_Send"),
            trace.calls("MPI_Comm_split"),
            list(&trace.summary["clocks"]).len()
        ),
        (0, 0, 3)
    );
    for times in [1, 2] {
        let row = clock(&trace, &format!("h{times}"));
        assert_eq!(row["source"], "measured");
        assert!(
            number(&row["offset_ns"]).abs_diff(times * OFFSET_NS)
                <= number(&row["error_ns"]) + 200_000,
            "{row}"
        );
    }
    assert_true_times(&trace);
}

#[test]
fn ranks_that_a_recorded_launcher_starts_on_other_hosts_join_the_run() {
    let Some(job) = Mpi::mpich().map(Job::new).filter(has_hosts) else { return };
    let (trace, _) = job.record(3, &["sh", "on-host", "./app", "20"]);
    assert_matched(&trace, 0);
    assert_eq!(
        (&trace.summary["processes"], &trace.summary["complete"]),
        (&3.into(), &true.into())
    );
    assert!(["h0", "h1", "h2"].iter().all(|host| clock(&trace, host)["source"] == "measured"));
}

#[test]
fn a_rank_that_has_panicked_still_compares_clocks() {
    let Some(job) = Mpi::open_mpi().map(Job::new).filter(has_hosts) else { return };
    // From the program's loading to its middle.
    for point in ["1", "+1", "+8", "+100"] {
        let words = panicking(point, "./app 20");
        let run = ["sh", "on-host", WEFTLINE, "run", "--all-ranks", "-o", "t.weft", "--"];
        succeed(&mut job.launch(
            &[],
            3,
            &[&run[..], &words.each_ref().map(String::as_str)].concat(),
        ));
        let trace = job.trace();
        assert!(warns(&trace.summary, "a planted fault"), "at {point}");
        assert_eq!(clock(&trace, "h2")["source"], "measured", "at {point}");
    }
}

#[test]
fn ranks_that_open_mpi_starts_over_ssh_are_missed_or_given_our_variables() {
    let Some(job) = Mpi::open_mpi().map(Job::new).filter(has_hosts) else { return };
    // As with `ssh`, the command goes through a shell and loses its environment.
    let agent = "host=$1; shift
        exec env -i PATH=\"$PATH\" unshare --uts sh -c \"echo $host >/proc/sys/kernel/hostname; $*\"";
    fs::write(job.sandbox.path("agent"), agent).unwrap();
    let record = |flags: &str| {
        let line = format!(
            "--mca if_base_do_not_resolve 1 --mca oob_tcp_if_include lo -H h1:2 {flags} ./app 20"
        );
        let words =
            [&["--mca", "plm_rsh_agent", "sh agent"], &Vec::from_iter(line.split_whitespace())[..]];
        job.record(2, &words.concat()).0.summary
    };
    let summary = record("");
    assert!(summary["complete"] == false && warns(&summary, "no rank was recorded"), "{summary}");
    let summary = record("-x LD_PRELOAD -x WEFTLINE_BUFFERS -x WEFTLINE_JOIN -x WEFTLINE_SPOOL");
    // Unlike a real `ssh`, the agent is seen to drop our variables.
    assert_eq!(
        (&summary["processes"], list(&summary["warnings"]).len()),
        (&2.into(), 1),
        "{summary}"
    );
    assert!(warns(&summary, "are missing: unshare."), "{summary}");
}

#[test]
fn a_rank_that_is_not_recorded_hangs_nobody() {
    let Some(job) = Mpi::open_mpi().map(Job::new).filter(has_hosts) else { return };
    let script = format!(
        "[ $OMPI_COMM_WORLD_RANK = 2 ] || exec {WEFTLINE} run --no-merge ./app 20; exec ./app 20"
    );
    succeed(&mut job.launch(&[], 3, &["sh", "on-host", "sh", "-c", &script]));
    let trace = skew_and_merge(&job, &[spool_in(&job.sandbox.path(""))]);
    assert_eq!(
        (&clock(&trace, "h1")["source"], &trace.summary["messages"]["backwards"]),
        (&"messages".into(), &0.into())
    );
}

#[test]
fn hosts_with_no_shared_folder_are_merged_and_lined_up_by_their_messages() {
    let Some(job) = Mpi::open_mpi().map(Job::new).filter(has_hosts) else { return };
    let record = |flags: &str| {
        let script = format!(
            "h=$(uname -n); rm -rf $h; mkdir $h; cd $h; exec {WEFTLINE} run --no-merge {flags} ../app 300"
        );
        succeed(&mut job.launch(&[], 3, &["sh", "on-host", "sh", "-c", &script]));
        skew_and_merge(&job, &["h0", "h1", "h2"].map(|host| spool_in(&job.sandbox.path(host))))
    };
    assert_eq!(clock(&record("--all-ranks"), "h2")["source"], "measured");
    let trace = record("");
    assert_matched(&trace, 0);
    assert_eq!(
        (&clock(&trace, "h2")["source"], &trace.summary["complete"]),
        (&"messages".into(), &true.into())
    );
    assert_true_times(&trace);
    for put in trace.all("link").into_iter().filter(|link| link["kind"] == "put") {
        let length = number(&put["to"]["time_ns"]).checked_sub(number(&put["from"]["time_ns"]));
        assert!(length.is_some_and(|length| length < OFFSET_NS), "{put}");
    }

    // Each rank sees one host's part.
    let script = format!("cd $(uname -n); exec {WEFTLINE} merge --mpi -o ../gathered.weft");
    let said =
        text(&succeed(&mut job.launch(&[], 3, &["sh", "on-host", "sh", "-c", &script])).stderr);
    assert!(said.contains("The clocks of 3 hosts were lined up by their messages"), "{said}");
    assert_eq!(job.sandbox.summary(&["gathered.weft"]), trace.summary);
}
