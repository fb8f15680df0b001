//! Runs the real `weftline` on real programs, in a folder of the test's own.

// Each test binary uses its own part of this.
#![allow(dead_code)]

mod skip;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;
#[allow(unused_imports)]
pub use skip::skip;

pub const WEFTLINE: &str = env!("CARGO_BIN_EXE_weftline");

pub fn on_path(name: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .any(|folder| folder.join(name).is_file())
}

/// Where `scripts/install-tools` puts conda-forge's packages.
pub fn tools() -> PathBuf {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = set("XDG_CACHE_HOME").or_else(|| Some(set("HOME")?.join(".cache")));
    set("WEFTLINE_TOOLS").unwrap_or(cache.unwrap_or_default().join("weftline/tools"))
}

/// A file under `tests/programs`.
pub fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name)
}

/// The number of the one line of a program that holds `text`.
pub fn line_of(name: &str, text: &str) -> u64 {
    let source = std::fs::read_to_string(program(name)).unwrap();
    let lines: Vec<_> = (1..).zip(source.lines()).filter(|(_, line)| line.contains(text)).collect();
    assert_eq!(lines.len(), 1, "{text:?} in {name}");
    lines[0].0
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// One key of each frame of a span's call path, the innermost first.
#[track_caller]
pub fn frames<'a>(span: &'a Value, key: &str) -> Vec<&'a Value> {
    list(&span["stack"]).iter().map(|frame| &frame[key]).collect()
}

pub fn length(span: &Value) -> u64 {
    number(&span["end_ns"]) - number(&span["start_ns"])
}

/// Runs a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}{}",
        output.status,
        text(&output.stdout),
        text(&output.stderr)
    );
    output
}

/// Waits for what must happen soon.
#[track_caller]
pub fn wait_until(mut happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !happened() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A negative `pid` is a process group.
pub fn signal(pid: i64, signal: i32) {
    // SAFETY: the call takes no memory.
    assert_eq!(unsafe { libc::kill(pid as libc::pid_t, signal) }, 0);
}

/// The drainer that a `run` started.
pub fn drainer_of(run: &Child) -> i64 {
    let children = std::fs::read_dir("/proc").unwrap().filter_map(|entry| {
        let pid: u32 = entry.ok()?.file_name().to_str()?.parse().ok()?;
        let line = text(&std::fs::read(format!("/proc/{pid}/cmdline")).ok()?);
        let parent = weftline_spool::process::Status::of(pid)?.parent;
        (parent == run.id() && line.contains("\0drain\0")).then_some(pid)
    });
    children.last().unwrap().into()
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names in the folder, in order.
    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A command that runs here, and keeps Weftline's files out of the user's home.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("XDG_DATA_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    pub fn weftline(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(WEFTLINE);
        command.args(arguments);
        command
    }

    /// What `weftline config --cflags --libs` says.
    pub fn api_flags(&self) -> Vec<String> {
        let flags = succeed(&mut self.weftline(&["config", "--cflags", "--libs"])).stdout;
        text(&flags).split_whitespace().map(str::to_owned).collect()
    }

    /// Builds a file under `tests/programs` against the API, as `./app`.
    pub fn build(&self, compiler: &str, name: &str, flags: &[&str]) {
        let mut command = self.command(compiler);
        command.args(["-g", "-O1", "-Wall", "-Wextra", "-Werror", "-pthread", "-o", "app"]);
        succeed(command.args(flags).arg(program(name)).args(self.api_flags()));
    }

    /// Records a command that must succeed, into `t.weft`.
    #[track_caller]
    pub fn record(&self, command: &[&str]) -> Recorded {
        succeed(self.weftline(&["run", "-o", "t.weft", "--"]).args(command));
        self.open("t.weft")
    }

    #[track_caller]
    pub fn summary(&self, arguments: &[&str]) -> Value {
        serde_json::from_slice(
            &succeed(self.weftline(&["summary", "--json"]).args(arguments)).stdout,
        )
        .unwrap()
    }

    #[track_caller]
    pub fn dump(&self, arguments: &[&str]) -> Vec<Value> {
        let lines = text(&succeed(self.weftline(&["dump"]).args(arguments)).stdout);
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn open(&self, trace: &str) -> Recorded {
        let all = self.dump(&[trace]);
        let is_system = |line: &&Value| line["type"] == "region" && line["category"] == "system";
        let names = Vec::from_iter(all.iter().filter(is_system).map(|line| line["name"].clone()));
        let (waits, lines) = all.into_iter().partition(|line| names.contains(&line["name"]));
        Recorded { summary: self.summary(&[trace]), lines, waits }
    }
}

/// What `summary --json` and `dump` say of a trace.
pub struct Recorded {
    pub summary: Value,
    pub lines: Vec<Value>,
    /// The lines about the C library's waits and I/O, which any program has in numbers that vary.
    pub waits: Vec<Value>,
}

impl Recorded {
    /// With those among its lines.
    pub fn with_waits(mut self) -> Self {
        self.lines.append(&mut self.waits);
        self
    }

    /// The dump's lines of one type.
    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.lines.iter().filter(|line| line["type"] == kind).collect()
    }

    /// The dump's lines of one type and name.
    pub fn named(&self, kind: &str, name: &str) -> Vec<&Value> {
        self.all(kind).into_iter().filter(|line| line["name"] == name).collect()
    }

    pub fn calls(&self, name: &str) -> u64 {
        calls(&self.summary, name)
    }
}

/// A summary's row for a region, or null.
pub fn region<'a>(summary: &'a Value, name: &str) -> &'a Value {
    summary["regions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name)
        .unwrap_or(&Value::Null)
}

pub fn calls(summary: &Value, name: &str) -> u64 {
    region(summary, name)["calls"].as_u64().unwrap_or(0)
}

pub fn warns(summary: &Value, words: &str) -> bool {
    summary["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .any(|warning| warning.as_str().unwrap().contains(words))
}

/// The path of a file in the folder `shared` beside the checkout. Without it, the test is skipped.
pub fn shared(name: &str) -> Option<String> {
    let path = format!("{}/../../../shared/{name}", env!("CARGO_MANIFEST_DIR"));
    if !Path::new(&path).exists() {
        skip(&format!("{path} is missing"));
        return None;
    }
    Some(path)
}
