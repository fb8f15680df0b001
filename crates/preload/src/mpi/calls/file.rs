//! Collective file I/O. A member sends what it asks to write, and receives what it asks to read.
//!
//! `OFFSETS` is 1 for the functions that take an offset before their buffer.

use super::instance::{Share, take_part};
use crate::mpi::arguments::{Data, File, Mode, Skip};
use crate::mpi::call::Call;

pub fn read_all<const OFFSETS: usize>(
    call: &mut Call,
    file: File,
    _: Skip<OFFSETS>,
    data: Data,
    mode: Mode,
) -> i32 {
    take_part(call, file, mode, |_| Share::of(0, data.bytes()))
}

pub fn write_all<const OFFSETS: usize>(
    call: &mut Call,
    file: File,
    _: Skip<OFFSETS>,
    data: Data,
    mode: Mode,
) -> i32 {
    take_part(call, file, mode, |_| Share::of(data.bytes(), 0))
}

/// Serves a collective that moves none of the program's data. `N` arguments follow the file.
pub fn manage<const N: usize>(call: &mut Call, file: File, _: Skip<N>, mode: Mode) -> i32 {
    take_part(call, file, mode, |_| Share::NOTHING)
}
