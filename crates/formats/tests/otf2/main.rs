//! Reading and writing OTF2, against libotf2.

mod damage;
mod printed;
mod reading;
#[path = "../support/mod.rs"]
mod support;
mod writing;

use std::path::PathBuf;

use tempfile::TempDir;
use weftline_model::{Link, Point, Sync, Task};
use weftline_store::{ALL_TIME, Trace};

/// One of `archives.py`, as libotf2 wrote it.
struct Archive(TempDir);

impl Archive {
    fn new(name: &str) -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let mut python = support::python("otf2/archives.py")?;
        support::stdout(python.env("PYTHONDONTWRITEBYTECODE", "1").arg(name).arg(folder.path()));
        Some(Self(folder))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Opens it, and checks its counts against `otf2-print`.
    fn open(&self) -> Trace {
        let trace = support::open(self.0.path()).unwrap();
        printed::check_counts(&self.path("run.otf2"), &trace);
        trace
    }
}

/// A process's number and a time.
fn moment(trace: &Trace, point: Point) -> (u32, u64) {
    let process = trace.tracks().unwrap()[point.track.index()].process;
    (trace.processes().unwrap()[process.index()].number, point.time)
}

/// By size, and then by time.
fn links(trace: &Trace) -> Vec<Link> {
    let mut links = Vec::new();
    trace
        .scan_links(ALL_TIME, |link| {
            links.push(link);
            Ok(())
        })
        .unwrap();
    links.sort_by_key(|link| (link.bytes, link.interval()));
    links
}

/// By the size of the first member's part.
fn syncs(trace: &Trace) -> Vec<Sync> {
    let mut syncs = Vec::new();
    trace
        .scan_syncs(ALL_TIME, |sync| {
            syncs.push(sync);
            Ok(())
        })
        .unwrap();
    syncs.sort_by_key(|sync| (sync.members[0].sent, sync.members[0].track, sync.interval()));
    syncs
}

fn tasks(trace: &Trace) -> Vec<Task> {
    let mut tasks = Vec::new();
    trace
        .scan_tasks(|task| {
            tasks.push(task);
            Ok(())
        })
        .unwrap();
    tasks
}

fn task_name<'a>(trace: &'a Trace, task: &Task) -> &'a str {
    &trace.regions().unwrap()[trace.labels().unwrap()[task.label.index()].region.index()].name
}
