//! A profile's tables. Its strings usually come last, so it is held whole before it is understood.

use rustc_hash::FxHashMap;

use super::proto::field::*;
use super::proto::{Function, Location, Mapping, ValueType};
use crate::protobuf::{Field, PutField, Stream, decode};
use crate::{Error, Notes, Result, Source, limits};

/// Real profiles have up to a dozen.
const MAX_SAMPLE_TYPES: u64 = 256;
/// The functions that are inlined at one address.
const MAX_INLINED: u64 = 1024;

#[derive(Default)]
pub struct Tables {
    /// The bytes that were read, once unpacked.
    pub size: u64,
    pub sample_types: Vec<ValueType>,
    /// Still encoded, as the fields of a profile.
    pub samples: Vec<u8>,
    pub mappings: FxHashMap<u64, Mapping>,
    /// The mapping of the program itself.
    pub program: Option<Mapping>,
    pub locations: FxHashMap<u64, Location>,
    pub functions: FxHashMap<u64, Function>,
    pub period_type: ValueType,
    /// All strings, and where each ends.
    text: String,
    ends: Vec<usize>,
    /// By field.
    numbers: [u64; DOC_URL as usize + 1],
}

impl Tables {
    pub fn read(source: Source, notes: &mut Notes) -> Result<Self> {
        let (mut stream, mut tables) = (Stream::new(source), Self::default());
        let (mut counts, mut rows) = ([0; STRING as usize + 1], 0);
        while let Some((number, field)) = stream.next(notes)? {
            match tables.add(number, field) {
                Err(Error::Damaged(why)) => {
                    notes.damaged(stream.source.path(), format_args!("byte {}", stream.start), why);
                    break;
                }
                other => other?,
            }
            if let Some(count) = counts.get_mut(number as usize) {
                *count += 1;
                rows = rows.max(if number == SAMPLE { 0 } else { *count });
            }
            limits::check(rows, limits::DEFINITIONS, "the number of rows in one of its tables")?;
            limits::check(stream.start, limits::WHOLE_FILE, "the file's size in bytes")?;
        }
        tables.size = stream.start;
        let names = ["sample_type", "sample", "mapping", "location", "function", "string"];
        names.into_iter().zip(&counts[1..]).for_each(|(name, &count)| notes.read(name, count));
        Ok(tables)
    }

    fn add(&mut self, number: u32, field: Field) -> Result<()> {
        match (number, field) {
            (SAMPLE_TYPE, Field::Bytes(bytes)) => {
                self.sample_types.push(decode(bytes)?);
                let count = self.sample_types.len() as u64;
                limits::check(count, MAX_SAMPLE_TYPES, "the number of sample types")?;
            }
            (SAMPLE, Field::Bytes(bytes)) => self.samples.bytes(SAMPLE, bytes),
            (MAPPING, Field::Bytes(bytes)) => {
                let mapping: Mapping = decode(bytes)?;
                self.program.get_or_insert(mapping);
                self.mappings.insert(mapping.id, mapping);
            }
            (LOCATION, Field::Bytes(bytes)) => {
                let location: Location = decode(bytes)?;
                let what = "the number of functions inlined at one address";
                limits::check(location.line.len() as u64, MAX_INLINED, what)?;
                self.locations.insert(location.id, location);
            }
            (FUNCTION, Field::Bytes(bytes)) => {
                let function: Function = decode(bytes)?;
                self.functions.insert(function.id, function);
            }
            (STRING, Field::Bytes(bytes)) => {
                limits::check(bytes.len() as u64, limits::STRING, "the length of a name")?;
                self.text += &String::from_utf8_lossy(bytes);
                self.ends.push(self.text.len());
            }
            (PERIOD_TYPE, Field::Bytes(bytes)) => self.period_type = decode(bytes)?,
            (..=DOC_URL, Field::Number(value)) => self.numbers[number as usize] = value,
            _ => {}
        }
        Ok(())
    }

    /// A field that holds a count or a time. One that is negative or missing is 0.
    pub fn number(&self, field: u32) -> u64 {
        (self.numbers[field as usize] as i64).max(0) as u64
    }

    pub fn has_string(&self, row: u64) -> bool {
        row < self.ends.len() as u64
    }

    /// One that the table lacks is empty.
    pub fn string(&self, row: u64) -> &str {
        if row == 0 || !self.has_string(row) {
            return "";
        }
        &self.text[self.ends[row as usize - 1]..self.ends[row as usize]]
    }
}
