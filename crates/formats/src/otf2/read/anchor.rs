//! The anchor file, and where it says that the other files are.

use std::fs;
use std::path::{Path, PathBuf};

use super::fields::{Fields, Malformed, PADDING, Parsed};
use crate::files::{self, stored};
use crate::otf2::codes::frame::*;
use crate::otf2::codes::{CREATOR, INCOMPLETE, SUPPLEMENT};
use crate::{Error, Notes, Result, Source};

/// The layout that libotf2 has written from 1.0 to 3.x.
const TRACE_FORMAT: u8 = 2;

#[derive(Default)]
pub struct Archive {
    /// The folder of the locations' files.
    stem: PathBuf,
    pub event_chunk: usize,
    pub definition_chunk: usize,
    pub creator: String,
}

pub fn is_anchor(head: &[u8]) -> bool {
    matches!(head, [CHUNK_HEADER, BIG_ENDIAN | LITTLE_ENDIAN, rest @ ..] if rest.starts_with(MAGIC))
}

/// The anchors in a folder.
pub fn anchors(folder: &Path) -> Vec<PathBuf> {
    let mut paths = files::entries(folder).unwrap_or_default();
    paths.retain(|path| {
        let is_small =
            fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() <= MIN_CHUNK as u64);
        is_small && Source::peek(path).is_ok_and(|head| is_anchor(&head))
    });
    paths
}

/// The anchor's own name, unless it was renamed or linked to.
fn find_stem(anchor: &Path) -> PathBuf {
    let has_definitions = |stem: &PathBuf| stored(stem, "def").is_file();
    let own = files::stem(anchor);
    if has_definitions(&own) || own.is_dir() {
        return own;
    }
    let anchor = anchor.canonicalize().unwrap_or(anchor.to_owned());
    let mut stems = files::entries(anchor.parent().unwrap_or(&anchor)).unwrap_or_default();
    stems.retain(|stem| stem.is_dir() && has_definitions(stem));
    // Another anchor's files are not this one's.
    stems.retain(|stem| *stem == files::stem(&anchor) || !stored(stem, "otf2").exists());
    <[PathBuf; 1]>::try_from(stems).map_or(own, |[stem]| stem)
}

impl Archive {
    pub fn open(mut source: Source, notes: &mut Notes) -> Result<Self> {
        let mut bytes = Vec::new();
        source.append_to(&mut bytes, MIN_CHUNK as u64)?;
        let (length, start) = (bytes.len(), 2 + MAGIC.len());
        bytes.resize(length + PADDING, 0);
        let fields = &mut Fields::new(&bytes[start..], length - start, bytes[1] == BIG_ENDIAN);
        let mut head = || {
            let ([version, format], _library) = ([fields.byte()?, fields.byte()?], fields.full(3)?);
            let chunks = [fields.full(8)?, fields.full(8)?];
            Ok((version, format, chunks, fields.byte()?, fields.byte()?))
        };
        let (version, format, chunks, substrate, compression) = head().map_err(|Malformed| {
            Error::damaged(format_args!("the anchor ends at byte {length}"))
        })?;
        let refusal = match () {
            () if format > TRACE_FORMAT => Some("it is in a later layout of OTF2 than version 3's"),
            () if substrate == SION => Some(
                "its events are in SIONlib containers, which Weftline does not read; record again \
                 with SCOREP_TRACING_USE_SION=false",
            ),
            () if compression > UNCOMPRESSED => Some(
                "it uses OTF2's own zlib compression, which libotf2 has dropped too; record again \
                 with SCOREP_TRACING_COMPRESS=false, and gzip the files afterwards",
            ),
            () => None,
        };
        refusal.map_or(Ok(()), |why| Err(Error::unsupported(why)))?;
        if let Some(size) =
            chunks.iter().find(|&&size| !(MIN_CHUNK..=MAX_CHUNK).contains(&(size as usize)))
        {
            return Err(Error::damaged(format_args!("the anchor gives chunks {size} bytes")));
        }
        let mut archive = Self {
            stem: find_stem(source.path()),
            event_chunk: chunks[0] as usize,
            definition_chunk: chunks[1] as usize,
            creator: String::new(),
        };
        if archive.describe(version, fields, notes).is_err() {
            notes.cut(source.path(), format_args!("byte {length}"));
        }
        Ok(archive)
    }

    fn describe(&mut self, version: u8, fields: &mut Fields, notes: &mut Notes) -> Parsed {
        let (_locations, _definitions, _machine) =
            (fields.full(8)?, fields.full(8)?, fields.text()?);
        self.creator = fields.text()?;
        let _description = fields.text()?;
        for _ in 0..if version > 1 { fields.full(4)? } else { 0 } {
            if let [INCOMPLETE, "true"] = [fields.text()?.as_str(), fields.text()?.as_str()] {
                notes.lack("The trace that this archive was made from was not complete.");
            }
        }
        if version > 2 {
            let _trace_id = fields.full(8)?;
            notes.skip("snapshots", fields.full(4)?);
            notes.skip("thumbnails", fields.full(4)?);
        }
        Ok(())
    }

    pub fn is_ours(&self) -> bool {
        self.creator.starts_with(CREATOR)
    }

    pub fn global_definitions(&self) -> PathBuf {
        stored(&self.stem, "def")
    }

    pub fn supplement(&self) -> PathBuf {
        self.stem.join(SUPPLEMENT)
    }

    pub fn markers(&self) -> PathBuf {
        stored(&self.stem, "marker")
    }

    pub fn definitions(&self, location: u64) -> PathBuf {
        stored(&self.stem.join(location.to_string()), "def")
    }

    pub fn events(&self, location: u64) -> PathBuf {
        stored(&self.stem.join(location.to_string()), "evt")
    }

    /// The locations that have a file of events.
    pub fn locations(&self) -> impl Iterator<Item = u64> {
        files::entries(&self.stem).into_iter().flatten().filter_map(|path| {
            let name = path.file_name()?.to_str()?;
            name.strip_suffix(".gz").unwrap_or(name).strip_suffix(".evt")?.parse().ok()
        })
    }
}
