//! Reads a spool, with whatever its buffers still hold. Nothing is changed, so this works after
//! a crash, on a full disk, and while the program runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::clock::Reading;
use crate::frame::{LOG_EXTENSION, Piece, Postscript, Record, Status};
use crate::marks::{ACCUMULATORS, DEFINITIONS, GAUGES, SAMPLES, flags};
use crate::record::{MAX_TEXT, Ticks};
use crate::stream::{Storage, Stream, read_at};

/// No frame, and no piece, is longer.
const MAX_FRAME: usize = 4 << 20;

/// An index of a spool. The records stay on disk.
#[derive(Default)]
pub struct Spool {
    /// The recorded command.
    pub command: Vec<String>,
    /// How long it took, if `run` saw it end.
    pub command_ns: Option<u64>,
    /// The batch job's id.
    pub job: Option<String>,
    /// Sentences for the user.
    pub notes: Vec<String>,
    /// Whether a note says that something is missing.
    pub incomplete: bool,
    /// Whether a program ran out of the recorder's sight.
    pub has_gaps: bool,
    /// Whether the reader knows that the run is still going.
    pub is_running: bool,
    /// The hosts, by the names of their logs.
    pub hosts: Vec<Host>,
}

/// What one host recorded.
#[derive(Default)]
pub struct Host {
    /// Its name.
    pub name: String,
    /// A log for each drainer that it has had. Containers have a drainer each.
    pub logs: Vec<Log>,
    /// Its clocks, in order.
    pub readings: Vec<Reading>,
    /// Its processes, by (start, process id).
    pub processes: BTreeMap<(Ticks, u32), Process>,
    /// The samples that its drainers took, by process id, thread id and the stream's start.
    pub samples: BTreeMap<(u32, u32, Ticks), Stream>,
    /// Events of processes that had no buffer.
    pub dropped: u64,
}

/// What one drainer wrote.
#[derive(Default)]
pub struct Log {
    /// Its file.
    pub path: PathBuf,
    /// How much of that is whole frames.
    pub length: u64,
    /// The folder of its buffers, which is gone after an orderly end.
    pub buffers: PathBuf,
    /// Whether the drainer finished.
    pub has_ended: bool,
    /// What it says of each kind of program that ran out of sight.
    gaps: BTreeMap<u32, String>,
}

/// What one process recorded.
#[derive(Default)]
pub struct Process {
    /// The program's name.
    pub name: String,
    /// When it ended, or 0 if nobody saw it.
    pub end: Ticks,
    /// A set of [`flags`].
    pub flags: u32,
    /// Events that it had no room for.
    pub dropped: u64,
    /// Events that the drainer had no room for.
    pub discarded: u64,
    /// Its definitions and its threads.
    pub streams: BTreeMap<u32, Stream>,
    /// For each thread, the latest postscript and where it stands.
    postscripts: BTreeMap<u32, (u64, Vec<u8>)>,
}

impl Process {
    /// Its threads' streams, each with its number.
    pub fn threads(&self) -> impl Iterator<Item = (&u32, &Stream)> {
        self.streams.range(DEFINITIONS + 1..GAUGES)
    }

    /// The records that follow a thread's last.
    pub fn postscript(&self, stream: u32) -> &[u8] {
        let end = self.streams.get(&stream).map(Stream::end);
        self.postscripts.get(&stream).filter(|it| Some(it.0) == end).map_or(&[], |it| &it.1)
    }

    /// Whether it recorded only what any shell or launcher would.
    pub fn is_bystander(&self) -> bool {
        self.flags & (flags::INCIDENTAL | flags::USED) == flags::INCIDENTAL
    }

    /// Whether it is a program that starts ranks.
    fn is_launcher(&self) -> bool {
        const NAMES: [&str; 13] = [
            "mpiexec",
            "mpirun",
            "orte",
            "prte",
            "prun",
            "hydra_",
            "srun",
            "slurmstepd",
            "flux",
            "aprun",
            "jsrun",
            "palsd",
            "torchrun",
        ];
        // On another host or in a container, `weftline join` stands between the launcher and its rank.
        self.name == "weftline" || NAMES.iter().any(|start| self.name.starts_with(start))
    }

    /// Its definitions stay, for the warnings among them.
    fn leave_out(&mut self) {
        self.streams.retain(|&id, _| id == DEFINITIONS);
        (self.dropped, self.discarded) = (0, 0);
    }

