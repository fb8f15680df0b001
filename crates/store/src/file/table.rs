//! Rows of definitions, in pages of JSON. JSON lets later versions add fields.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::block::{self, BlockFile, Kind};
use super::footer::Footer;
use super::shards::Blocks;
use crate::{Error, Result};

const PAGE_ROWS: usize = 1024;

#[derive(Default, Serialize, Deserialize)]
struct Pages {
    rows: u32,
    pages: Vec<u64>,
}

/// Writes tables, some of them more than once. A page that has not changed is not written again.
#[derive(Default)]
pub struct TableWriter {
    /// Offsets by the hash of the page.
    written: FxHashMap<u64, u64>,
}

impl TableWriter {
    pub fn write<T: Serialize>(
        &mut self,
        block_file: &BlockFile,
        footer: &mut Footer,
        tag: &str,
        rows: &[T],
    ) -> Result<()> {
        let page = |rows| {
            let json = serde_json::to_vec(rows).map_err(std::io::Error::from)?;
            Ok(
                match self.written.entry(BuildHasherDefault::<DefaultHasher>::new().hash_one(&json))
                {
                    Entry::Occupied(offset) => *offset.get(),
                    Entry::Vacant(place) => *place.insert(block_file.append(Kind::Page, &json)?),
                },
            )
        };
        let pages: Vec<u64> = rows.chunks(PAGE_ROWS).map(page).collect::<Result<_>>()?;
        if pages.is_empty() {
            Ok(())
        } else {
            footer.insert(tag, &Pages { rows: rows.len() as u32, pages })
        }
    }
}

/// A table that is read when it is first needed.
pub struct Table<T> {
    pages: Pages,
    rows: OnceLock<Vec<T>>,
}

impl<T: DeserializeOwned> Table<T> {
    pub fn open(footer: &Footer, tag: &str) -> Result<Self> {
        Ok(Self { pages: footer.get(tag)?, rows: OnceLock::new() })
    }

    pub fn len(&self) -> u32 {
        self.pages.rows
    }

    /// `adopt` sees each row once, and says whether the rows that it refers to exist.
    #[inline]
    pub fn rows(&self, file: &Blocks, adopt: impl FnMut(&mut T) -> bool) -> Result<&[T]> {
        self.rows.get().map_or_else(|| self.load(file, adopt), |rows| Ok(rows))
    }

    #[cold]
    fn load(&self, file: &Blocks, mut adopt: impl FnMut(&mut T) -> bool) -> Result<&[T]> {
        let mut rows = Vec::new();
        for &page in &self.pages.pages {
            let json = block::read(file, page, Kind::Page)?;
            rows.extend(serde_json::from_slice::<Vec<T>>(&json).map_err(Error::damaged)?);
        }
        if rows.len() != self.len() as usize || !rows.iter_mut().all(&mut adopt) {
            return Err(Error::damaged("its tables do not agree"));
        }
        Ok(self.rows.get_or_init(|| rows))
    }
}
