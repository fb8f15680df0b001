//! The files that programs find in place of our library.

use object::elf::{self, DT_HASH, DT_NULL, DT_STRSZ, DT_STRTAB, DT_SYMENT, DT_SYMTAB};

/// An empty shared library for the machine's 32-bit programs, laid out as
///
/// ```text
/// | header | 3 segments | dynamic section | hash table | the null symbol | the empty string |
/// 0        52           148               196          212               228                232
/// ```
pub fn bytes() -> Vec<u8> {
    let (dynamic, hash, symbols, strings, end) = (148, 196, 212, 228, 232);
    let (machine, flags) = match cfg!(target_arch = "aarch64") {
        true => (elf::EM_ARM, elf::EF_ARM_EABI_VER5),
        false => (elf::EM_386, 0),
    };
    let kind = [elf::ELFCLASS32, elf::ELFDATA2LSB, elf::EV_CURRENT, elf::ELFOSABI_NONE];
    let access = elf::PF_R | elf::PF_W;
    let segment = |kind, at, size, alignment| [kind, at, at, at, size, size, access, alignment];
    let words: [&[u32]; 10] = [
        &[u32::from_le_bytes(elf::ELFMAG), u32::from_le_bytes(kind), 0, 0],
        &[halves(elf::ET_DYN, machine), elf::EV_CURRENT.into(), 0, 52, 0, flags],
        &[halves(52, 32), halves(3, 0), 0],
        &segment(elf::PT_LOAD, 0, end, 1 << 16),
        &segment(elf::PT_DYNAMIC, dynamic, hash - dynamic, 4),
        // Without this one, the loader would make the program's stack executable.
        &segment(elf::PT_GNU_STACK, 0, 0, 16),
        &[DT_HASH, hash, DT_SYMTAB, symbols, DT_SYMENT, strings - symbols],
        &[DT_STRTAB, strings, DT_STRSZ, 1, DT_NULL, 0],
        &[1, 1, 0, 0],
        &[0; 5],
    ];
    words.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}

/// What lies at the path in `LD_PRELOAD` if its token is taken literally. Java's `System.load` wants
/// a file there that asks for no executable stack, and then lets glibc's loader find the real one.
/// It has no dynamic section, so musl's loader passes it over.
///
/// ```text
/// | header | the stack's segment |
/// 0        64                    120
/// ```
pub fn placeholder() -> Vec<u8> {
    let machine = if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 };
    let kind = [elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT, elf::ELFOSABI_NONE];
    let words: [&[u32]; 5] = [
        &[u32::from_le_bytes(elf::ELFMAG), u32::from_le_bytes(kind), 0, 0],
        &[halves(elf::ET_DYN, machine), elf::EV_CURRENT.into(), 0, 0, 64, 0, 0, 0, 0],
        &[halves(64, 56), halves(1, 0), 0],
        &[elf::PT_GNU_STACK, elf::PF_R | elf::PF_W],
        &[0; 12],
    ];
    words.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}

fn halves(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}
