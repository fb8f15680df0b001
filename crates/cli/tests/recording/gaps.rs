//! Programs that leave the recorder's sight run as they would, and the trace says what it lacks.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Sandbox, list, number, on_path, program, skip, succeed, text, warns};

const UNRECORDED: &str = "were not recorded: leaver.";

fn build(sandbox: &Sandbox, name: &str, flags: &[&str]) {
    let mut gcc = sandbox.command("gcc");
    succeed(gcc.args(["-fopenmp", "-o", name]).arg(program("leaver.c")).args(flags).arg("-ldl"));
}

fn leaver() -> Sandbox {
    let sandbox = Sandbox::new();
    build(&sandbox, "leaver", &[]);
    sandbox
}

/// The summary of a shell that runs one recorded program, and then `line`.
fn after(sandbox: &Sandbox, line: &str) -> Value {
    let script = format!("./leaver stay; {line}");
    succeed(&mut sandbox.weftline(&["run", "-o", "t.weft", "sh", "-ec", &script]));
    sandbox.summary(&[])
}

fn explain_doubts(sandbox: &Sandbox) -> bool {
    let report = succeed(&mut sandbox.weftline(&["explain", "--json", "t.weft"])).stdout;
    let report: Value = serde_json::from_slice(&report).unwrap();
    report["verdict"] != "healthy" && report["unknowns"].to_string().contains("could not follow")
}

#[track_caller]
fn assert_clean(summary: &Value) {
    assert_eq!(json!([summary["complete"], summary["warnings"]]), json!([true, []]));
}

#[track_caller]
fn assert_lacks(summary: &Value, words: &str) {
    assert!(summary["complete"] == false && warns(summary, words), "{}", summary["warnings"]);
}

#[test]
fn an_openmp_program_that_loses_our_variables_is_missed() {
    let sandbox = leaver();
    for line in [
        "env -i ./leaver stay",
        "./leaver raw-exec",
        "env -u WEFTLINE_BUFFERS ./leaver stay",
        "LD_PRELOAD=libm.so.6 ./leaver stay",
        "python3 -c 'import subprocess; subprocess.run([\"./leaver\", \"stay\"], env={})'",
    ] {
        assert_lacks(&after(&sandbox, line), UNRECORDED);
        assert!(explain_doubts(&sandbox), "{line}");
    }
}

#[test]
fn so_is_one_that_a_static_or_a_go_program_starts() {
    if !on_path("go") {
        return skip("go is not on the PATH");
    }
    let sandbox = leaver();
    let source = r#"package main
        // #include <stdlib.h>
        import "C"
        import ("os"; "os/exec"; "syscall")
        func main() {
            child := exec.Command("./nap")
            if len(os.Args) > 1 { child.Env = []string{} }
            if len(os.Args) > 1 && os.Args[1] == "become" { syscall.Exec("./nap", os.Args, nil) }
            if len(os.Args) > 1 && os.Args[1] == "leave" { child.Start(); return }
            if child.Run() != nil { os.Exit(1) }
        }"#;
    fs::write(sandbox.path("parent.go"), source).unwrap();
    let script = r#"export GOCACHE=$PWD/cache; go build -o dynamic parent.go
        sed '/"C"/d' parent.go >plain.go; CGO_ENABLED=0 go build -o static plain.go
        printf '#include <unistd.h>\nint main(void) {\n#pragma omp parallel\nsleep(2);\n}' |
            gcc -fopenmp -xc - -o nap"#;
    succeed(sandbox.command("sh").args(["-ec", script]));
    for parent in ["./dynamic", "./static"] {
        for way in ["clear", "become", "leave; sleep 3"] {
            assert_lacks(&after(&sandbox, &format!("{parent} {way}")), "were not recorded: nap.");
        }
        assert_eq!(after(&sandbox, parent)["complete"], true);
    }
    assert_clean(&sandbox.record(&["go", "version"]).summary);
}

#[test]
fn a_program_that_cannot_load_the_recorder_is_named_however_short() {
    let sandbox = leaver();
    let script = "echo 'int main(void) {}' | gcc -static -xc - -o brief";
    succeed(sandbox.command("sh").args(["-ec", script]));
    assert!(warns(&after(&sandbox, "./brief"), "that they started: brief."));
    assert!(explain_doubts(&sandbox));
    assert!(warns(&sandbox.record(&["./brief"]).summary, "that they started: brief."));
    let script = "echo '#!./brief' >script; chmod +x script; ./script";
    assert!(warns(&after(&sandbox, script), "that they started: script."));
    assert_clean(&after(&sandbox, "ldd ./leaver; /sbin/ldconfig -p"));
}

#[test]
fn a_shell_without_our_variables_is_named_and_a_small_tool_is_not() {
    let sandbox = leaver();
    let summary = after(&sandbox, "env -i sh -c './leaver stay'");
    assert_lacks(&summary, "are missing: sh.");
    assert!(explain_doubts(&sandbox));
    assert_clean(&after(&sandbox, "env -i true; env -i ls; test -z \"$(env -i printenv)\""));
    assert!(!explain_doubts(&sandbox));
}

