//! Moves records from a host's buffers to its log, with plain writes.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, IoSlice, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::{Duration, Instant};

use crate::buffer::{ACCUMULATORS, DEFINITIONS, GAUGES, Header, flags};
use crate::clock::Clock;
use crate::frame::{self, Host, Note, OutOfSight, Piece, Status, Time, Unbuffered, framed};
use crate::gauges::Gauges;
pub use crate::mapped::MappedControl;
use crate::mapped::{MappedBuffer, buffer_paths, made_folders};
use crate::marks::REAL_WORK_NS;
use crate::reclaim::Reclaimer;
use crate::record::{ProcessorTime, Ticks};
use crate::wire::{Encode, count_events};
use crate::{process, schedstat};

/// How long the drainer sleeps when nobody wakes it. The end of a killed process is dated this
/// closely.
const NAP: Duration = Duration::from_millis(100);
/// How often half-full chunks and the clocks are saved.
const FLUSH_PERIOD: Duration = Duration::from_secs(1);
/// How long the header of a process that vanished is kept, for the program that may have
/// replaced it by `exec` to close it.
const EXEC_GRACE: Duration = Duration::from_secs(5);
/// How many times as long as it takes to read all threads' processor times passes between two readings.
const READING_REST: u32 = 200;

const UNREADABLE: Note = Note {
    incomplete: true,
    text: b"Some buffers were deleted during the run, or could not be mapped. Their events are missing, \
        and are not counted.",
};

/// Begins a drainer's log.
pub fn begin_log(log: &Path, host: &str, buffers: &Path) -> io::Result<()> {
    let clock = MappedControl::open(buffers)?.clock();
    let buffers = buffers.as_os_str().as_bytes();
    let mut identity = DefaultHasher::new();
    let machine = ["/proc/sys/kernel/random/boot_id", "/proc/self/timens_offsets"];
    (machine.map(|file| fs::read(file).ok()), clock == Clock::Cycles).hash(&mut identity);
    let (version, name) = (crate::VERSION, host.as_bytes());
    frame::append(log, &Host { version, name, clock: identity.finish(), buffers })?;
    frame::append(log, &Time::from(clock.reading()))
}

/// Removes a host's first folder of buffers, and its spare ones.
pub fn remove_buffers(folder: &Path) -> io::Result<()> {
    if let Ok(control) = MappedControl::open(folder) {
        for spare in &made_folders(folder, &control)[1..] {
            // The program may have removed it.
            let _ = fs::remove_dir_all(spare);
        }
    }
    fs::remove_dir_all(folder)
}

fn open_log(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).append(true).open(path)
}

/// The one reader of a host's buffers.
pub struct Drainer {
    folder: PathBuf,
    control: Arc<MappedControl>,
    log: Log,
    /// The saved sentence for each kind of gap.
    gaps: HashMap<u32, String>,
    /// Whether any process has used a runtime or the API, or has run for long.
    has_work: bool,
    processes: HashMap<PathBuf, Watched>,
    rings_seen: u32,
    began: Instant,
    flushed: Option<Instant>,
    /// How long after `began` the clocks are next saved.
    next_reading: Duration,
    /// When the threads' processor times are next read.
    next_times: Instant,
}

struct Watched {
    buffer: MappedBuffer,
    /// The last status that reached the log.
    status: Vec<u8>,
    gone: Option<(Instant, Ticks)>,
    gauges: Gauges,
    reclaimer: Reclaimer,
    /// For each stream, where the last postscript that reached the log stands, and its checksum.
    postscripts: HashMap<u32, (u64, u32)>,
}

impl Drainer {
    /// Drains `folder` into a `log` that [`begin_log`] began. Events that would take the log past
    /// `max_bytes` are counted and discarded, as they are on a full disk.
    pub fn new(folder: &Path, log: &Path, max_bytes: u64) -> io::Result<Self> {
        let file = open_log(log)?;
        Ok(Self {
            folder: folder.to_owned(),
            control: MappedControl::open(folder)?.into(),
            gaps: HashMap::new(),
            has_work: false,
            log: Log { length: file.metadata()?.len(), file, max_bytes, stopped: None },
            processes: HashMap::new(),
            rings_seen: 0,
            began: Instant::now(),
            flushed: None,
            next_reading: Duration::ZERO,
            next_times: Instant::now() + NAP,
        })
    }

