//! A run is called healthy only where its threads' time is accounted for.

use serde_json::{Value, json};

use crate::installation::Mpi;
use crate::json_of;
use crate::support::{Sandbox, list, number, succeed, text};

const COMPUTED_NS: u64 = 300_000_000;

/// Records a case of `threads.c` into `t.weft`.
fn record(case: &str, options: &[&str]) -> Sandbox {
    let (_turn, sandbox) = (crate::take_turn(), Sandbox::new());
    sandbox.build("gcc", "explain/threads.c", &["-fopenmp"]);
    let mut run = sandbox.weftline(&["run", "-o", "t.weft"]);
    run.args(options).args(["--", "./app", case]);
    assert_eq!(run.output().unwrap().status.success(), case != "killed");
    sandbox
}

/// Asserts that the run is not called healthy, for a reason that has these words.
#[track_caller]
fn assert_unknown(sandbox: &Sandbox, words: &str) -> Value {
    let report = json_of(sandbox, &["explain"]);
    let verdict = if list(&report["findings"]).is_empty() { "unknown" } else { "findings" };
    assert!(
        report["verdict"] == verdict && report["unknowns"].to_string().contains(words),
        "{report}"
    );
    let said = text(&succeed(&mut sandbox.weftline(&["explain"])).stdout);
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains(words) && !said.contains("nothing worth fixing"), "{said}");
    report
}

#[test]
fn a_balanced_busy_program_is_healthy() {
    let sandbox = record("balanced", &[]);
    let report = json_of(&sandbox, &["explain"]);
    assert_eq!(json!([report["verdict"], report["unknowns"]]), json!(["healthy", []]), "{report}");
    assert!(text(&succeed(&mut sandbox.weftline(&["explain"])).stdout).contains("It is healthy"));
}

#[test]
fn threads_that_wait_or_sleep_are_never_healthy() {
    let report = json_of(&record("mutex", &[]), &["explain"]);
    assert_eq!(report["findings"][0]["kind"], "lock-contention", "{report}");
    assert_unknown(&record("sleep", &[]), "asleep");
}

#[test]
fn a_wait_that_is_not_recorded_is_unknown() {
    let report =
        assert_unknown(&record("hidden", &[]), "blocked in something that is not recorded");
    assert!(report["accounted_share"].as_f64().unwrap() < 0.95);
}

#[test]
fn work_before_the_first_thread_is_not_passed_over() {
    let finding = &json_of(&record("serial", &[]), &["explain"])["findings"][0];
    assert_eq!(finding["cause"], "serial", "{finding}");
    crate::assert_within_a_tenth(number(&finding["gain_ns"]) as f64, COMPUTED_NS as f64 / 2.0);
}

#[test]
fn time_outside_the_trace_is_not_passed_over() {
    let (_turn, sandbox) = (crate::take_turn(), Sandbox::new());
    sandbox.build("gcc", "explain/threads.c", &["-fopenmp"]);
    let source = "int main(int n, char **words) { sleep(*words[1] == 'b'); if (!vfork()) execv(words[2], words + 2); \
                  wait(0); sleep(*words[1] == 'a'); }";
    std::fs::write(sandbox.path("unseen.c"), source).unwrap();
    succeed(
        sandbox
            .command("gcc")
            .args("-static -include unistd.h -include sys/wait.h unseen.c -o unseen".split(' ')),
    );
    for when in ["before", "after"] {
        succeed(
            &mut sandbox.weftline(&["run", "-o", "t.weft", "./unseen", when, "./app", "balanced"]),
        );
        let report = assert_unknown(&sandbox, "before or after the recorded part");
        assert!(number(&report["command_ns"]) >= number(&report["duration_ns"]) + 1_000_000_000);
        let said = text(&succeed(&mut sandbox.weftline(&["explain"])).stdout);
        assert!(said.contains("Its recorded part took"), "{said}");
        let part = json_of(&sandbox, &["explain", "--start", "1ms"]);
        assert!(!part["unknowns"].to_string().contains("before or after"), "{part}");
    }
}

#[test]
fn spinning_in_a_library_is_no_work() {
    assert_unknown(&record("spin", &[]), "pthread_spin_lock");
    assert_unknown(&record("atomic", &[]), "omp atomic");
}

#[test]
fn a_free_spin_lock_and_a_reduction_are_no_waits() {
    let report = json_of(&record("reduction", &[]), &["explain"]);
    assert!(!report["unknowns"].to_string().contains("may look like work"), "{report}");
}

#[test]
fn only_the_launcher_and_the_calls_start_and_stop_mpi() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let (_turn, sandbox) = (crate::take_turn(), Sandbox::new());
    sandbox.build(&mpi.tool("mpicc"), "explain/ranks.c", &[]);
    let record = |case: &str| {
        let mut run = sandbox.weftline(&["run", "-o", "t.weft", "--", &mpi.tool("mpiexec")]);
        succeed(run.args(["-n", "2", "./app", case]).envs(mpi.environment()));
        json_of(&sandbox, &["explain"])
    };
    let balanced = record("balanced");
    assert_eq!(balanced["verdict"], "healthy", "{balanced}");
    let after = record("after");
    assert_ne!(after["verdict"], "healthy", "{after}");
    assert!(crate::net(&after, &after["duration_ns"]) >= 1.9e9, "{after}");
    let before = record("before");
    assert!(crate::net(&before, &before["duration_ns"]) >= 1.9e9, "{before}");
    for (case, words) in [("sleep", "asleep"), ("straggler", "came to MPI_Init")] {
        record(case);
        assert_unknown(&sandbox, words);
    }
}

#[test]
fn unrecorded_openmp_may_have_spun() {
    assert_unknown(&record("openmp", &["--no-omp-swap"]), "OpenMP was not recorded");
}

#[test]
fn threads_have_their_processor_time_however_they_end() {
    for case in ["sleep", "alive", "killed"] {
        let sandbox = record(case, &[]);
        let trace = sandbox.open("t.weft");
        let ran = |thread: &&Value| number(&thread["processor_time"]["running_ns"]);
        let ran: Vec<_> = trace.all("thread").iter().map(ran).collect();
        assert!(ran.len() == 3 && ran[0] < COMPUTED_NS / 10, "{case}: {ran:?}");
        assert!(
            ran[1..].iter().all(|it| it.abs_diff(COMPUTED_NS) < COMPUTED_NS / 10),
            "{case}: {ran:?}"
        );
        if case == "killed" {
            assert_unknown(&sandbox, "did not come to its end");
        }
    }
}

#[test]
fn a_released_trace_has_no_processor_times() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../store/tests/fixtures/model-v2.weft");
    let sandbox = Sandbox::new();
    std::fs::copy(fixture, sandbox.path("t.weft")).unwrap();
    assert_unknown(&sandbox, "no processor times");
}
