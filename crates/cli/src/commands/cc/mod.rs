//! `weftline cc`: compiles as the compiler would, and keeps the IR from before optimisation.
//!
//! The compiler runs as it was asked to, but for debug information and a build id. Its front end then
//! runs again for the IR. Whatever goes wrong with that is only a warning.

mod chapel;
mod clang;
mod rustc;

use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, bail};
use weftline_blame::kept::{Kept, SECTION};

use crate::record;
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    /// clang, clang++, flang, gcc, g++, gfortran, an MPI wrapper over one, rustc or chpl, and its arguments
    #[arg(
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true,
        value_name = "COMPILER"
    )]
    pub command: Vec<OsString>,
}

/// Whether a word names rustc, as the first argument does where cargo runs us as its wrapper.
pub fn is_rustc(word: &OsStr) -> bool {
    Path::new(word).file_name().is_some_and(|name| name == "rustc")
}

pub fn run(Args { command }: Args) -> ExitCode {
    let (compiler, arguments) = (&command[0], &command[1..]);
    let compile = match Path::new(compiler).file_name().and_then(OsStr::to_str) {
        Some("rustc") => rustc::compile,
        Some("chpl") => chapel::compile,
        _ => clang::compile,
    };
    ExitCode::from(match compile(compiler, arguments) {
        Ok(status) => record::exit_code(status),
        Err(error) => record::cannot_run(compiler, &error),
    })
}

/// Runs the compiler, and then `keep` if that went well.
fn compile_and(
    command: &mut Command,
    keep: impl FnOnce() -> Result<()>,
) -> std::io::Result<ExitStatus> {
    let status = command.status()?;
    if let Some(Err(error)) = status.success().then(keep) {
        say!(
            "warning: no IR was kept, so `weftline blame` will know only what each variable's access costs: {error:#}"
        );
    }
    Ok(status)
}

/// What a helper prints.
fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().display().to_string();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {name}"))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        bail!(
            "{name} says: {}",
            errors.lines().find(|it| it.contains("error")).unwrap_or(errors.trim())
        );
    }
    Ok(output.stdout)
}

/// Where the IR of a file that is no ELF file waits for the link.
fn beside(file: &Path) -> PathBuf {
    file.with_extension("weftline-ir")
}

/// Adds packed IR to what an ELF file has, or else leaves it [`beside`] the file.
fn attach(file: &Path, packed: &[u8]) -> Result<()> {
    // As for a configuration test's `/dev/null`.
    if packed.is_empty() || !file.is_file() {
        return Ok(());
    }
    let before = match Kept::read(file) {
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            return Ok(std::fs::write(beside(file), packed)?);
        }
        kept => kept?.packed,
    };
    let mut section = tempfile::NamedTempFile::new()?;
    section.write_all(&[&before, packed].concat())?;
    let mut setting = OsString::from(format!("{SECTION}="));
    setting.push(section.path());
    let action = if before.is_empty() { "--add-section" } else { "--update-section" };
    let mut objcopy = Command::new(std::env::var_os("OBJCOPY").unwrap_or("objcopy".into()));
    output_of(objcopy.arg(action).arg(setting).arg(Path::new(".").join(file)))
        .context("it needs binutils' objcopy")
        .map(drop)
}
