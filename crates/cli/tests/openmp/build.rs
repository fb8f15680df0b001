//! Builds and runs a program with one compiler and runtime.

use std::path::PathBuf;
use std::process::Command;

use crate::list;
use crate::support::{Recorded, Sandbox, WEFTLINE, on_path, program, skip, succeed, text, tools};

pub const THREADS: u64 = 3;

pub struct Build {
    pub sandbox: Sandbox,
    pub is_gcc: bool,
    /// What goes before a compiler's name.
    folder: PathBuf,
    flags: Vec<String>,
}

/// The folder of conda-forge's compilers and runtime.
pub fn conda() -> Option<PathBuf> {
    let prefix = tools().join("openmp");
    if !prefix.join("lib/libomp.so").exists() {
        skip("conda-forge's llvm-openmp is not installed: run scripts/install-tools");
        return None;
    }
    Some(prefix)
}

impl Build {
    fn system(is_gcc: bool) -> Option<Self> {
        if !on_path("clang") {
            skip("clang and libomp-dev are not installed");
            return None;
        }
        Some(Self { sandbox: Sandbox::new(), is_gcc, folder: PathBuf::new(), flags: Vec::new() })
    }

    pub fn clang() -> Option<Self> {
        Self::system(false)
    }

    pub fn gcc() -> Option<Self> {
        Self::system(true)
    }

    pub fn clang_new_runtime() -> Option<Self> {
        let lib = conda()?.join("lib").display().to_string();
        let flags = vec![format!("{lib}/libomp.so"), format!("-Wl,--as-needed,-rpath,{lib}")];
        Some(Self { flags, ..Self::clang()? })
    }

    pub fn new_gcc() -> Option<Self> {
        let build =
            Self { folder: conda()?.join("bin"), flags: vec!["-I.".into()], ..Self::gcc()? };
        // The runtime's package hides GCC's header with its own.
        let mut ask = build.sandbox.command(build.folder.join("gcc"));
        let header = text(&succeed(ask.arg("-print-file-name=include/omp.h")).stdout);
        std::fs::copy(header.trim(), build.sandbox.path("omp.h")).unwrap();
        Some(build)
    }

    /// Builds a file under `tests/programs/openmp` as `./app`, unless the flags name another output.
    #[track_caller]
    pub fn compile(&self, name: &str, flags: &[&str]) {
        let compiler = match (name.rsplit('.').next(), self.is_gcc) {
            (Some("f90"), _) => "gfortran",
            (Some("cpp"), _) => "g++",
            (_, true) => "gcc",
            (_, false) => "clang",
        };
        let mut command = self.sandbox.command(self.folder.join(compiler));
        command.args(["-g", "-O2", "-Wall", "-Wextra", "-Werror", "-fopenmp"]);
        // A call that is made a jump takes the line of its function's caller.
        command.args((!self.is_gcc && name == "teams.c").then_some("-fno-optimize-sibling-calls"));
        // Tasks with the same body would share one function, and so one line.
        command.args(self.is_gcc.then_some("-fno-ipa-icf"));
        command.arg(program("openmp").join(name)).args(&self.flags).args(flags).arg("-lm");
        succeed(command.args(if flags.contains(&"-o") { &[][..] } else { &["-o", "app"] }));
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self.sandbox.command(words[0]);
        command.args(&words[1..]).env("OMP_NUM_THREADS", THREADS.to_string());
        // Tests have more threads than cores.
        command.env("OMP_WAIT_POLICY", "passive");
        command
    }

    /// `weftline run` into `t.weft`, with options or only a command.
    pub fn run(&self, words: &[&str]) -> Command {
        self.command(&[&[WEFTLINE, "run", "-o", "t.weft"], words].concat())
    }

    /// Runs that, and gives what the program printed too.
    #[track_caller]
    pub fn open(&self, run: &mut Command) -> (Recorded, String) {
        let output = succeed(run);
        (self.sandbox.open("t.weft"), text(&output.stdout).trim().to_owned())
    }

    /// The same for a run that must be whole, and name only the program's own lines.
    #[track_caller]
    pub fn check(&self, run: &mut Command) -> (Recorded, String) {
        let (trace, printed) = self.open(run);
        assert_eq!(warnings(&trace), [""; 0]);
        assert_eq!(trace.summary["complete"], true);
        for span in trace.all("span") {
            assert_eq!(span["finished"], true, "{span}");
            assert!(span["site"]["module"].as_str().unwrap().ends_with("/app"), "{span}");
        }
        assert!(trace.all("task").iter().all(|task| task["completed"] == true));
        (trace, printed)
    }

    /// Builds and checks one scenario of a program, which must take this many steps.
    #[track_caller]
    pub fn scenario(&self, file: &str, scenario: &str, steps: u64) -> Recorded {
        self.compile(file, &[]);
        let mut run = self.run(&["./app", scenario]);
        let cancels = scenario.starts_with("cancelled").to_string();
        let (trace, printed) = self.check(run.env("OMP_CANCELLATION", cancels));
        assert_eq!(printed, steps.to_string());
        trace
    }
}

pub fn warnings(trace: &Recorded) -> Vec<&str> {
    list(&trace.summary["warnings"]).iter().map(|warning| warning.as_str().unwrap()).collect()
}
