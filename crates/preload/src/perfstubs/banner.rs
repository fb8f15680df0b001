//! Keeps PerfStubs from printing that it has found us.
//!
//! It is often compiled into the program with no symbol to tell it by. But it must import `dlsym` or
//! our first function, so in the modules that do, calls of `puts` and `printf` pass through a filter.

use std::ffi::{CStr, c_int};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use weftline_recorder as recorder;

use super::{INITIALIZE, other_tool};
use crate::linking::arrivals::Arrivals;
use crate::linking::elf::{self, Image};
use crate::linking::loader::{self, Module};

/// As `printf` is given it, and as compilers pass it to `puts` instead.
const LINE: &CStr = c"Found ps_tool_initialize(), registering tool\n";
const TEXT: &CStr = c"Found ps_tool_initialize(), registering tool";

struct Printer {
    name: &'static CStr,
    filter: unsafe extern "C-unwind" fn(),
    theirs: &'static AtomicUsize,
    /// False if the executable has a definition or a stub of its own, which libraries go through.
    is_first: AtomicBool,
}

/// The filter for the function `$name`, whose argument number `$index` is a text. That may be followed
/// by any arguments, so it is compared with the banner in registers that hold none.
macro_rules! printer {
    ($name:literal, $banner:ident, $index:literal, $x86:literal, $arm:literal) => {{
        static THEIRS: AtomicUsize = AtomicUsize::new(0);
        static BANNER: [u8; $banner.count_bytes() + 1] =
            *$banner.to_bytes_with_nul().first_chunk().unwrap();
        unsafe extern "C-unwind" fn matched(first: usize, second: usize) -> c_int {
            // SAFETY: the text is the banner, which asks for no further arguments.
            unsafe { print_unless_ours(THEIRS.load(Relaxed), [first, second], $index) }
        }
        // SAFETY: it reads no further than the text's end, and keeps the stack and the arguments.
        #[unsafe(naked)]
        unsafe extern "C-unwind" fn filter() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                concat!("test ", $x86, ", ", $x86),
                "jz 3f",
                "xor r10d, r10d",
                "2: lea r11, [rip + {banner}]",
                "mov r11b, [r11 + r10]",
                concat!("cmp r11b, [", $x86, " + r10]"),
                "jne 3f",
                "inc r10",
                "test r11b, r11b",
                "jnz 2b",
                "jmp {matched}",
                "3: jmp qword ptr [rip + {theirs}]",
                banner = sym BANNER,
                matched = sym matched,
                theirs = sym THEIRS,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                concat!("cbz ", $arm, ", 3f"),
                concat!("mov x9, ", $arm),
                "adrp x10, {banner}",
                "add x10, x10, :lo12:{banner}",
                "2: ldrb w11, [x9], #1",
                "ldrb w12, [x10], #1",
                "cmp w11, w12",
                "b.ne 3f",
                "cbnz w11, 2b",
                "b {matched}",
                "3: adrp x16, {theirs}",
                "ldr x16, [x16, :lo12:{theirs}]",
                "br x16",
                banner = sym BANNER,
                matched = sym matched,
                theirs = sym THEIRS,
            );
        }
        Printer { name: $name, filter, theirs: &THEIRS, is_first: AtomicBool::new(false) }
    }};
}

static PRINTERS: [Printer; 3] = [
    printer!(c"puts", TEXT, 0, "rdi", "x0"),
    printer!(c"printf", LINE, 0, "rdi", "x0"),
    printer!(c"__printf_chk", LINE, 1, "rsi", "x1"),
];

/// The banner is printed if it is not a constant, but the program's own data, or if there is another
/// tool, which PerfStubs would have found without us.
///
/// # Safety
/// `theirs` must be a function that prints, and `arguments` all that it needs.
unsafe fn print_unless_ours(theirs: usize, arguments: [usize; 2], index: usize) -> c_int {
    let is_ours = || {
        let mut is_constant = false;
        elf::each_image(|image| is_constant |= image.bytes_from(arguments[index]).is_some());
        is_constant && !other_tool::exists()
    };
    if recorder::contained(|| recorder::unseen(is_ours)) == Some(true) {
        return LINE.count_bytes() as c_int;
    }
    type Print = unsafe extern "C-unwind" fn(usize, ...) -> c_int;
    // SAFETY: the caller's promise.
    unsafe { loader::cast::<Print>(theirs)(arguments[0], arguments[1]) }
}

/// To be called before the code of newly loaded modules runs.
pub fn take_in_new_modules(arrivals: &Arrivals) {
    for printer in PRINTERS.iter().filter(|printer| printer.theirs.load(Relaxed) == 0) {
        let theirs = loader::next_global(printer.name);
        printer.is_first.store(loader::first_global(printer.name) == theirs, Relaxed);
        printer.theirs.store(theirs.unwrap_or(0), Release);
    }
    arrivals.each(|image| {
        if !image.contains(Module::own_address()) {
            filter(image);
        }
    });
}

fn filter(image: &Image) {
    let (mut may_find_us, mut uses) = (false, Vec::new());
    image.each_import(|import| {
        may_find_us |= [c"dlsym", INITIALIZE].contains(&import.name);
        let printer = PRINTERS.iter().find(|printer| printer.name == import.name);
        uses.extend(printer.map(|printer| (printer, import.place)));
    });
    for (printer, place) in uses.into_iter().filter(|_| may_find_us) {
        let theirs = printer.theirs.load(Relaxed);
        let will_be_theirs = printer.is_first.load(Relaxed) || image.path().is_empty();
        // SAFETY: the place is the import's, and the filter takes what the function does.
        unsafe {
            // One that is not bound yet points into the module's own table of stubs.
            let bound = place.read_unaligned();
            if theirs != 0 && (bound == theirs || (image.contains(bound) && will_be_theirs)) {
                image.write(place, printer.filter as usize);
            }
        }
    }
}
