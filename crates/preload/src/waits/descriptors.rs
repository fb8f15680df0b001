//! What each file descriptor leads to. It is found out at the descriptor's first use, and forgotten
//! when the descriptor is closed.

use std::ffi::{OsStr, c_int};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::MaybeUninit;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU64, AtomicUsize};

use weftline_recorder::{self as recorder, waits::ticks};
use weftline_spool::record::{File, MAX_TEXT, Ticks};
use weftline_spool::wakers::Waker;

use super::call::Call;
use super::wakers::{self, Topic};
use super::{aside, family};

/// Higher descriptors are not told apart.
const MAX_DESCRIPTORS: usize = 1 << 14;
/// A descriptor is looked at on its first use only this often,
const TURN_US: u64 = 2000;
/// with so many turns saved up. A program that opens more would spend too long on it.
const SAVED_TURNS: u64 = 1000;
/// Without a turn, it is looked at on this use.
const PATIENT_USES: u8 = 4;

#[derive(Clone, Copy)]
pub enum Target {
    /// A file or a device by its number, or by 0 one that has not been looked at.
    File(u64),
    /// A pipe, a socket or an event counter, with a key for each direction.
    Channel { inward: u64, outward: u64 },
    /// A device that takes no time.
    Nothing,
}

/// The states after those that count the uses of a descriptor that has not been looked at.
const FILE: u8 = 100;
const CHANNEL: u8 = 101;
const NOTHING: u8 = 102;

struct Entry {
    state: AtomicU8,
    keys: [AtomicU64; 2],
    /// The `epoll` set that it was last added to plus 1, and the word that stands for it there.
    set: AtomicI32,
    word: AtomicU64,
}

// SAFETY: an entry holds only atomic integers.
static ENTRIES: [Entry; MAX_DESCRIPTORS] = unsafe { std::mem::zeroed() };
/// No entry from this one on has been used.
static USED: AtomicUsize = AtomicUsize::new(0);
/// From when there are turns left.
static TURNS: AtomicU64 = AtomicU64::new(0);
static NEXT_FILE: AtomicU64 = AtomicU64::new(1);

#[inline(always)]
fn entry(descriptor: c_int) -> Option<&'static Entry> {
    ENTRIES.get(descriptor as usize)
}

/// What it leads to, if that has been found out.
#[inline(always)]
pub fn known(descriptor: c_int) -> Option<Target> {
    let entry = entry(descriptor)?;
    let key = |index: usize| entry.keys[index].load(Relaxed);
    match entry.state.load(Acquire) {
        FILE => Some(Target::File(key(0))),
        CHANNEL => Some(Target::Channel { inward: key(0), outward: key(1) }),
        NOTHING => Some(Target::Nothing),
        _ => None,
    }
}

/// The same for a use of it, which may be the one that finds out.
#[inline(always)]
pub fn target(descriptor: c_int) -> Target {
    known(descriptor).or_else(|| count_use(descriptor)).unwrap_or(Target::File(0))
}

#[inline(never)]
fn count_use(descriptor: c_int) -> Option<Target> {
    let entry = entry(descriptor).filter(|_| super::is_wanted())?;
    if USED.load(Relaxed) <= descriptor as usize {
        USED.fetch_max(descriptor as usize + 1, Relaxed);
    }
    let now: Ticks = recorder::now();
    let take = |from: Ticks| {
        (from <= now)
            .then(|| from.max(now.saturating_sub(ticks(SAVED_TURNS * TURN_US))) + ticks(TURN_US))
    };
    let is_due = TURNS.fetch_update(Relaxed, Relaxed, take).is_ok()
        || entry
            .state
            .fetch_update(Relaxed, Relaxed, |uses| (uses + 1 < PATIENT_USES).then_some(uses + 1))
            .is_err();
    is_due.then(|| examine(descriptor))?
}

/// Finds out now.
#[inline(never)]
pub fn examine(descriptor: c_int) -> Option<Target> {
    let entry = entry(descriptor)?;
    let (state, keys) = match aside(|_| look_at(descriptor))?? {
        Target::File(number) => (FILE, [number, 0]),
        Target::Channel { inward, outward } => (CHANNEL, [inward, outward]),
        Target::Nothing => (NOTHING, [0, 0]),
    };
    USED.fetch_max(descriptor as usize + 1, Relaxed);
    entry.keys.iter().zip(keys).for_each(|(slot, key)| slot.store(key, Relaxed));
    entry.state.store(state, Release);
    known(descriptor)
}

