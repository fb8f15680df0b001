//! Finds the line at which each function begins. For the body of an OpenMP construct that is the
//! line of its directive.
//!
//! Optimised code has several lines at its first instruction, of which `addr2line` keeps the last.

use std::path::Path;

use addr2line::gimli::{DebugLine, DebugLineOffset, RunTimeEndian};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

/// The first statement's line at each address that `is_entry`.
pub fn lines(debug_file: &Path, is_entry: impl Fn(u64) -> bool) -> Option<FxHashMap<u64, u32>> {
    let file = crate::map(debug_file).ok()?;
    let elf = object::File::parse(&*file).ok()?;
    let bytes = elf.section_by_name(".debug_line")?.uncompressed_data().ok()?;
    let endian = if elf.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let (section, address_size) = (DebugLine::new(&bytes, endian), if elf.is_64() { 8 } else { 4 });
    let (mut lines, mut offset) = (FxHashMap::default(), 0);
    while offset < bytes.len()
        && let Ok(program) = section.program(DebugLineOffset(offset), address_size, None, None)
    {
        let header = program.header();
        offset += header.unit_length() + usize::from(header.format().initial_length_size());
        let mut rows = program.rows();
        while let Ok(Some((_, row))) = rows.next_row() {
            if let (true, Some(line)) = (row.is_stmt() && !row.end_sequence(), row.line())
                && is_entry(row.address())
            {
                lines.entry(row.address()).or_insert(line.get() as u32);
            }
        }
    }
    Some(lines)
}
