//! What `/proc` says of a process.

use std::fs::File;
use std::io::Read;

/// The fields of `/proc/PID/stat` that Weftline uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The parent's process id.
    pub parent: u32,
    /// When it started, in the kernel's ticks since boot. It tells reuses of one id apart, and
    /// does not change at `exec`.
    pub started: u64,
    /// Whether it has ended and only waits to be reaped.
    pub ended: bool,
}

/// Tells a process from all others of its host. It does not change at `exec`.
#[derive(Clone, Copy, Default)]
pub struct Identity {
    /// Its id.
    pub pid: u32,
    /// That of its id. Processes in several containers may have one id, and start in the same tick.
    pub namespace: u64,
    /// As in [`Status`].
    pub started: u64,
}

impl Identity {
    /// The calling process's.
    pub fn own() -> Self {
        let started = Status::own().map_or(0, |status| status.started);
        Self { pid: std::process::id(), namespace: crate::launch::namespace("pid"), started }
    }
}

impl Status {
    /// `None` if there is no such process.
    pub fn of(pid: u32) -> Option<Self> {
        Self::read(&format!("/proc/{pid}/stat"))
    }

    /// The calling process's, even where `/proc` knows it by another id.
    pub fn own() -> Option<Self> {
        Self::read("/proc/self/stat")
    }

    fn read(path: &str) -> Option<Self> {
        let mut bytes = [0; 1024];
        let length = File::open(path).ok()?.read(&mut bytes).ok()?;
        let stat = &bytes[..length];
        // The name comes second, in brackets, and may hold anything.
        let after_name = &stat[stat.iter().rposition(|&byte| byte == b')')? + 1..];
        let fields: Vec<&str> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
        Some(Self {
            parent: fields.get(1)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
            ended: matches!(fields[0], "Z" | "X"),
        })
    }
}
