//! The two ends of a file, and the directory of its sections.
//!
//! ```text
//! | MAGIC | format version: u32 | blocks… | footer block | its offset: u64 | MAGIC |
//! ```
//!
//! The footer is a JSON object that maps each section's tag to its version and its body.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::block::{self, BlockFile, Kind};
use crate::{Error, FORMAT_VERSION, Result};

/// The first and the last bytes of a trace.
pub const MAGIC: &[u8; 8] = b"WEFT\r\n\x1a\n";
/// The format of a trace with shards, which is otherwise the same as that before it.
const SHARDED_VERSION: u32 = 3;
/// The version of every section that this crate writes, and the highest that it reads.
const SECTION_VERSION: u32 = 1;

pub fn preamble(is_sharded: bool) -> Vec<u8> {
    let version = if is_sharded { SHARDED_VERSION } else { FORMAT_VERSION };
    [MAGIC.as_slice(), &version.to_le_bytes()].concat()
}

pub fn check_version(file: &[u8]) -> Result<()> {
    let rest = file.strip_prefix(MAGIC).ok_or(Error::NotATrace)?;
    match u32::from_le_bytes(*rest.first_chunk().ok_or(Error::CutShort)?) {
        FORMAT_VERSION..=SHARDED_VERSION => Ok(()),
        version @ ..FORMAT_VERSION => {
            Err(Error::damaged(format_args!("no release wrote its format version {version}")))
        }
        version => Err(Error::Newer(format!("format version {version}").into())),
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Footer(BTreeMap<String, Section>);

#[derive(Serialize, Deserialize)]
struct Section {
    version: u32,
    body: serde_json::Value,
}

impl Footer {
    pub fn insert(&mut self, tag: &str, body: &impl Serialize) -> Result<()> {
        let body = serde_json::to_value(body).map_err(std::io::Error::from)?;
        self.0.insert(tag.to_owned(), Section { version: SECTION_VERSION, body });
        Ok(())
    }

    /// Appends it as a block. Before the file's end, that is an outline for `salvage`.
    pub fn append(&self, block_file: &BlockFile) -> Result<u64> {
        block_file.append(Kind::Footer, &serde_json::to_vec(self).map_err(std::io::Error::from)?)
    }

    pub fn write(&self, block_file: BlockFile) -> Result<()> {
        let offset = self.append(&block_file)?;
        block_file.finish(&[&offset.to_le_bytes(), MAGIC.as_slice()].concat())
    }

    pub fn read(file: &[u8]) -> Result<Self> {
        check_version(file)?;
        let offset = file[MAGIC.len()..].strip_suffix(MAGIC).and_then(<[u8]>::last_chunk);
        Self::at(file, u64::from_le_bytes(*offset.ok_or(Error::CutShort)?))
    }

    pub fn at(file: &[u8], offset: u64) -> Result<Self> {
        serde_json::from_slice(&block::read_in(file, offset, Kind::Footer)?).map_err(Error::damaged)
    }

    /// A section that the file lacks is empty.
    pub fn get<T: DeserializeOwned + Default>(&self, tag: &str) -> Result<T> {
        match self.0.get(tag) {
            None => Ok(T::default()),
            Some(Section { version, .. }) if *version > SECTION_VERSION => {
                Err(Error::Newer(format!("version {version} of its {tag}").into()))
            }
            Some(section) => T::deserialize(&section.body).map_err(Error::damaged),
        }
    }
}
