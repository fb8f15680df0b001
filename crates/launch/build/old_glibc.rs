//! Makes the preloaded library load wherever there is glibc 2.17, whichever glibc it was built with.
//!
//! The loader ends a program whose preloaded library needs a missing library or symbol version. A
//! container's runtime or a launcher on another host may start any program, and we cannot step in.
//! The preload crate's `linking::fallbacks` defines the few functions that an old glibc lacks.

use std::collections::HashSet;

use object::elf::{FileHeader64, SHT_DYNSYM, VER_NDX_GLOBAL, Vernaux, Versym};
use object::read::elf::{FileHeader, Sym};
use object::{NativeEndian as E, U16, pod};

/// Until glibc 2.34, the functions of `dlfcn.h` and `pthread.h` had libraries of their own. The wrappers
/// are in `linking::unwinders`.
pub const BUILD_SCRIPT: &str = r#"fn main() {
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-link-arg=-Wl,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,--as-needed");
    for name in "GetDataRelBase GetIPInfo GetLanguageSpecificData GetRegionStart GetTextRelBase \
                 Resume SetGR SetIP".split_whitespace() {
        println!("cargo::rustc-link-arg=-Wl,--wrap=_Unwind_{name}");
    }
}
"#;

/// A linker script that stands for `libgcc_s`. Not every container has that library, and loading the
/// system's would keep out the newer one that a program's plugin may need.
pub const STATIC_UNWINDER: &str = "INPUT(-l:libgcc_eh.a -l:libgcc.a)\n";

/// The `N` of the oldest glibc `2.N` that is served.
const OLDEST: u32 = 17;

/// Whether glibc 2.17 has a function that later got a new version, for a move or a faster algorithm.
fn is_old(name: &[u8]) -> bool {
    const MOVED: [&str; 5] = ["dladdr", "dlerror", "dlinfo", "dlopen", "dlsym"];
    const MATHS: [&str; 7] = ["exp", "exp2", "fmod", "hypot", "log", "log2", "pow"];
    const THREADS: [&str; 12] = [
        "attr_getguardsize",
        "attr_getstack",
        "attr_setstacksize",
        "detach",
        "getattr_np",
        "getspecific",
        "key_create",
        "key_delete",
        "once",
        "setname_np",
        "setspecific",
        "sigmask",
    ];
    let is_in = |list: &[&str], name: &[u8]| list.iter().any(|it| it.as_bytes() == name);
    match name.strip_prefix(b"pthread_") {
        Some(rest) => is_in(&THREADS, rest) || rest.starts_with(b"spin_"),
        None => is_in(&MOVED, name) || is_in(&MATHS, name),
    }
}

fn is_new(version: &[u8]) -> bool {
    let minor = str::from_utf8(version).ok().and_then(|it| it.strip_prefix("GLIBC_2."));
    minor.and_then(|it| it.parse::<u32>().ok()).is_some_and(|minor| minor > OLDEST)
}

/// Takes the version off each import that can do without it. The loader then binds the oldest.
/// A version that an import still needs stays, so that `run` can tell where the library would fail.
pub fn drop_new_versions(library: &mut [u8]) -> object::Result<()> {
    let file = &library.to_vec()[..];
    let mut replace = |old: &[u8], new: &[u8]| {
        library[old.as_ptr().addr() - file.as_ptr().addr()..][..new.len()].copy_from_slice(new);
    };
    let sections = FileHeader64::<E>::parse(file)?.sections(E, file)?;
    let symbols = sections.symbols(E, file, SHT_DYNSYM)?;
    let (Some((indexes, _)), Some((needs, _)), Some(versions)) = (
        sections.gnu_versym(E, file)?,
        sections.gnu_verneed(E, file)?,
        sections.versions(E, file)?,
    ) else {
        return Ok(());
    };
    let mut needed = HashSet::new();
    for ((number, symbol), index) in symbols.enumerate().zip(indexes) {
        let version = versions.version(versions.version_index(E, number))?;
        let Some(version) = version.filter(|it| is_new(it.name())) else { continue };
        if symbol.is_weak() || is_old(symbol.name(E, symbols.strings())?) {
            replace(pod::bytes_of(index), pod::bytes_of(&Versym(U16::new(E, VER_NDX_GLOBAL))));
        } else {
            needed.insert(version.name());
        }
    }
    // A version that is no longer needed becomes a repetition of an old one from the same library.
    for need in needs {
        let entries = need?.1.collect::<object::Result<Vec<_>>>()?;
        let name = |entry: &Vernaux<E>| entry.name(E, symbols.strings()).unwrap_or_default();
        let Some(old) = entries.iter().find(|it| !is_new(name(it))) else { continue };
        for &entry in entries.iter().filter(|it| is_new(name(it)) && !needed.contains(name(it))) {
            let repeated = Vernaux { vna_hash: old.vna_hash, vna_name: old.vna_name, ..*entry };
            replace(pod::bytes_of(entry), pod::bytes_of(&repeated));
        }
    }
    Ok(())
}
