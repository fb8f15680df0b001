//! Records plain pthreads, their waits, and PerfStubs' timers.

mod perfstubs;
mod pthreads;
mod python;
mod samples;
#[path = "../support/mod.rs"]
mod support;
mod waits;

use support::{Sandbox, program, succeed};

/// A folder in which `./app` is this program, with nothing of ours linked in.
fn built(compiler: &str, name: &str, flags: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(compiler);
    command.args(["-g", "-O1", "-Wall", "-Wextra", "-Werror", "-pthread", "-o", "app"]);
    succeed(command.args(flags).arg(program("threads").join(name)));
    sandbox
}
