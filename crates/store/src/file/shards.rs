//! The files that a trace's blocks lie in. The upper bits of an offset say which.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A shard may be 16 TiB long, and there may be a million.
pub const OFFSET_BITS: u32 = 44;

/// The footer's section about them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shards {
    /// A name beside the trace.
    pub folder: String,
    /// The trace's own file is number 0.
    pub count: u32,
}

/// Each shard is mapped when it is first needed.
pub struct Blocks {
    pub main: Mmap,
    pub folder: Option<PathBuf>,
    others: Vec<OnceLock<Mmap>>,
}

pub fn map(file: &File) -> Result<Mmap> {
    if !file.metadata()?.is_file() {
        return Err(Error::NotATrace);
    }
    // SAFETY: traces are written under another name and renamed, so Weftline never changes one
    // that is mapped. Whatever bytes are read are checked before they are believed.
    Ok(unsafe { Mmap::map(file) }?)
}

fn missing(path: &Path, error: impl std::fmt::Display) -> Error {
    let text = format!(
        "cannot read its shards at {}: {error}; keep that folder beside the trace",
        path.display()
    );
    io::Error::other(text).into()
}

impl Blocks {
    /// `path` is that of `main`, if it has one.
    pub fn new(main: Mmap, shards: &Shards, path: Option<&Path>) -> Result<Self> {
        if shards.count <= 1 {
            return Ok(Self { main, folder: None, others: Vec::new() });
        }
        let parts: Vec<_> = Path::new(&shards.folder).components().collect();
        if !matches!(parts[..], [Component::Normal(_)])
            || shards.count > 1 << (u64::BITS - OFFSET_BITS)
        {
            return Err(Error::damaged("its list of shards makes no sense"));
        }
        let path =
            path.ok_or_else(|| missing(shards.folder.as_ref(), "the trace is packed or piped"))?;
        let folder = path.canonicalize()?.with_file_name(&shards.folder);
        folder.metadata().map_err(|error| missing(&folder, error))?;
        Ok(Self {
            main,
            folder: Some(folder),
            others: (1..shards.count).map(|_| OnceLock::new()).collect(),
        })
    }

    pub fn release_pages(&self) {
        #[cfg(unix)]
        for map in self.others.iter().filter_map(OnceLock::get).chain([&self.main]) {
            // SAFETY: the mapping is shared and read-only, so its pages come back as they were. Where this
            // fails, they stay.
            let _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }

    /// The file that holds an offset, and the offset within it.
    #[inline]
    pub fn locate(&self, offset: u64) -> Result<(&[u8], u64)> {
        let Some(index) = ((offset >> OFFSET_BITS) as usize).checked_sub(1) else {
            return Ok((&self.main, offset));
        };
        let (slot, folder) = self
            .others
            .get(index)
            .zip(self.folder.as_ref())
            .ok_or_else(|| Error::damaged("a block lies in no shard"))?;
        let shard = match slot.get() {
            Some(shard) => shard,
            None => {
                let path = folder.join((index + 1).to_string());
                // Opening a pipe would wait for its writer.
                let file = path.metadata().and_then(|it| {
                    if it.is_file() {
                        File::open(&path)
                    } else {
                        Err(io::Error::other("it is no plain file"))
                    }
                });
                let mapped = map(&file.map_err(|error| missing(&path, error))?)?;
                slot.get_or_init(|| mapped)
            }
        };
        Ok((shard, offset & ((1 << OFFSET_BITS) - 1)))
    }
}
