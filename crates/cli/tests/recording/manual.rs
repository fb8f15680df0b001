//! The manual's commands and links.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Sandbox, WEFTLINE, on_path, skip, succeed, text};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(ROOT);
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain(["README.md", "ARCHITECTURE.md"].map(|name| root.join(name)));
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn shell_blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n"))
}

#[test]
fn every_command_and_flag_exists() {
    let (sandbox, mut helps) = (Sandbox::new(), HashMap::new());
    for (path, page) in pages() {
        for line in shell_blocks(&page).flat_map(str::lines) {
            for call in line.split('#').next().unwrap().split("weftline ").skip(1) {
                let mut words = call.split([' ', '[', ']', ')']).filter(|word| !word.is_empty());
                let mut command = vec![words.next().unwrap_or("help").to_owned()];
                if ["cc", "help"].contains(&&*command[0]) || line.starts_with("cargo ") {
                    continue;
                }
                command.extend((command[0] == "x10").then(|| words.next().unwrap().to_owned()));
                let help = helps.entry(command.clone()).or_insert_with(|| {
                    text(&succeed(sandbox.weftline(&["help"]).args(command)).stdout)
                });
                let own = words.take_while(|word| !["--", "|", "&&"].contains(word));
                for flag in own.filter(|word| word.starts_with("--")) {
                    let flag = flag.split('=').next().unwrap();
                    assert!(help.contains(flag), "{flag} in {}: {line}", path.display());
                }
            }
        }
    }
    assert!(helps.len() > 10);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let kept = heading.trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (path, page) in pages() {
        let prose = page.split('`').step_by(2).collect::<String>();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let content = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = content.lines().filter(|line| line.starts_with('#')).map(anchor);
            let is_there =
                target.exists() && (heading.is_empty() || headings.any(|it| it[1..] == *heading));
            assert!(is_there, "{link} in {}", path.display());
        }
    }
}

#[test]
fn the_quick_start_runs_as_it_is_written() {
    if !on_path("mpicc.mpich") {
        return skip("MPICH is not installed");
    }
    let (sandbox, page) =
        (Sandbox::new(), fs::read_to_string(format!("{ROOT}/docs/start.md")).unwrap());
    // The viewer would not end, and has tests of its own.
    let lines =
        shell_blocks(&page).flat_map(str::lines).filter(|line| !line.starts_with("weftline view"));
    let script = format!(
        "mkdir bin; PATH=$PWD/bin:$PATH; ln -s '{WEFTLINE}' bin; ln -s '{ROOT}/examples' .\n\
         for name in mpicc mpiexec; do printf '#!/bin/sh\\nexec %s.mpich \"$@\"' $name >bin/$name; done\n\
         chmod +x bin/mpi*\n{}",
        lines.collect::<Vec<_>>().join("\n")
    );
    let printed = text(&succeed(sandbox.command("bash").args(["-ec", &script])).stdout);
    // The example gives rank 1 three times the others' work.
    assert!(printed.to_lowercase().contains("rank 1"), "{printed}");
    assert_eq!(sandbox.summary(&["after.weft"])["processes"], 4);
}
