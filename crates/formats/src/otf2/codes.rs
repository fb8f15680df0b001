//! The numbers that OTF2 gives its records and their values.

/// A reference to nothing.
pub const UNDEFINED: u32 = u32::MAX;

/// The attributes in which APEX names a task and its parent.
pub const GUID: &str = "GUID";
pub const PARENT_GUID: &str = "Parent GUID";
/// Our attributes for what an enter and a leave cannot say.
pub const RESUMED: &str = "Weftline::resumed";
pub const UNFINISHED: &str = "Weftline::unfinished";
/// Our parameter whose values name instants.
pub const INSTANT: &str = "Weftline::instant";
/// Our properties of a location: its kind if it is no plain thread, and its first and last time.
pub const TRACK_KIND: &str = "Weftline::kind";
pub const TRACK_LIFE: &str = "Weftline::life";
/// Our property of a location that only holds the rank of a process which was left out.
pub const LEFT_OUT: &str = "Weftline::left_out";
/// Our property of an archive whose trace was not complete.
pub const INCOMPLETE: &str = "WEFTLINE::INCOMPLETE";
/// Score-P's attributes of a program's and a thread's beginning.
pub const PROCESS_ID: &str = "ProcessId";
pub const THREAD_ID: &str = "ThreadId";
/// How the anchor's creator begins in an archive that we wrote.
pub const CREATOR: &str = "Weftline";
/// The file of our supplement, among the locations' files.
pub const SUPPLEMENT: &str = "weftline.jsonl";

/// What holds a file together.
pub mod frame {
    pub const END_OF_CHUNK: u8 = 0;
    pub const END_OF_BUFFER: u8 = 1;
    pub const END_OF_FILE: u8 = 2;
    pub const CHUNK_HEADER: u8 = 3;
    pub const TIMESTAMP: u8 = 5;
    pub const ATTRIBUTE_LIST: u8 = 6;

    pub const BIG_ENDIAN: u8 = 0x23;
    pub const LITTLE_ENDIAN: u8 = 0x42;
    pub const MAGIC: &[u8] = b"OTF2\0";
    pub const HEADER_BYTES: usize = 18;
    pub const MIN_CHUNK: usize = 256 << 10;
    pub const MAX_CHUNK: usize = 16 << 20;

    pub const POSIX: u8 = 1;
    pub const SION: u8 = 2;
    pub const UNCOMPRESSED: u8 = 1;
}

