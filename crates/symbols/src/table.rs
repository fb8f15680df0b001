//! Finds the symbol that holds an address.
//!
//! A compiler has 10⁵ symbols and a run meets a few, so a name is read only when it is asked for.

use std::ffi::CStr;

use object::Endianness;
use object::elf::{FileHeader32, FileHeader64, SHT_DYNSYM, SHT_SYMTAB};
use object::read::elf::{FileHeader, SectionHeader, Sym};

/// A module's own bytes, and those of its separate debug file, or nothing.
pub type Files<'a> = [&'a [u8]; 2];

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub start: u64,
    pub end: u64,
    pub name: &'a str,
}

struct Row {
    start: u64,
    end: u64,
    /// Where its name begins in one of the [`Files`].
    name: usize,
    file: u8,
}

/// By start and end.
pub struct Table(Vec<Row>);

impl Table {
    /// The symbols of these types. A stripped module's own are named only in its debug file.
    pub fn read(files: Files, types: [u8; 2]) -> Self {
        let mut table = Self(Vec::new());
        for (file, bytes) in (0..).zip(files) {
            let rows = rows::<FileHeader64<Endianness>>(bytes, file, types)
                .or_else(|| rows::<FileHeader32<Endianness>>(bytes, file, types));
            let mut rows = rows.unwrap_or_default();
            rows.retain(|it| !table.has_start(it.start));
            table.0.append(&mut rows);
            table.0.sort_unstable_by_key(|it| (it.start, it.end));
        }
        table
    }

    pub fn has_start(&self, address: u64) -> bool {
        self.0.binary_search_by_key(&address, |it| it.start).is_ok()
    }

    /// Of several names for the same bytes, it gives the last in the alphabet.
    pub fn at<'a>(&self, files: Files<'a>, address: u64) -> Option<Symbol<'a>> {
        let before = &self.0[..self.0.partition_point(|it| it.start <= address)];
        let &Row { start, end, .. } = before.last().filter(|it| address < it.end)?;
        let name = |it: &Row| {
            CStr::from_bytes_until_nul(files[it.file as usize].get(it.name..)?).ok()?.to_str().ok()
        };
        let aliases = before.iter().rev().take_while(|it| (it.start, it.end) == (start, end));
        Some(Symbol { start, end, name: aliases.filter_map(name).max()? })
    }
}

fn rows<Header: FileHeader>(bytes: &[u8], file: u8, types: [u8; 2]) -> Option<Vec<Row>> {
    let header = Header::parse(bytes).ok()?;
    let endian = header.endian().ok()?;
    let (sections, mut rows) = (header.sections(endian, bytes).ok()?, Vec::new());
    for table in [SHT_SYMTAB, SHT_DYNSYM].iter().flat_map(|&it| sections.symbols(endian, bytes, it))
    {
        let Ok(names) = sections.section(table.string_section()) else { continue };
        let names = names.sh_offset(endian).into() as usize;
        let row = |symbol: &Header::Sym| {
            let (start, size) = (symbol.st_value(endian).into(), symbol.st_size(endian).into());
            let name = names.saturating_add(symbol.st_name(endian) as usize);
            (size > 0 && types.contains(&symbol.st_type())).then(|| Row {
                start,
                end: start.saturating_add(size),
                name,
                file,
            })
        };
        rows.extend(table.iter().filter_map(row));
    }
    Some(rows)
}
