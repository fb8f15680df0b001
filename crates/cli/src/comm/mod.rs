//! Shares a command's work among the ranks that a launcher started.

#[cfg(target_os = "linux")]
mod mpi;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use weftline_store::{Alone, Comm, Trace};

use crate::selection::{self, Chosen};
use crate::terminal::say;

const VARIABLE: &str = "WEFTLINE_MPI";

#[derive(Hash, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Share the work among the ranks even though a script stands between the launcher and this
    #[arg(long)]
    mpi: bool,
}

impl Args {
    /// `None` if this process is on its own.
    pub fn join(&self) -> Result<Option<Box<dyn Comm>>> {
        #[cfg(target_os = "linux")]
        if let Some(comm) = mpi::MpiComm::join(self.mpi)? {
            return Ok(Some(Box::new(comm)));
        }
        Ok(None)
    }

    /// Opens the trace, and has the ranks do `work` together if they can.
    pub fn read(
        &self,
        selection: &selection::Args,
        work: impl FnOnce(Chosen, &dyn Comm) -> Result<()>,
    ) -> Result<()> {
        let comm = match self.join() {
            Err(error) if !self.mpi && env::var_os(VARIABLE).is_none() => {
                say!("warning: each rank works alone: {error:#}");
                None
            }
            comm => comm?,
        };
        let Some(comm) = comm else { return work(selection.open()?, &Alone) };
        let command = (Vec::from_iter(env::args_os()), env::current_dir().ok().map(OsString::from));
        if !comm.agree(command)? {
            comm.leave();
            return work(selection.open()?, &Alone);
        }
        let paths = (comm.rank() == 0).then(|| selection.paths()).transpose()?;
        let paths = Vec::from_iter(paths.into_iter().flatten().map(OsString::from));
        let paths = Vec::from_iter(comm.broadcast(paths)?.into_iter().map(PathBuf::from));
        // Another tool's files, or a trace that only the leader sees, are left to the leader.
        let seen = Trace::open(&paths[0]).ok().map(|it| (it.run().events, it.run().duration));
        let (is_shared, is_leader) = (comm.agree(seen)? && seen.is_some(), comm.rank() == 0);
        if is_shared {
            return work(selection.part.open(paths)?, &*comm).map(|()| comm.leave());
        }
        comm.leave();
        if is_leader { work(selection.part.open(paths)?, &Alone) } else { Ok(()) }
    }
}
