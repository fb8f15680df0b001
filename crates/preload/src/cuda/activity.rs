//! Turns CUPTI's buffers of kernels, copies and memsets into records.
//!
//! CUPTI returns a buffer only once it is full and all its work has ended. So a buffer gets the size
//! that fills in a fraction of a second, and a kill loses little.

use std::alloc::{Layout, alloc, dealloc};
use std::ffi::{CStr, c_char};
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use weftline_model::Role;
use weftline_recorder::{self as recorder, gpu};
use weftline_spool::clock::Clock;
use weftline_spool::record::DeviceWork;

use super::labels;
use super::library::Cupti;

const MEMCPY: u32 = 1;
const MEMSET: u32 = 2;
const CONCURRENT_KERNEL: u32 = 10;
const PEER_MEMCPY: u32 = 22;
const KINDS: [u32; 4] = [CONCURRENT_KERNEL, MEMCPY, MEMSET, PEER_MEMCPY];
const FORCED: u32 = 1;

const BUFFER_BYTES: std::ops::RangeInclusive<usize> = 4 << 10..=4 << 20;
/// A buffer should fill in about this many nanoseconds.
const FILL_NS: u64 = 200_000_000;
/// CUPTI's thread looks for full buffers this often.
const PERIOD_MS: u32 = 250;
/// A sync hands over a buffer that is not full, if none has come for so many nanoseconds.
const QUIET_NS: u64 = 500_000_000;

/// The size of the last buffer, and when it was asked for.
static REQUESTED: (AtomicUsize, AtomicU64) = (AtomicUsize::new(0), AtomicU64::new(0));
/// When the last one came back.
static COMPLETED: AtomicU64 = AtomicU64::new(0);
/// How many records had no times.
static UNTIMED: AtomicU64 = AtomicU64::new(0);

/// What every version of `CUpti_ActivityKernel` from 4 on begins with.
#[repr(C)]
struct Kernel {
    _head: [u32; 4],
    times: [u64; 2],
    _completed: u64,
    place: Place,
    _shape: [u32; 10],
    correlation: u32,
    _grid: i64,
    name: *const c_char,
}

