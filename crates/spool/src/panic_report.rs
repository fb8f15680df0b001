//! How a recorded process tells the drainer of a panic in our code.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

/// The first panic on a host. It lies in shared memory, and all-zero is none.
#[repr(C)]
pub struct PanicReport {
    pid: AtomicU32,
    /// Where it was, and its message, padded with zeros.
    text: [AtomicU8; Self::MAX_TEXT],
}

impl PanicReport {
    /// How many bytes of text are kept.
    pub const MAX_TEXT: usize = 256;

    /// Notes a panic, unless there has been one.
    pub fn submit(&self, pid: u32, text: &[u8]) {
        if self.pid.compare_exchange(0, pid, Relaxed, Relaxed).is_ok() {
            self.text.iter().zip(text).for_each(|(slot, &byte)| slot.store(byte, Relaxed));
        }
    }

    /// What to tell the user, if there has been one.
    pub fn sentence(&self) -> Option<String> {
        let pid = Some(self.pid.load(Relaxed)).filter(|&pid| pid != 0)?;
        let text = self.text.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0);
        let text = String::from_utf8_lossy(&text.collect::<Vec<_>>()).into_owned();
        Some(format!(
            "An internal error in Weftline stopped recording in the process with pid {pid}, and the \
             program went on. Please report this bug: {text}"
        ))
    }
}
