//! Stands in for the C library's functions that start a program, and for `_exit`.
//!
//! A process may have lost sight of this library's file, by `chroot`, a mount or a change of user.
//! The loader of its next program would then complain on stderr, so the library is first taken out
//! of that program's `LD_PRELOAD`.
//!
//! These functions are called after `vfork` and from signal handlers. Nothing here allocates or
//! takes a lock, and each call ends in a jump to the real function with its arguments as they were.

use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use weftline_recorder as recorder;

use crate::PLATFORM_TOKEN;
use crate::linking::loader;

/// How many arguments are passed in registers.
const REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
/// A longer path is left alone, since the caller's stack may be small.
const MAX_PATH: usize = 512;

unsafe extern "C" {
    static environ: *const *mut c_char;
}

enum Kind {
    /// It starts a program with the caller's own environment.
    Inherits,
    /// It takes the environment as the argument with this index.
    Takes(usize),
    /// It takes the environment after a list of arguments that ends in null.
    TakesLast,
    Exits,
}

struct Function {
    name: &'static CStr,
    kind: Kind,
    next: AtomicUsize,
}

impl Function {
    fn next(&self) -> usize {
        if self.next.load(Relaxed) == 0 {
            let found = recorder::unseen(|| loader::next_global(self.name));
            self.next.store(found.unwrap_or(0), Relaxed);
        }
        self.next.load(Relaxed)
    }
}

macro_rules! functions {
    ($($symbol:ident $name:literal: $kind:expr,)*) => {
        $(
            #[allow(non_snake_case)]
            mod $symbol {
                use super::{Kind::*, *};

                pub static FUNCTION: Function =
                    Function { name: $name, kind: $kind, next: AtomicUsize::new(0) };

                // SAFETY: it changes only a scratch register, in which `forward` wants the function.
                #[unsafe(naked)]
                #[unsafe(no_mangle)]
                unsafe extern "C" fn $symbol() {
                    #[cfg(target_arch = "x86_64")]
                    std::arch::naked_asm!(
                        "lea r11, [rip + {}]", "jmp {}", sym FUNCTION, sym forward
                    );
                    #[cfg(target_arch = "aarch64")]
                    std::arch::naked_asm!(
                        "adrp x9, {0}", "add x9, x9, :lo12:{0}", "b {1}", sym FUNCTION, sym forward
                    );
                }
            }
        )*

        /// Looking a function up is not safe after `vfork`, so it is done at load.
        #[used]
        #[unsafe(link_section = ".init_array")]
        static ON_LOAD: extern "C" fn() = {
            extern "C" fn look_up() {
                $($symbol::FUNCTION.next();)*
            }
            look_up
        };
    };
}

functions! {
    execl c"execl": Inherits,
    execle c"execle": TakesLast,
    execlp c"execlp": Inherits,
    execv c"execv": Inherits,
    execve c"execve": Takes(2),
    execvp c"execvp": Inherits,
    execvpe c"execvpe": Takes(2),
    fexecve c"fexecve": Takes(2),
    popen c"popen": Inherits,
    posix_spawn c"posix_spawn": Takes(5),
    posix_spawnp c"posix_spawnp": Takes(5),
    system c"system": Inherits,
    _exit c"_exit": Exits,
    _Exit c"_Exit": Exits,
}

