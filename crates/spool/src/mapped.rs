//! The buffer files, as seen from outside the recorded process.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memmap2::MmapRaw;

use crate::buffer::{CHUNK_BYTES, CHUNK_START, CONTROL_FILE, Chunk, Control, DEFINITIONS, Header};
use crate::chunk::Stretch;
use crate::clock::Clock;
use crate::frame::{Piece, Postscript, Status};

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open(path)
}

/// A mapping of a host's [`Control`].
pub struct MappedControl(MmapRaw);

impl MappedControl {
    /// Makes the control file in a folder that has none.
    pub fn create(folder: &Path, clock: Clock) -> io::Result<Self> {
        // Written, not just sized, so that the memory is reserved.
        File::create_new(folder.join(CONTROL_FILE))?.write_all(&[0; size_of::<Control>()])?;
        let control = Self::open(folder)?;
        control.cycles.store(u32::from(clock == Clock::Cycles), Relaxed);
        control.version.store(crate::VERSION, Release);
        Ok(control)
    }

    /// Maps the control file of a folder.
    pub fn open(folder: &Path) -> io::Result<Self> {
        let map = MmapRaw::map_raw(&open(&folder.join(CONTROL_FILE))?)?;
        if map.len() < size_of::<Control>() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self(map))
    }
}

impl Deref for MappedControl {
    type Target = Control;

    fn deref(&self) -> &Control {
        // SAFETY: the mapping is aligned and long enough, and `Control` holds only atomics.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// The buffer files in a folder.
pub(crate) fn buffer_paths(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "buffer"))
}

/// A mapping of one process's buffer file. It holds no descriptor, since a host may run more
/// processes than the drainer may open files.
pub(crate) struct MappedBuffer {
    path: PathBuf,
    map: MmapRaw,
    name: Vec<u8>,
}

/// Records that are committed but not yet saved.
pub(crate) struct Unsaved<'a> {
    pub chunk: &'a Chunk,
    pub stretch: Stretch,
    /// Lacks its checksum.
    pub piece: Piece,
    pub bytes: &'a [u8],
}

impl Unsaved<'_> {
    /// Lends out what follows them, if anything does. The thread may be overwriting it.
    pub fn with_postscript(&self, visit: impl FnOnce(&Postscript)) {
        let range = self.chunk.postscript.load(Acquire);
        let (start, end) = (range as u32, (range >> 32) as usize);
        if start != self.stretch.end
            || !(start as usize + 1..=CHUNK_BYTES).contains(&end)
            || self.stretch.sealed
        {
            return;
        }
        let base = std::ptr::from_ref(self.chunk).cast::<u8>();
        // SAFETY: the range lies in the chunk, which stays mapped. Any value will do for a byte.
        let bytes: Vec<u8> =
            (start as usize..end).map(|at| unsafe { base.add(at).read_volatile() }).collect();
        let Piece { pid, start: began, stream, position, length, .. } = self.piece;
        if self.chunk.ends_with(&self.stretch) {
            let position = position.wrapping_add(length.into());
            visit(&Postscript { pid, start: began, stream, position, bytes: &bytes });
        }
    }
}

impl MappedBuffer {
    /// `None` until the process has filled in its header.
    pub fn open(path: &Path) -> Option<Self> {
        let map = MmapRaw::map_raw(&open(path).ok()?).ok()?;
        (map.len() >= size_of::<Header>()).then_some(())?;
        let mut buffer = Self { path: path.to_owned(), map, name: Vec::new() };
        (buffer.header().ready.load(Acquire) != 0).then_some(())?;
        let name = buffer.header().name.iter().map(|byte| byte.load(Relaxed));
        buffer.name = name.take_while(|&byte| byte != 0).collect();
        Some(buffer)
    }

    pub fn header(&self) -> &Header {
        // SAFETY: `open` checked the length, the mapping is aligned, and the type is all atomics.
        unsafe { &*self.map.as_ptr().cast() }
    }

    /// Whether its process still runs, and has not been replaced by `exec`.
    pub fn is_live(&self) -> bool {
        match File::open(&self.path) {
            Ok(file) => file.try_lock_shared().is_err(),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    pub fn status(&self) -> Status<'_> {
        let header = self.header();
        Status {
            pid: header.pid.load(Relaxed),
            start: header.start.load(Relaxed),
            end: header.end.load(Relaxed),
            flags: header.flags.load(Relaxed),
            dropped: header.dropped.load(Relaxed),
            discarded: header.discarded.load(Relaxed),
            name: &self.name,
        }
    }

    /// Maps the chunks that the process has added.
    pub fn grow(&mut self) {
        let chunks = self.header().chunks.load(Acquire) as usize;
        if chunks > self.mapped_chunks()
            && let Ok(map) = open(&self.path).and_then(|file| MmapRaw::map_raw(&file))
            && map.len() >= self.map.len()
        {
            self.map = map;
        }
    }

    /// Gives back the chunks' memory, once the process is gone.
    pub fn shrink(&mut self) {
        self.header().chunks.store(0, Release);
        // A hole, since cutting the file would raise SIGBUS in a reader that has it mapped.
        // Failing only keeps the memory until the file is removed.
        let (mode, length) =
            (libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE, self.map.len());
        if let Ok(file) = open(&self.path) {
            // SAFETY: the descriptor is open, and nothing borrows from the chunks.
            unsafe { libc::fallocate(file.as_raw_fd(), mode, CHUNK_BYTES as _, length as _) };
        }
    }

    fn mapped_chunks(&self) -> usize {
        (self.map.len() / CHUNK_BYTES).saturating_sub(1)
    }

    /// The chunks in use, in the order of their streams, definitions first.
    ///
    /// The bytes stay as they are until the drainer frees their chunk.
    pub fn unsaved(&self) -> Vec<Unsaved<'_>> {
        let count = self.mapped_chunks().min(self.header().chunks.load(Acquire) as usize);
        let mut found: Vec<_> = (1..=count).filter_map(|index| self.unsaved_in(index)).collect();
        found.sort_by_key(|unsaved| {
            let Piece { stream, position, .. } = unsaved.piece;
            (stream != DEFINITIONS, stream, position)
        });
        found
    }

    fn unsaved_in(&self, index: usize) -> Option<Unsaved<'_>> {
        // SAFETY: `index` is at most `mapped_chunks`, so the whole chunk lies in the mapping.
        let base = unsafe { self.map.as_ptr().add(index * CHUNK_BYTES) };
        // SAFETY: `base` is page-aligned, and `Chunk` holds only atomics.
        let chunk: &Chunk = unsafe { &*base.cast() };
        let stretch @ Stretch { stream, position, from, end, .. } = chunk.unsaved()?;
        let piece = Piece {
            pid: self.header().pid.load(Relaxed),
            start: self.header().start.load(Relaxed),
            stream,
            position,
            opens_chunk: from == CHUNK_START,
            length: end - from,
            checksum: 0,
        };
        // SAFETY: the range lies in the chunk, and the writer only appends beyond `committed`.
        let bytes =
            unsafe { std::slice::from_raw_parts(base.add(from as usize), piece.length as usize) };
        Some(Unsaved { chunk, stretch, piece, bytes })
    }
}
