//! Decides whether a call that arrives is recorded or only passed on.

use std::cell::Cell;
use std::ffi::CStr;
use std::ptr;
use std::sync::OnceLock;

use weftline_model::Category;
use weftline_recorder::{self as recorder, contained};

use super::{Binding, Frame, Function, Provider, Symbol, nesting};
use crate::linking::loader;
use crate::local::Local;
use crate::mpi::call::Call;
use crate::mpi::library::Library;

static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();

/// A call that a Fortran binding has yet to turn into its C form.
#[derive(Clone, Copy)]
struct FortranCall {
    function: &'static Function,
    caller: usize,
}

struct Thread {
    /// The innermost recorded call.
    inside: Cell<Option<&'static Symbol>>,
    fortran: Cell<Option<FortranCall>>,
}

impl Thread {
    #[inline(always)]
    fn current<'a>() -> &'a Self {
        static OWN: Local<Thread> = Local::new(&THREAD);
        // SAFETY: it has no destructor, so it lasts as long as its thread, which it cannot leave.
        unsafe { &*OWN.with(ptr::from_ref) }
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
        let Some(outer) = self.inside.get() else { return Some(frame.caller) };
        contained(|| nesting::site(symbol, frame.caller, outer, mpi))?
    }
}

thread_local! {
    static THREAD: Thread = const { Thread { inside: Cell::new(None), fortran: Cell::new(None) } };
}

/// Whether the MPI library is carrying out a call on this thread.
#[inline(always)]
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
    symbol: &'static Symbol,
    frame: &'a Frame,
    thread: &'a Thread,
}

impl<'a> Direct<'a> {
    /// `None` for any other call, and where there is a scope.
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
        is_plain.then_some(Self { mpi, symbol, frame, thread })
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
        self.thread.inside.set(Some(self.symbol));
        let _outside = Restore(&self.thread.inside, None);
        // SAFETY: the caller vouches for the frame, and `next` is what the symbol hides.
        unsafe { self.symbol.next.call(self.frame, true) }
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
    let thread = Thread::current();
    let recorded = library(symbol.function).and_then(|mpi| {
        let caller =
            if thread.is_outside() { frame.caller } else { thread.origin(symbol, frame, mpi)? };
        Some((mpi, caller))
    });
    let Some((mpi, caller)) = recorded else {
        // SAFETY: the caller vouches for the frame.
        return unsafe { serve_unrecorded(symbol, frame) };
    };
    let _inside = Restore::after_setting(&thread.inside, Some(symbol));
    // SAFETY: the caller vouches for the frame.
    let mut call = unsafe { Call::begin(mpi, symbol, frame, caller) };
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
unsafe extern "C-unwind" fn serve_fortran(symbol: &'static Symbol, frame: &Frame) -> i32 {
    let (function, caller) = (symbol.function, frame.caller);
    // SAFETY: the caller vouches for the frame.
    let pass_on = || unsafe { pass_on(symbol, frame) };
    THREAD.with(|thread| {
        // The call is awaited already where one Fortran binding is built on another.
        if library(function).is_none() || thread.awaits(function) {
            return pass_on();
        }
        let _noted =
            Restore::after_setting(&thread.fortran, Some(FortranCall { function, caller }));
        let result = pass_on();
        if thread.awaits(function) {
            // The binding answered by itself, as Open MPI's does for an empty array of requests.
            contained(|| {
                let (label, time) = (function.label(caller), recorder::now());
                recorder::enter_at(label, time);
                recorder::leave_at(label, time);
            });
        }
        result
    })
}

/// Serves a symbol's first call, and settles how the later ones are served.
///
/// # Safety
/// The frame must hold the program's arguments to `symbol`.
pub unsafe extern "C-unwind" fn serve_first_call(symbol: &'static Symbol, frame: &Frame) -> i32 {
    let server = match contained(|| recorder::unseen(|| attach(symbol))) {
        Some(true) if symbol.binding == Binding::Fortran => serve_fortran,
        Some(true) => symbol.function.server,
        _ => pass_on,
    };
    symbol.served_by(server);
    contained(recorder::mark_mpi_seen);
    // SAFETY: the caller vouches for the frame, and each of these servers suits the symbol.
    unsafe { server(symbol, frame) }
}

/// # Safety
/// The frame must hold the program's arguments to `symbol`.
#[inline(never)]
unsafe extern "C-unwind" fn pass_on(symbol: &'static Symbol, frame: &Frame) -> i32 {
    // SAFETY: these are the program's own arguments, on their way to the function that it meant.
    unsafe { symbol.next.call(frame, false) }
}

/// After a panic no event tells the global views that they may call MPI, and other ranks' rounds would
/// wait for this one's.
///
/// # Safety
/// The frame must hold the program's arguments to `symbol`.
#[inline(never)]
unsafe fn serve_unrecorded(symbol: &'static Symbol, frame: &Frame) -> i32 {
    let thread = Thread::current();
    let is_outermost = recorder::has_panicked() && thread.is_outside();
    let _inside = is_outermost.then(|| Restore::after_setting(&thread.inside, Some(symbol)));
    if is_outermost
        && matches!(symbol.function.meaning.category, Category::Message | Category::Collective)
    {
        weftline_policy::advance_views();
    }
    // SAFETY: the caller vouches for the frame.
    unsafe { pass_on(symbol, frame) }
}

/// The program's MPI library, if calls to it are to be recorded. After a panic, `MPI_Init` is still
/// served, since the other ranks may expect this one to compare clocks with them.
#[inline(always)]
fn library(function: &Function) -> Option<&'static Library> {
    let is_served = recorder::is_active() || (recorder::has_panicked() && function.starts_mpi());
    LIBRARY.get()?.as_ref().filter(|_| is_served)
}

/// Recognises the first MPI library that the program calls. True if `symbol` belongs to that.
fn attach(symbol: &Symbol) -> bool {
    const MARK: &CStr = c"PMPI_Comm_size";
    let address = symbol.next.address();
    // A profiling layer need not be linked against MPI.
    let own = Provider::at(address).and_then(|module| module.function(MARK));
    let mark = own.or_else(|| loader::find(MARK, address));
    let recognised = mark.filter(|_| LIBRARY.get().is_none()).and_then(Provider::at);
    let recognised = recognised.and_then(Library::recognise);
    let reason = match LIBRARY.get_or_init(|| recognised) {
        None => {
            "the program's MPI library has the ABI of neither MPICH, Open MPI nor the MPI standard"
        }
        Some(mpi) if own.is_some_and(|own| own != mpi.provider.address()) => {
            "they went to a second MPI library in the same process"
        }
        Some(_) => return true,
    };
    recorder::warn(&format!("MPI calls were not recorded: {reason}."));
    false
}
