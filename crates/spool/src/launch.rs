//! Recognises which parallel launch a process belongs to, without talking to the other ranks.

use std::mem::ManuallyDrop;
use std::net::TcpStream;
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;
use std::{env, fs};

/// What started the ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// Open MPI's `mpiexec`.
    OpenMpi,
    /// The `mpiexec` of MPICH, MVAPICH or Intel MPI.
    Hydra,
    /// Slurm, Flux or PALS, which start any kind of program.
    Scheduler,
    /// PyTorch's `torchrun`.
    Torchrun,
    /// Any other that sets the variables of PMI or PMIx.
    Other,
}

/// How many ranks were launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// The launcher says so.
    Exactly(u32),
    /// The launcher tells only MPI, as PALS does.
    AtLeast(u32),
}

/// This process's place in a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// What started it.
    pub launcher: Launcher,
    /// The same in all ranks of one launch, on every host.
    pub key: String,
    /// Whether no other launch has that key.
    pub is_unique: bool,
    /// This process's rank.
    pub rank: u32,
    /// How many ranks there are.
    pub size: Size,
}

impl Launch {
    /// Reads the launcher's variables. `None` if no launcher started this process.
    ///
    /// Launchers nest, as `torchrun` does in `srun`, and ranks inherit the outer one's variables.
    /// So the usual inner ones are tried first.
    pub fn detect() -> Option<Self> {
        let known = torchrun().or_else(open_mpi).or_else(hydra).or_else(flux).or_else(pals);
        known.or_else(|| (!is_in_slurm_shell()).then(|| slurm().or_else(other))?)
    }

    /// The same, if there may be other ranks.
    pub fn of_several() -> Option<Self> {
        Self::detect().filter(|launch| launch.size != Size::Exactly(1))
    }

    /// Whether the launcher says that it has put all ranks on this host.
    pub fn is_on_one_host(&self) -> bool {
        let is_all = |variable| number(variable).map(Size::Exactly) == Some(self.size);
        match self.launcher {
            Launcher::OpenMpi => is_all("OMPI_COMM_WORLD_LOCAL_SIZE"),
            Launcher::Hydra => is_all("MPI_LOCALNRANKS"),
            Launcher::Torchrun => is_all("LOCAL_WORLD_SIZE"),
            Launcher::Scheduler if text("FLUX_JOB_ID").is_some() => {
                number("FLUX_JOB_NNODES") == Some(1)
            }
            Launcher::Scheduler => number("SLURM_STEP_NUM_NODES") == Some(1),
            Launcher::Other => false,
        }
    }

    /// Whether the launcher is one that is used for MPI programs alone.
    pub fn implies_mpi(&self) -> bool {
        matches!(self.launcher, Launcher::OpenMpi | Launcher::Hydra)
    }

    fn new(launcher: Launcher, id: Option<String>, rank: u32, size: Option<u32>) -> Option<Self> {
        let on_this_host = number("MPI_LOCALNRANKS").or_else(|| number("PALS_LOCAL_SIZE"));
        let least = on_this_host.unwrap_or(0).max(rank.checked_add(1)?);
        size.is_none_or(|size| rank < size).then(|| Self {
            launcher,
            is_unique: id.is_some(),
            key: format!("{launcher:?} {} of {}", id.unwrap_or_default(), size.unwrap_or(0)),
            rank,
            size: size.map_or(Size::AtLeast(least), Size::Exactly),
        })
    }

    /// `None` if PMI's variables show that the scheduler started only another launcher.
    fn scheduled(id: String, rank: u32, size: Option<u32>) -> Option<Self> {
        let of_pmi = number("PMI_SIZE");
        size.zip(of_pmi).is_none_or(|(size, of_pmi)| size == of_pmi).then_some(())?;
        Self::new(Launcher::Scheduler, Some(id), rank, size.or(of_pmi))
    }
}

fn text(variable: &str) -> Option<String> {
    env::var(variable).ok()
}

fn number(variable: &str) -> Option<u32> {
    text(variable)?.parse().ok()
}

/// The values of several variables, of which the first must be set.
fn joined(variables: &[&str]) -> Option<String> {
    text(variables[0])?;
    Some(variables.iter().filter_map(|name| text(name)).collect::<Vec<_>>().join(" "))
}

/// Hydra's `-pmi-port` sets the second.
fn pmi_rank() -> Option<u32> {
    number("PMI_RANK").or_else(|| number("PMI_ID"))
}

fn torchrun() -> Option<Launch> {
    let id = ["TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT"];
    let launch =
        Launch::new(Launcher::Torchrun, Some(joined(&id)?), number("RANK")?, number("WORLD_SIZE"))?;
    // By default every launch has the same id and port.
    Some(Launch { is_unique: false, ..launch })
}

