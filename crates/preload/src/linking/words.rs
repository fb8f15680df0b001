//! All that depends on the processor: turning a call into a list of words, and back.

use std::arch::naked_asm;
use std::cell::Cell;
use std::mem::transmute;

/// The most arguments that a function has: those of `MPI_Rget_accumulate` in Fortran.
const MOST: usize = 14;
/// As many as the common point-to-point functions have.
pub const FEW: usize = 7;
pub const IN_REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };

/// The stack as [`entry`] leaves it, with a call's arguments as words.
///
/// Words beyond the real arguments belong to the caller's frame, or to those above it. The frames
/// that start a thread alone are larger than that.
#[repr(C)]
pub struct Frame {
    registers: [Cell<usize>; IN_REGISTERS],
    frame_pointer: usize,
    /// The return address.
    pub caller: usize,
    stack: [Cell<usize>; MOST - IN_REGISTERS],
}

impl Frame {
    #[inline(always)]
    pub fn word(&self, index: usize) -> Option<&Cell<usize>> {
        self.registers.get(index).or_else(|| self.stack.get(index - IN_REGISTERS))
    }

    #[inline(always)]
    pub fn first(&self) -> &Cell<usize> {
        &self.registers[0]
    }

    #[inline(always)]
    pub fn second(&self) -> &Cell<usize> {
        &self.registers[1]
    }

    /// Calls the function at `address` with these words, or with the first [`FEW`] of them.
    ///
    /// # Safety
    /// It must be a C function of integers and pointers, whose arguments those words begin with.
    #[inline(always)]
    pub unsafe fn invoke(&self, address: usize, few: bool) -> i32 {
        macro_rules! call {
            ($($index:literal)*) => {{
                type Word<const INDEX: usize> = usize;
                type Target = unsafe extern "C-unwind" fn($(Word<$index>),*) -> i32;
                // Loaded in pairs, words that were just stored singly would stall the processor.
                let word = |index| self.word(index).map_or(0, |word| word.as_ptr().read_volatile());
                transmute::<usize, Target>(address)($(word($index)),*)
            }};
        }
        // SAFETY: on these processors each such argument takes one register or one stack word, and
        // the caller clears the stack, so a function ignores the words beyond its own.
        unsafe { if few { call!(0 1 2 3 4 5 6) } else { call!(0 1 2 3 4 5 6 7 8 9 10 11 12 13) } }
    }

    /// The same with any number of words, for a variadic function.
    ///
    /// # Safety
    /// As above, and the call that made this frame must have had `count` arguments.
    pub unsafe fn invoke_with(&self, address: usize, count: usize) {
        let on_stack = count.saturating_sub(IN_REGISTERS).next_multiple_of(2);
        // SAFETY: the caller's promise. One word more, which aligns the stack, lies in its frame.
        unsafe { copy_and_call(self, address, on_stack) }
    }
}

/// Calls `address` with the frame's registers and `on_stack` words of its stack, an even number.
#[unsafe(naked)]
unsafe extern "C-unwind" fn copy_and_call(frame: &Frame, address: usize, on_stack: usize) {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov r11, rsi",
        "2: sub rdx, 1",
        "jb 3f",
        "push qword ptr [rdi + 8 * rdx + 64]",
        "jmp 2b",
        "3: mov r9, [rdi + 40]",
        "mov r8, [rdi + 32]",
        "mov rcx, [rdi + 24]",
        "mov rdx, [rdi + 16]",
        "mov rsi, [rdi + 8]",
        "mov rdi, [rdi]",
        "xor eax, eax",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x9, x1",
        "2: subs x2, x2, #2",
        "b.lo 3f",
        "add x10, x0, x2, lsl #3",
        "ldp x11, x12, [x10, #80]",
        "stp x11, x12, [sp, #-16]!",
        "b 2b",
        "3: ldp x6, x7, [x0, #48]",
        "ldp x4, x5, [x0, #32]",
        "ldp x2, x3, [x0, #16]",
        "ldp x0, x1, [x0]",
        "blr x9",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    );
}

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
            entry = sym $crate::linking::words::entry,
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
            entry = sym $crate::linking::words::entry,
        )
    };
}
pub(crate) use stub;

/// How far apart [`stubs`] lie.
pub const STUB_BYTES: usize = 16;

/// The body of `$count` functions in a row. Each goes to [`entry`] with its own pointer in `$table`.
macro_rules! stubs {
    ($table:ident, $count:ident) => {{
        #[cfg(target_arch = "x86_64")]
        stubs!($table, $count, "mov r11, [rip + {table} + .Lstub_offset]", "jmp {entry}");
        #[cfg(target_arch = "aarch64")]
        stubs!(
            $table,
            $count,
            "adrp x9, {table} + .Lstub_offset",
            "ldr x9, [x9, :lo12:{table} + .Lstub_offset]",
            "b {entry}"
        );
    }};
    ($table:ident, $count:ident, $($line:literal),*) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".set .Lstub_offset, 0",
            ".rept {count}",
            ".balign {bytes}",
            $($line,)*
            ".set .Lstub_offset, .Lstub_offset + 8",
            ".endr",
            ".cfi_endproc",
            table = sym $table,
            entry = sym $crate::linking::words::entry,
            count = const $count,
            bytes = const $crate::linking::words::STUB_BYTES,
        )
    };
}
pub(crate) use stubs;

/// Lays out a [`Frame`], and calls the symbol's first field with the symbol and that frame.
///
/// # Safety
/// Only a [`stub`] may come here.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn entry() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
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
        "call [r11]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x0, x1, [sp, #-80]!",
        ".cfi_def_cfa_offset 80",
        "stp x2, x3, [sp, #16]",
        "stp x4, x5, [sp, #32]",
        "stp x6, x7, [sp, #48]",
        "stp x29, x30, [sp, #64]",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "add x29, sp, #64",
        "mov x0, x9",
        "mov x1, sp",
        "ldr x9, [x9]",
        "blr x9",
        "ldp x29, x30, [sp, #64]",
        "add sp, sp, #80",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    );
}
