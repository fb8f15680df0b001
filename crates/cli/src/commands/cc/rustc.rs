//! rustc, alone or as cargo runs it.
//!
//! A library's IR waits beside it, with a list of the libraries that it uses. A binary gets its own
//! and all of theirs.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{fs, io};

use anyhow::Result;
use weftline_blame::kept;

use super::{attach, beside, compile_and, output_of};

/// The flags that we read or leave out. A value follows each, or is joined to it.
const WITH_VALUES: [&str; 12] = [
    "-C",
    "-o",
    "--codegen",
    "--emit",
    "--out-dir",
    "--json",
    "--error-format",
    "--extern",
    "--crate-name",
    "--crate-type",
    "--cap-lints",
    "--print",
];

/// A flag that is one of those, with its value, or another word.
struct Argument<'a> {
    flag: &'a str,
    value: &'a OsStr,
}

fn parse(words: &[OsString]) -> Vec<Argument<'_>> {
    let (mut words, mut arguments) = (words.iter(), Vec::new());
    while let Some(word) = words.next() {
        let joined = |flag: &'static str| {
            let rest = word.as_bytes().strip_prefix(flag.as_bytes())?;
            let value =
                if flag.len() == 2 || rest.is_empty() { rest } else { rest.strip_prefix(b"=")? };
            Some((if flag == "--codegen" { "-C" } else { flag }, OsStr::from_bytes(value)))
        };
        arguments.push(match WITH_VALUES.into_iter().find_map(joined) {
            Some((flag, value)) if value.is_empty() => {
                Argument { flag, value: words.next().map_or(value, |it| it) }
            }
            Some((flag, value)) => Argument { flag, value },
            None => Argument { flag: "", value: word },
        });
    }
    arguments
}

impl Argument<'_> {
    fn is(&self, flag: &str, start: &str) -> bool {
        self.flag == flag && self.value.as_bytes().starts_with(start.as_bytes())
    }
}

fn command<'a>(compiler: &OsStr, arguments: impl Iterator<Item = &'a Argument<'a>>) -> Command {
    let mut command = Command::new(compiler);
    for Argument { flag, value } in arguments {
        command.args((!flag.is_empty()).then_some(flag)).arg(value);
    }
    command
}

pub fn compile(compiler: &OsStr, words: &[OsString]) -> io::Result<ExitStatus> {
    let arguments = parse(words);
    let has = |flag, start| arguments.iter().any(|it| it.is(flag, start));
    let links = arguments
        .iter()
        .filter(|it| it.flag == "--emit")
        .all(|it| it.value.to_string_lossy().contains("link"));
    let has_source =
        arguments.iter().any(|it| it.flag.is_empty() && it.value.as_bytes().ends_with(b".rs"));
    // Cargo caps the lints of downloaded crates. Their generic code is in the IR of its users.
    let is_other = has("--cap-lints", "allow")
        || has("--crate-name", "build_script_")
        || has("--crate-name", "weftline")
        || has("--crate-type", "proc-macro");
    if !links || !has_source || is_other || has("--print", "") {
        return Command::new(compiler).args(words).status();
    }
    let unstripped = arguments
        .iter()
        .filter(|it| !it.is("-C", "strip") && !it.is("-C", "debuginfo") && it.value != "-g");
    compile_and(command(compiler, unstripped).arg("-Cdebuginfo=2"), || keep(compiler, &arguments))
}

fn keep(compiler: &OsStr, arguments: &[Argument]) -> Result<()> {
    let value = |flag| arguments.iter().rfind(|it| it.flag == flag).map(|it| Path::new(it.value));
    let plain = || {
        let is_about_output = |it: &Argument| {
            ["--emit", "--out-dir", "-o", "--json", "--error-format"].contains(&it.flag)
        };
        let is_replaced = |it: &Argument| {
            ["incremental", "debuginfo"].iter().any(|start| it.is("-C", start))
                || it.value == "-O"
                || it.value == "-g"
        };
        command(compiler, arguments.iter().filter(|it| !is_about_output(it) && !is_replaced(it)))
    };
    let (folder, mut front_end) = (crate::scratch::temporary()?, plain());
    // The default follows the level of optimisation, and the code may ask for it.
    let is_optimised = arguments
        .iter()
        .any(|it| it.value == "-O" || (it.is("-C", "opt-level") && it.value != "opt-level=0"));
    if is_optimised && !arguments.iter().any(|it| it.is("-C", "debug-assertions")) {
        front_end.arg("-Cdebug-assertions=no");
    }
    front_end.args([
        "-Copt-level=0",
        "-Cdebuginfo=2",
        "-Cno-prepopulate-passes",
        "-Ccodegen-units=1",
        "-Clto=off",
    ]);
    output_of(front_end.arg("--emit=llvm-ir").arg("-o").arg(folder.path().join("ir")))?;
    let own = kept::pack(&fs::read(folder.path().join("ir"))?)?;

    let outputs = match value("-o") {
        Some(output) => vec![output.to_owned()],
        None => lines(&output_of(plain().arg("--print=file-names"))?)
            .map(|name| value("--out-dir").unwrap_or(Path::new("")).join(name))
            .collect(),
    };
    let externs = arguments.iter().filter(|it| it.flag == "--extern");
    let paths = externs.filter_map(|it| it.value.as_bytes().splitn(2, |it| *it == b'=').nth(1));
    let used: Vec<_> =
        paths.flat_map(|path| std::path::absolute(OsStr::from_bytes(path))).collect();
    for output in outputs {
        if output.extension().is_some_and(|it| it == "rlib") {
            fs::write(beside(&output), &own)?;
            let names = Vec::from_iter(used.iter().map(|it| it.as_os_str().as_bytes()));
            fs::write(list_of(&output), names.join(&b'\n'))?;
        } else {
            attach(&output, &[&own[..], &libraries(used.clone())].concat())?;
        }
    }
    Ok(())
}

fn lines(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    text.split(|it| *it == b'\n').filter(|it| !it.is_empty()).map(|it| OsStr::from_bytes(it).into())
}

fn list_of(library: &Path) -> PathBuf {
    library.with_extension("weftline-uses")
}

/// The IR of these libraries, and of all that they use.
fn libraries(mut pending: Vec<PathBuf>) -> Vec<u8> {
    let (mut seen, mut packed) = (BTreeSet::new(), Vec::new());
    while let Some(library) = pending.pop() {
        if seen.insert(beside(&library)) {
            packed.extend(fs::read(beside(&library)).unwrap_or_default());
            pending.extend(lines(&fs::read(list_of(&library)).unwrap_or_default()));
        }
    }
    packed
}
