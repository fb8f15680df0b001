//! An event's arguments, as bytes that pass through the sorters.

use weftline_model::KeyId;
use weftline_store::sort::{Input, Put};
use weftline_store::{Datum, Result};

/// The arguments of one event. Of two with one key, the later counts.
#[derive(Clone, Debug, Default)]
pub struct Arguments(pub(super) Vec<u8>);

impl Arguments {
    /// No arguments.
    pub const NONE: &Self = &Self(Vec::new());

    /// Empties it for the next event.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds one.
    #[inline]
    pub fn push(&mut self, key: KeyId, value: Datum) {
        let out = &mut self.0;
        let key = u64::from(key.0) << 2;
        match value {
            Datum::Int(value) => {
                out.number(key);
                out.difference(value as u64, 0);
            }
            Datum::Uint(value) => out.numbers([key | 1, value]),
            Datum::Float(value) => {
                out.number(key | 2);
                out.float(value);
            }
            Datum::Text(text) => {
                out.number(key | 3);
                out.bytes(text);
            }
        }
    }
}

#[inline]
fn next<'a>(input: &mut Input<'a>) -> Result<(KeyId, Datum<'a>)> {
    let head = input.number()?;
    let value = match head & 3 {
        0 => Datum::Int(input.difference(0)? as i64),
        1 => Datum::Uint(input.number()?),
        2 => Datum::Float(input.float()?),
        _ => Datum::Text(input.bytes()?),
    };
    Ok((KeyId((head >> 2) as u32), value))
}

/// Reads arguments back.
pub struct Unpacker {
    /// For each key, where its last value ends in the latest list that had it.
    last: Vec<usize>,
}

impl Unpacker {
    pub fn new(keys: usize) -> Self {
        Self { last: vec![0; keys] }
    }

    /// Visits each key once, with its last value.
    #[inline]
    pub fn each(&mut self, bytes: &[u8], mut visit: impl FnMut(KeyId, Datum)) -> Result<()> {
        let mut input = Input(bytes);
        while !input.0.is_empty() {
            let (key, _) = next(&mut input)?;
            self.last[key.index()] = input.0.len();
        }
        input = Input(bytes);
        while !input.0.is_empty() {
            let (key, value) = next(&mut input)?;
            if self.last[key.index()] == input.0.len() {
                visit(key, value);
            }
        }
        Ok(())
    }
}
