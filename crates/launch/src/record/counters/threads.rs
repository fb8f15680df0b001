//! Counts that `/proc` keeps for each thread, summed over a process's life.

use std::collections::HashMap;
use std::io::Read;

use procfs::process::{Io, Process, Status, Task};
use procfs::{FromRead, ProcResult};

/// Follows counts from sample to sample, while threads come and go.
pub struct Sums<const N: usize> {
    /// The last counts of the threads that then ran.
    threads: HashMap<i32, [u64; N]>,
}

impl<const N: usize> Sums<N> {
    pub fn new() -> Self {
        Self { threads: HashMap::new() }
    }

    /// What the living threads have added since the last call. `None` if none can be read.
    pub fn advance(
        &mut self,
        tasks: &[Task],
        read: impl Fn(&Task) -> Option<[u64; N]>,
    ) -> Option<[u64; N]> {
        let now: HashMap<_, _> =
            tasks.iter().filter_map(|task| Some((task.tid, read(task)?))).collect();
        (!now.is_empty()).then_some(())?;
        let added = |index: usize| {
            let before = |tid| self.threads.get(tid).map_or(0, |counts| counts[index]);
            now.iter().map(|(tid, counts)| counts[index].saturating_sub(before(tid))).sum()
        };
        let added = std::array::from_fn(added);
        self.threads = now;
        Some(added)
    }
}

pub fn tasks(process: &Process) -> Vec<Task> {
    process.tasks().into_iter().flatten().flatten().collect()
}

/// A thread's name may be cut within a character, which `Task::status` refuses.
pub fn status(task: &Task) -> Option<Status> {
    struct Lenient(Status);
    impl FromRead for Lenient {
        fn from_read<R: Read>(mut file: R) -> ProcResult<Self> {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Status::from_read(String::from_utf8_lossy(&bytes).as_bytes()).map(Self)
        }
    }
    task.read("status").ok().map(|Lenient(status)| status)
}

/// Voluntary and involuntary context switches.
pub fn switches(task: &Task) -> Option<[u64; 2]> {
    let status = status(task)?;
    Some([status.voluntary_ctxt_switches?, status.nonvoluntary_ctxt_switches?])
}

/// Bytes read and written by any means, and then those that reached storage.
pub fn bytes(io: Io) -> [u64; 4] {
    [io.rchar, io.wchar, io.read_bytes, io.write_bytes]
}
