//! Builds and runs the benchmarks' programs in a scratch folder.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

pub struct Bench {
    weftline: String,
    rounds: usize,
    folder: TempDir,
}

/// What one command took.
#[derive(Default)]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_mib: f64,
    /// The CPU time of what it left running, which for `weftline run` is the drainer.
    pub orphans_cpu_seconds: f64,
    pub output: String,
}

impl Cost {
    /// The numbers on the first line of its output that holds only such.
    pub fn numbers<const N: usize>(&self) -> Result<[f64; N]> {
        let parse = |line: &str| {
            let numbers: Result<Vec<f64>, _> = line.split_whitespace().map(str::parse).collect();
            numbers.ok()?.try_into().ok()
        };
        self.output
            .lines()
            .find_map(parse)
            .with_context(|| format!("no figures in {:?}", self.output))
    }
}

impl Bench {
    pub fn new(weftline: &Path, rounds: usize) -> Result<Self> {
        let weftline = weftline.canonicalize().context("cannot find the binary")?;
        // Beside the binary, since the temporary folder may be memory.
        let folder = tempfile::tempdir_in(weftline.parent().unwrap_or(&weftline))?;
        // SAFETY: the call takes no memory. It makes orphans our children, so we learn their cost.
        unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
        Ok(Self { weftline: weftline.display().to_string(), rounds, folder })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Builds `programs/NAME.c` as `./NAME`. The shell expands `flags`.
    pub fn build(&self, compiler: &str, name: &str, flags: &str) -> Result<()> {
        let source = format!("'{}/programs/{name}.c'", env!("CARGO_MANIFEST_DIR"));
        self.run(&format!(
            "{compiler} -O2 -g -Wall -Wextra -Werror -pthread -o {name} {source} {flags}"
        ))
        .map(drop)
    }

    /// Builds a program against the API.
    pub fn build_recorded(&self, name: &str) -> Result<()> {
        self.build("cc", name, "$(weftline config --cflags --libs)")
    }

    /// Runs a line of shell, in which `weftline` is the binary under test.
    pub fn run(&self, line: &str) -> Result<Cost> {
        let (output, errors) = (self.path("stdout"), self.path("stderr"));
        let folder = Path::new(&self.weftline).parent().unwrap_or(Path::new(".")).display();
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(&self.folder).stdin(Stdio::null());
        shell.env("PATH", format!("{folder}:{}", std::env::var("PATH")?));
        shell.envs(
            ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"].map(|name| (name, "1")),
        );
        shell.stdout(File::create(&output)?).stderr(File::create(&errors)?);
        let began = Instant::now();
        let (status, mut cost) = reap(shell.spawn()?.id() as i32).context("lost the command")?;
        cost.seconds = began.elapsed().as_secs_f64();
        cost.orphans_cpu_seconds =
            std::iter::from_fn(|| reap(-1)).map(|(_, orphan)| orphan.cpu_seconds).sum();
        ensure!(status.success(), "{line}: {status}\n{}", fs::read_to_string(errors)?);
        Ok(Cost { output: fs::read_to_string(output)?, ..cost })
    }

    /// Writes an imagined run of about so many events, with the store's example. Returns how many.
    pub fn generate(&self, trace: &str, ranks: u32, events: u64) -> Result<f64> {
        let generate = "\"$(dirname \"$(command -v weftline)\")/examples/generate\"";
        self.run(&format!("{generate} {trace} {ranks} {events} && sync"))
            .context("build the store's example")?;
        let summary = self.run(&format!("weftline summary --json {trace}"))?.output;
        serde_json::from_str::<serde_json::Value>(&summary)?["events"].as_f64().context("no events")
    }

    /// Records a command into a new spool, `./spool`.
    pub fn record(&self, command: &str) -> Result<Cost> {
        self.record_with("", command)
    }

    /// The same with more flags for `run`.
    pub fn record_with(&self, flags: &str, command: &str) -> Result<Cost> {
        self.run("rm -rf spool")?;
        self.run(&format!("weftline run --no-merge --spool spool {flags} -- {command}"))
    }

    /// Builds `./t.weft` from the spool, and checks that nothing was lost. Returns the cost and
    /// the number of events.
    pub fn merge(&self, threads: usize) -> Result<(Cost, f64)> {
        self.run("rm -f t.weft")?;
        let cost =
            self.run(&format!("RAYON_NUM_THREADS={threads} exec weftline merge spool -o t.weft"))?;
        let summary: Value =
            serde_json::from_str(&self.run("weftline summary --json t.weft")?.output)?;
        let whole = summary["complete"] == true && summary["dropped_events"] == 0;
        ensure!(
            whole && summary["messages"]["unmatched"] == 0,
            "the trace is not whole: {}",
            summary["warnings"]
        );
        let events = summary["events"].as_f64().filter(|&events| events > 0.0);
        Ok((cost, events.context("nothing was recorded")?))
    }

    /// Measures each of `N` things once a round, starting one further on in each round.
    pub fn interleave<T: Default, const N: usize>(
        &self,
        measures: [&dyn Fn() -> Result<T>; N],
    ) -> Result<Vec<[T; N]>> {
        let round = |round: usize| {
            let mut results: [T; N] = std::array::from_fn(|_| T::default());
            for index in (0..N).map(|step| (step + round) % N) {
                results[index] = measures[index]()?;
            }
            Ok(results)
        };
        (0..self.rounds).map(round).collect()
    }
}

fn reap(pid: i32) -> Option<(ExitStatus, Cost)> {
    let mut status = 0;
    // SAFETY: all-zero is a valid `rusage`, and both it and `status` are writable.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(pid, &mut status, 0, &mut usage) > 0).then_some(usage)?
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    let peak_mib = usage.ru_maxrss as f64 / 1024.0;
    Some((ExitStatus::from_raw(status), Cost { cpu_seconds, peak_mib, ..Cost::default() }))
}
