//! The chunks that a process's threads share out.
//!
//! Its files are made at the first record, so most forked children leave none before their `exec`. The pool grows only
//! while the drainer lags, and the drainer gives back the memory of chunks that stay free. Once the
//! header is there, nothing here allocates.

use std::ffi::{CStr, c_char};
use std::path::PathBuf;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use weftline_spool::buffer::{self, CONTROL_FILE, Chunk, Control, Header, MAX_SLABS, flags};
use weftline_spool::folders::Need;
use weftline_spool::gaps::{Gap, Gaps};
use weftline_spool::slab::{Size, Slab};

use crate::files::{self, Files};

/// What a thread that records adds to the bytes that the pool may hold.
pub const THREAD_ALLOWANCE: usize = 8 << 20;
/// What one adds that is only known to exist.
pub const IDLE_ALLOWANCE: usize = 128 << 10;
/// The drainer is woken once for this many sealed bytes.
const WAKE_EVERY: u64 = 1 << 20;
/// How long a thread waits for the drainer before it drops events.
const PATIENCE: Duration = Duration::from_secs(2);
/// How many small chunks get their memory in one call.
const SMALL_BATCH: u32 = 8;

/// What `weftline run` provides on this host.
pub struct Host {
    /// Where buffers may go, best first.
    pub folders: Vec<PathBuf>,
    pub control: &'static Control,
}

/// The chunk that a stream wants.
#[derive(Clone, Copy)]
pub struct Request {
    pub size: Size,
    /// Whether a small one would do.
    pub may_be_small: bool,
    /// Whether it may pass the threads' allowance.
    pub is_urgent: bool,
}

/// A chunk that belongs to one stream until it is sealed.
pub struct Claimed {
    pub chunk: NonNull<Chunk>,
    pub length: usize,
}

pub static HOST: OnceLock<Host> = OnceLock::new();
/// How many bytes the threads that have recorded, and not yet ended, may hold together.
pub static ALLOWANCE: AtomicUsize = AtomicUsize::new(0);

/// When the thread began that makes the header, or 0.
pub static BEGAN: AtomicU64 = AtomicU64::new(0);

static HEADER: AtomicPtr<Header> = AtomicPtr::new(ptr::null_mut());
/// Where each of the header's slabs is mapped.
static SLABS: [AtomicPtr<u8>; MAX_SLABS] = [const { AtomicPtr::new(ptr::null_mut()) }; MAX_SLABS];
/// How often the drainer had freed chunks when a thread last waited for it in vain.
static GAVE_UP: AtomicU64 = AtomicU64::new(u64::MAX);
/// Held while the files are made or grow.
static FILES: Mutex<Option<Files>> = Mutex::new(None);

impl Host {
    /// `None` outside `weftline run`.
    pub fn find() -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os(buffer::FOLDER_VARIABLE)?);
        folder.is_absolute().then_some(())?;
        // SAFETY: `Control` holds only atomics.
        let control: &Control =
            unsafe { files::map_existing(&folder.join(CONTROL_FILE))?.as_ref() };
        (control.version.load(Acquire) == weftline_spool::VERSION)
            .then(|| Self { folders: control.spares.folders(&folder), control })
    }

    /// Closes the recordings of the programs that this process ran before `exec`.
    pub fn close_predecessors(&self) {
        for header in
            files::predecessors(self).filter_map(|path| files::map_existing::<Header>(&path))
        {
            // SAFETY: `Header` holds only atomics. The mapping is not used after it is unmapped.
            unsafe {
                close(header.as_ref(), self.control);
                libc::munmap(header.as_ptr().cast(), size_of::<Header>());
            }
        }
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

/// The same, but not in a child that still sees its parent's.
pub fn own_header() -> Option<&'static Header> {
    header().filter(|header| header.pid.load(Relaxed) == std::process::id())
}

