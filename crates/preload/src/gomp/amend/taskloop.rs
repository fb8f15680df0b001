//! `taskloop`.
//!
//! LLVM's runtime gets the bounds wrong for loops that are empty, count down or cross zero, and
//! ignores `strict`. So it is given a loop with one iteration for each task, and the bounds of each
//! are worked out here when its arguments are copied.

use super::{Copier, next};

pub type Taskloop = unsafe extern "C-unwind" fn(
    body: usize,
    data: *mut u8,
    copier: Option<Copier>,
    size: usize,
    alignment: usize,
    flags: u32,
    count: u64,
    priority: i32,
    start: u64,
    end: u64,
    step: u64,
);

const UP: u32 = 1 << 8;
/// The count is of iterations in a task, and not of tasks.
const GRAINSIZE: u32 = 1 << 9;
const REDUCTION: u32 = 1 << 12;
const STRICT: u32 = 1 << 14;

/// How the iterations are shared out: each task gets `each`, and the first `longer` get one more.
struct Shares {
    iterations: u64,
    tasks: u64,
    each: u64,
    longer: u64,
}

impl Shares {
    fn new(iterations: u64, flags: u32, count: u64) -> Self {
        let tasks = match count {
            0 => (next().team_size)() as u64,
            each if flags & (GRAINSIZE | STRICT) == GRAINSIZE | STRICT => {
                return Self { iterations, tasks: iterations.div_ceil(each), each, longer: 0 };
            }
            each if flags & GRAINSIZE != 0 => iterations / each,
            tasks => tasks,
        };
        let parts = tasks.min(iterations).max(1);
        let (each, longer) = (iterations / parts, iterations % parts);
        Self { iterations, tasks: parts.min(iterations), each, longer }
    }

    /// How many iterations come before a task's.
    fn before(&self, task: u64) -> u64 {
        (task.saturating_mul(self.each) + task.min(self.longer)).min(self.iterations)
    }
}

struct Loop {
    data: *mut u8,
    copier: Option<Copier>,
    size: usize,
    start: u64,
    step: u64,
    shares: Shares,
}

/// What the runtime gets for arguments. It begins as GCC's do.
#[repr(C)]
struct Pattern {
    bounds: [u64; 2],
    reductions: usize,
    original: *const Loop,
}

unsafe extern "C-unwind" fn copy(to: *mut u8, _: *mut u8) {
    // SAFETY: the runtime has filled `to` from the pattern and set its bounds. It makes all tasks
    // before `taskloop` returns, so the loop is alive.
    unsafe {
        let Pattern { bounds, original, .. } = to.cast::<Pattern>().read();
        let Loop { data, copier, size, start, step, shares } = &*original;
        match copier {
            Some(copier) => copier(to, *data),
            None => to.copy_from_nonoverlapping(*data, *size),
        }
        let bound = |task| start.wrapping_add(shares.before(task).wrapping_mul(*step));
        to.cast::<[u64; 2]>().write(bounds.map(bound));
    }
}

#[allow(clippy::too_many_arguments)]
pub unsafe extern "C-unwind" fn taskloop<const SIGNED: bool>(
    body: usize,
    data: *mut u8,
    copier: Option<Copier>,
    size: usize,
    alignment: usize,
    flags: u32,
    count: u64,
    priority: i32,
    start: u64,
    end: u64,
    step: u64,
) {
    let wide = |bound: u64| if SIGNED { i128::from(bound as i64) } else { i128::from(bound) };
    let is_up = if SIGNED { wide(step) > 0 } else { flags & UP != 0 };
    let (distance, stride) = match is_up {
        true => (wide(end) - wide(start), step),
        false => (wide(start) - wide(end), step.wrapping_neg()),
    };
    let shares = Shares::new((distance.max(0) as u64).div_ceil(stride.max(1)), flags, count);
    let tasks = shares.tasks;
    let original = Loop { data, copier, size, start, step, shares };
    let size = size.max(size_of::<Pattern>());
    let mut words = vec![0u64; size.div_ceil(size_of::<u64>())];
    let pattern = words.as_mut_ptr().cast::<u8>();
    // SAFETY: with that flag the third word of the arguments points to the reductions. The buffer
    // is as large as the runtime is told, and `copy` gives each task what GCC's runtime would.
    unsafe {
        let reductions =
            if flags & REDUCTION == 0 { 0 } else { data.cast::<usize>().add(2).read() };
        pattern.cast::<Pattern>().write(Pattern {
            bounds: [0; 2],
            reductions,
            original: &original,
        });
        let flags = flags & !(GRAINSIZE | STRICT) | UP;
        (next().taskloop)(
            body,
            pattern,
            Some(copy),
            size,
            alignment,
            flags,
            tasks,
            priority,
            0,
            tasks,
            1,
        );
    }
}
