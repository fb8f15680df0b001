//! Keeps LLVM's runtime from overrunning a buffer for our sake.
//!
//! When it reports a wait for dependences to a tool, it writes the kind of clause `i` to place
//! `count + i` if that is `mutexinoutset` or `inoutset`. The buffer has room for those places only if
//! a second list of clauses, which compilers leave empty, is as long as the first. So such a wait is
//! given one, of clauses that name nothing.

use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::stand_ins::StandIn;
use super::{runtime, thread};
use crate::linking::loader;
use crate::openmp::graph::{INOUTSET, MUTEXINOUTSET};

/// The runtime's `kmp_depend_info_t`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Clause {
    address: usize,
    length: usize,
    flags: u8,
}

/// `depend(in)` on null.
const NOTHING: Clause = Clause { address: 0, length: 0, flags: 1 };
const MUTEXINOUTSET_FLAG: u8 = 4;
const INOUTSET_FLAG: u8 = 8;

/// The older function ignores the last argument.
type Wait = unsafe extern "C" fn(usize, i32, i32, *const Clause, i32, *const Clause, i32);

static THEIRS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub fn stand_ins() -> [StandIn; 2] {
    [
        (c"__kmpc_omp_wait_deps", wait::<0> as Wait as usize, &THEIRS[0]),
        (c"__kmpc_omp_taskwait_deps_51", wait::<1> as Wait as usize, &THEIRS[1]),
    ]
}

unsafe extern "C" fn wait<const WHICH: usize>(
    place: usize,
    thread: i32,
    count: i32,
    clauses: *const Clause,
    mut more_count: i32,
    mut more: *const Clause,
    nowait: i32,
) {
    let theirs = THEIRS[WHICH].load(Relaxed);
    let pad = |thread: &mut thread::Thread| {
        // SAFETY: the program passes that many clauses.
        let clauses = unsafe { slice::from_raw_parts(clauses, count as usize) };
        let misplaced = |(index, clause): (usize, &Clause)| match clause.flags {
            MUTEXINOUTSET_FLAG => Some((index, MUTEXINOUTSET)),
            INOUTSET_FLAG => Some((index, INOUTSET)),
            _ => None,
        };
        thread.misplaced_kinds = clauses.iter().enumerate().filter_map(misplaced).collect();
        (!thread.misplaced_kinds.is_empty()).then(|| vec![NOTHING; clauses.len()])
    };
    let is_at_risk = count > 0 && more_count == 0 && runtime::holds(theirs);
    let padding = is_at_risk.then(|| thread::with(pad)).flatten().flatten();
    if let Some(padding) = &padding {
        (more_count, more) = (count, padding.as_ptr());
    }
    // SAFETY: these are the program's arguments for that function, with a valid second list.
    unsafe { loader::cast::<Wait>(theirs)(place, thread, count, clauses, more_count, more, nowait) }
}
