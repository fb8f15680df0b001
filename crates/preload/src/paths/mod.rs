//! Finds and numbers the call paths of waits and of runtimes' calls, and the modules that they lead through.
//!
//! A walk may not ask the loader, whose lock may be held by a thread that waits for the caller. So the
//! modules are kept here, and a walk that finds them being changed gives up.

mod cache;
mod labels;
mod own_stack;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::RwLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use framehop::Unwinder as _;
use rustc_hash::FxBuildHasher;
use weftline_model::ResourceKind;
use weftline_recorder as recorder;
use weftline_spool::record::{Binary, CallPath, Global};

pub use self::labels::{label, label_in_task, stop};
use crate::linking::elf;
use crate::linking::loader::Module;
use crate::python;
use crate::sampler::{self, Start, Step, Unwinder, Walker};
use crate::waits::{aside, family};

/// Tables up to this size are copied. The C library unloads its own small modules without a word.
const COPIED_BYTES: usize = 32 << 10;
/// How often a change of the modules yields to walks before it gives up.
const PATIENCE: u32 = 10_000;

struct Loaded {
    range: Range<usize>,
    bias: usize,
    /// As the loader has it.
    name: Vec<u8>,
    build_id: Vec<u8>,
    /// The same for a module that is loaded again.
    number: u32,
    is_openmp: bool,
    /// The process that has defined it.
    defined_in: AtomicU32,
}

#[derive(Default)]
struct Modules {
    unwinder: Unwinder,
    by_start: BTreeMap<usize, Loaded>,
    /// By the hash of their names and build ids.
    numbers: BTreeMap<u64, u32>,
}

static MODULES: RwLock<Option<Modules>> = RwLock::new(None);
/// Set while those may not be the ones that are loaded.
static IS_STALE: AtomicBool = AtomicBool::new(false);
/// The hashes of the paths that are defined. A path's number is its place plus 1.
static PATHS: Seen<16384> = Seen::new();
/// The frames of Python's that are defined.
static SOURCES: Seen<4096> = Seen::new();
/// The addresses that have been sought among the modules' variables.
static GLOBALS: Seen<1024> = Seen::new();

/// A set that takes no lock.
struct Seen<const COUNT: usize>([AtomicU64; COUNT], AtomicBool);

impl<const COUNT: usize> Seen<COUNT> {
    const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; COUNT], AtomicBool::new(false))
    }

    /// The place of a key that is not 0, and whether it is new. `None` if it would be new, and
    /// there is no room or it may not be added.
    fn insert(&self, key: u64, may_add: bool) -> Option<(usize, bool)> {
        const PROBES: usize = 16;
        let first = FxBuildHasher.hash_one(key) as usize % COUNT;
        (first..first + PROBES).map(|at| at % COUNT).find_map(|at| match self.0[at].load(Relaxed) {
            0 if may_add => {
                self.1.store(true, Relaxed);
                let other = self.0[at].compare_exchange(0, key, Relaxed, Relaxed).err();
                other.is_none_or(|it| it == key).then_some((at, other.is_none()))
            }
            other => (other == key).then_some((at, false)),
        })
    }

    fn clear(&self) {
        if self.1.swap(false, Relaxed) {
            self.0.iter().filter(|it| it.load(Relaxed) != 0).for_each(|it| it.store(0, Relaxed));
        }
    }
}

/// A forked child defines everything anew.
pub fn forget() {
    PATHS.clear();
    SOURCES.clear();
    GLOBALS.clear();
    labels::invalidate();
}

/// Takes in the modules that have come, and lets go of those that have gone.
pub fn refresh() {
    IS_STALE.store(true, Relaxed);
    // In a forked child, a thread that is gone may hold it for ever.
    let attempt = |_| MODULES.try_write().inspect_err(|_| std::thread::yield_now()).ok();
    let Some(mut modules) = (0..PATIENCE).find_map(attempt) else { return labels::invalidate() };
    let is_first = modules.is_none();
    let Modules { unwinder, by_start, numbers } = modules.get_or_insert_default();
    let (mut gone, mut new) = (std::mem::take(by_start), Vec::new());
    elf::each_image(|image| {
        let (range, name, build_id) = (image.range(), image.path().to_bytes(), image.build_id());
        let is_same =
            |it: &Loaded| (&it.range, &it.name[..], &it.build_id[..]) == (&range, name, build_id);
        if gone.get(&range.start).is_some_and(is_same) {
            return by_start.extend(gone.remove_entry(&range.start));
        }
        // SAFETY: the tables are let go before the module is unloaded, or else just after. Until then no
        // stack leads into it.
        new.push(unsafe {
            sampler::unwinding_module(image, if is_first { 0 } else { COPIED_BYTES })
        });
        let next = numbers.len() as u32 + 1;
        let number = *numbers.entry(FxBuildHasher.hash_one((name, build_id))).or_insert(next);
        let (bias, name, build_id) = (image.base(), name.into(), build_id.into());
        let is_openmp = crate::openmp::is_runtime(image);
        by_start.insert(
            range.start,
            Loaded { range, bias, name, build_id, number, is_openmp, defined_in: 0.into() },
        );
    });
    if !gone.is_empty() {
        labels::invalidate();
    }
    gone.keys().for_each(|&start| unwinder.remove_module(start as u64));
    new.into_iter().for_each(|module| unwinder.add_module(module));
    IS_STALE.store(false, Relaxed);
}

