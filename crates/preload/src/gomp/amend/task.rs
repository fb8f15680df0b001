//! `task`, and its `depend` clauses.

use std::slice;

use super::{Copier, next};

pub type Task = unsafe extern "C-unwind" fn(
    body: usize,
    data: *mut u8,
    copier: Option<Copier>,
    size: usize,
    alignment: usize,
    deferred: bool,
    flags: u32,
    clauses: *const usize,
);

const HAS_CLAUSES: u32 = 1 << 3;
/// The kinds in an `omp_depend_t`.
const IN: usize = 1;
const OUT: usize = 2;
const INOUT: usize = 3;
const MUTEXINOUTSET: usize = 4;

/// What to make of a list of clauses.
enum Clauses {
    Same,
    /// An iterator has left none, which the runtime would misread.
    Empty,
    /// They name `omp_all_memory`, which the runtime would ignore. Awaiting all siblings, and then
    /// the task, gives the same order.
    AllMemory,
    /// The same with only `in` and `out`, which is stricter.
    Plain(Vec<usize>),
}

/// The runtime aborts on `inoutset`. With a tool, `mutexinoutset` in a wait overruns its memory.
///
/// # Safety
/// `list` must be GCC's: the number of clauses and of writers, or else 0 and the numbers of clauses,
/// writers, `mutexinoutset`s and readers; then their addresses; then pointers to `omp_depend_t`s.
unsafe fn review(list: *const usize, waits: bool) -> Clauses {
    // SAFETY: the caller's promise.
    let (entries, [writers, exclusive, readers]) = unsafe {
        let word = |index| list.add(index).read();
        match word(0) {
            0 if word(1) == 0 => return Clauses::Empty,
            0 => (slice::from_raw_parts(list.add(5), word(1)), [2, 3, 4].map(word)),
            all => (slice::from_raw_parts(list.add(2), all), [word(1), 0, all - word(1)]),
        }
    };
    let clauses = entries.iter().enumerate().map(|(index, &entry)| match index {
        _ if index < writers => [entry, OUT],
        _ if index < writers + exclusive => [entry, MUTEXINOUTSET],
        _ if index < writers + exclusive + readers => [entry, IN],
        // SAFETY: the caller's promise. The object is an address and a kind.
        _ => unsafe { (entry as *const [usize; 2]).read() },
    });
    if clauses.clone().any(|clause| matches!(clause, [0, OUT | INOUT])) {
        return Clauses::AllMemory;
    }
    if clauses.clone().all(|[_, kind]| kind <= if waits { INOUT } else { MUTEXINOUTSET }) {
        return Clauses::Same;
    }
    let (readers, writers): (Vec<_>, Vec<_>) = clauses.partition(|&[_, kind]| kind == IN);
    let addresses = writers.iter().chain(&readers).map(|&[address, _]| address);
    Clauses::Plain([entries.len(), writers.len()].into_iter().chain(addresses).collect())
}

#[allow(clippy::too_many_arguments)]
pub unsafe extern "C-unwind" fn task(
    body: usize,
    mut data: *mut u8,
    mut copier: Option<Copier>,
    size: usize,
    alignment: usize,
    mut deferred: bool,
    mut flags: u32,
    mut clauses: *const usize,
) {
    // SAFETY: these are the program's arguments, and what replaces them outlives the last call.
    unsafe {
        let reviewed =
            if flags & HAS_CLAUSES == 0 { Clauses::Same } else { review(clauses, !deferred) };
        match &reviewed {
            Clauses::Same => {}
            Clauses::Empty => flags &= !HAS_CLAUSES,
            Clauses::Plain(list) => clauses = list.as_ptr(),
            Clauses::AllMemory => (deferred, flags) = (false, flags & !HAS_CLAUSES),
        }
        // The runtime would run an undeferred task on its creator's arguments, uncopied.
        let mut own = Vec::<u8>::new();
        if let Some(copier) = copier.take_if(|_| !deferred) {
            own.reserve(size + alignment);
            let start = own.as_mut_ptr().map_addr(|start| start.next_multiple_of(alignment.max(1)));
            copier(start, std::mem::replace(&mut data, start));
        }
        if matches!(reviewed, Clauses::AllMemory) {
            (next().taskwait)();
        }
        (next().task)(body, data, copier, size, alignment, deferred, flags, clauses);
    }
}

pub unsafe extern "C-unwind" fn taskwait_depend(clauses: *const usize) {
    // SAFETY: this is the program's list, or one of the same form.
    unsafe {
        match (review(clauses, true), next().taskwait_depend) {
            (Clauses::Empty, _) => {}
            (Clauses::Same, Some(wait)) => wait(clauses),
            (Clauses::Plain(list), Some(wait)) => wait(list.as_ptr()),
            _ => (next().taskwait)(),
        }
    }
}
