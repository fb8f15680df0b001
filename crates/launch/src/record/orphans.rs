//! Finds the command's descendants that outlive it.
//!
//! This process becomes a subreaper, so the kernel makes each of them its child, whatever program
//! it runs and whatever session it is in.

use std::collections::BTreeSet;
use std::fs;

pub struct Orphans {
    /// The children that are not the command's, such as the drainer.
    others: Vec<i32>,
}

impl Orphans {
    /// Call it before the command starts.
    pub fn adopt() -> Self {
        // SAFETY: the call takes no memory.
        unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) };
        Self { others: children() }
    }

    /// Those that are not yet reaped, and the command while it runs.
    pub fn ids(&self) -> impl Iterator<Item = i32> {
        children().into_iter().filter(|pid| !self.others.contains(pid))
    }

    /// The programs of those that are not yet reaped.
    pub fn names(&self) -> BTreeSet<String> {
        let name = |pid| fs::read(format!("/proc/{pid}/comm")).unwrap_or_default();
        self.ids().map(|pid| String::from_utf8_lossy(&name(pid)).trim_end().to_owned()).collect()
    }
}

/// The ids are those of `/proc`, which may belong to an outer PID namespace.
fn children() -> Vec<i32> {
    if let Ok(list) = fs::read_to_string("/proc/thread-self/children") {
        return list.split_whitespace().flat_map(str::parse).collect();
    }
    // Not every kernel has that file.
    let us = procfs::process::Process::myself().map_or(-1, |us| us.pid);
    let all = procfs::process::all_processes().into_iter().flatten().flatten();
    all.flat_map(|process| process.stat()).filter(|it| it.ppid == us).map(|it| it.pid).collect()
}
