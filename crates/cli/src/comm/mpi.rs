//! Ranks that talk through whichever MPI started them.

use std::cell::Cell;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use weftline_mpi::{Client, Communicator, LoadedModule};
use weftline_spool::launch::{Launch, Launcher, Size};
use weftline_store::Comm;

use super::VARIABLE;

/// The programs that start ranks, by how their names begin.
const LAUNCHERS: [&str; 7] =
    ["hydra_pmi_proxy", "orted", "orterun", "prte", "mpiexec", "mpirun", "slurmstepd"];
const OPEN_MPI: [&str; 1] = ["libmpi.so.40"];
const MPICH: [&str; 3] = ["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"];
/// MPI counts bytes in an `int`.
const PIECE: usize = 1 << 30;

pub struct MpiComm {
    client: &'static Client,
    communicator: Communicator,
    sent: Cell<u64>,
}

/// Where the launcher's own libraries lie, and then wherever the loader looks.
fn candidates(launch: &Launch, launcher: Option<&Path>) -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os(VARIABLE).filter(|it| !it.is_empty()) {
        return vec![chosen.into()];
    }
    let names = match launch.launcher {
        Launcher::OpenMpi => OPEN_MPI.to_vec(),
        Launcher::Hydra => MPICH.to_vec(),
        _ => [&MPICH[..], &OPEN_MPI].concat(),
    };
    let folders = launcher
        .and_then(|it| Some(it.parent()?.parent()?.join("lib")))
        .into_iter()
        .chain([PathBuf::new()]);
    folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect()
}

impl MpiComm {
    /// `None` unless a launcher started this very process, or the user `insists`. In a rank's script, the
    /// other ranks may be doing something else.
    pub fn join(insists: bool) -> Result<Option<Self>> {
        let parent = format!("/proc/{}", std::os::unix::process::parent_id());
        let name = fs::read_to_string(format!("{parent}/comm")).unwrap_or_default();
        let is_direct = LAUNCHERS.iter().any(|launcher| name.starts_with(launcher));
        let Some(launch) = Launch::of_several().filter(|_| is_direct || insists) else {
            return Ok(None);
        };
        let launcher = fs::read_link(format!("{parent}/exe")).ok();
        let load = |path: PathBuf| {
            Client::of(LoadedModule::open(
                &CString::new(path.into_os_string().into_vec()).ok()?,
                libc::RTLD_GLOBAL,
            )?)
        };
        let advice = format!(
            "set {VARIABLE} to the path of the launcher's libmpi.so, or run this with no launcher"
        );
        let client = candidates(&launch, launcher.as_deref())
            .into_iter()
            .find_map(load)
            .with_context(|| format!("cannot load MPI; {advice}"))?;
        let communicator = client
            .start()
            .then(|| Communicator::new(client))
            .flatten()
            .with_context(|| format!("cannot start MPI; {advice}"))?;
        ensure!(
            match launch.size {
                Size::Exactly(size) => communicator.size == size,
                Size::AtLeast(size) => communicator.size >= size,
            },
            "the MPI library that was found is not the launcher's; {advice}"
        );
        Ok(Some(Self { client, communicator, sent: Cell::new(0) }))
    }

    fn pass(
        &self,
        send: Option<(u32, &[u8])>,
        receive: Option<(u32, &mut [u8])>,
    ) -> io::Result<()> {
        let passed = match (send, receive) {
            (Some(send), Some(receive)) => self.communicator.swap(send, receive),
            (Some((to, bytes)), None) => self.communicator.send(to, bytes),
            (None, Some((from, room))) => self.communicator.receive(from, room),
            (None, None) => Some(()),
        };
        passed.ok_or_else(|| io::Error::other("another rank cannot be reached"))
    }
}

impl Comm for MpiComm {
    fn rank(&self) -> u32 {
        self.communicator.rank
    }

    fn size(&self) -> u32 {
        self.communicator.size
    }

    fn sent(&self) -> u64 {
        self.sent.get()
    }

    fn leave(self: Box<Self>) {
        self.communicator.part();
        self.client.finish();
    }

    fn swap(&self, send: Option<(u32, &[u8])>, from: Option<u32>) -> io::Result<Vec<u8>> {
        let (to, bytes) = send.unzip();
        let (bytes, mut length) = (bytes.unwrap_or_default(), [0; 8]);
        let own = (bytes.len() as u64).to_le_bytes();
        self.pass(to.map(|to| (to, &own[..])), from.map(|from| (from, &mut length[..])))?;
        self.sent.set(self.sent.get() + send.map_or(0, |_| (own.len() + bytes.len()) as u64));
        let mut received = vec![0; u64::from_le_bytes(length) as usize];
        let (mut pieces, mut rooms) = (bytes.chunks(PIECE), received.chunks_mut(PIECE));
        while let (piece, room) = (pieces.next(), rooms.next())
            && (piece.is_some() || room.is_some())
        {
            self.pass(to.zip(piece), from.zip(room))?;
        }
        Ok(received)
    }
}
