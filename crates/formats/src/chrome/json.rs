//! Finds JSON's tokens in a buffer that may end anywhere.
//!
//! It is written by hand because real traces are not quite JSON. It lets pass NaN, control
//! characters, unknown escapes, bytes that are not UTF-8, and surplus commas. It converts nothing,
//! so a time keeps all its digits.

use crate::limits;

/// Why a value could not be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The buffer ends within it.
    More,
    /// It is no JSON. This was expected.
    Bad(&'static str),
    /// It nests beyond [`limits::NESTING`].
    Deep,
    /// It has a string beyond [`limits::STRING`].
    Long,
}

pub type Step<T> = Result<T, Stop>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Absent,
    /// A string with no backslash.
    Plain,
    Escaped,
    /// A number, or a word such as `true`.
    Bare,
    /// An object or an array.
    Nested,
}

/// Where a value stands, without its quotes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Token {
    start: u32,
    end: u32,
    pub kind: Kind,
}

impl Token {
    #[inline(always)]
    pub fn raw(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..self.end as usize]
    }

    #[inline(always)]
    pub fn is_there(self) -> bool {
        self.kind != Kind::Absent
    }

    /// The same token, once its bytes are added to `to`.
    pub fn copy(self, from: &[u8], to: &mut Vec<u8>) -> Self {
        let start = to.len() as u32;
        to.extend_from_slice(self.raw(from));
        Self { start, end: to.len() as u32, ..self }
    }

    /// A number that stands for it alone, if it has one to seven bytes.
    #[inline(always)]
    pub fn word(self, bytes: &[u8]) -> Option<u64> {
        let length = Some(self.end - self.start).filter(|length| (1..8).contains(length))?;
        let word = u64::from_le_bytes(*bytes[self.start as usize..].first_chunk()?);
        Some(word << (64 - 8 * length) | u64::from(length))
    }

    /// Its text, which is put in `scratch` if it has escapes.
    #[inline]
    pub fn text<'a>(self, bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if self.kind != Kind::Escaped {
            return self.raw(bytes);
        }
        scratch.clear();
        let raw = self.raw(bytes);
        if !unescape(raw, scratch, is_python_path(raw)) {
            scratch.clear();
            unescape(raw, scratch, true);
        }
        scratch
    }

    pub fn string(self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(self.text(bytes, &mut Vec::new())).into_owned()
    }

    pub fn parse<T: std::str::FromStr>(self, bytes: &[u8]) -> Option<T> {
        str::from_utf8(self.raw(bytes)).ok()?.parse().ok()
    }
}

/// Whether a text names a line of Python as Kineto does, with a Windows path that it has not escaped.
fn is_python_path(raw: &[u8]) -> bool {
    let has = |part: &[u8]| memchr::memmem::find(raw, part).is_some();
    has(b".py(") && !has(b"\\\\") && !has(b"\\\"") && !has(b"\\u") && !has(b"/")
}

/// False at an unknown escape. The text's writer then escaped no backslash, as in a Windows path, and
/// a second try must take them `literally`.
fn unescape(mut raw: &[u8], out: &mut Vec<u8>, literally: bool) -> bool {
    let unit = |raw: &[u8]| {
        let digits = raw.strip_prefix(b"\\u")?.first_chunk::<4>()?;
        digits
            .iter()
            .try_fold(0, |sum, &digit| Some(sum << 4 | char::from(digit).to_digit(16)? as u16))
    };
    while let Some(plain) = memchr::memchr(b'\\', raw) {
        out.extend_from_slice(&raw[..plain]);
        raw = &raw[plain..];
        let units = [unit(raw), raw.get(6..).and_then(unit)].into_iter().map_while(|unit| unit);
        let (letter, length) = match (char::decode_utf16(units).next(), raw.get(1)) {
            (Some(Ok(letter)), _) => (letter, 6 * letter.len_utf16()),
            (Some(Err(_)), _) => (char::REPLACEMENT_CHARACTER, 6),
            (None, _) if literally => ('\\', 1),
            (None, Some(&byte @ (b'"' | b'\\' | b'/'))) => (byte.into(), 2),
            (None, Some(b'b')) => ('\x08', 2),
            (None, Some(b'f')) => ('\x0c', 2),
            (None, Some(b'n')) => ('\n', 2),
            (None, Some(b'r')) => ('\r', 2),
            (None, Some(b't')) => ('\t', 2),
            (None, _) => return false,
        };
        out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
        raw = &raw[length..];
    }
    out.extend_from_slice(raw);
    true
}

