//! Puts one stream together from its pieces, and decodes it.

use std::fs::File;
use std::io;
use std::sync::Arc;

use crate::frame::Piece;
use crate::record::{Record, Ticks};
use crate::repeat::Repeated;
use crate::wire::{Decoder, SHORT_ENTER};

/// The pieces of one stream, in order once the spool is open.
#[derive(Default)]
pub struct Stream(Vec<(Piece, Storage)>);

pub(crate) enum Storage {
    Log(Arc<File>, u64),
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Memory(Vec<u8>),
}

/// Fills `bytes`. Threads may share the file.
pub(crate) fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset);
    #[cfg(windows)]
    match std::os::windows::fs::FileExt::seek_read(file, bytes, offset)? {
        count if count == bytes.len() => Ok(()),
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        count => read_at(file, &mut bytes[count..], offset + count as u64),
    }
}

/// Takes a stream's records in order. Enters and leaves, which most are, have paths of their own.
pub trait Visitor {
    /// What it may fail with.
    type Error: From<io::Error>;

    /// Takes any other record.
    fn record(&mut self, record: &Record) -> Result<(), Self::Error>;

    /// Takes an enter.
    fn enter(&mut self, _label: u32, _time: Ticks) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Takes a leave.
    fn leave(&mut self, _label: u32, _time: Ticks) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Takes an enter and its leave, with nothing but perhaps a message between them.
    #[inline(always)]
    fn call(&mut self, call: Call) -> Result<(), Self::Error> {
        call.spell_out(self)
    }

    /// Learns of a record that a scope leaves out, from a filter in front of it.
    fn left_out(&mut self, _record: &Record) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Learns that records are missing or damaged here.
    fn hole(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// A span that holds no other.
#[derive(Clone, Copy)]
pub struct Call {
    /// As in its enter.
    pub label: u32,
    /// The time of that.
    pub start: Ticks,
    /// The time of its leave.
    pub end: Ticks,
    /// What it sent or received.
    pub message: Option<Repeated>,
}

impl Call {
    /// Gives a visitor its records one by one.
    #[inline(always)]
    pub fn spell_out<V: Visitor + ?Sized>(self, visitor: &mut V) -> Result<(), V::Error> {
        visitor.enter(self.label, self.start)?;
        self.message.map_or(Ok(()), |message| visitor.record(&message.into()))?;
        visitor.leave(self.label, self.end)
    }
}

impl Stream {
    /// One with no records.
    pub const EMPTY: Self = Self(Vec::new());

    pub(crate) fn add(&mut self, piece: Piece, place: Storage) {
        self.0.push((piece, place));
    }

    pub(crate) fn sort(&mut self) {
        self.0.sort_by_key(|(piece, _)| piece.position);
    }

    /// The position after its last byte.
    pub(crate) fn end(&self) -> u64 {
        self.0
            .iter()
            .map(|(piece, _)| piece.position.saturating_add(piece.length.into()))
            .max()
            .unwrap_or(0)
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> u64 {
        self.0.iter().map(|(piece, _)| u64::from(piece.length)).sum()
    }

    /// The id of the thread that wrote it, if its start is there.
    pub fn tid(&self) -> Option<u32> {
        self.find_early::<64, _>(|record| match record {
            Record::ThreadStart(start) => Some(start.tid),
            _ => None,
        })
    }

    /// Whether it soon says that its thread is a runtime's worker.
    pub fn is_workers(&self) -> bool {
        self.find_early::<4096, _>(|record| matches!(record, Record::Worker(_)).then_some(()))
            .is_some()
    }

    /// Searches so many of its first bytes.
    fn find_early<const BYTES: usize, T>(
        &self,
        find: impl FnMut(Record) -> Option<T>,
    ) -> Option<T> {
        let (mut head, mut filled) = ([0; BYTES], 0);
        for (piece, place) in self.0.iter().take_while(|it| it.0.position < BYTES as u64) {
            let start = Some(piece.position as usize).filter(|&start| start <= filled)?;
            let part = &mut head[start..BYTES.min(start + piece.length as usize)];
            match place {
                Storage::Memory(bytes) => part.copy_from_slice(&bytes[..part.len()]),
                Storage::Log(file, offset) => read_at(file, part, *offset).ok()?,
            }
            filled = filled.max(start + part.len());
        }
        let (mut decoder, mut rest) = (Decoder::default(), &head[..filled]);
        std::iter::from_fn(|| decoder.next(&mut rest)).find_map(find)
    }

    /// Decodes it from the start. `progress` is told of the bytes as they are read.
    pub fn read<V: Visitor>(
        &self,
        progress: &dyn Fn(u64),
        visitor: &mut V,
    ) -> Result<(), V::Error> {
        let mut decoder = Decoder::default();
        let mut scratch = Vec::new();
        let mut position = 0;
        let mut lost = false;
        for (piece, place) in &self.0 {
            progress(piece.length.into());
            let end = piece.position.saturating_add(u64::from(piece.length));
            if end <= position {
                continue;
            }
            let (bytes, sound) = match place {
                Storage::Memory(bytes) => (bytes, true),
                Storage::Log(file, offset) => {
                    scratch.resize(piece.length as usize, 0);
                    read_at(file, &mut scratch, *offset)?;
                    (&scratch, crc32fast::hash(&scratch) == piece.checksum)
                }
            };
            if !lost && (piece.position > position || !sound) {
                visitor.hole()?;
                lost = true;
            }
            if !sound || (lost && !(piece.opens_chunk && piece.position >= position)) {
                continue;
            }
            let mut rest = &bytes[position.saturating_sub(piece.position) as usize..];
            loop {
                match decoder.next_short(&mut rest) {
                    Some((SHORT_ENTER, label, start)) => {
                        visit_enter(label, start, &mut decoder, &mut rest, visitor)?
                    }
                    Some((_, label, time)) => visitor.leave(label, time)?,
                    None if visit_long(&mut decoder, &mut rest, visitor)? => {}
                    None => break,
                }
            }
            lost = !rest.is_empty();
            if lost {
                visitor.hole()?;
            }
            position = end;
        }
        Ok(())
    }
}

/// Takes the whole call, if it ends at once.
#[inline(always)]
fn visit_enter<V: Visitor>(
    label: u32,
    start: Ticks,
    decoder: &mut Decoder,
    rest: &mut &[u8],
    visitor: &mut V,
) -> Result<(), V::Error> {
    if let Some(end) = decoder.next_leave(rest, label) {
        return visitor.call(Call { label, start, end, message: None });
    }
    let mut after = *rest;
    if let message @ Some(_) = decoder.next_repeated(&mut after)
        && let Some(end) = decoder.next_leave(&mut after, label)
    {
        *rest = after;
        return visitor.call(Call { label, start, end, message });
    }
    visitor.enter(label, start)
}

/// Returns whether there was a record. Out of line, it leaves the loop over short ones tight.
#[inline(never)]
fn visit_long<V: Visitor>(
    decoder: &mut Decoder,
    rest: &mut &[u8],
    visitor: &mut V,
) -> Result<bool, V::Error> {
    match &decoder.next(rest) {
        Some(Record::Enter(enter)) => visitor.enter(enter.label, enter.time)?,
        Some(Record::Leave(leave)) => visitor.leave(leave.label, leave.time)?,
        Some(record) => visitor.record(record)?,
        None => return Ok(false),
    }
    Ok(true)
}