    /// Whether it was left out as a bystander, and only its warnings are of interest.
    pub fn is_left_out(&self) -> bool {
        self.is_bystander() && self.threads().next().is_none()
    }
}

impl Spool {
    /// Indexes the logs in `folder`.
    pub fn open(folder: &Path) -> io::Result<Self> {
        Self::open_all(&[folder])
    }

    /// The same for the parts of a spool that several hosts kept. Of a log's copies, the longest counts.
    pub fn open_all(folders: &[impl AsRef<Path>]) -> io::Result<Self> {
        let lists: Vec<_> =
            folders.iter().map(|folder| logs_in(folder.as_ref())).collect::<Result<_, _>>()?;
        let mut logs = lists.concat();
        let length = |log: &Path| log.metadata().map_or(0, |metadata| metadata.len());
        logs.sort_by_cached_key(|log| (log.file_name().map(OsStr::to_owned), Reverse(length(log))));
        logs.dedup_by(|a, b| a.file_name() == b.file_name());
        let mut spool = Self::default();
        let mut numbers = BTreeMap::new();
        for log in logs {
            spool.read_log(&log, &mut numbers)?;
        }
        spool.hosts.retain(|host| !host.readings.is_empty());
        let has_mark = |name| folders.iter().any(|folder| folder.as_ref().join(name).exists());
        // Any rank that was recorded tells how many are missing.
        if has_mark(crate::REMOTE_MARK) && spool.hosts.len() <= 1 && !spool.has_ranks() {
            spool.incomplete = true;
            spool.notes.push(
                "Open MPI used other hosts, and no rank was recorded. Put Weftline inside the \
                 launcher: mpiexec weftline run -- PROGRAM."
                    .to_owned(),
            );
        }
        if has_mark(crate::UNREACHED_MARK) {
            spool.incomplete = true;
            spool.notes.push(
                "Some processes were not recorded, since they could not reach the buffers. For a \
                 container, share /dev/shm with it, or start `weftline run` inside it."
                    .to_owned(),
            );
        }
        spool.leave_out_bystanders();
        spool.hosts.iter_mut().for_each(Host::leave_out_wrappers);
        let processes = spool.hosts.iter_mut().flat_map(|host| host.processes.values_mut());
        for stream in processes.flat_map(|process| process.streams.values_mut()) {
            stream.sort();
        }
        Ok(spool)
    }

    fn has_ranks(&self) -> bool {
        let mut all = self.hosts.iter().flat_map(|host| host.processes.values());
        all.any(|process| process.flags & (flags::LAUNCHED | flags::MPI_SEEN) != 0)
    }

    /// Beside programs that use a runtime or the API, others are of interest only if they did real work.
    /// Launchers are of none beside any program.
    fn leave_out_bystanders(&mut self) {
        let all = || self.hosts.iter().flat_map(|host| host.processes.values());
        let recorded = || all().filter(|process| process.threads().next().is_some());
        let others = recorded().any(|process| !process.is_bystander());
        let programs = recorded().any(|process| !process.is_launcher());
        // `run` says if the command was killed, unless it was killed too.
        let is_watched = self.command_ns.is_some() || self.is_running;
        let all = self.hosts.iter_mut().flat_map(|host| host.processes.values_mut());
        for process in all.filter(|process| process.is_bystander()) {
            if (others && process.flags & flags::WORKED == 0) || (programs && process.is_launcher())
            {
                process.leave_out();
            } else if is_watched
                && (process.threads().count() == 1 || process.flags & flags::EXITS_UNSEEN != 0)
            {
                // It had nothing to close, and shells end with `_exit`.
                process.flags |= flags::CLOSED;
            }
        }
    }

    /// About how many bytes of records it holds.
    pub fn size(&self) -> u64 {
        let processes = self.hosts.iter().flat_map(|host| host.processes.values());
        processes.flat_map(|process| process.streams.values()).map(Stream::size).sum()
    }

