//! Numbers names that come again with every use, with no lock after the first time.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;
use weftline_model::Role;
use weftline_recorder as recorder;
use weftline_spool::record::{DeviceStream, Kernel};

pub const LABEL_BITS: u32 = 20;

/// Each has the upper bits of a key's hash, and below them its number. A later key may displace it.
static KNOWN: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; _];

/// What `define` returns, which must be the same each time for this key.
#[inline]
pub fn cached(key: impl Hash, define: impl FnOnce() -> u32) -> u32 {
    let hash = FxBuildHasher.hash_one(key);
    let (slot, mark) =
        (&KNOWN[hash as usize % KNOWN.len()], (hash >> LABEL_BITS | 1) << LABEL_BITS);
    match slot.load(Relaxed) ^ mark {
        number if number >> LABEL_BITS == 0 => number as u32,
        _ => {
            let number = define();
            slot.store(mark | u64::from(number), Relaxed);
            number
        }
    }
}

pub fn define(name: &str, role: Role) -> u32 {
    let (category, waits) = role.defaults();
    recorder::runtime_region(name, category, role, waits)
}

pub fn kernel(symbol: &[u8]) -> u32 {
    let define = || recorder::number(&Kernel { id: 0, symbol: &recorder::shorten(symbol) });
    cached(("kernel", symbol), define)
}

pub fn stream(device: u32, number: u32) -> u32 {
    cached(("stream", device, number), || recorder::number(&DeviceStream { id: 0, device, number }))
}
