//! What is particular to GCC's runtime: its entry points, its copies, and leaving it alone.

use crate::build::{Build, THREADS, conda, warnings};
use crate::support::{on_path, program, skip, succeed, text, tools, warns};
use crate::{calls_in, list, name, with_each_toolchain};

with_each_toolchain!([gcc, new_gcc]:
    results_are_those_of_a_bare_run,
    less_common_constructs_are_recorded,
    a_taskloop_has_the_tasks_that_the_runtime_made,
    libraries_that_are_loaded_later_are_recorded,
    a_region_of_an_old_compiler_is_recorded,
    fortran_is_recorded,
);

fn results_are_those_of_a_bare_run(build: &Build) {
    build.compile("alike.cpp", &["-Wno-deprecated-declarations", "-Wno-error"]);
    for setting in [
        "unset OMP_NUM_THREADS; ulimit -s 102400",
        "unset OMP_NUM_THREADS; export OMP_PROC_BIND=true OMP_PLACES=threads GOMP_STACKSIZE=20480",
        "export OMP_SCHEDULE=dynamic,3 OMP_STACKSIZE=3M OMP_NESTED=false",
    ] {
        let script = format!("{setting}; exec ./app 2>&1");
        let bare = text(&succeed(&mut build.command(&["sh", "-c", &script])).stdout);
        let (_, printed) = build.check(&mut build.run(&["sh", "-c", &script]));
        assert_eq!(printed, bare.trim(), "{setting}");
    }
}

fn less_common_constructs_are_recorded(build: &Build) {
    for (flag, construct, count) in [
        ("-DTARGET", "target", 1),
        ("-DTEAMS", "teams", 1),
        ("-DTASK_REDUCTION", "task", THREADS),
        ("-DCOPYPRIVATE", "single", 1),
        ("-DSCAN", "loop", THREADS),
        ("-DDOACROSS", "loop", THREADS),
        ("-DCANCEL", "barrier", 2 * THREADS),
        ("-pg", "barrier", THREADS),
        ("-fsanitize=address", "barrier", THREADS),
        ("-Wl,-z,now", "barrier", THREADS),
    ] {
        build.compile("constructs.c", &[flag, "-Wno-error"]);
        let (trace, printed) = build.check(build.run(&["./app"]).env("OMP_CANCELLATION", "true"));
        let found = ["parallel", construct].map(|it| calls_in(&trace.summary, it, "constructs.c"));
        assert_eq!((printed.as_str(), found), ("45", [THREADS, count]), "{flag}");
        let sizes = trace.all("sync").into_iter().map(|sync| list(&sync["members"]).len() as u64);
        assert_eq!([sizes.clone().min(), sizes.max()], [Some(THREADS); 2], "{flag}");
        let waits = calls_in(&trace.summary, "ordered wait", "constructs.c");
        assert_eq!(waits > 0, flag == "-DDOACROSS", "{flag}");
    }
}

fn a_taskloop_has_the_tasks_that_the_runtime_made(build: &Build) {
    build.compile("taskloops.c", &[]);
    let (trace, printed) = build.check(&mut build.run(&["./app"]));
    assert_eq!(trace.summary["tasks"]["count"].to_string(), printed);
    assert!(trace.all("task").iter().all(|task| list(&task["runs"]).len() == 1));
}

fn libraries_that_are_loaded_later_are_recorded(build: &Build) {
    // GCC's runtime does not survive being unloaded.
    build.compile("library.c", &["-shared", "-fPIC", "-Wl,-z,nodelete", "-o", "spawn.so"]);
    build.compile("detached.c", &["-shared", "-fPIC", "-o", "detached.so"]);
    let calls = ["./spawn.so", "spawn", "./detached.so", "detach"];
    for flag in ["-g", "-pg"] {
        succeed(build.command(&["gcc", flag, "-o", "loader"]).arg(program("openmp/loader.c")));
        let words = [&["./loader"][..], &calls, &calls].concat();
        let (trace, printed) = build.open(&mut build.run(&words));
        assert_eq!(printed, "10\n1\n10\n1");
        assert_eq!(trace.calls(&name("task", "library.c", "omp task")), 20);
        assert_eq!(trace.summary["tasks"]["count"], 24);
    }
}

fn a_region_of_an_old_compiler_is_recorded(build: &Build) {
    build.compile("split.c", &[]);
    let (trace, printed) = build.check(&mut build.run(&["./app"]));
    let found = ["parallel", "barrier"].map(|it| calls_in(&trace.summary, it, "split.c"));
    assert_eq!((printed.as_str(), found, trace.all("sync").len()), ("6", [6, 6], 2));
}

fn fortran_is_recorded(build: &Build) {
    build.compile("fortran.f90", &[]);
    let (trace, printed) = build.check(&mut build.run(&["./app"]));
    assert_eq!(printed, "5050");
    assert_eq!(calls_in(&trace.summary, "task", "fortran.f90"), 10);
    assert_eq!(crate::examples::dependences(&trace).len(), 9);
    let found = ["parallel", "loop", "lock"].map(|it| calls_in(&trace.summary, it, "fortran.f90"));
    assert_eq!(found, [2, 2, 10]);
}

