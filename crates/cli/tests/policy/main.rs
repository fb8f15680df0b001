//! Policies and tuning sessions, from C and C++.

mod events;
mod examples;
mod files;
mod sessions;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use support::{Sandbox, list, succeed, text};

/// The ways to run a program.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Bare,
    Traced,
    Profiled,
}

const WAYS: [Way; 3] = [Way::Bare, Way::Traced, Way::Profiled];

impl Way {
    fn command(self, sandbox: &Sandbox, app: &Path, arguments: &[&str]) -> Command {
        let mut command = match self {
            Self::Bare => sandbox.command("env"),
            Self::Traced => sandbox.weftline(&["run", "-o", "t.weft", "--"]),
            Self::Profiled => sandbox.weftline(&["run", "--profile", "-o", "t.weft", "--"]),
        };
        command.arg(app).args(arguments);
        command
    }

    /// What the program printed, and what was said on the standard error, in single spaces.
    #[track_caller]
    fn run(self, sandbox: &Sandbox, app: &Path, arguments: &[&str]) -> (String, String) {
        let output = succeed(&mut self.command(sandbox, app, arguments));
        let spaced = |bytes: &[u8]| text(bytes).split_whitespace().collect::<Vec<_>>().join(" ");
        (spaced(&output.stdout), spaced(&output.stderr))
    }
}

/// The summary's row of the one session with this name and context.
#[track_caller]
fn session<'a>(summary: &'a Value, name: &str, context: &str) -> &'a Value {
    let mut rows = list(&summary["tuning"]).iter();
    rows.find(|row| row["name"] == name && row["context"] == context).unwrap()
}
