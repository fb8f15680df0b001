//! `weftline doctor`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use weftline_spool::clock::Clock;
use weftline_spool::perf;

use crate::library::Library;
use crate::record::{buffer_places, counters, is_buffer_folder};
use crate::{traces, units};

/// Less room than this is worth a word.
const SCANT: u64 = 256 << 20;

enum Finding {
    Good(String),
    /// What is missing, and how to get it.
    Lacking(String),
    /// Nothing can be recorded.
    Broken(String),
}
use Finding::{Broken, Good, Lacking};

pub fn run() -> Result<ExitCode> {
    let mut findings = vec![
        ("recording", recording().unwrap_or_else(|error| Broken(format!("{error:#}")))),
        ("clock", clock()),
        ("buffers", buffers()),
        ("this folder", folder()),
        ("MPI", mpi()),
        ("C and C++", tool(&["cc", "gcc", "clang"], "the C API", "build-essential")),
        ("Fortran", tool(&["gfortran", "flang", "ifx"], "the Fortran module", "gfortran")),
        ("sampling", sampling()),
        ("browser", browser()),
    ];
    let sources = counters::survey().into_iter();
    findings.extend(sources.map(|(subject, found)| (subject, found.map_or_else(Lacking, Good))));
    let mut out = io::stdout().lock();
    for (subject, finding) in &findings {
        let (mark, text) = match finding {
            Good(text) => ("ok", text),
            Lacking(text) => ("missing", text),
            Broken(text) => ("FAILED", text),
        };
        writeln!(out, "{mark:<8} {subject:<12} {text}")?;
    }
    let broken = findings.iter().any(|(_, finding)| matches!(finding, Broken(_)));
    Ok(if broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Records a real program, the way that `run` does.
fn recording() -> Result<Finding> {
    let (library, us) = (Library::unpack()?.preloaded(), env::current_exe()?);
    let scratch =
        crate::scratch::temporary().context("cannot write the temporary folder; set TMPDIR")?;
    let path = scratch.path().join("test.weft");
    let mut command = Command::new(&us);
    let output =
        command.args(["run", "-o"]).args([&path, &us]).args(["demo-program", "1"]).output()?;
    let said = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
    let whole =
        traces::open(&path).is_ok_and(|trace| trace.run().complete && trace.run().events > 0);
    ensure!(whole, "a test program was not recorded: {said}");
    Ok(Good(format!("a test program was recorded through {}", library.display())))
}

fn clock() -> Finding {
    match Clock::choose() {
        Clock::Cycles => Good("the processor's cycle counter".into()),
        Clock::Monotonic => Lacking(
            "no steady cycle counter, so the slower CLOCK_MONOTONIC is used; unset WEFTLINE_CLOCK, \
             or give the virtual machine an invariant TSC"
                .into(),
        ),
    }
}

fn sampling() -> Finding {
    match perf::sampling_event() {
        Some(event) => Good(format!("the perf event {}", event.name)),
        None => Lacking(
            "perf events are forbidden, so only --sample takes samples, with a timer that slows system calls; set \
             kernel.perf_event_paranoid to 2 or less, or let the container call perf_event_open"
                .into(),
        ),
    }
}

/// The free bytes of a folder that can be written.
fn room(folder: &Path) -> Option<u64> {
    tempfile::tempfile_in(folder).ok()?;
    rustix::fs::statvfs(folder).ok().map(|it| it.f_bavail.saturating_mul(it.f_frsize))
}

fn buffers() -> Finding {
    let advice = "set WEFTLINE_BUFFER_DIR to a node-local folder";
    let Some((place, room)) =
        buffer_places().into_iter().find_map(|place| room(&place).map(|room| (place, room)))
    else {
        return Broken(format!(
            "neither /dev/shm nor the temporary folder can be written; {advice}"
        ));
    };
    let mut text = format!("{} has {} free", place.display(), units::size(room));
    let entries = fs::read_dir(&place).into_iter().flatten().flatten();
    let held: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| is_buffer_folder(path)).collect();
    if let Some(example) = held.first() {
        let runs = units::counted(held.len() as u64, "run holds", "runs hold");
        text += &format!(
            "; {runs} buffers there, such as {} (`weftline recover` frees a killed run's)",
            example.display()
        );
    }
    if room < SCANT {
        Lacking(format!("{text}; a thread may need 8 MiB, so {advice}"))
    } else {
        Good(text)
    }
}

fn folder() -> Finding {
    let advice = "give `run` another with -o and --spool";
    match room(Path::new(".")) {
        None => Lacking(format!("it cannot be written; {advice}")),
        Some(room) if room < SCANT => Lacking(format!("only {} free; {advice}", units::size(room))),
        Some(room) => Good(format!("{} free for spools and traces", units::size(room))),
    }
}

fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

fn mpi() -> Finding {
    let names = ["mpiexec", "mpirun", "mpiexec.mpich", "mpiexec.openmpi", "mpiexec.hydra"];
    let mut families = BTreeSet::new();
    for launcher in names.into_iter().filter_map(on_path) {
        let Ok(output) = Command::new(&launcher).arg("--version").output() else { continue };
        let text = String::from_utf8_lossy(&output.stdout);
        let is_version = |word: &&str| word.starts_with(|letter: char| letter.is_ascii_digit());
        let version = text.split_whitespace().find(is_version).unwrap_or_default();
        families.insert(if text.contains("HYDRA") {
            format!("MPICH {version}")
        } else if text.contains("Open MPI") || text.contains("OpenRTE") {
            format!("Open MPI {version}")
        } else {
            format!("{} (recorded if its ABI is MPICH's or Open MPI's)", launcher.display())
        });
    }
    if families.is_empty() {
        return Lacking(
            "no mpiexec on the PATH; load your site's MPI module, or `apt install mpich` or \
             `openmpi-bin` (the API and `demo` need none)"
                .into(),
        );
    }
    Good(Vec::from_iter(families).join(", "))
}

fn tool(names: &[&str], purpose: &str, package: &str) -> Finding {
    match names.iter().find_map(|name| on_path(name)) {
        Some(path) => Good(format!("{} can build against {purpose}", path.display())),
        None => {
            Lacking(format!("no compiler, which only {purpose} needs; `apt install {package}`"))
        }
    }
}

fn browser() -> Finding {
    let display =
        ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(|name| env::var_os(name).is_some());
    if env::var_os("BROWSER").is_some() || (display && on_path("xdg-open").is_some()) {
        Good("`view` opens it".into())
    } else {
        Lacking("none to open here; `view` prints a URL, and `ssh -L PORT:127.0.0.1:PORT` brings it to yours".into())
    }
}
