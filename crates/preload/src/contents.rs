//! Tells from a program's file what the recorder would find in it. Nothing here uses the heap.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use memchr::memmem;
use object::NativeEndian;
use object::elf::{DT_NEEDED, ELFMAG, SHT_DYNSYM, SHT_SYMTAB};
use object::read::elf::{Dyn, FileHeader, SectionHeader, SectionTable, Sym};
use weftline_spool::buffer::Control;
use weftline_spool::gaps::Gap;

use crate::loadable::{self, Header, Mapping, Program, ShortPath};

/// How the files of the runtimes that we record are named.
const RUNTIMES: [&str; 8] =
    ["libmpi.", "libmpi_", "libmpich", "libmpifort", "libgomp", "libomp.", "libomp-", "libiomp"];
/// The libraries of the system's small tools, which start nothing by themselves.
const PLAIN_LIBRARIES: [&str; 10] = [
    "ld-",
    "libc.",
    "libm.",
    "libgcc_s.",
    "libstdc++.",
    "libselinux.",
    "libacl.",
    "libattr.",
    "libpcre",
    "libtinfo.",
];
/// How the names begin of the functions that start a program.
const PROGRAM_STARTERS: [&str; 5] = ["exec", "fexecve", "posix_spawn", "system", "popen"];
/// The same for those that start a thread or load more code.
const OTHER_STARTERS: [&str; 5] =
    ["pthread_create", "thrd_create", "_ZNSt6thread", "dlopen", "dlmopen"];

/// A program `is_equipped` if glibc's loader would start the recorder in it.
pub(crate) fn gap_of(file: &[u8], is_equipped: bool, has_buffers: bool) -> Option<Gap> {
    if file.starts_with(b"#!") {
        let interpreter = loadable::interpreter(file).and_then(|it| Mapping::open(it.get()));
        if interpreter.is_some_and(|it| {
            it.bytes().starts_with(&ELFMAG) && gap_of(it.bytes(), true, true) == Some(Gap::Foreign)
        }) {
            return Some(Gap::Foreign);
        }
        return (!is_equipped && has_own_loader(file)).then_some(Gap::Starter);
    }
    let Some(contents) = Contents::of(file) else {
        return file.starts_with(&ELFMAG).then_some(Gap::Foreign);
    };
    if contents.holds_runtime() {
        return Some(Gap::StaticRuntime);
    }
    let loader = loadable::interpreter(file);
    let is_musl = |it: &ShortPath| loadable::file_name(it.get().to_bytes()).starts_with(b"ld-musl");
    let is_foreign = loader.as_ref().is_none_or(is_musl);
    if is_equipped && !is_foreign {
        return None;
    }
    if contents.needs_runtime() || (contents.needs_api() && !has_buffers) {
        return Some(Gap::Unrecorded);
    }
    // Such a program would not have been followed in any environment.
    if is_foreign {
        return Some(Gap::Foreign);
    }
    let is_native = loader.is_some_and(|loader| loadable::is_own_loader(loader.get()));
    let gap = if contents.starts_programs() { Gap::Starter } else { Gap::Unfollowed };
    (is_native && !contents.is_plain()).then_some(gap)
}

/// Why the trace would lack the work of the program at `path`, if it would.
pub fn gap_at(path: &Path, is_equipped: bool, has_buffers: bool) -> Option<Gap> {
    gap_of(map(path)?.bytes(), is_equipped, has_buffers)
}

/// Whether a program starts others without the shared C library, as a static one and Go's do.
pub fn is_blind(path: &Path) -> bool {
    map(path).is_some_and(|file| bypasses_glibc(file.bytes()))
}

fn bypasses_glibc(file: &[u8]) -> bool {
    Contents::of(file).is_none_or(|it| it.section(".go.buildinfo").is_some())
        || !loadable::interpreter(file).is_some_and(|it| loadable::is_own_loader(it.get()))
}

/// Whether a program would list a folder without the recorder, even if it is preloaded.
pub(crate) fn lists_unseen(file: &Mapping) -> bool {
    let file = file.bytes();
    if file.starts_with(b"#!") {
        let interpreter = loadable::interpreter(file).and_then(|it| Mapping::open(it.get()));
        return interpreter.is_some_and(|it| bypasses_glibc(it.bytes()));
    }
    let asks_kernel = |it: Contents| it.called_imports().any(|name| name.starts_with(b"getdents"));
    bypasses_glibc(file) || Contents::of(file).is_some_and(asks_kernel)
}

/// Whether it is a loader or `ldconfig`. These are static, and only tell others where libraries are.
pub fn is_loaders_tool(path: &[u8]) -> bool {
    begins_with_any(loadable::file_name(path), &["ld-", "ld.so", "ldconfig"])
}

