//! Finds the process's CPython, and reads the calling thread's Python frames.

use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::sync::OnceLock;

use weftline_recorder as recorder;

use crate::linking::arrivals::Arrivals;
use crate::linking::elf::Image;
use crate::linking::loader;
use crate::stacks::python::{Frame, Layout, Memory, Reader};
use crate::stacks::{PAGE, is_readable};

struct Interpreter {
    layout: Layout,
    /// Where its module lies.
    range: Range<usize>,
    is_initialised: extern "C" fn() -> c_int,
    thread_state: extern "C" fn() -> u64,
}

static INTERPRETER: OnceLock<Interpreter> = OnceLock::new();

/// To be called before the code of a newly loaded module runs.
pub fn take_in_new_modules(arrivals: &Arrivals) {
    // A sanitizer would take our reads for the program's.
    if INTERPRETER.get().is_none() && recorder::is_active() && !recorder::has_sanitizer() {
        arrivals.each(|image| _ = Interpreter::of(image).map(|it| INTERPRETER.get_or_init(|| it)));
    }
}

impl Interpreter {
    fn of(image: &Image) -> Option<Self> {
        // SAFETY: each value is that of one of the image's exports.
        let find = |name: &CStr| image.export(name).map(|value| unsafe { image.address_of(value) });
        find(c"_PyEval_EvalFrameDefault")?;
        let memory = &mut Checked::new(|| true);
        // Each of the functions came with that version.
        let minor = match find(c"Py_Version") {
            Some(version) => memory.word(version as u64)? >> 16 & 0xff,
            None => {
                find(c"Py_NewRef").map(|_| 10).or(find(c"PyFrame_GetCode").map(|_| 9)).unwrap_or(0)
            }
        };
        let places = find(c"_PyRuntime").zip(find(c"PyCode_Type"));
        let Some(layout) = places
            .and_then(|(runtime, code)| Layout::of(minor, runtime as u64, code as u64, memory))
        else {
            let [first, last] = Layout::MINORS;
            recorder::sampling::warn(&format!(
                "Stacks have no Python functions, since only CPython 3.{first} to 3.{last} can be read."
            ));
            return None;
        };
        // SAFETY: `pylifecycle.h` and `pystate.h` declare them so, and neither needs the GIL.
        unsafe {
            Some(Self {
                layout,
                range: image.range(),
                is_initialised: loader::cast(find(c"Py_IsInitialized")?),
                thread_state: loader::cast(find(c"PyGILState_GetThisThreadState")?),
            })
        }
    }

    /// As it ends, the interpreter frees the frames of threads that still run. It clears this flag first.
    #[inline(always)]
    fn is_running(&self) -> bool {
        (self.is_initialised)() != 0
    }

    #[inline(always)]
    fn own_state(&self) -> Option<u64> {
        self.is_running().then(|| (self.thread_state)()).filter(|&state| state != 0)
    }
}

/// Our own memory, where the kernel is asked about each page. A signal may have found a frame half made.
struct Checked<F> {
    is_alive: F,
    /// Pages that were found readable.
    pages: [u64; 32],
}

impl<F> Checked<F> {
    fn new(is_alive: F) -> Self {
        Self { is_alive, pages: [u64::MAX; _] }
    }
}

impl<F: Fn() -> bool> Memory for Checked<F> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Option<()> {
        for page in address / PAGE..address.checked_add(bytes.len() as u64)?.div_ceil(PAGE) {
            let known = &mut self.pages[page as usize % 32];
            // The probe takes a null address for no argument.
            (*known == page || (page != 0 && is_readable(page * PAGE))).then(|| *known = page)?;
        }
        // SAFETY: each page can be read, and any bytes are valid.
        (self.is_alive)()
            .then(|| unsafe { bytes.as_mut_ptr().copy_from(address as _, bytes.len()) })
    }
}

/// Where the drainer finds the interpreter's [`Layout`], or 0.
pub fn layout_address() -> u64 {
    INTERPRETER.get().map_or(0, |it| (&raw const it.layout) as u64)
}

/// Whether the process has an interpreter.
pub fn is_present() -> bool {
    INTERPRETER.get().is_some()
}

/// Whether an address is in the interpreter's code.
pub fn holds(address: usize) -> bool {
    INTERPRETER.get().is_some_and(|it| it.range.contains(&address))
}

/// The calling thread's frames, the innermost first. Its stack must lead through the interpreter.
pub fn frames(reader: &mut Reader) -> Vec<Frame> {
    let read = |interpreter: &Interpreter| {
        let (state, memory) =
            (interpreter.own_state()?, &mut Checked::new(|| interpreter.is_running()));
        reader.frames(&interpreter.layout, memory, state)
    };
    INTERPRETER.get().and_then(read).unwrap_or_default()
}

/// A hash of those, or 0.
///
/// # Safety
/// The interpreter must have called out, and not have been interrupted.
pub unsafe fn fingerprint() -> u64 {
    struct Settled<'a>(&'a Interpreter);
    impl Memory for Settled<'_> {
        #[inline(always)]
        fn read(&mut self, address: u64, bytes: &mut [u8]) -> Option<()> {
            // SAFETY: a thread's frames and their code stay while it is in a call, and are no shorter than this.
            self.0
                .is_running()
                .then(|| unsafe { bytes.as_mut_ptr().copy_from(address as _, bytes.len()) })
        }
    }
    INTERPRETER
        .get()
        .and_then(|it| it.layout.fingerprint(&mut Settled(it), it.own_state()?))
        .unwrap_or(0)
}
