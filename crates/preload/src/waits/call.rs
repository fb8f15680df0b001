//! Times one call, and decides whether it becomes a span or is folded into a total.

use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use weftline_model::{Category, ResourceKind, Role};
use weftline_recorder::waits::{self, Class, Regions, ticks};
use weftline_recorder::{self as recorder, contained};
use weftline_spool::record::{Ticks, Waited};
use weftline_spool::wakers::Waker;

use super::aside;
use crate::linking::loader;
use crate::paths::{self, Walk};
use crate::sampler::{Start, Walker};

/// A call that takes this many microseconds is a span if it has a turn,
const SHORT_US: u64 = 10;
/// and one that takes this many always is.
const LONG_US: u64 = 500;

/// A function of the C library.
pub struct Function {
    name: &'static CStr,
    /// Whether it is a sleep that the program asks for.
    is_sleep: bool,
    /// The address of each of its versions.
    pub real: [AtomicUsize; 2],
    /// Its [`Regions`] as a wait for others, and as I/O or a sleep.
    regions: [AtomicU64; 2],
}

impl Function {
    pub const fn new(name: &'static CStr) -> Self {
        Self {
            name,
            is_sleep: matches!(name.to_bytes(), [.., b's', b'l', b'e', b'e', b'p']),
            real: [const { AtomicUsize::new(0) }; 2],
            regions: [const { AtomicU64::new(0) }; 2],
        }
    }

    /// Whether it is waiting for others in this role. A poll that runs out has waited for them in vain.
    fn waits(&self, role: Role) -> bool {
        role != Role::Io && !self.is_sleep
    }

    #[inline(always)]
    fn regions(&self, role: Role) -> Option<Regions> {
        let slot = &self.regions[usize::from(matches!(role, Role::Io | Role::Sleep))];
        let both =
            Some(slot.load(Relaxed)).filter(|&it| it != 0).or_else(|| self.define(role, slot))?;
        Some(Regions { single: both as u32, folded: (both >> 32) as u32 })
    }

    #[cold]
    #[inline(never)]
    fn define(&self, role: Role, slot: &AtomicU64) -> Option<u64> {
        aside(|_| {
            // The checked and the 64-bit forms go by the plain name.
            let name = self.name.to_string_lossy().replace("64", "");
            let name = name.trim_start_matches('_').trim_end_matches("_chk");
            let define = |name: &str| {
                recorder::runtime_region(name, Category::System, role, self.waits(role))
            };
            let (single, folded) = (define(name), define(&format!("{name}, folded")));
            slot.store(
                if single == 0 { 0 } else { u64::from(folded) << 32 | u64::from(single) },
                Relaxed,
            );
        });
        Some(slot.load(Relaxed)).filter(|&it| it != 0)
    }
}

/// A call that the program has made.
#[derive(Clone, Copy)]
pub struct Call {
    pub function: &'static Function,
    pub real: usize,
    pub words: [usize; 6],
}

impl Call {
    /// # Safety
    /// The words must begin with the arguments of the real function.
    #[inline(always)]
    pub unsafe fn make(self) -> isize {
        type Real = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> isize;
        let [a, b, c, d, e, f] = self.words;
        // SAFETY: the caller's promise. A function ignores the words beyond its own.
        unsafe { loader::cast::<Real>(self.real)(a, b, c, d, e, f) }
    }

    /// A word of the object that the first argument points to.
    ///
    /// # Safety
    /// The object must reach that far.
    #[inline(always)]
    pub unsafe fn peek(self, offset: usize) -> u32 {
        // SAFETY: the caller's promise. The C library reads and writes these words atomically too.
        unsafe { AtomicU32::from_ptr((self.words[0] + offset) as *mut u32).load(Relaxed) }
    }
}

/// The number of a call's path, or 0. It must be called aside.
fn path(walker: &mut Option<Box<Walker>>, start: Start, call: &Waited) -> u32 {
    paths::number(walker, &Walk::new(start, call.region), |_| ()).map_or(0, |it| it.number)
}

fn name_global(call: &Waited) {
    paths::name_global(ResourceKind::from_code(call.kind as u8), call.resource);
}

/// A call that is being timed.
pub struct Timed {
    function: &'static Function,
    pub record: Waited,
    /// Whether it becomes a span even if it is short.
    pub has_turn: bool,
}

impl Timed {
    /// `None` if this thread's calls are not recorded.
    #[inline(always)]
    pub fn start(
        function: &'static Function,
        class: Class,
        kind: ResourceKind,
        resource: u64,
    ) -> Option<Self> {
        super::is_wanted().then_some(())?;
        let start = recorder::now();
        let has_turn = contained(|| waits::take_turn(class, start))?;
        let kind = kind as u32 | if function.is_sleep { Waited::SLEEPS } else { 0 };
        let record = Waited { start, resource, kind, calls: 1, ..Waited::default() };
        Some(Self { function, record, has_turn })
    }

    /// The same for a call that is likely to block, and so is announced with its call path.
    #[inline(always)]
    pub fn start_waiting(
        function: &'static Function,
        role: Role,
        kind: ResourceKind,
        resource: u64,
    ) -> Option<Self> {
        let mut timed = Self::start(function, Class::Wait, kind, resource)?;
        timed.announce(role, timed.has_turn);
        Some(timed)
    }

    /// Tells of the call in case it never returns.
    #[inline(never)]
    pub fn announce(&mut self, role: Role, with_path: bool) {
        contained(|| {
            self.record.region = self.function.regions(role)?.single;
            if with_path || !waits::begin(&self.record, false) {
                let start = Start::here();
                aside(|walker| {
                    self.record.path =
                        if with_path { path(walker, start, &self.record) } else { 0 };
                    name_global(&self.record);
                    waits::begin(&self.record, true)
                });
            }
            Some(())
        });
    }

    /// Reads the clock, and returns the call's length.
    #[inline(always)]
    pub fn stop(&mut self) -> Ticks {
        self.record.end = recorder::now().max(self.record.start);
        self.record.end - self.record.start
    }

    /// The times from its start to its stop.
    #[inline(always)]
    pub fn times(&self) -> std::ops::RangeInclusive<Ticks> {
        self.record.start..=self.record.end
    }

    /// Whether it is long enough for a span, once it has stopped.
    #[inline(always)]
    pub fn is_span(&self) -> bool {
        self.record.end - self.record.start >= ticks(if self.has_turn { SHORT_US } else { LONG_US })
    }

    /// Records it, once it has stopped.
    #[inline(always)]
    pub fn finish(&mut self, role: Role, waker: Option<Waker>) {
        contained(
            #[inline(always)]
            || {
                let regions = self.function.regions(role).filter(|_| recorder::is_active())?;
                // A path is defined together with its region.
                self.record.path *= u32::from(self.record.region == regions.single);
                self.record.region = regions.single;
                if self.is_span() || !waits::fold(&self.record, regions, false) {
                    self.finish_aside(regions, waker.unwrap_or_default());
                }
                Some(())
            },
        );
    }

    #[inline(never)]
    fn finish_aside(&mut self, regions: Regions, waker: Waker) {
        let (start, is_span, record) = (Start::here(), self.is_span(), &mut self.record);
        aside(|walker| {
            name_global(record);
            if !is_span {
                waits::fold(record, regions, true);
                return;
            }
            if record.path == 0 {
                record.path = path(walker, start, record);
            }
            waits::write(&Waited { waker: waker.thread, woke: waker.time, ..*record });
        });
    }
}