    /// Sleeps until there may be work, or [`MappedControl`]'s `wake` rings for another reason,
    /// and no longer than `limit`.
    pub fn nap(&mut self, limit: Duration) {
        self.control.wake.wait(self.rings_seen, NAP.min(limit));
        self.rings_seen = self.control.wake.count();
    }

    /// What the host's processes share.
    pub fn control(&self) -> Arc<MappedControl> {
        Arc::clone(&self.control)
    }

    /// Whether more has been recorded than a shell that starts other programs.
    pub fn has_work(&self) -> bool {
        self.has_work
    }

    /// The log, whatever has become of its name.
    pub fn log(&self) -> &File {
        &self.log.file
    }

    /// Goes on in a copy of the log, at a path that is free or holds an empty file.
    pub fn copy_log_to(&mut self, path: &Path) -> io::Result<()> {
        self.log.file.rewind()?;
        let copied = io::copy(&mut self.log.file, &mut File::create(path)?);
        self.log.file =
            copied.and_then(|_| open_log(path)).inspect_err(|_| _ = fs::remove_file(path))?;
        Ok(())
    }

    /// The length of the log.
    pub fn saved_bytes(&self) -> u64 {
        self.log.length
    }

    /// The recorded processes that still ran at the last pass.
    pub fn live(&self) -> impl Iterator<Item = &Header> {
        let live = self.processes.values().filter(|process| process.gone.is_none());
        live.map(|process| process.buffer.header())
    }

