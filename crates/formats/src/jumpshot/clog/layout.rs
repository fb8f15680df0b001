//! How a CLOG's records lie in its file: in blocks of one size, each with a closing record.
//!
//! CLOG2 begins with 1,024 bytes of C strings: its version, and then `name=` and value in turn.
//! The first CLOG has no header at all.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use super::record::{self, Body, Record, Version};
use crate::fields::{Fields, text};
use crate::{Error, Progress, Result, limits};

pub const MAGIC: &[u8] = b"CLOG-02.";
pub const PREAMBLE: usize = 1024;
/// The bytes of each communicator in the table after the blocks.
const TABLE_ROW: u64 = 40;

pub struct Layout {
    pub version: Version,
    /// Whether it is the temporary file of one process, whose times are not yet shifted.
    pub local: bool,
    little_endian: bool,
    start: u64,
    block: u64,
    has_table: bool,
}

/// What the blocks lack. Each has a place in the file.
#[derive(Clone, Copy)]
pub enum Flaw {
    Cut(u64),
    Damaged(u64),
}

/// How the blocks ended.
pub struct Ending {
    pub flaw: Option<Flaw>,
    /// Whether the log's last record was read.
    pub closed: bool,
}

impl Layout {
    /// That of a first CLOG with these first bytes, which must be sound records.
    pub fn first(head: &[u8]) -> Option<Self> {
        let mut head = Fields::new(&head[..head.len().min(1024)]);
        head.little_endian = head.rest.get(8).is_some_and(|&byte| byte != 0);
        let (length, mut block) = (head.rest.len(), 1 << 16);
        for records in 0.. {
            let left = head.rest.len();
            match record::decode(Version::First, &mut head) {
                Some(Record { body: Body::EndOfBlock | Body::EndOfLog, .. }) => {
                    // MPICH 1.1 wrote small blocks.
                    block = (records > 0).then_some(1024)?;
                }
                Some(Record { time, .. }) if time.abs() < 4e9 => continue,
                None if records > 2 || records > 0 && left < 80 && length < 1024 => {}
                _ => return None,
            }
            break;
        }
        let (version, little_endian) = (Version::First, head.little_endian);
        Some(Self { version, local: false, little_endian, start: 0, block, has_table: false })
    }

    /// That of a CLOG2 with these first bytes.
    pub fn second(head: &[u8]) -> Result<Self> {
        let Some(preamble) = head.get(..PREAMBLE) else {
            return Err(Error::damaged(format_args!(
                "it ends at byte {}, in its header",
                head.len()
            )));
        };
        let words = Vec::from_iter(preamble.split(|&byte| byte == 0).map(text));
        let setting = |name: &str| Some(&*words.windows(2).find(|pair| pair[0] == name)?[1]);
        let version = match &words[0][MAGIC.len()..] {
            "10" | "20" => Version::Early,
            "30" | "40" | "41" | "42" | "43" | "44" => Version::Late,
            _ => {
                return Err(Error::unsupported(format_args!(
                    "its version is {:?}, and Weftline reads CLOG-02.10 to CLOG-02.44; convert it \
                     with the clog2TOslog2 that came with its MPE",
                    words[0]
                )));
            }
        };
        let block = setting("block_size=").and_then(|size| size.parse().ok());
        let block = block.filter(|&size| size >= 64);
        let block = block.ok_or_else(|| Error::damaged("its header has no size of blocks"))?;
        limits::check(block, limits::RECORD, "the size of its blocks in bytes")?;
        let little_endian = setting("is_big_endian=") == Some("FALSE");
        // The misspelling is MPE's.
        let local = setting("is_finalzed=").map_or(little_endian, |value| value == "FALSE");
        let has_table = setting("commtable_fptr=").is_some();
        Ok(Self { version, local, little_endian, start: PREAMBLE as u64, block, has_table })
    }

    /// Visits the records before the byte `limit`. After damage it goes on with the next block.
    pub fn walk(
        &self,
        mut file: &File,
        limit: u64,
        progress: &dyn Progress,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<Ending> {
        let (mut place, mut block) = (file.seek(SeekFrom::Start(self.start))?, Vec::new());
        let (mut flaw, mut closed) = (None, false);
        while !closed && place < limit {
            block.clear();
            let length = file.take(self.block.min(limit - place)).read_to_end(&mut block)? as u64;
            progress.advance(length);
            let mut fields = Fields { rest: &block, little_endian: self.little_endian };
            let broken = loop {
                let left = fields.rest.len() as u64;
                match record::decode(self.version, &mut fields) {
                    Some(Record { body: Body::EndOfBlock, .. }) => break None,
                    // Zeros, as a crash leaves them, look like this in CLOG2.
                    Some(Record { body: Body::EndOfLog, time: 0.0, .. }) | None => {
                        break Some(left);
                    }
                    Some(Record { body: Body::EndOfLog, .. }) => {
                        closed = true;
                        break None;
                    }
                    Some(record) => visit(record)?,
                }
            };
            place += length;
            let is_cut = length < self.block;
            let damage = broken.filter(|&left| !is_cut || left >= record::LONGEST);
            flaw = flaw.or(damage.map(|left| Flaw::Damaged(place - left)));
            if is_cut {
                return Ok(Ending { flaw: flaw.or(Some(Flaw::Cut(place))), closed });
            }
        }
        if closed && self.has_table {
            block.clear();
            file.take(4).read_to_end(&mut block)?;
            let rows = Fields { rest: &block, little_endian: self.little_endian }.u32();
            let length = file.metadata()?.len();
            if rows.is_none_or(|rows| length < place + 4 + u64::from(rows) * TABLE_ROW) {
                flaw = flaw.or(Some(Flaw::Cut(length)));
            }
        }
        Ok(Ending { flaw, closed })
    }
}
