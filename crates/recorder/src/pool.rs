//! The process's buffer file, and the chunks in it that its threads share out.
//!
//! The file is made at the first record, so shells and launchers leave none. It grows a chunk at
//! a time, and only while the drainer lags.

use std::fs::{File, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use weftline_spool::buffer::{self, CHUNK_BYTES, CONTROL_FILE, Chunk, Control, Header, flags};
use weftline_spool::launch::Launch;
use weftline_spool::process::Status;

/// Each thread adds 8 MiB to what the pool may hold, or one chunk if it is only known to exist.
pub const CHUNKS_PER_THREAD: usize = 64;
/// 4 GiB.
const MAX_CHUNKS: usize = 1 << 15;
/// The drainer is woken once for this many sealed chunks.
const WAKE_EVERY: u32 = 8;

/// What `weftline run` provides on this host.
pub struct Host {
    pub folder: PathBuf,
    pub control: &'static Control,
}

pub static HOST: OnceLock<Host> = OnceLock::new();
/// How many chunks the threads that have recorded, and not yet ended, may hold together.
pub static ALLOWANCE: AtomicUsize = AtomicUsize::new(0);

static HEADER: AtomicPtr<Header> = AtomicPtr::new(ptr::null_mut());
static CHUNKS: [AtomicPtr<Chunk>; MAX_CHUNKS] =
    [const { AtomicPtr::new(ptr::null_mut()) }; MAX_CHUNKS];
static COUNT: AtomicUsize = AtomicUsize::new(0);
static SEALED: AtomicU32 = AtomicU32::new(0);
/// The file's path. Held while the file is made or grows.
static FILE: Mutex<Option<PathBuf>> = Mutex::new(None);

impl Host {
    /// `None` outside `weftline run`.
    pub fn find() -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os(buffer::FOLDER_VARIABLE)?);
        // SAFETY: `Control` holds only atomics.
        let control: &Control = unsafe { map_existing(&folder.join(CONTROL_FILE))?.as_ref() };
        (control.version.load(Acquire) == weftline_spool::VERSION)
            .then_some(Self { folder, control })
    }

    /// Closes the recordings of the programs that this process ran before `exec`.
    pub fn close_predecessors(&self) {
        for header in self.paths().map_while(|path| map_existing::<Header>(&path)) {
            // SAFETY: `Header` holds only atomics. The mapping is not used after it is unmapped.
            unsafe {
                close(header.as_ref(), self.control);
                libc::munmap(header.as_ptr().cast(), size_of::<Header>());
            }
        }
    }

    /// The names for this process's buffer files, in the order that they are taken.
    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let pid = std::process::id();
        let started = Status::of(pid).map_or(0, |status| status.started);
        (0..).map(move |execs| buffer::path(&self.folder, pid, started, execs))
    }
}

/// Marks a recording as ended in order. Later events are still recorded.
pub fn close(header: &Header, control: &Control) {
    if header.flags.fetch_or(flags::CLOSED, Relaxed) & flags::CLOSED == 0 {
        header.end.store(control.clock().now(), Relaxed);
    }
}

/// The header, if this process has recorded anything.
pub fn header() -> Option<&'static Header> {
    // SAFETY: it is null or points into a mapping that only `forget` removes.
    unsafe { HEADER.load(Acquire).as_ref() }
}

/// The header, which is made if need be.
pub fn open_header() -> Option<&'static Header> {
    header().or_else(|| {
        let mut file = lock();
        if file.is_none() {
            *file = create(HOST.get()?);
        }
        header()
    })
}

/// Sets one of the header's [`flags`], if there is a header.
pub fn mark(flag: u32) {
    if let Some(header) = header().filter(|header| header.flags.load(Relaxed) & flag == 0) {
        header.flags.fetch_or(flag, Relaxed);
    }
}

/// Whether only running statistics are kept.
pub fn is_profile() -> bool {
    HOST.get().is_some_and(|host| host.control.profile.load(Relaxed) != 0)
}

/// Counts an event that was lost for lack of room.
pub fn count_dropped() {
    let host = || HOST.get().map(|host| &host.control.dropped);
    if let Some(dropped) = header().map(|header| &header.dropped).or_else(host) {
        dropped.fetch_add(1, Relaxed);
    }
}

pub fn lock() -> MutexGuard<'static, Option<PathBuf>> {
    FILE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn chunks() -> impl Iterator<Item = &'static Chunk> {
    // SAFETY: entries below `COUNT` point into mappings that only `forget` removes.
    CHUNKS[..COUNT.load(Acquire)].iter().map(|chunk| unsafe { &*chunk.load(Relaxed) })
}

/// Takes a free chunk, or adds one. An `urgent` claim may pass the threads' allowance.
///
/// The pointer is good for `CHUNK_BYTES`.
pub fn claim(urgent: bool) -> Option<NonNull<Chunk>> {
    take_free().or_else(|| add_chunk(open_header()?, &lock(), urgent))
}

/// The same in a signal handler. Its thread may hold a lock that a forking thread waits for.
pub fn claim_at_once() -> Option<NonNull<Chunk>> {
    take_free().or_else(|| add_chunk(header()?, &*FILE.try_lock().ok()?, false))
}

