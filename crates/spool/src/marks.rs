//! The numbers that tell a process's streams apart, and the flags that it may carry.

/// The stream that holds a process's definitions. Threads' streams count from 1.
pub const DEFINITIONS: u32 = 0;
/// The stream in which the drainer keeps what it measures of a process. Threads' come before it.
pub const GAUGES: u32 = 1 << 30;
/// Added to the kernel's id of a thread, this gives the stream of the samples that the drainer takes of it.
/// A piece of that has the time of the stream's own start.
pub const SAMPLES: u32 = GAUGES + (1 << 29);
/// Added to a thread's stream, this gives the stream of its running statistics.
pub const ACCUMULATORS: u32 = 1 << 31;

/// A process that has run for so many nanoseconds has done real work.
pub const REAL_WORK_NS: u64 = 100_000_000;

/// What may be known of a process, as bits.
pub mod flags {
    /// It exited in order, or was replaced by `exec`.
    pub const CLOSED: u32 = 1;
    /// It called `MPI_Abort`.
    pub const ABORTED: u32 = 2;
    /// An MPI launcher started it.
    pub const LAUNCHED: u32 = 4;
    /// Its MPI calls reached the adapter.
    pub const MPI_SEEN: u32 = 8;
    /// It created a task, or gave one another type, or ran one.
    pub const TASKS: u32 = 16;
    /// It recorded what any shell or launcher would, such as a new thread.
    pub const INCIDENTAL: u32 = 32;
    /// It recorded anything else.
    pub const USED: u32 = 64;
    /// It kept only running statistics.
    pub const PROFILE: u32 = 128;
    /// It is a forked child that has not called `exec`.
    pub const FORKED: u32 = 1 << 20;
    /// A record that is no event, such as a name, found no room.
    pub const LOST_RECORDS: u32 = 1 << 10;
    /// Threads of an OpenMP runtime that was not recorded ran in it.
    pub const UNSEEN_OPENMP: u32 = 1 << 11;
    /// Its recording was off for a time.
    pub const PAUSED: u32 = 1 << 12;
    /// Its threads spun in `pthread_spin_lock`.
    pub const SPIN_LOCKS: u32 = 1 << 24;
    /// A thread took OpenMP's lock for `atomic` all the time.
    pub const LOCKED_ATOMICS: u32 = 1 << 25;
    /// It is a Go program, which exits by a system call of its own.
    pub const EXITS_UNSEEN: u32 = 1 << 26;
    /// It has run for [`REAL_WORK_NS`](super::REAL_WORK_NS).
    pub const WORKED: u32 = 1 << 27;
    /// Its locks, I/O and other waits in the C library are recorded.
    pub const WAITS: u32 = 1 << 28;
    /// CUPTI has begun to hold its GPUs' work.
    pub const DEVICES_BEGUN: u32 = 1 << 29;
    /// It has handed all of that over.
    pub const DEVICES_FLUSHED: u32 = 1 << 30;
    /// A panic in our code stopped its recording.
    pub const PANICKED: u32 = 1 << 15;
}
