//! Learns the variable that stands for a critical section's name. OMPT tells only of a lock on the heap.

use std::arch::naked_asm;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::stand_ins::StandIn;
use super::thread;

static THEIRS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub fn stand_ins() -> [StandIn; 2] {
    [
        (c"__kmpc_critical", enter::<0> as *const () as usize, &THEIRS[0]),
        (c"__kmpc_critical_with_hint", enter::<1> as *const () as usize, &THEIRS[1]),
    ]
}

/// Returns the function to go on to.
extern "C" fn note<const WHICH: usize>(variable: u64) -> usize {
    thread::with(|thread| thread.next_critical = Some(variable));
    THEIRS[WHICH].load(Relaxed)
}

/// Shows its third argument to [`note`], and jumps on, so the runtime sees the program's return address.
// SAFETY: it keeps the stack, and the four integers that are the most either function takes.
#[unsafe(naked)]
unsafe extern "C-unwind" fn enter<const WHICH: usize>() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        ".irp register, rdi, rsi, rdx, rcx, rcx",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, rdx",
        "call {note}",
        ".irp register, rcx, rcx, rdx, rsi, rdi",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp rax",
        ".cfi_endproc",
        note = sym note::<WHICH>,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-48]!",
        ".cfi_def_cfa_offset 48",
        ".cfi_offset x29, -48",
        ".cfi_offset x30, -40",
        "stp x0, x1, [sp, #16]",
        "stp x2, x3, [sp, #32]",
        "mov x0, x2",
        "bl {note}",
        "mov x16, x0",
        "ldp x2, x3, [sp, #32]",
        "ldp x0, x1, [sp, #16]",
        "ldp x29, x30, [sp], #48",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "br x16",
        ".cfi_endproc",
        note = sym note::<WHICH>,
    );
}
