//! What runs: named regions and places in the source.

use crate::{RegionId, Role, SiteId, StackId, coded_enum, rows};

rows! {
    /// A named state that a thread can be in. Several regions may share a name.
    pub struct Region {
        /// Any text. MPI calls carry their C names.
        pub name: String,
        /// The kind of work.
        pub category: Category,
        /// What being in it means.
        pub role: Role,
        /// Whether a thread in this state is waiting for others. Such time is idle time.
        pub waits: bool,
        /// The user's choice, as `0xRRGGBB`.
        pub colour: Option<u32>,
        /// The class that declares it, or empty.
        pub class: String,
        /// The variable that it reads or writes at another place, or empty.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "crate::is_default"))]
        pub variable: String,
        /// The source file that declares it, or empty.
        pub file: String,
        /// The line in that file, or 0.
        pub line: u32,
        /// Its place in the program's own tree, if it has one.
        pub node: Option<Node>,
    }

    /// A place in a tree that the program attached, such as an interpreter's expressions.
    #[derive(Copy)]
    pub struct Node {
        /// The node above it, which is an earlier row.
        pub parent: Option<RegionId>,
        /// The program's own number for it.
        pub id: u64,
    }

    /// A place in the program. What is not known is empty or 0.
    pub struct Site {
        /// The demangled function name.
        pub function: String,
        /// The source file.
        pub file: String,
        /// The line in that file.
        pub line: u32,
        /// The column in that line. Only a stack's frames have one.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "crate::is_default"))]
        pub column: u32,
        /// The function's name for the linker. Only a stack's frames have one.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "crate::is_default"))]
        pub symbol: String,
        /// The executable or library.
        pub module: String,
        /// The address within that module.
        pub address: u64,
        /// The whole call path that led here. Sites that differ only in this are one place in the program.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "crate::is_default"))]
        pub path: Option<StackId>,
    }

    /// A region as entered from one call site. Spans refer to this pair with one small number.
    #[derive(Copy)]
    pub struct Label {
        /// What was entered.
        pub region: RegionId,
        /// From where.
        pub site: Option<SiteId>,
    }

    /// A call stack, as its innermost frame and the stack beneath that.
    pub struct Stack {
        /// The innermost frame.
        pub site: SiteId,
        /// The rest.
        pub caller: Option<StackId>,
    }
}

impl Region {
    /// Whether a thread's own time in it is work, and not a wait, I/O, a sleep or the setting up of MPI.
    pub fn is_work(&self) -> bool {
        !self.waits && !matches!(self.role, Role::Io | Role::Sleep | Role::Init | Role::Finalize)
    }
}

impl Site {
    /// The module of code that was made at run time.
    pub const JIT: &str = "JIT";
    /// The module of a frame of Python's.
    pub const PYTHON: &str = "Python";

    /// Whether the name of its module's file begins with one of these.
    pub fn is_in(&self, libraries: &[&str]) -> bool {
        let name = self.module.rsplit('/').next().unwrap_or_default();
        libraries.iter().any(|start| name.starts_with(start))
    }

    /// Whether it is in the C library, or in a language's standard library.
    pub fn is_system(&self) -> bool {
        const C: [&str; 5] = ["libc.", "libm.", "libmvec.", "libpthread", "libgcc_s"];
        self.is_in(&C)
            || self.is_in(&["libstdc++", "libc++", "ld-", "linux-vdso"])
            || self.module.is_empty()
            || self.file.starts_with("/rustc/")
    }

    /// Whether it is code of a standard library, or of a library of locks, other than C's.
    pub fn is_standard_library(&self) -> bool {
        const STARTS: [&str; 7] = [
            "std::",
            "core::",
            "__gthread",
            "__gnu_cxx::",
            "__libcpp_",
            "parking_lot",
            "lock_api::",
        ];
        let name = self.function.trim_start_matches('<').trim_start_matches("void ");
        self.is_in(&["libgfortran", "libflang", "libifcore"])
            || STARTS.iter().any(|start| name.starts_with(start))
            || self.file.starts_with("/usr/include/")
            || self.module.contains("/lib-dynload/")
            || (self.module == Self::PYTHON
                && (self.file.starts_with("<frozen ")
                    || (self.file.contains("/python3.") && !self.file.contains("-packages/"))))
    }

    /// Whether its module is a file.
    pub fn has_binary(&self) -> bool {
        !["", Self::JIT, Self::PYTHON].contains(&self.module.as_str())
    }

    /// Whether it is native code of Python's interpreter, which a program may have linked in.
    pub fn is_interpreter(&self) -> bool {
        // The last is a trampoline of `python -X perf`.
        const STARTS: [&str; 3] = ["_PyEval_", "_PyFunction_", "py::"];
        self.is_in(&["python", "libpython"])
            || STARTS.iter().any(|start| self.function.starts_with(start))
    }

    /// Whether it is in CUDA's driver or runtime, which a program may have linked in, or is a kernel's stub.
    pub fn is_cuda(&self) -> bool {
        const STARTS: [&str; 4] = ["__cudart", "libcudart_static_", "__device_stub", "__cuda"];
        let call = self.function.trim_start_matches("cudaError ").strip_prefix("cuda");
        self.is_in(&["libcuda.", "libcudart", "libcupti"])
            || STARTS.iter().any(|start| self.function.starts_with(start))
            || call.is_some_and(|it| it.starts_with(char::is_uppercase))
    }

    /// Whether it is in CUDA, or in a library or a framework that launches kernels for a program.
    pub fn is_device_library(&self) -> bool {
        const LIBRARIES: [&str; 9] = [
            "libcublas",
            "libcudnn",
            "libcufft",
            "libcusparse",
            "libcusolver",
            "libcurand",
            "libnccl",
            "libtorch",
            "libc10",
        ];
        const PACKAGES: [&str; 8] =
            ["torch/", "triton/", "jax/", "jaxlib/", "jax_", "cupy/", "cupy_backends/", "nvidia/"];
        let is_packaged = |path: &str| {
            path.split_once("-packages/")
                .is_some_and(|it| PACKAGES.iter().any(|name| it.1.starts_with(name)))
        };
        self.is_cuda()
            || self.is_in(&LIBRARIES)
            || is_packaged(&self.module)
            || is_packaged(&self.file)
    }

    /// Whether it is in an OpenMP runtime or in HPX.
    pub fn is_task_runtime(&self) -> bool {
        self.is_in(&["libomp.", "libomp-", "libgomp", "libiomp", "libhpx"])
    }
}

coded_enum! {
    /// The kind of work that a region does.
    Category {
        /// The program's own code.
        #[default]
        User = 0, "user";
        /// Sending, receiving or probing for a message.
        Message = 1, "message";
        /// Waiting for or testing a request.
        Completion = 2, "completion";
        /// A collective operation or barrier.
        Collective = 3, "collective";
        /// One-sided access and its synchronisation.
        OneSided = 4, "one-sided";
        /// File I/O.
        Io = 5, "io";
        /// Starting and stopping a runtime, and making communicators and windows.
        Setup = 6, "setup";
        /// A task runtime's own work.
        Runtime = 7, "runtime";
        /// Time for which the recorder held a thread up or lost its events.
        Recorder = 8, "recorder";
        /// A call into the system that blocks a thread, or that reads or writes.
        System = 9, "system";
    }
}
