//! The fields of one record, in its chunk's byte order.
//!
//! A number of 32 or 64 bits is its count of bytes and then those bytes, or the one byte 255 for
//! all ones. Times, floats and narrower numbers are written in full.

use crate::otf2::codes::value;

/// A record that is not what its kind should be.
pub struct Malformed;

pub type Parsed<T = ()> = Result<T, Malformed>;

/// So many bytes must follow a record in memory, so that a number is read with one load.
pub const PADDING: usize = 16;

/// By the number of bytes that they keep.
const MASKS: [u64; 9] = {
    let (mut masks, mut size) = ([0; 9], 1);
    while size < masks.len() {
        masks[size] = masks[size - 1] << 8 | 0xff;
        size += 1;
    }
    masks
};

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    /// The rest of the record, and at least [`PADDING`] more.
    bytes: &'a [u8],
    left: usize,
    big_endian: bool,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], length: usize, big_endian: bool) -> Self {
        Self { bytes, left: length, big_endian }
    }

    /// Fields that a later version added to a record are missing from an earlier one's.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.left == 0
    }

    #[inline(always)]
    fn skip(&mut self, count: usize) -> Parsed {
        self.left = self.left.checked_sub(count).ok_or(Malformed)?;
        self.bytes = self.bytes.get(count..).ok_or(Malformed)?;
        Ok(())
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Parsed<u8> {
        let byte = *self.bytes.first().ok_or(Malformed)?;
        self.skip(1).map(|()| byte)
    }

    /// A number of up to eight bytes, with no count.
    #[inline(always)]
    pub fn full(&mut self, size: usize) -> Parsed<u64> {
        let word = *self.bytes.first_chunk().ok_or(Malformed)?;
        self.skip(size).map(|()| self.first(word, size))
    }

    /// The number in a word's first bytes.
    #[inline(always)]
    fn first(&self, word: [u8; 8], size: usize) -> u64 {
        match self.big_endian {
            true => u64::from_be_bytes(word).unbounded_shr(64 - 8 * size as u32),
            false => u64::from_le_bytes(word) & MASKS[size],
        }
    }

    #[inline(always)]
    pub fn number(&mut self) -> Parsed<u64> {
        let [size, word @ ..] = *self.bytes.first_chunk::<9>().ok_or(Malformed)?;
        let (size, number) = match usize::from(size) {
            size @ 0..=8 => (size, self.first(word, size)),
            255 => (0, u64::MAX),
            _ => return Err(Malformed),
        };
        self.skip(1 + size).map(|()| number)
    }

    /// A number of 32 bits.
    #[inline(always)]
    pub fn id(&mut self) -> Parsed<u32> {
        Ok(self.number()? as u32)
    }

    #[inline(always)]
    pub fn ids<const N: usize>(&mut self) -> Parsed<[u32; N]> {
        let mut ids = [0; N];
        for id in &mut ids {
            *id = self.id()?;
        }
        Ok(ids)
    }

    pub fn text(&mut self) -> Parsed<String> {
        let bytes = self.bytes.get(..self.left).ok_or(Malformed)?;
        let text = &bytes[..bytes.iter().position(|&byte| byte == 0).ok_or(Malformed)?];
        self.skip(text.len() + 1)?;
        Ok(String::from_utf8_lossy(text).into_owned())
    }

    /// A value of one of the [`value`] types, widened to an `i64`, a `u64` or an `f64`, as bits.
    #[inline]
    pub fn value(&mut self, kind: u8) -> Parsed<u64> {
        Ok(match kind {
            value::UINT8 => self.full(1)?,
            value::UINT16 => self.full(2)?,
            value::INT8 => self.full(1)? as i8 as u64,
            value::INT16 => self.full(2)? as i16 as u64,
            value::INT32 => self.number()? as i32 as u64,
            value::UINT32 => self.id()?.into(),
            value::FLOAT => f64::from(f32::from_bits(self.full(4)? as u32)).to_bits(),
            value::DOUBLE => self.full(8)?,
            _ => self.number()?,
        })
    }
}
