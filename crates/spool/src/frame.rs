//! What the logs in a spool hold. Each frame is
//!
//! ```text
//! | CRC-32 of the record | record, laid out as in `wire` | after a Piece: its bytes |
//! ```

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use crate::record::Ticks;
use crate::wire::{Encode, records};

/// The ending of every log's name.
pub const LOG_EXTENSION: &str = "log";
/// The log that holds what is about no one host.
pub const NOTES_LOG: &str = "run.log";

records! {
    /// Opens a host's log.
    Host<'a> = 1 {
        /// [`crate::VERSION`].
        version: u32,
        /// The host's name.
        name: &'a [u8],
        /// Equal in the logs of one machine, unless their containers shift its clocks.
        clock: u64,
        /// The folder of its buffers.
        buffers: &'a [u8],
    }
    /// A [`Reading`](crate::clock::Reading) of the host's clocks.
    Time = 2 {
        /// On the events' clock.
        ticks: Ticks,
        /// On the monotonic clock.
        monotonic: u64,
        /// Since 1970.
        wall: u64,
    }
    /// What a process's header says. A later frame replaces an earlier one.
    Status<'a> = 3 {
        /// The process id.
        pid: u32,
        /// When it began to record. With `pid`, this names the recording.
        start: Ticks,
        /// When it ended or was found gone, or 0.
        end: Ticks,
        /// A set of [`flags`](crate::buffer::flags).
        flags: u32,
        /// Events that the process had no room for.
        dropped: u64,
        /// Events that the drainer had no room for.
        discarded: u64,
        /// The program's name.
        name: &'a [u8],
    }
    /// Whole records of one stream.
    Piece = 4 {
        /// As in the [`Status`].
        pid: u32,
        /// As in the [`Status`].
        start: Ticks,
        /// The stream.
        stream: u32,
        /// Where in the stream they stand.
        position: u64,
        /// Whether they open a chunk, and so decode without those before them.
        opens_chunk: bool,
        /// How many bytes follow.
        length: u32,
        /// Their CRC-32.
        checksum: u32,
    }
    /// The recorded command.
    Command<'a> = 5 {
        /// Its words, parted by zero bytes.
        words: &'a [u8],
    }
    /// A sentence for the user.
    Note<'a> = 6 {
        /// Whether it means that the trace is not complete.
        incomplete: bool,
        /// The sentence.
        text: &'a [u8],
    }
    /// Counts the events of processes that could not make a buffer.
    Unbuffered = 7 {
        /// How many there were.
        dropped: u64,
    }
    /// The batch job.
    Job<'a> = 8 {
        /// Its id.
        id: &'a [u8],
    }
    /// Records that follow a stream's last, for as long as it ends at `position`.
    Postscript<'a> = 9 {
        /// As in the [`Status`].
        pid: u32,
        /// As in the [`Status`].
        start: Ticks,
        /// The stream.
        stream: u32,
        /// Where in it they stand.
        position: u64,
        /// The records.
        bytes: &'a [u8],
    }
    /// Says that programs ran out of the recorder's sight. It replaces the log's last of its kind.
    OutOfSight<'a> = 10 {
        /// The number of the reason.
        kind: u32,
        /// Whether work is known to be missing.
        is_loss: bool,
        /// The sentence that names them.
        text: &'a [u8],
    }
    /// The command has ended.
    Elapsed = 11 {
        /// The nanoseconds since it was started.
        ns: u64,
    }
}

/// A record with its checksum.
pub fn framed(record: &impl Encode) -> Vec<u8> {
    let bytes = record.to_vec();
    [&crc32fast::hash(&bytes).to_le_bytes(), bytes.as_slice()].concat()
}

/// Appends a frame to a log, which is made if need be. Several processes may do so at once.
pub fn append(log: &Path, record: &impl Encode) -> io::Result<()> {
    OpenOptions::new().append(true).create(true).open(log)?.write_all(&framed(record))
}

impl From<crate::clock::Reading> for Time {
    fn from(reading: crate::clock::Reading) -> Self {
        Self { ticks: reading.ticks, monotonic: reading.monotonic, wall: reading.wall }
    }
}
