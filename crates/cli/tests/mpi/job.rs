//! Builds and launches a program with one MPI.

use std::process::Command;

use crate::facts;
use crate::installation::Mpi;
use crate::support::{Recorded, Sandbox, WEFTLINE, program, succeed, text};

/// The words that put a command under the recorder.
pub const RECORD: [&str; 5] = [WEFTLINE, "run", "-o", "t.weft", "--"];

pub struct Job {
    pub mpi: Mpi,
    pub sandbox: Sandbox,
}

/// The path of one of the MPI test programs.
pub fn source(name: &str) -> String {
    program("mpi").join(name).display().to_string()
}

impl Job {
    pub fn new(mpi: Mpi) -> Self {
        Self { mpi, sandbox: Sandbox::new() }
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self.sandbox.command(words[0]);
        command.args(&words[1..]).envs(self.mpi.environment());
        command
    }

    /// Builds a test program as `./app`, unless the flags name another output.
    #[track_caller]
    pub fn build(&self, name: &str, flags: &[&str]) {
        let compiler = self.mpi.tool(match name.rsplit('.').next() {
            Some("cpp") => "mpicxx",
            Some("F90") => "mpif90",
            _ => "mpicc",
        });
        let mut command = self.command(&[&compiler, "-g", "-O0", "-Wall", "-Wextra", "-Werror"]);
        command.args(["-pthread", &source(name)]).args(flags).args(&self.mpi.link_flags);
        succeed(command.args(if flags.contains(&"-o") { &[][..] } else { &["-o", "app"] }));
    }

    /// The same against the API.
    #[track_caller]
    pub fn build_with_api(&self, name: &str) {
        let flags = self.sandbox.api_flags();
        self.build(name, &flags.iter().map(String::as_str).chain(["-lm"]).collect::<Vec<_>>());
    }

    /// Runs `program` on some ranks, with the words of `outside` before the launcher.
    pub fn launch(&self, outside: &[&str], ranks: u32, program: &[&str]) -> Command {
        let (launcher, ranks) = (self.mpi.tool("mpiexec"), ranks.to_string());
        self.command(&[outside, &[&launcher, "-n", &ranks], program].concat())
    }

    /// Records a program that must succeed, and gives its output too.
    #[track_caller]
    pub fn record(&self, ranks: u32, program: &[&str]) -> (Recorded, String) {
        let output = succeed(&mut self.launch(&RECORD, ranks, program));
        (self.trace(), text(&output.stdout))
    }

    pub fn trace(&self) -> Recorded {
        self.sandbox.open("t.weft")
    }

    /// Builds and records a program, whose trace must hold just what it states, all matched.
    #[track_caller]
    pub fn check(&self, name: &str, flags: &[&str], ranks: u32) -> Recorded {
        self.build(name, flags);
        let (trace, _) = self.record(ranks, &["./app"]);
        self.assert_as_stated(&trace);
        trace
    }

    #[track_caller]
    pub fn assert_as_stated(&self, trace: &Recorded) {
        facts::assert_agree(&self.sandbox, trace, facts::ALL);
        assert_matched(trace, 0);
        assert_eq!(trace.summary["complete"], true);
        assert_eq!(trace.summary["warnings"], serde_json::json!([]));
    }
}

/// Asserts that all messages but some are matched, and beyond doubt.
#[track_caller]
pub fn assert_matched(trace: &Recorded, unmatched: u64) {
    let counts = ["unmatched", "ambiguous", "backwards"].map(|key| &trace.summary["messages"][key]);
    assert_eq!(counts, [unmatched, 0, 0], "unmatched, ambiguous and backwards");
}
