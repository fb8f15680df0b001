//! Gives a runtime's call a label that stands for its region, its call site and its call path.
//!
//! Each thread has a [`Cache`] of the stacks that it has seen. A new one is walked [`aside`]. Walks
//! take turns, so a program whose paths never repeat loses those paths and little time.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::hint::black_box;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use weftline_recorder::waits::ticks;
use weftline_recorder::{self as recorder, Exclusive};
use weftline_spool::record::Ticks;

use super::cache::{Cache, Evidence, Key};
use super::own_stack::OwnStack;
use super::{Path, Walk};
use crate::local::{Destructor, Local};
use crate::python;
use crate::sampler::{PAGE, Start, is_readable, stack_pointer};
use crate::waits::aside;

/// A walk uses up so many microseconds of its thread's turns, which is about 100 times what it takes,
const WALK_US: u64 = 200;
/// and so many more for each frame.
const FRAME_US: u64 = 2;
/// A thread can save up this many.
const SAVED_US: u64 = 4_000_000;
/// How many paths one call site may define, so that a recursion leaves room for the other sites.
const MAX_PATHS_A_SITE: u32 = 1024;
/// In a cache, a stack through an interpreter has this and a serial number in place of a label.
const INTERPRETED: u32 = 1 << 31;
/// How many labels a thread remembers for such stacks.
const MAX_INTERPRETED: usize = 1 << 12;
/// Is added to the region in the key of a stack that is not its thread's own.
const FOREIGN: u32 = 1 << 31;
/// Is added to the region of a call in an OpenMP task.
const IN_TASK: u32 = 1 << 30;

/// It changes when the caches no longer hold, and is 0 while calls get no paths.
static GENERATION: AtomicUsize = AtomicUsize::new(0);
/// How many paths have been defined, by the site's label. Labels that lie far apart share a count.
static DEFINED: [AtomicU32; 4096] = [const { AtomicU32::new(0) }; 4096];
static HAS_WARNED: AtomicBool = AtomicBool::new(false);

struct Thread {
    generation: usize,
    cache: Cache,
    /// `None` before its first call.
    stack: Option<OwnStack>,
    /// Labels by a stack's serial number and the fingerprint of its Python frames.
    interpreted: BTreeMap<(u32, u64), u32>,
    serial: u32,
    /// From when it has turns left.
    turns: Ticks,
}

thread_local! {
    static VARIABLE: Exclusive<ManuallyDrop<Thread>> =
        const { Exclusive::new(ManuallyDrop::new(Thread::NEW)) };
}

static THREAD: Local<Exclusive<ManuallyDrop<Thread>>> = Local::new(&VARIABLE);

/// From now on calls get paths.
pub fn start() {
    GENERATION.store(1, Relaxed);
}

/// From now on they do not.
pub fn stop() {
    GENERATION.store(0, Relaxed);
}

/// Empties all caches, since their addresses or their labels now mean something else.
pub fn invalidate() {
    _ = GENERATION.fetch_update(Relaxed, Relaxed, |it| (it != 0).then_some(it + 1));
}

/// The label for `region` as called from `caller`, along the calling thread's present path.
#[inline(always)]
pub fn label(region: u32, caller: usize) -> u32 {
    match GENERATION.load(Relaxed) {
        0 => recorder::site(region, caller),
        _ => look_up(region, caller),
    }
}

/// The same in an explicit OpenMP task, along the path from the task's start.
#[inline(always)]
pub fn label_in_task(region: u32, caller: usize) -> u32 {
    match GENERATION.load(Relaxed) {
        0 => recorder::site(region, caller),
        _ => look_up(region | IN_TASK, caller),
    }
}

/// A call that has missed the cache.
#[derive(Clone, Copy)]
struct Call {
    region: u32,
    caller: usize,
    /// That of [`look_up`].
    stack_pointer: usize,
}

#[inline(never)]
fn look_up(region: u32, caller: usize) -> u32 {
    let stack_pointer = stack_pointer();
    let find = |thread: &mut ManuallyDrop<Thread>| {
        (thread.generation == GENERATION.load(Relaxed)).then_some(())?;
        // SAFETY: a key with no `FOREIGN` leads only to aligned words of the thread's own stack.
        let read = |address| unsafe { (address as *const usize).read_volatile() };
        thread.cache.find(Key::root(stack_pointer, caller, region), read).ok()
    };
    match THREAD
        .try_with(
            #[inline(always)]
            |thread| thread.with(find),
        )
        .flatten()
        .flatten()
    {
        Some(label) if label & INTERPRETED == 0 => label,
        // As a jump, the call would put another frame where the cache expects this one.
        _ => black_box(miss(region, caller, stack_pointer)),
    }
}

