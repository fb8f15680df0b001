//! The locks that threads waited for, and the files that they read and wrote.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::{ResourceKind, ResourceUse};
use weftline_store::{Result, Trace};

use crate::Selection;

/// A file, over all processes.
#[derive(Clone, Debug, Serialize)]
pub struct FileRow {
    /// Its path. The row with an empty one has the small files that were not told apart.
    pub path: String,
    /// The bytes that were read.
    pub read_bytes: u64,
    /// The bytes that were written.
    pub written_bytes: u64,
    /// How many calls that took.
    pub calls: u64,
    /// And how long.
    pub ns: u64,
}

/// Something that a process's threads waited for.
#[derive(Clone, Debug, Serialize)]
pub struct LockRow {
    /// The process's number.
    pub process: u32,
    /// A lock, a condition variable, a futex, a semaphore or a barrier.
    pub kind: ResourceKind,
    /// That of its global variable, or else its address. The row with an empty one has the rest.
    pub name: String,
    /// How often a thread waited for it.
    pub waits: u64,
    /// And how long.
    pub ns: u64,
}

/// The costliest first. Each is `None` where the trace cannot tell: it has totals only for a whole
/// run that was recorded with its events.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Resources {
    /// The files.
    pub files: Option<Vec<FileRow>>,
    /// The locks and the like.
    pub locks: Option<Vec<LockRow>>,
}

impl Resources {
    pub(crate) fn of(trace: &Trace, selection: &Selection) -> Result<Self> {
        if !trace.run().has_resources || !selection.has_all_time() {
            return Ok(Self::default());
        }
        let (mut files, mut locks) = (BTreeMap::<&str, ResourceUse>::new(), Vec::new());
        for row in trace.resources()?.iter().filter(|it| selection.has_process(it.process)) {
            let ResourceUse { kind, calls: waits, ns, .. } = *row;
            let process = trace.processes()?[row.process.index()].number;
            match kind {
                ResourceKind::File => files.entry(&row.name).or_default().add(row),
                _ => locks.push(LockRow { process, kind, name: row.name.clone(), waits, ns }),
            }
        }
        let row = |(path, ResourceUse { read_bytes, written_bytes, calls, ns, .. }): (&str, _)| {
            FileRow { path: path.into(), read_bytes, written_bytes, calls, ns }
        };
        let mut files = Vec::from_iter(files.into_iter().map(row));
        files.sort_by_key(|row| Reverse(row.ns));
        locks.sort_by_key(|row| Reverse(row.ns));
        Ok(Self { files: Some(files), locks: Some(locks) })
    }
}
