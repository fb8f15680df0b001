//! Describes MPI functions.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use weftline_model::{Category, Role, mpi};
use weftline_recorder as recorder;

use super::symbol::Server;
use crate::paths;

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
    pub meaning: mpi::Call,
    /// Its region, or 0 before the first call.
    pub region: AtomicU32,
    pub form: Form,
    /// Serves its calls from C.
    pub server: Server,
    /// Whether MPI's own modules call it by the name that programs use.
    pub is_used_by_mpi: AtomicBool,
}

impl Function {
    /// The label of its spans when called from `caller`, along the present call path.
    #[inline(always)]
    pub fn label(&self, caller: usize) -> u32 {
        let mut region = self.region.load(Relaxed);
        if region == 0 {
            region = self.define();
        }
        paths::label(region, caller)
    }

    /// Whether a scope is known to leave out all its spans.
    #[inline(always)]
    pub fn is_left_out(&self) -> bool {
        recorder::is_left_out(self.region.load(Relaxed))
    }

    /// Whether it may send a buffer of the program's.
    pub fn may_send(&self) -> bool {
        match self.meaning.category {
            Category::Message => self.name.contains("end") || self.name.contains("Start"),
            category => matches!(category, Category::Collective | Category::OneSided),
        }
    }

    /// Whether it is `MPI_Init` or `MPI_Init_thread`.
    pub fn starts_mpi(&self) -> bool {
        self.meaning.role == Role::Init
    }

    #[cold]
    fn define(&self) -> u32 {
        let mpi::Call { category, role, waits } = self.meaning;
        let region = recorder::runtime_region(self.name, category, role, waits);
        self.region.store(region, Relaxed);
        region
    }
}

/// Declares `FUNCTIONS`. [`crate::mpi::table`] explains the rows.
macro_rules! functions {
    ($($form:ident {
        $($name:ident => $handler:expr $(, after $quick:path)?;)*
    })*) => {
        pub static FUNCTIONS: &[&Function] = &[$($({
            const MEANING: mpi::Call = mpi::Call::of(stringify!($name).as_bytes());
            static FUNCTION: Function = Function {
                name: concat!("MPI_", stringify!($name)),
                meaning: MEANING,
                region: std::sync::atomic::AtomicU32::new(0),
                form: Form::$form,
                server,
                is_used_by_mpi: std::sync::atomic::AtomicBool::new(false),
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
                    if const { matches!(MEANING.category, Category::Message | Category::Completion) } {
                        serve(symbol, frame, handle)
                    } else {
                        serve_compactly(symbol, frame, handle)
                    }
                }
            }
            &FUNCTION
        }),*),*];
    };
}
pub(crate) use functions;
