//! Builds real programs with `weftline cc`, samples them, and compares their blame with the shares
//! that follow from their units of work.

mod access;
mod builds;
mod commands;
mod guest;
#[allow(dead_code)]
#[path = "../mpi/installation.rs"]
mod installation;
mod parallel;
mod shares;
#[path = "../support/mod.rs"]
mod support;
mod weights;

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use support::{Sandbox, list, number, on_path, program, skip, succeed, text};

/// A folder, and the turn to use the cores.
struct Lab(Sandbox, #[allow(dead_code)] MutexGuard<'static, ()>);

fn source(name: &str) -> String {
    program(&format!("blame/{name}")).to_str().unwrap().into()
}

impl Lab {
    /// `None`, aloud, if a tool is missing.
    fn with(tools: &[&str]) -> Option<Self> {
        static TURN: Mutex<()> = Mutex::new(());
        if let Some(missing) = tools.iter().find(|tool| !on_path(tool)) {
            skip(&format!("{missing} is not installed"));
            return None;
        }
        Some(Self(Sandbox::new(), TURN.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn weftline(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.weftline(arguments);
        command.env("XDG_CACHE_HOME", self.0.path("cache"));
        command
    }

    /// Compiles with no warning.
    #[track_caller]
    fn cc(&self, command: &[&str]) {
        assert_eq!(text(&succeed(self.weftline(&["cc"]).args(command)).stderr), "");
    }

    fn run(&self, command: &[&str]) -> Command {
        let mut run = self.weftline(&["run", "--sample", "-o", "t.weft", "--"]);
        run.args(command);
        run
    }

    #[track_caller]
    fn blame(&self, flags: &[&str]) -> Value {
        let output = succeed(self.weftline(&["blame", "t.weft", "--json"]).args(flags));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    fn sample(&self, command: &[&str]) -> Value {
        succeed(&mut self.run(command));
        self.blame(&[])
    }
}

/// `name` is `CONTEXT NAME`.
#[track_caller]
fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    let full = |it: &Value| {
        format!("{} {}", it["context"].as_str().unwrap(), it["name"].as_str().unwrap())
    };
    let rows = list(&report["variables"]);
    let found = rows.iter().find(|it| full(it) == name);
    found.unwrap_or_else(|| panic!("no {name} among {:?}", Vec::from_iter(rows.iter().map(full))))
}

#[track_caller]
fn assert_near(share: &Value, expected: f64, what: &str) {
    let share = share.as_f64().unwrap();
    println!("{what}: {:+.1} points", 100.0 * (share - expected));
    assert!((share - expected).abs() <= 0.03, "{what} has {share}, and not {expected}");
}

/// The share of the samples that the program's own work has. Loading its libraries takes the rest,
/// which is 1 to 10% of a short rank, depending on the machine.
fn own_share(report: &Value) -> f64 {
    let share = 1.0 - number(&report["outside_samples"]) as f64 / number(&report["samples"]) as f64;
    assert!(share > 0.75, "only {share} of the samples are the program's");
    share
}

/// Each row has so many of `all` units, within 3 points, and few samples reach none.
#[track_caller]
fn assert_shares(report: &Value, all: u32, rows: &[(&str, u32)]) {
    for &(name, units) in rows {
        let expected = own_share(report) * f64::from(units) / f64::from(all);
        assert_near(&row(report, name)["blame"], expected, name);
    }
    assert!(20 * number(&report["unattributed_samples"]) <= number(&report["samples"]));
    assert_eq!(list(&report["notes"]), &[] as &[Value]);
}

/// The samples with a function in their stacks.
fn inclusive(report: &Value, name: &str) -> u64 {
    let found = list(&report["functions"]).iter().find(|it| it["name"] == name);
    found.map_or(0, |it| number(&it["inclusive"]))
}