/// Where to name the programs that run out of our sight. `None` outside `weftline run`.
pub fn gaps() -> Option<&'static Gaps> {
    HOST.get().map(|host| &host.control.gaps)
}

/// What all processes of the host share. `None` outside `weftline run`.
#[inline]
pub fn control() -> Option<&'static Control> {
    HOST.get().map(|host| host.control)
}

/// Names this process's program there.
pub fn note_gap(gap: Gap) {
    // SAFETY: the kernel passes the program's path as a C string, which lasts as long as the process.
    let path = unsafe {
        (libc::getauxval(libc::AT_EXECFN) as *const c_char).as_ref().map(|it| CStr::from_ptr(it))
    };
    gaps().inspect(|gaps| gaps.note(gap, path.unwrap_or_default().to_bytes()));
}

/// The header, which is made if need be.
pub fn open_header() -> Option<&'static Header> {
    header().or_else(|| {
        let mut file = lock();
        if file.is_none() {
            let (files, header) = Files::create(HOST.get()?)?;
            *file = Some(files);
            HEADER.store(header.as_ptr(), Release);
        }
        header()
    })
}

/// Sets one of the header's [`flags`], if there is a header.
pub fn mark(flag: u32) {
    if let Some(header) = header().filter(|header| header.flags.load(Relaxed) & flag != flag) {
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

pub fn lock() -> MutexGuard<'static, Option<Files>> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes a free chunk, or adds one.
pub fn claim(request: Request) -> Option<Claimed> {
    let header = open_header()?;
    take_free(header, request.size).or_else(|| claim_more(header, lock().as_mut()?, request))
}

/// The same in a signal handler. Its thread may hold a lock that a forking thread waits for.
pub fn claim_at_once(request: Request) -> Option<Claimed> {
    let header = header()?;
    take_free(header, request.size)
        .or_else(|| claim_more(header, FILES.try_lock().ok()?.as_mut()?, request))
}

/// Waits for the drainer to free a chunk. One that is gone or stopped costs all threads together
/// [`PATIENCE`].
pub fn wait_for_chunk(request: Request) -> Option<Claimed> {
    let (control, header, began) = (HOST.get()?.control, header()?, Instant::now());
    loop {
        let (seen, may_free) = (header.freed.count(), header.sealed.load(Acquire) > 0);
        let claimed = claim(request);
        let is_hopeless = control.closed.load(Relaxed) != 0 || GAVE_UP.load(Relaxed) == seen.into();
        if claimed.is_some() || !may_free || is_hopeless {
            return claimed;
        }
        if began.elapsed() >= PATIENCE {
            GAVE_UP.store(seen.into(), Relaxed);
            return None;
        }
        control.wake.ring();
        header.freed.wait(seen, PATIENCE / 20);
    }
}

fn claimed(slab: usize, size: Size, number: u32) -> Option<Claimed> {
    let base = NonNull::new(SLABS[slab].load(Relaxed)).filter(|_| number < size.count())?;
    // SAFETY: the slab is mapped there, and has that many chunks of that size.
    let chunk = unsafe { base.add(number as usize * size.bytes()) }.cast();
    Some(Claimed { chunk, length: size.bytes() })
}

fn slabs_of(header: &Header, size: Size) -> impl Iterator<Item = (usize, &Slab)> {
    header.open_slabs().iter().enumerate().filter(move |(_, slab)| slab.extent().size == size)
}

fn take_free(header: &Header, size: Size) -> Option<Claimed> {
    slabs_of(header, size).find_map(|(index, slab)| claimed(index, size, slab.take()?))
}

fn claim_more(header: &Header, files: &mut Files, request: Request) -> Option<Claimed> {
    let Request { size, may_be_small, is_urgent } = request;
    let held = |slab: &Slab| {
        let size = slab.extent().size;
        (size.all() & !slab.absent()).count_ones() as usize * size.bytes()
    };
    let may_grow = is_urgent
        || header.open_slabs().iter().map(held).sum::<usize>()
            < ALLOWANCE.load(Relaxed).max(THREAD_ALLOWANCE);
    // What an urgent claim adds is not for threads that are beyond their allowance.
    let most = |size| if size == Size::Small && !is_urgent { SMALL_BATCH } else { 1 };
    let mut add = |size, need| add(header, files, size, most(size), need);
    let least = if may_be_small { Size::Small } else { size };
    // Another thread may have added chunks while this one waited for the lock.
    take_free(header, size)
        .or_else(|| may_grow.then(|| add(size, Need::Ordinary))?)
        .or_else(|| take_free(header, Size::Large))
        .or_else(|| take_free(header, least))
        .or_else(|| (may_grow && least != size).then(|| add(least, Need::Ordinary))?)
        .or_else(|| {
            let is_dire = is_urgent || header.sealed.load(Acquire) == 0;
            is_dire.then(|| add(least, Need::Dire))?
        })
}

/// Finds memory for at `most` so many chunks in the first folder that can spare it, and takes one.
fn add(header: &Header, files: &mut Files, size: Size, most: u32, need: Need) -> Option<Claimed> {
    let host = HOST.get()?;
    (0..host.folders.len()).find_map(|folder| {
        let file = files.open(host, folder, size.bytes(), need)?;
        let lacks_memory = |slab: &Slab| slab.extent().folder == folder && slab.absent() != 0;
        let (index, slab) = slabs_of(header, size).find(|it| lacks_memory(it.1)).or_else(|| {
            let index = header.open_slabs().len();
            let slab = header.slabs.get(index)?;
            let (extent, address) = files.add_slab(&file, folder, size)?;
            SLABS[index].store(address.as_ptr(), Relaxed);
            slab.open(extent);
            header.slab_count.store(index as u32 + 1, Release);
            Some((index, slab))
        })?;
        let absent = slab.absent();
        let first = absent.trailing_zeros();
        let count = (absent >> first).trailing_ones().min(most);
        let (start, length) = (claimed(index, size, first)?.chunk, count as usize * size.bytes());
        files::reserve(&file, slab.extent().offset_of(first), length)?;
        files::populate(start.cast(), length);
        claimed(index, size, slab.add(((1 << count) - 1) << first))
    })
}

/// Hands a chunk over to the drainer.
pub fn seal(Claimed { chunk, length }: Claimed) {
    let Some((header, host)) = header().zip(HOST.get()) else { return };
    let before = header.sealed.fetch_add(length as u64, Relaxed);
    // SAFETY: the chunk is mapped until `forget`, and is the caller's until now.
    unsafe { chunk.as_ref() }.seal();
    if before % WAKE_EVERY + length as u64 >= WAKE_EVERY {
        host.control.wake.ring();
    }
}

/// Lets go of the parent's files in a forked child.
///
/// # Safety
///
/// There is no other thread, and no chunk or header from before is used again.
pub unsafe fn forget(files: &mut Option<Files>) {
    *files = None;
    ALLOWANCE.store(0, Relaxed);
    BEGAN.store(0, Relaxed);
    GAVE_UP.store(u64::MAX, Relaxed);
    let Some(header) = NonNull::new(HEADER.swap(ptr::null_mut(), Relaxed)) else { return };
    // SAFETY: the header is mapped until the end of this block. Each address is that of a mapping of
    // that length, which the caller no longer uses. The parent may have added slabs since the fork,
    // and those have no address here.
    unsafe {
        for (address, slab) in SLABS.iter().zip(&header.as_ref().slabs) {
            let Some(address) = NonNull::new(address.swap(ptr::null_mut(), Relaxed)) else { break };
            libc::munmap(address.as_ptr().cast(), slab.extent().size.slab_bytes());
        }
        libc::munmap(header.as_ptr().cast(), size_of::<Header>());
    }
}
