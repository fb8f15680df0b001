//! Every call has the whole path that led to it, and what groups calls by site still does.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::job::{Job, RECORD};
use crate::support::{
    Recorded, WEFTLINE, frames, line_of, list, number, on_path, program, skip, succeed, text, warns,
};
use crate::under_each_mpi;

under_each_mpi!([mpich, open_mpi]: each_call_has_the_path_that_the_program_took);

const SOURCE: &str = "mpi/paths.c";

fn in_order<'a>(trace: &'a Recorded, name: &str) -> Vec<&'a Value> {
    let mut spans = trace.named("span", name);
    spans.sort_by_key(|span| number(&span["start_ns"]));
    spans
}

/// The lines of a span's path that the program tells of, in its form.
fn told_lines(span: &Value) -> String {
    let is_told = |frame: &&Value| {
        ["wrapper", "descend", "wander", "main"].iter().any(|it| frame["function"] == *it)
    };
    let frames = list(&span["stack"]).iter().rev().filter(is_told);
    Vec::from_iter(frames.map(|frame| frame["line"].to_string())).join(" ")
}

/// On the main thread, on another, and on coroutines, with frames that vary in size.
fn each_call_has_the_path_that_the_program_took(job: &Job) {
    for level in ["-O0", "-O2"] {
        job.build("paths.c", &[level]);
        let (trace, printed) = job.record(1, &["./app", "wander"]);
        let spans = in_order(&trace, "MPI_Waitall");
        assert_eq!(spans.len(), 4 * 400);
        for (span, told) in spans.iter().zip(printed.lines()) {
            assert_eq!(told_lines(span), told, "{level}");
            assert_eq!(span["site"]["line"], line_of(SOURCE, "the wrapped call"));
        }
        assert_eq!(trace.summary["warnings"], json!([]));
    }
}

mod once {
    use super::*;

    under_each_mpi!(
        [open_mpi]: a_recursion_leaves_room_for_other_sites,
        a_walk_takes_little_of_the_stack,
        a_wrapper_is_one_place_in_findings_and_exports,
        a_wrapper_is_one_place_to_be_stuck_in,
        lammps_has_whole_paths,
    );

    fn a_recursion_leaves_room_for_other_sites(job: &Job) {
        job.build("paths.c", &[]);
        let (trace, _) = job.record(1, &["./app", "recurse"]);
        let (spans, line) = (trace.named("span", "MPI_Waitall"), line_of(SOURCE, "wrapped call"));
        assert_eq!(spans.iter().filter(|it| it["site"]["line"] == line).count(), 1 << 15);
        let paths = spans.iter().filter(|it| !it["stack"].is_null());
        assert_eq!(BTreeSet::from_iter(paths.map(|it| it["stack"].to_string())).len(), 1024);
        assert!(warns(&trace.summary, "no call path"));
        assert_eq!(
            frames(trace.named("span", "MPI_Barrier")[0], "function")[..2],
            ["meet", "main"]
        );
    }

    /// A profile has no paths.
    fn a_walk_takes_little_of_the_stack(job: &Job) {
        job.build("paths.c", &[]);
        let profile = [WEFTLINE, "run", "--profile", "-o", "t.weft", "--"];
        let [without, with] = [&profile[..], &RECORD].map(|run| {
            let printed = text(&succeed(&mut job.launch(run, 1, &["./app", "measure"])).stdout);
            printed.trim().parse::<u64>().unwrap()
        });
        assert_eq!(frames(in_order(&job.trace(), "MPI_Waitall")[1], "function")[0], "wrapper");
        assert!(with <= without + 1536, "{with} bytes against {without}");
    }

    fn a_wrapper_is_one_place_in_findings_and_exports(job: &Job) {
        job.build("paths.c", &[]);
        let (trace, _) = job.record(2, &["./app", "late"]);
        let barriers = trace.named("span", "MPI_Barrier");
        let callers = barriers.iter().map(|it| number(frames(it, "line")[1]));
        assert_eq!(BTreeSet::from_iter(callers).len(), 2);

        let explained = succeed(&mut job.command(&[WEFTLINE, "explain", "--json", "t.weft"]));
        let explained: Value = serde_json::from_slice(&explained.stdout).unwrap();
        let is_late = |it: &&Value| it["kind"] == "wait-at-collective";
        let found = list(&explained["findings"]).iter().filter(is_late);
        let lines = Vec::from_iter(found.map(|it| &it["culprit"]["line"]));
        assert_eq!(lines, [line_of(SOURCE, "the meeting")], "{explained}");

        if !on_path("otf2-print") {
            return skip("otf2-print is not installed");
        }
        succeed(&mut job.command(&[WEFTLINE, "export", "t.weft", "--to", "otf2", "-o", "out"]));
        let printed = succeed(&mut job.command(&["sh", "-c", "otf2-print -G out/*.otf2"])).stdout;
        let line = format!("Line Number: {}", line_of(SOURCE, "the meeting"));
        let is_it = |it: &&str| it.contains("paths.c") && it.ends_with(&line);
        assert_eq!(text(&printed).lines().filter(is_it).count(), 1);
    }

    fn a_wrapper_is_one_place_to_be_stuck_in(job: &Job) {
        job.build("paths.c", &[]);
        job.launch(&RECORD, 3, &["./app", "stuck"]).output().unwrap();
        let summary = job.sandbox.summary(&["t.weft"]);
        let rows = list(&summary["stuck"]["waits"]).iter().filter(|it| it["region"] == "MPI_Recv");
        assert_eq!(Vec::from_iter(rows.map(|it| &it["processes"])), [&json!([1, 2])]);
    }

    fn lammps_has_whole_paths(job: &Job) {
        if !on_path("lmp") {
            return skip("lammps is not installed");
        }
        let input = program("harm/melt.in").display().to_string();
        let (trace, _) = job.record(2, &["lmp", "-log", "none", "-screen", "none", "-in", &input]);
        let passes = |span: &Value, name: &str| {
            frames(span, "function").iter().any(|it| it.as_str().unwrap().contains(name))
        };
        let mut spans = trace.all("span");
        spans.retain(|it| it["name"].as_str().unwrap().starts_with("MPI_"));
        assert!(spans.iter().all(|it| passes(it, "__libc_start_main")));
        // Each of 200 steps returns the forces on the ghost atoms, to both sides along one axis.
        let is_step = |it: &&&Value| passes(it, "Verlet::run") && passes(it, "reverse_comm");
        assert_eq!(trace.named("span", "MPI_Send").iter().filter(is_step).count(), 2 * 200 * 2);
        assert_eq!(trace.summary["warnings"], json!([]));
    }
}
