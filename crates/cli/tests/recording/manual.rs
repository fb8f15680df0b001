//! The manual's commands and links.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Sandbox, WEFTLINE, on_path, program, skip, succeed, text};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(ROOT);
    let folders = ["docs", "docs/tutorials", "docs/how-to", "docs/reference", "docs/internals"];
    let entries = folders.into_iter().flat_map(|name| fs::read_dir(root.join(name)).unwrap());
    let docs = entries.map(|entry| entry.unwrap().path());
    let paths = docs.chain(["README.md", "ARCHITECTURE.md"].map(|name| root.join(name)));
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn shell_blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n"))
}

#[test]
fn every_command_and_flag_exists() {
    let (sandbox, mut helps) = (Sandbox::new(), HashMap::new());
    for (path, page) in pages() {
        for line in shell_blocks(&page).flat_map(str::lines) {
            for call in line.split('#').next().unwrap().split("weftline ").skip(1) {
                let mut words = call.split([' ', '[', ']', ')']).filter(|word| !word.is_empty());
                let mut command = vec![words.next().unwrap_or("help").to_owned()];
                if ["cc", "help"].contains(&&*command[0]) || line.starts_with("cargo ") {
                    continue;
                }
                command.extend((command[0] == "x10").then(|| words.next().unwrap().to_owned()));
                let help = helps.entry(command.clone()).or_insert_with(|| {
                    text(&succeed(sandbox.weftline(&["help"]).args(command)).stdout)
                });
                let own = words.take_while(|word| !["--", "|", "&&"].contains(word));
                for flag in own.filter(|word| word.starts_with("--")) {
                    let flag = flag.split('=').next().unwrap();
                    assert!(help.contains(flag), "{flag} in {}: {line}", path.display());
                }
            }
        }
    }
    assert!(helps.len() > 10);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let kept = heading.trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (path, page) in pages() {
        let prose = page.split('`').step_by(2).collect::<String>();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let content = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = content.lines().filter(|line| line.starts_with('#')).map(anchor);
            let is_there =
                target.exists() && (heading.is_empty() || headings.any(|it| it[1..] == *heading));
            assert!(is_there, "{link} in {}", path.display());
        }
    }
}

/// The Python tests read their examples from the manual.
#[test]
fn every_example_in_a_compiled_language_is_in_a_program_that_a_test_runs() {
    let bare = |code: &str| String::from_iter(code.split_whitespace());
    let programs =
        ["examples.c", "examples.cpp", "examples.f90", "hpx.cpp", "../../rust/manual.rs"];
    let programs =
        programs.map(|it| bare(&fs::read_to_string(program(&format!("manual/{it}"))).unwrap()));
    let mut count = 0;
    for (path, page) in pages() {
        let blocks = page.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'));
        for (_, code) in blocks.filter(|it| ["c", "cpp", "fortran", "rust"].contains(&it.0)) {
            // Its includes and functions stand outside the function that has its statements.
            let has_all =
                |program: &String| code.split("\n\n").all(|part| program.contains(&bare(part)));
            assert!(programs.iter().any(has_all), "{}: {code}", path.display());
            count += 1;
        }
    }
    assert!(count > 10);
}