/// Saves the registers that hold arguments around [`prepare`], and jumps to where that says.
// SAFETY: the stack is aligned for the call, and is as the caller left it at the jump.
#[unsafe(naked)]
unsafe extern "C" fn forward() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".irp register, r9, r8, rcx, rdx, rsi, rdi, rax",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, r11",
        "lea rsi, [rsp + 8]",
        "lea rdx, [rsp + 64]",
        "call {}",
        "mov r11, rax",
        ".irp register, rax, rdi, rsi, rdx, rcx, r8, r9",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp r11",
        ".cfi_endproc",
        sym prepare,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -80]!",
        ".cfi_def_cfa_offset 80",
        ".cfi_offset x29, -80",
        ".cfi_offset x30, -72",
        "stp x0, x1, [sp, 16]",
        "stp x2, x3, [sp, 32]",
        "stp x4, x5, [sp, 48]",
        "stp x6, x7, [sp, 64]",
        "mov x0, x9",
        "add x1, sp, 16",
        "add x2, sp, 80",
        "bl {}",
        "mov x16, x0",
        "ldp x0, x1, [sp, 16]",
        "ldp x2, x3, [sp, 32]",
        "ldp x4, x5, [sp, 48]",
        "ldp x6, x7, [sp, 64]",
        "ldp x29, x30, [sp], 80",
        ".cfi_def_cfa_offset 0",
        "br x16",
        ".cfi_endproc",
        sym prepare,
    );
}

/// Returns the real function.
///
/// # Safety
/// `registers` and then `stack` must hold valid arguments for `function`.
unsafe extern "C" fn prepare(
    function: &Function,
    registers: &[*const *mut c_char; REGISTERS],
    stack: *const *const *mut c_char,
) -> usize {
    // SAFETY: only arguments that the function itself would read are read.
    let prepare = || unsafe {
        let argument = |at: usize| match registers.get(at) {
            Some(&value) => value,
            None => *stack.add(at - REGISTERS),
        };
        match function.kind {
            Kind::Inherits => prune_environment(environ),
            Kind::Takes(at) => prune_environment(argument(at)),
            Kind::TakesLast => {
                let listed = (1..).take_while(|&at| !argument(at).is_null()).count();
                prune_environment(argument(listed + 2));
            }
            Kind::Exits => recorder::close_if_forked(),
        }
    };
    recorder::contained(|| recorder::keeping_errno(prepare));
    function.next()
}

/// Takes those of our libraries that cannot be loaded out of `LD_PRELOAD`. That is done in place,
/// since no copy could be freed after `vfork`.
///
/// # Safety
/// `entries` must be null, or a list of C strings that ends in null.
unsafe fn prune_environment(entries: *const *mut c_char) {
    const PREFIX: &[u8] = b"LD_PRELOAD=";
    if entries.is_null() {
        return;
    }
    // SAFETY: the caller's promise. A string that names our folder was made while the program ran,
    // or by the kernel, and so can be written. Its length does not grow.
    unsafe {
        for entry in (0..).map(|at| *entries.add(at)).take_while(|entry| !entry.is_null()) {
            while let Some(list) = CStr::from_ptr(entry).to_bytes().strip_prefix(PREFIX)
                && let Some(lost) = list.split_inclusive(is_separator).find(|it| is_lost(it))
            {
                let at = lost.as_ptr().offset_from_unsigned(entry.cast::<u8>());
                let (length, end) = (lost.len(), PREFIX.len() + list.len());
                let rest = std::slice::from_raw_parts_mut(entry.add(at), end - at);
                rest.rotate_left(length);
                rest[end - at - length..].fill(0);
            }
        }
    }
}

fn is_separator(byte: &u8) -> bool {
    b": ".contains(byte)
}

/// Whether an item of `LD_PRELOAD` is one of our libraries, and is out of reach.
fn is_lost(item: &[u8]) -> bool {
    let path = item.split(is_separator).next().unwrap_or_default();
    let mut parts = path.rsplit(|&byte| byte == b'/');
    let (Some(name), Some(folder)) = (parts.next(), parts.next()) else { return false };
    if folder != PLATFORM_TOKEN.as_bytes() || path.len() >= MAX_PATH {
        return false;
    }
    // The file itself lies beside the folders that the token stands for.
    let (above, mut file) = (path.len() - name.len() - folder.len() - 1, [0; MAX_PATH]);
    file[..above].copy_from_slice(&path[..above]);
    file[above..][..name.len()].copy_from_slice(name);
    // SAFETY: the path is followed by a zero. The call also refuses a mount that is `noexec`.
    name.starts_with(b"libweftline")
        && unsafe { libc::access(file.as_ptr().cast(), libc::R_OK | libc::X_OK) } != 0
}
