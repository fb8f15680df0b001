//! clang, flang and GCC, alone or behind an MPI wrapper. GCC has no IR to keep.
//!
//! `-###` has the driver print the jobs that it would run, so we need to understand none of its flags.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::{fs, io};

use anyhow::Result;
use weftline_blame::kept::{self, Kept};

use super::{attach, beside, compile_and, output_of};

/// The front end's flags that name a file to write besides its output.
const SIDE_FILES: [&str; 4] =
    ["-dependency-file", "-serialize-diagnostic-file", "-opt-record-file", "-stack-usage-file"];

struct Job(Vec<OsString>);

impl Job {
    fn has(&self, start: &str) -> bool {
        self.0.iter().any(|it| it.as_encoded_bytes().starts_with(start.as_bytes()))
    }

    fn is(&self, mode: &str) -> bool {
        self.0.get(1).is_some_and(|it| it == mode)
    }

    /// Whether it compiles a source file to an object for the host.
    fn compiles(&self) -> bool {
        let for_device = ["-fopenmp-is-device", "-fopenmp-is-target-device", "-fcuda-is-device"];
        let makes_object =
            self.has("-emit-obj") || (self.has("-emit-llvm-bc") && self.has("-flto"));
        (self.is("-cc1") || self.is("-fc1"))
            && makes_object
            && !for_device.iter().any(|it| self.has(it))
            && self.0.last().is_some_and(|it| it != "-")
    }

    /// Whether it compiles a source file with no debug information for its variables.
    fn lacks_variables(&self) -> bool {
        if ["cc1", "cc1plus", "f951"].contains(&program(self).as_str()) {
            let level = self
                .0
                .iter()
                .rfind(|it| ["-g", "-g0", "-g1", "-g2", "-g3"].iter().any(|flag| it == flag));
            return !self.has("-E") && level.is_none_or(|it| it == "-g0" || it == "-g1");
        }
        self.compiles() && (!self.has("-debug-info-kind=") || self.has("-debug-info-kind=line-"))
    }

    fn output(&self) -> Option<&Path> {
        self.0.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| Path::new(&pair[1]))
    }

    /// Runs the front end alone. Every file gets whole types, even those that another defines.
    fn ir(&self) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.0[0]);
        for pair in self.0.windows(2) {
            match pair[1].to_str() {
                _ if pair[0] == "-o" => command.arg("-"),
                _ if SIDE_FILES.iter().any(|it| pair[0] == *it) => command.arg("/dev/null"),
                Some("-emit-obj" | "-emit-llvm-bc") => command.arg("-emit-llvm"),
                _ => command.arg(&pair[1]),
            };
        }
        command.arg("-debug-info-kind=standalone");
        command.args(if self.is("-fc1") { &["-O0"][..] } else { &["-disable-llvm-passes", "-w"] });
        output_of(&mut command)
    }

    fn packed_ir(&self) -> Result<Vec<u8>> {
        Ok(kept::pack(&self.ir()?)?)
    }
}

/// The IR of the one file that a command compiles. `None` if it is not clang's.
pub fn ir_of(compiler: &OsStr, arguments: &[OsString]) -> Result<Option<Vec<u8>>> {
    jobs(compiler, arguments)?.iter().find(|job| job.compiles()).map(Job::ir).transpose()
}

fn jobs(compiler: &OsStr, arguments: &[OsString]) -> io::Result<Vec<Job>> {
    let plan = Command::new(compiler).arg("-###").args(arguments).stdin(Stdio::null()).output()?;
    let lines = plan.stderr.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b" "));
    let words = lines.filter_map(shlex::bytes::split).filter(|words| words.len() > 1);
    Ok(words.map(|words| Job(words.into_iter().map(OsString::from_vec).collect())).collect())
}

pub fn compile(compiler: &OsStr, arguments: &[OsString]) -> io::Result<ExitStatus> {
    let jobs = jobs(compiler, arguments)?;
    let mut command = Command::new(compiler);
    command.args(arguments);
    if jobs.iter().any(Job::lacks_variables) {
        command.arg("-g");
    }
    if link(&jobs).is_some_and(|link| !link.has("--build-id")) {
        command.arg("-Wl,--build-id");
    }
    compile_and(&mut command, || keep(&jobs))
}

fn program(job: &Job) -> String {
    Path::new(&job.0[0]).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn link(jobs: &[Job]) -> Option<&Job> {
    jobs.last().filter(|job| ["ld", "link"].iter().any(|it| program(job).contains(it)))
}

fn keep(jobs: &[Job]) -> Result<()> {
    let (link, mut linked) = (link(jobs), Vec::new());
    for job in jobs.iter().filter(|job| job.compiles()) {
        match job.output().filter(|_| link.is_none()) {
            Some(object) => attach(object, &job.packed_ir()?)?,
            None => linked.extend(job.packed_ir()?),
        }
    }
    let Some((link, binary)) = link.and_then(|link| Some((link, link.output()?))) else {
        return Ok(());
    };
    // With `-flto`, objects are bitcode.
    let inputs =
        link.0.iter().map(Path::new).filter(|it| it.extension().is_some_and(|it| it == "o"));
    for object in inputs.filter(|it| beside(it).is_file() && Kept::read(it).is_err()) {
        linked.extend(fs::read(beside(object))?);
    }
    attach(binary, &linked)
}
