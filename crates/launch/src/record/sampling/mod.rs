//! Samples the recorded processes from a thread of the drainer, so that they get no signal and lend no
//! stack.
//!
//! ```text
//! notices ─▶ process ─▶ a ring for each busy thread ─▶ unwinding by `maps`, and `python` ─▶ stream ─▶ log
//! ```
//!
//! Each thread has an event of its own. Events that threads inherit would catch the shortest threads too,
//! but each new thread would pay for one on every processor.

mod maps;
mod process;
mod python;
mod rings;
mod stream;
mod thread;

use std::collections::hash_map::Entry;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use weftline_preload::stacks::Walker;
use weftline_spool::buffer::CONTROL_FILE;
use weftline_spool::clock::Clock;
use weftline_spool::drain::{Drainer, MappedControl};
use weftline_spool::frame::Piece;
use weftline_spool::perf;

use self::maps::Binaries;
use self::process::Process;
use self::rings::Rings;

/// How often new processes and threads are looked for,
const STEADY_TICK: Duration = Duration::from_millis(25);
/// or this often
const QUICK_TICK: Duration = Duration::from_millis(4);
/// for so long after one was found.
const ALERT: Duration = Duration::from_millis(100);
/// How often samples go to the log.
const SAVING_PERIOD: Duration = Duration::from_secs(1);

/// Whether perf events are allowed. A child tries, since a filter of system calls may kill whoever does.
pub fn is_allowed() -> bool {
    let mut status = -1;
    // SAFETY: the child makes only system calls, and `status` is writable.
    unsafe {
        match libc::fork() {
            0 => {
                libc::prctl(libc::PR_SET_DUMPABLE, 0, 0, 0, 0);
                libc::_exit((!perf::is_allowed()).into())
            }
            child => child > 0 && libc::waitpid(child, &mut status, 0) == child && status == 0,
        }
    }
}

/// The drainer's end of the sampler.
pub struct Sampler {
    pieces: mpsc::Receiver<(Piece, Vec<u8>)>,
    /// Its closing stops the thread.
    stop: io::PipeWriter,
    has_begun: Arc<AtomicBool>,
}

impl Sampler {
    /// `None` if no thread can be started.
    pub fn start(buffers: &Path) -> Option<Self> {
        super::counters::allow_many_descriptors();
        let (control, (stopped, stop)) = (MappedControl::open(buffers).ok()?, io::pipe().ok()?);
        let ((sink, pieces), has_begun) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let (flag, mark) =
            (Arc::clone(&has_begun), Path::new(buffers.file_name()?).join(CONTROL_FILE));
        let work = move || {
            // A machine's first event takes the kernel tens of milliseconds, and later ones do not while it is open.
            let _first = perf::CPU_CLOCK.open_sampling(1).ok()?;
            flag.store(true, Release);
            let (rings, binaries, walker) =
                (Rings::new(stopped).ok()?, Binaries::default(), Walker::new());
            sample(&control, Tools { clock: control.clock(), rings, binaries, walker, mark, sink });
            Some(())
        };
        std::thread::Builder::new().spawn(work).ok()?;
        Some(Self { pieces, stop, has_begun })
    }

    /// Saves the samples that are ready.
    pub fn save(&self, drainer: &mut Drainer) {
        self.pieces.try_iter().for_each(|(piece, bytes)| drainer.save_samples(piece, &bytes));
    }

    /// Saves the rest.
    pub fn finish(self, drainer: &mut Drainer) {
        drop(self.stop);
        if self.has_begun.load(Acquire) {
            self.pieces.iter().for_each(|(piece, bytes)| drainer.save_samples(piece, &bytes));
        }
    }
}

/// What all processes' sampling shares.
struct Tools {
    clock: Clock,
    rings: Rings,
    binaries: Binaries,
    walker: Box<Walker>,
    /// How the path of a file ends that only the recorded processes map.
    mark: PathBuf,
    sink: mpsc::Sender<(Piece, Vec<u8>)>,
}

fn sample(control: &MappedControl, mut tools: Tools) {
    ask_for_short_slices();
    let mut processes = FxHashMap::<u32, Process>::default();
    let [mut next_tick, mut alerted, mut saved] = [Instant::now(); 3];
    while let Some(due) = tools.rings.wait(next_tick.saturating_duration_since(Instant::now())) {
        for notice in control.notices.take() {
            let entry = processes.entry(notice.pid);
            if matches!(entry, Entry::Vacant(_)) {
                alerted = Instant::now();
            }
            entry.or_insert_with(|| Process::new(notice.pid)).heed(notice, &mut tools);
        }
        for [pid, tid] in due {
            processes.get_mut(&pid).into_iter().for_each(|it| it.drain(tid, &mut tools));
        }
        let now = Instant::now();
        if now < next_tick {
            continue;
        }
        let saves = now - saved >= SAVING_PERIOD;
        let opened = tools.rings.newcomers;
        processes.retain(|_, process| {
            let lives = process.look(&mut tools);
            if saves || !lives {
                process.save(&mut tools);
            }
            lives
        });
        saved = if saves { now } else { saved };
        alerted = if tools.rings.newcomers > opened { now } else { alerted };
        let tick = if now - alerted < ALERT { QUICK_TICK } else { STEADY_TICK };
        // Very many processes make a tick long.
        next_tick = Instant::now() + tick.max(Duration::from_micros(50) * processes.len() as u32);
    }
    processes.values_mut().for_each(|process| process.save(&mut tools));
}

/// Since Linux 6.12, a thread that wakes on a busy processor runs at once only if its slice is shorter.
fn ask_for_short_slices() {
    // SAFETY: all-zero is a valid `sched_attr`, and it is as long as the calls are told.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(
            libc::SYS_sched_getattr,
            0,
            &raw mut attributes,
            size_of_val(&attributes),
            0,
        ) == 0
        {
            attributes.sched_runtime = 100_000;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}
