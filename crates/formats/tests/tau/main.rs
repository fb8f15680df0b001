//! TAU's profiles, read and written.

mod reading;
mod samples;
#[path = "../support/mod.rs"]
mod support;
mod writing;

use std::fs;

use tempfile::TempDir;
use weftline_analysis::Summary;

/// A file's text, from its rows of timers and of user events.
fn sheet(metric: &str, metadata: &[(&str, &str)], timers: &[&str], events: &[&str]) -> String {
    let pair = |(name, value): &(&str, &str)| {
        format!("<attribute><name>{name}</name><value>{value}</value></attribute>")
    };
    let metadata = String::from_iter(metadata.iter().map(pair));
    let mut lines = vec![
        format!("{} templated_functions_MULTI_{metric}", timers.len()),
        format!("# Name Calls Subrs Excl Incl ProfileCalls # <metadata>{metadata}</metadata>"),
    ];
    lines.extend(timers.iter().chain(&["0 aggregates"]).map(|&row| row.to_owned()));
    if !events.is_empty() {
        lines.push(format!(
            "{} userevents\n# eventname numevents max min mean sumsqr",
            events.len()
        ));
        lines.extend(events.iter().map(|&row| row.to_owned()));
    }
    lines.join("\n") + "\n"
}

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

/// Each region's name, calls, and exclusive and inclusive nanoseconds, by name.
fn regions(summary: &Summary) -> Vec<(&str, u64, u64, u64)> {
    let rows = summary
        .regions
        .iter()
        .map(|it| (&*it.name, it.calls.unwrap(), it.exclusive_ns, it.inclusive_ns));
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    rows
}
