//! A binary's code, and its debug information. A unit of that is indexed when it is first needed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gimli::{AttributeValue, DwAt, DwTag, EndianArcSlice, LittleEndian, Reader as _, UnitOffset};
use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationTarget, SectionKind, SymbolKind};
use rustc_hash::FxHashMap;
use weftline_symbols::{Mmap, demangle};

use super::types::Types;

pub type Reader = EndianArcSlice<LittleEndian>;
pub type Unit = gimli::Unit<Reader>;

/// An entry of the debug information.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Entry {
    pub unit: usize,
    pub offset: UnitOffset,
}

#[derive(Clone)]
pub struct Function {
    pub entry: Entry,
    /// It begins with the first.
    pub ranges: Vec<Range<u64>>,
}

pub struct Debug {
    pub dwarf: gimli::Dwarf<Reader>,
    pub units: Vec<Unit>,
}

/// A variable at a fixed address.
#[derive(Clone)]
pub struct Static {
    pub address: u64,
    /// That of its symbol.
    pub end: u64,
    /// `None` if it has only a symbol.
    pub entry: Option<Entry>,
    /// The function that declares it.
    pub owner: Option<Entry>,
    pub symbol: String,
}

pub struct Binary {
    bytes: Mmap,
    /// By address, the places in the file that hold code.
    code: BTreeMap<u64, Range<usize>>,
    /// Whether its code may hold whole addresses.
    pub is_fixed: bool,
    /// The addresses that the loader fills its table with, by their places.
    pub table: FxHashMap<u64, u64>,
    /// The variables' symbols, each with its end, by their starts.
    symbols: BTreeMap<u64, (u64, String)>,
    pub debug: Debug,
    pub types: Types,
    /// Each range of code with its unit.
    unit_ranges: Vec<(Range<u64>, usize)>,
    is_indexed: Vec<bool>,
    /// By the start of each range.
    functions: BTreeMap<u64, Function>,
    /// Each with the function that declares it.
    statics: BTreeMap<u64, (Entry, Option<Entry>)>,
}

