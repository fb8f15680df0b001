//! How long threads have run, and have waited for a processor, as the kernel's scheduler counts it.
//! Nothing here allocates.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;

fn open(path: std::fmt::Arguments) -> Option<File> {
    let mut bytes = [0; 64];
    let mut rest = &mut bytes[..];
    rest.write_fmt(path).ok()?;
    let unused = rest.len();
    File::open(OsStr::from_bytes(&bytes[..bytes.len() - unused])).ok()
}

/// What has been counted for a thread.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// The nanoseconds for which it has run.
    pub running: u64,
    /// Those for which it was ready but had no processor.
    pub ready: u64,
    /// How often it has got a processor.
    pub switches: u64,
}

/// A thread's file, which is cheaper to read again than to open.
pub struct Kept(File);

impl Kept {
    /// That of a process's first thread.
    pub fn open(pid: u32) -> Option<Self> {
        open(format_args!("/proc/{pid}/task/{pid}/schedstat")).map(Self)
    }

    /// What it says now.
    pub fn read(&self) -> Option<Counts> {
        parse(&self.0)
    }
}

fn parse(file: &File) -> Option<Counts> {
    let mut bytes = [0; 96];
    let length = file.read_at(&mut bytes, 0).ok()?;
    let mut fields = str::from_utf8(&bytes[..length]).ok()?.split_ascii_whitespace();
    let mut next = || fields.next()?.parse().ok();
    Some(Counts { running: next()?, ready: next()?, switches: next()? })
}

/// A thread's.
pub fn of(pid: u32, tid: u32) -> Option<Counts> {
    parse(&open(format_args!("/proc/{pid}/task/{tid}/schedstat"))?)
}

/// The same for the calling thread.
pub fn own() -> Option<Counts> {
    parse(&File::open("/proc/thread-self/schedstat").ok()?)
}

/// Visits the id of each thread of a process.
pub fn each_thread(pid: u32, mut visit: impl FnMut(u32)) {
    const LENGTH: usize = std::mem::offset_of!(libc::dirent64, d_reclen);
    const NAME: usize = std::mem::offset_of!(libc::dirent64, d_name);
    let Some(folder) = open(format_args!("/proc/{pid}/task")) else { return };
    let mut bytes = [0u8; 512];
    loop {
        // SAFETY: the descriptor is open, and `bytes` is as long as the call is told.
        let length = unsafe {
            libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), bytes.as_mut_ptr(), bytes.len())
        };
        let Ok(length @ 1..) = usize::try_from(length) else { return };
        let mut rest = &bytes[..length];
        while let Some(&[low, high]) = rest.get(LENGTH..LENGTH + 2)
            && let Some(entry) = rest.split_off(..u16::from_ne_bytes([low, high]).into())
            && let Some(name) = entry.get(NAME..)
        {
            let name = CStr::from_bytes_until_nul(name).ok().and_then(|name| name.to_str().ok());
            name.and_then(|name| name.parse().ok()).into_iter().for_each(&mut visit);
        }
    }
}
