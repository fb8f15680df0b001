//! Where things run: host → process → track.

use std::collections::BTreeMap;

use crate::{Correction, HostId, ProcessId, Time, coded_enum, rows};

rows! {
    /// A machine, with a clock of its own.
    pub struct Host {
        /// Its host name.
        pub name: String,
        /// Turns the times that this host saw into the trace's times.
        pub correction: Correction,
        /// How that was found, if more than its wall clock was known.
        pub alignment: Option<Alignment>,
    }

    /// How a host's clock was lined up with the first host's.
    pub struct Alignment {
        /// Whether it was measured. Otherwise it was worked out from messages.
        pub measured: bool,
        /// How far its wall clock was ahead, at the start.
        pub offset_ns: i64,
        /// How much faster it ran, in parts a billion.
        pub drift_ppb: i64,
        /// The most that a time was moved beyond that, to put an effect after its cause.
        pub repair_ns: u64,
        /// How wrong its times can be, if its drift was steady. `None` if nothing bounds that.
        pub error_ns: Option<u64>,
    }

    /// An MPI rank, an X10 place, a Chapel locale, or any other process.
    pub struct Process {
        /// Where it ran.
        pub host: HostId,
        /// What users call it: its world rank, or for other processes a number after all ranks.
        pub number: u32,
        /// Which launch of MPI it belongs to, counted from 0. `None` for a process with no rank.
        pub world: Option<u32>,
        /// The program's name.
        pub name: String,
        /// The operating system's process id.
        pub pid: u32,
        /// False if it ended without closing its recording.
        pub complete: bool,
        /// Events that it could not record.
        pub dropped_events: u64,
        /// Its runtimes' known variables, such as `OMP_NUM_THREADS`, and its own metadata.
        pub settings: BTreeMap<String, String>,
    }

    /// One timeline, such as a thread's.
    pub struct Track {
        /// Its process. The tracks of a process are neighbours in the table.
        pub process: ProcessId,
        /// The thread's name, or empty.
        pub name: String,
        /// The operating system's thread id.
        pub tid: u32,
        /// What it stands for.
        pub kind: TrackKind,
        /// The name of the device whose stream it is, or empty.
        pub device: String,
        /// When it was first seen.
        pub start: Time,
        /// When it was last seen.
        pub end: Time,
        /// The most spans that were open at once.
        pub lanes: u32,
        /// Whether it ran a task, or was in a team that runs them.
        pub runs_tasks: bool,
        /// The processors that it could run on when last seen, as ranges with both ends.
        pub cpus: Vec<(u32, u32)>,
        /// The NUMA node that it was on then.
        pub numa_node: Option<u32>,
        /// What the system's scheduler counted for it, if that was recorded.
        pub processor_time: Option<ProcessorTime>,
    }

    /// A thread's use of processors from its start to its end. For the rest of that time it was
    /// blocked. In a process that was killed, the last moments are not counted.
    #[derive(Copy)]
    pub struct ProcessorTime {
        /// The time for which it ran.
        pub running_ns: u64,
        /// The time for which it was ready to run, but had no processor.
        pub ready_ns: u64,
        /// The time for which it had run, or been ready to, before it was first seen.
        pub earlier_ns: u64,
        /// How much of its running and ready time went to starting and stopping MPI.
        pub setup_ns: u64,
        /// How much of its running time went to reading and writing.
        pub io_ns: u64,
        /// For how long it slept within spans. That is their own time, and has no span.
        pub slept_ns: u64,
        /// For how long it had no processor while it was at work, if the kernel recorded its switches.
        pub preempted_ns: Option<u64>,
    }
}

coded_enum! {
    /// What a track stands for, and so what a stretch with no span means.
    TrackKind {
        /// A thread of the program, which works when it is in no span.
        #[default]
        Thread = 0, "thread";
        /// A thread that exists to run a runtime's tasks, and is idle when it is in no span.
        Worker = 1, "worker";
        /// No thread: a row for work that is bound to none.
        Async = 2, "async";
        /// A stream of a device, such as a GPU, which is idle when it is in no span.
        Stream = 3, "stream";
        /// A processor, whose spans repeat the time of the threads that ran on it.
        Cpu = 4, "cpu";
    }
}

impl TrackKind {
    /// Whether its time is a thread's.
    pub fn is_thread(self) -> bool {
        matches!(self, Self::Thread | Self::Worker)
    }

    /// Whether it is idle when it is in no span.
    pub fn idles(self) -> bool {
        matches!(self, Self::Worker | Self::Stream)
    }
}
