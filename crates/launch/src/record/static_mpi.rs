//! Finds programs in a command whose MPI calls no preloaded library can see.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSymbol};

/// A launcher's options come before its program, so only the first words are looked at.
const MAX_WORDS: usize = 64;

pub fn programs(command: &[OsString]) -> impl Iterator<Item = PathBuf> {
    command.iter().take(MAX_WORDS).filter_map(|word| executable(word))
}

/// Those that define any of these symbols themselves.
pub fn programs_defining(command: &[OsString], symbols: &[&str]) -> impl Iterator<Item = PathBuf> {
    programs(command).filter(|program| defines(program, symbols).unwrap_or(false))
}

/// A program with its own profiling layer defines `MPI_Init`, but never `PMPI_Init`.
pub fn warnings(command: &[OsString]) -> Vec<String> {
    let warning = |program: PathBuf| {
        format!(
            "{} is statically linked to MPI, so its MPI calls cannot be recorded. Link it to the \
             shared MPI library.",
            program.display()
        )
    };
    programs_defining(command, &["PMPI_Init", "PMPI_Init_thread"]).map(warning).collect()
}

fn executable(word: &OsStr) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    // Joining an absolute path replaces the folder, and launchers look in the current one too.
    let mut places = env::split_paths(&path).map(|folder| folder.join(word)).chain([word.into()]);
    places.find(|path: &PathBuf| {
        path.metadata()
            .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    })
}

fn defines(program: &Path, symbols: &[&str]) -> Option<bool> {
    let file = weftline_symbols::map(program).ok()?;
    let elf = object::File::parse(&*file).ok()?;
    let defined = elf.symbols().chain(elf.dynamic_symbols()).filter(ObjectSymbol::is_definition);
    let mut names = defined.filter_map(|symbol| symbol.name().ok());
    Some(names.any(|name| symbols.contains(&name)))
}