/// Whether each byte can be part of a number or a word.
const IS_BARE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
        byte += 1;
    }
    table
};

/// The place of the first quote or backslash. Most strings are too short for `memchr` to pay.
#[inline(always)]
fn special(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let words = bytes.as_chunks::<8>().0;
    for (index, &word) in words.iter().take(4).enumerate() {
        let matches = |byte: u8| {
            let zeros = u64::from_le_bytes(word) ^ (ONES * u64::from(byte));
            zeros.wrapping_sub(ONES) & !zeros & ONES << 7
        };
        let found = matches(b'"') | matches(b'\\');
        if found != 0 {
            return Some(8 * index + found.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr2(b'"', b'\\', bytes)
}

pub struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

impl Cursor<'_> {
    /// Moves to the next byte that is no blank.
    #[inline(always)]
    pub fn peek(&mut self) -> Step<u8> {
        loop {
            match *self.bytes.get(self.at).ok_or(Stop::More)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    /// Moves past blanks and commas.
    #[inline(always)]
    pub fn next_item(&mut self) -> Step<u8> {
        loop {
            match self.peek()? {
                b',' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    /// Takes an object's next key and its colon, or else its closing brace.
    #[inline(always)]
    pub fn key(&mut self) -> Step<Option<Token>> {
        let key = match self.next_item()? {
            b'"' => Some(self.string()?),
            b'}' => None,
            _ => return Err(Stop::Bad("a key or `}`")),
        };
        if key.is_some() && self.peek()? != b':' {
            return Err(Stop::Bad("`:`"));
        }
        self.at += 1;
        Ok(key)
    }

    #[inline(always)]
    pub fn value(&mut self) -> Step<Token> {
        let (first, start) = (self.peek()?, self.at);
        let kind = match first {
            b'"' => return self.string(),
            b'{' | b'[' => {
                Skipper::default().skip(self)?;
                Kind::Nested
            }
            _ => {
                let rest = &self.bytes[start..];
                match rest.iter().position(|&byte| !IS_BARE[usize::from(byte)]) {
                    None => return Err(Stop::More),
                    Some(0) => return Err(Stop::Bad("a value")),
                    Some(length) => self.at += length,
                }
                if rest.starts_with(b"null") {
                    return Ok(Token::default());
                }
                Kind::Bare
            }
        };
        Ok(Token { start: start as u32, end: self.at as u32, kind })
    }

    /// A value as Kineto has written some: missing, or a string whose quotes are not escaped. Such a string
    /// ends at the first quote that the rest of an event could follow, within its line.
    pub fn loose_value(&mut self, in_arguments: bool) -> Step<Token> {
        /// How far the end of such a string is sought.
        const REACH: usize = 1 << 16;
        match self.peek()? {
            b',' | b'}' => return Ok(Token::default()),
            b'"' => {}
            _ => return self.value(),
        }
        let start = self.at + 1;
        for end in memchr::memchr2_iter(b'"', b'\n', &self.bytes[start..]).map(|at| start + at) {
            let mut after = Cursor { bytes: self.bytes, at: end + 1 };
            // A string that took in one of these keys would swallow a part of an event.
            let is_key =
                [b"\"ph\"", b"\"ts\""].iter().any(|key| self.bytes[end..].starts_with(*key));
            if self.bytes[end] == b'\n' || end - start > REACH || is_key {
                return Err(Stop::Bad("the end of a string"));
            } else if after.is_after_value(in_arguments)? {
                self.at = end + 1;
                return Ok(Token { start: start as u32, end: end as u32, kind: Kind::Escaped });
            }
        }
        Err(if self.bytes.len() - start > REACH {
            Stop::Bad("the end of a string")
        } else {
            Stop::More
        })
    }

    fn is_after_value(&mut self, in_arguments: bool) -> Step<bool> {
        const KEYS: [&[u8]; 9] =
            [b"ph", b"name", b"cat", b"pid", b"tid", b"ts", b"dur", b"args", b"id"];
        match self.peek()? {
            b'}' => {
                self.at += 1;
                Ok(b",}]".contains(&self.peek()?))
            }
            b',' => match self.key() {
                Ok(key) => {
                    Ok(key.is_some_and(|it| in_arguments || KEYS.contains(&it.raw(self.bytes))))
                }
                Err(Stop::More) => Err(Stop::More),
                Err(_) => Ok(false),
            },
            _ => Ok(false),
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Step<Token> {
        let (start, mut kind) = (self.at + 1, Kind::Plain);
        let mut end = start;
        loop {
            let found = self.bytes.get(end..).and_then(special);
            end = found.map_or(self.bytes.len(), |found| end + found);
            if (end - start) as u64 > limits::STRING {
                return Err(Stop::Long);
            }
            if *self.bytes.get(end).ok_or(Stop::More)? == b'"' {
                self.at = end + 1;
                return Ok(Token { start: start as u32, end: end as u32, kind });
            }
            (end, kind) = (end + 2, Kind::Escaped);
        }
    }
}

/// Passes over a string, an object or an array of any size, a buffer at a time.
#[derive(Clone, Copy, Default)]
pub struct Skipper {
    depth: u64,
    in_string: bool,
}

impl Skipper {
    /// After [`Stop::More`] it goes on from where it has left the cursor.
    pub fn skip(&mut self, cursor: &mut Cursor) -> Step<()> {
        loop {
            if self.in_string {
                let rest = &cursor.bytes[cursor.at..];
                cursor.at += special(rest).unwrap_or(rest.len());
            }
            match cursor.bytes[cursor.at..] {
                [] | [b'\\'] => return Err(Stop::More),
                [b'\\', ..] => cursor.at += 1,
                [b'"', ..] => self.in_string = !self.in_string,
                [b'{' | b'[', ..] if self.depth == limits::NESTING => return Err(Stop::Deep),
                [b'{' | b'[', ..] => self.depth += 1,
                [b'}' | b']', ..] => self.depth -= 1,
                _ => {}
            }
            cursor.at += 1;
            if self.depth == 0 && !self.in_string {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn strings_are_what_serde_json_wrote(text in "(?s).{0,50}|[\"\\\\a\n]{0,40}") {
            let units: String = text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
            for json in [serde_json::to_string(&text).unwrap(), format!("\"{units}\"")] {
                let bytes = json.as_bytes();
                prop_assert_eq!(&Cursor { bytes, at: 0 }.value().unwrap().string(bytes), &text);
                for length in 0..bytes.len() {
                    let cut = Cursor { bytes: &bytes[..length], at: 0 }.value();
                    prop_assert_eq!(cut.err(), Some(Stop::More));
                }
            }
        }

        #[test]
        fn a_value_is_skipped_wherever_the_buffer_ends(text in "[\"\\\\a\\]}{]{0,20}", cut in any::<prop::sample::Index>()) {
            let json = serde_json::json!({&text: [1, {"a": &text}, []]}).to_string() + ",";
            let (bytes, mut skipper) = (json.as_bytes(), Skipper::default());
            let mut cursor = Cursor { bytes: &bytes[..cut.index(bytes.len() - 1)], at: 0 };
            prop_assert_eq!(skipper.skip(&mut cursor), Err(Stop::More));
            cursor.bytes = bytes;
            prop_assert_eq!(skipper.skip(&mut cursor), Ok(()));
            prop_assert_eq!(cursor.at, bytes.len() - 1);
        }
    }
}
