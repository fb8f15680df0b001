//! The spool's moves, and programs that list or rename its folder without the recorder.

use std::fs::{self, File};

use crate::support::{Sandbox, calls, drainer_of, signal, succeed, text, wait_until, warns};
use crate::{first_half, in_namespace, scenarios};

fn work(sandbox: &Sandbox, trace: &str) -> u64 {
    calls(&sandbox.summary(&[trace]), "work")
}

/// A folder `work` with nothing in it, and beside it `./list`, which is static, and `./app`.
fn static_lister() -> Sandbox {
    let sandbox = scenarios();
    let source = r#"#include <dirent.h>
        #include <stdio.h>
        int main(void) {
            DIR *folder = opendir(".");
            for (struct dirent *it; (it = readdir(folder));) if (*it->d_name != '.') puts(it->d_name);
        }"#;
    fs::write(sandbox.path("list.c"), source).unwrap();
    succeed(sandbox.command("sh").args(["-ec", "gcc -static list.c -o list; mkdir work"]));
    sandbox
}

/// Lets the scenario `halves` end. It would miss the file if the sandbox went first, and stay for two minutes.
fn second_half(sandbox: &Sandbox) {
    File::create(sandbox.path("go")).unwrap();
    wait_until(|| sandbox.path("over").exists());
}

fn spools_in(sandbox: &Sandbox, folder: &str) -> usize {
    let names = fs::read_dir(sandbox.path(folder)).unwrap().map(|it| it.unwrap().file_name());
    names.filter(|name| name.to_str().unwrap().ends_with(".spool")).count()
}

#[test]
fn a_program_without_the_recorder_does_not_find_the_spool() {
    let sandbox = static_lister();
    let listing = |command: &[&str]| {
        let mut run = sandbox.weftline(&["run", "-o", "t.weft"]);
        let output = succeed(run.args(command).current_dir(sandbox.path("work")));
        fs::rename(sandbox.path("work/t.weft"), sandbox.path("t.weft")).unwrap();
        assert_eq!([".", "work"].map(|folder| spools_in(&sandbox, folder)), [0, 0]);
        text(&output.stdout)
    };
    assert_eq!(listing(&["../list"]), "");
    for lister in ["../list", "env -i ls -A", "../list; env -i ls -A .. | grep spool || true"] {
        let script = format!("../app plain 10; {lister}; ../app plain 5");
        assert_eq!(listing(&["sh", "-ec", &script]), "", "{lister}");
        assert_eq!(work(&sandbox, "t.weft"), 15);
    }
}

