//! What being in a region means.
//!
//! Adapters and readers state a region's [`Role`], and analyses read nothing else. This file also
//! holds the only code that goes by a region's name. It serves formats that carry no roles, and
//! traces that were written without them.

use crate::{Category, Region, coded_enum, mpi};

coded_enum! {
    /// What a thread does while a region is its innermost.
    Role {
        /// The source does not say. A trace returns no such region.
        #[default]
        Unstated = 0, "unstated";
        /// The program's own work.
        Compute = 1, "compute";
        /// Sending a message, or starting to.
        Send = 2, "send";
        /// Receiving a message, or starting to.
        Receive = 3, "receive";
        /// Waiting until a message can be received.
        Probe = 4, "probe";
        /// Asking whether something has happened, without waiting for it.
        Poll = 5, "poll";
        /// Waiting for a request, or giving it up.
        Completion = 6, "completion";
        /// A collective that has none of the patterns below.
        Collective = 7, "collective";
        /// A collective in which every member needs data from every other.
        AllToAll = 8, "all-to-all";
        /// A collective in which all need the root.
        OneToAll = 9, "one-to-all";
        /// A collective in which the root needs all.
        AllToOne = 10, "all-to-one";
        /// A barrier of processes.
        Barrier = 11, "barrier";
        /// One-sided access and its synchronisation.
        OneSided = 12, "one-sided";
        /// A region that one thread opens for a team of threads.
        Parallel = 13, "parallel";
        /// A barrier of such a team.
        TeamBarrier = 14, "team-barrier";
        /// Waiting for tasks or threads to end.
        Join = 15, "join";
        /// Waiting for a lock.
        LockWait = 16, "lock-wait";
        /// Holding a lock.
        LockHeld = 17, "lock-held";
        /// Reading or writing a file.
        Io = 18, "io";
        /// Sleeping, or having nothing to do.
        Sleep = 19, "sleep";
        /// Handing work to a device.
        Launch = 20, "launch";
        /// Waiting for a device.
        DeviceSync = 21, "device-sync";
        /// A device's copying of memory.
        Copy = 22, "copy";
        /// Starting a runtime, which all its processes do together.
        Init = 23, "init";
        /// Stopping it.
        Finalize = 24, "finalize";
        /// Making and freeing a runtime's objects, such as communicators.
        Setup = 25, "setup";
        /// Any other work of a runtime's.
        Runtime = 26, "runtime";
        /// The recording tool's own time, which is no work of the program's.
        Tool = 27, "tool";
        /// Waiting to be woken by another thread or process, as on a condition variable or a pipe.
        Blocked = 28, "blocked";
    }
}

impl Role {
    /// The role of a region of which no more is known.
    pub fn implied(category: Category, waits: bool) -> Self {
        match category {
            Category::Message => Self::Send,
            Category::Completion => Self::Completion,
            Category::Collective => Self::Collective,
            Category::OneSided => Self::OneSided,
            Category::Io => Self::Io,
            Category::Setup => Self::Setup,
            Category::System => Self::Blocked,
            Category::Runtime if waits => Self::Join,
            Category::Runtime => Self::Runtime,
            Category::Recorder => Self::Tool,
            Category::User | Category::Other => Self::Compute,
        }
    }

    /// The category that goes with it, and whether a thread in it is usually waiting for others.
    pub fn defaults(self) -> (Category, bool) {
        match self {
            Self::Send | Self::Receive | Self::Probe => (Category::Message, true),
            Self::Poll | Self::Completion => (Category::Completion, true),
            Self::Collective | Self::AllToAll | Self::OneToAll | Self::AllToOne | Self::Barrier => {
                (Category::Collective, true)
            }
            Self::OneSided => (Category::OneSided, false),
            Self::TeamBarrier | Self::Join | Self::LockWait | Self::Sleep | Self::DeviceSync => {
                (Category::Runtime, true)
            }
            Self::Blocked => (Category::System, true),
            Self::Launch | Self::Runtime => (Category::Runtime, false),
            Self::Io => (Category::Io, false),
            Self::Init | Self::Finalize | Self::Setup => (Category::Setup, false),
            Self::Tool => (Category::Recorder, false),
            _ => (Category::User, false),
        }
    }

