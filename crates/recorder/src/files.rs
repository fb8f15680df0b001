//! Makes, grows and maps a process's buffer files.

use std::fs::{self, File, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, Release};

use weftline_spool::buffer::{self, CHUNKS_EXTENSION, Header, flags};
use weftline_spool::folders::{MAX_FOLDERS, Need, has_room};
use weftline_spool::launch::Launch;
use weftline_spool::process::Identity;
use weftline_spool::slab::{Extent, Size};

use crate::pool::{self, Host};
use crate::{guest, lifecycle};

/// Large chunks take no more than one part in this many of a limit on the address space.
const ADDRESS_SPACE_PARTS: u64 = 64;

/// A process's file of chunks in each of the host's folders. Each is made when it is first needed.
pub struct Files {
    paths: Vec<PathBuf>,
    /// The length of the slabs in each.
    lengths: [usize; MAX_FOLDERS],
    /// The length of the slabs of large chunks in all.
    large: usize,
}

/// That of a process which has not forked is looked up once.
fn identity() -> Identity {
    static AT_LOAD: OnceLock<Identity> = OnceLock::new();
    if lifecycle::is_forked() { Identity::own() } else { *AT_LOAD.get_or_init(Identity::own) }
}

/// The headers of the programs that this process ran before `exec`.
pub fn predecessors(host: &Host) -> impl Iterator<Item = PathBuf> {
    headers_of(host, identity())
}

fn headers_of(host: &Host, identity: Identity) -> impl Iterator<Item = PathBuf> {
    (0..).map_while(move |execs| {
        let made = host.folders.iter().enumerate().filter(|it| host.control.spares.is_made(it.0));
        made.map(|it| buffer::path(it.1, identity, execs)).find(|path| path.exists())
    })
}

impl Files {
    /// Makes the header, in the first folder that can spare the room.
    pub fn create(host: &Host) -> Option<(Self, NonNull<Header>)> {
        let identity = identity();
        let execs = headers_of(host, identity).count();
        let path = |folder: &PathBuf| buffer::path(folder, identity, execs as u32);
        let in_any_folder = |need| {
            let mut folders = host.folders.iter().enumerate();
            folders.find_map(|(index, folder)| {
                can_spare(host, index, size_of::<Header>(), need).then_some(())?;
                create_header(&path(folder))
            })
        };
        let mapped = in_any_folder(Need::Ordinary).or_else(|| in_any_folder(Need::Dire))?;
        // SAFETY: the mapping is new and zeroed, which is a valid `Header`.
        describe(unsafe { mapped.as_ref() }, host, identity.started);
        let paths = host.folders.iter().map(|folder| path(folder).with_extension(CHUNKS_EXTENSION));
        Some((Self { paths: paths.collect(), lengths: [0; MAX_FOLDERS], large: 0 }, mapped))
    }

    /// Opens the file in a folder, if that can spare these bytes.
    pub fn open(&self, host: &Host, folder: usize, bytes: usize, need: Need) -> Option<File> {
        can_spare(host, folder, bytes, need).then_some(())?;
        // A new file in the place of a deleted one would not be what is mapped.
        options().create(self.lengths[folder] == 0).open(&self.paths[folder]).ok()
    }

    /// Maps one more slab of a folder's `file`. It has no memory yet.
    pub fn add_slab(
        &mut self,
        file: &File,
        folder: usize,
        size: Size,
    ) -> Option<(Extent, NonNull<u8>)> {
        let (offset, length) = (self.lengths[folder], size.slab_bytes());
        let large = self.large + if size == Size::Large { length } else { 0 };
        let is_modest =
            large == self.large || large as u64 <= address_space() / ADDRESS_SPACE_PARTS;
        (is_modest && guest::may_grow_file_to((offset + size.bytes()) as u64)).then_some(())?;
        let address: NonNull<u8> = map(file, offset, length)?;
        guest::excuse_races(address.as_ptr().cast(), length);
        (self.lengths[folder], self.large) = (offset + length, large);
        Some((Extent { size, folder, offset }, address))
    }
}

