//! The values that a state or an event carries, packed as a format such as `tag=%d, size=%d` says.

use rustc_hash::FxHashSet;
use weftline_model::KeyId;
use weftline_store::Datum;

use crate::fields::{Fields, text};
use crate::{Builder, Notes, Result};
use weftline_build::Arguments;

/// Each value's name, and the letter of its type.
#[derive(Clone, Default)]
pub struct Format(pub Vec<(String, u8)>);

/// A format whose names are in a builder.
pub struct Keys {
    values: Vec<(KeyId, u8)>,
    /// For text that no format describes.
    plain: KeyId,
}

impl Format {
    /// From a CLOG2 definition.
    pub fn parse(format: &str) -> Self {
        let mut pieces = format.split('%');
        let mut labels = Vec::from_iter(pieces.next().map(String::from));
        let mut letters = Vec::new();
        for piece in pieces {
            letters.push(piece.bytes().next().unwrap_or(0));
            labels.push(piece.chars().skip(1).collect());
        }
        Self::new(labels, &letters)
    }

    /// From the texts around the values. Jumpshot leaves out the first if it is empty.
    pub fn new(mut labels: Vec<String>, letters: &[u8]) -> Self {
        if labels.len() == letters.len() && labels.last().is_some_and(String::is_empty) {
            labels.rotate_right(1);
        }
        let mut seen = FxHashSet::default();
        let value = |(place, &letter): (usize, &u8)| {
            let label = labels.get(place).map_or("", |label| label.as_str());
            let label = label.trim_matches(|c: char| c.is_whitespace() || ",;:=".contains(c));
            let mut name = if label.is_empty() { "info" } else { label }.to_owned();
            if !seen.insert(name.clone()) {
                name = format!("{name} {}", place + 1);
            }
            (name, letter)
        };
        Self(letters.iter().enumerate().map(value).collect())
    }

    /// Defines its names, each after `prefix`.
    pub fn keys(&self, prefix: &str, builder: &mut Builder) -> Result<Keys> {
        let mut key = |name: &str| builder.key(&format!("{prefix}{name}"));
        let values = self.0.iter().map(|(name, letter)| Ok((key(name)?, *letter)));
        Ok(Keys { values: values.collect::<Result<_>>()?, plain: key("info")? })
    }
}

impl Keys {
    /// Adds the values in `packed`.
    #[inline]
    pub fn unpack(&self, packed: &[u8], out: &mut Arguments, notes: &mut Notes) {
        if packed.is_empty() {
            return;
        }
        if self.values.is_empty() {
            // Programs that were written for the first MPE pass C strings.
            let text = text(packed);
            if text.contains(|c: char| c.is_control() && !c.is_whitespace() || c == '\u{fffd}') {
                notes.skip("info with no format", 1);
            } else if !text.is_empty() {
                out.push(self.plain, Datum::Text(text.as_bytes()));
            } else {
                notes.skip("info with no format", packed.iter().any(|&byte| byte != 0).into());
            }
            return;
        }
        let mut packed = Fields::new(packed);
        for &(key, letter) in &self.values {
            match value(letter, &mut packed) {
                Some(Datum::Text(bytes)) => out.push(key, Datum::Text(text(bytes).as_bytes())),
                Some(value) => out.push(key, value),
                None => return notes.skip("info that does not fit its format", 1),
            }
        }
    }
}

/// The next value, or `None` if it is cut or its letter is unknown.
pub fn value<'a>(letter: u8, packed: &mut Fields<'a>) -> Option<Datum<'a>> {
    Some(match letter {
        b's' => Datum::Text(packed.counted()?),
        b'h' => Datum::Int(packed.i16()?.into()),
        b'd' => Datum::Int(packed.i32()?.into()),
        b'l' => Datum::Int(packed.i64()?),
        b'x' => Datum::Uint(packed.u32()?.into()),
        b'X' => Datum::Uint(packed.u64()?),
        b'e' => Datum::Float(packed.f32()?.into()),
        b'E' => Datum::Float(packed.f64()?),
        _ => return None,
    })
}
