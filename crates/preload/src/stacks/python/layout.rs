//! Where each version of CPython keeps what a stack is read from, on 64-bit processors.
//!
//! Up to 3.12 the offsets are those of its headers. From 3.13 on, the interpreter states them in
//! `_Py_DebugOffsets`, and only the places in that table are fixed here.

use super::Memory;

/// Offsets in bytes, unless they say otherwise.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// The number after `3.`.
    pub(super) minor: u64,
    /// The address of the head of the list of interpreters.
    pub(super) interpreters: u64,
    /// The address of `PyCode_Type`.
    pub(super) code_type: u64,
    pub(super) interpreter_next: u64,
    pub(super) interpreter_threads: u64,
    pub(super) thread_next: u64,
    pub(super) thread_id: u64,
    /// In 3.11 and 3.12 it leads to a `_PyCFrame`.
    pub(super) thread_frame: u64,
    pub(super) cframe_frame: u64,
    pub(super) frame_previous: u64,
    pub(super) frame_code: u64,
    pub(super) frame_instruction: u64,
    /// `is_entry` in 3.11, and `owner` after it.
    pub(super) frame_mark: u64,
    /// `tlbc_index`, or 0 if there is none.
    pub(super) frame_copy: u64,
    pub(super) object_type: u64,
    pub(super) code_name: u64,
    pub(super) code_file: u64,
    pub(super) code_table: u64,
    pub(super) code_first_line: u64,
    pub(super) code_instructions: u64,
    pub(super) code_copies: u64,
    pub(super) bytes_length: u64,
    pub(super) bytes_data: u64,
    pub(super) text_length: u64,
    pub(super) text_state: u64,
    /// In bits.
    pub(super) text_kind_shift: u64,
    pub(super) ascii_size: u64,
    pub(super) compact_size: u64,
}

impl Layout {
    /// The first and the last version that is known.
    pub const MINORS: [u64; 2] = [9, 15];

    /// `runtime` and `code_type` are the addresses of `_PyRuntime` and `PyCode_Type`.
    pub fn of(minor: u64, runtime: u64, code_type: u64, memory: &mut impl Memory) -> Option<Self> {
        let layout = match minor {
            9..=12 => Self::fixed(minor),
            13..=15 => Self::stated(minor, runtime, memory)?,
            _ => return None,
        };
        Some(Self {
            minor,
            code_type,
            interpreters: runtime + layout.interpreters,
            compact_size: layout.ascii_size + if minor < 12 { 24 } else { 16 },
            ..layout
        })
    }

    /// The copy that a process keeps at an address.
    pub fn at(memory: &mut impl Memory, address: u64) -> Option<Self> {
        let mut bytes = [0; size_of::<Self>()];
        memory.read(address, &mut bytes)?;
        // SAFETY: it consists of integers alone.
        Some(unsafe { std::mem::transmute::<[u8; size_of::<Self>()], Self>(bytes) })
    }

    fn fixed(minor: u64) -> Self {
        let of = |by_version: [u64; 4]| by_version[minor as usize - 9];
        Self {
            interpreters: of([32, 32, 40, 40]),
            interpreter_next: 0,
            interpreter_threads: of([8, 8, 16, 72]),
            thread_next: 8,
            thread_id: of([176, 176, 152, 136]),
            thread_frame: of([24, 24, 56, 56]),
            cframe_frame: of([0, 0, 8, 0]),
            frame_previous: of([24, 24, 48, 8]),
            frame_code: of([32, 32, 32, 0]),
            frame_instruction: of([104, 96, 56, 56]),
            frame_mark: of([0, 0, 68, 70]),
            object_type: 8,
            code_name: of([112, 112, 128, 128]),
            code_file: of([104, 104, 112, 112]),
            code_table: of([120, 120, 136, 136]),
            code_first_line: of([40, 40, 72, 68]),
            code_instructions: of([0, 0, 184, 192]),
            bytes_length: 16,
            bytes_data: 32,
            text_length: 16,
            text_state: 32,
            text_kind_shift: 2,
            ascii_size: of([48, 48, 48, 40]),
            ..Self::default()
        }
    }

    fn stated(minor: u64, runtime: u64, memory: &mut impl Memory) -> Option<Self> {
        let mut of =
            |by_version: [u64; 3]| memory.word(runtime + 8 * by_version[minor as usize - 13]);
        let has_copies = minor > 13 && of([2; 3])? != 0;
        Some(Self {
            interpreters: of([5; 3])?,
            interpreter_next: of([8; 3])?,
            interpreter_threads: of([9; 3])?,
            thread_next: of([21, 24, 24])?,
            thread_frame: of([23, 26, 26])?,
            thread_id: of([24, 27, 30])?,
            frame_previous: of([29, 32, 40])?,
            frame_code: of([30, 33, 41])?,
            frame_instruction: of([31, 34, 42])?,
            frame_mark: of([33, 36, 44])?,
            frame_copy: if has_copies { of([0, 38, 46])? } else { 0 },
            code_file: of([35, 40, 48])?,
            code_name: of([37, 42, 50])?,
            code_table: of([38, 43, 51])?,
            code_first_line: of([39, 44, 52])?,
            code_instructions: of([43, 48, 56])?,
            code_copies: if has_copies { of([0, 49, 57])? } else { 0 },
            object_type: of([45, 51, 59])?,
            bytes_length: of([65, 75, 87])?,
            bytes_data: of([66, 76, 88])?,
            text_state: of([68, 78, 90])?,
            text_length: of([69, 79, 91])?,
            text_kind_shift: if has_copies { 8 } else { 2 },
            ascii_size: of([70, 80, 92])?,
            ..Self::default()
        })
    }
}
