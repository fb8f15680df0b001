//! The unwinding tables of the loaded modules.
//!
//! They are copies, and no set of them is ever freed, so a signal's handler can read them with no
//! lock while modules come and go.

use std::ops::Range;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use framehop::{
    ExplicitModuleSectionInfo, Module, MustNotAllocateDuringUnwind, Unwinder as _, UnwinderNative,
};
use weftline_recorder::sampling;

use super::clock;
use crate::linking::elf::{self, Image};

pub type Unwinder = UnwinderNative<Vec<u8>, MustNotAllocateDuringUnwind>;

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
            new.push((image.range(), image.base(), tables(image)));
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
    for (range, base, tables) in new {
        let place = range.start as u64..range.end as u64;
        next.add_module(Module::new(String::new(), place, base as u64, tables.unwrap_or_default()));
        sampling::define_module(range, base, generation);
    }
    let since = clock::read(libc::CLOCK_MONOTONIC);
    let modules = Modules { unwinder: next, generation, since, earlier };
    CURRENT.store(Box::into_raw(Box::new(modules)), Release);
    *known = loaded;
}

fn tables(image: &Image) -> Option<ExplicitModuleSectionInfo<Vec<u8>>> {
    let index = image.unwind_index().filter(|index| index.starts_with(&USUAL_INDEX))?;
    let distance = i32::from_ne_bytes(*index.get(4..)?.first_chunk()?);
    let rest =
        image.bytes_from((index.as_ptr() as usize + 4).wrapping_add_signed(distance as isize))?;
    // Each entry begins with its length, and the last is 0.
    let mut end = 0;
    while let Some(length @ 1..) =
        rest.get(end..).and_then(<[u8]>::first_chunk).map(|it| u32::from_ne_bytes(*it))
    {
        end += 4 + length as usize;
    }
    let frames = &rest[..end.min(rest.len())];
    let place = |bytes: &[u8]| {
        let start = (bytes.as_ptr() as usize - image.base()) as u64;
        Some(start..start + bytes.len() as u64)
    };
    Some(ExplicitModuleSectionInfo {
        eh_frame_hdr_svma: place(index),
        eh_frame_hdr: Some(index.to_vec()),
        eh_frame_svma: place(frames),
        eh_frame: Some(frames.to_vec()),
        ..ExplicitModuleSectionInfo::default()
    })
}
