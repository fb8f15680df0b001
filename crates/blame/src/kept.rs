//! How IR travels with a program: as gzip members, one a module, in a section that is never loaded.
//! Linkers join sections of one name, so a binary has the IR of just the objects that went into it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use object::{Object, ObjectSection};

/// The section's name.
pub const SECTION: &str = ".weftline.ir";
/// A binary's IR may be this long as text.
const MAX_BYTES: u64 = 4 << 30;

/// What an ELF file says of itself.
pub struct Kept {
    /// Its GNU build id in hexadecimal, or nothing.
    pub build_id: String,
    /// Whether it has a table of symbols.
    pub has_symbols: bool,
    /// The section, or nothing.
    pub packed: Vec<u8>,
}

impl Kept {
    /// `InvalidData` if it is no ELF file.
    pub fn read(path: &Path) -> io::Result<Self> {
        // Opening a pipe would wait.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is no regular file"));
        }
        let cache = object::ReadCache::new(File::open(path)?);
        let invalid = |error: object::Error| io::Error::new(io::ErrorKind::InvalidData, error);
        let elf = object::File::parse(&cache).map_err(invalid)?;
        let id = elf.build_id().ok().flatten().unwrap_or_default();
        let section = elf.section_by_name(SECTION).map(|it| it.data()).transpose();
        Ok(Self {
            build_id: id.iter().map(|byte| format!("{byte:02x}")).collect(),
            has_symbols: elf.symbol_table().is_some(),
            packed: section.map_err(invalid)?.unwrap_or_default().to_vec(),
        })
    }

    /// The text of each module.
    pub(crate) fn modules(&self) -> io::Result<Vec<String>> {
        let (mut rest, mut modules, mut room) = (&self.packed[..], Vec::new(), MAX_BYTES);
        while !rest.is_empty() {
            let mut text = Vec::new();
            room -= GzDecoder::new(&mut rest).take(room).read_to_end(&mut text)? as u64;
            if room == 0 {
                return Err(io::Error::other(format!("it is over {} GiB", MAX_BYTES >> 30)));
            }
            modules.push(String::from_utf8_lossy(&text).into_owned());
        }
        Ok(modules)
    }
}

/// One module's text as the section holds it.
pub fn pack(text: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(text)?;
    encoder.finish()
}
