//! Prepares a command for recording its HPX threads.
//!
//! HPX's hooks take types of the C++ library, so the user's own compiler builds the shim that
//! serves them, once, when a program first needs it.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use object::{Object, ObjectSymbol};

use super::{prepend, static_mpi};
use crate::hash::short_hash;
use crate::library::{Library, preload_item, write_atomically};

/// `1` preloads the shim whatever the command is, and `0` never does.
const VARIABLE: &str = "WEFTLINE_HPX_HOOKS";

/// How a program uses HPX.
enum Use {
    /// It records tasks by itself, as through the executor wrapper.
    Wrapped,
    Hooks,
    NoHooks,
}

/// Returns sentences for the user and the trace.
pub fn prepare(words: &[OsString], library: &Library, command: &mut Command) -> Vec<String> {
    let found = match env::var(VARIABLE).as_deref() {
        Ok("0") => None,
        Ok("1") => Some(Use::Hooks),
        Ok(other) if !other.is_empty() => {
            return vec![format!("HPX's threads were not recorded: {VARIABLE} must be 0 or 1.")];
        }
        _ => static_mpi::programs(words).find_map(|program| use_of(&program)),
    };
    match found {
        Some(Use::Hooks) => match shim(library) {
            Ok(shim) => prepend(command, "LD_PRELOAD", preload_item(&shim, &words[0]).into()),
            Err(error) => return vec![format!("HPX's threads were not recorded: {error:#}.")],
        },
        Some(Use::NoHooks) => {
            return vec![
                "HPX's threads were not recorded, since this HPX seems to be built without \
                 HPX_WITH_APEX. Run them on the executor of weftline_hpx.hpp."
                    .into(),
            ];
        }
        Some(Use::Wrapped) | None => {}
    }
    Vec::new()
}

/// HPX's headers make every program that spawns a thread call the hooks, if there are any.
fn use_of(program: &Path) -> Option<Use> {
    let file = weftline_symbols::map(program).ok()?;
    let elf = object::File::parse(&*file).ok()?;
    let names: Vec<_> = elf.dynamic_symbols().filter_map(|symbol| symbol.name().ok()).collect();
    let has = |start| names.iter().any(|name| name.starts_with(start));
    has("_ZN3hpx").then(|| match () {
        () if has("weftline_task_create_at") => Use::Wrapped,
        () if has("_ZN3hpx4util14external_timer") => Use::Hooks,
        () => Use::NoHooks,
    })
}

/// The shim as `$CXX` builds it. Once it is there, hosts without a compiler can use it.
fn shim(library: &Library) -> Result<PathBuf> {
    let compiler = env::var("CXX").ok().filter(|words| !words.trim().is_empty());
    let compiler = compiler.as_deref().unwrap_or("c++");
    let shim =
        library.preloaded().with_file_name(format!("libweftline-hpx-{}.so", short_hash(compiler)));
    if !shim.exists() {
        write_atomically(&shim, &compile(compiler, library)?)
            .with_context(|| format!("cannot write {}", shim.display()))?;
    }
    Ok(shim)
}

fn compile(compiler: &str, library: &Library) -> Result<Vec<u8>> {
    const ADVICE: &str = "set CXX to the compiler that built HPX";
    let scratch =
        crate::scratch::temporary().context("cannot write the temporary folder; set TMPDIR")?;
    let (shim, exports) = (scratch.path().join("shim.so"), scratch.path().join("exports"));
    // Its copies of the C++ library's templates must not stand in for the program's.
    fs::write(&exports, "{ local: *; };")?;
    let mut errors = String::new();
    // With a C++ library of its own, it loads beside any other, and brings none into the launcher.
    for linking in [&["-static-libstdc++", "-static-libgcc"][..], &[]] {
        let mut words = compiler.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).args(["-std=c++17", "-O2", "-shared", "-fPIC"]).args(linking);
        command.arg("-I").arg(library.include()).arg(library.hpx_hooks()).arg("-o").arg(&shim);
        command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(&exports);
        let output = (command.stdin(Stdio::null()).output())
            .with_context(|| format!("cannot run `{compiler}` for HPX's hooks; {ADVICE}"))?;
        if output.status.success() {
            return Ok(fs::read(shim)?);
        }
        errors = String::from_utf8_lossy(&output.stderr).into_owned();
    }
    let first = errors.lines().find(|line| line.contains("error")).unwrap_or("it gave no reason");
    bail!("`{compiler}` failed on HPX's hooks ({first}); {ADVICE}")
}
