//! Tells a thread's own stack, which lasts as long as the thread, from a coroutine's or a signal
//! handler's, which may be freed. `pthread_getattr_np` would allocate and open a file.

use std::ops::Range;

use crate::sampler::{PAGE, is_readable};

/// A stack pointer that lies further from the top is taken for another stack's.
const MAX_BYTES: usize = 1 << 30;
/// Linux keeps a wider gap than this beneath the main thread's stack.
const MAIN_STRIDE: usize = 64 << 10;

/// What is known of the calling thread's stack. It reaches down from its top to the first page that
/// cannot be read.
pub struct OwnStack {
    /// It holds all these addresses,
    known: Range<usize>,
    /// and none up to this one.
    floor: usize,
    stride: usize,
}

impl OwnStack {
    pub fn new() -> Self {
        // SAFETY: the calls have no preconditions.
        let (top, stride) = unsafe {
            match libc::syscall(libc::SYS_gettid) as u32 == std::process::id() {
                // The kernel puts those bytes above the first frame, and glibc its record of a thread.
                true => (libc::getauxval(libc::AT_RANDOM) as usize & !7, MAIN_STRIDE),
                false => (libc::pthread_self() as usize, PAGE as usize),
            }
        };
        Self { known: top..top, floor: top.saturating_sub(MAX_BYTES), stride }
    }

    /// The part in use, if the stack pointer lies in it.
    pub fn above(&mut self, pointer: usize) -> Option<Range<usize>> {
        (self.floor < pointer && pointer < self.known.end).then_some(())?;
        let mut unknown = (pointer..self.known.start).step_by(self.stride);
        if let Some(hole) = unknown.find(|&it| !is_readable(it as u64)) {
            self.floor = hole;
            return None;
        }
        self.known.start = self.known.start.min(pointer);
        Some(pointer..self.known.end)
    }
}
