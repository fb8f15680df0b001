//! Makes the preloaded library load wherever there is glibc, whichever glibc it was built with.
//!
//! The loader ends a program whose preloaded library needs a missing library or symbol version. A
//! container's runtime or a launcher on another host may start any program, and we cannot step in.
//! The preload crate's `linking::fallbacks` defines the few functions that an old glibc lacks, and its
//! `linking::parts` finds those that may be in another library.

use std::collections::HashSet;

use object::elf::{FileHeader64, SHT_DYNSYM, STB_WEAK, VER_NDX_GLOBAL, Vernaux, Versym};
use object::read::elf::{FileHeader, Sym};
use object::{NativeEndian as E, U16, pod};

/// The wrappers are in `linking::unwinders`.
pub const BUILD_SCRIPT: &str = r#"fn main() {
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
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
const OLDEST: u32 = if cfg!(target_arch = "x86_64") { 4 } else { 17 };

/// Linker scripts that stand for the parts of an older glibc, so that the library names none.
pub const PARTS: [&str; 4] = ["libdl.so", "libpthread.so", "librt.so", "libutil.so"];

/// Whether `linking::parts` binds it if the loader does not, or its oldest version serves as well.
fn is_optional(name: &[u8]) -> bool {
    const NAMES: [&str; 6] =
        ["dl", "pthread_", "clock_", "getauxval", "__cxa_at_quick_exit", "memcpy"];
    NAMES.iter().any(|it| name.starts_with(it.as_bytes()))
}

fn is_new(version: &[u8]) -> bool {
    let minor = str::from_utf8(version).ok().and_then(|it| it.strip_prefix("GLIBC_2."));
    minor.and_then(|it| it.parse::<u32>().ok()).is_some_and(|minor| minor > OLDEST)
}

/// Makes each import weak that can be, and takes its version off. The loader then binds the oldest.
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
        let version = version.filter(|it| is_new(it.name()));
        let is_optional = is_optional(symbol.name(E, symbols.strings())?);
        if symbol.is_undefined(E) && (is_optional || (symbol.is_weak() && version.is_some())) {
            replace(std::slice::from_ref(&symbol.st_info), &[STB_WEAK << 4 | symbol.st_type()]);
            replace(pod::bytes_of(index), pod::bytes_of(&Versym(U16::new(E, VER_NDX_GLOBAL))));
        } else if let Some(version) = version {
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
