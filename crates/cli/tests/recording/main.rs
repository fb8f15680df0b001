//! Records programs that use the API, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod commands;
mod guest;
mod lifecycle;
mod recovery;

use std::process::{Child, Command};

use support::Sandbox;

/// A folder in which `./app` is `scenarios.c`.
fn scenarios() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "api/scenarios.c", &[]);
    sandbox
}

/// `weftline run -o t.weft OPTIONS -- ./app SCENARIO COUNT`.
fn run(sandbox: &Sandbox, options: &[&str], scenario: &str, count: u64) -> Command {
    let mut command = sandbox.weftline(&["run", "-o", "t.weft"]);
    command.args(options).args(["--", "./app", scenario, &count.to_string()]);
    command
}

/// Starts the scenario `halves`, and returns when its first half is done.
fn first_half(sandbox: &Sandbox, command: &mut Command) -> Child {
    let child = command.spawn().unwrap();
    support::wait_until(|| sandbox.path("ready").exists());
    child
}

/// A negative `pid` is a process group.
fn signal(pid: i64, signal: i32) {
    // SAFETY: the call takes no memory.
    assert_eq!(unsafe { libc::kill(pid as libc::pid_t, signal) }, 0);
}

/// The drainer that a `run` started.
fn drainer_of(run: &Child) -> i64 {
    let children = std::fs::read_dir("/proc").unwrap().filter_map(|entry| {
        let pid: u32 = entry.ok()?.file_name().to_str()?.parse().ok()?;
        let line = support::text(&std::fs::read(format!("/proc/{pid}/cmdline")).ok()?);
        let parent = weftline_spool::process::Status::of(pid)?.parent;
        (parent == run.id() && line.contains("\0drain\0")).then_some(pid)
    });
    children.last().unwrap().into()
}
