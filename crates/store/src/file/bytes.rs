//! Numbers as LEB128, differences in zigzag form, and byte strings after their length.

use crate::{Error, Result};

/// Appends to a buffer.
pub trait Put {
    fn number(&mut self, value: u64);
    fn bytes(&mut self, bytes: &[u8]);
    fn float(&mut self, value: f64);

    /// `value` as its distance from `base`, either way.
    #[inline]
    fn difference(&mut self, value: u64, base: u64) {
        let signed = value.wrapping_sub(base) as i64;
        self.number(((signed << 1) ^ (signed >> 63)) as u64);
    }

    /// The numbers that are there, after a mask that says which.
    #[inline]
    fn optionals<const N: usize>(&mut self, values: [Option<u64>; N]) {
        let bit = |(index, value): (usize, &Option<u64>)| u64::from(value.is_some()) << index;
        self.number(values.iter().enumerate().map(bit).sum());
        values.into_iter().flatten().for_each(|value| self.number(value));
    }
}

impl Put for Vec<u8> {
    #[inline(always)]
    fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }

    fn float(&mut self, value: f64) {
        self.extend_from_slice(&value.to_le_bytes());
    }
}

/// Takes from the front of a slice what [`Put`] appended.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

#[cold]
fn short() -> Error {
    Error::damaged("a block ends early")
}

impl<'a> Input<'a> {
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
    #[inline]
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

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = usize::try_from(self.number()?).map_err(|_| short())?;
        self.0.split_off(..length).ok_or_else(short)
    }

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
