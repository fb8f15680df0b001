//! Checksummed, compressed blocks, each known by its offset.
//!
//! ```text
//! | CRC-32 of the rest: u32 | stored length: u32 | length: u32 | kind: u8 | codec: u8 | bytes |
//! ```

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::{Mutex, PoisonError};

use super::shards::{Blocks, OFFSET_BITS};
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
    NodeIndex = 10,
    MessageIndex = 11,
    SendStacks = 12,
    Activities = 13,
}

/// Appends blocks to a file, from any thread.
pub struct BlockFile(Mutex<(BufWriter<File>, u64)>);

impl BlockFile {
    pub fn new(file: File, preamble: &[u8], shard: u32) -> Result<Self> {
        let mut file = BufWriter::with_capacity(1 << 20, file);
        file.write_all(preamble)?;
        Ok(Self(Mutex::new((file, (u64::from(shard) << OFFSET_BITS) + preamble.len() as u64))))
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
pub fn read(blocks: &Blocks, offset: u64, kind: Kind) -> Result<Cow<'_, [u8]>> {
    let (file, offset) = blocks.locate(offset)?;
    read_in(file, offset, kind)
}

/// The same within one file.
pub fn read_in(file: &[u8], offset: u64, kind: Kind) -> Result<Cow<'_, [u8]>> {
    let damaged = |what| Error::damaged(format_args!("the block at byte {offset} {what}"));
    let block = whole(file, offset).ok_or_else(|| damaged("is missing or fails its checksum"))?;
    let (header, bytes) = block.split_at(HEADER);
    let (stored, length) = (bytes.len(), word(header, 2) as usize);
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

/// The offset and kind of each whole block from `offset` on, and where they end.
pub fn list(file: &[u8], mut offset: usize) -> (Vec<(u64, u8)>, u64) {
    let mut blocks = Vec::new();
    while let Some(block) = whole(file, offset as u64) {
        blocks.push((offset as u64, block[12]));
        offset += block.len();
    }
    (blocks, offset as u64)
}

/// The block at `offset` with its header, if it is all there and its checksum holds.
fn whole(file: &[u8], offset: u64) -> Option<&[u8]> {
    let rest = file.get(usize::try_from(offset).ok()?..)?;
    let block = rest.get(..HEADER + word(rest.get(..HEADER)?, 1) as usize)?;
    (crc32fast::hash(&block[4..]) == word(block, 0)).then_some(block)
}

fn word(header: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(header.as_chunks().0[index])
}
