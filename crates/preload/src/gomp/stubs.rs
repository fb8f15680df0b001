//! The code that stands between a program and libgomp.
//!
//! Programs recurse through tasks until their stacks are nearly full. So a stub keeps nothing on the
//! stack during a call whose end is of no interest, and otherwise two words and the arguments that
//! lie there.

use std::arch::naked_asm;

use super::{after, before};
use crate::linking::words::IN_REGISTERS;

/// How many copies of libgomp can be recorded at once, and how many exports of each.
pub const MAX_COPIES: usize = 32;
pub const MAX_EXPORTS: usize = 128;
const OWN_STUBS: usize = 3;
const COUNT: usize = OWN_STUBS + MAX_COPIES * MAX_EXPORTS;
const STUB_BYTES: usize = 16;

/// What a stub stands in for.
#[derive(Clone, Copy)]
pub enum Stub {
    RegionBody,
    TaskBody,
    /// The function that copies a task's data.
    TaskCopier,
    Export {
        copy: usize,
        index: usize,
    },
}

impl Stub {
    #[inline(always)]
    fn first() -> usize {
        (stubs as *const () as usize).next_multiple_of(STUB_BYTES)
    }

    /// The one that holds an address.
    #[inline(always)]
    pub fn at(address: usize) -> Self {
        match (address - Self::first()) / STUB_BYTES {
            0 => Self::RegionBody,
            1 => Self::TaskBody,
            2 => Self::TaskCopier,
            number => {
                let number = number - OWN_STUBS;
                Self::Export { copy: number / MAX_EXPORTS, index: number % MAX_EXPORTS }
            }
        }
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        let number = match self {
            Self::RegionBody => 0,
            Self::TaskBody => 1,
            Self::TaskCopier => 2,
            Self::Export { copy, index } => OWN_STUBS + copy * MAX_EXPORTS + index,
        };
        Self::first() + number * STUB_BYTES
    }
}

/// Whether a call that returns to `address` was the last thing that a body did, and was made a jump.
#[inline(always)]
pub fn is_return_from_body(address: usize) -> bool {
    address.wrapping_sub(entry as *const () as usize) < ENTRY_BYTES
}

/// Where a call goes on.
#[repr(C)]
pub struct Next {
    address: usize,
    /// The even number of its words on the stack, or a negative one if [`after`] is not called.
    on_stack: isize,
}

impl Next {
    /// The function returns straight to the caller.
    #[inline(always)]
    pub fn jump(address: usize) -> Self {
        Self { address, on_stack: -1 }
    }

    /// It returns through [`after`]. It has no more than this many arguments.
    #[inline(always)]
    pub fn call(address: usize, arguments: usize) -> Self {
        let on_stack = arguments.saturating_sub(IN_REGISTERS).next_multiple_of(2);
        Self { address, on_stack: on_stack as isize }
    }
}

/// Each goes to [`entry`] with an address within itself in a scratch register.
#[unsafe(naked)]
unsafe extern "C-unwind" fn stubs() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        ".rept {count}",
        ".balign {bytes}",
        "lea r11, [rip]",
        "jmp {entry}",
        ".endr",
        ".cfi_endproc",
        count = const COUNT,
        bytes = const STUB_BYTES,
        entry = sym entry,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        ".rept {count}",
        ".balign {bytes}",
        "adr x9, .",
        "b {entry}",
        ".endr",
        ".cfi_endproc",
        count = const COUNT,
        bytes = const STUB_BYTES,
        entry = sym entry,
    );
}

/// [`entry`] is padded to this length.
const ENTRY_BYTES: usize = 192;

/// Lays out a [`Frame`](crate::linking::words::Frame) for [`before`], and goes on as that says, with
/// the arguments as it has left them. All are integers or pointers.
#[unsafe(naked)]
unsafe extern "C-unwind" fn entry() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "5: .cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        ".irp register, r9, r8, rcx, rdx, rsi, rdi",
        "push \\register",
        ".endr",
        "mov rdi, r11",
        "mov rsi, rsp",
        "call {before}",
        "mov r11, rax",
        "mov r10, rdx",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9",
        "pop \\register",
        ".endr",
        "xor eax, eax",
        "test r10, r10",
        "js 4f",
        "2: sub r10, 1",
        "jb 3f",
        "push qword ptr [rbp + 8 * r10 + 16]",
        "jmp 2b",
        "3: call r11",
        "mov rdi, rax",
        "lea r11, [rip + {after}]",
        "4: leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "jmp r11",
        ".cfi_endproc",
        ".org 5b + {bytes}",
        before = sym before,
        after = sym after,
        bytes = const ENTRY_BYTES,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "5: .cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "stp x0, x1, [sp, #-64]!",
        "stp x2, x3, [sp, #16]",
        "stp x4, x5, [sp, #32]",
        "stp x6, x7, [sp, #48]",
        "mov x0, x9",
        "mov x1, sp",
        "bl {before}",
        "mov x16, x0",
        "mov x10, x1",
        "ldp x6, x7, [sp, #48]",
        "ldp x4, x5, [sp, #32]",
        "ldp x2, x3, [sp, #16]",
        "ldp x0, x1, [sp], #64",
        "tbnz x10, #63, 4f",
        "2: subs x10, x10, #2",
        "b.lo 3f",
        "add x11, x29, x10, lsl #3",
        "ldp x11, x12, [x11, #16]",
        "stp x11, x12, [sp, #-16]!",
        "b 2b",
        "3: blr x16",
        "adrp x16, {after}",
        "add x16, x16, :lo12:{after}",
        "4: mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "br x16",
        ".cfi_endproc",
        ".org 5b + {bytes}",
        before = sym before,
        after = sym after,
        bytes = const ENTRY_BYTES,
    );
}
