//! Finds each copy of libgomp as it is loaded, and points its exports at our stubs.
//!
//! A process may have several, since Python's wheels bring their own.

use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::{env, ptr};

use weftline_recorder as recorder;

use super::roles::Role;
use super::stubs::{MAX_COPIES, MAX_EXPORTS, Stub};
use crate::linking::arrivals::Arrivals;
use crate::linking::elf::{self, Image};
use crate::linking::loader;
use crate::openmp::{self, LLVM_MARK};
use crate::{NO_GOMP_VARIABLE, tuner};

/// An export that every libgomp has, and that we point at a stub.
const BARRIER: &CStr = c"GOMP_barrier";

/// Null, or a box that is never freed.
static COPIES: [AtomicPtr<Runtime>; MAX_COPIES] =
    [const { AtomicPtr::new(ptr::null_mut()) }; MAX_COPIES];

/// One copy.
pub struct Runtime {
    code: Range<usize>,
    exports: Vec<Export>,
    /// `omp_get_num_threads`.
    pub team_size: extern "C" fn() -> c_int,
    cancellation: Option<extern "C" fn() -> c_int>,
    pub settings: Option<tuner::Runtime>,
}

pub struct Export {
    pub role: Role,
    pub address: usize,
}

impl Runtime {
    /// Whether it may discard tasks.
    #[inline]
    pub fn cancels(&self) -> bool {
        self.cancellation.is_some_and(|is_on| is_on() != 0)
    }
}

fn copy(number: usize) -> Option<&'static Runtime> {
    // SAFETY: it is null or a box that is never freed.
    unsafe { COPIES[number].load(Acquire).as_ref() }
}

/// What a stub stands in for.
///
/// # Safety
/// The stub must be one that an export or an import was pointed at.
#[inline(always)]
pub unsafe fn export(copy: usize, index: usize) -> (&'static Runtime, &'static Export) {
    // SAFETY: a copy is listed, with all its exports, before anything is pointed at its stubs.
    unsafe {
        let runtime = &*COPIES.get_unchecked(copy).load(Acquire);
        (runtime, runtime.exports.get_unchecked(index))
    }
}

/// Whether an address lies in a copy that is being recorded.
pub fn holds(address: usize) -> bool {
    (0..MAX_COPIES).filter_map(copy).any(|runtime| runtime.code.contains(&address))
}

/// LLVM's runtime has GCC's functions too, and may even have its name. A tool that wraps them has no
/// clock. A program that holds a copy calls it directly.
fn is_libgomp(image: &Image) -> bool {
    let has = |name| image.export(name).is_some();
    has(BARRIER) && has(c"omp_get_wtick") && !has(LLVM_MARK) && !image.path().is_empty()
}

fn function(image: &Image, name: &CStr) -> Option<usize> {
    // SAFETY: the place is of one of this module's exports.
    image.export(name).map(|value| unsafe { image.address_of(value) })
}

fn is_redirected(image: &Image) -> bool {
    function(image, BARRIER).is_some_and(|address| !image.contains(address))
}

/// To be called before the code of newly loaded modules runs. The loader's lock is held then, or
/// the program has not begun.
pub fn take_in_new_modules(arrivals: &Arrivals) {
    static DECLINED: AtomicBool = AtomicBool::new(false);
    if DECLINED.load(Relaxed) {
        return;
    }
    if arrivals.may_reuse_addresses {
        forget_closed();
    }
    let mut new = Vec::new();
    arrivals.each(|image| {
        new.extend((is_libgomp(image) && !is_redirected(image)).then(|| image.range()))
    });
    if new.is_empty() || env::var_os(NO_GOMP_VARIABLE).is_some() || !recorder::is_active() {
        return;
    }
    if let Err(reason) = new.into_iter().try_for_each(adopt) {
        DECLINED.store(true, Relaxed);
        openmp::warn_unrecorded(reason);
    }
}

/// A copy that has been closed leaves its stubs and its addresses to others.
fn forget_closed() {
    for (number, runtime) in (0..MAX_COPIES).filter_map(|number| Some((number, copy(number)?))) {
        let mut is_loaded = false;
        elf::each_image(|image| {
            is_loaded |= image.contains(runtime.code.start) && is_redirected(image)
        });
        if !is_loaded {
            COPIES[number].store(ptr::null_mut(), Release);
        }
    }
}

fn adopt(code: Range<usize>) -> Result<(), &'static str> {
    if openmp::is_disabled() {
        return Err(openmp::DISABLED);
    }
    if recorder::has_thread_sanitizer() {
        return Err("ThreadSanitizer would report races in the recorder that are none");
    }
    let number = (0..MAX_COPIES).find(|&number| copy(number).is_none());
    let number = number.ok_or("a process has loaded too many copies of GCC's runtime")?;
    let mut is_done = false;
    elf::each_image(|image| {
        if image.contains(code.start) {
            redirect_exports(image, number);
            is_done = is_redirected(image);
        }
    });
    let runtime = copy(number).filter(|_| is_done);
    let runtime =
        runtime.ok_or("the system does not let Weftline change GCC's runtime in memory")?;
    // The modules that came with it may be bound to it already.
    let choose = |name: &CStr, address| {
        let role = code.contains(&address).then(|| Role::of(name.to_bytes()))??;
        let index =
            runtime.exports.iter().position(|it| (it.role, it.address) == (role, address))?;
        Some(Stub::Export { copy: number, index }.address())
    };
    // SAFETY: each stub stands in for the function at that address.
    unsafe { elf::rebind(choose) };
    Ok(())
}

fn redirect_exports(image: &Image, number: usize) -> Option<()> {
    let (mut exports, mut values) = (Vec::new(), Vec::new());
    image.each_export(|name, value| {
        if let Some(role) = Role::of(name.to_bytes()) {
            // SAFETY: the place is of one of this module's exports.
            exports.push(Export { role, address: unsafe { image.address_of(value) } });
            let stub = Stub::Export { copy: number, index: values.len() };
            values.push((value, stub.address().wrapping_sub(image.base())));
        }
    });
    (exports.len() <= MAX_EXPORTS).then_some(())?;
    let find = |name: &CStr| function(image, name);
    // SAFETY: the types are those of `omp.h`.
    let runtime = unsafe {
        Runtime {
            code: image.range(),
            exports,
            team_size: loader::cast(find(c"omp_get_num_threads")?),
            cancellation: find(c"omp_get_cancellation").map(|it| loader::cast(it)),
            settings: tuner::Runtime::new(find),
        }
    };
    COPIES[number].store(Box::into_raw(Box::new(runtime)), Release);
    // SAFETY: the places are those of exports' values, and each stub goes on to its function.
    unsafe { image.write_all(&mut values) };
    Some(())
}