    /// Records the current values of a [live](Drainer::live) process's counters, each as its name,
    /// its unit and its value.
    pub fn gauge<'a>(
        &mut self,
        pid: u32,
        values: impl IntoIterator<Item = (&'a str, &'a str, f64)>,
    ) {
        let time = (self.control.profile.load(Relaxed) == 0).then(|| self.control.clock().now());
        let wanted =
            |process: &&mut Watched| process.gone.is_none() && process.buffer.status().pid == pid;
        if let Some(process) = self.processes.values_mut().find(wanted) {
            for (name, unit, value) in values {
                process.gauges.add(name, unit, time, value);
            }
        }
    }

    /// Saves a piece of a stream of [`SAMPLES`](crate::marks::SAMPLES). If there is no room, the log says so.
    pub fn save_samples(&mut self, piece: Piece, bytes: &[u8]) {
        self.log.piece(piece, bytes);
    }

    /// Saves what is due. Returns how many recorded processes still run.
    pub fn drain(&mut self) -> usize {
        self.read_processor_times();
        self.save_gaps();
        self.pass(self.flushed.is_none_or(|time| time.elapsed() >= FLUSH_PERIOD))
    }

    /// A process that is killed cannot say for how long its threads ran.
    fn read_processor_times(&mut self) {
        let (began, clock) = (Instant::now(), self.control.clock());
        if began < self.next_times {
            return;
        }
        for watched in self.processes.values_mut().filter(|process| process.gone.is_none()) {
            let header = watched.buffer.header();
            let (pid, started) = (header.pid.load(Relaxed), header.started.load(Relaxed));
            if process::Status::of(pid).is_some_and(|it| it.started == started && !it.ended) {
                let times = &mut watched.gauges.processor_times;
                times.clear();
                schedstat::each_thread(pid, |tid| {
                    let read = |schedstat::Counts { running, ready, .. }| ProcessorTime {
                        time: clock.now(),
                        tid,
                        running,
                        ready,
                    };
                    times.extend(schedstat::of(pid, tid).map(read));
                });
                if times.iter().map(|it| it.running).sum::<u64>() >= REAL_WORK_NS {
                    header.flags.fetch_or(flags::WORKED, Relaxed);
                }
            }
        }
        self.next_times = began + NAP.max(READING_REST * began.elapsed());
    }

    /// Saves all that is committed. Returns whether the log now says all that the buffers do, so
    /// that their folder can go.
    pub fn finish(&mut self) -> bool {
        self.control.closed.store(1, Release);
        if self.pass(true) > 0 {
            let text = b"Some processes outlived the command. Their later events are missing.";
            self.log.record(&Note { incomplete: true, text });
        }
        if made_folders(&self.folder, &self.control).iter().skip(1).any(|spare| !spare.exists()) {
            self.log.record(&UNREADABLE);
        }
        let mut whole =
            self.log.record(&Unbuffered { dropped: self.control.dropped.load(Relaxed) });
        for reason in self.log.stopped.take().into_iter().chain(self.control.panic.sentence()) {
            whole &= self.log.record(&Note { incomplete: true, text: reason.as_bytes() });
        }
        whole &= self.save_gaps();
        whole && self.processes.values_mut().all(|process| process.save_status(&mut self.log))
    }

    /// Returns whether the log names every program that ran out of sight.
    fn save_gaps(&mut self) -> bool {
        self.control.gaps.sentences().all(|(gap, text)| {
            let (kind, is_loss) = (gap as u32, gap.is_loss());
            let is_saved = self.gaps.get(&kind) == Some(&text)
                || self.log.record(&OutOfSight { kind, is_loss, text: text.as_bytes() });
            self.gaps.extend(is_saved.then_some((kind, text)));
            is_saved
        })
    }

    fn pass(&mut self, flush: bool) -> usize {
        for path in buffer_paths(&self.folder, &self.control) {
            if !self.processes.contains_key(&path)
                && let Some(buffer) =
                    MappedBuffer::open(&path, &self.control.spares.folders(&self.folder))
            {
                self.processes.insert(
                    path,
                    Watched {
                        buffer,
                        status: Vec::new(),
                        gone: None,
                        gauges: Gauges::default(),
                        reclaimer: Reclaimer::default(),
                        postscripts: HashMap::new(),
                    },
                );
            }
        }
        let clock = self.control.clock();
        let (mut live, closed) = (0, self.control.closed.load(Relaxed) != 0);
        self.processes.retain(|path, process| {
            if process.gone.is_none() {
                let is_live = process.buffer.is_live();
                live += usize::from(is_live);
                process.save_chunks(&mut self.log, flush || !is_live, closed || !is_live);
                if is_live {
                    process.reclaimer.reclaim(&process.buffer);
                }
                if !is_live {
                    process.gone = Some((Instant::now(), clock.now()));
                    let Status { pid, flags: known, .. } = process.buffer.status();
                    let is_rank = known & flags::FORKED == 0
                        && known & (flags::LAUNCHED | flags::MPI_SEEN) != 0;
                    if self.control.take_terminated(pid) && !is_rank {
                        process.buffer.header().flags.fetch_or(flags::CLOSED, Relaxed);
                    }
                    process.buffer.remove_chunks(&self.control);
                }
            }
            let saved = process.save_status(&mut self.log);
            let known = process.buffer.status().flags;
            self.has_work |= known & (flags::USED | flags::WORKED) != 0;
            let closed = known & flags::CLOSED != 0;
            let over = process.gone.is_some_and(|(at, _)| closed || at.elapsed() > EXEC_GRACE);
            !(saved && over && fs::remove_file(path).is_ok())
        });
        if flush {
            if closed || self.began.elapsed() >= self.next_reading {
                self.log.record(&Time::from(clock.reading()));
                // Statistics need only the mean rate, and a run of days should not grow its log.
                if self.control.profile.load(Relaxed) != 0 {
                    self.next_reading = 2 * self.began.elapsed();
                }
            }
            self.flushed = Some(Instant::now());
        }
        live
    }
}