impl Modules {
    fn around(&self, address: usize) -> Option<&Loaded> {
        let (_, module) = self.by_start.range(..=address).next_back()?;
        Some(module)
            .filter(|it| it.range.contains(&address) && it.number >> CallPath::BINARY_BITS == 0)
    }

    /// An address as a record has it. Its module is then defined.
    fn frame(&self, address: usize) -> u64 {
        let Some(Loaded { bias, name, build_id, number, defined_in, .. }) = self.around(address)
        else {
            return 0;
        };
        if defined_in.swap(family::pid(), Relaxed) != family::pid() {
            recorder::define(&Binary {
                number: *number,
                path: &recorder::module_path(name.clone()),
                build_id,
            });
        }
        CallPath::frame(*number, address.wrapping_sub(*bias) as u64)
    }
}

fn with_modules<T>(work: impl FnOnce(&Modules) -> Option<T>) -> Option<T> {
    work(MODULES.try_read().ok()?.as_ref().filter(|_| !IS_STALE.load(Relaxed))?)
}

/// To be called once in a process that will [`refresh`] its modules.
pub fn start() {
    // A profile has no use for paths.
    if !recorder::is_profile() {
        labels::start();
    }
}

/// What to walk.
pub struct Walk {
    start: Start,
    /// That of a wait, or 0.
    region: u32,
    /// Where the path begins, if the stack has this return address. The frames beneath are a runtime's.
    caller: Option<usize>,
    /// Whether it ends where an OpenMP task began. Beneath that lies whatever its thread ran before.
    is_in_task: bool,
    /// The ends of the thread's stack, or zeros.
    stack: (u64, u64),
    /// Whether a new path may get a number.
    may_define: bool,
}

impl Walk {
    pub fn new(start: Start, region: u32) -> Self {
        Self { start, region, caller: None, is_in_task: false, stack: (0, 0), may_define: true }
    }
}

/// What a walk has found.
pub struct Path {
    /// 0 if there is no room for it.
    pub number: u32,
    is_new: bool,
    /// Whether it passes through Python's interpreter, so that its stack may stand for another next time.
    is_interpreted: bool,
    /// How many the stack has.
    frames: usize,
    /// The return address at which a task's path ends.
    end: Option<usize>,
}

/// Walks the calling thread's stack, and defines its path if that is new. Every path comes from here.
/// `None` while the modules change. It must be called aside.
pub fn number(walker: &mut Option<Box<Walker>>, walk: &Walk, watch: impl Fn(Step)) -> Option<Path> {
    let find = |modules: &Modules| {
        let (depth, region) = (Cell::new(0), walk.region);
        let watch = |step| {
            depth.set(depth.get() + usize::from(matches!(step, Step::Frame(_))));
            watch(step);
        };
        let walker = walker.get_or_insert_with(Walker::new);
        let walked = walker.walk_watched(Some(&modules.unwinder), walk.start, walk.stack, watch);
        let own = &modules.around(Module::own_address())?.range;
        let addresses = walked.as_chunks().0.iter().map(|it| usize::from_le_bytes(*it));
        let first = addresses.clone().position(|it| Some(it) == walk.caller);
        let addresses = addresses.skip(first.unwrap_or(0));
        let runs_tasks =
            |it: &usize| own.contains(it) || modules.around(*it).is_some_and(|it| it.is_openmp);
        let end =
            first.filter(|_| walk.is_in_task).and_then(|_| addresses.clone().find(runs_tasks));
        let addresses = addresses.take_while(|&it| Some(it) != end).filter(|it| !own.contains(it));
        let is_interpreted = addresses.clone().any(python::holds);
        let mut frames = Vec::from_iter(addresses.map(|it| modules.frame(it).to_le_bytes()));
        let interpreted =
            if is_interpreted { python::frames(&mut walker.python) } else { Vec::new() };
        frames.extend(interpreted.iter().map(|it| it.source().frame.to_le_bytes()));
        let frames = frames.as_flattened();
        let place = PATHS.insert(FxBuildHasher.hash_one((frames, region)) | 1, walk.may_define);
        let (number, is_new) = place.map_or((0, false), |(at, is_new)| (at as u32 + 1, is_new));
        if is_new {
            let sources = interpreted.iter().map(|it| it.source());
            let is_known = |frame| SOURCES.insert(frame, true).is_some_and(|(_, is_new)| !is_new);
            sources.filter(|it| !is_known(it.frame)).for_each(|it| recorder::define(&it));
            recorder::define(&CallPath { number, region, frames });
        }
        Some(Path { number, is_new, is_interpreted, frames: depth.get(), end })
    };
    (!recorder::is_profile()).then(|| with_modules(find))?
}

/// Defines what a call waits for, if that is a global variable.
pub fn name_global(kind: ResourceKind, address: u64) {
    use ResourceKind::{Barrier, Condition, Futex, Lock, Semaphore};
    if [Lock, Condition, Futex, Semaphore, Barrier].contains(&kind) {
        with_modules(|modules| {
            modules.around(address as usize)?;
            GLOBALS.insert(address, true)?.1.then_some(())?;
            aside(|_| recorder::define(&Global { address, place: modules.frame(address as usize) }))
        });
    }
}
