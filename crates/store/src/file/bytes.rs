//! Numbers as LEB128, differences in zigzag form, and byte strings after their length.

use std::mem::MaybeUninit;

use crate::{Error, Result};

/// The most bytes that a number takes.
const MAX_NUMBER: usize = 10;

/// The distance of `value` from `base`, either way, as a number.
#[inline(always)]
pub fn zigzag(value: u64, base: u64) -> u64 {
    let signed = value.wrapping_sub(base) as i64;
    ((signed << 1) ^ (signed >> 63)) as u64
}

/// Appends to a buffer.
pub trait Put {
    /// Each in as few bytes as it needs.
    fn numbers<const N: usize>(&mut self, values: [u64; N]);
    /// As `number`, with no branch on a length that the processor could not foresee.
    fn irregular(&mut self, value: u64);
    /// After their length.
    fn bytes(&mut self, bytes: &[u8]);
    /// In eight bytes.
    fn float(&mut self, value: f64);

    /// In as few bytes as it needs.
    #[inline(always)]
    fn number(&mut self, value: u64) {
        self.numbers([value]);
    }

    /// `value` as its distance from `base`, either way.
    #[inline(always)]
    fn difference(&mut self, value: u64, base: u64) {
        self.number(zigzag(value, base));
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
    fn numbers<const N: usize>(&mut self, values: [u64; N]) {
        self.reserve(N * MAX_NUMBER);
        let (start, mut length) = (self.as_mut_ptr(), self.len());
        // SAFETY: there is room for `N` numbers at their longest, and the length grows by what is written.
        unsafe {
            for value in values {
                if value < 1 << 7 {
                    start.add(length).write(value as u8);
                    length += 1;
                } else if value < 1 << 14 {
                    let spread = (value + (value >> 7 << 7)) as u16 | 0x80;
                    start.add(length).cast::<[u8; 2]>().write(spread.to_le_bytes());
                    length += 2;
                } else {
                    length += write_number(start.add(length), value);
                }
            }
            self.set_len(length);
        }
    }

    #[inline(always)]
    fn irregular(&mut self, value: u64) {
        self.reserve(MAX_NUMBER);
        let length = self.len();
        // SAFETY: there is room for a number, and the length grows by what is written.
        unsafe {
            let written = write_number(self.as_mut_ptr().add(length), value);
            self.set_len(length + written);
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

/// Returns the number's length. It may write beyond that.
///
/// # Safety
/// [`MAX_NUMBER`] bytes at `out` must be writable.
#[inline(always)]
unsafe fn write_number(out: *mut u8, value: u64) -> usize {
    if value >= 1 << 21 {
        // SAFETY: the caller has room for so many, and nothing else refers to them.
        return write_long(unsafe { &mut *out.cast() }, value);
    }
    let value = value as u32;
    let [second, third] = [7, 14].map(|bits| u32::from(value >= 1 << bits));
    // Each addition moves what lies above a byte's seven bits up by one.
    let spread = value + (value >> 7 << 7) + (value >> 14 << 15);
    // SAFETY: the caller has room for more than these four.
    unsafe { out.cast::<[u8; 4]>().write((spread | second << 7 | third << 15).to_le_bytes()) };
    (1 + second + third) as usize
}

#[inline(never)]
fn write_long(out: &mut [MaybeUninit<u8>; MAX_NUMBER], mut value: u64) -> usize {
    let mut last = 0;
    while value >= 0x80 {
        out[last].write(value as u8 | 0x80);
        (value, last) = (value >> 7, last + 1);
    }
    out[last].write(value as u8);
    last + 1
}

/// `extend_from_slice`, but with no call to `memmove` for 4 to 8 bytes.
#[inline(always)]
pub fn append_few(out: &mut Vec<u8>, bytes: &[u8]) {
    match (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) {
        (Some(first), Some(last)) if bytes.len() <= 8 => {
            let end = out.len() + bytes.len();
            out.extend_from_slice(first);
            out.truncate(end - 4);
            out.extend_from_slice(last);
        }
        _ => out.extend_from_slice(bytes),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_leb128() {
        for value in (0..64).flat_map(|bits| [(1u64 << bits) - 1, 1 << bits, u64::MAX >> bits]) {
            let count = value.max(1).ilog2() / 7 + 1;
            let byte = |nth| (value >> (7 * nth)) as u8 & 0x7f | u8::from(nth + 1 < count) << 7;
            let mut written = Vec::new();
            written.numbers([value; 2]);
            written.irregular(value);
            assert_eq!(written, Vec::from_iter((0..count).map(byte)).repeat(3), "{value}");
        }
    }
}
