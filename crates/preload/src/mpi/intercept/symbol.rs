//! Describes MPI functions, and exports the symbols through which each is reached.

use std::ffi::CStr;
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use weftline_model::Category;
use weftline_recorder as recorder;

use super::{Frame, dispatch};
use crate::linking::loader;

/// How a function's operation ends, and so what its last arguments are.
#[derive(Clone, Copy)]
pub enum Form {
    /// Within the call.
    Blocking,
    /// Through a request.
    Immediate,
    /// Through a request that can be started many times.
    Persistent,
    /// Likewise, with an `MPI_Info` before the request.
    Hinted,
}

/// An MPI function, in whatever language.
pub struct Function {
    /// Its name in C.
    pub name: &'static str,
    pub category: Category,
    /// Whether it can block on other ranks.
    pub waits: bool,
    /// Its region, or 0 before the first call.
    pub region: AtomicU32,
}

impl Function {
    /// The label of its spans when called from `caller`.
    #[inline(always)]
    pub fn label(&self, caller: usize) -> u32 {
        let mut region = self.region.load(Relaxed);
        if region == 0 {
            region = self.define();
        }
        recorder::site(region, caller)
    }

    /// Whether a scope is known to leave out all its spans.
    #[inline(always)]
    pub fn is_left_out(&self) -> bool {
        recorder::is_left_out(self.region.load(Relaxed))
    }

    /// Whether it may send a buffer of the program's.
    pub fn may_send(&self) -> bool {
        match self.category {
            Category::Message => self.name.contains("end") || self.name.contains("Start"),
            category => matches!(category, Category::Collective | Category::OneSided),
        }
    }

    #[cold]
    fn define(&self) -> u32 {
        let region = recorder::runtime_region(self.name, self.category, self.waits);
        self.region.store(region, Relaxed);
        region
    }
}

/// The conventions that a symbol follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// C, with `int` counts.
    C,
    /// C, with `MPI_Count` counts.
    Large,
    /// Any of Fortran's.
    Fortran,
}

/// Serves calls that arrive through a symbol. The frame must hold arguments for that symbol.
type Server = unsafe extern "C-unwind" fn(&'static Symbol, &Frame) -> i32;

/// One exported name of a [`Function`].
#[repr(C)]
pub struct Symbol {
    /// First, where [`entry`](super::entry) looks for it.
    server: Server,
    /// Ends in a NUL.
    name: &'static str,
    pub function: &'static Function,
    pub binding: Binding,
    next: AtomicUsize,
}

impl Symbol {
    pub const fn new(
        name: &'static str,
        function: &'static Function,
        binding: Binding,
        in_c: Server,
    ) -> Self {
        let server = if let Binding::Fortran = binding { dispatch::serve_fortran } else { in_c };
        Self { server, name, function, binding, next: AtomicUsize::new(0) }
    }

    /// The definition that the program would have reached without us.
    #[inline(always)]
    pub fn next(&self, caller: usize) -> Option<Next> {
        NonZeroUsize::new(self.next.load(Acquire)).or_else(|| self.resolve(caller)).map(Next)
    }

    #[cold]
    fn resolve(&self, caller: usize) -> Option<NonZeroUsize> {
        let address = loader::find(CStr::from_bytes_with_nul(self.name.as_bytes()).ok()?, caller)?;
        self.next.store(address, Release);
        NonZeroUsize::new(address)
    }
}

/// The definition that one of our symbols hides.
#[derive(Clone, Copy)]
pub struct Next(NonZeroUsize);

impl Next {
    pub fn address(self) -> usize {
        self.0.get()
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

/// Declares functions and exports their symbols. [`crate::mpi::table`] explains the rows.
macro_rules! functions {
    ($($category:ident, $form:ident, waits: $waits:literal {
        $($name:ident $fortran:ident $(+$extra:ident)* => $handler:expr $(, after $quick:path)?;)*
    })*) => {$($(
        const _: () = {
            static FUNCTION: Function = Function {
                name: concat!("MPI_", stringify!($name)),
                category: Category::$category,
                waits: $waits,
                region: std::sync::atomic::AtomicU32::new(0),
            };
            unsafe extern "C-unwind" fn server(symbol: &'static Symbol, frame: &Frame) -> i32 {
                // SAFETY: the frame is for one of this row's symbols, as both paths need.
                unsafe {
                    $(if let Some(code) = $quick(symbol, frame) { return code; })?
                    serve_fully(symbol, frame)
                }
            }
            #[inline(never)]
            unsafe extern "C-unwind" fn serve_fully(symbol: &'static Symbol, frame: &Frame) -> i32 {
                #[inline(always)]
                fn handle(call: &mut Call) -> i32 {
                    // SAFETY: only calls of this row's function come here, and the row names a
                    // handler whose parameters are that function's.
                    unsafe { Handler::handle($handler, call, Form::$form) }
                }
                // SAFETY: the frame is for one of this row's symbols, as `handle` needs.
                unsafe {
                    if const { matches!(Category::$category, Category::Message | Category::Completion) } {
                        serve(symbol, frame, handle)
                    } else {
                        serve_compactly(symbol, frame, handle)
                    }
                }
            }
            functions!(@export C, "MPI_" $name "");
            functions!(@export C, "PMPI_" $name "");
            functions!(@export Fortran, "mpi_" $fortran "_" "__" "_f08_" "_f08ts_");
            $(functions!(@$extra $name $fortran);)*
        };
    )*)*};
    (@large $name:ident $fortran:ident) => {
        functions!(@export Large, "MPI_" $name "_c");
        functions!(@export Large, "PMPI_" $name "_c");
        functions!(@export Fortran, "mpi_" $fortran
            "_c_f08_" "_c_f08ts_" "_f08_large_" "_f08ts_large_");
    };
    (@cptr $name:ident $fortran:ident) => {
        functions!(@export Fortran, "mpi_" $fortran "_cptr_");
    };
    (@export $binding:ident, $prefix:literal $stem:ident $($suffix:literal)*) => {$(
        const _: () = {
            static SYMBOL: Symbol = Symbol::new(
                concat!($prefix, stringify!($stem), $suffix, "\0"),
                &FUNCTION,
                Binding::$binding,
                server,
            );
            #[unsafe(naked)]
            #[unsafe(export_name = concat!($prefix, stringify!($stem), $suffix))]
            unsafe extern "C-unwind" fn exported() {
                stub!(SYMBOL)
            }
        };
    )*};
}
pub(crate) use functions;