impl Debug {
    fn read(file: &object::File) -> Option<Self> {
        let section = |id: gimli::SectionId| {
            let bytes = file.section_by_name(id.name()).and_then(|it| it.uncompressed_data().ok());
            Ok::<_, ()>(Reader::new(Arc::from(bytes.unwrap_or_default()), LittleEndian))
        };
        let (dwarf, mut units) = (gimli::Dwarf::load(section).ok()?, Vec::new());
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            units.extend(dwarf.unit(header));
        }
        Some(Self { dwarf, units })
    }

    pub fn tag(&self, entry: Entry) -> Option<DwTag> {
        Some(self.units[entry.unit].entry(entry.offset).ok()?.tag())
    }

    /// The entry's own.
    pub fn value(&self, entry: Entry, name: DwAt) -> Option<AttributeValue<Reader>> {
        self.units[entry.unit].entry(entry.offset).ok()?.attr_value(name).ok()?
    }

    pub fn number(&self, entry: Entry, name: DwAt) -> Option<i64> {
        match self.value(entry, name)? {
            AttributeValue::Sdata(number) => Some(number),
            other => other.udata_value()?.try_into().ok(),
        }
    }

    /// The entry that an attribute of its own refers to.
    pub fn follow(&self, entry: Entry, name: DwAt) -> Option<Entry> {
        match self.value(entry, name)? {
            AttributeValue::UnitRef(offset) => Some(Entry { offset, ..entry }),
            AttributeValue::DebugInfoRef(offset) => {
                let is_before = |it: &Unit| it.header.offset() <= offset.into();
                let unit = self.units.partition_point(is_before).checked_sub(1)?;
                Some(Entry { unit, offset: offset.to_unit_offset(&self.units[unit].header)? })
            }
            _ => None,
        }
    }

    /// The entry, or else the declaration that it completes, that has an attribute.
    pub fn holder(&self, entry: Entry, name: DwAt) -> Option<Entry> {
        let declaration = |&it: &Entry| {
            self.follow(it, gimli::DW_AT_abstract_origin)
                .or_else(|| self.follow(it, gimli::DW_AT_specification))
        };
        std::iter::successors(Some(entry), declaration)
            .take(4)
            .find(|&it| self.value(it, name).is_some())
    }

    pub fn text(&self, entry: Entry, name: DwAt) -> Option<String> {
        let entry = self.holder(entry, name)?;
        let text =
            self.dwarf.attr_string(&self.units[entry.unit], self.value(entry, name)?).ok()?;
        Some(text.to_string_lossy().ok()?.into_owned())
    }

    pub fn name(&self, entry: Entry) -> String {
        self.text(entry, gimli::DW_AT_name).unwrap_or_default()
    }

    pub fn type_of(&self, entry: Entry) -> Option<Entry> {
        self.follow(self.holder(entry, gimli::DW_AT_type)?, gimli::DW_AT_type)
    }

    pub fn children(&self, entry: Entry) -> Vec<(DwTag, Entry)> {
        let mut found = Vec::new();
        if let Ok(mut tree) = self.units[entry.unit].entries_tree(Some(entry.offset))
            && let Ok(mut children) = tree.root().map(|it| it.children())
        {
            while let Ok(Some(child)) = children.next() {
                found
                    .push((child.entry().tag(), Entry { offset: child.entry().offset(), ..entry }));
            }
        }
        found
    }

    /// Those of its code. The linker leaves the address 0 for code that it has dropped.
    pub fn ranges(&self, entry: Entry) -> Vec<Range<u64>> {
        let (unit, mut found) = (&self.units[entry.unit], Vec::new());
        if let Ok(mut ranges) =
            unit.entry(entry.offset).and_then(|it| self.dwarf.die_ranges(unit, &it))
        {
            while let Ok(Some(range)) = ranges.next() {
                found.extend(
                    (0 < range.begin && range.begin < range.end).then_some(range.begin..range.end),
                );
            }
        }
        found
    }

    /// The address that an operation stands for, if it is one.
    pub fn address(&self, unit: usize, operation: &gimli::Operation<Reader>) -> Option<u64> {
        match *operation {
            gimli::Operation::Address { address } => Some(address),
            gimli::Operation::AddressIndex { index } => {
                self.dwarf.address(&self.units[unit], index).ok()
            }
            _ => None,
        }
    }
}