    /// `numbers` has the index of each host so far, by its name and its clock.
    fn read_log(
        &mut self,
        path: &Path,
        numbers: &mut BTreeMap<(String, u64), usize>,
    ) -> io::Result<()> {
        let (file, mut first) = (Arc::new(File::open(path)?), Vec::new());
        let first = read_frame(&file, 0, file.metadata()?.len(), &mut first)?;
        let number = match first.and_then(Record::parse) {
            Some(Record::Host(opening)) => {
                *numbers.entry((text(opening.name), opening.clock)).or_insert(self.hosts.len())
            }
            _ => self.hosts.len(),
        };
        self.hosts.resize_with(self.hosts.len().max(number + 1), Host::default);
        let mut host = std::mem::take(&mut self.hosts[number]);
        let mut log = Log { path: path.to_owned(), ..Log::default() };
        let mut offset = self.read_frames(&file, 0, &mut host, &mut log)?;
        if host.read_buffers(&log.buffers) {
            // A drainer may have moved records from the buffers to the log meanwhile.
            offset = self.read_frames(&file, offset, &mut host, &mut log)?;
        } else if offset < file.metadata()?.len() {
            let name = path.file_name().unwrap_or_default().display();
            self.notes
                .push(format!("The spool's {name} is cut short or damaged at byte {offset}."));
            self.incomplete = true;
        }
        self.notes.extend(log.gaps.values().cloned());
        host.readings.sort();
        host.logs.push(Log { length: offset, ..log });
        self.hosts[number] = host;
        Ok(())
    }

    /// Returns the offset after the last whole frame.
    fn read_frames(
        &mut self,
        file: &Arc<File>,
        mut at: u64,
        host: &mut Host,
        log: &mut Log,
    ) -> io::Result<u64> {
        let length = file.metadata()?.len();
        let mut bytes = Vec::new();
        while let Some(record) = read_frame(file, at, length, &mut bytes)? {
            let mut next = at + 4 + record.len() as u64;
            match Record::parse(record) {
                Some(Record::Host(opening)) if opening.version != crate::VERSION => {
                    return Err(io::Error::other(
                        "another version of Weftline wrote it; merge it with that version",
                    ));
                }
                Some(Record::Host(opening)) => {
                    (host.name, log.buffers) = (text(opening.name), path(opening.buffers));
                }
                Some(Record::Time(time)) => {
                    let (ticks, monotonic, wall) = (time.ticks, time.monotonic, time.wall);
                    host.readings.push(Reading { ticks, monotonic, wall });
                }
                Some(Record::Status(status)) => host.update(&status),
                Some(Record::Piece(piece)) => {
                    let place = Storage::Log(Arc::clone(file), next);
                    next += u64::from(piece.length);
                    if next > length || piece.length as usize > MAX_FRAME {
                        break;
                    }
                    host.add(piece, place);
                }
                Some(Record::Command(command)) => {
                    self.command = command.words.split(|&byte| byte == 0).map(text).collect();
                }
                Some(Record::Note(note)) => {
                    self.notes.push(text(note.text));
                    self.incomplete |= note.incomplete;
                }
                Some(Record::Unbuffered(count)) => {
                    host.dropped += count.dropped;
                    log.has_ended = true;
                }
                Some(Record::OutOfSight(gap)) => {
                    self.has_gaps = true;
                    self.incomplete |= gap.is_loss;
                    log.gaps.insert(gap.kind, text(gap.text));
                }
                Some(Record::Elapsed(it)) => self.command_ns = self.command_ns.max(Some(it.ns)),
                Some(Record::Job(job)) => self.job = Some(text(job.id)),
                Some(Record::Postscript(postscript)) => host.append(&postscript),
                Some(Record::Unknown) => {}
                None => break,
            }
            at = next;
        }
        Ok(at)
    }
}

/// The logs in a folder. A folder with none is no spool.
pub fn logs_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.extension().is_some_and(|ending| ending == LOG_EXTENSION));
    Ok(paths)
}

/// The record of the frame at `at`, if it is whole and its checksum holds.
fn read_frame<'a>(
    file: &File,
    at: u64,
    length: u64,
    bytes: &'a mut Vec<u8>,
) -> io::Result<Option<&'a [u8]>> {
    let mut head = [[0; 4]; 2];
    if at + 8 > length {
        return Ok(None);
    }
    read_at(file, head.as_flattened_mut(), at)?;
    let [checksum, first_word] = head.map(u32::from_le_bytes);
    let size = crate::wire::size_of_record(first_word);
    if size > MAX_FRAME || at + 4 + size as u64 > length {
        return Ok(None);
    }
    bytes.resize(size, 0);
    read_at(file, bytes, at + 4)?;
    Ok((crc32fast::hash(bytes) == checksum).then_some(bytes))
}

/// Bytes from a record, as text.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The same for a name. A byte that is no UTF-8 is written out, so that different names stay apart.
pub fn name(bytes: &[u8]) -> String {
    let parts =
        bytes.utf8_chunks().map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()));
    parts.collect()
}

