//! Worksharing loops. LLVM's runtime skips an unsigned one that counts down, and ignores the chunk
//! size of an ordered static one. Those are begun here as Clang would begin them.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::next;
use crate::linking::loader::{self, Provider};
use crate::ompt::Place;

/// `__kmpc_dispatch_init_8` or `_8u`. Its bounds include the last iteration.
type Dispatch = extern "C" fn(&Place, thread: i32, schedule: u32, u64, u64, step: i64, chunk: i64);
type Start = unsafe extern "C" fn(bool, u64, u64, u64, u64, usize, usize) -> bool;
type Next = unsafe extern "C" fn(first: usize, end: usize) -> bool;

/// LLVM's numbers for the schedules.
const STATIC_CHUNKED: u32 = 33;
const STATIC: u32 = 34;
const DYNAMIC: u32 = 35;
const GUIDED: u32 = 36;
const RUNTIME: u32 = 37;
const ORDERED: u32 = 32;
const MONOTONIC: u32 = 1 << 29;

/// What stands between `GOMP_loop_ull_` and `_start`.
const KINDS: [(&str, u32, Start); 12] = [
    ("static", STATIC, start::<0>),
    ("dynamic", DYNAMIC, start::<1>),
    ("guided", GUIDED, start::<2>),
    ("runtime", RUNTIME, start::<3>),
    ("nonmonotonic_dynamic", DYNAMIC, start::<4>),
    ("nonmonotonic_guided", GUIDED, start::<5>),
    ("nonmonotonic_runtime", RUNTIME, start::<6>),
    ("maybe_nonmonotonic_runtime", RUNTIME, start::<7>),
    ("ordered_static", ORDERED + STATIC, start::<8>),
    ("ordered_dynamic", ORDERED + DYNAMIC, start::<9>),
    ("ordered_guided", ORDERED + GUIDED, start::<10>),
    ("ordered_runtime", ORDERED + RUNTIME, start::<11>),
];

static STARTS: [AtomicUsize; 12] = [const { AtomicUsize::new(0) }; 12];

/// What to call instead of LLVM's function `name`, which is at `address`.
pub fn wrapper(name: &CStr, address: usize) -> Option<usize> {
    let kind = name.to_str().ok()?.strip_prefix("GOMP_loop_ull_")?.strip_suffix("_start")?;
    let index = KINDS.iter().position(|row| row.0 == kind)?;
    STARTS[index].store(address, Relaxed);
    Some(KINDS[index].2 as usize)
}

/// LLVM's functions for loops. Of each pair, the second is for unsigned ones.
pub struct Functions {
    thread: extern "C" fn(&Place) -> i32,
    dispatch: [Dispatch; 2],
    /// These serve every schedule, and end no ordered chunk.
    next: [Next; 2],
}

impl Functions {
    pub fn of(llvm: Provider) -> Option<Self> {
        let pair = |signed, unsigned| Some([llvm.function(signed)?, llvm.function(unsigned)?]);
        let dispatch = pair(c"__kmpc_dispatch_init_8", c"__kmpc_dispatch_init_8u")?;
        let next = pair(c"GOMP_loop_dynamic_next", c"GOMP_loop_ull_dynamic_next")?;
        // SAFETY: the types are those that the compilers emit calls for.
        unsafe {
            Some(Self {
                thread: loader::cast(llvm.function(c"__kmpc_global_thread_num")?),
                dispatch: dispatch.map(|address| loader::cast(address)),
                next: next.map(|address| loader::cast(address)),
            })
        }
    }
}

/// Begins a loop that is not empty, and takes its first chunk.
///
/// # Safety
/// `bounds` must be the places that the program gave for that chunk's.
unsafe fn begin(
    unsigned: bool,
    schedule: u32,
    [first, end, step, size]: [u64; 4],
    bounds: [usize; 2],
) -> bool {
    let (llvm, which) = (&next().loops, usize::from(unsigned));
    let (thread, step) = ((llvm.thread)(&Place::UNKNOWN), step as i64);
    let chunked = schedule % ORDERED == STATIC % ORDERED && size > 0;
    let schedule = if chunked { schedule - STATIC + STATIC_CHUNKED } else { schedule } | MONOTONIC;
    let last = end.wrapping_add_signed(-step.signum());
    llvm.dispatch[which](&Place::UNKNOWN, thread, schedule, first, last, step, size as i64);
    // SAFETY: the caller's promise.
    unsafe { llvm.next[which](bounds[0], bounds[1]) }
}

pub unsafe extern "C" fn start_ordered_static(
    first: i64,
    end: i64,
    step: i64,
    size: i64,
    from: usize,
    to: usize,
) -> bool {
    let words = [first, end, step, size].map(|word| word as u64);
    // SAFETY: these are the program's arguments.
    (if step > 0 { first < end } else { first > end })
        && unsafe { begin(false, ORDERED + STATIC, words, [from, to]) }
}

/// The last three are the chunk size and where to put the first chunk's bounds. `schedule(runtime)`
/// has no size, and so ignores the last word.
unsafe extern "C" fn start<const INDEX: usize>(
    up: bool,
    first: u64,
    end: u64,
    step: u64,
    a: u64,
    b: usize,
    c: usize,
) -> bool {
    let schedule = KINDS[INDEX].1;
    let is_signed_alike = up == (step as i64 > 0);
    if up && is_signed_alike && schedule != ORDERED + STATIC {
        // SAFETY: these are the program's arguments for the function that `wrapper` was given.
        return unsafe {
            loader::cast::<Start>(STARTS[INDEX].load(Relaxed))(up, first, end, step, a, b, c)
        };
    }
    let has_size = schedule % ORDERED != RUNTIME % ORDERED;
    let (size, bounds) = if has_size { (a, [b, c]) } else { (0, [a as usize, b]) };
    // A step beyond half the range leaves one iteration, as a second one's would overflow.
    let unit = if up { 1 } else { u64::MAX };
    let words = if is_signed_alike {
        [first, end, step, size]
    } else {
        [first, first.wrapping_add(unit), unit, size]
    };
    // SAFETY: the program gave these places for the bounds.
    (if up { first < end } else { first > end }) && unsafe { begin(true, schedule, words, bounds) }
}