/// Readies the host for a program that starts with all of our variables.
pub fn before_equipped_start(control: &Control, program: Program) -> Option<()> {
    let path = loadable::path_of(program).filter(|it| !is_loaders_tool(it.get().to_bytes()))?;
    let file = Mapping::open(path.get())?;
    if control.aside.is_offered() && lists_unseen(&file) {
        control.aside.ask(&control.wake);
    }
    // `run` has sentences of its own for the other kinds.
    let gap = gap_of(file.bytes(), true, true).filter(|&gap| gap == Gap::Foreign)?;
    control.gaps.note(gap, path.get().to_bytes());
    Some(())
}

fn map(path: &Path) -> Option<Mapping> {
    Mapping::open(ShortPath::join(b"", path.as_os_str().as_bytes())?.get())
}

fn has_own_loader(script: &[u8]) -> bool {
    let loader =
        loadable::interpreter(script).and_then(|it| loadable::loader_of(Program::Path(it.get())));
    loader.is_none_or(|loader| loadable::is_own_loader(loader.get()))
}

/// A 64-bit ELF file.
pub(crate) struct Contents<'a> {
    file: &'a [u8],
    sections: SectionTable<'a, Header>,
}

fn begins_with_any(name: &[u8], beginnings: &[&str]) -> bool {
    beginnings.iter().any(|beginning| name.starts_with(beginning.as_bytes()))
}

impl<'a> Contents<'a> {
    pub fn of(file: &'a [u8]) -> Option<Self> {
        Some(Self { file, sections: Header::parse(file).ok()?.sections(NativeEndian, file).ok()? })
    }

    /// Whether it names a shared MPI or OpenMP runtime.
    pub fn needs_runtime(&self) -> bool {
        self.libraries().any(|name| begins_with_any(name, &RUNTIMES))
    }

    pub fn needs_api(&self) -> bool {
        self.libraries().any(|name| name.starts_with(b"libweftline"))
    }

    fn section(&self, name: &str) -> Option<&'a [u8]> {
        let (_, section) = self.sections.section_by_name(NativeEndian, name.as_bytes())?;
        section.data(NativeEndian, self.file).ok()
    }

    fn has(&self, section: &str, text: &[u8]) -> bool {
        self.section(section).is_some_and(|bytes| memmem::find(bytes, text).is_some())
    }

    /// Whether MPI or GCC's OpenMP runtime is linked into it.
    pub fn holds_runtime(&self) -> bool {
        // The prefix of libgomp's errors survives `strip`. Its import spares most programs the search.
        let may_hold_gomp = self.libraries().next().is_none()
            || self.called_imports().any(|name| name == b"pthread_attr_setaffinity_np");
        (may_hold_gomp && self.has(".rodata", b"\nlibgomp: "))
            || (self.has(".strtab", b"PMPI_Init\0")
                && self.symbols(SHT_SYMTAB, true, usize::MAX).any(|name| name == b"PMPI_Init"))
    }

    /// Whether it can only run on one thread, and start nothing.
    pub fn is_plain(&self) -> bool {
        self.libraries().next().is_some()
            && self.libraries().all(|name| begins_with_any(name, &PLAIN_LIBRARIES))
            && !self.starts_programs()
            && !self.imports().any(|name| begins_with_any(name, &OTHER_STARTERS))
    }

    /// Whether it is a shell, an interpreter or anything else that can run other programs.
    pub fn starts_programs(&self) -> bool {
        self.imports().any(|name| begins_with_any(name, &PROGRAM_STARTERS))
            || self.libraries().any(|name| name.starts_with(b"libpython"))
    }

    fn libraries(&self) -> impl Iterator<Item = &'a [u8]> {
        let table = || {
            let (entries, names) = self.sections.dynamic(NativeEndian, self.file).ok()??;
            Some((entries, self.sections.strings(NativeEndian, self.file, names).ok()?))
        };
        table().into_iter().flat_map(|(entries, names)| {
            let needed = entries.iter().filter(|it| it.tag32(NativeEndian) == Some(DT_NEEDED));
            needed.filter_map(move |entry| entry.string(NativeEndian, names).ok())
        })
    }

    fn imports(&self) -> impl Iterator<Item = &'a [u8]> {
        self.symbols(SHT_DYNSYM, false, usize::MAX)
    }

    /// Those whose addresses it does not take. They come before the hashed symbols, which may be many.
    fn called_imports(&self) -> impl Iterator<Item = &'a [u8]> {
        let hashed = self.sections.gnu_hash_header(NativeEndian, self.file).ok().flatten();
        let first = hashed.map(|it| it.symbol_base.get(NativeEndian) as usize);
        // GNU ld writes 1 if nothing is hashed.
        self.symbols(SHT_DYNSYM, false, first.filter(|&it| it > 1).unwrap_or(usize::MAX))
    }

    fn symbols(&self, table: u32, defined: bool, most: usize) -> impl Iterator<Item = &'a [u8]> {
        self.sections.symbols(NativeEndian, self.file, table).into_iter().flat_map(move |table| {
            let wanted =
                table.iter().take(most).filter(move |it| it.is_undefined(NativeEndian) != defined);
            wanted.filter_map(move |symbol| symbol.name(NativeEndian, table.strings()).ok())
        })
    }
}
