//! Describes MPI functions, and exports the symbols through which each is reached.

use std::ffi::CStr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use weftline_model::Category;
use weftline_recorder as recorder;

use super::{Words, arch, loader};
use crate::mpi::call::Call;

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
    pub form: Form,
    /// Passes the call on and records it. The call must be one of this function.
    pub handler: unsafe fn(&mut Call) -> i32,
    /// Its region, or 0 before the first call.
    pub region: AtomicU32,
}

impl Function {
    /// The label of its spans when called from `caller`.
    #[inline]
    pub fn label(&self, caller: usize) -> u32 {
        let mut region = self.region.load(Relaxed);
        if region == 0 {
            region = recorder::runtime_region(self.name, self.category, self.waits);
            self.region.store(region, Relaxed);
        }
        recorder::site(region, caller)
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

/// One exported name of a [`Function`].
pub struct Symbol {
    /// Ends in a NUL.
    name: &'static str,
    pub function: &'static Function,
    pub binding: Binding,
    next: AtomicUsize,
}

impl Symbol {
    pub const fn new(name: &'static str, function: &'static Function, binding: Binding) -> Self {
        Self { name, function, binding, next: AtomicUsize::new(0) }
    }

    /// The definition that the program would have reached without us.
    #[inline]
    pub fn next(&self, caller: usize) -> Option<Next> {
        match self.next.load(Acquire) {
            0 => self.resolve(caller),
            address => Some(Next(address)),
        }
    }

    #[cold]
    fn resolve(&self, caller: usize) -> Option<Next> {
        let address = loader::find(CStr::from_bytes_with_nul(self.name.as_bytes()).ok()?, caller)?;
        self.next.store(address, Release);
        Some(Next(address))
    }
}

/// The definition that one of our symbols hides.
#[derive(Clone, Copy)]
pub struct Next(usize);

impl Next {
    pub fn address(self) -> usize {
        self.0
    }

    /// Calls it.
    ///
    /// # Safety
    /// The words must be valid arguments for it.
    #[inline(always)]
    pub unsafe fn call(self, words: &Words) -> i32 {
        // SAFETY: MPI's functions take only integers and pointers, which the caller vouches for.
        unsafe { arch::invoke(self.0, words) }
    }
}

/// Declares functions and exports their symbols. [`crate::mpi::table`] explains the rows.
macro_rules! functions {
    ($($category:ident, $form:ident, waits: $waits:literal {
        $($name:ident $fortran:ident $(+$extra:ident)* => $handler:expr;)*
    })*) => {$($(
        const _: () = {
            static FUNCTION: Function = Function {
                name: concat!("MPI_", stringify!($name)),
                category: weftline_model::Category::$category,
                waits: $waits,
                form: Form::$form,
                // SAFETY: the row names a handler whose parameters are this function's.
                handler: |call| unsafe { Handler::handle($handler, call) },
                region: std::sync::atomic::AtomicU32::new(0),
            };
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
