//! Shares a command's work among the ranks that a launcher started.

#[cfg(target_os = "linux")]
mod mpi;

use std::env;
use std::ffi::OsString;

use anyhow::Result;
use weftline_store::{Alone, Team, Trace};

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
    pub fn join(&self) -> Result<Option<Box<dyn Team>>> {
        #[cfg(target_os = "linux")]
        if let Some(team) = mpi::MpiTeam::join(self.mpi)? {
            return Ok(Some(Box::new(team)));
        }
        Ok(None)
    }

    /// Opens the trace, and has the ranks do `work` together if they can.
    pub fn read(
        &self,
        selection: &selection::Args,
        work: impl FnOnce(Chosen, &dyn Team) -> Result<()>,
    ) -> Result<()> {
        let team = match self.join() {
            Err(error) if !self.mpi && env::var_os(VARIABLE).is_none() => {
                say!("warning: each rank works alone: {error:#}");
                None
            }
            team => team?,
        };
        let Some(team) = team else { return work(selection.open()?, &Alone) };
        if !team.agree((
            env::args_os().collect::<Vec<_>>(),
            env::current_dir().ok().map(OsString::from),
        ))? {
            team.leave();
            return work(selection.open()?, &Alone);
        }
        let path = (team.rank() == 0).then(|| selection.path()).transpose()?;
        let path = team.broadcast(OsString::from(path.unwrap_or_default()))?;
        // Another tool's file, or one that only the leader sees, is left to the leader.
        let seen = Trace::open(path.as_ref()).ok().map(|it| (it.run().events, it.run().duration));
        let (is_shared, is_leader) = (team.agree(seen)? && seen.is_some(), team.rank() == 0);
        if is_shared {
            return work(selection.open_at(path.into())?, &*team).map(|()| team.leave());
        }
        team.leave();
        if is_leader { work(selection.open_at(path.into())?, &Alone) } else { Ok(()) }
    }
}
