//! Records programs that use the API, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod aside;
mod commands;
mod gaps;
mod guest;
mod installation;
mod lifecycle;
mod loading;
mod manual;
mod memory;
mod outputs;
mod panics;
mod process;
mod ranks;
mod recovery;
mod signals;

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

/// Runs a script with mounts of its own, and returns its stderr. `$0` is `weftline`.
fn in_namespace(sandbox: &Sandbox, script: &str) -> Option<String> {
    let shell = |script: &str| {
        let mut command = sandbox.command("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", script, support::WEFTLINE]);
        command
    };
    if !shell("mount -t tmpfs none .").output().is_ok_and(|output| output.status.success()) {
        support::skip("this machine allows no mount namespace");
        return None;
    }
    Some(support::text(&support::succeed(&mut shell(script)).stderr))
}

/// Starts the scenario `halves`, and returns when its first half is done.
fn first_half(sandbox: &Sandbox, command: &mut Command) -> Child {
    let child = command.spawn().unwrap();
    support::wait_until(|| sandbox.path("ready").exists());
    child
}
