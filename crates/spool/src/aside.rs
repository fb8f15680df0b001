//! How a process asks its drainer to take the default spool out of the trace's folder.
//!
//! The recorder leaves the spool out of a program's listings. It cannot do that for a program that it
//! is not in, so the spool is set aside before such a program starts.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use crate::buffer::Bell;

/// How long a process waits for the answer. Nobody asks again after one has waited in vain.
const PATIENCE: Duration = Duration::from_secs(2);

/// Makes a spool again, or a folder in it, unless it is there.
pub fn make_folder(path: &Path) -> io::Result<&Path> {
    let made = DirBuilder::new().mode(0o700).create(path);
    made.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) }).map(|()| path)
}

/// The requests, as a host's processes share them. All-zero takes none.
#[repr(C)]
pub struct Aside {
    is_offered: AtomicBool,
    asked: AtomicU64,
    answered: AtomicU64,
    answers: Bell,
}

impl Aside {
    /// Says whether the drainer takes requests.
    pub fn offer(&self, is_offered: bool) {
        self.is_offered.store(is_offered, Release);
        self.answers.ring();
    }

    /// Whether it does.
    pub fn is_offered(&self) -> bool {
        self.is_offered.load(Acquire)
    }

    /// Wakes the drainer with `wake`, and waits for its answer. It allocates nothing.
    pub fn ask(&self, wake: &Bell) {
        let (request, began) = (self.asked.fetch_add(1, Relaxed), Instant::now());
        wake.ring();
        loop {
            let seen = self.answers.count();
            if self.answered.load(Acquire) > request || !self.is_offered() {
                return;
            }
            match PATIENCE.checked_sub(began.elapsed()) {
                Some(rest) => self.answers.wait(seen, rest),
                None => self.offer(false),
            }
        }
    }

    /// Calls `serve` if anyone waits. It returns whether they have their answer.
    pub fn answer(&self, serve: impl FnOnce() -> bool) {
        let asked = self.asked.load(Relaxed);
        if asked > self.answered.load(Relaxed) && self.is_offered() && serve() {
            self.answered.store(asked, Release);
            self.answers.ring();
        }
    }
}
