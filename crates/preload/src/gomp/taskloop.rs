//! `taskloop`. libgomp makes the tasks within one call, so they are counted beforehand, by its
//! rule, and each is told by its first iteration when it starts.

use weftline_recorder::{self as recorder, tasks};

use super::Call;
use super::payload::Header;
use super::thread::{Pending, Thread};
use crate::openmp::labels::{LABELS, site_of};

/// The places of `GOMP_taskloop`'s arguments.
const DATA: usize = 1;
const FLAGS: usize = 5;
const TASKS: usize = 6;
const BOUNDS: [usize; 3] = [8, 9, 10];
/// Its flags, from `gomp-constants.h`.
const COUNTS_UP: usize = 1 << 8;
const HAS_GRAINSIZE: usize = 1 << 9;
const HAS_NO_GROUP: usize = 1 << 11;
const HAS_REDUCTIONS: usize = 1 << 12;
const IS_STRICT: usize = 1 << 14;

/// How a loop is divided. Distances are in the loop's direction.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Split {
    start: usize,
    /// The distance between two iterations.
    stride: usize,
    /// How many iterations a task has.
    length: usize,
    /// How many tasks at the start have one more.
    longer: u32,
    /// How many tasks are recorded.
    count: u32,
    counts_up: bool,
}

impl Split {
    /// `None` for an empty loop.
    fn of(is_signed: bool, call: &Call) -> Option<Self> {
        let ([start, end, step], flags) =
            (BOUNDS.map(|it| call.argument(it)), call.argument(FLAGS));
        let counts_up = if is_signed { step.cast_signed() > 0 } else { flags & COUNTS_UP != 0 };
        let (low, high, stride) =
            if counts_up { (start, end, step) } else { (end, start, step.wrapping_neg()) };
        let is_empty =
            if is_signed { low.cast_signed() >= high.cast_signed() } else { low >= high };
        (!is_empty && stride != 0).then_some(())?;
        let (iterations, asked) = (high.wrapping_sub(low).div_ceil(stride), call.argument(TASKS));
        let count = match asked {
            0 => (call.runtime.team_size)() as usize,
            _ if flags & HAS_GRAINSIZE == 0 => asked,
            _ if flags & IS_STRICT != 0 => iterations.div_ceil(asked),
            _ => iterations / asked,
        };
        let count = count.clamp(1, iterations);
        let (length, longer) = match flags & (HAS_GRAINSIZE | IS_STRICT) {
            both if both == HAS_GRAINSIZE | IS_STRICT => (asked, 0),
            _ => (iterations / count, iterations % count),
        };
        let (longer, count) = (longer as u32, count.try_into().ok()?);
        Some(Self { start, stride, length, longer, count, counts_up })
    }

    /// The id of the task whose first iteration is `start`, or 0. It cannot panic.
    pub fn task_at(&self, first: u64, start: usize) -> u64 {
        let index = || {
            let distance = start.wrapping_sub(self.start);
            let distance = if self.counts_up { distance } else { distance.wrapping_neg() };
            let (iteration, longer) = (distance.checked_div(self.stride)?, self.longer as usize);
            match iteration.checked_div(self.length.checked_add(1)?)? {
                index if index < longer => Some(index),
                _ => iteration.checked_sub(longer)?.checked_div(self.length),
            }
        };
        let index = index().filter(|&index| index < self.count as usize);
        index.map_or(0, |index| first.wrapping_add(index as u64))
    }
}

impl Thread {
    /// # Safety
    /// The call must be of `GOMP_taskloop`, or of its unsigned form.
    pub(super) unsafe fn spawn_loop(&mut self, is_signed: bool, call: &Call) -> Option<Pending> {
        let (split, flags) = (Split::of(is_signed, call)?, call.argument(FLAGS));
        let (site, has_group) = (site_of(call.argument(0)), flags & HAS_NO_GROUP == 0);
        if has_group {
            self.begin_group(call.runtime);
        }
        // A thread's ids count up, until it drops a task or recording is turned off.
        let label = recorder::site(LABELS.taskloop, site);
        let id = self.create(label);
        let others = (1..split.count).take_while(|_| id != 0 && self.create(label) != 0).count();
        let split = Split { count: u32::from(id != 0) + others as u32, ..split };

        let mut header = Header { id, scope: self.frame().scope, written: 2, ..Header::default() };
        if has_group {
            tasks::begin_join_at(recorder::site(LABELS.taskgroup, site), recorder::now());
        }
        // SAFETY: the caller's promise. The flag says that the data has a third word.
        unsafe {
            if flags & HAS_REDUCTIONS != 0 {
                header.words[2] = (call.argument(DATA) as *const usize).add(2).read();
            }
            self.wrap(header, Some(split), call);
        }
        Some(if has_group { Pending::Group } else { Pending::Nothing })
    }
}
