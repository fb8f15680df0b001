//! Writes records into a file's chunks.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use weftline_model::Time;

use crate::otf2::codes::frame::*;
use crate::otf2::codes::{event, value};
use crate::{Result, limits};

/// A record's fields, little-endian.
#[derive(Clone, Default)]
pub struct Fields(pub Vec<u8>);

impl Fields {
    pub fn byte(mut self, value: u8) -> Self {
        self.0.push(value);
        self
    }

    pub fn number(mut self, value: u64) -> Self {
        if value == u64::MAX {
            return self.byte(u8::MAX);
        }
        let size = 8 - value.leading_zeros() as usize / 8;
        self.0.push(size as u8);
        self.0.extend_from_slice(&value.to_le_bytes()[..size]);
        self
    }

    /// Numbers of 32 bits.
    pub fn ids(self, ids: impl IntoIterator<Item = u32>) -> Self {
        let wide = |id: u32| if id == u32::MAX { u64::MAX } else { id.into() };
        ids.into_iter().map(wide).fold(self, Self::number)
    }

    pub fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// A value of one of the [`value`] types that we write, given as bits.
    pub fn value(self, kind: u8, bits: u64) -> Self {
        match kind {
            value::UINT8 => self.byte(bits as u8),
            value::DOUBLE => self.raw(&bits.to_le_bytes()),
            _ => self.number(bits),
        }
    }

    /// `text` has no NUL.
    pub fn text(self, text: &str) -> Self {
        self.raw(text.as_bytes()).byte(0)
    }
}

/// Starts a record.
pub fn fields() -> Fields {
    Fields(Vec::with_capacity(32))
}

/// A file that is open only while a chunk is added, so that there may be any number of them.
pub struct Chunks {
    path: PathBuf,
    size: usize,
    chunk: Vec<u8>,
    /// The time of the chunk's last event.
    stamped: Option<Time>,
    latest: Time,
    pub events: u64,
    pub definitions: u64,
}

impl Chunks {
    pub fn new(path: PathBuf, size: usize) -> Self {
        let chunk = Vec::new();
        let mut file =
            Self { path, size, chunk, stamped: None, latest: 0, events: 0, definitions: 0 };
        file.begin_chunk();
        file
    }

    fn begin_chunk(&mut self) {
        self.chunk.clear();
        self.chunk.extend([CHUNK_HEADER, LITTLE_ENDIAN]);
        self.chunk.extend((self.events + 1).to_le_bytes());
        self.chunk.resize(HEADER_BYTES, 0);
        self.stamped = None;
    }

    fn end_chunk(&mut self) -> Result<()> {
        self.chunk[10..HEADER_BYTES].copy_from_slice(&self.events.to_le_bytes());
        Ok(OpenOptions::new().create(true).append(true).open(&self.path)?.write_all(&self.chunk)?)
    }

    /// Makes room for fields of this length, with a time, two frames and the file's end.
    fn reserve(&mut self, length: usize) -> Result<()> {
        let room = self.size - 32;
        if self.chunk.len() + length > room {
            limits::check(length as u64, (room - HEADER_BYTES) as u64, "an OTF2 record's size")?;
            self.chunk.resize(self.size, END_OF_CHUNK);
            self.end_chunk()?;
            self.begin_chunk();
        }
        Ok(())
    }

    fn frame(&mut self, kind: u8, fields: &[u8]) {
        match u8::try_from(fields.len()) {
            Ok(length) if length < u8::MAX => self.chunk.extend([kind, length]),
            _ => self
                .chunk
                .extend([kind, u8::MAX].into_iter().chain((fields.len() as u64).to_le_bytes())),
        }
        self.chunk.extend_from_slice(fields);
    }

    pub fn definition(&mut self, kind: u8, fields: Fields) -> Result<()> {
        self.reserve(fields.0.len())?;
        self.frame(kind, &fields.0);
        self.definitions += 1;
        Ok(())
    }

    /// An earlier time counts as the latest so far. `attributes` is a list, or empty.
    pub fn event(&mut self, time: Time, attributes: &[u8], kind: u8, fields: &[u8]) -> Result<()> {
        self.reserve(attributes.len() + fields.len())?;
        self.latest = self.latest.max(time);
        if self.stamped.replace(self.latest) != self.stamped {
            self.chunk.push(TIMESTAMP);
            self.chunk.extend(self.latest.to_le_bytes());
        }
        if !attributes.is_empty() {
            self.frame(ATTRIBUTE_LIST, attributes);
        }
        if event::is_bare(kind) {
            self.chunk.push(kind);
            self.chunk.extend_from_slice(fields);
        } else {
            self.frame(kind, fields);
        }
        self.events += 1;
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.chunk.extend([END_OF_FILE, END_OF_BUFFER]);
        self.end_chunk()
    }
}
