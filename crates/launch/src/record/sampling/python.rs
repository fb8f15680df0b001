//! Reads the Python frames of another process's thread while it runs.

use std::fs::File;
use std::os::unix::fs::FileExt;

use weftline_preload::stacks::python::{Frame, Layout, Memory, Reader};

/// How often frames that change under the reader are tried.
const ATTEMPTS: usize = 3;

pub struct Python {
    /// Where the process describes its interpreter.
    address: u64,
    /// `None` until it is needed, and then `None` within if the memory may not be read.
    opened: Option<Option<(Remote, Layout)>>,
    reader: Reader,
}

/// Unlike `process_vm_readv`, this file is not closed to us by a container's filter.
struct Remote(File);

impl Memory for Remote {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Option<()> {
        self.0.read_exact_at(bytes, address).ok()
    }
}

impl Python {
    pub fn new(address: u64) -> Self {
        Self { address, opened: None, reader: Reader::default() }
    }

    /// `None` if the thread is none of Python's, or cannot be read at all. `Some(None)` if it could not be
    /// read this time. `state` remembers its `PyThreadState`.
    pub fn frames(&mut self, tid: u32, state: &mut u64) -> Option<Option<Vec<Frame>>> {
        let open = || {
            let mut memory = Remote(File::open(format!("/proc/{tid}/mem")).ok()?);
            Layout::at(&mut memory, self.address).map(|layout| (memory, layout))
        };
        let (memory, layout) = self.opened.get_or_insert_with(open).as_mut()?;
        if *state == 0 || !layout.is_state_of(memory, *state, tid) {
            let found = layout.thread_state(memory, tid);
            // A thread that was Python's has ended since its sample.
            let was_pythons = std::mem::replace(state, found.unwrap_or(0)) != 0;
            if found.is_none() {
                return was_pythons.then_some(None);
            }
        }
        Some((0..ATTEMPTS).find_map(|_| self.reader.frames(layout, memory, *state)))
    }
}