fn open_mpi() -> Option<Launch> {
    // Open MPI 4 hashes its job ids into 16 bits, and adds a random key for transports.
    let salted = |job| joined(&[job, "OMPI_MCA_orte_precondition_transports"]);
    let id = salted("PMIX_NAMESPACE").or_else(|| salted("OMPI_MCA_ess_base_jobid"));
    let size = number("OMPI_COMM_WORLD_SIZE");
    Launch::new(Launcher::OpenMpi, id, number("OMPI_COMM_WORLD_RANK")?, size)
}

/// Only Intel's Hydra puts an id in the environment. In the others, the port at which `mpiexec`
/// listens for its proxies tells launches apart.
fn hydra() -> Option<Launch> {
    text("MPI_LOCALNRANKS").and(text("PMI_FD").or_else(|| text("PMI_PORT")))?;
    let rank = pmi_rank()?;
    let id =
        joined(&["I_MPI_HYDRA_UUID", "HYDRA_BSTRAP_PGID"]).or_else(hydra_proxy).or_else(|| {
            // Spawned worlds share their parent's port.
            text("PMI_SPAWNED").is_none().then(|| Some(format!("{} 0", inherited_port()?)))?
        });
    Launch::new(Launcher::Hydra, id, rank, number("PMI_SIZE"))
}

/// The port and the number of the world, from the proxy that started this process. A container
/// hides the proxy.
fn hydra_proxy() -> Option<String> {
    let mut pid = std::os::unix::process::parent_id();
    while pid > 1 {
        let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let value = |flag| line.split('\0').skip_while(|word| *word != flag).nth(1);
        if let Some(address) = value("--control-port") {
            let port = address.rsplit(':').next()?;
            return Some(format!("{port} {}", value("--pgid").unwrap_or("0")));
        }
        pid = crate::process::Status::of(pid)?.parent;
    }
    None
}

/// The same port, from the first TCP socket that the rank inherited. That is the listening socket
/// on the host of `mpiexec`, and a connection to it elsewhere.
fn inherited_port() -> Option<u16> {
    (3..64).find_map(|descriptor| {
        // SAFETY: the descriptor is checked to be open, and is only asked for its addresses.
        let socket = unsafe {
            (libc::fcntl(descriptor, libc::F_GETFD) == 0)
                .then(|| ManuallyDrop::new(TcpStream::from_raw_fd(descriptor)))?
        };
        Some(socket.peer_addr().or_else(|_| socket.local_addr()).ok()?.port())
    })
}

fn flux() -> Option<Launch> {
    let id = joined(&["FLUX_JOB_ID", "FLUX_JOB_ID_PATH"])?;
    Launch::scheduled(id, number("FLUX_TASK_RANK")?, number("FLUX_JOB_SIZE"))
}

fn pals() -> Option<Launch> {
    Launch::scheduled(text("PALS_APID")?, number("PALS_RANKID")?, None)
}

fn slurm() -> Option<Launch> {
    // A batch script has a rank too, but no step's task count.
    let (id, size) = (joined(&["SLURM_STEP_ID", "SLURM_JOB_ID"])?, number("SLURM_STEP_NUM_TASKS")?);
    Launch::scheduled(id, number("SLURM_PROCID")?, Some(size))
}

/// Whether a user typed the command into the shell of `srun --pty`, which no other task sees.
///
/// The tasks of an `srun` that is typed there inherit the variable, but have no terminal. And only
/// an interactive shell moves a command out of the task's process group.
fn is_in_slurm_shell() -> bool {
    // SAFETY: the call takes nothing and cannot fail.
    let group = unsafe { libc::getpgrp() } as u32;
    text("SLURM_PTY_PORT").is_some()
        && number("SLURM_PROCID") == Some(0)
        && number("SLURM_TASK_PID")
            .is_none_or(|task| task != group && fs::File::open("/dev/tty").is_ok())
}

fn other() -> Option<Launch> {
    let rank = number("PMIX_RANK").or_else(pmi_rank)?;
    let id = ["PMIX_NAMESPACE", "PMI_JOBID", "MPIRUN_ID"].into_iter().find_map(text);
    Launch::new(Launcher::Other, id, rank, number("PMI_SIZE"))
}

/// The name that tells this host from the others.
pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the room is longer than the call is told.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// A number for this process's namespace of a kind, such as `pid`. No other living one has it.
pub fn namespace(kind: &str) -> u64 {
    fs::metadata(format!("/proc/self/ns/{kind}")).map_or(0, |namespace| namespace.ino())
}