impl Watched {
    /// Accumulators change in place, and so wait for the `last` time.
    fn save_chunks(&mut self, log: &mut Log, flush: bool, last: bool) {
        if self.status.is_empty() {
            self.save_status(log);
        }
        if !self.buffer.grow() && last {
            log.record(&UNREADABLE);
        }
        let header = self.buffer.header();
        self.reclaimer.observe(header);
        let mut freed = false;
        for unsaved in self.buffer.unsaved() {
            let due = match unsaved.piece.stream {
                DEFINITIONS => true,
                ACCUMULATORS.. => last,
                _ => flush,
            };
            if !(due || unsaved.stretch.sealed) {
                continue;
            }
            if !unsaved.bytes.is_empty() && !log.piece(unsaved.piece, unsaved.bytes) {
                header.discarded.fetch_add(count_events(unsaved.bytes), Relaxed);
            }
            // Only a thread that has stood still is worth it, and once.
            if unsaved.bytes.is_empty() || last {
                let Piece { stream, position, length, .. } = unsaved.piece;
                let end = position.wrapping_add(length.into());
                unsaved.with_postscript(|postscript| {
                    let now = (end, crc32fast::hash(postscript.bytes));
                    let saved = self.postscripts.insert(stream, now).filter(|it| it.0 == end);
                    if saved.map_or(!postscript.bytes.is_empty(), |saved| saved != now) {
                        log.record(postscript);
                    }
                });
            }
            unsaved.chunk.mark_saved(&unsaved.stretch);
            if unsaved.stretch.sealed {
                Reclaimer::free(&self.buffer, &unsaved);
                // Threads that drop events learn at once that the drainer is back.
                if !std::mem::replace(&mut freed, true) {
                    header.freed.ring();
                }
            }
        }
        if freed {
            header.freed.ring();
        }
        if flush
            && let (position, bytes) = self.gauges.take(last)
            && !bytes.is_empty()
        {
            let Status { pid, start, .. } = self.buffer.status();
            let (stream, length) = (GAUGES, bytes.len() as u32);
            let piece =
                Piece { pid, start, stream, position, opens_chunk: true, length, checksum: 0 };
            if !log.piece(piece, &bytes) {
                header.discarded.fetch_add(count_events(&bytes), Relaxed);
            }
        }
    }

    /// Returns whether the log has the current status.
    fn save_status(&mut self, log: &mut Log) -> bool {
        let mut status = self.buffer.status();
        if let (0, Some((_, end))) = (status.end, self.gone) {
            status = Status { end, ..status };
        }
        let frame = framed(&status);
        let saved = frame == self.status || log.write(&frame, &[]);
        if saved {
            self.status = frame;
        }
        saved
    }
}

struct Log {
    file: File,
    length: u64,
    max_bytes: u64,
    /// Why no more events are saved. Stopping for good keeps what is saved free of holes.
    stopped: Option<String>,
}

impl Log {
    fn record(&mut self, record: &impl Encode) -> bool {
        self.write(&framed(record), &[])
    }

    fn piece(&mut self, piece: Piece, bytes: &[u8]) -> bool {
        if piece.stream != DEFINITIONS && piece.stream < ACCUMULATORS {
            if self.stopped.is_none() && self.length + bytes.len() as u64 > self.max_bytes {
                let limit = self.max_bytes;
                self.stopped = Some(format!("Recording stopped at --max-size, {limit} bytes."));
            }
            if self.stopped.is_some() {
                return false;
            }
        }
        self.write(&framed(&Piece { checksum: crc32fast::hash(bytes), ..piece }), bytes)
    }

    /// Writes all or nothing.
    fn write(&mut self, frame: &[u8], bytes: &[u8]) -> bool {
        let mut slices = &mut [IoSlice::new(frame), IoSlice::new(bytes)][..];
        while !slices.is_empty() {
            match self.file.write_vectored(slices) {
                Ok(written) => IoSlice::advance_slices(&mut slices, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.stopped.get_or_insert_with(|| {
                        format!(
                            "Recording stopped because the spool could not be written: {error}. \
                             Choose a folder with more room with --spool."
                        )
                    });
                    // If even this fails, the reader stops at the torn frame and says so.
                    let _ = self.file.set_len(self.length);
                    return false;
                }
            }
        }
        self.length += (frame.len() + bytes.len()) as u64;
        true
    }
}
