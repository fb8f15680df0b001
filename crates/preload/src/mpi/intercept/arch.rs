//! All that depends on the processor: turning a call into an array of words, and back.

use std::arch::naked_asm;
use std::mem::transmute;

use super::dispatch::dispatch;

/// A call's arguments, then whatever follows them on the stack. The longest list is that of
/// `MPI_Rget_accumulate` in Fortran.
pub type Words = [usize; 14];

/// The body of an exported function: goes to [`entry`] with its `Symbol` in a scratch register.
#[cfg(target_arch = "x86_64")]
macro_rules! stub {
    ($symbol:ident) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "lea r11, [rip + {symbol}]",
            "jmp {entry}",
            ".cfi_endproc",
            symbol = sym $symbol,
            entry = sym $crate::mpi::intercept::entry,
        )
    };
}

/// The body of an exported function: goes to [`entry`] with its `Symbol` in a scratch register.
#[cfg(target_arch = "aarch64")]
macro_rules! stub {
    ($symbol:ident) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "adrp x9, {symbol}",
            "add x9, x9, :lo12:{symbol}",
            "b {entry}",
            ".cfi_endproc",
            symbol = sym $symbol,
            entry = sym $crate::mpi::intercept::entry,
        )
    };
}
pub(crate) use stub;

/// Calls `dispatch(symbol, words, return address)`.
///
/// Words beyond the real arguments come from the caller's frame, or from those above it. The
/// frames that start a thread alone are larger than that.
///
/// # Safety
/// Only a [`stub`] may come here.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn entry() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        ".irp offset, 72, 64, 56, 48, 40, 32, 24, 16",
        "push qword ptr [rbp + \\offset]",
        ".endr",
        ".irp register, r9, r8, rcx, rdx, rsi, rdi",
        "push \\register",
        ".endr",
        "mov rdi, r11",
        "mov rsi, rsp",
        "mov rdx, [rbp + 8]",
        "call {dispatch}",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        dispatch = sym dispatch,
    )
}

/// Calls `dispatch(symbol, words, return address)`, as on x86-64.
///
/// # Safety
/// Only a [`stub`] may come here.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn entry() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-128]!",
        ".cfi_def_cfa_offset 128",
        ".cfi_offset x29, -128",
        ".cfi_offset x30, -120",
        "mov x29, sp",
        "stp x0, x1, [sp, #16]",
        "stp x2, x3, [sp, #32]",
        "stp x4, x5, [sp, #48]",
        "stp x6, x7, [sp, #64]",
        ".irp offset, 0, 16, 32",
        "ldp x0, x1, [sp, #128 + \\offset]",
        "stp x0, x1, [sp, #80 + \\offset]",
        ".endr",
        "mov x0, x9",
        "add x1, sp, #16",
        "mov x2, x30",
        "bl {dispatch}",
        "ldp x29, x30, [sp], #128",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        dispatch = sym dispatch,
    )
}

/// Calls the function at `address` with these words.
///
/// # Safety
/// It must be a C function of integers and pointers, and the first words valid arguments for it.
#[inline(always)]
pub unsafe fn invoke(address: usize, words: &Words) -> i32 {
    type W = usize;
    type Target = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> i32;
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = *words;
    // SAFETY: on these processors each such argument takes one register or one stack word, and the
    // caller clears the stack, so a function ignores the words beyond its own.
    unsafe { transmute::<usize, Target>(address)(a, b, c, d, e, f, g, h, i, j, k, l, m, n) }
}
