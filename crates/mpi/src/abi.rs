//! The constants and layouts that differ between the families of MPI libraries.

use crate::LoadedModule;

/// Any of MPI's opaque handles, widened to a word.
pub type Handle = usize;

/// A set of libraries that are binary compatible.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// MPICH, and its derivatives such as Intel MPI, MVAPICH and Cray MPICH.
    Mpich,
    /// Open MPI, and its derivatives.
    OpenMpi,
    /// The ABI that MPI 5 defines.
    Standard,
}

/// What `mpi.h` would have told us. Each constant is MPI's of that name.
#[allow(missing_docs)]
pub struct Abi {
    pub family: Family,
    pub comm_world: Handle,
    pub comm_self: Handle,
    pub comm_null: Handle,
    pub datatype_null: Handle,
    pub byte: Handle,
    pub no_op: Handle,
    pub in_place: usize,
    /// Also `MPI_STATUSES_IGNORE`.
    pub status_ignore: usize,
    pub any_source: i32,
    pub root: i32,
    pub thread_multiple: i32,
    pub err_truncate: i32,
    pub err_in_status: i32,
    pub err_pending: i32,
    pub cart: i32,
    pub graph: i32,
    pub dist_graph: i32,
}

const MPICH: Abi = Abi {
    family: Family::Mpich,
    comm_world: 0x4400_0000,
    comm_self: 0x4400_0001,
    comm_null: 0x0400_0000,
    datatype_null: 0x0c00_0000,
    byte: 0x4c00_010d,
    no_op: 0x5800_000e,
    in_place: usize::MAX,
    status_ignore: 1,
    any_source: -2,
    root: -3,
    thread_multiple: 3,
    err_truncate: 14,
    err_in_status: 17,
    err_pending: 18,
    cart: 2,
    graph: 1,
    dist_graph: 3,
};

const STANDARD: Abi = Abi {
    family: Family::Standard,
    comm_world: 0x101,
    comm_self: 0x102,
    comm_null: 0x100,
    datatype_null: 0x200,
    byte: 0x247,
    no_op: 0x3d,
    in_place: 1,
    status_ignore: 0,
    any_source: -1,
    root: -4,
    thread_multiple: 4096,
    err_truncate: 15,
    err_in_status: 19,
    err_pending: 18,
    cart: 211,
    graph: 212,
    dist_graph: 213,
};

impl Abi {
    /// Recognises a library by the symbols that its `mpi.h` refers to, or by the major version of
    /// the standard ABI that it claims.
    pub fn of(provider: LoadedModule) -> Option<Self> {
        let mut major = 0;
        if let Some(address) = provider.function(c"PMPI_Abi_get_version") {
            type Version = unsafe extern "C" fn(&mut i32, &mut i32) -> i32;
            // SAFETY: MPI gives the function this signature, and allows it before `MPI_Init`.
            unsafe { std::mem::transmute::<usize, Version>(address)(&mut major, &mut 0) };
        }
        if major == 1 {
            return Some(STANDARD);
        }
        Self::open_mpi(provider).or_else(|| provider.function(c"MPIR_Dup_fn").map(|_| MPICH))
    }

    fn open_mpi(provider: LoadedModule) -> Option<Self> {
        Some(Self {
            family: Family::OpenMpi,
            comm_world: provider.variable(c"ompi_mpi_comm_world")?,
            comm_self: provider.variable(c"ompi_mpi_comm_self")?,
            comm_null: provider.variable(c"ompi_mpi_comm_null")?,
            datatype_null: provider.variable(c"ompi_mpi_datatype_null")?,
            byte: provider.variable(c"ompi_mpi_byte")?,
            no_op: provider.variable(c"ompi_mpi_op_no_op")?,
            in_place: 1,
            status_ignore: 0,
            any_source: -1,
            root: -4,
            thread_multiple: 3,
            err_truncate: 15,
            err_in_status: 18,
            err_pending: 19,
            cart: 1,
            graph: 2,
            dist_graph: 3,
        })
    }

    /// Whether handles, other than files', are `int`s.
    #[inline]
    pub fn narrow_handles(&self) -> bool {
        self.family == Family::Mpich
    }

    /// The handle in an argument's word, if it is no file's.
    #[inline(always)]
    pub fn handle(&self, word: usize) -> Handle {
        if self.narrow_handles() { word as u32 as Handle } else { word }
    }

    /// Whether the library can be asked about a handle whose kind has this `null`. Asking about
    /// one that the program passed in error would raise that error on the wrong communicator.
    #[inline]
    pub fn is_plausible(&self, handle: Handle, null: Handle) -> bool {
        match self.family {
            // The top two bits say where the object is stored, and the next four what it is.
            Family::Mpich => handle >> 30 != 0 && (handle ^ null) >> 26 & 0xf == 0,
            Family::OpenMpi | Family::Standard => handle != null && handle != 0,
        }
    }
}
