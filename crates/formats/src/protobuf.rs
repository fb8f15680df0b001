//! Protobuf's wire format, for messages that are too large or too many to decode whole.

use std::io::BufRead;

use prost::Message;
use prost::encoding::{
    DecodeContext, WireType, decode_key, decode_varint, encode_key, encode_varint,
};

use crate::{Error, Notes, Result, Source, limits};

/// The fields of one message that is decoded whole. Two bytes of a field may take a hundred.
const MAX_FIELDS: u64 = 1 << 20;
/// The most bytes that a key and a number take.
const MAX_HEAD: usize = 20;

/// A field's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field<'a> {
    /// An integer of any width, or the bits of a floating-point number.
    Number(u64),
    /// A string, a message or a packed list.
    Bytes(&'a [u8]),
}

/// A field but for the bytes that follow it.
#[derive(Clone, Copy, Debug)]
pub enum Head {
    Number(u64),
    Length(u64),
}

#[cold]
pub fn malformed() -> Error {
    Error::damaged("a protobuf field is malformed")
}

/// Takes the start of a field off `input`.
#[inline(always)]
pub fn head(input: &mut &[u8]) -> Option<(u32, Head)> {
    let (number, wire) = decode_key(input).ok()?;
    let head = match wire {
        WireType::Varint => Head::Number(decode_varint(input).ok()?),
        WireType::LengthDelimited => Head::Length(decode_varint(input).ok()?),
        WireType::SixtyFourBit => {
            Head::Number(u64::from_le_bytes(input.split_off(..8)?.try_into().ok()?))
        }
        WireType::ThirtyTwoBit => {
            Head::Number(u32::from_le_bytes(input.split_off(..4)?.try_into().ok()?).into())
        }
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    Some((number, head))
}

/// Takes a field off `input`.
#[inline(always)]
pub fn field<'a>(input: &mut &'a [u8]) -> Option<(u32, Field<'a>)> {
    Some(match head(input)? {
        (number, Head::Number(value)) => (number, Field::Number(value)),
        (number, Head::Length(length)) => {
            (number, Field::Bytes(input.split_off(..usize::try_from(length).ok()?)?))
        }
    })
}

/// A message's fields, in place. A malformed one is the last.
#[inline]
pub fn fields(mut message: &[u8]) -> impl Iterator<Item = Result<(u32, Field<'_>)>> {
    std::iter::from_fn(move || {
        (!message.is_empty()).then(|| {
            field(&mut message).ok_or_else(|| {
                message = &[];
                malformed()
            })
        })
    })
}

/// Decodes over a message, keeping its buffers. `see` is given the number of each field.
#[inline]
pub fn refill(
    message: &mut impl Message,
    mut bytes: &[u8],
    mut see: impl FnMut(u32),
) -> Result<()> {
    limits::check(bytes.len() as u64, limits::STRING, "the size of an event or a definition")?;
    message.clear();
    let mut count = 0;
    while !bytes.is_empty() {
        count += 1;
        limits::check(count, MAX_FIELDS, "the number of fields in an event or a definition")?;
        let (number, wire) = decode_key(&mut bytes).map_err(|_| malformed())?;
        see(number);
        let context = DecodeContext::default();
        message.merge_field(number, wire, &mut bytes, context).map_err(|_| malformed())?;
    }
    Ok(())
}

pub fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M> {
    let mut message = M::default();
    refill(&mut message, bytes, |_| ())?;
    Ok(message)
}

/// A file that is one message.
pub struct Stream<'a> {
    pub source: Source<'a>,
    /// Where the latest field begins.
    pub start: u64,
    /// The latest field is either this much of the source's buffer, or in `copy`.
    borrowed: usize,
    copy: Vec<u8>,
}

impl<'a> Stream<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { source, start: 0, borrowed: 0, copy: Vec::new() }
    }

    /// The next field. Where the file is cut short or damaged, it ends, and `notes` say so.
    #[inline]
    pub fn next(&mut self, notes: &mut Notes) -> Result<Option<(u32, Field<'_>)>> {
        self.source.reader.consume(std::mem::take(&mut self.borrowed));
        self.start = self.source.position();
        let buffer = self.source.reader.fill_buf()?;
        let mut rest = buffer;
        if field(&mut rest).is_some() {
            self.borrowed = buffer.len() - rest.len();
            return Ok(field(&mut self.source.head()));
        }
        if buffer.is_empty() { Ok(None) } else { self.gather(notes) }
    }

    /// Reads a field that goes on past the source's buffer.
    fn gather(&mut self, notes: &mut Notes) -> Result<Option<(u32, Field<'_>)>> {
        let place = format!("byte {}", self.start);
        self.copy.clear();
        let whole = loop {
            if !self.source.append_to(&mut self.copy, 1)? {
                break false;
            }
            match head(&mut &self.copy[..]) {
                Some((_, Head::Number(_))) => break true,
                Some((_, Head::Length(length))) => {
                    let what = format_args!("the size of the record at {place}");
                    limits::check(length, limits::RECORD, what)?;
                    break self.source.append_to(&mut self.copy, length)?;
                }
                None if self.copy.len() < MAX_HEAD => {}
                None => {
                    notes.damaged(self.source.path(), place, "no record begins there");
                    return Ok(None);
                }
            }
        };
        if !whole {
            notes.cut(self.source.path(), place);
            return Ok(None);
        }
        Ok(field(&mut &self.copy[..]))
    }
}

/// Adds fields to a message.
pub trait PutField {
    fn number(&mut self, field: u32, value: u64);
    fn double(&mut self, field: u32, value: f64);
    fn bytes(&mut self, field: u32, value: &[u8]);
    fn message(&mut self, field: u32, value: &impl Message);
}

impl PutField for Vec<u8> {
    #[inline]
    fn number(&mut self, field: u32, value: u64) {
        prost::encoding::uint64::encode(field, &value, self);
    }

    #[inline]
    fn double(&mut self, field: u32, value: f64) {
        prost::encoding::double::encode(field, &value, self);
    }

    #[inline]
    fn bytes(&mut self, field: u32, value: &[u8]) {
        encode_key(field, WireType::LengthDelimited, self);
        encode_varint(value.len() as u64, self);
        self.extend_from_slice(value);
    }

    #[inline]
    fn message(&mut self, field: u32, value: &impl Message) {
        prost::encoding::message::encode(field, value, self);
    }
}