fn take_free() -> Option<NonNull<Chunk>> {
    NonNull::new(CHUNKS[chunks().position(Chunk::try_claim)?].load(Relaxed))
}

/// `path` is what the lock guards.
fn add_chunk(header: &Header, path: &Option<PathBuf>, urgent: bool) -> Option<NonNull<Chunk>> {
    let index = COUNT.load(Relaxed);
    if !urgent && index >= ALLOWANCE.load(Relaxed).max(CHUNKS_PER_THREAD) {
        return None;
    }
    let entry = CHUNKS.get(index)?;
    let file = open(path.as_ref()?)?;
    let chunk = reserve::<Chunk>(&file, (index + 1) * CHUNK_BYTES, CHUNK_BYTES)?;
    crate::guest::excuse_races(chunk.as_ptr().cast(), CHUNK_BYTES);
    // SAFETY: the mapping is new and zeroed, which is a valid `Chunk`.
    unsafe { chunk.as_ref() }.try_claim().then_some(())?;
    entry.store(chunk.as_ptr(), Relaxed);
    COUNT.store(index + 1, Release);
    header.chunks.store(index as u32 + 1, Release);
    Some(chunk)
}

/// Hands a chunk over to the drainer.
pub fn seal(chunk: &Chunk) {
    chunk.seal();
    if SEALED.fetch_add(1, Relaxed) % WAKE_EVERY == WAKE_EVERY - 1
        && let Some(host) = HOST.get()
    {
        host.control.wake.ring();
    }
}

/// Whether the drainer has a chunk that it could free.
pub fn any_sealed() -> bool {
    chunks().any(Chunk::is_given_up)
}

/// Lets go of the parent's file in a forked child.
///
/// # Safety
///
/// There is no other thread, and no chunk or header from before is used again.
pub unsafe fn forget(path: &mut Option<PathBuf>) {
    *path = None;
    ALLOWANCE.store(0, Relaxed);
    let chunks = CHUNKS[..COUNT.swap(0, Relaxed)].iter();
    let chunks = chunks.map(|chunk| (chunk.load(Relaxed).cast(), CHUNK_BYTES));
    let header = (HEADER.swap(ptr::null_mut(), Relaxed).cast(), size_of::<Header>());
    for (address, length) in
        chunks.chain([header]).filter(|(address, _)| !ptr::eq(*address, ptr::null()))
    {
        // SAFETY: each is a mapping of that length, which the caller no longer uses.
        unsafe { libc::munmap(address, length) };
    }
}

fn create(host: &Host) -> Option<PathBuf> {
    let path = host.paths().find(|path| !path.exists())?;
    let file = OpenOptions::new().read(true).write(true).create_new(true).open(&path).ok()?;
    let mapped = file.lock().ok().and_then(|()| reserve::<Header>(&file, 0, size_of::<Header>()));
    let Some(mapped) = mapped else {
        // An empty file left behind is passed over by the drainer.
        let _ = std::fs::remove_file(&path);
        return None;
    };
    // SAFETY: the mapping is new and zeroed, which is a valid `Header`.
    let header = unsafe { mapped.as_ref() };
    header.pid.store(std::process::id(), Relaxed);
    header.start.store(host.control.clock().now(), Relaxed);
    header.flags.fetch_or(Launch::detect().map_or(0, |_| flags::LAUNCHED), Relaxed);
    header.flags.fetch_or(if is_profile() { flags::PROFILE } else { 0 }, Relaxed);
    let program = std::env::args_os().next().map(PathBuf::from);
    let program = program.or_else(|| std::env::current_exe().ok()).unwrap_or_default();
    for (slot, byte) in header.name.iter().zip(program.file_name().unwrap_or_default().as_bytes()) {
        slot.store(*byte, Relaxed);
    }
    header.ready.store(1, Release);
    HEADER.store(mapped.as_ptr(), Release);
    Some(path)
}

fn open(path: &Path) -> Option<File> {
    OpenOptions::new().read(true).write(true).open(path).ok()
}

fn map_existing<T>(path: &Path) -> Option<NonNull<T>> {
    let file = open(path)?;
    (file.metadata().ok()?.len() >= size_of::<T>() as u64).then_some(())?;
    map(&file, 0, size_of::<T>())
}

/// Reserves memory before mapping it: touching a page that has none would raise SIGBUS.
fn reserve<T>(file: &File, offset: usize, length: usize) -> Option<NonNull<T>> {
    crate::guest::may_grow_file_to((offset + length) as u64).then_some(())?;
    // SAFETY: the descriptor is open, and the call touches none of our memory.
    let attempt = |_| unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as _, length as _) };
    let result = (0..100).map(attempt).find(|&result| result != libc::EINTR)?;
    (result == 0).then_some(())?;
    map(file, offset, length)
}

fn map<T>(file: &File, offset: usize, length: usize) -> Option<NonNull<T>> {
    let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
    // Mapping all pages in one call is cheaper than a fault for each.
    let kind = libc::MAP_SHARED | libc::MAP_POPULATE;
    // SAFETY: the kernel chooses the address, so no existing mapping is replaced.
    let address = unsafe { libc::mmap(ptr::null_mut(), length, access, kind, fd, offset as _) };
    NonNull::new(address.cast()).filter(|_| address != libc::MAP_FAILED)
}
