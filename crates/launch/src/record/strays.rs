//! Looks for programs that a static or a Go program has started without the recorder.
//!
//! The recorder names such a program as it starts, but only if that goes through the C library.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use procfs::process::{MMapPath, Process};
use weftline_preload::contents;
use weftline_spool::buffer::FOLDER_VARIABLE;
use weftline_spool::gaps::Gaps;

use super::buffers::is_buffer_folder;

/// The time between two looks once such a parent has been seen, and the most before that.
const PERIODS: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));
/// A look is followed by at least so many times its own length.
const THRIFT: u32 = 200;

/// A device and an inode.
type FileId = (u64, u64);

pub struct Strays<'a> {
    gaps: &'a Gaps,
    command: i32,
    /// For each program so far, whether it starts others out of the recorder's sight.
    is_blind: HashMap<FileId, bool>,
    began: Instant,
    next: Instant,
}

impl<'a> Strays<'a> {
    pub fn new(gaps: &'a Gaps, command: u32) -> Self {
        let now = Instant::now();
        Self { gaps, command: command as i32, is_blind: HashMap::new(), began: now, next: now }
    }

    /// Looks if that is due, and returns the time until it is again.
    pub fn look(&mut self) -> Duration {
        let now = Instant::now();
        if now >= self.next {
            // `/proc` may belong to an outer PID namespace, whose ids are not ours.
            if Process::myself().is_ok_and(|us| us.pid as u32 == std::process::id()) {
                let mut rest = vec![(self.command, None)];
                while let Some((pid, blind_parent)) = rest.pop() {
                    self.visit(pid, blind_parent, &mut rest);
                }
            }
            let period = match self.is_blind.values().any(|&it| it) {
                true => PERIODS.0,
                false => (self.began.elapsed() / 4).clamp(PERIODS.0, PERIODS.1),
            };
            self.next = now + period.max(now.elapsed().min(PERIODS.1 / 20) * THRIFT);
        }
        self.next.saturating_duration_since(Instant::now())
    }

    fn visit(
        &mut self,
        pid: i32,
        blind_parent: Option<FileId>,
        rest: &mut Vec<(i32, Option<FileId>)>,
    ) -> Option<()> {
        let (process, file) = (Process::new(pid).ok()?, PathBuf::from(format!("/proc/{pid}/exe")));
        let program = fs::metadata(&file).ok().map(|it| (it.dev(), it.ino()))?;
        // Until its `exec`, a child is a copy of its parent.
        if blind_parent.is_some_and(|parent| parent != program) {
            self.examine(&process, &file);
        }
        let is_blind = *self.is_blind.entry(program).or_insert_with(|| contents::is_blind(&file));
        let children = process.tasks().ok()?.flatten().flat_map(|task| task.children()).flatten();
        rest.extend(children.map(|child| (child as i32, is_blind.then_some(program))));
        Some(())
    }

    fn examine(&self, process: &Process, file: &std::path::Path) -> Option<()> {
        // It is 0 until the kernel has laid out the new environment, and once the process has ended.
        let image = || process.stat().ok().map(|it| it.startstack).filter(|&start| start != 0);
        let before = process.stat().ok().filter(|it| it.startcode > 1)?.startstack;
        let (variables, maps) = (process.environ().ok()?, process.maps().ok()?);
        // A program may write over its environment once it is loaded.
        let mapped = || {
            maps.iter().filter_map(|it| match &it.pathname {
                MMapPath::Path(path) => Some(path),
                _ => None,
            })
        };
        let preloads = variables.get(OsStr::new("LD_PRELOAD")).map(|it| it.to_string_lossy());
        let has_library = preloads.is_some_and(|it| it.contains("/libweftline.so"))
            || mapped().any(|path| path.ends_with("libweftline.so"));
        let has_buffers = variables.contains_key(OsStr::new(FOLDER_VARIABLE))
            || mapped().any(|path| path.parent().is_some_and(is_buffer_folder));
        let gap = contents::gap_at(file, has_library && has_buffers, has_buffers)?;
        let name = process.exe().ok()?;
        let is_ours = variables.contains_key(OsStr::new(weftline_preload::OWN_PROCESS_VARIABLE));
        (image() == Some(before) && !is_ours)
            .then(|| self.gaps.note(gap, name.as_os_str().as_bytes()))
    }
}
