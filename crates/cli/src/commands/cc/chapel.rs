//! chpl. Its runtime is linked statically, so the adapter is linked in. The IR is that of the
//! generated C, compiled again as the generated Makefile says.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{fs, io};

use anyhow::{Context, Result};
use weftline_blame::chapel::{Source, translate};
use weftline_blame::kept;

use super::{attach, clang, compile_and, output_of};

const ADAPTER: &str = include_str!("../../../chapel/weftline_chapel.c");
const NEEDS_CLANG: &str = "it needs the C back end with CHPL_TARGET_COMPILER=clang";

/// The values of a flag, after a space or an `=`.
fn values<'a>(arguments: &'a [OsString], flag: &'a str) -> impl Iterator<Item = PathBuf> {
    let apart =
        arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| (&pair[1]).into());
    let joined =
        arguments.iter().filter_map(move |it| it.to_str()?.strip_prefix(flag)?.strip_prefix('='));
    apart.chain(joined.map(Into::into))
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "chpl")
}

/// The files that are named, and the modules that they mention in the folders that chpl searches.
fn sources(arguments: &[OsString]) -> Vec<Source> {
    let mut pending: Vec<_> =
        arguments.iter().map(PathBuf::from).filter(|it| is_source(it)).collect();
    let folders = pending.iter().map(|path| Path::new(".").join(path).with_file_name(""));
    let folders =
        folders.chain(["-M", "--module-dir"].into_iter().flat_map(|it| values(arguments, it)));
    let entries = folders.filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let mut others: Vec<_> = entries.map(|it| it.path()).filter(|it| is_source(it)).collect();
    let mut sources = Vec::<Source>::new();
    while let Some(path) = pending.pop() {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let (Ok(text), true) = (fs::read(&path), sources.iter().all(|it| it.name != name)) {
            let text = String::from_utf8_lossy(&text);
            let is_used = |it: &mut PathBuf| {
                text.contains(&*it.file_stem().unwrap_or_default().to_string_lossy())
            };
            pending.extend(others.extract_if(.., is_used));
            sources.push(Source::read(&name, &text));
        }
    }
    sources
}

pub fn compile(compiler: &OsStr, arguments: &[OsString]) -> io::Result<ExitStatus> {
    let (mut command, sources) = (Command::new(compiler), sources(arguments));
    command.args(arguments);
    if sources.is_empty() {
        return command.status();
    }
    let scratch = crate::scratch::temporary()?;
    let table: String =
        Source::table(&sources).bytes().map(|byte| format!("\\{byte:03o}")).collect();
    let adapter = scratch.path().join("weftline_chapel.c");
    fs::write(&adapter, format!("#define WEFTLINE_VARIABLES \"{table}\"\n{ADAPTER}"))?;
    command.arg(adapter).args([
        "-g",
        "--cpp-lines",
        "--ldflags",
        "-Wl,--build-id,--wrap=chpl_comm_exit",
    ]);
    let generated = values(arguments, "--savec").last().unwrap_or_else(|| {
        let folder = scratch.path().join("generated");
        command.arg("--savec").arg(&folder);
        folder
    });
    compile_and(&mut command, || keep(&generated.join("Makefile"), &sources))
}

fn keep(makefile: &Path, sources: &[Source]) -> Result<()> {
    let text = fs::read_to_string(makefile).context(NEEDS_CLANG)?;
    let binary =
        text.lines().find_map(|line| line.strip_prefix("BINNAME = ")).context(NEEDS_CLANG)?;
    let recipes = output_of(Command::new("make").args(["-n", "-B", "-k", "-f"]).arg(makefile))?;
    let mut commands = recipes.split(|byte| *byte == b'\n').filter_map(shlex::bytes::split);
    let words = commands.find(|words| words.iter().any(|word| word.ends_with(b"/_main.c")));
    let words: Vec<_> = words.context(NEEDS_CLANG)?.into_iter().map(OsString::from_vec).collect();
    let ir = clang::ir_of(&words[0], &words[1..])?.context(NEEDS_CLANG)?;
    let packed = kept::pack(translate(&String::from_utf8_lossy(&ir), sources).as_bytes())?;
    // With a launcher, the program itself has another name.
    let real = PathBuf::from(format!("{binary}_real"));
    let has_launcher = recipes.windows(6).any(|word| word == b"_real\n");
    attach(if has_launcher { &real } else { Path::new(binary) }, &packed)
}
