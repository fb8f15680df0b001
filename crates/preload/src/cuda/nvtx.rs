//! NVTX's ranges and marks, with or without a GPU. Each module that uses NVTX has a table of functions,
//! and asks us to fill it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use weftline_model::Role;
use weftline_recorder::{self as recorder, contained};
use weftline_spool::clock::Clock;
use weftline_spool::record::{DeviceStream, DeviceWork, Instant, ThreadName};

use super::labels::{self, LABEL_BITS};

/// What a push and a pop return with no tool.
const NOT_TRACKED: c_int = -2;
/// How many ranges a thread can have pushed.
const MAX_DEPTH: usize = 64;
/// How many can have been started and not ended.
const MAX_STARTED: usize = 1 << 16;
/// The domains of NVIDIA's libraries, whose ranges are not the program's own code.
const LIBRARIES: [&str; 4] = ["NCCL", "cuBLAS", "cuDNN", "CCCL"];

/// A domain's handle is its place in here plus 1.
static DOMAINS: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// By id, each with its label and its start on the monotonic clock.
static STARTED: Mutex<BTreeMap<u64, (u32, u64)>> = Mutex::new(BTreeMap::new());

/// The ranges that a thread has pushed, each as its domain above its label.
struct Stack {
    ranges: [u32; MAX_DEPTH],
    /// It counts those that found no room too.
    depth: usize,
}

thread_local! {
    static STACK: RefCell<Stack> = const { RefCell::new(Stack { ranges: [0; _], depth: 0 }) };
}

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    _version: u16,
    size: u16,
    _colour_and_payload: [u32; 7],
    message_type: u32,
    message: usize,
}

// How a function is given its text. The first two are also NVTX's types of message.
const NARROW: u32 = 1;
const WIDE: u32 = 2;
const REGISTERED: u32 = 3;
const ATTRIBUTES: u32 = 4;

/// # Safety
/// Here and below, `text` must be 0 or be of the form that goes with it.
unsafe fn read<'a>(form: u32, text: usize) -> Cow<'a, str> {
    // SAFETY: the caller's promise. Both forms end in a zero.
    unsafe {
        match form {
            NARROW if text != 0 => CStr::from_ptr(text as *const c_char).to_string_lossy(),
            WIDE if text != 0 => {
                let letters =
                    (0..).map(|at| *(text as *const u32).add(at)).take_while(|&it| it != 0);
                letters
                    .map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER))
                    .collect()
            }
            _ => "".into(),
        }
    }
}

unsafe fn label(domain: usize, form: u32, text: usize) -> u32 {
    // SAFETY: the caller's promise. Attributes say how long they are.
    let name = unsafe {
        match form {
            REGISTERED if text != 0 => return text as u32,
            ATTRIBUTES
                if text != 0
                    && (*(text as *const Attributes)).size as usize >= size_of::<Attributes>() =>
            {
                let &Attributes { message_type, message, .. } = &*(text as *const Attributes);
                return label(domain, message_type.min(REGISTERED), message);
            }
            _ => read(form, text),
        }
    };
    labels::cached((domain, &name), || {
        let name = if name.is_empty() { "NVTX range" } else { &name };
        match DOMAINS.lock().unwrap_or_else(PoisonError::into_inner).get(domain.wrapping_sub(1)) {
            None => labels::define(name, Role::Compute),
            Some(domain) => {
                let role =
                    if LIBRARIES.contains(&&**domain) { Role::Runtime } else { Role::Compute };
                labels::define(&format!("{domain}: {name}"), role)
            }
        }
    })
}

unsafe extern "C" fn push_in<const FORM: u32>(domain: usize, text: usize) -> c_int {
    contained(|| {
        // SAFETY: NVTX gives the text in this form.
        let label = unsafe { label(domain, FORM, text) };
        STACK.with_borrow_mut(|Stack { ranges, depth }| {
            match ranges.get_mut(*depth) {
                Some(range) => {
                    *range = (domain as u32) << LABEL_BITS | label;
                    recorder::enter(label);
                }
                None => recorder::count_dropped(),
            }
            *depth += 1;
        });
    });
    NOT_TRACKED
}

/// Each domain's ranges nest by themselves.
extern "C" fn pop_in(domain: usize) -> c_int {
    let pop = |Stack { ranges, depth }: &mut Stack| {
        if let Some(open) = ranges.get_mut(..*depth) {
            let at = open.iter().rposition(|it| it >> LABEL_BITS == domain as u32)?;
            recorder::leave(open[at] % (1 << LABEL_BITS));
            open[at..].rotate_left(1);
        }
        *depth -= 1;
        Some(())
    };
    contained(|| STACK.with_borrow_mut(pop));
    NOT_TRACKED
}

unsafe extern "C" fn mark_in<const FORM: u32>(domain: usize, text: usize) {
    // SAFETY: NVTX gives the text in this form.
    let mark = || Instant { label: unsafe { label(domain, FORM, text) }, time: recorder::now() };
    contained(|| recorder::is_recording().then(|| recorder::write(&mark())));
}

