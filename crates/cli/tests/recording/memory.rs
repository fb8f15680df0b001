//! What recording costs a program in memory, and where buffers go when there is little.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::first_half;
use crate::support::{self, Sandbox, WEFTLINE, calls, number, succeed, text, wait_until};

/// A folder in which `./app` is `memory.c`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "api/memory.c", &[]);
    sandbox
}

/// Each thread does its spans twice, and is joined.
#[track_caller]
fn assert_whole(summary: &Value, threads: u64, spans: u64) {
    assert_groups(summary, &[(threads, spans)]);
}

/// The same for several groups of threads.
#[track_caller]
fn assert_groups(summary: &Value, groups: &[(u64, u64)]) {
    let threads: u64 = groups.iter().map(|(threads, _)| threads).sum();
    let spans: u64 = groups.iter().map(|(threads, spans)| threads * spans).sum();
    let counts = ["work", "pthread_join"].map(|name| calls(summary, name));
    assert_eq!(
        json!([counts, summary["dropped_events"], summary["complete"]]),
        json!([[2 * spans, threads], 0, true]),
        "{}",
        summary["warnings"]
    );
}

/// The memory that the files beneath a folder take.
fn bytes_in(path: &Path) -> u64 {
    let inner = fs::read_dir(path).into_iter().flatten().flatten().map(|it| bytes_in(&it.path()));
    inner.sum::<u64>() + fs::metadata(path).map_or(0, |it| it.blocks() * 512)
}

#[test]
fn an_idle_thread_costs_at_most_16_kib_in_memory_and_no_arena() {
    let sandbox = sandbox();
    for (options, spans) in [(&[][..], 0), (&[], 10), (&["--profile"], 10)] {
        // What recording adds to the address space, and to the resident memory, in KiB.
        let cost = |threads: u64| {
            let arguments = ["sizes".into(), threads.to_string(), spans.to_string()];
            let mut run = sandbox.weftline(&["run", "-o", "t.weft"]);
            run.args(options).args(["--", "./app"]);
            let [bare, recorded] = [sandbox.command("./app"), run].map(|mut command| {
                let printed = text(&succeed(command.args(&arguments)).stdout);
                assert_eq!(printed.matches("<heap nr=").count(), 1, "{printed}");
                let mut words = printed.split_whitespace();
                [(); 2].map(|()| words.next().unwrap().parse::<i64>().unwrap())
            });
            [recorded[0] - bare[0], recorded[1] - bare[1]]
        };
        let [few, many] = [1, 2001].map(cost);
        assert!(few[0] <= 8 << 10 && few[1] <= 4 << 10, "{few:?}");
        assert!((0..2).all(|it| many[it] - few[it] <= 2000 * 16), "{few:?} {many:?}");
        if options.is_empty() {
            assert_whole(&sandbox.summary(&[]), 2001, spans);
        }
    }
}

#[test]
fn a_profile_grows_to_its_limit_and_counts_the_rest() {
    let sandbox = crate::scenarios();
    succeed(&mut crate::run(&sandbox, &["--profile"], "many-names", 20_000));
    let summary = sandbox.summary(&[]);
    // One of the 16,384 accumulators is the thread's own.
    assert_eq!(["name 0", "name 16382", "name 16383"].map(|name| calls(&summary, name)), [1, 1, 0]);
    assert!(number(&summary["dropped_events"]) >= 20_000 - 16_383 && summary["complete"] == false);
}

#[test]
fn buffers_shrink_after_a_burst_and_recording_goes_on() {
    let (sandbox, threads, spans) = (sandbox(), 64, 20_000);
    fs::create_dir(sandbox.path("memory")).unwrap();
    let mut run = sandbox.weftline(&["run", "-o", "t.weft", "--", "./app", "wait"]);
    run.args([threads, spans].map(|it| it.to_string())).env("WEFTLINE_BUFFER_DIR", "memory");
    let mut child = first_half(&sandbox, &mut run);
    // Each thread has written 160 kB. The process itself may keep 128 KiB.
    wait_until(|| bytes_in(&sandbox.path("memory")) <= (16 * threads + 128) << 10);
    File::create(sandbox.path("go")).unwrap();
    assert!(child.wait().unwrap().success());
    assert_whole(&sandbox.summary(&[]), threads, spans);
}

