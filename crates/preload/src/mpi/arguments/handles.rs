//! Arguments that are MPI's handles, or point to them.

use super::{Argument, Array, Cursor, Skip, StatusPlace};
use crate::mpi::intercept::Form;
use crate::mpi::library::{Handle, Library};

/// The kind of a communicator.
pub const COMM: u8 = 0;
/// The kind of a window.
pub const WIN: u8 = 1;
/// The kind of a file, whose handle is a pointer in every family.
pub const FILE: u8 = 2;

pub type Comm = Object<COMM>;
pub type Win = Object<WIN>;
pub type File = Object<FILE>;

/// A handle of any kind but a file's.
#[derive(Clone, Copy)]
pub struct Opaque(pub Handle);

impl Argument for Opaque {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        let word = cursor.word();
        Self(cursor.call.mpi.abi.handle(word))
    }
}

/// A communicator, a window or a file.
#[derive(Clone, Copy)]
pub struct Object<const KIND: u8>(pub Handle);

impl<const KIND: u8> Argument for Object<KIND> {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        Self(if KIND == FILE { cursor.word() } else { cursor.take::<Opaque>().0 })
    }
}

/// A pointer to one handle or to an array of them.
#[derive(Clone, Copy)]
pub struct Handles {
    array: Array,
    narrow: bool,
}

impl Handles {
    /// # Safety
    /// The word must be such an argument of a call in progress.
    #[inline(always)]
    pub unsafe fn at(word: usize, mpi: &Library) -> Self {
        Self { array: Array(word), narrow: mpi.abi.narrow_handles() }
    }

    /// What is there now, or 0 if the program passed null.
    #[inline(always)]
    pub fn get(self, index: usize) -> Handle {
        let narrow = || self.array.get::<u32>(index).map(|handle| handle as Handle);
        if self.narrow { narrow() } else { self.array.get(index) }.unwrap_or(0)
    }
}

impl Argument for Handles {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        Self { array: Array(cursor.word()), narrow: cursor.call.mpi.abi.narrow_handles() }
    }
}

/// A pointer to an [`Object`].
#[derive(Clone, Copy)]
pub struct HandlePointer<const KIND: u8>(Handles);

impl<const KIND: u8> HandlePointer<KIND> {
    pub fn get(self) -> Object<KIND> {
        Object(self.0.get(0))
    }
}

impl<const KIND: u8> Argument for HandlePointer<KIND> {
    fn decode(cursor: &mut Cursor) -> Self {
        let handles: Handles = cursor.take();
        Self(Handles { narrow: handles.narrow && KIND != FILE, ..handles })
    }
}

/// The last arguments of a function that comes in several [`Form`]s.
#[derive(Clone, Copy)]
pub enum Mode {
    /// With the place of the one argument that may follow, which is mostly a status.
    Blocking(StatusPlace),
    /// With the place of the new request.
    Immediate(Handles),
    /// With the place of the new request.
    Persistent(Handles),
}

impl Argument for Mode {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        cursor.at_end = true;
        match cursor.form {
            Form::Blocking => Self::Blocking(cursor.take()),
            Form::Immediate => Self::Immediate(cursor.take()),
            Form::Persistent => Self::Persistent(cursor.take()),
            Form::Hinted => {
                cursor.take::<Skip<1>>();
                Self::Persistent(cursor.take())
            }
        }
    }
}