#[test]
fn the_user_may_decline_and_is_told_what_is_missing() {
    let Some(build) = Build::gcc() else { return };
    let regions = |run: &mut std::process::Command| {
        let (trace, printed) = build.open(run);
        assert_eq!(printed, "45");
        (calls_in(&trace.summary, "parallel", "constructs.c"), warnings(&trace).join(" "))
    };
    build.compile("constructs.c", &[]);
    let (count, said) = regions(&mut build.run(&["--no-omp-swap", "./app"]));
    assert!(count == 0 && !said.contains("OpenMP runtime"), "{said}");
    let (count, said) = regions(build.run(&["./app"]).env("OMP_TOOL", "disabled"));
    assert!(count == 0 && said.contains("OMP_TOOL is"), "{said}");

    build.compile("constructs.c", &["-l:libgomp.a", "-Wl,--as-needed"]);
    let (trace, _) = build.open(&mut build.run(&["./app"]));
    assert!(warns(&trace.summary, "statically linked to GCC's OpenMP runtime"));
}

#[test]
fn lines_are_found_without_the_main_thread_and_under_the_loader() {
    let Some(build) = Build::gcc() else { return };
    build.compile("teams.c", &[]);
    let libraries = text(&succeed(&mut build.command(&["ldd", "./app"])).stdout);
    let loader = libraries.split_whitespace().find(|it| it.starts_with('/') && it.contains("/ld-"));
    for words in [&["./app", "orphaned"][..], &[loader.unwrap(), "./app", "orphaned"]] {
        let (trace, _) = build.open(&mut build.run(words));
        assert_eq!(trace.calls(&name("parallel", "teams.c", "after main")), THREADS, "{words:?}");
    }
}

/// Holes of ours would move the runtime's barriers to where they share cache lines.
#[test]
fn the_programs_heap_begins_as_in_a_bare_run() {
    let Some(build) = Build::gcc() else { return };
    build.compile("heap.c", &[]);
    let bare = text(&succeed(&mut build.command(&["./app"])).stdout);
    assert_eq!(build.check(&mut build.run(&["./app"])).1, bare.trim());
}

/// conda-forge installs it so, where a package asks for LLVM's.
#[test]
fn llvms_runtime_under_gccs_name_is_recorded_once() {
    let (Some(build), Some(prefix)) = (Build::gcc(), conda()) else { return };
    std::os::unix::fs::symlink(prefix.join("lib/libomp.so"), build.sandbox.path("libgomp.so.1"))
        .unwrap();
    build.compile("tasks.c", &[]);
    let (trace, printed) = build.check(build.run(&["./app", "groups"]).env("LD_LIBRARY_PATH", "."));
    assert_eq!((printed.as_str(), &trace.summary["tasks"]["count"]), ("3", &3.into()));
    assert_eq!(calls_in(&trace.summary, "parallel", "tasks.c"), THREADS);
}

#[test]
fn a_process_may_use_both_runtimes() {
    let (Some(build), Some(other)) = (Build::gcc(), Build::clang_new_runtime()) else { return };
    other.compile("library.c", &["-shared", "-fPIC", "-o", "llvm.so"]);
    build.compile("library.c", &["-shared", "-fPIC", "-Wl,-z,nodelete", "-o", "gcc.so"]);
    build.compile("loader.c", &["-Wl,--as-needed"]);
    let llvm = other.sandbox.path("llvm.so").display().to_string();
    let (trace, printed) =
        build.open(&mut build.run(&["./app", "./gcc.so", "spawn", &llvm, "spawn"]));
    assert_eq!((printed.as_str(), &trace.summary["tasks"]["count"]), ("10\n10", &20.into()));
    assert!(trace.all("span").iter().all(|span| span["finished"] == true));
}

#[test]
fn each_wheel_keeps_its_own_copy_of_the_runtime() {
    let Some(build) = Build::gcc() else { return };
    let words = [tools().join("python/bin/python"), program("openmp/wheels.py")];
    if !words[0].exists() {
        return skip("PyPI's packages are not installed: run scripts/install-tools");
    }
    let words = words.each_ref().map(|word| word.to_str().unwrap());
    let bare = text(&succeed(&mut build.command(&words)).stdout);
    let (trace, printed) = build.open(&mut build.run(&words));
    assert!(printed == bare.trim() && printed.ends_with("2 copies"), "{bare}{printed}");
    // Each copy has a pool of its own, so the two wheels share only the main thread.
    let [tree, means] = ["/pykdtree/", "/sklearn/"].map(|wheel| {
        let regions = trace.all("span").into_iter().filter(|span| {
            span["name"].as_str().unwrap().starts_with("omp parallel")
                && span["site"]["module"].as_str().unwrap().contains(wheel)
        });
        let regions = regions.inspect(|span| assert_eq!(span["finished"], true, "{span}"));
        regions.map(|span| span["thread"].as_u64()).collect::<std::collections::BTreeSet<_>>()
    });
    assert_eq!([tree.len(), means.len(), tree.intersection(&means).count()], [3, 3, 1]);
}

#[test]
fn mpi_and_openmp_give_one_trace() {
    let Some(build) = Build::gcc() else { return };
    if !on_path("mpicc.mpich") {
        return skip("mpicc.mpich is not installed");
    }
    let mut compile = build.command(&["mpicc.mpich", "-g", "-O1", "-fopenmp", "-o", "app"]);
    succeed(compile.arg(program("openmp/hybrid.c")));
    let (trace, printed) = build.check(&mut build.run(&["mpiexec.mpich", "-n", "2", "./app"]));
    let summary = &trace.summary;
    assert_eq!(printed, "9\n9");
    assert_eq!([&summary["processes"], &summary["threads"], &summary["tasks"]["count"]], [2, 4, 9]);
    assert_eq!([trace.calls("MPI_Allreduce"), calls_in(summary, "parallel", "hybrid.c")], [2, 4]);
}