/// Another thread may end it, so it goes on a row of its own.
unsafe extern "C" fn start_in<const FORM: u32>(domain: usize, text: usize) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let id = NEXT.fetch_add(1, Relaxed);
    contained(|| {
        // SAFETY: NVTX gives the text in this form.
        let label = unsafe { label(domain, FORM, text) };
        let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
        started.insert(id, (label, Clock::Monotonic.now()));
        if started.len() > MAX_STARTED {
            started.pop_first();
            recorder::count_dropped();
        }
    });
    id
}

extern "C" fn end_in(_domain: usize, id: u64) {
    contained(|| {
        let (label, start) = STARTED.lock().unwrap_or_else(PoisonError::into_inner).remove(&id)?;
        (recorder::is_recording() && !recorder::is_profile()).then_some(())?;
        let length = Clock::Monotonic.now() - start;
        let stream = labels::stream(DeviceStream::HOST, 0);
        Some(recorder::write(&DeviceWork { start, length, stream, label, ..DeviceWork::default() }))
    });
}

unsafe extern "C" fn register<const FORM: u32>(domain: usize, text: usize) -> usize {
    // SAFETY: NVTX gives the text in this form.
    contained(|| unsafe { label(domain, FORM, text) }).unwrap_or(0) as usize
}

unsafe extern "C" fn create_domain<const FORM: u32>(text: usize) -> usize {
    let create = || {
        // SAFETY: NVTX gives the text in this form.
        let name = unsafe { read(FORM, text) };
        let mut domains = DOMAINS.lock().unwrap_or_else(PoisonError::into_inner);
        let at = domains.iter().position(|it| *it == name).unwrap_or(domains.len());
        // Later ones share the default domain.
        ((at + 1) >> (u32::BITS - LABEL_BITS) == 0).then_some(())?;
        if at == domains.len() {
            domains.push(name.into());
        }
        Some(at + 1)
    };
    contained(create).flatten().unwrap_or(0)
}

unsafe extern "C" fn name_thread<const FORM: u32>(tid: u32, text: usize) {
    // SAFETY: the call takes no argument, and NVTX gives the text in this form.
    contained(|| unsafe {
        let name = (libc::syscall(libc::SYS_gettid) as u32 == tid).then(|| read(FORM, text))?;
        Some(recorder::write(&ThreadName {
            chosen: true,
            name: &recorder::shorten(name.as_bytes()),
        }))
    });
}

macro_rules! in_default_domain {
    ($($name:ident => $within:ident -> $result:ty;)*) => {$(
        unsafe extern "C" fn $name<const FORM: u32>(text: usize) -> $result {
            // SAFETY: NVTX gives the text in this form.
            unsafe { $within::<FORM>(0, text) }
        }
    )*};
}

in_default_domain! {
    push => push_in -> c_int;
    mark => mark_in -> ();
    start => start_in -> u64;
}

extern "C" fn pop() -> c_int {
    pop_in(0)
}

extern "C" fn end(id: u64) {
    end_in(0, id);
}

/// `NvtxExportTableCallbacks`.
#[repr(C)]
struct Callbacks {
    _size: usize,
    table_of: unsafe extern "C" fn(u32, *mut *const *mut usize, *mut c_uint) -> c_int,
}

/// # Safety
/// `exports` must be NVTX's `nvtxGetExportTable`.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(
    exports: unsafe extern "C" fn(u32) -> *const Callbacks,
) -> c_int {
    const CALLBACKS: u32 = 1;
    const CORE: u32 = 1;
    const DOMAINS: u32 = 5;
    macro_rules! by_id {
        ($($id:literal $function:expr,)*) => { &[$(($id, $function as *const () as usize)),*][..] };
    }
    let core = by_id![
        1 mark::<ATTRIBUTES>, 2 mark::<NARROW>, 3 mark::<WIDE>,
        4 start::<ATTRIBUTES>, 5 start::<NARROW>, 6 start::<WIDE>, 7 end,
        8 push::<ATTRIBUTES>, 9 push::<NARROW>, 10 push::<WIDE>, 11 pop,
        14 name_thread::<NARROW>, 15 name_thread::<WIDE>,
    ];
    let domains = by_id![
        1 mark_in::<ATTRIBUTES>, 2 start_in::<ATTRIBUTES>, 3 end_in, 4 push_in::<ATTRIBUTES>, 5 pop_in,
        10 register::<NARROW>, 11 register::<WIDE>, 12 create_domain::<NARROW>, 13 create_domain::<WIDE>,
    ];
    // SAFETY: the caller's promise. A table has so many places, each null or that of a function's
    // address, and each of ours has the type of the function with its id.
    unsafe {
        let Some(callbacks) = exports(CALLBACKS).as_ref().filter(|_| recorder::is_active()) else {
            return 0;
        };
        for (module, functions) in [(CORE, core), (DOMAINS, domains)] {
            let (mut table, mut length) = (std::ptr::null(), 0);
            (callbacks.table_of)(module, &mut table, &mut length);
            for &(id, function) in functions.iter().filter(|it| it.0 < length as usize) {
                (*table.add(id)).as_mut().into_iter().for_each(|place| *place = function);
            }
        }
    }
    1
}
