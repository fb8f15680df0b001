//! Makes a `perf.data` readable whose end is missing, as it is when perf was killed.
//!
//! ```text
//! 0      8     16         24      40            48          56       72         104
//! magic  size  attr size  attrs   data's offset data's size  types    features
//! ```
//!
//! After the data comes an offset and a size for each feature whose bit is set. The library trusts
//! these, and takes memory for the counts in the descriptions of events, so both are checked here.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use crate::fields::Fields;
use crate::{Error, Result};

const LENGTH: usize = 104;
const ATTR_SIZE: usize = 16;
const ATTRS: usize = 24;
const DATA_OFFSET: usize = 40;
const DATA_SIZE: usize = 48;
const EVENT_TYPES: usize = 56;
const FEATURES: usize = 72;

/// The feature that describes the events.
const EVENT_DESC: u32 = 12;

/// Refuses descriptions that hold less than their counts promise.
///
/// ```text
/// u32 events | u32 attr's size | each: attr | u32 ids | u32 name's size | name | ids × u64
/// ```
fn check_descriptions(rest: &[u8], little_endian: bool) -> Result<()> {
    let mut fields = Fields { rest, little_endian };
    let mut walk = || {
        let (events, attr_size) = (fields.u32()?, fields.u32()? as usize);
        (0..events).try_for_each(|_| {
            let [_kind, own_size] =
                Fields { rest: fields.bytes(attr_size)?, little_endian }.ints()?;
            // After an attr of a size that no version has, the library would seek the counts elsewhere.
            matches!(own_size, 64 | 72 | 80 | 96 | 104 | 112 | 120 | 128..).then_some(())?;
            let (ids, name_size) = (fields.u32()? as usize, fields.u32()? as usize);
            fields.bytes(ids.checked_mul(8)?.checked_add(name_size)?).map(drop)
        })
    };
    walk().ok_or_else(|| Error::damaged("its description of events does not fit its counts"))
}

/// Where the last whole record ends, of those from `start` in a file of this `length`.
pub fn end_of_records(file: &mut BufReader<File>, start: u64, length: u64) -> Result<u64> {
    /// Tracing data and hardware traces, which are followed by more than their size says.
    const OPEN_ENDED: [u32; 2] = [66, 71];
    /// In a pipe, each feature is a record.
    const FEATURE: u32 = 80;
    let (mut end, mut head) = (file.seek(SeekFrom::Start(start))?, [0; 8]);
    while file.read_exact(&mut head).is_ok() {
        let [a, b, c, d, _, _, low, high] = head;
        // A kind is a small number, which tells the byte order.
        let (kind, size) = match a {
            0 => (u32::from_be_bytes([a, b, c, d]), u16::from_be_bytes([low, high])),
            _ => (u32::from_le_bytes([a, b, c, d]), u16::from_le_bytes([low, high])),
        };
        if OPEN_ENDED.contains(&kind) {
            return Ok(length);
        } else if size < 8 || end + u64::from(size) > length {
            break;
        }
        if kind == FEATURE {
            let mut body = vec![0; usize::from(size) - 8];
            file.read_exact(&mut body)?;
            let mut body = Fields { rest: &body, little_endian: a != 0 };
            if body.u64().is_some_and(|feature| feature as u32 == EVENT_DESC) {
                check_descriptions(body.rest, body.little_endian)?;
            }
        } else {
            file.seek_relative(i64::from(size) - 8)?;
        }
        end += u64::from(size);
    }
    Ok(end)
}

/// The file, with a header that names nothing past its end.
pub struct Checked {
    pub is_whole: bool,
    header: [u8; LENGTH],
    file: BufReader<File>,
    position: u64,
}

impl Checked {
    pub fn new(file: File) -> Result<Self> {
        let (length, mut file, mut header) =
            (file.metadata()?.len(), BufReader::with_capacity(1 << 16, file), [0; LENGTH]);
        file.read_exact(&mut header).map_err(|_| Error::damaged("its header is cut short"))?;
        let is_little = header.starts_with(b"PERFILE2");
        let swap = |word: u64| if is_little { word } else { word.swap_bytes() };
        let word = |bytes: &[u8], at: usize| swap(u64::from_le_bytes(bytes[at..].as_chunks().0[0]));
        let fits = |bytes: &[u8], at| {
            word(bytes, at).checked_add(word(bytes, at + 8)).is_some_and(|end| end <= length)
        };
        if !fits(&header, ATTRS)
            || !(16..=length).contains(&word(&header, ATTR_SIZE))
            || !fits(&header, EVENT_TYPES)
            || word(&header, DATA_OFFSET) > length
        {
            return Err(Error::damaged("its header is cut short, or names a place past its end"));
        }
        let (offset, size) = (word(&header, DATA_OFFSET), word(&header, DATA_SIZE));
        let features: u32 = header[FEATURES..].iter().map(|byte| byte.count_ones()).sum();
        let mut table = vec![0; 16 * features as usize];
        let has_data = size > 0 && fits(&header, DATA_OFFSET);
        let is_whole = has_data
            && file
                .seek(SeekFrom::Start(offset + size))
                .and_then(|_| file.read_exact(&mut table))
                .is_ok()
            && (0..table.len()).step_by(16).all(|at| fits(&table, at));
        let bits = word(&header, FEATURES);
        let mut section = |place: &[u8], at: usize| -> Result<Vec<u8>> {
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(word(place, at)))?;
            file.by_ref().take(word(place, at + 8)).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        if is_whole && bits >> EVENT_DESC & 1 == 1 {
            let earlier = (bits & ((1 << EVENT_DESC) - 1)).count_ones() as usize;
            check_descriptions(&section(&table, 16 * earlier)?, is_little)?;
        } else {
            // The events are then listed in one of these, each with the place of its ids at its end.
            let size = word(&header, ATTR_SIZE) as usize;
            for (list, size) in [(ATTRS, size), (EVENT_TYPES, size + 16)] {
                if !section(&header, list)?.chunks_exact(size).all(|row| fits(row, size - 16)) {
                    return Err(Error::damaged("an event's ids lie past its end"));
                }
            }
        }
        if !is_whole {
            let size =
                if has_data { size } else { end_of_records(&mut file, offset, length)? - offset };
            header[DATA_SIZE..][..8].copy_from_slice(&swap(size).to_le_bytes());
            header[FEATURES..].fill(0);
        }
        file.rewind()?;
        Ok(Self { is_whole, header, file, position: 0 })
    }
}

impl Read for Checked {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(out)?;
        let header = self.header.get(self.position as usize..).unwrap_or_default();
        out[..count].iter_mut().zip(header).for_each(|(byte, checked)| *byte = *checked);
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Checked {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}
