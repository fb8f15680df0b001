//! What a file may hold. `docs/reference/importing.md` states these.
//!
//! A limit allows a size, and never vouches for one: memory is taken as bytes arrive, not when a
//! length field promises them.

use std::fmt::Display;

use crate::{Error, Result};

/// The bytes of one name or text.
pub const STRING: u64 = 64 << 20;
/// The bytes of one event, record, packet or chunk, once unpacked.
pub const RECORD: u64 = 256 << 20;
/// The bytes of a file that has to be in memory whole, once unpacked.
pub const WHOLE_FILE: u64 = 2 << 30;
/// How deeply values may nest within one record.
pub const NESTING: u64 = 200;
/// The processes of a trace, and its threads.
pub const TRACKS: u64 = 1 << 22;
/// The names, counters or other definitions of one kind.
pub const DEFINITIONS: u64 = 1 << 25;
/// The bytes of all counters' names together.
pub const COUNTER_NAMES: u64 = 64 << 20;
/// How many times its size compressed data may unpack to, once that is more than [`RECORD`].
pub const EXPANSION: u64 = 500;

/// Refuses a `count` above its `limit`. `what` is such as "the number of regions in traces.def".
#[inline]
pub fn check(count: u64, limit: u64, what: impl Display) -> Result<()> {
    if count <= limit { Ok(()) } else { Err(past(limit, &what)) }
}

/// Refuses `packed` bytes that have unpacked to too many.
pub fn check_expansion(packed: u64, unpacked: u64, what: impl Display) -> Result<()> {
    let ratio = if unpacked > RECORD { unpacked / packed.max(1) } else { 0 };
    check(ratio, EXPANSION, format_args!("the compression ratio of {what}"))
}

#[cold]
fn past(limit: u64, what: &dyn Display) -> Error {
    Error::Limit { what: what.to_string().into(), limit }
}
