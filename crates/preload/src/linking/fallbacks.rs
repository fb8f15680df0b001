//! Defines, for this library alone, the functions of a new glibc that Rust's standard library and
//! the unwinder call, and those of `libm`. With them, the library loads under any glibc since 2.4.

use std::arch::global_asm;
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;

use super::{elf, loader};

// The program must not find them.
global_asm!(".hidden stat64, lstat64, fstat64, _dl_find_object");

// glibc's may allocate after a `dlopen`, which an allocator's own lock or a signal handler cannot bear.
// This library's thread-locals lie at a fixed distance from the thread pointer, as the recorder's does.
#[cfg(target_arch = "x86_64")]
global_asm!(
    ".globl __tls_get_addr",
    ".hidden __tls_get_addr",
    ".type __tls_get_addr, @function",
    "__tls_get_addr:",
    ".cfi_startproc",
    "mov rax, qword ptr fs:[0]",
    "add rax, qword ptr [rip + weftline_thread@GOTTPOFF]",
    "add rax, qword ptr [rdi + 8]",
    "lea rdi, [weftline_thread@DTPOFF]",
    "sub rax, rdi",
    "ret",
    ".cfi_endproc",
);

macro_rules! maths {
    ($($name:ident($($argument:ident),*))*) => {$(
        global_asm!(concat!(".hidden ", stringify!($name)));

        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: f64),*) -> f64 {
            libm::$name($($argument),*)
        }
    )*};
}

maths!(exp(x) exp2(x) hypot(x, y) log(x) log1p(x) log2(x) pow(x, y));

/// On 64-bit Linux, the C library's `stat` has the kernel's layout.
///
/// # Safety
/// As for `fstatat`.
unsafe fn stat_at(path: *const c_char, status: *mut libc::stat64, flags: c_int) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { libc::syscall(libc::SYS_newfstatat, libc::AT_FDCWD, path, status, flags) as c_int }
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn stat64(path: *const c_char, status: *mut libc::stat64) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { stat_at(path, status, 0) }
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn lstat64(path: *const c_char, status: *mut libc::stat64) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { stat_at(path, status, libc::AT_SYMLINK_NOFOLLOW) }
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn fstat64(descriptor: c_int, status: *mut libc::stat64) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        libc::syscall(libc::SYS_newfstatat, descriptor, c"".as_ptr(), status, libc::AT_EMPTY_PATH)
            as c_int
    }
}

/// The first fields of glibc's `dl_find_object`. The unwinder reads only the last.
#[repr(C)]
struct Found {
    unread: [usize; 4],
    unwind_index: *const u8,
}

type FindObject = unsafe extern "C" fn(usize, *mut Found) -> c_int;

/// glibc's own takes no lock, and so serves a panic in a signal handler too.
static FIND_OBJECT: OnceLock<usize> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn look_up() {
        let found = weftline_recorder::unseen(|| loader::next_global(c"_dl_find_object"));
        found.map(|address| FIND_OBJECT.set(address));
    }
    look_up
};

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn _dl_find_object(address: usize, found: *mut Found) -> c_int {
    if let Some(&function) = FIND_OBJECT.get() {
        // SAFETY: it is the function that this one stands for.
        return unsafe { loader::cast::<FindObject>(function)(address, found) };
    }
    let mut index = None;
    elf::each_image(|image| {
        if image.contains(address) {
            index = image.unwind_index().map(<[u8]>::as_ptr);
        }
    });
    let Some(unwind_index) = index else { return -1 };
    // SAFETY: the caller's promise.
    unsafe { found.write(Found { unread: [0; 4], unwind_index }) };
    0
}
