//! Stops recording in a process that is about to restrict its own system calls or its clock, since
//! the kernel would kill it for ours.

use std::arch::{asm, naked_asm};
use std::ffi::{c_int, c_long};
use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use libc::{SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_LOG, sock_filter, sock_fprog};
use weftline_recorder as recorder;

use crate::contents::Contents;
use crate::linking::loader;
use crate::loadable::Mapping;
use crate::sampler;

type Prctl = unsafe extern "C" fn(c_int, usize, usize, usize, usize) -> c_int;
type Syscall =
    unsafe extern "C-unwind" fn(c_long, usize, usize, usize, usize, usize, usize) -> c_long;

static NEXT_PRCTL: OnceLock<usize> = OnceLock::new();
static NEXT_SYSCALL: AtomicPtr<()> = AtomicPtr::new(early_syscall as _);

/// An allocator may call these while it starts, when looking a function up is not safe.
pub fn look_up() {
    loader::next_global(c"prctl").map(|next| NEXT_PRCTL.set(next));
    loader::next_global(c"syscall").inspect(|&next| NEXT_SYSCALL.store(next as _, Relaxed));
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn prctl(option: c_int, a: usize, b: usize, c: usize, d: usize) -> c_int {
    // SAFETY: these are the program's arguments, and that is the function which ours hides.
    unsafe {
        before_prctl(option, a, b);
        match NEXT_PRCTL.get() {
            Some(&next) => loader::cast::<Prctl>(next)(option, a, b, c, d),
            None => early_syscall(libc::SYS_prctl, option as usize, a, b, c, d, 0) as c_int,
        }
    }
}

/// # Safety
/// These must be valid first arguments of `prctl`.
unsafe fn before_prctl(option: c_int, mode: usize, filter: usize) {
    match (option, mode as u32) {
        (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_STRICT) => withdraw(false),
        // SAFETY: the caller's promise.
        (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER) if unsafe { may_kill(filter) } => {
            withdraw(true);
        }
        (libc::PR_SET_TSC, mode) if mode == libc::PR_TSC_SIGSEGV as u32 => withdraw(false),
        _ => {}
    }
}

/// The C library's `syscall`.
#[inline(always)]
pub fn next_syscall() -> Syscall {
    // SAFETY: it is that function, or one that stands for it.
    unsafe { loader::cast(NEXT_SYSCALL.load(Relaxed) as usize) }
}

/// Any other call than these four is only a jump, since it may be a `clone`.
// SAFETY: it changes only scratch registers, and each target takes the caller's arguments.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        "cmp edi, {seccomp}", "je {restrict}",
        "cmp edi, {prctl}", "je {restrict}",
        "cmp edi, {execve}", "je {restrict}",
        "cmp edi, {futex}", "je 2f",
        "jmp [rip + {next}]",
        "2: mov rdi, [rsp]", "jmp {wait}",
        ".cfi_endproc",
        futex = const libc::SYS_futex, wait = sym crate::waits::futex::serve,
        seccomp = const libc::SYS_seccomp, prctl = const libc::SYS_prctl, execve = const libc::SYS_execve,
        restrict = sym watched_syscall, next = sym NEXT_SYSCALL,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "cmp w0, {seccomp}", "b.eq 2f",
        "cmp w0, {prctl}", "b.eq 2f",
        "cmp w0, {execve}", "b.eq 2f",
        "cmp w0, {futex}", "b.eq 3f",
        "adrp x16, {next}", "ldr x16, [x16, :lo12:{next}]", "br x16",
        "2: b {restrict}",
        "3: mov x0, x30", "b {wait}",
        ".cfi_endproc",
        futex = const libc::SYS_futex, wait = sym crate::waits::futex::serve,
        seccomp = const libc::SYS_seccomp, prctl = const libc::SYS_prctl, execve = const libc::SYS_execve,
        restrict = sym watched_syscall, next = sym NEXT_SYSCALL,
    );
}

