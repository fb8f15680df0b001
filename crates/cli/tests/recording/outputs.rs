//! What a trace may replace, and what becomes of a spool that the command removes.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use crate::support::{Sandbox, WEFTLINE, calls, program, succeed, text, wait_until, warns};
use crate::{first_half, run, scenarios};

fn work(sandbox: &Sandbox, trace: &str) -> u64 {
    calls(&sandbox.summary(&[trace]), "work")
}

fn mode(sandbox: &Sandbox, name: &str) -> u32 {
    sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn runs_at_once_keep_a_trace_each_and_a_later_run_replaces_one() {
    for has_earlier in [false, true] {
        let sandbox = scenarios();
        if has_earlier {
            succeed(&mut run(&sandbox, &[], "plain", 9));
        }
        let runs = [1, 2, 3].map(|count| {
            let script = format!("./app plain {count}; touch {count}; read line; true");
            let mut run = sandbox.weftline(&["run", "-o", "t.weft", "sh", "-c", &script]);
            (count, run.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
        });
        wait_until(|| ["1", "2", "3"].iter().all(|name| sandbox.path(name).exists()));
        let runs = runs.map(|(count, mut run)| (drop(run.stdin.take()), count, run));
        let mut names = runs.map(|((), count, run)| {
            let said = text(&run.wait_with_output().unwrap().stderr);
            let name = said.split("wrote ").nth(1).unwrap().split(':').next().unwrap().to_owned();
            (name, count)
        });
        names.sort();
        assert_eq!(names.each_ref().map(|it| &*it.0), ["t-2.weft", "t-3.weft", "t.weft"]);
        assert!(names.iter().all(|(name, count)| work(&sandbox, name) == *count));
        succeed(&mut run(&sandbox, &[], "plain", 4));
        assert_eq!((work(&sandbox, "t.weft"), sandbox.path("t-4.weft").exists()), (4, false));
    }
}

#[test]
fn the_program_its_inputs_and_its_results_stay() {
    let sandbox = scenarios();
    sandbox.record(&["./app", "plain", "1"]);
    fs::write(sandbox.path("input"), "mine").unwrap();
    File::create(sandbox.path("empty")).unwrap();
    let read = |name| fs::read(sandbox.path(name)).unwrap();
    let (app, trace) = (read("app"), read("t.weft"));
    for (name, script, content, instead) in [
        ("app", "", &app[..], "app-2.weft"),
        ("input", "", b"mine", "input-2.weft"),
        ("result", "echo 42 >result", b"42\n", "result-2.weft"),
        ("empty", "echo 43 >empty", b"43\n", "empty-2.weft"),
        ("t.weft", "", &trace, "t-2.weft"),
    ] {
        let script = format!("./app plain 5; {script}");
        let mut run = sandbox.weftline(&["run", "-o", name, "sh", "-c", &script, "--in=./t.weft"]);
        assert!(text(&succeed(&mut run).stderr).contains(&format!("wrote {instead}")), "{name}");
        assert!(read(name) == content && work(&sandbox, instead) == 5, "{name}");
    }

    succeed(&mut run(&sandbox, &["--no-merge"], "plain", 1));
    for command in ["merge", "recover"] {
        let output = sandbox.weftline(&[command, "-o", "input"]).output().unwrap();
        assert!(text(&output.stderr).contains("input is not a Weftline trace"));
        assert_eq!((output.status.code(), read("input")), (Some(1), b"mine".to_vec()));
    }
}

#[test]
fn a_replaced_file_keeps_its_mode_and_its_link_and_a_spool_is_private() {
    let sandbox = scenarios();
    File::create(sandbox.path("real")).unwrap();
    symlink("real", sandbox.path("t.weft")).unwrap();
    for (count, wanted) in [(1, 0o600), (2, 0o664)] {
        fs::set_permissions(sandbox.path("real"), Permissions::from_mode(wanted)).unwrap();
        succeed(&mut run(&sandbox, &[], "plain", count));
        assert_eq!((work(&sandbox, "real"), mode(&sandbox, "real")), (count, wanted));
    }
    let script = "umask 022; \"$0\" run --no-merge ./app plain 1; \"$0\" merge -o new.weft";
    succeed(sandbox.command("sh").args(["-ec", script, WEFTLINE]));
    let spool = sandbox.files().pop().unwrap();
    assert_eq!((mode(&sandbox, &spool), mode(&sandbox, "new.weft")), (0o700, 0o644));
}

#[test]
fn a_file_that_the_command_puts_in_the_spool_stays() {
    let sandbox = scenarios();
    sandbox.record(&["sh", "-c", "./app plain 1; cp app $WEFTLINE_SPOOL"]);
    let spool = sandbox.path(&sandbox.files().pop().unwrap());
    let left: Vec<_> = fs::read_dir(spool).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert_eq!(left, ["app"]);
}

#[test]
fn a_command_that_cleans_its_folder_is_recorded_whole() {
    let sandbox = scenarios();
    let script = "rm -rf out; ./app plain 100000; rm -rf out; ./app plain 5";
    succeed(&mut sandbox.weftline(&["run", "-o", "out/t.weft", "sh", "-c", script]));
    let trace = sandbox.open("out/t.weft");
    assert_eq!((trace.calls("work"), &trace.summary["complete"]), (100_005, &true.into()));
    assert_eq!(trace.all("run")[0]["command"][2], script);
    assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
}

#[test]
fn the_command_does_not_find_the_spool_among_its_files() {
    let sandbox = Sandbox::new();
    succeed(sandbox.command("gcc").arg(program("lister.c")).args(["-o", "scan"]));
    succeed(
        sandbox.command("sh").args(["-c", "mkdir folder; touch folder/file weftline-mine.spool"]),
    );
    let script = "tar cf - . | tar tf - | sort; ls -a; echo *; find . | sort; ./scan
                  python3 -c 'import os; print(sorted(os.listdir()))'";
    let bare = succeed(sandbox.command("sh").args(["-ec", script])).stdout;
    let listed = |flags: &[&str]| {
        let output = succeed(
            sandbox.weftline(&["run", "-o", "t.weft"]).args(flags).args(["sh", "-ec", script]),
        );
        fs::remove_file(sandbox.path("t.weft")).unwrap();
        text(&output.stdout)
    };
    assert_eq!(listed(&[]), text(&bare));
    assert!(listed(&["--spool", "."]).contains(".spool/host-"));
    // Weftline's own commands find it, and its folder can be removed in any way.
    fs::remove_file(sandbox.path("weftline-mine.spool")).unwrap();
    succeed(&mut sandbox.weftline(&["run", WEFTLINE, "recover", "-o", "part.weft"]));
    for line in ["rmdir out", "rm -r out", "python3 -c 'import shutil; shutil.rmtree(\"out\")'"] {
        succeed(&mut sandbox.weftline(&["run", "-o", "out/t.weft", "sh", "-ec", line]));
        fs::remove_file(sandbox.path("out/t.weft")).unwrap();
    }
}

#[test]
fn buffers_that_are_removed_are_missed() {
    let sandbox = scenarios();
    fs::create_dir(sandbox.path("memory")).unwrap();
    let mut command = run(&sandbox, &[], "halves", 10);
    let mut child = first_half(&sandbox, command.env("WEFTLINE_BUFFER_DIR", "memory"));
    fs::remove_dir_all(sandbox.path("memory")).unwrap();
    File::create(sandbox.path("go")).unwrap();
    assert!(child.wait().unwrap().success());
    let summary = sandbox.summary(&["t.weft"]);
    assert!(summary["complete"] == false && warns(&summary, "was removed"), "{summary}");
}
