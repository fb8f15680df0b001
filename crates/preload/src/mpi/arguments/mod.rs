//! Gives types to a call's words.
//!
//! A handler is a function whose parameters, after the call, follow those of an MPI function from
//! the left. Each takes one word or several. The table's claim that they match is the one unchecked
//! step: it makes reading through these types as sound as the library's own reading.

mod data;
mod handles;

use std::ffi::{CStr, c_char};

pub use data::{Blocks, Count, Counts, Data, Datatype, MixedBlocks, VariedBlocks};
pub use handles::{COMM, Comm, FILE, File, HandlePointer, Handles, Mode, Object, Opaque, WIN, Win};

use super::call::Call;
use super::intercept::Form;

/// The words of a call that are still to be decoded.
pub struct Cursor<'a> {
    call: &'a Call<'a>,
    form: Form,
    index: usize,
    /// Whether it has met an argument that always comes last.
    at_end: bool,
}

impl Cursor<'_> {
    #[inline(always)]
    fn word(&mut self) -> usize {
        self.index += 1;
        self.call.word(self.index - 1)
    }

    #[inline(always)]
    fn take<T: Argument>(&mut self) -> T {
        T::decode(self)
    }
}

/// One argument of an MPI function, or a few that belong together.
pub trait Argument {
    fn decode(cursor: &mut Cursor) -> Self;
}

/// A function that serves calls.
pub trait Handler<Arguments> {
    /// # Safety
    /// Its parameters must match those of the function that was called.
    unsafe fn handle(self, call: &mut Call, form: Form) -> i32;
}

macro_rules! handlers {
    ($(($($argument:ident: $type:ident),*))*) => {$(
        impl<F, $($type: Argument),*> Handler<($($type,)*)> for F
        where
            F: FnOnce(&mut Call, $($type),*) -> i32,
        {
            #[inline(always)]
            unsafe fn handle(self, call: &mut Call, form: Form) -> i32 {
                let cursor = &mut Cursor { call, form, index: 0, at_end: false };
                $(let $argument = cursor.take();)*
                if cursor.at_end {
                    let count = cursor.index;
                    // SAFETY: the parameters match the function's, and they reach its last.
                    unsafe { call.set_argument_count(count) };
                }
                self(call, $($argument),*)
            }
        }
    )*};
}
handlers! {
    ()
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, g: G)
}

/// `N` arguments of no interest.
pub struct Skip<const N: usize>;

impl<const N: usize> Argument for Skip<N> {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        cursor.index += N;
        Self
    }
}

impl Argument for i32 {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        cursor.word() as i32
    }
}

impl<A: Argument, B: Argument> Argument for (A, B) {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        (cursor.take(), cursor.take())
    }
}

/// A rank and a tag.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub rank: i32,
    pub tag: i32,
}

impl Argument for Envelope {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        Self { rank: cursor.take(), tag: cursor.take() }
    }
}

/// The address of one of the program's arrays or variables.
#[derive(Clone, Copy)]
struct Array(usize);

impl Array {
    /// Reads an item that MPI requires to be there. `None` if the program passed null.
    #[inline(always)]
    fn get<T: Copy>(self, index: usize) -> Option<T> {
        // SAFETY: handlers read only what the library reads or writes in the same call.
        (self.0 != 0).then(|| unsafe { (self.0 as *const T).add(index).read_unaligned() })
    }
}

/// An `int *`.
#[derive(Clone, Copy)]
pub struct Ints(Array);

impl Ints {
    /// # Safety
    /// The word must be such an argument of a call in progress.
    #[inline(always)]
    pub unsafe fn at(word: usize) -> Self {
        Self(Array(word))
    }

    /// The item, unless it is negative as `MPI_UNDEFINED` is.
    #[inline(always)]
    pub fn natural(self, index: usize) -> Option<usize> {
        self.0.get::<i32>(index)?.try_into().ok()
    }

    /// Whether it points to a true flag.
    #[inline(always)]
    pub fn is_set(self) -> bool {
        self.0.get::<i32>(0).is_some_and(|flag| flag != 0)
    }
}

impl Argument for Ints {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        Self(Array(cursor.word()))
    }
}

/// A C string.
pub struct Text(*const c_char);

impl Text {
    pub fn bytes(&self) -> &[u8] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: MPI requires a C string, which outlives the call.
        unsafe { CStr::from_ptr(self.0) }.to_bytes()
    }
}

impl Argument for Text {
    fn decode(cursor: &mut Cursor) -> Self {
        Self(cursor.word() as *const c_char)
    }
}

/// Which argument is the `MPI_Status *`, which always comes last.
#[derive(Clone, Copy)]
pub struct StatusPlace(usize);

impl StatusPlace {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0
    }
}

impl Argument for StatusPlace {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        (cursor.index, cursor.at_end) = (cursor.index + 1, true);
        Self(cursor.index - 1)
    }
}
