//! Decides whether a call that arrives is recorded or only passed on.

use std::cell::Cell;
use std::ptr;
use std::sync::OnceLock;

use weftline_recorder as recorder;

use super::{Binding, Function, Next, Provider, Symbol, Words, nesting, withdraw};
use crate::mpi::call::Call;
use crate::mpi::library::Library;

/// What a function returns that no library defines: an error class in every MPI.
const UNDEFINED_FUNCTION: i32 = 16;

/// A call that a Fortran binding has yet to turn into its C form.
#[derive(Clone, Copy)]
struct FortranCall {
    function: &'static Function,
    caller: usize,
}

struct Thread {
    /// Where the innermost recorded call is being passed on to.
    inside: Cell<Option<Next>>,
    fortran: Cell<Option<FortranCall>>,
}

impl Thread {
    fn awaits(&self, function: &Function) -> bool {
        self.fortran.get().is_some_and(|call| ptr::eq(call.function, function))
    }
}

thread_local! {
    static THREAD: Thread = const { Thread { inside: Cell::new(None), fortran: Cell::new(None) } };
}

/// Puts a cell's value back, even when an error handler throws.
struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<'a, T: Copy> Restore<'a, T> {
    fn after_setting(cell: &'a Cell<T>, value: T) -> Self {
        Self(cell, cell.replace(value))
    }
}

impl<T: Copy> Drop for Restore<'_, T> {
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

/// Serves a call of `symbol` that will return to `caller`.
///
/// # Safety
/// The words must be the program's arguments to that symbol.
pub unsafe extern "C-unwind" fn dispatch(
    symbol: &'static Symbol,
    words: &mut Words,
    caller: usize,
) -> i32 {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();

    let Some(next) = symbol.next(caller) else { return UNDEFINED_FUNCTION };
    // SAFETY: these are the program's own arguments, on their way to the function that it meant.
    let pass_on = |words: &Words| unsafe { next.call(words) };
    let mpi = match LIBRARY.get_or_init(|| attach(caller)) {
        Some(mpi) if recorder::is_active() => mpi,
        _ => return pass_on(words),
    };
    let function = symbol.function;
    THREAD.with(|thread| {
        if symbol.binding == Binding::Fortran {
            return through_fortran(thread, FortranCall { function, caller }, || pass_on(words));
        }
        let caller = if thread.awaits(function) {
            thread.fortran.take().map_or(caller, |call| call.caller)
        } else if thread.inside.get().is_some_and(|outer| nesting::is_internal(caller, outer, mpi))
        {
            return pass_on(words);
        } else {
            caller
        };
        let _inside = Restore::after_setting(&thread.inside, Some(next));
        // SAFETY: the words are the arguments of `symbol`, whose function this handler is for.
        unsafe { (function.handler)(&mut Call::begin(mpi, symbol, next, words, caller)) }
    })
}

#[inline(never)]
fn through_fortran(thread: &Thread, call: FortranCall, pass_on: impl FnOnce() -> i32) -> i32 {
    if thread.awaits(call.function) {
        // One Fortran binding is built on another.
        return pass_on();
    }
    let _noted = Restore::after_setting(&thread.fortran, Some(call));
    let result = pass_on();
    if thread.awaits(call.function) {
        // The binding answered by itself, as Open MPI's does for an empty array of requests.
        let (label, time) = (call.function.label(call.caller), recorder::now());
        recorder::enter_at(label, time);
        recorder::leave_at(label, time);
    }
    result
}

/// Finds and recognises the program's MPI library.
#[cold]
fn attach(caller: usize) -> Option<Library> {
    recorder::mark_mpi_seen();
    let provider = Provider::of(c"PMPI_Comm_size", caller);
    withdraw::withdraw_missing_from(provider);
    let library = provider.and_then(Library::recognise);
    if library.is_none() {
        recorder::warn(
            "MPI calls were not recorded: the program's MPI library has the ABI of neither MPICH, \
             Open MPI nor the MPI standard.",
        );
    }
    library
}
