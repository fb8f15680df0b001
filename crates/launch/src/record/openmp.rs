//! Prepares a command for recording its OpenMP.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use weftline_preload::NO_GOMP_VARIABLE;

use super::static_mpi::programs_defining;

/// Returns sentences for the user and the trace.
pub fn prepare(words: &[OsString], records_gomp: bool, command: &mut Command) -> Vec<String> {
    if !records_gomp {
        command.env(NO_GOMP_VARIABLE, "1");
        return Vec::new();
    }
    warnings(words)
}

/// One for each program that has GCC's runtime linked into it.
pub fn warnings(words: &[OsString]) -> Vec<String> {
    let warning = |program: PathBuf| {
        format!(
            "{} is statically linked to GCC's OpenMP runtime, whose work cannot be recorded. Link \
             it to the shared one.",
            program.display()
        )
    };
    programs_defining(words, &["gomp_team_start"]).map(warning).collect()
}