#[test]
fn a_library_in_a_namespace_of_its_own_is_missed() {
    let sandbox = leaver();
    build(&sandbox, "apart.so", &["-shared", "-fPIC"]);
    assert_lacks(&after(&sandbox, "./leaver dlmopen"), "OpenMP are missing: apart.so.");
    assert!(explain_doubts(&sandbox));
}

#[test]
fn a_program_that_inherits_a_filter_runs_unrecorded() {
    let sandbox = leaver();
    assert_eq!(text(&succeed(sandbox.command("./leaver").arg("hand-on")).stdout), "done\n");
    let output = succeed(&mut sandbox.weftline(&["run", "-o", "t.weft", "./leaver", "hand-on"]));
    assert_eq!(text(&output.stdout), "done\n");
    assert_lacks(&sandbox.summary(&[]), "are missing: leaver.");
}

#[test]
fn a_child_with_a_static_runtime_is_missed_even_if_it_is_stripped() {
    let sandbox = leaver();
    for flags in [&["-l:libgomp.a", "-Wl,--as-needed"][..], &["-static", "-s"]] {
        build(&sandbox, "whole", flags);
        assert_lacks(&after(&sandbox, "./whole stay"), "cannot be recorded: whole.");
    }
    build(&sandbox, "whole", &["-static"]);
    assert_lacks(&sandbox.record(&["./whole", "stay"]).summary, "statically linked to GCC's");
}

#[test]
fn a_process_of_another_user_is_missed() {
    let sandbox = leaver();
    fs::set_permissions(sandbox.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    let line = "setpriv --reuid=65534 --regid=65534 --clear-groups ./leaver stay";
    if !sandbox.command("sh").args(["-c", line]).output().unwrap().status.success() {
        return skip("only root can change its user");
    }
    assert_lacks(&after(&sandbox, line), UNRECORDED);
    // A process that has the recorder keeps it, as does its fork, until that calls `exec`.
    let summary = sandbox.record(&["./leaver", "setuid"]).summary;
    assert_lacks(&summary, UNRECORDED);
    assert_eq!(json!([summary["processes"], summary["dropped_events"]]), json!([2, 0]));
}

#[test]
fn exec_and_quick_exit_end_a_recording_in_order_but_a_failed_exec_does_not() {
    let sandbox = leaver();
    assert_clean(&after(&sandbox, "./leaver exec; ./leaver quick_exit; ./leaver bad-filter"));
    assert_lacks(&after(&sandbox, "./leaver failed-exec"), "ended without closing");
}

#[test]
fn a_pool_may_terminate_its_workers_but_timeout_cuts_a_run_short() {
    let sandbox = Sandbox::new();
    let source = "import multiprocessing, sys, threading, time
def work(stays):
    thread = threading.Thread(); thread.start(); thread.join()
    if stays: open('ready', 'w').close(); time.sleep(60)
if __name__ == '__main__':
    if sys.argv[1] == 'stay': work(True)
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool: pool.map(work, [False] * 4)";
    fs::write(sandbox.path("pool.py"), source).unwrap();
    for method in ["fork", "spawn", "forkserver"] {
        let summary = sandbox.record(&["python3", "pool.py", method]).summary;
        assert_clean(&summary);
        assert!(number(&summary["processes"]) > 1);
    }
    let script = "timeout 60 python3 pool.py stay & until [ -e ready ]; do sleep 0.05; done
                  kill $!; wait";
    assert_lacks(&sandbox.record(&["sh", "-c", script]).summary, "ended without closing");
}

#[test]
fn a_program_that_restricts_itself_runs_to_its_end() {
    let sandbox = leaver();
    let regions = |summary: &Value| {
        let is_parallel = |it: &&Value| it["name"].as_str().unwrap().starts_with("omp parallel");
        list(&summary["regions"])
            .iter()
            .filter(is_parallel)
            .map(|it| number(&it["calls"]))
            .sum::<u64>()
    };
    let both = regions(&sandbox.record(&["./leaver", "stay"]).summary);
    assert!(both > 0);
    let summary = sandbox.record(&["./leaver", "mild-filter"]).summary;
    assert_clean(&summary);
    assert_eq!(regions(&summary), both);
    let tsc = cfg!(target_arch = "x86_64").then_some("tsc");
    for way in ["strict", "filter", "raw-filter", "libseccomp"].into_iter().chain(tsc) {
        assert_eq!(text(&succeed(sandbox.command("./leaver").arg(way)).stdout), "done\n");
        for flags in [&[][..], &["--sample"], &["--counters"], &["--profile"]] {
            let mut run = sandbox.weftline(&["run", "-o", "t.weft"]);
            assert_eq!(text(&succeed(run.args(flags).args(["./leaver", way])).stdout), "done\n");
            let summary = sandbox.summary(&[]);
            assert_lacks(&summary, "their clock: leaver.");
            assert!(!warns(&summary, "bug") && !warns(&summary, "crash"), "{summary}");
            if flags.is_empty() {
                assert_eq!(regions(&summary), if way == "strict" { 0 } else { both / 2 }, "{way}");
            }
        }
    }
}