/// The same for a text that the recorder may have cut, which then ends in `…`.
pub fn cut_text(bytes: &[u8]) -> String {
    if bytes.len() <= MAX_TEXT {
        return text(bytes);
    }
    text(crate::record::whole_characters(bytes, MAX_TEXT)) + "…"
}

fn path(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    text(bytes).into()
}

impl Host {
    /// Leaves out the first programs if each only starts the next and lasts no longer, as `env`, `taskset`
    /// and `sh -c` do.
    fn leave_out_wrappers(&mut self) {
        const MARGIN_NS: u64 = 50_000_000;
        let (Some(first), Some(last)) = (self.readings.first(), self.readings.last()) else {
            return;
        };
        let rate = (last.ticks - first.ticks) as f64
            / last.monotonic.saturating_sub(first.monotonic).max(1) as f64;
        let margin = (MARGIN_NS as f64 * rate) as Ticks;
        let mut kept =
            Vec::from_iter(self.processes.iter_mut().filter(|it| it.1.threads().next().is_some()));
        let mut rest = &mut kept[..];
        while let [((start, _), process), later @ ..] = rest
            && let Some(&(&(next_start, next_pid), ref next)) = later.first()
            && next.flags & flags::FORKED == 0
            && process.is_bystander()
            && process.threads().count() == 1
            && process.flags & flags::WORKED == 0
            && next_start - start < margin
        {
            let ends = later.iter().filter(|it| it.0.1 == next_pid).map(|it| it.1.end);
            let end = ends.map(|end| if end == 0 { Ticks::MAX } else { end }).max().unwrap_or(0);
            if process.end.saturating_sub(end) >= margin
                || later.last().is_some_and(|it| it.0.0 > end)
            {
                return;
            }
            process.leave_out();
            rest = later;
        }
    }

    fn update(&mut self, status: &Status) {
        let process = self.processes.entry((status.start, status.pid)).or_default();
        process.name = text(status.name);
        process.end = process.end.max(status.end);
        process.flags |= status.flags;
        process.dropped = process.dropped.max(status.dropped);
        process.discarded = process.discarded.max(status.discarded);
    }

    fn append(&mut self, postscript: &Postscript) {
        let process = self.processes.entry((postscript.start, postscript.pid)).or_default();
        let latest = process.postscripts.entry(postscript.stream).or_default();
        if postscript.position >= latest.0 {
            *latest = (postscript.position, postscript.bytes.into());
        }
    }

    fn add(&mut self, piece: Piece, place: Storage) {
        if (SAMPLES..ACCUMULATORS).contains(&piece.stream) {
            let key = (piece.pid, piece.stream - SAMPLES, piece.start);
            return self.samples.entry(key).or_default().add(piece, place);
        }
        let process = self.processes.entry((piece.start, piece.pid)).or_default();
        process.streams.entry(piece.stream).or_default().add(piece, place);
    }

    /// Copies what the buffers hold. Returns whether they exist, which they do only on the host
    /// that made them.
    #[cfg(target_os = "linux")]
    fn read_buffers(&mut self, folder: &Path) -> bool {
        use std::sync::atomic::Ordering;

        use crate::mapped::{MappedBuffer, MappedControl, buffer_paths};

        let control = folder.is_absolute().then(|| MappedControl::open(folder));
        let Some(Ok(control)) = control else { return false };
        let folders = control.spares.folders(folder);
        for path in buffer_paths(folder, &control) {
            let Some(mut buffer) = MappedBuffer::open(&path, &folders) else { continue };
            buffer.grow();
            self.update(&buffer.status());
            for unsaved in buffer.unsaved() {
                unsaved.with_postscript(|postscript| self.append(postscript));
                let bytes = unsaved.bytes.to_vec();
                // If the drainer has saved this chunk meanwhile, it may have been refilled, and
                // the log has what it held.
                if !bytes.is_empty() && unsaved.chunk.holds(&unsaved.stretch) {
                    self.add(unsaved.piece, Storage::Memory(bytes));
                }
            }
        }
        self.dropped = self.dropped.max(control.dropped.load(Ordering::Relaxed));
        self.readings.push(control.clock().reading());
        true
    }

    #[cfg(not(target_os = "linux"))]
    fn read_buffers(&mut self, _: &Path) -> bool {
        false
    }
}
