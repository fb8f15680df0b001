//! The buffer files, as seen from outside the recorded process.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::ops::{Deref, Range};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memmap2::MmapRaw;

use crate::buffer::{
    CHUNK_START, CHUNKS_EXTENSION, CONTROL_FILE, Chunk, Control, DEFINITIONS, Header,
};
use crate::chunk::Stretch;
use crate::clock::Clock;
use crate::frame::{Piece, Postscript, Status};
use crate::slab::{Extent, Slab, members};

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
        control.ticks_per_ms.store(clock.ticks_per_ms(), Relaxed);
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

/// The buffer files of the host whose `first` folder has `control`.
pub(crate) fn buffer_paths(first: &Path, control: &Control) -> Vec<PathBuf> {
    let entries = made_folders(first, control).into_iter().flat_map(fs::read_dir).flatten();
    let paths = entries.flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "buffer")).collect()
}

/// Those of its folders that are in use.
pub(crate) fn made_folders(first: &Path, control: &Control) -> Vec<PathBuf> {
    let folders = control.spares.folders(first).into_iter().enumerate();
    folders.filter(|(index, _)| control.spares.is_made(*index)).map(|(_, path)| path).collect()
}

/// A mapping of one process's buffer files. It holds no descriptor, since a host may run more
/// processes than the drainer may open files.
pub(crate) struct MappedBuffer {
    path: PathBuf,
    map: MmapRaw,
    name: Vec<u8>,
    /// Its file of chunks in each of the host's folders.
    files: Vec<(PathBuf, Option<MmapRaw>)>,
}

/// One chunk of one slab.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    pub slab: &'a Slab,
    pub extent: Extent,
    pub number: u32,
}

impl<'a> Slot<'a> {
    /// The chunks of a slab that are in a mask.
    pub fn each(slab: &'a Slab, mask: u32) -> impl Iterator<Item = Self> {
        let extent = slab.extent();
        members(mask).map(move |number| Self { slab, extent, number })
    }

    /// The chunk's length.
    pub fn bytes(&self) -> usize {
        self.extent.size.bytes()
    }

    fn end(&self) -> usize {
        self.extent.offset_of(self.number + 1)
    }
}

/// Records that are committed but not yet saved.
pub(crate) struct Unsaved<'a> {
    pub slot: Slot<'a>,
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
        if self.stretch.sealed {
            return;
        }
        // An empty one takes back what was saved of a call that has returned without a record.
        let end = if start == self.stretch.end && end <= self.slot.bytes() { end } else { 0 };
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
    /// `None` until the process has filled in its header. `folders` are all of the host's.
    pub fn open(path: &Path, folders: &[PathBuf]) -> Option<Self> {
        let map = MmapRaw::map_raw(&open(path).ok()?).ok()?;
        let name = Path::new(path.file_name()?).with_extension(CHUNKS_EXTENSION);
        let files = folders.iter().map(|folder| (folder.join(&name), None)).collect();
        (map.len() >= size_of::<Header>()).then_some(())?;
        let mut buffer = Self { path: path.to_owned(), map, name: Vec::new(), files };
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

    fn in_use(&self) -> impl Iterator<Item = Slot<'_>> {
        self.header().open_slabs().iter().flat_map(|slab| Slot::each(slab, slab.in_use()))
    }

    /// Maps the chunks that the process has added. False if some that are in use cannot be mapped.
    pub fn grow(&mut self) -> bool {
        let lacking = self.in_use().filter(|slot| self.base(slot).is_none());
        let lacking: Vec<_> = lacking.map(|slot| (slot.extent.folder, slot.end())).collect();
        let mut is_whole = true;
        for (folder, end) in lacking {
            let reaches = |map: &MmapRaw| map.len() >= end;
            is_whole &= self.files.get_mut(folder).is_some_and(|(path, map)| {
                if !map.as_ref().is_some_and(reaches) {
                    let new = open(path).and_then(|file| MmapRaw::map_raw(&file));
                    *map = new.ok().filter(reaches).or(map.take());
                }
                map.as_ref().is_some_and(reaches)
            });
        }
        is_whole
    }

    /// Gives back the memory of a range of a chunk, which nobody may touch afterwards.
    pub fn punch(&self, slot: &Slot, range: Range<usize>) {
        // A hole, since cutting the file would raise SIGBUS in a reader that has it mapped.
        // Failing only keeps the memory until the file is removed.
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        let start = slot.extent.offset_of(slot.number) + range.start;
        if let Some((path, _)) = self.files.get(slot.extent.folder).filter(|_| !range.is_empty())
            && let Ok(file) = open(path)
        {
            // SAFETY: the descriptor is open, and nothing borrows from the range.
            unsafe { libc::fallocate(file.as_raw_fd(), mode, start as _, range.len() as _) };
        }
    }

    /// Gives back the memory of all chunks, once the process is gone.
    pub fn remove_chunks(&mut self, control: &Control) {
        self.header().slab_count.store(0, Release);
        for (folder, (path, _)) in self.files.drain(..).enumerate() {
            if control.spares.is_made(folder) {
                // Most folders have no such file.
                let _ = fs::remove_file(path);
            }
        }
    }

    /// The chunks in use, in the order of their streams, definitions first.
    ///
    /// The bytes stay as they are until the drainer frees their chunk.
    pub fn unsaved(&self) -> Vec<Unsaved<'_>> {
        let mut found: Vec<_> = self.in_use().filter_map(|slot| self.unsaved_in(slot)).collect();
        found.sort_by_key(|unsaved| {
            let Piece { stream, position, .. } = unsaved.piece;
            (stream != DEFINITIONS, stream, position)
        });
        found
    }

    /// Where a chunk begins, if all of it is mapped.
    fn base(&self, slot: &Slot) -> Option<*const u8> {
        let map = self.files.get(slot.extent.folder)?.1.as_ref()?;
        let offset = slot.extent.offset_of(slot.number);
        (slot.end() <= map.len()).then(|| map.as_ptr().wrapping_add(offset))
    }

    fn unsaved_in<'a>(&'a self, slot: Slot<'a>) -> Option<Unsaved<'a>> {
        let base = self.base(&slot)?;
        // SAFETY: `base` is aligned, the chunk is mapped, and `Chunk` holds only atomics.
        let chunk: &Chunk = unsafe { &*base.cast() };
        let stretch @ Stretch { stream, position, from, end, .. } = chunk.unsaved(slot.bytes())?;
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
        Some(Unsaved { slot, chunk, stretch, piece, bytes })
    }
}