/// # Safety
/// As for `syscall`, with the number of `seccomp`, `prctl` or `execve`.
unsafe extern "C" fn watched_syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
) -> c_long {
    // SAFETY: these are the program's arguments, and that is the function which ours hides.
    unsafe {
        let next = next_syscall();
        if number as c_int == libc::SYS_execve as c_int {
            let registers = std::array::from_fn(|at| [a, b, c].get(at).copied().unwrap_or(0));
            return super::around_execve(registers, |it| {
                next(number, it[0], it[1], it[2], d, e, 0)
            });
        }
        match a as u32 {
            _ if number as c_int == libc::SYS_prctl as c_int => before_prctl(a as c_int, b, c),
            // With flags it fails, which is how libseccomp asks whether the call exists.
            libc::SECCOMP_SET_MODE_STRICT if b as u32 == 0 && c == 0 => withdraw(false),
            libc::SECCOMP_SET_MODE_FILTER if may_kill(c) => withdraw(true),
            _ => {}
        }
        next(number, a, b, c, d, e, 0)
    }
}

/// Stands for the C library's `syscall` until that has been looked up.
///
/// # Safety
/// As for that.
unsafe extern "C" fn early_syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    let result: c_long;
    // SAFETY: the caller's promise. The registers are those of the kernel's convention.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "syscall", inlateout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c,
            in("r10") d, in("r8") e, in("r9") f, lateout("rcx") _, lateout("r11") _, options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "svc 0", in("x8") number, inlateout("x0") a => result, in("x1") b, in("x2") c,
            in("x3") d, in("x4") e, in("x5") f, options(nostack),
        );
        if (-4095..0).contains(&result) {
            *libc::__errno_location() = -result as c_int;
            return -1;
        }
    }
    result
}

/// Whether all of a stretch of memory is mapped, as far as the kernel will say.
fn is_mapped(address: usize, length: usize) -> bool {
    // SAFETY: with this flag the call does nothing but check its range.
    let is_refused = || unsafe {
        let offset = address % libc::getauxval(libc::AT_PAGESZ) as usize;
        libc::msync((address - offset) as _, offset + length, libc::MS_ASYNC) != 0
            && *libc::__errno_location() == libc::ENOMEM
    };
    address != 0 && !recorder::keeping_errno(is_refused)
}

/// Whether a filter can do worse to a call than fail it. A bad address only asks what the kernel supports.
///
/// # Safety
/// `filter` must be the address of a filter, or not be mapped.
unsafe fn may_kill(filter: usize) -> bool {
    if recorder::is_restricted() || !is_mapped(filter, size_of::<sock_fprog>()) {
        return false;
    }
    // SAFETY: the caller's promise.
    let steps = unsafe {
        let sock_fprog { filter, len } = (filter as *const sock_fprog).read_unaligned();
        let is_there = is_mapped(filter.addr(), usize::from(len) * size_of::<sock_filter>());
        if is_there { slice::from_raw_parts(filter, len.into()) } else { &[] }
    };
    let is_mild = |step: &sock_filter| {
        let action = step.k & libc::SECCOMP_RET_ACTION_FULL;
        u32::from(step.code) == libc::BPF_RET | libc::BPF_K
            && matches!(action, SECCOMP_RET_ALLOW | SECCOMP_RET_ERRNO | SECCOMP_RET_LOG)
    };
    // The low three bits are an instruction's class.
    steps.iter().any(|step| u32::from(step.code) & 7 == libc::BPF_RET && !is_mild(step))
}

fn withdraw(keeps_clock: bool) {
    let stop = || {
        let mut needs_runtime = false;
        if recorder::is_active() {
            sampler::stop();
            let file = Mapping::open(c"/proc/self/exe");
            let contents = file.as_ref().and_then(|file| Contents::of(file.bytes()));
            needs_runtime = contents.is_some_and(|it| it.needs_runtime() || it.needs_api());
        }
        recorder::withdraw(needs_runtime, keeps_clock);
    };
    recorder::contained(|| recorder::unseen(stop));
}
