//! `weftline merge` on several MPI ranks.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use weftline_store::{Comm, Trace};

use super::{Args, alone, conclude, open};
use crate::hash::short_hash;
use crate::output::{self, Output, default_stem, program};
use crate::scratch::Scratch;
use crate::spools;
use crate::terminal::say;
use crate::units;

const PIECE: u64 = 16 << 20;

/// The logs that one rank sees, by name, with their lengths.
type Logs = BTreeMap<String, (u64, PathBuf)>;

fn logs(args: &Args) -> Logs {
    let folders = args.spools.iter().flat_map(|path| spools::find(path));
    let row = |log: PathBuf| {
        Some((log.file_name()?.to_str()?.to_owned(), (log.metadata().ok()?.len(), log)))
    };
    folders.flat_map(|folder| spools::logs(&folder)).filter_map(row).collect()
}

pub fn run(args: &Args, comm: &dyn Comm) -> Result<()> {
    let own = logs(args);
    if !comm.agree(short_hash(args))? {
        return alone(args);
    }
    if !comm.agree(short_hash(&own))? {
        return collect(args, comm, &own);
    }
    let ((folders, spool), output) = (open(args)?, Output::new(args.output.clone())?);
    let make = || {
        let stem =
            args.output.as_deref().and_then(Path::file_stem).map(|stem| stem.to_string_lossy());
        let stem = default_stem(stem.as_deref().unwrap_or(program(&spool)));
        Scratch::named(output.folder(), &format!("{stem}-"), ".shards")
            .with_context(|| output.cannot())
    };
    let scratch = (comm.rank() == 0).then(make).transpose()?;
    let shards: OsString =
        comm.broadcast(scratch.as_ref().map(|it| it.path().into()).unwrap_or_default())?;
    if !comm.everywhere(Path::new(&shards).is_dir())? {
        return if comm.rank() == 0 { alone(args) } else { Ok(()) };
    }
    let file = weftline_merge::merge_collectively(&spool, shards.as_ref(), comm, &|_| ())
        .with_context(|| output.cannot())?;
    let sent = comm.gather(vec![comm.sent()])?;
    let (Some(file), Some(scratch)) = (file, scratch) else { return Ok(()) };
    let is_sharded = Trace::open(file.path())?.shards().is_some();
    let trace = output::keep(&output, file, program(&spool))?;
    if is_sharded {
        scratch.share_like(&trace);
        let (shards, most) = (scratch.keep(), units::size(sent.into_iter().max().unwrap_or(0)));
        say!(
            "{} ranks built it, and none sent more than {most}; keep {} beside it",
            comm.size(),
            shards.file_name().unwrap_or_default().display()
        );
    }
    conclude(&folders, &spool);
    Ok(())
}

/// With no shared file system, the leader is sent the logs that it lacks, and builds the trace alone.
fn collect(args: &Args, comm: &dyn Comm, own: &Logs) -> Result<()> {
    let offers =
        comm.gather(own.iter().map(|(name, log)| (name.clone(), log.0, comm.rank())).collect())?;
    let mut longest: BTreeMap<String, (u64, u32)> = BTreeMap::new();
    for (name, length, rank) in offers {
        let known = longest.entry(name).or_insert((length, rank));
        *known = if length > known.0 { (length, rank) } else { *known };
    }
    longest.retain(|_, (_, rank)| *rank != 0);
    let wanted = comm.broadcast(longest)?;
    if comm.rank() > 0 {
        for (name, _) in wanted.iter().filter(|(_, log)| log.1 == comm.rank()) {
            let (file, mut piece) = (File::open(&own[name].1)?, vec![0]);
            while !piece.is_empty() {
                piece.clear();
                (&file).take(PIECE).read_to_end(&mut piece)?;
                comm.swap(Some((0, &piece)), None)?;
            }
        }
        return Ok(());
    }
    let output = Output::new(args.output.clone())?;
    let scratch = Scratch::new(output.folder()).with_context(|| output.cannot())?;
    for (name, &(_, rank)) in &wanted {
        let mut file = File::create(scratch.path().join(name))?;
        while let piece @ [_, ..] = &comm.swap(None, Some(rank))?[..] {
            file.write_all(piece).with_context(|| output.cannot())?;
        }
    }
    let mut folders: Vec<_> = args.spools.iter().flat_map(|path| spools::find(path)).collect();
    folders.push(scratch.path().into());
    output::build(&output, &spools::open(&folders).context("cannot read the spool")?)?;
    say!("each host's part of the spool is kept; remove them when you no longer need them");
    Ok(())
}