#[test]
fn a_spool_that_is_set_aside_is_recovered() {
    for kills_drainer in [false, true] {
        let sandbox = static_lister();
        let mut command =
            sandbox.weftline(&["run", "sh", "-ec", "../list; cd ..; ./app halves 10"]);
        let mut child = first_half(&sandbox, command.current_dir(sandbox.path("work")));
        let drainer = drainer_of(&child);
        let open = fs::read_dir(format!("/proc/{drainer}/fd")).unwrap().flatten();
        let mut open = open.flat_map(|it| fs::read_link(it.path()));
        let log = open.find(|it| it.to_string_lossy().contains(".spool/host-")).unwrap();
        if kills_drainer {
            signal(drainer, libc::SIGKILL);
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!([".", "work"].map(|folder| spools_in(&sandbox, folder)), [0, 0]);
        fs::rename(sandbox.path("work"), sandbox.path("renamed")).unwrap();
        succeed(&mut sandbox.weftline(&["recover", "renamed", "-o", "half.weft"]));
        fs::rename(sandbox.path("renamed"), sandbox.path("work")).unwrap();
        assert_eq!(work(&sandbox, "half.weft"), 10);
        second_half(&sandbox);
        if !kills_drainer {
            wait_until(|| [".", "work"].map(|folder| spools_in(&sandbox, folder)) == [0, 1]);
            succeed(&mut sandbox.weftline(&["recover", "work", "-o", "whole.weft"]));
            assert_eq!(work(&sandbox, "whole.weft"), 20);
        }
        // Only a drainer that lives puts it back.
        assert_eq!(fs::remove_dir_all(log.parent().unwrap()).is_ok(), kills_drainer);
    }
}

#[test]
fn ranks_of_one_host_do_not_find_the_spool() {
    let sandbox = static_lister();
    // Rank 1 comes late, and lists the folder after rank 0 has ended.
    let rank = r#"sleep 0.$((PMI_RANK * 3))
        "$0" run -o t.weft sh -c "../list; ../app plain 10; sleep 0.$PMI_RANK; ../list"
    "#;
    let mut launch = sandbox.command("mpiexec.mpich");
    launch.args(["-n", "2", "sh", "-ec", rank, crate::support::WEFTLINE]);
    assert_eq!(text(&succeed(launch.current_dir(sandbox.path("work"))).stdout), "");
    assert_eq!(work(&sandbox, "work/t.weft"), 20);
    assert_eq!(fs::read_dir(sandbox.path("work")).unwrap().count(), 1);
}

#[test]
fn ranks_that_run_twice_keep_their_turns_apart_while_the_spool_is_aside() {
    let sandbox = static_lister();
    // Rank 0 begins its second run while rank 1 is in its first.
    let rank = r#"for count in 10 100; do
        "$0" run -o t.weft sh -c "../list; ../app plain $count; sleep 0.$((PMI_RANK * 5))"
    done"#;
    let mut launch = sandbox.command("mpiexec.mpich");
    launch.args(["-n", "2", "sh", "-ec", rank, crate::support::WEFTLINE]);
    succeed(launch.current_dir(sandbox.path("work")));
    assert_eq!(["work/t.weft", "work/t-2.weft"].map(|it| work(&sandbox, it)), [20, 200]);
}

#[test]
fn mpi_on_one_host_does_not_make_the_spool_again() {
    let sandbox = static_lister();
    let source = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }";
    fs::write(sandbox.path("mpi.c"), source).unwrap();
    succeed(sandbox.command("mpicc.mpich").args(["mpi.c", "-o", "mpi"]));
    for script in [
        "trap '>../done' EXIT; env -i /bin/sh -c 'until [ -e ../done ]; do :; done; ls' & ../list; mpiexec.mpich -n 2 ../mpi; >../done; wait",
        "cd ..; rm -r work; mkdir work; cd work; mpiexec.mpich -n 2 ../mpi; ../list",
        "mv ../work ../old; mkdir ../work; mpiexec.mpich -n 2 ../mpi",
    ] {
        let mut run = sandbox.weftline(&["run", "-o", "t.weft", "sh", "-ec", script]);
        assert_eq!(text(&succeed(run.current_dir(sandbox.path("work"))).stdout), "", "{script}");
        assert_eq!(spools_in(&sandbox, "work"), 0, "{script}");
        let _ = fs::remove_file(sandbox.path("work/t.weft"));
    }
    assert_eq!(calls(&sandbox.summary(&["old/t.weft"]), "MPI_Init"), 2);
}

#[test]
fn a_spool_leaves_its_disk_only_until_it_holds_work() {
    let sandbox = static_lister();
    let script = r#"mount -t tmpfs none work; cd work
        "$0" run -o t.weft sh -c '../list; echo then; ../app plain 10; sleep 1; ../list' >../listed
        mv t.weft ..; ls -A >>../listed"#;
    let Some(_) = in_namespace(&sandbox, script) else { return };
    let listed = fs::read_to_string(sandbox.path("listed")).unwrap();
    assert!(listed.starts_with("then\nweftline-") && listed.lines().count() == 2, "{listed}");
    assert_eq!(work(&sandbox, "t.weft"), 10);
}

#[test]
fn a_command_may_rename_or_remove_the_folder_that_it_runs_in() {
    for lister in ["true", "$0/list"] {
        let sandbox = static_lister();
        let record = |line: &str| {
            fs::create_dir_all(sandbox.path("work/in")).unwrap();
            let script = format!("$0/app plain 10; {lister}; cd $0; {line}; ./app plain 5");
            let mut run = sandbox.weftline(&["run", "-o", "t.weft", "sh", "-ec", &script]);
            succeed(run.arg(sandbox.path("")).current_dir(sandbox.path("work/in")));
        };
        record("mv work moved");
        assert_eq!(work(&sandbox, "moved/in/t.weft"), 15);
        assert_eq!(spools_in(&sandbox, "moved/in"), 0);
        assert!(!sandbox.path("work").exists());
        record("rm -r work");
        assert_eq!(work(&sandbox, "work/in/t.weft"), 15);
        assert_eq!(spools_in(&sandbox, "work/in"), 0);
    }
}

#[test]
fn a_recovered_trace_names_static_programs() {
    let sandbox = static_lister();
    let script = "./list >/dev/null; sleep 0.5; ./app halves 10";
    let mut command = sandbox.weftline(&["run", "--spool", "work", "sh", "-ec", script]);
    let mut child = first_half(&sandbox, &mut command);
    signal(drainer_of(&child), libc::SIGKILL);
    child.kill().and_then(|()| child.wait()).unwrap();
    succeed(&mut sandbox.weftline(&["recover", "work", "-o", "t.weft"]));
    second_half(&sandbox);
    assert!(warns(&sandbox.summary(&["t.weft"]), "they started: list."));
}
