//! The library's functions.

use std::ffi::c_void;
use std::ptr;

use crate::{Abi, Handle, LoadedModule};

pub type Combine = unsafe extern "C" fn(*const c_void, *mut c_void, &i32, usize);
type Delete = extern "C" fn(Handle, i32, usize, usize) -> i32;
type Copy = extern "C" fn(Handle, i32, usize, usize, usize, &mut i32) -> i32;

/// A handle is passed as a word even where it is an `int`, and is returned into a zeroed word:
/// both work on the little-endian processors that we run on.
macro_rules! functions {
    ($($name:ident = $symbol:literal ($($type:ty),*);)*) => {
        pub struct Functions {
            $(pub $name: unsafe extern "C" fn($($type),*) -> i32,)*
        }

        impl Functions {
            fn of(scope: LoadedModule) -> Option<Self> {
                Some(Self {$(
                    // SAFETY: MPI gives the function this signature.
                    $name: unsafe {
                        std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> i32>(
                            scope.function($symbol)?,
                        )
                    },
                )*})
            }
        }
    };
}

functions! {
    init_thread = c"PMPI_Init_thread"(*mut i32, *mut c_void, i32, &mut i32);
    finalize = c"PMPI_Finalize"();
    initialized = c"PMPI_Initialized"(&mut i32);
    finalized = c"PMPI_Finalized"(&mut i32);
    query_thread = c"PMPI_Query_thread"(&mut i32);
    create_keyval = c"PMPI_Comm_create_keyval"(Copy, Delete, &mut i32, usize);
    set_attr = c"PMPI_Comm_set_attr"(Handle, i32, usize);
    rank = c"PMPI_Comm_rank"(Handle, &mut i32);
    size = c"PMPI_Comm_size"(Handle, &mut i32);
    split = c"PMPI_Comm_split"(Handle, i32, i32, &mut Handle);
    free = c"PMPI_Comm_free"(&mut Handle);
    send = c"PMPI_Send"(*const u8, i32, Handle, i32, i32, Handle);
    recv = c"PMPI_Recv"(*mut u8, i32, Handle, i32, i32, Handle, usize);
    sendrecv = c"PMPI_Sendrecv"(*const u8, i32, Handle, i32, i32, *mut u8, i32, Handle, i32, i32, Handle, usize);
    barrier = c"PMPI_Barrier"(Handle);
    bcast = c"PMPI_Bcast"(*mut u8, i32, Handle, i32, Handle);
    type_contiguous = c"PMPI_Type_contiguous"(i32, Handle, &mut Handle);
    type_commit = c"PMPI_Type_commit"(&mut Handle);
    type_free = c"PMPI_Type_free"(&mut Handle);
    op_create = c"PMPI_Op_create"(Combine, i32, &mut Handle);
    op_free = c"PMPI_Op_free"(&mut Handle);
    iallreduce = c"PMPI_Iallreduce"(*const c_void, *mut c_void, i32, Handle, Handle, Handle, &mut Handle);
    test = c"PMPI_Test"(&mut Handle, &mut i32, usize);
}

/// An MPI library of a known family.
pub struct Client {
    pub(crate) abi: Abi,
    pub(crate) call: Functions,
}

/// What a function that takes only a place for its answer puts there.
fn answer(function: unsafe extern "C" fn(&mut i32) -> i32) -> i32 {
    let mut value = 0;
    // SAFETY: it only writes there, and may be called from any thread.
    unsafe { function(&mut value) };
    value
}

impl Client {
    /// The library in this scope. It is kept for good.
    pub fn of(scope: LoadedModule) -> Option<&'static Self> {
        Some(Box::leak(Box::new(Self { abi: Abi::of(scope)?, call: Functions::of(scope)? })))
    }

    /// The library that the program has loaded.
    pub fn loaded() -> Option<&'static Self> {
        Self::of(LoadedModule::of_loaded_mpi()?)
    }

    /// Whether it is between `MPI_Init` and `MPI_Finalize`.
    pub fn is_running(&self) -> bool {
        answer(self.call.initialized) != 0 && answer(self.call.finalized) == 0
    }

    /// Whether several threads may be in it at once. It must be running.
    pub fn is_multithreaded(&self) -> bool {
        answer(self.call.query_thread) >= self.abi.thread_multiple
    }

    /// Starts it, for the calling thread alone. False if that failed.
    pub fn start(&self) -> bool {
        let funneled = if self.abi.family == crate::Family::Standard { 1024 } else { 1 };
        // SAFETY: MPI allows null for the program's arguments.
        unsafe { (self.call.init_thread)(ptr::null_mut(), ptr::null_mut(), funneled, &mut 0) == 0 }
    }

    /// Ends what [`Client::start`] began.
    pub fn finish(&self) {
        // SAFETY: it takes nothing.
        unsafe { (self.call.finalize)() };
    }

    /// Has `last` called first thing in `MPI_Finalize`, as the attributes of `MPI_COMM_SELF` go.
    pub fn before_finalize(&self, last: fn()) {
        extern "C" fn copy(_: Handle, _: i32, _: usize, _: usize, _: usize, kept: &mut i32) -> i32 {
            *kept = 0;
            0
        }
        extern "C" fn delete(_: Handle, _: i32, last: usize, _: usize) -> i32 {
            // SAFETY: the attribute's value is the function from below.
            unsafe { std::mem::transmute::<usize, fn()>(last)() };
            0
        }
        let mut key = 0;
        // SAFETY: the callbacks have the types that MPI gives them.
        unsafe {
            if (self.call.create_keyval)(copy, delete, &mut key, 0) == 0 {
                (self.call.set_attr)(self.abi.comm_self, key, last as usize);
            }
        }
    }
}
