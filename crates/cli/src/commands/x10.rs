//! `weftline x10`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use weftline_formats::identity;
use weftline_x10::Source;

use crate::excerpt::point_at;
use crate::terminal::say;
use crate::{scratch, user_file};

const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// Shows that a folder was written by this command.
const SUPPORT: &str = "weftline/Sites.x10";
/// Lists the files that this command has written in a folder, in JSON.
const WRITTEN: &str = "weftline/.written";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the sources with probes, and the support files that they need
    Instrument(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// Insert probes only where these rules can match
    #[arg(long, value_name = "FILE")]
    scope: Option<PathBuf>,
    /// The folder to write to, and then to compile in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Write the other sources even if some are not X10
    #[arg(long)]
    keep_going: bool,
    /// All the program's .x10 files, or folders that hold them
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
}

struct Input {
    path: PathBuf,
    /// Its path in the folder that was named. A file that was named itself goes by its package.
    within: Option<PathBuf>,
}

pub fn run(Command::Instrument(args): Command) -> Result<()> {
    let scope = args.scope.as_deref().map(user_file::scope).transpose()?;
    let inputs = list(&args.sources)?;
    let sources: Vec<_> = inputs.par_iter().map(|it| read(&it.path)).collect::<Result<_>>()?;
    let program = weftline_x10::instrument(&sources, scope.as_ref().map(|it| (&it.0, &*it.1)))?;

    let (mut outputs, mut probes, mut failed) = (BTreeMap::new(), 0, 0);
    for ((input, source), file) in inputs.iter().zip(&sources).zip(program.files) {
        let file = match file {
            Ok(file) => file,
            Err(error) => {
                point_at(&input.path, &source.text, error.span, &error.message, "").show();
                failed += 1;
                continue;
            }
        };
        for (line, why) in file.skipped {
            say!(
                "warning: {}:{line}: this statement has no probe, since {why}",
                input.path.display()
            );
        }
        let packaged = || {
            // A name in backquotes may hold anything.
            let parts = file.package.split('.').map(|part| part.replace(['`', '/'], ""));
            PathBuf::from_iter(parts).join(input.path.file_name().unwrap_or_default())
        };
        let target = args.output.join(input.within.clone().unwrap_or_else(packaged));
        if let Some((other, _)) = outputs.insert(target.clone(), (&*input.path, file.text)) {
            let [one, other, target] = [&*input.path, other, &target].map(Path::display);
            bail!(
                "{other} and {one} would both be written to {target}; name a folder that holds both"
            );
        }
        probes += file.probes;
    }
    ensure!(
        failed == 0 || args.keep_going,
        "{failed} of the sources are not X10 2.6, so nothing was written; --keep-going writes the others"
    );
    let written = outputs.len();
    for (name, text) in program.support {
        if let Some((source, _)) =
            outputs.insert(args.output.join(name), (Path::new(name), text.into()))
        {
            bail!(
                "{} has the name of a support file; instrument the original sources",
                source.display()
            );
        }
    }
    let all_inputs = inputs.iter().map(|input| &*input.path).chain(args.scope.as_deref());
    let list = args.output.join(WRITTEN);
    let earlier = fs::read(&list).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let mut ours: BTreeSet<String> = earlier.unwrap_or_default();
    let name = |path: &Path| path.strip_prefix(&args.output).unwrap_or(path).display().to_string();
    refuse_to_overwrite(all_inputs, outputs.keys(), |path| ours.contains(&name(path)))?;
    ours.extend(outputs.keys().map(|path| name(path)));
    replace(&list, &serde_json::to_vec(&ours)?)
        .with_context(|| format!("cannot write {}", list.display()))?;
    outputs.par_iter().try_for_each(|(path, (_, text))| {
        replace(path, text).with_context(|| format!("cannot write {}", path.display()))
    })?;

    for rule in program.idle_rules {
        say!("warning: the scope's rule on line {} matches nothing: {}", rule.line, rule.text);
    }
    say!(
        "wrote {written} sources with {probes} probes to {}; compile them there",
        args.output.display()
    );
    ensure!(failed == 0, "{failed} of the sources are not X10 2.6, and were left out");
    Ok(())
}

/// Replaces a link, and does not follow it.
fn replace(path: &Path, text: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = weftline_store::partial_file(folder)?;
    file.write_all(text)?;
    scratch::set_final_mode(file.path(), Some(path));
    Ok(file.persist(path).map(drop)?)
}

/// Only what an earlier run wrote may be replaced, and that not if it is an input.
fn refuse_to_overwrite<'a>(
    inputs: impl Iterator<Item = &'a Path>,
    outputs: impl Iterator<Item = &'a PathBuf>,
    is_ours: impl Fn(&Path) -> bool,
) -> Result<()> {
    let inputs = BTreeSet::from_iter(inputs.map(identity));
    for path in outputs.filter(|path| path.exists()) {
        let what = if inputs.contains(&identity(path)) { "an input" } else { "in the way" };
        ensure!(
            is_ours(path) && what != "an input",
            "{} is {what}, so nothing was written; give -o a new folder",
            path.display()
        );
    }
    Ok(())
}

fn list(sources: &[PathBuf]) -> Result<Vec<Input>> {
    let (mut inputs, mut seen) = (Vec::new(), BTreeSet::new());
    for source in sources {
        let mut pending = vec![source.clone()];
        while let Some(path) = pending.pop() {
            let is_named = path == *source;
            let is_wanted =
                is_named || path.is_dir() || path.extension().is_some_and(|it| it == "x10");
            if !is_wanted || identity(&path).is_some_and(|it| !seen.insert(it)) {
            } else if !path.is_dir() {
                let within = path.strip_prefix(source).ok().filter(|_| !is_named).map(Into::into);
                inputs.push(Input { path, within });
            } else if is_named || !path.join(SUPPORT).exists() {
                let entries =
                    fs::read_dir(&path).and_then(|it| it.map(|it| Ok(it?.path())).collect());
                let entries: BTreeSet<_> =
                    entries.with_context(|| format!("cannot read {}", path.display()))?;
                pending.extend(entries.into_iter().rev());
            }
        }
    }
    ensure!(!inputs.is_empty(), "there is no .x10 file in {}", sources[0].display());
    Ok(inputs)
}

fn read(path: &Path) -> Result<Source> {
    let (mut text, name) = (Vec::new(), path.display());
    fs::File::open(path)
        .and_then(|file| file.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut text))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(text.len() as u64 <= MAX_SOURCE_BYTES, "{name} is longer than 16 MiB; split it up");
    ensure!(
        !text.windows(16).any(|word| word == b"val weftlineMark"),
        "{name} has probes already; instrument the original"
    );
    Ok(Source { path: std::path::absolute(path)?.display().to_string(), text })
}