#[cold]
#[inline(never)]
fn miss(region: u32, caller: usize, stack_pointer: usize) -> u32 {
    let site = recorder::site(region & !IN_TASK, caller);
    if site == region & !IN_TASK || !recorder::is_recording() || recorder::is_left_out(site) {
        return site;
    }
    let call = Call { region, caller, stack_pointer };
    THREAD.with(|thread| thread.with(|it| it.label(call, site))).flatten().unwrap_or(site)
}

/// Arranges to free the calling thread's cache when it ends.
fn watch_exit() {
    extern "C" fn exiting(_: *mut c_void) {
        recorder::contained(|| THREAD.with(|thread| thread.with(|it| **it = Thread::NEW)));
    }
    static DESTRUCTOR: Destructor = Destructor::new(exiting);
    DESTRUCTOR.register();
}

impl Thread {
    const NEW: Self = Self {
        generation: 0,
        cache: Cache::EMPTY,
        stack: None,
        interpreted: BTreeMap::new(),
        serial: 0,
        turns: 0,
    };

    /// `site` is the call's label without a path.
    fn label(&mut self, call: Call, site: u32) -> Option<u32> {
        let generation = GENERATION.load(Relaxed);
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.cache = Cache::EMPTY;
        }
        let stack = self.stack.get_or_insert_with(|| {
            watch_exit();
            OwnStack::new()
        });
        let own = stack.above(call.stack_pointer);
        let region = if own.is_some() { call.region } else { call.region | FOREIGN };
        let root = Key::root(call.stack_pointer, call.caller, region);
        let mut readable = own.clone().unwrap_or_else(|| page_of(call.stack_pointer));
        let found = self.cache.find(root, |address| read(address, &mut readable)).ok();
        // SAFETY: no signal handler calls MPI or OpenMP.
        let key = |serial| (serial, unsafe { python::fingerprint() });
        let label = found.and_then(|it| match it & INTERPRETED {
            0 => Some(it),
            _ => self.interpreted.get(&key(it)).copied(),
        });
        if label.is_some() {
            return label;
        }
        if self.interpreted.len() >= MAX_INTERPRETED {
            self.interpreted.clear();
        }
        let (is_known, now, turns) = (found.is_some(), recorder::now(), &mut self.turns);
        let defined = &DEFINED[site as usize % DEFINED.len()];
        let may_define = defined.load(Relaxed) < MAX_PATHS_A_SITE;
        if *turns > now || !may_define {
            warn();
            return None;
        }
        let start = Start::here();
        aside(|walker| {
            let evidence = RefCell::new(Evidence::default());
            let walk = Walk {
                caller: Some(call.caller),
                stack: own.as_ref().map_or((0, 0), |it| (start.stack_pointer(), it.end as u64)),
                may_define,
                is_in_task: call.region & IN_TASK != 0,
                ..Walk::new(start, 0)
            };
            let watch = |step| _ = (!is_known).then(|| evidence.borrow_mut().see(step));
            let Path { number, is_new, is_interpreted, frames, end } =
                super::number(walker, &walk, watch)?;
            let used = ticks(WALK_US + FRAME_US * frames as u64);
            *turns = (*turns).max(now.saturating_sub(ticks(SAVED_US))) + used;
            defined.fetch_add(is_new.into(), Relaxed);
            (number == 0).then(warn);
            let label = recorder::site_on_path(site, number);
            self.serial = self.serial.wrapping_add(1);
            let kept =
                if is_interpreted { found.unwrap_or(INTERPRETED | self.serial) } else { label };
            if is_interpreted {
                self.interpreted.insert(key(kept), label);
            }
            if !is_known {
                // The frames beneath the caller's are ours and the runtime's.
                let within = own.unwrap_or(call.stack_pointer..usize::MAX);
                let mut words = evidence.into_inner().words;
                words.retain(|it| within.contains(&it.address));
                let first = words.iter().position(|it| it.value == call.caller).unwrap_or(0);
                let last = words[first..].iter().position(|it| Some(it.value) == end);
                words.truncate(last.map_or(usize::MAX, |last| first + last + 1));
                self.cache
                    .insert(root, &words[first..], kept, |address| read(address, &mut readable));
            }
            Some(label)
        })?
    }
}

fn page_of(address: usize) -> std::ops::Range<usize> {
    let start = address - address % PAGE as usize;
    start..start + PAGE as usize
}

/// An aligned word, or 0 if there is none. It asks the kernel about one that is not known to be `readable`.
fn read(address: usize, readable: &mut std::ops::Range<usize>) -> usize {
    if !readable.contains(&address) {
        if !is_readable(address as u64) {
            return 0;
        }
        *readable = page_of(address);
    }
    // SAFETY: it lies in the thread's own stack, or in a page that can be read.
    unsafe { (address as *const usize).read_volatile() }
}

#[cold]
fn warn() {
    if !HAS_WARNED.swap(true, Relaxed) {
        recorder::warn(
            "Some calls have a call site but no call path, since a process took too many \
             different paths to them.",
        );
    }
}
