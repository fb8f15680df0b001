//! Arguments that describe buffers.
//!
//! Decoding reads no memory and asks the library nothing, since MPI ignores many of these
//! arguments on some ranks. A handler asks for sizes only where they are significant.

use super::{Argument, Array, Cursor, Handles, Opaque, Skip};
use crate::mpi::intercept::Binding;
use crate::mpi::library::Library;

/// A buffer's address.
#[derive(Clone, Copy)]
pub struct Buffer {
    /// Whether it is `MPI_IN_PLACE`.
    pub in_place: bool,
}

impl Argument for Buffer {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        Self { in_place: cursor.word() == cursor.call.mpi.abi.in_place }
    }
}

/// An `int`, or an `MPI_Count` in a large-count function.
#[derive(Clone, Copy)]
pub struct Count(pub i64);

impl Argument for Count {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        let large = cursor.call.symbol.binding == Binding::Large;
        Self(if large { cursor.take() } else { cursor.take::<i32>().into() })
    }
}

impl Argument for i64 {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        cursor.word() as i64
    }
}

/// An array of [`Count`]s.
#[derive(Clone, Copy)]
pub struct Counts {
    array: Array,
    large: bool,
}

impl Counts {
    pub fn get(self, index: usize) -> i64 {
        let small = || self.array.get::<i32>(index).map(i64::from);
        if self.large { self.array.get(index) } else { small() }.unwrap_or(0)
    }

    pub fn sum(self, indexes: impl Iterator<Item = usize>) -> i64 {
        indexes.map(|index| self.get(index)).fold(0, i64::saturating_add)
    }
}

impl Argument for Counts {
    fn decode(cursor: &mut Cursor) -> Self {
        Self { array: Array(cursor.word()), large: cursor.call.symbol.binding == Binding::Large }
    }
}

/// An `MPI_Datatype`.
#[derive(Clone, Copy)]
pub struct Datatype {
    mpi: &'static Library,
    handle: Opaque,
}

impl Datatype {
    /// The size of `count` items. `None` if the library is going to refuse them.
    #[inline]
    pub fn checked_bytes(self, count: i64) -> Option<u64> {
        self.mpi.bytes(count, self.handle.0)
    }

    pub fn bytes(self, count: i64) -> u64 {
        self.checked_bytes(count).unwrap_or(0)
    }
}

impl Argument for Datatype {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        Self { mpi: cursor.call.mpi, handle: cursor.take() }
    }
}

/// A collective's buffer, which has a block for each of some processes.
pub trait Blocks: Argument {
    /// Whether it is `MPI_IN_PLACE`, so that the rest of it means nothing.
    fn in_place(&self) -> bool;
    /// The size of these blocks together.
    fn total(&self, blocks: impl Iterator<Item = usize>) -> u64;
}

/// A buffer, a count and a datatype. As [`Blocks`], each block is that large.
#[derive(Clone, Copy)]
pub struct Data {
    buffer: Buffer,
    pub count: i64,
    pub datatype: Datatype,
}

impl Data {
    pub fn bytes(self) -> u64 {
        self.datatype.bytes(self.count)
    }
}

impl Argument for Data {
    #[inline(always)]
    fn decode(cursor: &mut Cursor) -> Self {
        Self { buffer: cursor.take(), count: cursor.take::<Count>().0, datatype: cursor.take() }
    }
}

impl Blocks for Data {
    fn in_place(&self) -> bool {
        self.buffer.in_place
    }

    fn total(&self, blocks: impl Iterator<Item = usize>) -> u64 {
        self.datatype.bytes(self.count.saturating_mul(blocks.count() as i64))
    }
}

/// A buffer, counts, displacements, and one datatype or an array of them.
pub struct Displaced<Types> {
    buffer: Buffer,
    counts: Counts,
    types: Types,
}

/// The buffer of a collective whose name ends in `v`.
pub type VariedBlocks = Displaced<Datatype>;
/// The buffer of a collective whose name ends in `w`.
pub type MixedBlocks = Displaced<Datatypes>;

impl<Types: Argument> Argument for Displaced<Types> {
    fn decode(cursor: &mut Cursor) -> Self {
        let (buffer, counts, Skip::<1>) = (cursor.take(), cursor.take(), cursor.take());
        Self { buffer, counts, types: cursor.take() }
    }
}

impl Blocks for VariedBlocks {
    fn in_place(&self) -> bool {
        self.buffer.in_place
    }

    fn total(&self, blocks: impl Iterator<Item = usize>) -> u64 {
        self.types.bytes(self.counts.sum(blocks))
    }
}

/// An array of `MPI_Datatype`.
pub struct Datatypes(&'static Library, Handles);

impl Argument for Datatypes {
    fn decode(cursor: &mut Cursor) -> Self {
        Self(cursor.call.mpi, cursor.take())
    }
}

impl Blocks for MixedBlocks {
    fn in_place(&self) -> bool {
        self.buffer.in_place
    }

    fn total(&self, blocks: impl Iterator<Item = usize>) -> u64 {
        let Datatypes(mpi, types) = self.types;
        let sizes = blocks.filter_map(|block| mpi.bytes(self.counts.get(block), types.get(block)));
        sizes.fold(0, u64::saturating_add)
    }
}
