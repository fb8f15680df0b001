//! Passes PerfStubs' calls on to a tool of the program's own, such as TAU or APEX, which ours hides.

use std::ffi::CStr;
use std::sync::OnceLock;

use weftline_recorder as recorder;

use super::{Handle, INITIALIZE};
use crate::linking::loader;

/// One of its functions, which is looked up at the first call.
pub struct Function(&'static CStr, OnceLock<Option<usize>>);

impl Function {
    /// `name` must end in a NUL.
    pub const fn new(name: &'static str) -> Self {
        match CStr::from_bytes_with_nul(name.as_bytes()) {
            Ok(name) => Self(name, OnceLock::new()),
            Err(_) => panic!("a name must end in a NUL"),
        }
    }

    #[inline]
    pub fn address(&self) -> Option<usize> {
        // Not within `get_or_init`: the loader's lock may be held by a thread that waits for that.
        self.1.get().copied().unwrap_or_else(|| {
            let found = recorder::unseen(|| exists().then(|| loader::next_global(self.0))?);
            *self.1.get_or_init(|| found)
        })
    }
}

pub fn exists() -> bool {
    loader::next_global(INITIALIZE).is_some()
}

/// Calls the other tool's function of this name, if there is one, and gives its result.
macro_rules! pass_on {
    ($name:ident($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {{
        static FUNCTION: other_tool::Function =
            other_tool::Function::new(concat!(stringify!($name), "\0"));
        FUNCTION.address().map(|address| {
            type Theirs = unsafe extern "C-unwind" fn($($type),*) $(-> $result)?;
            // SAFETY: PerfStubs gives the function this type, and these are the program's arguments.
            unsafe { $crate::linking::loader::cast::<Theirs>(address)($($argument),*) }
        })
    }};
}
pub(super) use pass_on;

/// Marks a handle that points to both tools' handles. No address of a program's has this bit.
const PAIR: Handle = 1 << (Handle::BITS - 1);

/// The handle of a timer or a counter that has this number here. It is never 0, which PerfStubs takes
/// for none.
pub fn join(number: u32, theirs: Option<Handle>) -> Handle {
    theirs.map_or(number as Handle + 1, |theirs| {
        Box::into_raw(Box::new((number, theirs))).expose_provenance() | PAIR
    })
}

/// Undoes [`join`].
///
/// # Safety
/// The handle must be 0, or come from that.
#[inline]
pub unsafe fn split(handle: Handle) -> (u32, Handle) {
    match handle & PAIR {
        0 => (handle.saturating_sub(1) as u32, 0),
        // SAFETY: the caller's promise. The box is never freed.
        _ => unsafe { *std::ptr::with_exposed_provenance(handle & !PAIR) },
    }
}
