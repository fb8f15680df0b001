//! `weftline config`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::hash::short_hash;
use crate::installation::install;
use crate::library::{Library, write_atomically};

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Args {
    /// The flags that find weftline.h and the Fortran module
    #[arg(long)]
    cflags: bool,
    /// The flags that link libweftline.so
    #[arg(long)]
    libs: bool,
    /// The path of the Fortran module's source, for a compiler other than $FC or gfortran
    #[arg(long)]
    fortran_source: bool,
    /// Copy the binary, library, headers, pkg-config and CMake files, man pages and completions there
    #[arg(long, value_name = "PREFIX", exclusive = true)]
    install: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    if let Some(prefix) = args.install {
        let cannot =
            || format!("cannot install in {}; name a folder that you can write", prefix.display());
        return install(&prefix).with_context(cannot);
    }
    let library = Library::unpack()?;
    let (include, lib) = (library.include(), library.lib());
    let source = include.join("weftline.f90");
    let mut words = Vec::new();
    if args.cflags {
        words.push(format!("-I{}", include.display()));
        words.extend(compile_module(&source).map(|folder| format!("-I{folder}")));
    }
    if args.fortran_source {
        words.push(source.display().to_string());
    }
    if args.libs {
        // With --as-needed, the linker would drop a library that is named before the program.
        let link = "-Wl,--push-state,--no-as-needed -lweftline -Wl,--pop-state";
        words.push(format!("-L{0} -Wl,-rpath,{0} {link}", lib.display()));
    }
    Ok(writeln!(io::stdout(), "{}", words.join(" "))?)
}

/// Module files suit one compiler only, so the user's own makes ours. Returns their folder, or
/// `None` where there is no Fortran compiler, and so nobody who needs them.
fn compile_module(source: &Path) -> Option<String> {
    let compiler = env::var("FC").unwrap_or_else(|_| "gfortran".to_owned());
    let command = || {
        let mut words = compiler.split_whitespace();
        let mut command = Command::new(words.next()?);
        command.args(words).stdin(Stdio::null());
        Some(command)
    };
    let version = command()?.arg("--version").output().ok()?.stdout;
    let folder = source.with_file_name(format!("fortran-{}", short_hash(&version)));
    let module = folder.join("weftline.mod");
    if !module.exists() {
        let scratch = crate::scratch::temporary().ok()?;
        command()?.arg("-c").arg(source).current_dir(&scratch).output().ok()?;
        write_atomically(&module, &fs::read(scratch.path().join("weftline.mod")).ok()?).ok()?;
    }
    Some(folder.display().to_string())
}
