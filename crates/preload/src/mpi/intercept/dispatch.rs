//! Decides whether a call that arrives is recorded or only passed on.

use std::cell::Cell;
use std::ptr;
use std::sync::OnceLock;

use weftline_recorder as recorder;

use super::{Binding, Frame, Function, Next, Provider, Symbol, nesting, withdraw};
use crate::mpi::call::Call;
use crate::mpi::library::Library;

/// What a function returns that no library defines: an error class in every MPI.
const UNDEFINED_FUNCTION: i32 = 16;

static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();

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
    #[inline(always)]
    fn current<'a>() -> &'a Self {
        // SAFETY: it has no destructor, so it lasts as long as its thread, which it cannot leave.
        unsafe { &*THREAD.with(ptr::from_ref) }
    }

    /// Whether it is in no MPI call.
    #[inline(always)]
    fn is_outside(&self) -> bool {
        self.inside.get().is_none() && self.fortran.get().is_none()
    }

    fn awaits(&self, function: &Function) -> bool {
        self.fortran.get().is_some_and(|call| ptr::eq(call.function, function))
    }

    /// The place in the program that a call within another stands for. `None` if it is MPI's own.
    #[inline(never)]
    fn origin(&self, symbol: &Symbol, frame: &Frame, mpi: &Library) -> Option<usize> {
        if self.awaits(symbol.function) {
            return self.fortran.take().map(|call| call.caller);
        }
        let is_internal = |outer| nesting::is_internal(frame.caller, outer, mpi);
        (!self.inside.get().is_some_and(is_internal)).then_some(frame.caller)
    }
}

thread_local! {
    static THREAD: Thread = const { Thread { inside: Cell::new(None), fortran: Cell::new(None) } };
}

/// Whether the MPI library is carrying out a call on this thread.
pub fn is_inside() -> bool {
    !Thread::current().is_outside()
}

/// Puts a cell's value back, even when an error handler throws.
struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<'a, T: Copy> Restore<'a, T> {
    fn after_setting(cell: &'a Cell<T>, value: T) -> Self {
        Self(cell, cell.replace(value))
    }
}

impl<T: Copy> Drop for Restore<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

/// A call from the program's own code, in plain C, while recording is on.
pub struct Direct<'a> {
    pub mpi: &'static Library,
    next: Next,
    frame: &'a Frame,
    thread: &'a Thread,
}

impl<'a> Direct<'a> {
    /// `None` for any other call, for the first, and where there is a scope.
    #[inline(always)]
    pub fn of(symbol: &'static Symbol, frame: &'a Frame) -> Option<Self> {
        Self::provided(recorder::is_unscoped, symbol, frame)
    }

    /// The same for a function that the scope leaves out.
    #[inline(always)]
    pub fn left_out(symbol: &'static Symbol, frame: &'a Frame) -> Option<Self> {
        symbol.function.is_left_out().then_some(())?;
        Self::provided(recorder::is_recording, symbol, frame)
    }

    #[inline(always)]
    fn provided(
        mode: impl Fn() -> bool,
        symbol: &'static Symbol,
        frame: &'a Frame,
    ) -> Option<Self> {
        let (mpi, thread) = (LIBRARY.get()?.as_ref()?, Thread::current());
        let is_plain = symbol.binding == Binding::C && thread.is_outside() && mode();
        is_plain.then_some(Self { mpi, next: symbol.next(frame.caller)?, frame, thread })
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> usize {
        self.frame.word(index).map_or(0, Cell::get)
    }

    /// Lets the library carry it out.
    ///
    /// # Safety
    /// The frame must hold valid arguments for the function, which has only a [few](super::FEW).
    #[inline(always)]
    pub unsafe fn forward(&self) -> i32 {
        self.thread.inside.set(Some(self.next));
        let _outside = Restore(&self.thread.inside, None);
        // SAFETY: the caller vouches for the frame, and `next` is what the symbol hides.
        unsafe { self.next.call(self.frame, true) }
    }
}

/// Serves a call of a C symbol. Each use compiles to a path of its own, which is the fastest.
///
/// # Safety
/// The frame must hold the program's arguments to `symbol`, and `handle` be made for them.
#[inline(always)]
pub unsafe fn serve(
    symbol: &'static Symbol,
    frame: &Frame,
    handle: impl FnOnce(&mut Call) -> i32,
) -> i32 {
    let Some(next) = symbol.next(frame.caller) else { return UNDEFINED_FUNCTION };
    let thread = Thread::current();
    let recorded = library(frame.caller).and_then(|mpi| {
        let caller =
            if thread.is_outside() { frame.caller } else { thread.origin(symbol, frame, mpi)? };
        Some((mpi, caller))
    });
    let Some((mpi, caller)) = recorded else {
        // SAFETY: the caller vouches for the frame.
        return unsafe { pass_on(next, frame) };
    };
    let _inside = Restore::after_setting(&thread.inside, Some(next));
    // SAFETY: the caller vouches for the frame, and `next` is what the symbol hides.
    let mut call = unsafe { Call::begin(mpi, symbol, next, frame, caller) };
    handle(&mut call)
}

/// As [`serve`], with one copy of the code for all uses.
///
/// # Safety
/// As for [`serve`].
#[inline(never)]
pub unsafe fn serve_compactly(
    symbol: &'static Symbol,
    frame: &Frame,
    handle: fn(&mut Call) -> i32,
) -> i32 {
    // SAFETY: the conditions are the same.
    unsafe { serve(symbol, frame, handle) }
}

/// Serves a call of a Fortran symbol, which is recorded when the binding calls the C function.
///
/// # Safety
/// The frame must hold the program's arguments to `symbol`.
pub unsafe extern "C-unwind" fn serve_fortran(symbol: &'static Symbol, frame: &Frame) -> i32 {
    let (function, caller) = (symbol.function, frame.caller);
    let Some(next) = symbol.next(caller) else { return UNDEFINED_FUNCTION };
    // SAFETY: the caller vouches for the frame.
    let pass_on = || unsafe { pass_on(next, frame) };
    THREAD.with(|thread| {
        // The call is awaited already where one Fortran binding is built on another.
        if library(caller).is_none() || thread.awaits(function) {
            return pass_on();
        }
        let _noted =
            Restore::after_setting(&thread.fortran, Some(FortranCall { function, caller }));
        let result = pass_on();
        if thread.awaits(function) {
            // The binding answered by itself, as Open MPI's does for an empty array of requests.
            let (label, time) = (function.label(caller), recorder::now());
            recorder::enter_at(label, time);
            recorder::leave_at(label, time);
        }
        result
    })
}

/// # Safety
/// The frame must hold the program's arguments to the symbol that hides `next`.
#[inline(never)]
unsafe fn pass_on(next: Next, frame: &Frame) -> i32 {
    // SAFETY: these are the program's own arguments, on their way to the function that it meant.
    unsafe { next.call(frame, false) }
}

/// The program's MPI library, if calls to it are to be recorded.
#[inline(always)]
fn library(caller: usize) -> Option<&'static Library> {
    LIBRARY.get_or_init(move || attach(caller)).as_ref().filter(|_| recorder::is_active())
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
