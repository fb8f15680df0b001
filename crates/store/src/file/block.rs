//! Checksummed, compressed blocks, each known by its offset.
//!
//! ```text
//! | CRC-32 of the rest: u32 | stored length: u32 | length: u32 | kind: u8 | codec: u8 | bytes |
//! ```

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::{Mutex, PoisonError};

use crate::{Error, Result};

const HEADER: usize = 14;
const PLAIN: u8 = 0;
const LZ4: u8 = 1;
/// No block is longer, which bounds what a reader allocates.
const MAX_LENGTH: usize = 1 << 30;
/// LZ4 cannot shrink its input further than this.
const MAX_RATIO: usize = 256;

/// What a block holds.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Footer = 1,
    Page = 2,
    Node = 3,
    Timeline = 4,
    Links = 5,
    Syncs = 6,
    Counter = 7,
    Tasks = 8,
    Samples = 9,
}

/// Appends blocks to a file, from any thread.
pub struct Sink(Mutex<(BufWriter<File>, u64)>);

impl Sink {
    pub fn new(file: File, preamble: &[u8]) -> Result<Self> {
        let mut file = BufWriter::with_capacity(1 << 20, file);
        file.write_all(preamble)?;
        Ok(Self(Mutex::new((file, preamble.len() as u64))))
    }

    /// Returns the block's offset.
    pub fn append(&self, kind: Kind, bytes: &[u8]) -> Result<u64> {
        if bytes.len() > MAX_LENGTH {
            return Err(std::io::Error::other("one block of the trace would pass 1 GiB").into());
        }
        let packed = lz4_flex::block::compress(bytes);
        let (codec, stored) =
            if packed.len() < bytes.len() { (LZ4, packed.as_slice()) } else { (PLAIN, bytes) };
        let mut header = [0; HEADER];
        header[4..8].copy_from_slice(&(stored.len() as u32).to_le_bytes());
        header[8..12].copy_from_slice(&(bytes.len() as u32).to_le_bytes());
        header[12..].copy_from_slice(&[kind as u8, codec]);
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&header[4..]);
        checksum.update(stored);
        header[..4].copy_from_slice(&checksum.finalize().to_le_bytes());

        let (file, length) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.write_all(&header)?;
        file.write_all(stored)?;
        let offset = *length;
        *length += (HEADER + stored.len()) as u64;
        Ok(offset)
    }

    pub fn finish(self, trailer: &[u8]) -> Result<()> {
        let (mut file, _) = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        file.write_all(trailer)?;
        Ok(file.flush()?)
    }
}

/// The block at `offset`, which must be of this kind.
pub fn read(file: &[u8], offset: u64, kind: Kind) -> Result<Cow<'_, [u8]>> {
    let damaged = |what| Error::damaged(format_args!("the block at byte {offset} {what}"));
    let rest = usize::try_from(offset).ok().and_then(|offset| file.get(offset..));
    let header =
        rest.and_then(<[u8]>::first_chunk::<HEADER>).ok_or_else(|| damaged("is missing"))?;
    let words = header.as_chunks::<4>().0;
    let [checksum, stored, length] = [0, 1, 2].map(|index| u32::from_le_bytes(words[index]));
    let (stored, length) = (stored as usize, length as usize);
    let block = rest.and_then(|rest| rest.get(..HEADER + stored));
    let block = block.filter(|block| crc32fast::hash(&block[4..]) == checksum);
    let bytes = &block.ok_or_else(|| damaged("fails its checksum"))?[HEADER..];
    if header[12] != kind as u8 || length > MAX_LENGTH.min(stored.saturating_mul(MAX_RATIO)) {
        return Err(damaged("is not what it should be"));
    }
    match header[13] {
        PLAIN => Ok(bytes.into()),
        LZ4 => Ok(lz4_flex::block::decompress(bytes, length)
            .map_err(|_| damaged("does not unpack"))?
            .into()),
        codec => Err(Error::Newer(format!("codec {codec}").into())),
    }
}
