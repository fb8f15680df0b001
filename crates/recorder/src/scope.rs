//! Turns a scope into a flag for each region. What a region's name and place do not decide is
//! recorded, and decided when the trace is built.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr};

use weftline_model::Category;
use weftline_scope::{Facts, Kind, Scope, Truth, split_function};
use weftline_spool::launch::Launch;
use weftline_spool::record::{MAX_TEXT, Record, Rules};

use crate::{names, thread};

/// More than the table of names has room for. `weftline.h` has it too.
const LABELS: usize = 1 << 17;

static LEFT_OUT: [AtomicBool; LABELS] = [const { AtomicBool::new(false) }; LABELS];
static ACTIVE: OnceLock<Active> = OnceLock::new();

/// What lets a caller pass over a region that is left out, with no call. Programs hold the code of
/// `weftline.h` that reads it, so another layout needs another symbol.
#[repr(C)]
pub struct Filter {
    /// [`LEFT_OUT`], or null where there is no scope.
    left_out: AtomicPtr<AtomicBool>,
    /// From any thread's pointer to its [`Unseen`].
    unseen: AtomicIsize,
}

/// This recorder's filter.
#[cfg_attr(feature = "export", unsafe(export_name = "weftline_filter_1"))]
pub static FILTER: Filter =
    Filter { left_out: AtomicPtr::new(std::ptr::null_mut()), unseen: AtomicIsize::new(0) };

impl Filter {
    /// Takes the step and says so, if the region is left out.
    #[inline(always)]
    pub fn passes_over(&self, region: u32, enters: bool) -> bool {
        let flags = self.left_out.load(Acquire);
        // SAFETY: it is null, or points to that many flags, which are never freed.
        if flags.is_null() || !unsafe { &*flags.add(region as usize % LABELS) }.load(Relaxed) {
            return false;
        }
        let Some(pointer) = thread::pointer() else { return false };
        // SAFETY: the offset was set before the flags, and leads to this thread's own word.
        unsafe { &*pointer.wrapping_offset(self.unseen.load(Relaxed)).cast::<Unseen>() }
            .step(enters, true);
        true
    }
}

struct Active {
    text: String,
    scope: Scope,
    rank: Option<u32>,
    keeps_tasks: bool,
}

/// Whether `run` was given a scope.
pub fn load() -> bool {
    let Ok(text) = std::env::var(weftline_scope::VARIABLE) else { return false };
    let Ok(scope) = Scope::parse(&text) else { return false };
    let rank = text.contains("process").then(Launch::detect).flatten().map(|launch| launch.rank);
    let keeps_tasks = scope.may_keep_tasks();
    if let Some(pointer) = thread::pointer() {
        let unseen = thread::with_unseen(|unseen| std::ptr::from_ref(unseen).addr());
        FILTER.unseen.store(unseen.wrapping_sub(pointer.addr()) as isize, Relaxed);
        FILTER.left_out.store(LEFT_OUT.as_ptr().cast_mut(), Release);
    }
    ACTIVE.set(Active { text, scope, rank, keeps_tasks }).is_ok()
}

/// Whether the scope leaves out every span of this label.
#[inline(always)]
pub fn is_left_out(label: u32) -> bool {
    LEFT_OUT[label as usize % LABELS].load(Relaxed)
}

pub fn keeps_tasks() -> bool {
    ACTIVE.get().is_none_or(|active| active.keeps_tasks)
}

/// Sets the flag of a new definition.
pub fn filter(definition: &[u8], id: u32) {
    let Some(Active { scope, rank, .. }) = ACTIVE.get() else { return };
    let left_out = match Record::parse(definition) {
        Some(Record::Region(region)) => {
            let [name, file] = [region.name, region.file].map(String::from_utf8_lossy);
            let mut facts =
                Facts { kind: Kind::Span, region: Some(&name), process: *rank, ..Facts::default() };
            // A runtime's call has its caller's function and line, which are looked up later.
            if region.category == Category::User as u32 {
                let (class, method) = split_function(&name);
                (facts.class, facts.method) = (Some(class), Some(method));
                (facts.file, facts.line) = (Some(&*file), Some(region.line));
                facts.communicator = Some("");
            }
            scope.keeps(&facts) == Truth::No && !scope.needs_context(&name)
        }
        other => other.as_ref().and_then(names::base_of).is_some_and(is_left_out),
    };
    LEFT_OUT[id as usize % LABELS].store(left_out, Relaxed);
}

/// The records that hold the text of `run`'s scope.
pub fn records() -> impl Iterator<Item = Rules<'static>> {
    let text = ACTIVE.get().map_or("", |active| &active.text);
    text.as_bytes().chunks(MAX_TEXT).map(|text| Rules { built_in: false, text })
}

/// Which of the program's open states on a thread are left out, so that their arguments are too.
/// Bit 0 says that an instant was marked since the latest enter or leave. The next is the latest
/// state's, and so on.
#[repr(transparent)]
pub struct Unseen(Cell<u64>);

impl Unseen {
    #[inline(always)]
    pub fn step(&self, enters: bool, left_out: bool) {
        let states = self.0.get() & !1;
        self.0.set(if enters { (states | u64::from(left_out)) << 1 } else { states >> 1 & !1 });
    }

    pub fn note_instant(&self) {
        self.0.set(self.0.get() | 1);
    }

    pub fn hides_arguments(&self) -> bool {
        self.0.get() & 3 == 2
    }
}