/// Runs a script with a `/dev/shm` of its own, and with nothing but the folder `spare` beside it. In the
/// script, `$0` is `weftline`. False if the test is skipped.
fn with_shared_memory(sandbox: &Sandbox, options: &str, script: &str) -> bool {
    fs::create_dir_all(sandbox.path("spare")).unwrap();
    let shell = |script: &str| {
        let mut command = sandbox.command("unshare");
        let script = format!("set -e; mount -t tmpfs -o {options} none /dev/shm; {script}");
        command.args(["--map-root-user", "--mount", "sh", "-c", &script, WEFTLINE]);
        command.env("TMPDIR", sandbox.path("spare"));
        command
    };
    if !shell("true").output().is_ok_and(|output| output.status.success()) {
        support::skip("this machine allows no mount namespace");
        return false;
    }
    succeed(&mut shell(script));
    assert_eq!(fs::read_dir(sandbox.path("spare")).unwrap().count(), 0);
    true
}

#[test]
fn processes_together_leave_most_of_a_small_dev_shm_while_the_drainer_is_stopped() {
    let sandbox = sandbox();
    // Ten processes write at least 6.4 MB each, and then the program needs 48 of the 64 MiB.
    let command =
        "for it in $(cat /proc/$PPID/task/*/children); do ! grep -qzx drain /proc/$it/cmdline || drainer=$it; done
        kill -STOP $drainer; trap \"kill -CONT $drainer\" EXIT
        for it in 0 1 2 3 4 5 6 7 8 9; do ./app idle 2 200000 & done; wait
        ./app share 300 1";
    let script = format!("\"$0\" run -o t.weft -- sh -ec '{command}'");
    if with_shared_memory(&sandbox, "size=64m", &script) {
        assert_groups(&sandbox.summary(&[]), &[(20, 200_000), (300, 1)]);
    }
}

#[test]
fn another_folder_serves_where_dev_shm_is_full_or_read_only() {
    let sandbox = sandbox();
    let fill = "cat /dev/zero >/dev/shm/full || true";
    let [run, app] = ["\"$0\" run -o t.weft --", "./app idle 4 50000"];
    let midway = "./app wait 4 50000 & while [ ! -e ready ]; do sleep 0.01; done";
    for (options, script) in [
        ("ro", format!("{run} {app}")),
        ("size=16m", format!("{fill}; {run} {app}")),
        ("size=16m", format!("{run} sh -c '{fill}; {app}'")),
        // By then the drainer has given back most of the threads' chunks.
        ("size=16m", format!("{run} sh -c '{midway}; sleep 2; {fill}; touch go; wait $!'")),
    ] {
        if with_shared_memory(&sandbox, options, &script) {
            assert_whole(&sandbox.summary(&[]), 4, 50_000);
        }
    }
}

#[test]
fn with_no_room_anywhere_every_event_is_kept_or_counted() {
    let sandbox = sandbox();
    // The buffers' file may have 50 small chunks, and so most threads get none.
    let script = "ulimit -f 200; exec ./app idle 300 20";
    succeed(&mut sandbox.weftline(&["run", "-o", "t.weft", "--", "bash", "-c", script]));
    let summary = sandbox.summary(&[]);
    let dropped = number(&summary["dropped_events"]);
    assert!(dropped > 0 && calls(&summary, "work") > 0 && summary["complete"] == false);
    let stalls = 2 * calls(&summary, "weftline: buffer full");
    // A thread has two links and a join. Each of its two waits is one event if it is dropped, and at most five if not.
    let own = 300 * (6 + 4 * 20);
    let all = number(&summary["events"]) - stalls + dropped;
    assert!((own..=own + 301 * 2 * 5).contains(&all), "{all}");
}
