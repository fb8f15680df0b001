//! Looks for programs that a static or a Go program has started without the recorder.
//!
//! The recorder names such a program as it starts, but only if that goes through the C library.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use procfs::process::{MMapPath, Process};
use weftline_preload::contents;
use weftline_spool::buffer::FOLDER_VARIABLE;
use weftline_spool::gaps::{Gap, Gaps};

use super::buffers::is_buffer_folder;
use super::orphans::Orphans;

/// The time between two looks once such a parent has been seen, and the most before that.
const PERIODS: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));
/// A look is followed by at least so many times the processor time that it took.
const THRIFT: u32 = 100;

/// A device and an inode.
type FileId = (u64, u64);

pub struct Strays<'a> {
    gaps: &'a Gaps,
    orphans: &'a Orphans,
    /// For each program so far, whether it starts others out of the recorder's sight.
    is_blind: HashMap<FileId, bool>,
    /// The processes that need no second look while they run that program.
    examined: HashSet<(i32, FileId)>,
    began: Instant,
    next: Instant,
}

impl<'a> Strays<'a> {
    pub fn new(gaps: &'a Gaps, orphans: &'a Orphans) -> Self {
        let now = Instant::now();
        Self {
            gaps,
            orphans,
            is_blind: HashMap::new(),
            examined: HashSet::new(),
            began: now,
            next: now,
        }
    }

    /// Looks if that is due, and returns the time until it is again.
    pub fn look(&mut self) -> Duration {
        let now = Instant::now();
        if now >= self.next {
            let (ran_before, known) = (processor_time(), self.is_blind.len());
            let earlier = std::mem::take(&mut self.examined);
            // `/proc` may belong to an outer PID namespace, whose ids are not ours.
            if Process::myself().is_ok_and(|us| us.pid as u32 == std::process::id()) {
                let mut rest = Vec::from_iter(self.orphans.ids().map(|pid| (pid, None)));
                while let Some((pid, blind_parent)) = rest.pop() {
                    self.visit(pid, blind_parent, &earlier, &mut rest);
                }
            }
            let period = match self.is_blind.values().any(|&it| it) {
                true => PERIODS.0,
                false => (self.began.elapsed() / 4).clamp(PERIODS.0, PERIODS.1),
            };
            // What it costs to read a new program does not come again.
            let cost = (processor_time() - ran_before) * u32::from(self.is_blind.len() == known);
            self.next = now + period.max(cost * THRIFT);
        }
        self.next.saturating_duration_since(Instant::now())
    }

    fn visit(
        &mut self,
        pid: i32,
        blind_parent: Option<FileId>,
        earlier: &HashSet<(i32, FileId)>,
        rest: &mut Vec<(i32, Option<FileId>)>,
    ) -> Option<()> {
        let (process, file) = (Process::new(pid).ok()?, PathBuf::from(format!("/proc/{pid}/exe")));
        let program = fs::metadata(&file).ok().map(|it| (it.dev(), it.ino()))?;
        // Until its `exec`, a child is a copy of its parent.
        if earlier.contains(&(pid, program))
            || (blind_parent != Some(program)
                && self.examine(&process, &file, blind_parent.is_some()).is_some())
        {
            self.examined.insert((pid, program));
        }
        let is_blind = *self.is_blind.entry(program).or_insert_with(|| contents::is_blind(&file));
        let children = process.tasks().ok()?.flatten().flat_map(|task| task.children()).flatten();
        rest.extend(children.map(|child| (child as i32, is_blind.then_some(program))));
        Some(())
    }

    /// With no blind parent in sight, the recorder may have named it already. Or else that parent has
    /// ended, or has become this program. `None` if it is too early to tell.
    fn examine(&self, process: &Process, file: &Path, has_blind_parent: bool) -> Option<()> {
        // It is 0 until the kernel has laid out the new environment, and once the process has ended.
        let image = || process.stat().ok().map(|it| it.startstack).filter(|&start| start != 0);
        let before = process.stat().ok().filter(|it| it.startcode > 1)?.startstack;
        let variables = process.environ().ok()?;
        let preloads = variables.get(OsStr::new("LD_PRELOAD")).map(|it| it.to_string_lossy());
        let names_library = preloads.is_some_and(|it| it.contains("/libweftline.so"));
        let names_buffers = variables.contains_key(OsStr::new(FOLDER_VARIABLE));
        let is_ours = variables.contains_key(OsStr::new(weftline_preload::OWN_PROCESS_VARIABLE));
        if is_ours || (names_library && names_buffers && !has_blind_parent) {
            return Some(());
        }
        let maps = process.maps().ok()?;
        // A program may write over its environment once it is loaded.
        let mapped = || {
            maps.iter().filter_map(|it| match &it.pathname {
                MMapPath::Path(path) => Some(path),
                _ => None,
            })
        };
        let has_library = names_library || mapped().any(|path| path.ends_with("libweftline.so"));
        let has_buffers =
            names_buffers || mapped().any(|path| path.parent().is_some_and(is_buffer_folder));
        let (gap, name) =
            (contents::gap_at(file, has_library && has_buffers, has_buffers), process.exe().ok()?);
        (image() == Some(before)).then_some(())?;
        let is_work = !contents::is_loaders_tool(name.as_os_str().as_bytes());
        if let Some(gap) = gap.filter(|&gap| {
            is_work && (has_blind_parent || !(self.gaps.has(gap) || self.gaps.has(Gap::Starter)))
        }) {
            self.gaps.note(gap, name.as_os_str().as_bytes());
        }
        Some(())
    }
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
