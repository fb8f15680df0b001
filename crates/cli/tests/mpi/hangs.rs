//! A program that hangs.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::job::{Job, RECORD};
use crate::support::{WEFTLINE, line_of, list, signal, succeed, text, wait_until};
use crate::under_each_mpi;

under_each_mpi!([mpich, open_mpi]: a_deadlock_shows_who_waits_for_whom_while_it_lasts_and_after);

fn waits(summary: &Value) -> Vec<Value> {
    let row = |row: &Value| json!([row["processes"], row["region"], row["awaits"]]);
    let mut rows: Vec<_> = list(&summary["stuck"]["waits"]).iter().map(row).collect();
    rows.sort_by_key(Value::to_string);
    rows
}

fn a_deadlock_shows_who_waits_for_whom_while_it_lasts_and_after(job: &Job) {
    job.build("deadlock.c", &[]);
    let mut run = job
        .launch(&RECORD, 4, &["./app"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .unwrap();
    let expected = [
        json!([[0], "MPI_Recv", [1]]),
        json!([[1], "MPI_Waitall", [2]]),
        json!([[2], "MPI_Ssend", [0]]),
        json!([[3], "MPI_Barrier", [0, 1, 2]]),
    ];
    let so_far = || {
        let recovered = job.command(&[WEFTLINE, "recover", "-o", "now.weft"]).output().unwrap();
        if recovered.status.success() {
            waits(&job.sandbox.summary(&["now.weft"]))
        } else {
            Vec::new()
        }
    };
    wait_until(|| so_far().len() == 4);
    let seen = so_far();
    signal(run.id().into(), libc::SIGTERM);
    run.wait().unwrap();
    assert_eq!(seen, expected);

    let summary = job.sandbox.summary(&["t.weft"]);
    assert_eq!(
        (waits(&summary), &summary["stuck"]["cycles"]),
        (expected.into(), &json!([[0, 1, 2]]))
    );
    let explained = text(&succeed(&mut job.command(&[WEFTLINE, "explain", "t.weft"])).stdout);
    let place = format!(
        "in MPI_Recv (deadlock.c:{}) for rank 1.",
        line_of("mpi/deadlock.c", "/* stuck */")
    );
    assert!(
        explained.contains(" deadlock ") && !explained.contains("nothing worth"),
        "{explained}"
    );
    assert!(
        explained.contains("in a cycle: 0 → 1 → 2 → 0.") && explained.contains(&place),
        "{explained}"
    );
}
