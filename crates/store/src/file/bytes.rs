//! Numbers as LEB128, differences in zigzag form, and byte strings after their length.

use crate::{Error, Result};

/// Appends to a buffer.
pub trait Put {
    /// In as few bytes as it needs.
    fn number(&mut self, value: u64);
    /// As `number`, with no branch on a length that the processor could not foresee.
    fn irregular(&mut self, value: u64);
    /// After their length.
    fn bytes(&mut self, bytes: &[u8]);
    /// In eight bytes.
    fn float(&mut self, value: f64);

    /// Each as a number.
    #[inline(always)]
    fn numbers<const N: usize>(&mut self, values: [u64; N]) {
        for value in values {
            self.number(value);
        }
    }

    /// `value` as its distance from `base`, either way.
    #[inline(always)]
    fn difference(&mut self, value: u64, base: u64) {
        let signed = value.wrapping_sub(base) as i64;
        self.number(((signed << 1) ^ (signed >> 63)) as u64);
    }

    /// The numbers that are there, after a mask that says which.
    #[inline(always)]
    fn optionals<const N: usize>(&mut self, values: [Option<u64>; N]) {
        let bit = |(index, value): (usize, &Option<u64>)| u64::from(value.is_some()) << index;
        let mut mask = values.iter().enumerate().map(bit).sum();
        self.number(mask);
        while mask != 0 {
            self.number(values[mask.trailing_zeros() as usize].unwrap_or(0));
            mask &= mask - 1;
        }
    }
}

impl Put for Vec<u8> {
    #[inline(always)]
    fn number(&mut self, value: u64) {
        if value < 1 << 7 {
            self.push(value as u8);
        } else {
            self.irregular(value);
        }
    }

    #[inline(always)]
    fn irregular(&mut self, value: u64) {
        if value >= 1 << 28 {
            return put_long(self, value);
        }
        let value = value as u32;
        let more = (value | 1).ilog2() / 7;
        let spread = (value & 0x7f)
            | (value << 1 & 0x7f00)
            | (value << 2 & 0x7f_0000)
            | (value << 3 & 0x7f00_0000);
        let bytes = (spread | 0x0080_8080 >> (24 - 8 * more)).to_le_bytes();
        self.reserve(bytes.len());
        let length = self.len();
        // SAFETY: there is room for the four bytes, and `more` is at most 3.
        unsafe {
            self.as_mut_ptr().add(length).cast::<[u8; 4]>().write(bytes);
            self.set_len(length + more as usize + 1);
        }
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn float(&mut self, value: f64) {
        self.extend_from_slice(&value.to_le_bytes());
    }
}

fn put_long(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Takes from the front of a slice what [`Put`] appended.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

#[cold]
fn short() -> Error {
    Error::damaged("a block ends early")
}

impl<'a> Input<'a> {
    /// See [`Put::number`].
    #[inline(always)]
    pub fn number(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first().ok_or_else(short)?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Error::damaged("a number is too long"))
    }

    /// See [`Put::numbers`].
    #[inline(always)]
    pub fn numbers<const N: usize>(&mut self) -> Result<[u64; N]> {
        let mut values = [0; N];
        for value in &mut values {
            *value = self.number()?;
        }
        Ok(values)
    }

    /// See [`Put::difference`].
    #[inline(always)]
    pub fn difference(&mut self, base: u64) -> Result<u64> {
        let zigzag = self.number()?;
        Ok(base.wrapping_add((zigzag >> 1) ^ (zigzag & 1).wrapping_neg()))
    }

    /// A row of a table that has `rows`.
    #[inline(always)]
    pub fn row<T: From<u32>>(&mut self, rows: u32) -> Result<T> {
        row(self.number()?, rows)
    }

    /// Numbers beyond the first `N`, which a later version added, are skipped.
    #[inline(always)]
    pub fn optionals<const N: usize>(&mut self) -> Result<[Option<u64>; N]> {
        let mut values = [None; N];
        let mut mask = self.number()?;
        while mask != 0 {
            let value = self.number()?;
            if let Some(slot) = values.get_mut(mask.trailing_zeros() as usize) {
                *slot = Some(value);
            }
            mask &= mask - 1;
        }
        Ok(values)
    }

    /// See [`Put::bytes`].
    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = usize::try_from(self.number()?).map_err(|_| short())?;
        self.0.split_off(..length).ok_or_else(short)
    }

    /// See [`Put::float`].
    #[inline]
    pub fn float(&mut self) -> Result<f64> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(short)?;
        self.0 = rest;
        Ok(f64::from_le_bytes(*bytes))
    }
}

/// Checks that a table of `rows` has the row `number`.
#[inline(always)]
pub fn row<T: From<u32>>(number: u64, rows: u32) -> Result<T> {
    if number < u64::from(rows) {
        Ok(T::from(number as u32))
    } else {
        Err(Error::damaged("it refers to a definition that it lacks"))
    }
}
