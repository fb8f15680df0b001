//! The unwinding tables of the loaded modules.
//!
//! They are copies, and no set of them is ever freed, so a signal's handler can read them with no
//! lock while modules come and go.

use std::borrow::Cow;
use std::ops::Range;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use framehop::{ExplicitModuleSectionInfo, Module, Unwinder as _};
use weftline_recorder::sampling;

use super::clock;
use crate::linking::elf::{self, Image};

type Table = Cow<'static, [u8]>;
pub type Unwinder = crate::stacks::Unwinder<Table>;

/// How every linker begins `.eh_frame_hdr`: version 1, and a signed 32-bit distance to `.eh_frame`.
const USUAL_INDEX: [u8; 2] = [1, 0x1b];

/// The modules that were loaded at one time.
pub struct Modules {
    pub unwinder: Unwinder,
    /// It grows when a module has gone, since an address may then mean another one.
    pub generation: u32,
    /// From when, on the monotonic clock.
    since: u64,
    earlier: Option<&'static Modules>,
}

static CURRENT: AtomicPtr<Modules> = AtomicPtr::new(ptr::null_mut());
/// The place and the name of each module in that.
static KNOWN: Mutex<Vec<(Range<usize>, Vec<u8>)>> = Mutex::new(Vec::new());

pub fn current() -> Option<&'static Modules> {
    // SAFETY: it is null, or was leaked.
    unsafe { CURRENT.load(Acquire).as_ref() }
}

/// Those of a time on the monotonic clock. A sample may have waited while modules came and went.
pub fn at(time: u64) -> Option<&'static Modules> {
    std::iter::successors(current(), |modules| modules.earlier).find(|it| it.since <= time)
}

/// Takes in the modules that are new, and shows each to `visit`.
pub fn refresh(visit: impl Fn(&Image)) {
    // A child that was forked while the lock was held goes on with what it has.
    let Ok(mut known) = KNOWN.try_lock() else { return };
    let (mut loaded, mut new) = (Vec::new(), Vec::new());
    elf::each_image(|image| {
        let identity = (image.range(), image.path().to_bytes().to_vec());
        if !known.contains(&identity) {
            // SAFETY: all tables are copied.
            new.push((image.range(), image.base(), unsafe { unwinding_module(image, usize::MAX) }));
            visit(image);
        }
        loaded.push(identity);
    });
    if new.is_empty() {
        return;
    }
    let earlier = current();
    let mut next = earlier.map(|it| it.unwinder.clone()).unwrap_or_default();
    let has_lost = known.iter().any(|it| !loaded.contains(it));
    let generation = earlier.map_or(0, |it| it.generation) + u32::from(has_lost);
    for (gone, _) in known.iter().filter(|it| !loaded.contains(it)) {
        next.remove_module(gone.start as u64);
    }
    for (range, base, module) in new {
        next.add_module(module);
        sampling::define_module(range, base, generation);
    }
    let since = clock::read(libc::CLOCK_MONOTONIC);
    let modules = Modules { unwinder: next, generation, since, earlier };
    CURRENT.store(Box::into_raw(Box::new(modules)), Release);
    *known = loaded;
}

/// A module for an unwinder. Its tables are copied if they take at most so many bytes.
///
/// # Safety
/// Unless they are, no stack may be walked through it once it is unloaded.
pub unsafe fn unwinding_module(image: &Image, copied: usize) -> Module<Table> {
    let (place, base) = (image.range().start as u64..image.range().end as u64, image.base() as u64);
    Module::new(String::new(), place, base, tables(image, copied).unwrap_or_default())
}

fn tables(image: &Image, copied: usize) -> Option<ExplicitModuleSectionInfo<Table>> {
    let index = image.unwind_index().filter(|index| index.starts_with(&USUAL_INDEX))?;
    let distance = i32::from_ne_bytes(*index.get(4..)?.first_chunk()?);
    let rest =
        image.bytes_from((index.as_ptr() as usize + 4).wrapping_add_signed(distance as isize))?;
    // Each entry begins with its length, and the last is 0.
    let mut end = 0;
    while end <= copied
        && let Some(length @ 1..) =
            rest.get(end..).and_then(<[u8]>::first_chunk).map(|it| u32::from_ne_bytes(*it))
    {
        end += 4 + length as usize;
    }
    let frames = if end <= copied { &rest[..end.min(rest.len())] } else { rest };
    let keep = |bytes: &[u8]| match end <= copied {
        true => Some(Cow::Owned(bytes.to_vec())),
        // SAFETY: the promise of the caller of `unwinding_module`.
        false => Some(Cow::Borrowed(unsafe { &*ptr::from_ref(bytes) })),
    };
    let place = |bytes: &[u8]| {
        let start = (bytes.as_ptr() as usize - image.base()) as u64;
        Some(start..start + bytes.len() as u64)
    };
    Some(ExplicitModuleSectionInfo {
        eh_frame_hdr_svma: place(index),
        eh_frame_hdr: keep(index),
        eh_frame_svma: place(frames),
        eh_frame: keep(frames),
        ..ExplicitModuleSectionInfo::default()
    })
}
