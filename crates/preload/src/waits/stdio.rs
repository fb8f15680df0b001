//! glibc's streams read and write through a table of functions, and never through `read` and `write`.
//! So the entries of those tables are pointed at ours.

use std::ffi::{CStr, c_int};
use std::sync::atomic::Ordering::Relaxed;

use super::call::{Call, Function};
use super::{descriptors, io};
use crate::linking::{diversion, elf};

/// Where `struct_FILE.h` has a stream's descriptor.
const DESCRIPTOR: usize = 112;

static READ: Function = Function::new(c"read");
static WRITE: Function = Function::new(c"write");
static CLOSE: Function = Function::new(c"close");

/// # Safety
/// The first word must be a stream.
#[inline(always)]
unsafe fn call(function: &'static Function, [a, b, c]: [usize; 3]) -> (Call, c_int) {
    let call = Call { function, real: function.real[0].load(Relaxed), words: [a, b, c, 0, 0, 0] };
    // SAFETY: the caller's promise.
    (call, unsafe { call.peek(DESCRIPTOR) } as c_int)
}

unsafe extern "C-unwind" fn transfer<const WRITES: bool>(
    stream: usize,
    data: usize,
    length: usize,
) -> isize {
    // SAFETY: these are the C library's arguments, for the function that this one stands for.
    unsafe {
        let (call, descriptor) = call(if WRITES { &WRITE } else { &READ }, [stream, data, length]);
        io::transfer::<WRITES>(&call, descriptor, |result| result.max(0) as u64)
    }
}

unsafe extern "C-unwind" fn close(stream: usize) -> isize {
    // SAFETY: as above.
    unsafe {
        let (call, descriptor) = call(&CLOSE, [stream, 0, 0]);
        descriptors::before_close(descriptor);
        call.make()
    }
}

/// The descriptor of a stream.
///
/// # Safety
/// The call's first word must be one.
pub unsafe fn descriptor_of(call: Call) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { call.peek(DESCRIPTOR) as c_int }
}

pub fn divert() {
    let all: [(&CStr, &Function, usize); 3] = [
        (c"_IO_file_read", &READ, transfer::<false> as *const () as usize),
        (c"_IO_file_write", &WRITE, transfer::<true> as *const () as usize),
        (c"_IO_file_close", &CLOSE, close as *const () as usize),
    ];
    elf::each_image(|image| {
        // SAFETY: each value is that of an export. The words are among the library's own data, and hold
        // the address of a function that one of ours stands in for.
        unsafe {
            let real = |name| {
                image.function_of(image.export(name).filter(|_| diversion::is_c_library(image))?)
            };
            let [Some(read), Some(write), Some(close)] = all.map(|it| real(it.0)) else { return };
            let reals = [read, write, close];
            all.iter().zip(reals).for_each(|(it, real)| it.1.real[0].store(real, Relaxed));
            let entry = |word: *mut usize| {
                Some((word, all[reals.iter().position(|&it| it == word.read())?].2))
            };
            image.write_all(&mut Vec::from_iter(image.initialised_words().filter_map(entry)));
        }
    });
}
