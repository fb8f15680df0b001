//! The paths of files that a host's processes have opened before.
//!
//! Asking `/proc` for a path takes 10 µs, and each compiler of a build opens the same headers.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

/// The key of a slot that is being filled.
const CLAIMED: u64 = 2;
const PROBES: usize = 4;

/// It is filled once.
#[repr(C)]
struct Slot {
    /// 0 while it is free, and odd once it is filled.
    key: AtomicU64,
    /// Padded with zeros.
    path: [AtomicU8; 120],
}

/// All-zero is none. A path that finds no room is not kept.
#[repr(C)]
pub struct FileNames([Slot; 256]);

impl FileNames {
    fn slots(&self, key: u64) -> impl Iterator<Item = &Slot> {
        let first = (key >> 32) as usize % (self.0.len() - PROBES);
        self.0[first..][..PROBES].iter()
    }

    /// `key` is a hash that changes when the file does, or is renamed.
    pub fn get(&self, key: u64) -> Option<Vec<u8>> {
        let slot = self.slots(key).find(|it| it.key.load(Acquire) == key | 1)?;
        Some(slot.path.iter().map(|it| it.load(Relaxed)).take_while(|&it| it != 0).collect())
    }

    /// Keeps a path under that key.
    pub fn put(&self, key: u64, path: &[u8]) {
        let claim = |it: &&Slot| {
            path.len() <= it.path.len()
                && it.key.compare_exchange(0, CLAIMED, Relaxed, Relaxed).is_ok()
        };
        if let Some(slot) = self.slots(key).find(claim) {
            slot.path.iter().zip(path).for_each(|(to, &byte)| to.store(byte, Relaxed));
            slot.key.store(key | 1, Release);
        }
    }
}