pub mod event {
    macro_rules! events {
        ($($name:ident = $code:literal,)*) => {
            $(pub const $name: u8 = $code;)*

            /// What `otf2-print` calls a record.
            pub fn name(code: u8) -> &'static str {
                match code {
                    $($name => stringify!($name),)*
                    _ => "UNKNOWN",
                }
            }
        };
    }

    events! {
        BUFFER_FLUSH = 10, MEASUREMENT_ON_OFF = 11, ENTER = 12, LEAVE = 13, MPI_SEND = 14,
        MPI_ISEND = 15, MPI_ISEND_COMPLETE = 16, MPI_IRECV_REQUEST = 17, MPI_RECV = 18,
        MPI_IRECV = 19, MPI_REQUEST_TEST = 20, MPI_REQUEST_CANCELLED = 21,
        MPI_COLLECTIVE_BEGIN = 22, MPI_COLLECTIVE_END = 23, OMP_FORK = 24, OMP_JOIN = 25,
        OMP_ACQUIRE_LOCK = 26, OMP_RELEASE_LOCK = 27, OMP_TASK_CREATE = 28, OMP_TASK_SWITCH = 29,
        OMP_TASK_COMPLETE = 30, METRIC = 31, PARAMETER_STRING = 32, PARAMETER_INT64 = 33,
        PARAMETER_UINT64 = 34, RMA_WIN_CREATE = 35, RMA_WIN_DESTROY = 36, RMA_COLLECTIVE_BEGIN = 37,
        RMA_COLLECTIVE_END = 38, RMA_GROUP_SYNC = 39, RMA_REQUEST_LOCK = 40, RMA_ACQUIRE_LOCK = 41,
        RMA_TRY_LOCK = 42, RMA_RELEASE_LOCK = 43, RMA_SYNC = 44, RMA_WAIT_CHANGE = 45, RMA_PUT = 46,
        RMA_GET = 47, RMA_ATOMIC = 48, RMA_OP_COMPLETE_BLOCKING = 49,
        RMA_OP_COMPLETE_NON_BLOCKING = 50, RMA_OP_TEST = 51, RMA_OP_COMPLETE_REMOTE = 52,
        THREAD_FORK = 53, THREAD_JOIN = 54, THREAD_TEAM_BEGIN = 55, THREAD_TEAM_END = 56,
        THREAD_ACQUIRE_LOCK = 57, THREAD_RELEASE_LOCK = 58, THREAD_TASK_CREATE = 59,
        THREAD_TASK_SWITCH = 60, THREAD_TASK_COMPLETE = 61, THREAD_CREATE = 62, THREAD_BEGIN = 63,
        THREAD_WAIT = 64, THREAD_END = 65, CALLING_CONTEXT_ENTER = 66, CALLING_CONTEXT_LEAVE = 67,
        CALLING_CONTEXT_SAMPLE = 68, IO_CREATE_HANDLE = 69, IO_DESTROY_HANDLE = 70,
        IO_DUPLICATE_HANDLE = 71, IO_SEEK = 72, IO_CHANGE_STATUS_FLAGS = 73, IO_DELETE_FILE = 74,
        IO_OPERATION_BEGIN = 75, IO_OPERATION_TEST = 76, IO_OPERATION_ISSUED = 77,
        IO_OPERATION_COMPLETE = 78, IO_OPERATION_CANCELLED = 79, IO_ACQUIRE_LOCK = 80,
        IO_RELEASE_LOCK = 81, IO_TRY_LOCK = 82, PROGRAM_BEGIN = 83, PROGRAM_END = 84,
        NON_BLOCKING_COLLECTIVE_REQUEST = 85, NON_BLOCKING_COLLECTIVE_COMPLETE = 86,
        COMM_CREATE = 87, COMM_DESTROY = 88,
        MPI_PROBE = 89, MPI_MRECV = 90, MPI_IMRECV_REQUEST = 91, MPI_IMRECV = 92,
    }

    /// Whether a record is one number, with no length before it.
    #[inline(always)]
    pub const fn is_bare(code: u8) -> bool {
        matches!(
            code,
            ENTER
                | LEAVE
                | MPI_ISEND_COMPLETE
                | MPI_IRECV_REQUEST
                | MPI_REQUEST_TEST
                | MPI_REQUEST_CANCELLED
                | OMP_FORK
                | OMP_TASK_CREATE
                | OMP_TASK_SWITCH
                | OMP_TASK_COMPLETE
        )
    }
}

pub mod definition {
    pub const CLOCK_PROPERTIES: u8 = 5;
    pub const STRING: u8 = 10;
    pub const ATTRIBUTE: u8 = 11;
    pub const SYSTEM_TREE_NODE: u8 = 12;
    pub const LOCATION_GROUP: u8 = 13;
    pub const LOCATION: u8 = 14;
    pub const REGION: u8 = 15;
    pub const GROUP: u8 = 18;
    pub const METRIC_MEMBER: u8 = 19;
    pub const METRIC_CLASS: u8 = 20;
    pub const METRIC_INSTANCE: u8 = 21;
    pub const COMM: u8 = 22;
    pub const PARAMETER: u8 = 23;
    pub const RMA_WIN: u8 = 24;
    pub const LOCATION_PROPERTY: u8 = 29;
    pub const SOURCE_CODE_LOCATION: u8 = 33;
    pub const CALLING_CONTEXT: u8 = 34;
    pub const INTERRUPT_GENERATOR: u8 = 36;
    pub const IO_REGULAR_FILE: u8 = 38;
    pub const IO_DIRECTORY: u8 = 39;
    pub const IO_HANDLE: u8 = 40;
    pub const INTER_COMM: u8 = 43;

    /// In a location's own file.
    pub const MAPPING_TABLE: u8 = 5;
    pub const CLOCK_OFFSET: u8 = 6;
}

