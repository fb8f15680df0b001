//! Chains of calls. Each is named by a hash, so that one number can go with an activity to another
//! process, where the chain grows on.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use weftline_spool::record::Chain;

use crate::names;

/// A hash's low bits are its chain's length.
const LENGTH_MASK: u64 = 31;
/// A longer chain keeps its beginning.
const MAX_LENGTH: u64 = 24;
const SLOT_BITS: u32 = 16;

static DEFINED: [AtomicU64; 1 << SLOT_BITS] = [const { AtomicU64::new(0) }; 1 << SLOT_BITS];
static FILLED: AtomicUsize = AtomicUsize::new(0);
/// Keeps apart the numbers of different processes.
pub static SALT: AtomicU64 = AtomicU64::new(0);

/// `caller`, which may be 0, and then `probe`. Once the table is half full, new chains stay short.
#[inline]
pub fn extend(caller: u64, probe: u32) -> u64 {
    let length = caller & LENGTH_MASK;
    if length >= MAX_LENGTH {
        return caller;
    }
    let mix = |value: u64| (value ^ value >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let own = SALT.load(Relaxed) ^ u64::from(probe);
    let hash = mix(mix(caller) ^ mix(own)) & !LENGTH_MASK | (length + 1);
    let mut index = (hash >> (64 - SLOT_BITS)) as usize;
    loop {
        let slot = &DEFINED[index % DEFINED.len()];
        match slot.load(Relaxed) {
            found if found == hash => return hash,
            0 if FILLED.load(Relaxed) >= DEFINED.len() / 2 => return caller,
            0 if slot.compare_exchange(0, hash, Relaxed, Relaxed).is_ok() => {
                FILLED.fetch_add(1, Relaxed);
                names::define(&Chain { hash, caller, probe });
                return hash;
            }
            0 => {}
            _ => index += 1,
        }
    }
}
