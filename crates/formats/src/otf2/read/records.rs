//! Walks through a file's chunks and records.

use std::io::Read;
use std::path::Path;

use super::fields::{Fields, Malformed, PADDING};
use crate::otf2::codes::event;
use crate::otf2::codes::frame::*;
use crate::{Error, Job, Notes, Result, Source};

/// So much is read at once, which stays in the processor's cache.
const STRIDE: usize = 64 << 10;
/// A timestamp, a kind and a length.
const MAX_HEAD: usize = 9 + 1 + 9;

/// Why a walk ends early.
pub enum Stop {
    Enough,
    Malformed,
    Failed(Box<Error>),
}

pub type Step<T = ()> = std::result::Result<T, Stop>;

impl Stop {
    #[cold]
    fn ending(self, place: u64) -> Result<Ending> {
        match self {
            Self::Enough => Ok(Ending::Whole),
            Self::Malformed => Ok(Ending::Damaged(place, "a record is malformed")),
            Self::Failed(error) => Err(*error),
        }
    }
}

impl From<Malformed> for Stop {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

impl From<Error> for Stop {
    #[cold]
    fn from(error: Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<weftline_store::Error> for Stop {
    #[cold]
    fn from(error: weftline_store::Error) -> Self {
        Error::from(error).into()
    }
}

/// How a file ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Whole,
    Missing,
    Cut(u64),
    Damaged(u64, &'static str),
}

impl Ending {
    /// Says what is lacking, and returns whether nothing is.
    pub fn tell(self, path: &Path, notes: &mut Notes) -> bool {
        match self {
            Self::Whole => {}
            Self::Missing => notes.lack(format_args!("{} is missing.", path.display())),
            Self::Cut(place) => notes.cut(path, format_args!("byte {place}")),
            Self::Damaged(place, why) => notes.damaged(path, format_args!("byte {place}"), why),
        }
        self == Self::Whole
    }
}

/// The part of a chunk that is in memory.
struct Window<'a> {
    source: Source<'a>,
    /// `filled` bytes, and at least [`PADDING`] more.
    bytes: Vec<u8>,
    filled: usize,
    /// What the chunk has beyond them.
    unread: usize,
}

impl Window<'_> {
    /// Drops what lies before `from`, and reads on until `wanted` bytes are there, or no more come.
    fn slide(&mut self, from: usize, wanted: usize) -> Result<()> {
        self.bytes.copy_within(from..self.filled, 0);
        self.filled -= from;
        while self.filled < wanted && self.unread > 0 {
            let end = self.filled + self.unread.min(STRIDE);
            self.bytes.resize(self.bytes.len().max(end + MAX_HEAD + PADDING), 0);
            let count = self.source.reader.read(&mut self.bytes[self.filled..end])?;
            if count == 0 {
                break;
            }
            self.filled += count;
            self.unread -= count;
        }
        Ok(())
    }

    fn place(&self, at: usize) -> u64 {
        self.source.position() - (self.filled - at) as u64
    }

    /// Why a record at the start of the window is not whole.
    fn short(&self) -> Ending {
        match self.unread {
            0 => Ending::Damaged(self.place(0), "a record passes the end of its chunk"),
            _ => Ending::Cut(self.source.position()),
        }
    }
}

/// Gives `visit` each whole record's kind, ticks and fields. Only `EVENTS` have ticks.
#[inline(always)]
pub fn walk<const EVENTS: bool>(
    path: &Path,
    chunk: usize,
    job: &Job,
    mut visit: impl FnMut(u8, u64, Fields) -> Step,
) -> Result<Ending> {
    if !path.is_file() {
        return Ok(Ending::Missing);
    }
    let named = |error| Error::unsupported(format_args!("cannot read {}: {error}", path.display()));
    let source = Source::open(path, job).map_err(named)?;
    let mut window = Window { source, bytes: vec![0; MAX_HEAD + PADDING], filled: 0, unread: 0 };
    let (mut ticks, mut events) = (0, 0u64);
    loop {
        window.unread = chunk;
        window.slide(window.filled, HEADER_BYTES)?;
        let big_endian = match window.bytes[..window.filled.min(HEADER_BYTES)] {
            ref header if header.len() < HEADER_BYTES => return Ok(window.short()),
            [CHUNK_HEADER, order @ (BIG_ENDIAN | LITTLE_ENDIAN), ..] => order == BIG_ENDIAN,
            _ => return Ok(Ending::Damaged(window.place(0), "a chunk has no header")),
        };
        let word = |bytes: &[u8]| Fields::new(bytes, 8, big_endian).full(8).unwrap_or(0);
        let last_event = word(&window.bytes[10..]);
        let mut at = HEADER_BYTES;
        let is_last = loop {
            // Most events are enters and leaves with a time, which need fewer checks.
            let bytes = &window.bytes[..window.filled];
            while EVENTS
                && !big_endian
                && let Some(head) =
                    bytes.get(at..).and_then(<[u8]>::first_chunk::<{ MAX_HEAD + PADDING }>)
                && head[0] == TIMESTAMP
                && matches!(head[9], event::ENTER | event::LEAVE)
                && let size @ ..=4 = usize::from(head[10])
            {
                ticks = u64::from_le_bytes(head[1..].first_chunk().copied().unwrap_or_default());
                let region = Fields::new(&head[10..], 1 + size, false);
                if let Err(stop) = visit(head[9], ticks, region) {
                    return stop.ending(window.place(at));
                }
                at += 11 + size;
                events += 1;
            }
            if window.filled - at < MAX_HEAD {
                window.slide(std::mem::take(&mut at), MAX_HEAD)?;
            }
            let (rest, available) = (&window.bytes[at..], window.filled - at);
            let mut next = 0;
            if EVENTS && rest[0] == TIMESTAMP {
                (ticks, next) = (word(&rest[1..]), 9);
            }
            let (kind, size) = (rest[next], usize::from(rest[next + 1]));
            let (start, length) = match (kind, size) {
                (END_OF_CHUNK..=END_OF_FILE, _) if next < available => {
                    at += next;
                    break kind != END_OF_CHUNK;
                }
                (_, 255) if EVENTS && event::is_bare(kind) => (next + 1, 1),
                _ if EVENTS && event::is_bare(kind) => (next + 1, 1 + size),
                (_, 255) => (next + 10, word(&rest[next + 2..]).min(MAX_CHUNK as u64) as usize),
                _ => (next + 2, size),
            };
            if start + length > available {
                window.slide(std::mem::take(&mut at), start + length)?;
                if window.filled < start + length {
                    return Ok(window.short());
                }
                continue;
            }
            if let Err(stop) = visit(kind, ticks, Fields::new(&rest[start..], length, big_endian)) {
                return stop.ending(window.place(at));
            }
            at += start + length;
            events += u64::from(kind != ATTRIBUTE_LIST);
        };
        if EVENTS && events < last_event {
            return Ok(Ending::Damaged(window.place(at), "a chunk lacks events that it declares"));
        }
        if is_last {
            return Ok(Ending::Whole);
        }
        while window.unread > 0 {
            window.slide(window.filled, 1)?;
            if window.filled == 0 {
                return Ok(window.short());
            }
        }
    }
}