fn status_of(descriptor: c_int) -> Option<libc::stat64> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: the call fills `status` if it succeeds.
    unsafe { (libc::fstat64(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
}

fn look_at(descriptor: c_int) -> Option<Target> {
    let (status, own) = (status_of(descriptor)?, u64::from(family::pid()));
    let both = |key| Target::Channel { inward: key, outward: key };
    Some(match status.st_mode & libc::S_IFMT {
        // `/dev/null` and `/dev/zero`.
        libc::S_IFCHR if [3, 5].map(|it| libc::makedev(1, it)).contains(&status.st_rdev) => {
            Target::Nothing
        }
        libc::S_IFIFO => both(status.st_ino ^ status.st_dev << 32),
        libc::S_IFSOCK => match wakers::of(Topic::Peer, status.st_ino).waker(0..=Ticks::MAX) {
            Some(peer) => Target::Channel { inward: status.st_ino, outward: peer.thread },
            None => match peer_process(descriptor) {
                Some(peer) => {
                    Target::Channel { inward: peer << 32 | own, outward: own << 32 | peer }
                }
                None => Target::Channel { inward: status.st_ino, outward: !status.st_ino },
            },
        },
        _ => {
            let path = path_of(descriptor, &status);
            // All event counters and timers share one inode.
            if path.starts_with(b"anon_inode:") {
                return Some(both(1 << 59 | own << 16 | descriptor as u64));
            }
            let number = NEXT_FILE.fetch_add(1, Relaxed);
            recorder::define(&File { number, path: &path[..path.len().min(MAX_TEXT)] });
            Target::File(number)
        }
    })
}

fn path_of(descriptor: c_int, status: &libc::stat64) -> Vec<u8> {
    // A file that has just changed may be renamed within the same tick of its clock.
    const SETTLED_SECONDS: i64 = 2;
    // SAFETY: the call takes no memory.
    let is_settled =
        status.st_ctime + SETTLED_SECONDS <= unsafe { libc::time(std::ptr::null_mut()) };
    let has_one_name = status.st_mode & libc::S_IFMT == libc::S_IFREG
        && status.st_nlink == 1
        && status.st_size > 0;
    let names = recorder::control().filter(|_| has_one_name && is_settled).map(|it| &it.file_names);
    let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((
        status.st_dev,
        status.st_ino,
        status.st_ctime,
        status.st_ctime_nsec,
    ));
    // A folder above it may have been renamed.
    let leads_here = |path: &Vec<u8>| {
        fs::symlink_metadata(OsStr::from_bytes(path))
            .is_ok_and(|it| (it.dev(), it.ino()) == (status.st_dev, status.st_ino))
    };
    names.and_then(|it| it.get(key)).filter(leads_here).unwrap_or_else(|| {
        let path = fs::read_link(format!("/proc/thread-self/fd/{descriptor}"))
            .or_else(|_| fs::read_link(format!("/proc/self/fd/{descriptor}")));
        let path = path.unwrap_or_default().into_os_string().into_vec();
        names.filter(|_| !path.is_empty()).inspect(|it| it.put(key, &path));
        path
    })
}

/// The process at the other end of a local socket.
fn peer_process(socket: c_int) -> Option<u64> {
    let (mut peer, mut length) =
        (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as _);
    // SAFETY: `peer` is as long as the call is told.
    unsafe {
        libc::getsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut peer).cast(),
            &mut length,
        )
    };
    (peer.pid > 0).then_some(peer.pid as u64)
}

/// Call it before the descriptor is closed, and [`forget`] after.
#[inline]
pub fn before_close(descriptor: c_int) {
    if let Some(Target::Channel { outward, .. }) = known(descriptor) {
        wakers::me().inspect(|&me| wakers::of(Topic::Closed, outward).sign(me));
    }
    forget(descriptor);
}

#[inline]
pub fn forget(descriptor: c_int) {
    entry(descriptor)
        .filter(|it| it.state.load(Relaxed) != 0)
        .inspect(|it| it.state.store(0, Relaxed));
}

pub fn forget_all() {
    (0..USED.load(Relaxed)).for_each(|descriptor| forget(descriptor as c_int));
}

/// # Safety
/// Here and below, the call must be one of those that `mod.rs` gives to the function.
pub unsafe fn close<const AT: usize>(call: Call) -> isize {
    before_close(call.words[AT] as c_int);
    // SAFETY: the caller's promise.
    unsafe { call.make() }
}

pub unsafe fn close_many(call: Call) -> isize {
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    forget_all();
    result
}

/// Nothing else tells which two sockets belong together.
pub unsafe fn pair_sockets(call: Call) -> isize {
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    if result as c_int == 0 && super::is_wanted() {
        // SAFETY: the call has just written them.
        let pair = unsafe { (call.words[3] as *const [c_int; 2]).read_unaligned() };
        aside(|_| {
            let [first, second] = pair.map(|it| status_of(it).map_or(0, |it| it.st_ino));
            for (own, other) in [(first, second), (second, first)] {
                wakers::of(Topic::Peer, own).sign(Waker { thread: other, time: 1 });
            }
        });
    }
    result
}

/// `epoll_wait` tells of a descriptor only by the word that it is added with.
pub unsafe fn watch(call: Call) -> isize {
    let [set, operation, descriptor, event, ..] = call.words;
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    if let Some(entry) = entry(descriptor as c_int).filter(|_| result as c_int == 0) {
        let is_added = operation as c_int != libc::EPOLL_CTL_DEL;
        if is_added {
            // SAFETY: the kernel has just read it.
            entry.word.store(
                unsafe { (event as *const libc::epoll_event).read_unaligned().u64 },
                Relaxed,
            );
            USED.fetch_max(descriptor as c_int as usize + 1, Relaxed);
        }
        entry.set.store(if is_added { set as c_int + 1 } else { 0 }, Relaxed);
    }
    result
}

/// The descriptor that this word stands for in a set.
pub fn watched(set: c_int, word: u64) -> Option<c_int> {
    // Beyond these, a search for each wait would cost too much.
    const SEARCHED: usize = 256;
    let is_it = |it: &Entry| it.set.load(Relaxed) == set + 1 && it.word.load(Relaxed) == word;
    ENTRIES[..USED.load(Relaxed).min(SEARCHED)].iter().rposition(is_it).map(|it| it as c_int)
}
