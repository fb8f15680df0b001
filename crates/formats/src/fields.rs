//! Takes numbers and strings off the front of some bytes.

use std::borrow::Cow;

/// Each method gives `None` where the bytes run out.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub rest: &'a [u8],
    pub little_endian: bool,
}

macro_rules! numbers {
    ($($number:ident),*) => {$(
        #[inline]
        pub fn $number(&mut self) -> Option<$number> {
            let (&bytes, rest) = self.rest.split_first_chunk()?;
            self.rest = rest;
            Some(match self.little_endian {
                true => $number::from_le_bytes(bytes),
                false => $number::from_be_bytes(bytes),
            })
        }
    )*};
}

impl<'a> Fields<'a> {
    /// In Java's order of bytes, which all of Jumpshot's finished logs have.
    pub fn new(rest: &'a [u8]) -> Self {
        Self { rest, little_endian: false }
    }

    numbers!(u8, i16, u16, i32, u32, i64, u64, f32, f64);

    #[inline]
    pub fn ints<const N: usize>(&mut self) -> Option<[i32; N]> {
        let mut ints = [0; N];
        for int in &mut ints {
            *int = self.i32()?;
        }
        Some(ints)
    }

    #[inline]
    pub fn bytes(&mut self, length: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..length)
    }

    /// Bytes after their length in two.
    #[inline]
    pub fn counted(&mut self) -> Option<&'a [u8]> {
        let length = self.u16()?;
        self.bytes(length.into())
    }

    /// As many items as were declared. The list grows only with those that are there.
    pub fn list<T>(
        &mut self,
        count: impl Into<u32>,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        (0..count.into()).map(|_| item(self)).collect()
    }
}

/// The text in a C string or a Java one, without the blanks that Fortran pads it with.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(bytes.trim_ascii())
}