/// The types of values. From `STRING` on they refer to definitions, in the order of [`mapping`].
pub mod value {
    pub const UINT8: u8 = 1;
    pub const UINT16: u8 = 2;
    pub const UINT32: u8 = 3;
    pub const UINT64: u8 = 4;
    pub const INT8: u8 = 5;
    pub const INT16: u8 = 6;
    pub const INT32: u8 = 7;
    pub const INT64: u8 = 8;
    pub const FLOAT: u8 = 9;
    pub const DOUBLE: u8 = 10;
    pub const STRING: u8 = 11;
    pub const REGION: u8 = 14;
    pub const COMM: u8 = 17;
    pub const RMA_WIN: u8 = 19;
    pub const SOURCE_CODE_LOCATION: u8 = 20;
    pub const IO_FILE: u8 = 23;
    pub const IO_HANDLE: u8 = 24;
}

/// What a mapping table maps.
pub mod mapping {
    pub const STRING: u8 = 0;
    pub const ATTRIBUTE: u8 = 1;
    pub const REGION: u8 = 3;
    pub const METRIC: u8 = 5;
    pub const COMM: u8 = 6;
    pub const PARAMETER: u8 = 7;
    pub const RMA_WIN: u8 = 8;
    pub const CALLING_CONTEXT: u8 = 10;
    pub const INTERRUPT_GENERATOR: u8 = 11;
    pub const KINDS: usize = 15;
}

pub mod group {
    pub const COMM_LOCATIONS: u8 = 4;
    pub const COMM_GROUP: u8 = 5;
    pub const COMM_SELF: u8 = 6;
    /// The flag which says that events give ranks in the paradigm's `COMM_LOCATIONS`.
    pub const GLOBAL_MEMBERS: u32 = 1;

    /// The types before version 1.2, which every record still begins with.
    pub const OLD_MPI_GROUP: u8 = 4;
    pub const OLD_MPI_COMM_SELF: u8 = 5;
    pub const OLD_MPI_LOCATIONS: u8 = 6;
}

pub mod location {
    pub const CPU_THREAD: u8 = 1;
    pub const ACCELERATOR_STREAM: u8 = 2;
    pub const METRIC: u8 = 3;
    /// The types of groups of locations.
    pub const PROCESS: u8 = 1;
    pub const ACCELERATOR: u8 = 2;
}

pub mod paradigm {
    pub const USER: u8 = 1;
    pub const OPENMP: u8 = 3;
    pub const MPI: u8 = 4;
    pub const MEASUREMENT_SYSTEM: u8 = 6;
    pub const SHMEM: u8 = 13;
}

/// What a region is for.
pub mod role {
    pub const FUNCTION: u8 = 1;
    pub const WRAPPER: u8 = 2;
    pub const PARALLEL: u8 = 5;
    pub const CRITICAL: u8 = 12;
    pub const CRITICAL_SBLOCK: u8 = 13;
    pub const BARRIER: u8 = 15;
    pub const IMPLICIT_BARRIER: u8 = 16;
    pub const ORDERED: u8 = 18;
    pub const ORDERED_SBLOCK: u8 = 19;
    pub const TASK_CREATE: u8 = 21;
    pub const TASK_WAIT: u8 = 22;
    pub const COLL_ONE2ALL: u8 = 23;
    pub const COLL_ALL2ONE: u8 = 24;
    pub const COLL_ALL2ALL: u8 = 25;
    pub const COLL_OTHER: u8 = 26;
    pub const FILE_IO: u8 = 27;
    pub const POINT2POINT: u8 = 28;
    pub const RMA: u8 = 29;
    pub const DATA_TRANSFER: u8 = 30;
    pub const ARTIFICIAL: u8 = 31;
    pub const THREAD_CREATE: u8 = 32;
    pub const THREAD_WAIT: u8 = 33;
    pub const FILE_IO_METADATA: u8 = 38;
}

pub mod collective {
    pub const BARRIER: u8 = 0;
    /// On an inter-communicator, the root names itself so.
    pub const ROOT_SELF: u32 = u32::MAX - 1;

    /// The operations, by their codes, as MPI spells them.
    pub const NAMES: [&str; 18] = [
        "Barrier",
        "Bcast",
        "Gather",
        "Gatherv",
        "Scatter",
        "Scatterv",
        "Allgather",
        "Allgatherv",
        "Alltoall",
        "Alltoallv",
        "Alltoallw",
        "Allreduce",
        "Reduce",
        "Reduce_scatter",
        "Scan",
        "Exscan",
        "Reduce_scatter_block",
        "Create_handle",
    ];
}
