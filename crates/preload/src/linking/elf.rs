//! Reads and edits the dynamic linking tables of loaded modules.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::offset_of;
use std::ops::Range;
use std::slice;

use libc::{Elf64_Phdr, Elf64_Sym, PROT_EXEC, PROT_READ, PROT_WRITE, dl_phdr_info};

const DT_PLTRELSZ: usize = 2;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_RELACOUNT: usize = 0x6fff_fff9;
const STT_FUNC: u8 = 2;

#[repr(C)]
struct Relocation {
    offset: usize,
    info: usize,
    addend: isize,
}

/// One use of a symbol that another module defines.
pub struct Import<'a> {
    pub name: &'a CStr,
    /// Where the loader puts its address.
    pub place: *mut usize,
}

/// A module that the loader keeps mapped for as long as this is borrowed.
pub struct Image<'a>(&'a dl_phdr_info);

/// Visits every loaded module. `visit` runs under the loader's lock, and must not call the loader.
pub fn each_image(mut visit: impl FnMut(&Image)) {
    unsafe extern "C" fn callback(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and the pointer given below.
        unsafe { (*visit.cast::<&mut dyn FnMut(&Image)>())(&Image(&*info)) };
        0
    }
    let mut visit: &mut dyn FnMut(&Image) = &mut visit;
    // SAFETY: `visit` outlives the call, and has the type that `callback` expects.
    unsafe { libc::dl_iterate_phdr(Some(callback), (&raw mut visit).cast()) };
}

/// Points the references of all modules elsewhere. `choose` is given each one's name and address.
///
/// # Safety
/// What it returns must be able to stand in for what lies at that address.
pub unsafe fn rebind(choose: impl Fn(&CStr, usize) -> Option<usize>) {
    each_image(|image| {
        let mut bindings = Vec::new();
        image.each_reference(|name, place| {
            // SAFETY: the loader keeps the symbol's address there.
            let address = choose(name, unsafe { place.read_unaligned() });
            bindings.extend(address.map(|address| (place, address)));
        });
        // SAFETY: the places are those of references, and the caller's promise.
        unsafe { image.write_all(&mut bindings) };
    });
}

/// Where the module that holds `address` lies.
pub fn range_around(address: usize) -> Range<usize> {
    let mut range = 0..0;
    each_image(|image| {
        if image.contains(address) {
            range = image.range();
        }
    });
    range
}

