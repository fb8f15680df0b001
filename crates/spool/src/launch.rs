//! Recognises which launch of MPI a process belongs to, without talking to the other ranks.

use std::{env, fs};

/// This process's place in a launch by `mpiexec` or `srun`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The same in all ranks of one launch, on every host, and different between launches.
    pub key: String,
    /// This process's rank.
    pub rank: u32,
    /// How many ranks were launched.
    pub size: u32,
}

impl Launch {
    /// Reads the launcher's variables. `None` if no known launcher started this process.
    pub fn detect() -> Option<Self> {
        let open_mpi = || {
            let job = text("PMIX_NAMESPACE").or_else(|| text("OMPI_MCA_ess_base_jobid"))?;
            // Open MPI 4 hashes its job ids into 16 bits, and adds a random key for transports.
            let salt = text("OMPI_MCA_orte_precondition_transports").unwrap_or_default();
            Self::new(format!("ompi {job} {salt}"), "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
        };
        let hydra = || {
            text("PMI_RANK")?;
            Self::new(format!("hydra {}", hydra_job()?), "PMI_RANK", "PMI_SIZE")
        };
        let slurm = || {
            // A batch script has a rank too, but no step's task count.
            let key = format!("slurm {}.{}", text("SLURM_JOB_ID")?, text("SLURM_STEP_ID")?);
            Self::new(key, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
        };
        open_mpi().or_else(hydra).or_else(slurm)
    }

    fn new(key: String, rank: &str, size: &str) -> Option<Self> {
        let (rank, size) = (text(rank)?.parse().ok()?, text(size)?.parse().ok()?);
        (rank < size).then_some(Self { key, rank, size })
    }
}

fn text(variable: &str) -> Option<String> {
    env::var(variable).ok()
}

/// Hydra puts no job id in the environment, but all its proxies are told one address to report
/// to, and the id of the process group that they start.
fn hydra_job() -> Option<String> {
    let mut pid = std::os::unix::process::parent_id();
    while pid > 1 {
        let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let value = |flag| line.split('\0').skip_while(|word| *word != flag).nth(1);
        let port = value("--control-port").or_else(|| value("--upstream-port"));
        if let Some(port) = port {
            return Some(format!("{port} {}", value("--pgid").unwrap_or("0")));
        }
        pid = crate::process::Status::of(pid)?.parent;
    }
    None
}

/// The name that tells this host from the others.
pub fn host_name() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_owned()
}
