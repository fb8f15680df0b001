//! Makes a `perf.data` readable whose end is missing, as it is when perf was killed.
//!
//! ```text
//! 0      8     16         24      40            48          56       72         104
//! magic  size  attr size  attrs   data's offset data's size  types    features
//! ```
//!
//! After the data comes an offset and a size for each feature whose bit is set. The library trusts
//! these, so they are checked here.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use crate::{Error, Result};

const LENGTH: usize = 104;
const ATTR_SIZE: usize = 16;
const ATTRS: usize = 24;
const DATA_OFFSET: usize = 40;
const DATA_SIZE: usize = 48;
const EVENT_TYPES: usize = 56;
const FEATURES: usize = 72;

/// Where the last whole record ends, of those from `start` in a file of this `length`.
pub fn end_of_records(file: &mut BufReader<File>, start: u64, length: u64) -> io::Result<u64> {
    /// Tracing data and hardware traces, which are followed by more than their size says.
    const OPEN_ENDED: [u32; 2] = [66, 71];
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
        file.seek_relative(i64::from(size) - 8)?;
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
            || word(&header, ATTR_SIZE) == 0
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
