//! Finds programs in a command whose MPI calls no preloaded library can see.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSymbol};

/// A launcher's options come before its program, so only the first words are looked at.
const MAX_WORDS: usize = 64;

pub fn warnings(command: &[OsString]) -> Vec<String> {
    let programs = command.iter().take(MAX_WORDS).filter_map(|word| executable(word));
    let warning = |program: PathBuf| {
        format!(
            "{} is statically linked to MPI, so its MPI calls cannot be recorded. Link it to the \
             shared MPI library.",
            program.display()
        )
    };
    programs.filter(|program| holds_mpi(program).unwrap_or(false)).map(warning).collect()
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

/// A program with its own profiling layer defines `MPI_Init`, but never `PMPI_Init`.
fn holds_mpi(program: &Path) -> Option<bool> {
    let cache = object::ReadCache::new(File::open(program).ok()?);
    let elf = object::File::parse(&cache).ok()?;
    let defined = elf.symbols().chain(elf.dynamic_symbols()).filter(ObjectSymbol::is_definition);
    let mut names = defined.filter_map(|symbol| symbol.name().ok());
    Some(names.any(|name| matches!(name, "PMPI_Init" | "PMPI_Init_thread")))
}