impl Binary {
    /// The error completes a sentence about the file.
    pub fn open(path: &Path) -> Result<Self, &'static str> {
        const UNREADABLE: &str = "cannot be read. Put back the binary that ran, or record again.";
        let bytes = weftline_symbols::map(path).or(Err(UNREADABLE))?;
        let elf = object::File::parse(&*bytes).or(Err(UNREADABLE))?;
        if elf.architecture() != Architecture::X86_64 {
            return Err("is not for x86-64, so the data that it touches is not known.");
        }
        let separate =
            (!elf.has_debug_symbols()).then(|| weftline_symbols::debug_file(path, &elf)).flatten();
        let separate = separate.as_ref().and_then(|it| object::File::parse(&*it.1).ok());
        let debug =
            Debug::read(separate.as_ref().unwrap_or(&elf)).filter(|it| !it.units.is_empty());
        let debug = debug.ok_or("has no debug information, so its variables are not known. Build it with -g, and record again.")?;
        let code =
            elf.sections().filter(|it| it.kind() == SectionKind::Text).filter_map(|section| {
                let (start, length) = section.file_range()?;
                Some((section.address(), start as usize..start.checked_add(length)? as usize))
            });
        let slots = elf
            .section_by_name(".got")
            .map_or(0..0, |it| it.address()..it.address().saturating_add(it.size()));
        let relocations =
            elf.dynamic_relocations().into_iter().flatten().filter(|it| slots.contains(&it.0));
        let table = relocations.filter_map(|(place, relocation)| match relocation.target() {
            RelocationTarget::Symbol(index) => {
                Some((place, elf.dynamic_symbol_table()?.symbol_by_index(index).ok()?.address()))
            }
            _ => Some((place, relocation.addend() as u64)),
        });
        let symbols =
            separate.as_ref().unwrap_or(&elf).symbols().filter(|it| it.kind() == SymbolKind::Data);
        let symbols = symbols.filter_map(|it| {
            Some((it.address(), (it.address().checked_add(it.size())?, it.name().ok()?.into())))
        });
        let mut unit_ranges = Vec::new();
        for (index, unit) in debug.units.iter().enumerate() {
            let root = Entry { unit: index, offset: UnitOffset(unit.header.header_size()) };
            unit_ranges.extend(debug.ranges(root).into_iter().map(|it| (it, index)));
        }
        let (code, table, symbols) = (code.collect(), table.collect(), symbols.collect());
        let (is_fixed, is_indexed) =
            (elf.kind() == ObjectKind::Executable, vec![false; debug.units.len()]);
        let (types, functions, statics) = Default::default();
        Ok(Self {
            bytes,
            code,
            is_fixed,
            table,
            symbols,
            debug,
            types,
            unit_ranges,
            is_indexed,
            functions,
            statics,
        })
    }

    pub fn code(&self, range: &Range<u64>) -> Option<&[u8]> {
        let (start, place) = self.code.range(..=range.start).next_back()?;
        self.bytes
            .get(place.clone())?
            .get((range.start - start) as usize..(range.end - start) as usize)
    }

    /// Finds a unit's functions, and its variables at fixed addresses.
    fn index(&mut self, index: usize) -> Option<()> {
        (!std::mem::replace(&mut self.is_indexed[index], true)).then_some(())?;
        let (debug, unit) = (&self.debug, &self.debug.units[index]);
        let (mut entries, mut owners) =
            (unit.entries_raw(None).ok()?, Vec::<(isize, Entry)>::new());
        while !entries.is_empty() {
            let (depth, entry) =
                (entries.next_depth(), Entry { unit: index, offset: entries.next_offset() });
            let Some(shape) = entries.read_abbreviation().ok()? else { continue };
            entries.skip_attributes(shape.attributes()).ok()?;
            while owners.pop_if(|it| it.0 >= depth).is_some() {}
            let has = |name| shape.attributes().iter().any(|it| it.name() == name);
            if shape.tag() == gimli::DW_TAG_subprogram {
                owners.push((depth, entry));
                if has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges) {
                    let function = Function { entry, ranges: debug.ranges(entry) };
                    self.functions
                        .extend(function.ranges.iter().map(|it| (it.start, function.clone())));
                }
            } else if shape.tag() == gimli::DW_TAG_variable
                && has(gimli::DW_AT_location)
                && let Some(AttributeValue::Exprloc(location)) =
                    debug.value(entry, gimli::DW_AT_location)
                && let mut operations = location.operations(unit.encoding())
                && let (Ok(Some(only)), Ok(None)) = (operations.next(), operations.next())
                && let Some(address) = debug.address(index, &only)
            {
                self.statics.entry(address).or_insert((entry, owners.last().map(|it| it.1)));
            }
        }
        Some(())
    }

    pub fn function_at(&mut self, address: u64) -> Option<Function> {
        let units = self.unit_ranges.iter().filter(|it| it.0.contains(&address)).map(|it| it.1);
        Vec::from_iter(units).into_iter().for_each(|unit| _ = self.index(unit));
        let (_, function) = self.functions.range(..=address).next_back()?;
        function.ranges.iter().any(|it| it.contains(&address)).then(|| function.clone())
    }

    /// The variable that holds an address.
    pub fn static_at(&mut self, address: u64) -> Option<Static> {
        let (&start, &(end, ref symbol)) =
            self.symbols.range(..=address).next_back().filter(|it| address < it.1.0)?;
        let symbol = demangle(symbol);
        // Another unit may define it.
        let is_found =
            |it: &Self| it.statics.range(start..=address).next_back().map(|it| (*it.0, *it.1));
        for unit in 0..self.is_indexed.len() {
            if is_found(self).is_none() {
                self.index(unit);
            }
        }
        Some(match is_found(self) {
            Some((address, (entry, owner))) => {
                Static { address, end, entry: Some(entry), owner, symbol }
            }
            None => Static { address: start, end, entry: None, owner: None, symbol },
        })
    }
}
