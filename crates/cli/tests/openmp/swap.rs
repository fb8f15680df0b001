//! Which programs leave GCC's runtime for LLVM's, and that their results stay the same.

use crate::build::{Build, SWAPPED, warnings};
use crate::support::{Recorded, on_path, program, skip, succeed, text, warns};
use crate::{calls_in, name, with_each_toolchain};

with_each_toolchain!([gcc, new_gcc]:
    results_are_those_of_the_original_runtime,
    what_would_run_otherwise_stays_and_says_why,
    libraries_that_are_loaded_later_are_judged_then,
    fortran_is_recorded,
);

const STAYED: &str = "stayed on GCC's OpenMP runtime";

fn results_are_those_of_the_original_runtime(build: &Build) {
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

#[track_caller]
fn assert_stayed(trace: &Recorded, reason: &str) {
    let said: Vec<_> =
        warnings(trace).into_iter().filter(|it| it.contains("OpenMP runtime")).collect();
    assert!(matches!(said[..], [one] if one.contains(STAYED) && one.contains(reason)), "{said:?}");
    assert_eq!(calls_in(&trace.summary, "parallel", "unlike.c"), 0);
}

fn what_would_run_otherwise_stays_and_says_why(build: &Build) {
    for (flags, reason) in [
        (&["-DTARGET"][..], "GOMP_target_ext"),
        (&["-DSCAN"], "GOMP_loop_start"),
        (&["-DALLOCATOR"], "which LLVM's runtime lacks"),
        (&["-DOPENACC", "-fopenacc"], "OpenACC"),
        (&["-DDOACROSS", "-Wno-error"], "doacross"),
        (&["-DCANCEL"], "cancellation"),
        (&["-pg"], "-pg"),
        (&["-fsanitize=leak"], "sanitizer"),
    ] {
        build.compile("unlike.c", flags);
        let (trace, printed) = build.open(build.run(&["./app"]).env("OMP_CANCELLATION", "true"));
        assert_eq!(printed, "45");
        assert_stayed(&trace, reason);
    }
}

fn libraries_that_are_loaded_later_are_judged_then(build: &Build) {
    build.compile("library.c", &["-shared", "-fPIC", "-o", "safe.so"]);
    build.compile("detached.c", &["-shared", "-fPIC", "-o", "detached.so"]);
    succeed(build.command(&["gcc", "-o", "loader"]).arg(program("openmp/loader.c")));
    let (safe, detached) = (["./safe.so", "spawn"], ["./detached.so", "detach"]);

    let words = [&["./loader"][..], &safe, &detached, &safe, &detached].concat();
    let (trace, printed) = build.open(&mut build.run(&words));
    assert_eq!((printed.as_str(), &trace.summary["tasks"]["count"]), ("10\n1\n10\n1", &20.into()));
    assert!(
        warns(&trace.summary, SWAPPED) && warns(&trace.summary, "detached.so uses detached tasks")
    );

    // GCC's runtime does not survive being unloaded, so the program holds it.
    build.compile("loader.c", &["-Wl,--no-as-needed", "./detached.so"]);
    let (trace, printed) = build.open(&mut build.run(&[&["./app"][..], &detached, &safe].concat()));
    assert_eq!((printed.as_str(), &trace.summary["tasks"]["count"]), ("1\n10", &0.into()));
    assert_stayed(&trace, "detached.so uses detached tasks");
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
fn each_child_of_a_script_decides_for_itself() {
    let Some(build) = Build::gcc() else { return };
    build.compile("tasks.c", &["-o", "safe"]);
    build.compile("detached.c", &["-o", "unsafe"]);
    let output = succeed(&mut build.run(&["sh", "-c", "./safe groups; ./unsafe; ./safe groups"]));
    let trace = build.sandbox.open("t.weft");
    assert_eq!(text(&output.stdout), "3\n1\n3\n");
    assert_eq!(trace.calls(&name("task", "tasks.c", "deep in")), 2);
    for sentence in [format!("safe {SWAPPED}"), format!("unsafe {STAYED}")] {
        assert_eq!(text(&output.stderr).matches(&sentence).count(), 1, "{}", text(&output.stderr));
        assert!(warns(&trace.summary, &sentence));
    }
}

#[test]
fn the_user_may_decline_and_is_told_what_is_missing() {
    let Some(build) = Build::gcc() else { return };
    build.compile("unlike.c", &[]);
    let (trace, printed) = build.open(&mut build.run(&["--no-omp-swap", "./app"]));
    assert_eq!((printed.as_str(), calls_in(&trace.summary, "parallel", "unlike.c")), ("45", 0));
    assert!(!warns(&trace.summary, "OpenMP runtime"));

    let (trace, printed) = build.open(build.run(&["./app"]).env("WEFTLINE_LIBOMP", "./missing.so"));
    assert_eq!(printed, "45");
    assert_stayed(&trace, "libomp-dev");

    build.compile("unlike.c", &["-l:libgomp.a", "-Wl,--as-needed"]);
    let (trace, _) = build.open(&mut build.run(&["./app"]));
    assert!(warns(&trace.summary, "statically linked to GCC's OpenMP runtime"));
}

/// LLVM's runtime aborts if it finds that another copy has started.
#[test]
fn a_library_may_bring_its_own_copy_of_the_runtime() {
    let (Some(build), Some(other)) = (Build::gcc(), Build::clang_new_runtime()) else { return };
    other.compile("library.c", &["-shared", "-fPIC", "-o", "own.so"]);
    build.compile("library.c", &["-shared", "-fPIC", "-o", "safe.so"]);
    build.compile("loader.c", &[]);
    let own = other.sandbox.path("own.so").display().to_string();
    let (trace, printed) =
        build.open(&mut build.run(&["./app", "./safe.so", "spawn", &own, "spawn"]));
    assert_eq!((printed.as_str(), &trace.summary["tasks"]["count"]), ("10\n10", &10.into()));
    assert!(warns(&trace.summary, "two OpenMP runtimes"));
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