    /// The role of a call or a construct that has a well-known name.
    fn by_name(name: &str) -> Option<Self> {
        let words: Vec<_> = name.split([' ', '(']).take(3).collect();
        let on_device = ["cuda", "cu", "hip"].iter().find_map(|it| words[0].strip_prefix(it));
        let on_device = on_device.filter(|call| call.starts_with(char::is_uppercase));
        let calls = |parts: &[&str]| on_device.map(|call| parts.iter().any(|it| call.contains(it)));
        let is_nccl =
            |name: &str| name.starts_with("ncclKernel_") || name.starts_with("ncclDevKernel_");
        Some(match words[..] {
            ["omp", "parallel" | "teams", ..] => Self::Parallel,
            ["omp", "barrier", ..] => Self::TeamBarrier,
            ["omp", "lock" | "critical" | "ordered", "wait"] => Self::LockWait,
            ["omp", "lock" | "critical" | "ordered", ..] => Self::LockHeld,
            ["omp_set_lock" | "omp_set_nest_lock" | "pthread_mutex_lock", ..] => Self::LockWait,
            [name, ..] if name.starts_with("apex::") => Self::Tool,
            [name, ..] if is_nccl(name) && name.contains("SendRecv") => Self::Send,
            [name, ..] if is_nccl(name) => Self::AllToAll,
            _ if on_device?.contains("Synchronize") => Self::DeviceSync,
            _ if calls(&["Launch", "Memcpy", "Memset"])? => Self::Launch,
            _ if calls(&["Malloc", "Free", "MemAlloc", "HostAlloc"])? => Self::Setup,
            _ => return None,
        })
    }
}

impl Region {
    /// One with this role, and with the category that goes with that.
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        let (category, waits) = role.defaults();
        Self { name: name.into(), role, category, waits, ..Self::default() }
    }

    /// A region of which only the name is known. One such as `MPI_Send()`, `MPI_SEND` or
    /// `cudaDeviceSynchronize` gets its meaning. Any other is left unstated.
    pub fn named(name: &str) -> Self {
        let stated = Self::new(name, Role::by_name(name).unwrap_or_default());
        match mpi::Call::named(name) {
            Some(mpi::Call { category, role, waits }) => Self { category, role, waits, ..stated },
            None => stated,
        }
    }

    /// Whether it is a device's copying to or from memory that is not pinned.
    pub fn is_pageable_copy(&self) -> bool {
        self.role == Role::Copy && self.name.contains("Pageable")
    }

    /// Whether it is a function of a GPU's runtime or driver that does not wait for the GPU.
    pub fn calls_device(&self) -> bool {
        self.role != Role::DeviceSync
            && (self.role == Role::Launch
                || ["cuda", "cu", "hip"]
                    .iter()
                    .filter_map(|it| self.name.strip_prefix(it))
                    .any(|it| it.starts_with(char::is_uppercase)))
    }

    /// Whether it is a step that a program has told PyTorch's profiler of. Each has a name of its own.
    pub fn is_profiler_step(&self) -> bool {
        self.name.starts_with("ProfilerStep#")
    }

    /// Whether it is one of PyTorch's operators, which computes on the host or launches kernels.
    pub fn is_operator(&self) -> bool {
        self.class == "cpu_op"
    }

    /// Whether it is an operator, a function or a mark of PyTorch's own, which users do not change.
    pub fn belongs_to_framework(&self) -> bool {
        let begins = |starts: &[&str]| starts.iter().any(|it| self.name.starts_with(it));
        match self.class.as_str() {
            "cpu_op" | "cuda_runtime" | "cuda_driver" => true,
            "user_annotation" => self.is_profiler_step() || begins(&["nccl:"]),
            "python_function" => begins(&["<built-in", "torch/", "nn.Module"]),
            _ => false,
        }
    }

    /// Its role, or where it has none, the one that its name or else its category suggests.
    pub fn likely_role(&self) -> Role {
        if self.role != Role::Unstated {
            return self.role;
        }
        let (name, implied) = (&self.name, Role::implied(self.category, self.waits));
        let known = mpi::Call::named(name).map(|call| call.role).or_else(|| Role::by_name(name));
        let has = |part: &str| name.to_ascii_lowercase().contains(part);
        known.unwrap_or_else(|| match implied {
            Role::Collective if has("barrier") => Role::Barrier,
            other => other,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_roles_only_where_they_are_well_known() {
        for (name, role, waits) in [
            ("MPI_Allreduce", Role::AllToAll, true),
            ("MPI_IBCAST()", Role::OneToAll, false),
            ("MPI_Recv_c", Role::Receive, true),
            ("MPI_Gather_init", Role::AllToOne, false),
            ("MPI_Type_commit", Role::Setup, false),
            ("mpi_my_own", Role::Compute, false),
            ("omp critical wait a.c:3", Role::LockWait, true),
            ("omp critical a.c:3", Role::LockHeld, false),
            ("hipEventSynchronize", Role::DeviceSync, true),
            ("cuLaunchKernel", Role::Launch, false),
            ("cudaMemcpyAsync", Role::Launch, false),
            ("hipFree", Role::Setup, false),
            ("ncclDevKernel_AllReduce_Sum_f32_RING_LL(args)", Role::AllToAll, true),
            ("customLaunch", Role::Compute, false),
            ("my barrier", Role::Compute, false),
        ] {
            let region = Region::named(name);
            assert_eq!((region.likely_role(), region.waits), (role, waits), "{name}");
        }
    }
}