impl Image<'_> {
    /// Its file, or nothing for the executable.
    pub fn path(&self) -> &CStr {
        // SAFETY: the loader's name is a C string that lives as long as the module.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segment_at(libc::PT_LOAD, address).is_some()
    }

    /// From its first byte to its last.
    pub fn range(&self) -> Range<usize> {
        let ends = self.segments(libc::PT_LOAD).flat_map(|s| [s.p_vaddr, s.p_vaddr + s.p_memsz]);
        let (low, high) =
            ends.fold((u64::MAX, 0), |(low, high), end| (low.min(end), high.max(end)));
        self.base().wrapping_add(low as usize)..self.base().wrapping_add(high as usize)
    }

    /// Visits everything that it imports.
    pub fn each_import(&self, mut visit: impl FnMut(&Import)) {
        self.each_relocation(false, &mut visit);
    }

    /// Visits each symbol that the loader looks up for it, even its own, with the place of the address.
    pub fn each_reference(&self, mut visit: impl FnMut(&CStr, *mut usize)) {
        self.each_relocation(true, &mut |import| visit(import.name, import.place));
    }

    /// The same with no name, which is quicker, and only for the places that are whole words.
    pub fn places(&self) -> impl Iterator<Item = *mut usize> {
        let all = self.relocations().map(|it| self.base() + it.offset);
        all.filter(|place| place.is_multiple_of(size_of::<usize>()))
            .map(|place| place as *mut usize)
    }

    fn each_relocation(&self, with_own: bool, visit: &mut dyn FnMut(&Import)) -> Option<()> {
        let (symbols, names) = (self.table::<Elf64_Sym>(DT_SYMTAB)?, self.table(DT_STRTAB)?);
        for relocation in self.relocations() {
            // SAFETY: the loader has used the same index into the same table, and the names go with it.
            let name = unsafe {
                let symbol = &*symbols.add(relocation.info >> 32);
                (with_own || symbol.st_shndx == 0).then(|| name_of(symbol, names))
            };
            let place = (self.base() + relocation.offset) as *mut usize;
            name.into_iter().for_each(|name| visit(&Import { name, place }));
        }
        Some(())
    }

    /// Those that stand for a symbol's plain address.
    fn relocations(&self) -> impl Iterator<Item = &Relocation> {
        let list = |table, size| {
            let count = self.entry(size)? / size_of::<Relocation>();
            // SAFETY: the dynamic section gives this table's place and size.
            Some(unsafe { slice::from_raw_parts(self.table::<Relocation>(table)?, count) })
        };
        // Those that are counted come first and name no symbol.
        let first = list(DT_RELA, DT_RELASZ).unwrap_or_default().iter();
        let all = first.skip(self.entry(DT_RELACOUNT).unwrap_or(0));
        let all = all.chain(list(DT_JMPREL, DT_PLTRELSZ).unwrap_or_default());
        all.filter(|it| it.info >> 32 != 0 && it.addend == 0)
    }

    /// Visits the name of each symbol that it exports, with the place of its value.
    pub fn each_export(&self, mut visit: impl FnMut(&CStr, *mut usize)) -> Option<()> {
        self.each_in_buckets(|count| 0..count, &mut visit)
    }

    /// The place of the value of a symbol that it exports.
    pub fn export(&self, wanted: &CStr) -> Option<*mut usize> {
        let mut found = None;
        self.each_version(wanted, |value| found = found.or(Some(value)));
        found
    }

    /// Visits that place for each version of the symbol.
    pub fn each_version(&self, wanted: &CStr, mut visit: impl FnMut(*mut usize)) {
        let add = |hash: u32, &byte| hash.wrapping_mul(33).wrapping_add(u32::from(byte));
        let hash = wanted.to_bytes().iter().fold(5381, add) as usize;
        let bucket = |count| hash.checked_rem(count).map_or(0..0, |index| index..index + 1);
        self.each_in_buckets(bucket, &mut |name, value| {
            if name == wanted {
                visit(value);
            }
        });
    }

    /// `choose` is given the number of the hash table's buckets.
    fn each_in_buckets(
        &self,
        choose: impl FnOnce(usize) -> Range<usize>,
        visit: &mut dyn FnMut(&CStr, *mut usize),
    ) -> Option<()> {
        let (symbols, names) = (self.table::<Elf64_Sym>(DT_SYMTAB)?, self.table(DT_STRTAB)?);
        // SAFETY: each index below is one of the table's, and the names go with it.
        let mut visit = |index| unsafe {
            let symbol = symbols.add(index).cast_mut();
            // A program lists the imports whose addresses it takes, too.
            if (*symbol).st_shndx != 0 {
                visit(name_of(symbol, names), (&raw mut (*symbol).st_value).cast());
            }
        };
        let Some(hash) = self.table::<u32>(DT_GNU_HASH) else {
            // SAFETY: the second word of the older kind of hash table counts the symbols.
            let count = unsafe { self.table::<u32>(DT_HASH)?.add(1).read() };
            (0..count as usize).for_each(visit);
            return Some(());
        };
        // SAFETY: this follows the GNU hash table as the loader does: a header of four words, a
        // filter, the buckets, and a word for each exported symbol that is odd where a chain ends.
        unsafe {
            let [buckets, first, filter, _] = hash.cast::<[u32; 4]>().read().map(|n| n as usize);
            let starts = slice::from_raw_parts(hash.add(4 + 2 * filter), buckets);
            let chains = starts.as_ptr_range().end;
            for &start in starts[choose(buckets)].iter().filter(|&&start| start != 0) {
                for index in start as usize.. {
                    visit(index);
                    if *chains.add(index - first) & 1 == 1 {
                        break;
                    }
                }
            }
        }
        Some(())
    }

    /// The address that an export stands for.
    ///
    /// # Safety
    /// `value` must be the place of the value of one of its exports.
    pub unsafe fn address_of(&self, value: *mut usize) -> usize {
        // SAFETY: the caller's promise.
        self.base().wrapping_add(unsafe { value.read() })
    }

    /// The same, if that is a plain function within the module.
    ///
    /// # Safety
    /// As above.
    pub unsafe fn function_of(&self, value: *mut usize) -> Option<usize> {
        // SAFETY: the caller's promise. The value is a field of its symbol.
        let (symbol, address) = unsafe {
            let symbol = value.byte_sub(offset_of!(Elf64_Sym, st_value)).cast::<Elf64_Sym>();
            (symbol.read(), self.address_of(value))
        };
        (symbol.st_info & 0xf == STT_FUNC && self.contains(address)).then_some(address)
    }

    /// Makes every later look-up of an export give `address`.
    ///
    /// # Safety
    /// As above, and what lies at `address` must be able to stand in for the export.
    pub unsafe fn redirect(&self, value: *mut usize, address: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.write(value, address.wrapping_sub(self.base())) };
    }

    /// Sets a word of it, read-only or not. Does nothing if the system refuses.
    ///
    /// # Safety
    /// The word must be one that a visitor above was given.
    pub unsafe fn write(&self, word: *mut usize, value: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.write_all(&mut [(word, value)]) };
    }

    /// The same for many words, with two system calls for each range of pages that have one protection.
    ///
    /// # Safety
    /// As above.
    pub unsafe fn write_all(&self, words: &mut [(*mut usize, usize)]) {
        // SAFETY: `sysconf` has no preconditions.
        let size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        words.sort_unstable();
        let protection = |word: &(*mut usize, usize)| self.protection(word.0.addr(), size);
        let page = |word: &(*mut usize, usize)| word.0.addr() & !(size - 1);
        for words in words.chunk_by(|a, b| {
            page(a) == page(b) || (page(a) + size == page(b) && protection(a) == protection(b))
        }) {
            let Some(usual) = protection(&words[0]) else { continue };
            let start = page(&words[0]);
            let length = page(&words[words.len() - 1]) + size - start;
            // SAFETY: the caller's promise. The pages are the module's own private mapping, and lose no
            // permission meanwhile.
            unsafe {
                if libc::mprotect(start as *mut c_void, length, usual | PROT_WRITE) == 0 {
                    // One call is cheaper than a fault for each page.
                    if length > 2 * size {
                        libc::madvise(start as *mut c_void, length, libc::MADV_POPULATE_WRITE);
                    }
                    words.iter().for_each(|&(word, value)| word.write_unaligned(value));
                    libc::mprotect(start as *mut c_void, length, usual);
                }
            }
        }
    }

    /// What the loader allows on the page of this size around an address.
    fn protection(&self, address: usize, size: usize) -> Option<libc::c_int> {
        let segment = self.segment_at(libc::PT_LOAD, address)?;
        let page = address & !(size - 1);
        // The loader seals the relocated data, up to its last whole page.
        let sealed = self.segment_at(libc::PT_GNU_RELRO, address).is_some_and(|relro| {
            page + size <= self.base() + (relro.p_vaddr + relro.p_memsz) as usize
        });
        let allows = |flag, protection| if segment.p_flags & flag != 0 { protection } else { 0 };
        let writable = if sealed { 0 } else { allows(libc::PF_W, PROT_WRITE) };
        Some(PROT_READ | writable | allows(libc::PF_X, PROT_EXEC))
    }

    /// The words of its variables and tables that have a value from the start.
    pub fn initialised_words(&self) -> impl Iterator<Item = *mut usize> {
        let writable = self.segments(libc::PT_LOAD).filter(|it| it.p_flags & libc::PF_W != 0);
        writable.flat_map(|it| {
            let start = self.base() + it.p_vaddr as usize;
            let words = start.div_ceil(size_of::<usize>())
                ..(start + it.p_filesz as usize) / size_of::<usize>();
            words.map(|word| (word * size_of::<usize>()) as *mut usize)
        })
    }

    /// Its GNU build id, or nothing.
    pub fn build_id(&self) -> &[u8] {
        // SAFETY: the description is the loader's.
        unsafe { weftline_recorder::build_id_of(self.0) }
    }

    /// Its `.eh_frame_hdr`.
    pub fn unwind_index(&self) -> Option<&[u8]> {
        let segment = self.segments(libc::PT_GNU_EH_FRAME).next()?;
        self.bytes_from(self.base() + segment.p_vaddr as usize)?.get(..segment.p_memsz as usize)
    }

    /// The rest of the read-only segment that holds an address.
    pub fn bytes_from(&self, address: usize) -> Option<&[u8]> {
        let segment = self.segment_at(libc::PT_LOAD, address)?;
        let end = self.base() + (segment.p_vaddr + segment.p_memsz) as usize;
        // SAFETY: the segment is mapped and readable, and nothing writes to it.
        (segment.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R)
            .then(|| unsafe { slice::from_raw_parts(address as *const u8, end - address) })
    }

    /// How many modules the process has ever loaded.
    pub fn loads(&self) -> u64 {
        self.0.dlpi_adds
    }

    /// Whether it has ever unloaded one.
    pub fn has_unloaded(&self) -> bool {
        self.0.dlpi_subs > 0
    }

    /// What its addresses count from.
    pub fn base(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = &Elf64_Phdr> {
        // SAFETY: the loader gives the place and the number of the program headers.
        let all = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        all.iter().filter(move |segment| segment.p_type == kind)
    }

    fn segment_at(&self, kind: u32, address: usize) -> Option<&Elf64_Phdr> {
        let offset = address.wrapping_sub(self.base()) as u64;
        self.segments(kind).find(|segment| offset.wrapping_sub(segment.p_vaddr) < segment.p_memsz)
    }

    fn entry(&self, tag: usize) -> Option<usize> {
        let dynamic = self.segments(libc::PT_DYNAMIC).next()?;
        let start = (self.base() + dynamic.p_vaddr as usize) as *const [usize; 2];
        // SAFETY: the segment is mapped, and is an array of tags and values.
        let entries = unsafe { slice::from_raw_parts(start, dynamic.p_memsz as usize / 16) };
        entries.iter().take_while(|entry| entry[0] != 0).find(|e| e[0] == tag).map(|e| e[1])
    }

    fn table<T>(&self, tag: usize) -> Option<*const T> {
        // The loader adds the base only where the dynamic section is writable.
        let value = self.entry(tag)?;
        let places = [value, value.wrapping_add(self.base())];
        places.into_iter().find(|&place| self.contains(place)).map(|place| place as *const T)
    }
}

/// # Safety
/// `names` must be the string table that goes with the symbol, and outlive the result.
unsafe fn name_of<'a>(symbol: *const Elf64_Sym, names: *const c_char) -> &'a CStr {
    // SAFETY: a symbol's name is a C string at this offset into its string table.
    unsafe { CStr::from_ptr(names.add((*symbol).st_name as usize)) }
}