/// The most that the process may map.
fn address_space() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur
}

fn can_spare(host: &Host, folder: usize, bytes: usize, need: Need) -> bool {
    let path = &host.folders[folder];
    host.control.spares.make(folder, path)
        && File::open(path).is_ok_and(|folder| has_room(&folder, bytes, need))
}

fn create_header(path: &Path) -> Option<NonNull<Header>> {
    let file = options().create_new(true).open(path).ok()?;
    let reserved = file.lock().ok().and_then(|()| reserve(&file, 0, size_of::<Header>()));
    reserved.and_then(|()| map(&file, 0, size_of::<Header>())).or_else(|| {
        // An empty file left behind is passed over by the drainer.
        let _ = fs::remove_file(path);
        None
    })
}

fn describe(header: &Header, host: &Host, started: u64) {
    header.started.store(started, Relaxed);
    header.pid.store(std::process::id(), Relaxed);
    let began = Some(pool::BEGAN.load(Relaxed)).filter(|&it| it != 0);
    header.start.store(began.unwrap_or_else(|| host.control.clock().now()), Relaxed);
    let launch = Launch::of_several().filter(Launch::implies_mpi);
    header.flags.fetch_or(launch.map_or(0, |_| flags::LAUNCHED), Relaxed);
    header.flags.fetch_or(if pool::is_profile() { flags::PROFILE } else { 0 }, Relaxed);
    header.flags.fetch_or(if lifecycle::is_forked() { flags::FORKED } else { 0 }, Relaxed);
    // The note would be about an earlier process with this id.
    host.control.take_terminated(std::process::id());
    let program = std::env::args_os().next().map(PathBuf::from);
    let program = program.or_else(|| std::env::current_exe().ok()).unwrap_or_default();
    for (slot, byte) in header.name.iter().zip(program.file_name().unwrap_or_default().as_bytes()) {
        slot.store(*byte, Relaxed);
    }
    header.ready.store(1, Release);
}

fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(0o600);
    options
}

pub fn map_existing<T>(path: &Path) -> Option<NonNull<T>> {
    let file = options().open(path).ok()?;
    (file.metadata().ok()?.len() >= size_of::<T>() as u64).then_some(())?;
    map(&file, 0, size_of::<T>())
}

/// Gives a range of a file its memory. Touching a page that has none could raise SIGBUS.
pub fn reserve(file: &File, offset: usize, length: usize) -> Option<()> {
    guest::may_grow_file_to((offset + length) as u64).then_some(())?;
    // SAFETY: the descriptor is open, and the call touches none of our memory.
    let attempt = |_| unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as _, length as _) };
    ((0..100).map(attempt).find(|&result| result != libc::EINTR)? == 0).then_some(())
}

/// Maps reserved pages in one call, which is cheaper than a fault for each.
pub fn populate(start: NonNull<u8>, length: usize) {
    // SAFETY: the advice changes no byte. A kernel before 5.14 refuses it, and then they fault.
    unsafe { libc::madvise(start.as_ptr().cast(), length, libc::MADV_POPULATE_WRITE) };
}

/// Maps a range of a file, and touches none of it.
fn map<T>(file: &File, offset: usize, length: usize) -> Option<NonNull<T>> {
    let (fd, access) = (file.as_raw_fd(), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: the kernel chooses the address, so no existing mapping is replaced, and the other calls
    // concern only the new one.
    unsafe {
        // A core dump, and `mlockall` where there is access, would give every page memory.
        let address =
            libc::mmap(ptr::null_mut(), length, libc::PROT_NONE, libc::MAP_SHARED, fd, offset as _);
        (address != libc::MAP_FAILED).then_some(())?;
        libc::munlock(address, length);
        libc::madvise(address, length, libc::MADV_DONTDUMP);
        if libc::mprotect(address, length, access) != 0 {
            libc::munmap(address, length);
            return None;
        }
        NonNull::new(address.cast())
    }
}
