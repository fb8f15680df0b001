//! The stubs that stand in for the definitions of MPI's functions.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::names::Meaning;
use super::{Binding, Frame, Function, dispatch};
use crate::linking::words::{STUB_BYTES, stubs};

/// A library with all its Fortran bindings takes under a quarter of them.
const STUBS: usize = 8192;

/// Serves calls that arrive through a symbol. The frame must hold arguments for that symbol.
pub type Server = unsafe extern "C-unwind" fn(&'static Symbol, &Frame) -> i32;

/// One definition of a [`Function`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Symbol {
    /// First, where [`entry`](crate::linking::words::entry) looks for it.
    server: Server,
    pub function: &'static Function,
    pub next: Next,
    pub binding: Binding,
    /// As in a [`Meaning`].
    pub is_public: bool,
    stub: Stub,
}

/// The symbol that each stub serves. None is ever freed.
static SERVED: [AtomicPtr<Symbol>; STUBS] = [const { AtomicPtr::new(ptr::null_mut()) }; STUBS];

// SAFETY: a stub's address is given out only once it has a symbol, which is what `entry` takes.
#[unsafe(naked)]
unsafe extern "C-unwind" fn first_stub() {
    stubs!(SERVED, STUBS)
}

#[derive(Clone, Copy)]
pub struct Stub(usize);

impl Stub {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..STUBS).map(Self)
    }

    /// The one that begins at an address.
    pub fn at(address: usize) -> Option<Self> {
        let index = address.wrapping_sub(Self(0).address()) / STUB_BYTES;
        (index < STUBS).then_some(Self(index))
    }

    pub fn address(self) -> usize {
        first_stub as *const () as usize + self.0 * STUB_BYTES
    }

    /// `None` while it is free.
    pub fn symbol(self) -> Option<&'static Symbol> {
        // SAFETY: it is null, or was leaked.
        unsafe { SERVED[self.0].load(Acquire).as_ref() }
    }

    /// Makes it stand in for the definition at `address`.
    pub fn assign(self, Meaning { function, binding, is_public }: Meaning, address: usize) {
        let (server, next) = (dispatch::serve_first_call, Next(address));
        Symbol { server, function, next, binding, is_public, stub: self }.served_by(server);
    }

    /// Frees it, once its definition has been unloaded.
    pub fn free(self) {
        SERVED[self.0].store(ptr::null_mut(), Release);
    }
}

impl Symbol {
    /// Sends all later calls to `server`.
    pub fn served_by(self, server: Server) {
        SERVED[self.stub.0].store(Box::into_raw(Box::new(Self { server, ..self })), Release);
    }
}

/// The definition that one of our stubs hides.
#[derive(Clone, Copy)]
pub struct Next(usize);

impl Next {
    pub fn address(self) -> usize {
        self.0
    }

    /// Calls it with the frame's words, or with only a [few](super::FEW) of them.
    ///
    /// # Safety
    /// The words must be valid arguments for it.
    #[inline(always)]
    pub unsafe fn call(self, frame: &Frame, few: bool) -> i32 {
        // SAFETY: MPI's functions take only integers and pointers, which the caller vouches for.
        unsafe { frame.invoke(self.address(), few) }
    }
}
