//! A long stream of messages neither grows the adapter nor, when events are lost, shifts a match.

use std::fs::File;
use std::process::Stdio;

use crate::job::{Job, RECORD};
use crate::support::{drainer_of, number, signal, text, wait_until};
use crate::under_each_mpi;

under_each_mpi!([mpich, open_mpi]: a_stuck_drainer_shifts_no_match);

fn a_stuck_drainer_shifts_no_match(job: &Job) {
    job.build("stream.c", &[]);
    let mut command = job.launch(&RECORD, 1, &["./app"]);
    let run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for (part, before) in [libc::SIGCONT, libc::SIGSTOP, libc::SIGCONT].into_iter().enumerate() {
        wait_until(|| job.sandbox.path(&format!("ready-{part}")).exists());
        signal(drainer_of(&run), before);
        File::create(job.sandbox.path(&format!("go-{part}"))).unwrap();
    }
    let output = run.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    let grown_kib: i64 = text(&output.stdout).trim().parse().unwrap();
    assert!(grown_kib < 2048, "{grown_kib} KiB");

    let summary = job.sandbox.summary(&["t.weft"]);
    let count = |key| number(&summary["messages"][key]);
    assert!(number(&summary["dropped_events"]) > 0);
    assert_eq!((count("ambiguous"), count("backwards")), (0, 0));
    // Only the messages at the two edges of the gap can have lost one end.
    assert!(count("unmatched") <= 2, "{}", summary["messages"]);
    // The first 1000 have one byte, and those after the gap three.
    assert!(count("bytes") + 1000 > 2 * count("matched"), "{}", summary["messages"]);
}