/// The same for `CUpti_ActivityMemcpy`, `MemcpyPtoP` and `Memset`.
#[repr(C)]
struct Transfer {
    _kind: u32,
    /// Those of a copy: its direction, and the kinds of its source and its destination.
    kinds: [u8; 4],
    bytes: u64,
    times: [u64; 2],
    place: Place,
    /// Between devices, four words come before it.
    correlation: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Place {
    device: u32,
    _context: u32,
    stream: u32,
}

pub fn start(cupti: &Cupti) -> Result<(), String> {
    // SAFETY: this library is never unloaded, and the other calls take no memory.
    unsafe {
        let error = (cupti.register_buffers)(requested, completed);
        let error = if error == 0 { (cupti.enable)(CONCURRENT_KERNEL) } else { error };
        if error != 0 {
            return Err(cupti.misfit(error));
        }
        if KINDS[1..].iter().fold(0, |errors, &kind| errors | (cupti.enable)(kind)) != 0 {
            recorder::warn("Some of the GPU's copies were not recorded, since CUPTI refused.");
        }
        (cupti.flush_period)(PERIOD_MS);
    }
    gpu::note_begun();
    Ok(())
}

pub fn disable(cupti: &Cupti) {
    // SAFETY: the calls take no memory.
    unsafe {
        KINDS.into_iter().for_each(|kind| _ = (cupti.disable)(kind));
        (cupti.flush_period)(0);
    }
}

/// It must be called from one of CUDA's functions, as that returns.
pub fn flush_if_due() {
    let now = Clock::Monotonic.now();
    let take = |last| (now.saturating_sub(last) > QUIET_NS).then_some(now);
    if COMPLETED.fetch_update(Relaxed, Relaxed, take).is_ok() {
        // SAFETY: the call takes no memory.
        super::subscribed().map(|cupti| recorder::keeping_errno(|| unsafe { (cupti.flush)(0) }));
    }
}

/// Takes all that is left.
pub fn finish(cupti: &Cupti) {
    // SAFETY: the call takes no memory.
    unsafe { (cupti.flush)(FORCED) };
    gpu::note_flushed();
    if let count @ 1.. = UNTIMED.swap(0, Relaxed) {
        recorder::warn(&format!(
            "{count} of the GPU's kernels and copies were not recorded, since they had not ended \
             when the recording did, or CUPTI gave them no times."
        ));
    }
}

/// When the monotonic clock began, by the wall clock, which is CUPTI's. It stays the same unless that
/// clock is set, so that the kernels of two buffers do not come to overlap.
fn boot_time() -> u64 {
    const STEP_NS: u64 = 100_000;
    static KNOWN: AtomicU64 = AtomicU64::new(0);
    let read = |_| Clock::Monotonic.reading();
    let now = (0..3).map(read).map(|it| it.wall.wrapping_sub(it.monotonic)).min().unwrap_or(0);
    let replace = |known: u64| (known.abs_diff(now) > STEP_NS).then_some(now);
    KNOWN.fetch_update(Relaxed, Relaxed, replace).map_or_else(|known| known, |_| now)
}

fn layout(size: usize) -> Option<Layout> {
    Layout::from_size_align(size, 8).ok()
}

/// # Safety
/// The three words must be writable.
unsafe extern "C" fn requested(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    let choose = || {
        let now = Clock::Monotonic.now();
        let (last, took) =
            (REQUESTED.0.load(Relaxed), now.saturating_sub(REQUESTED.1.swap(now, Relaxed)));
        let fitting = (last as u64 * FILL_NS / took.max(1)).min(4 * last as u64) as usize;
        let size =
            (fitting / 2 + 1).next_power_of_two().clamp(*BUFFER_BYTES.start(), *BUFFER_BYTES.end());
        REQUESTED.0.store(size, Relaxed);
        layout(size)
    };
    // SAFETY: the caller's promise, and the size is not 0. CUPTI drops records if it gets no buffer.
    unsafe {
        let allocate = || choose().map(|it| (alloc(it), it.size())).filter(|it| !it.0.is_null());
        (*buffer, *size) = recorder::contained(allocate).flatten().unwrap_or((ptr::null_mut(), 0));
        *most_records = 0;
    }
}

/// # Safety
/// The buffer must be one that [`requested`] gave out with this size, and hold so many bytes of records.
unsafe extern "C" fn completed(
    context: usize,
    stream: u32,
    buffer: *mut u8,
    size: usize,
    used: usize,
) {
    // SAFETY: the caller's promise. CUPTI gives the place of each record, and no longer uses the buffer.
    recorder::contained(|| unsafe {
        let (cupti, boot) = (super::CUPTI.get()?, boot_time());
        let (mut record, mut dropped) = (ptr::null(), 0);
        COMPLETED.store(Clock::Monotonic.now(), Relaxed);
        while used > 0 && (cupti.next_record)(buffer, used, &mut record) == 0 {
            write(record, boot);
        }
        (cupti.dropped)(context, stream, &mut dropped);
        (0..dropped).for_each(|_| recorder::count_dropped());
        layout(size).filter(|_| !buffer.is_null()).map(|it| dealloc(buffer, it))
    });
}

/// # Safety
/// `record` must be one of CUPTI's, which are aligned to 8 bytes.
unsafe fn write(record: *const u8, boot: u64) {
    // SAFETY: the caller's promise. Its first word tells what it is.
    let (label, [start, end], place, correlation, bytes) = unsafe {
        match record.cast::<u32>().read() {
            CONCURRENT_KERNEL => {
                let &Kernel { times, place, correlation, name, .. } = &*record.cast();
                let name = name.as_ref().map_or(c"kernel", |it| CStr::from_ptr(it));
                (labels::kernel(name.to_bytes()), times, place, correlation, 0)
            }
            kind @ (MEMCPY | MEMSET | PEER_MEMCPY) => {
                let &Transfer { kinds, bytes, times, place, .. } = &*record.cast();
                let at =
                    offset_of!(Transfer, correlation) + if kind == PEER_MEMCPY { 16 } else { 0 };
                let kinds =
                    if kind == MEMSET { [u8::MAX; 3] } else { [kinds[0], kinds[1], kinds[2]] };
                let label = labels::cached(("copy", kinds), || {
                    labels::define(&copy_name(kinds), Role::Copy)
                });
                (label, times, place, record.add(at).cast::<u32>().read(), bytes)
            }
            _ => return,
        }
    };
    if start == 0 || end < start {
        UNTIMED.fetch_add(1, Relaxed);
    } else if recorder::is_recording() {
        let (length, stream) = (end - start, labels::stream(place.device, place.stream));
        let work = DeviceWork {
            start: start.saturating_sub(boot),
            length,
            bytes,
            stream,
            label,
            correlation,
        };
        recorder::write(&work);
    }
}

/// As PyTorch's profiler has it, such as `Memcpy HtoD (Pageable -> Device)`.
fn copy_name([direction, from, to]: [u8; 3]) -> String {
    const DIRECTIONS: [&str; 11] =
        ["Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"];
    const MEMORIES: [&str; 8] = [
        "Unknown",
        "Pageable",
        "Pinned",
        "Device",
        "Array",
        "Managed",
        "Device Static",
        "Managed Static",
    ];
    let word = |words: &[&'static str], code: u8| *words.get(code as usize).unwrap_or(&words[0]);
    match direction {
        u8::MAX => "Memset".into(),
        _ => format!(
            "Memcpy {} ({} -> {})",
            word(&DIRECTIONS, direction),
            word(&MEMORIES, from),
            word(&MEMORIES, to)
        ),
    }
}
