//! Finds the MPI libraries: Debian's two, and those that `scripts/install-tools` installs.

use crate::support::{on_path, skip, tools};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Name {
    Mpich,
    OpenMpi,
    Mpich5,
    OpenMpi5,
    StandardAbi,
    Intel,
    Mvapich,
}

pub struct Mpi {
    pub name: Name,
    /// What goes before and after the name of one of its programs.
    before: String,
    after: &'static str,
    /// What its compilers need besides.
    pub link_flags: Vec<String>,
}

impl Mpi {
    pub fn mpich() -> Option<Self> {
        Self::debian(Name::Mpich, ".mpich")
    }

    pub fn open_mpi() -> Option<Self> {
        Self::debian(Name::OpenMpi, ".openmpi")
    }

    pub fn mpich_5() -> Option<Self> {
        Self::installed(Name::Mpich5, "mpich5")
    }

    pub fn open_mpi_5() -> Option<Self> {
        Self::installed(Name::OpenMpi5, "openmpi5")
    }

    pub fn standard_abi() -> Option<Self> {
        Self::installed(Name::StandardAbi, "mpich5")
    }

    pub fn intel() -> Option<Self> {
        // Intel builds it for no other processor.
        cfg!(target_arch = "x86_64").then(|| Self::installed(Name::Intel, "impi"))?
    }

    pub fn mvapich() -> Option<Self> {
        Self::installed(Name::Mvapich, "mvapich")
    }

    fn debian(name: Name, after: &'static str) -> Option<Self> {
        let mpi = Self { name, before: String::new(), after, link_flags: Vec::new() };
        let compiler = mpi.tool("mpicc");
        if !on_path(&compiler) {
            skip(&format!("{compiler} is not installed"));
            return None;
        }
        Some(mpi)
    }

    fn installed(name: Name, folder: &str) -> Option<Self> {
        let prefix = tools().join(folder);
        if !prefix.join("bin/mpicc").exists() {
            skip(&format!("{folder} is not installed: run scripts/install-tools"));
            return None;
        }
        let prefix = prefix.display();
        let link_flags = vec![format!("-Wl,-rpath,{prefix}/lib")];
        Some(Self { name, before: format!("{prefix}/bin/"), after: "", link_flags })
    }

    /// Its version of a program such as `mpicc`.
    pub fn tool(&self, name: &str) -> String {
        let is_compiler = matches!(name, "mpicc" | "mpicxx");
        let abi = if self.name == Name::StandardAbi && is_compiler { "_abi" } else { "" };
        format!("{}{name}{abi}{}", self.before, self.after)
    }

    /// The Python whose mpi4py uses it. Debian builds mpi4py for Open MPI.
    pub fn python(&self) -> String {
        if self.before.is_empty() { "/usr/bin/python3".to_owned() } else { self.tool("python") }
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let fixed = [
            // conda-forge's wrappers name compilers that they do not install.
            ("MPICH_CC", "gcc"),
            ("MPICH_CXX", "g++"),
            ("OMPI_CC", "gcc"),
            ("OMPI_CXX", "g++"),
            ("OMPI_FC", "gfortran"),
            // Tests may run as root, with more ranks than cores, and with no network.
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
            ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
            ("OMPI_MCA_hwloc_base_binding_policy", "none"),
            ("PRTE_MCA_hwloc_default_binding_policy", "none"),
            ("OMPI_MCA_mpi_yield_when_idle", "1"),
            ("OMPI_MCA_pml", "ob1"),
            ("I_MPI_FABRICS", "shm"),
            ("I_MPI_PIN", "off"),
            // A program that hangs fails its test.
            ("MPIEXEC_TIMEOUT", "300"),
        ];
        let own = match self.name {
            Name::Intel => Some(("I_MPI_ROOT", tools().join("impi").display().to_string())),
            Name::Mpich5 => Some(("MPICH_FC", self.tool("gfortran"))),
            Name::OpenMpi5 => Some(("OMPI_MCA_btl", "self,sm".to_owned())),
            _ => None,
        };
        fixed.into_iter().map(|(name, value)| (name, value.to_owned())).chain(own).collect()
    }
}