#[test]
fn the_examples_in_c_cpp_and_fortran_run() {
    if lacks(&["mpicc.mpich", "gfortran"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let run = |compiler, source: &str| {
        sandbox.build(
            compiler,
            source,
            if source.ends_with(".c") { &["-Wno-unused-parameter"] } else { &[] },
        );
        text(&succeed(&mut sandbox.weftline(&["run", "-o", "t.weft", "./app"])).stdout)
    };
    let printed = run("mpicc.mpich", "manual/examples.c");
    assert!(
        printed.starts_with("seen 2, c is 7\n3 calls, ") && printed.ends_with("\n1 ranks\n"),
        "{printed}"
    );
    assert_eq!(run("c++", "manual/examples.cpp"), "1 ended, in range\n");
    run("gfortran", "manual/examples.f90");
    assert_eq!(sandbox.open("t.weft").calls("solve"), 1);
}

/// Runs a page's commands as they are written, between `before` and `after`, and returns what they print.
/// Lines with one of the words in `but` are left out. So is the viewer, which would not end.
fn follow(page: &str, before: &str, but: &[&str], after: &str) -> String {
    let page = fs::read_to_string(format!("{ROOT}/docs/{page}.md")).unwrap();
    let is_kept = |line: &&str| !but.iter().chain(&["weftline view"]).any(|it| line.contains(it));
    let lines: Vec<_> = shell_blocks(&page).flat_map(str::lines).filter(is_kept).collect();
    assert!(!lines.is_empty());
    let script = format!(
        "mkdir bin; PATH=$PWD/bin:$PATH; ln -s '{WEFTLINE}' bin; ln -s '{ROOT}/examples' .\n\
         for name in mpicc mpiexec; do printf '#!/bin/sh\\nexec %s.mpich \"$@\"' $name >bin/$name; done\n\
         chmod +x bin/mpi*\n{{ :\n{before}\n}} >&2\n{}\n{after}",
        lines.join("\n")
    );
    let sandbox = Sandbox::new();
    text(&succeed(sandbox.command("bash").args(["-ec", &script])).stdout).to_lowercase()
}

fn lacks(tools: &[&str]) -> bool {
    let missing = tools.iter().find(|tool| !on_path(tool));
    missing.inspect(|tool| skip(&format!("{tool} is not installed"))).is_some()
}

#[track_caller]
fn says(printed: String, words: &str) {
    assert!(printed.contains(words), "no {words} in {printed}");
}

/// Four ranks meet 20 times, and rank 1 has three times the others' work.
const UNEVEN: &str = "mpicc -g examples/uneven.c -o app";

#[test]
fn the_pages_on_mpi_run_as_they_are_written() {
    if lacks(&["mpicc.mpich"]) {
        return;
    }
    says(follow("reference/mpi", UNEVEN, &[], "weftline explain"), "rank 1");
    let spool = format!("{UNEVEN}; weftline run --no-merge -- mpiexec -n 4 ./app");
    // Slurm and several hosts have tests of their own.
    let but = ["srun", "node1", "otf2", "weftline explain"];
    says(follow("how-to/clusters", &spool, &but, ""), "mpi_allreduce");
}

#[test]
fn the_quick_start_runs_as_it_is_written() {
    if lacks(&["lmp", "mpiexec.openmpi"]) {
        return;
    }
    let launcher = "echo 'exec mpiexec.openmpi --allow-run-as-root --oversubscribe \"$@\"' >bin/mpiexec; sed -i '1i#!/bin/sh' bin/mpiexec";
    says(follow("tutorials/start", launcher, &[], ""), "load imbalance in `lammps_ns::");
}

#[test]
fn the_pages_on_formats_run_as_they_are_written() {
    if lacks(&["mpicc.mpich"]) {
        return;
    }
    let recorded = Sandbox::new();
    let (source, trace) = (format!("{ROOT}/examples/uneven.c"), recorded.path("run.weft"));
    succeed(recorded.command("mpicc.mpich").args([&source, "-o", "app"]));
    succeed(&mut recorded.weftline(&[
        "run",
        "-o",
        "run.weft",
        "--",
        "mpiexec.mpich",
        "-n",
        "4",
        "./app",
    ]));
    let (trace, copy) = (trace.display(), format!("cp '{}' run.weft", trace.display()));
    let export = |format, path| format!("weftline export '{trace}' --to {format} -o {path}");
    let inputs = [
        (
            "reference/chrome",
            format!("{copy}; {}; gzip trace.json", export("chrome", "trace.json")),
        ),
        ("reference/perfetto", format!("{copy}; {}", export("perfetto", "trace.pftrace"))),
        ("reference/pprof", format!("{copy}; {}", export("pprof", "cpu.pb.gz"))),
        ("reference/otf2", export("otf2", "scorep-run")),
    ];
    for (page, before) in inputs {
        says(follow(page, &before, &["go tool"], ""), "mpi_allreduce");
    }
    says(follow("reference/tables", &copy, &[], "ls tables"), "spans.parquet");
}

#[test]
fn the_pages_on_tasks_and_tuning_run_as_they_are_written() {
    if lacks(&["clang", "dot"]) {
        return;
    }
    says(follow("reference/openmp", "", &[], ""), "cholesky.c");
    let tasks = "cc -g -fopenmp examples/openmp/cholesky.c -lm; weftline run -- ./a.out 4 8";
    says(follow("reference/tasks", tasks, &[], "cat tasks.svg"), "cholesky.c");
    let triangle = "cc -O2 -g -fopenmp examples/tuning/triangle.c -o app";
    says(follow("reference/tuning", triangle, &[], ""), "\ntuning\n");
    says(follow("reference/profile", triangle, &[], ""), "triangle.c");
}

#[test]
fn the_pages_on_blame_run_as_they_are_written() {
    if lacks(&["clang", "make"]) {
        return;
    }
    let source = "volatile double hgfz[64];\n\
                  int main(void) { for (long i = 0; i < 100000000; i++) hgfz[i % 64] += i; }";
    let before = format!("echo '{source}' >app.c; echo app: >Makefile");
    says(follow("reference/blame", &before, &[], ""), "hgfz");
    says(follow("reference/sampling", &format!("{before}; cc -g app.c -o app"), &[], ""), "main");
}
