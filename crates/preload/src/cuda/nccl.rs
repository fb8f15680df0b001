//! NCCL's profiler plugin, in version 4, which NCCL loads from 2.27 on.
//!
//! NCCL tells of a kernel's collectives, sends and receives just after it has launched that, and on the
//! same thread. Their times are those of the kernel.

use std::ffi::{CStr, c_char, c_int};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use weftline_recorder::{self as recorder, contained};
use weftline_spool::record::{DeviceCollective, DeviceMessage};

use super::calls::last_launch;

const COLLECTIVE: u8 = 2;
const MESSAGE: u8 = 4;

struct Communicator {
    hash: u64,
    rank: c_int,
}

/// `ncclProfilerEventDescr_v4_t`, with one member of its union.
#[repr(C)]
struct Event<T> {
    kind: u8,
    _parent: usize,
    _rank: c_int,
    own: T,
}

#[repr(C)]
struct Collective {
    sequence: u64,
    function: *const c_char,
    _buffers: [usize; 2],
    count: u64,
    _root: c_int,
    datatype: *const c_char,
}

#[repr(C)]
struct Message {
    function: *const c_char,
    _buffer: usize,
    datatype: *const c_char,
    count: u64,
    peer: c_int,
}

/// `ncclProfiler_v4_t`.
#[repr(C)]
struct Plugin {
    name: &'static u8,
    init: unsafe extern "C" fn(
        *mut *mut Communicator,
        *mut c_int,
        usize,
        u64,
        c_int,
        c_int,
        c_int,
    ) -> c_int,
    start_event: unsafe extern "C" fn(*const Communicator, *mut usize, *const Event<()>) -> c_int,
    stop_event: extern "C" fn() -> c_int,
    record_state: extern "C" fn() -> c_int,
    finalize: unsafe extern "C" fn(*mut Communicator) -> c_int,
}

#[unsafe(export_name = "ncclProfiler_v4")]
static PLUGIN: Plugin = Plugin {
    name: &c"Weftline".to_bytes_with_nul()[0],
    init,
    start_event,
    stop_event: ignore,
    record_state: ignore,
    finalize,
};

extern "C" fn ignore() -> c_int {
    0
}

/// # Safety
/// `context` and `mask` must be writable.
unsafe extern "C" fn init(
    context: *mut *mut Communicator,
    mask: *mut c_int,
    _name: usize,
    hash: u64,
    _nodes: c_int,
    _ranks: c_int,
    rank: c_int,
) -> c_int {
    let communicator = contained(|| Box::into_raw(Box::new(Communicator { hash, rank })));
    // SAFETY: the caller's promise.
    unsafe {
        (*context, *mask) = (communicator.unwrap_or_default(), (COLLECTIVE | MESSAGE).into())
    };
    0
}

/// # Safety
/// `context` must be what `init` gave, and is not used again.
unsafe extern "C" fn finalize(context: *mut Communicator) -> c_int {
    // SAFETY: the caller's promise.
    contained(|| (!context.is_null()).then(|| drop(unsafe { Box::from_raw(context) })));
    0
}

/// The bytes of so many elements, of a type such as `ncclFloat32` or `ncclFloat8e4m3`. NCCL has no name
/// for its unsigned byte.
fn bytes(count: u64, datatype: &str) -> u64 {
    let mut numbers = datatype.split(|it: char| !it.is_ascii_digit()).flat_map(str::parse::<u64>);
    count.saturating_mul(numbers.next().unwrap_or(8) / 8)
}

/// # Safety
/// `context` must be what `init` gave, `handle` writable, and `event` one of NCCL's.
unsafe extern "C" fn start_event(
    context: *const Communicator,
    handle: *mut usize,
    event: *const Event<()>,
) -> c_int {
    // SAFETY: the caller's promise. The event's kind tells which member it has, and its texts are null
    // or C strings.
    unsafe {
        *handle = 0;
        let text = |it: *const c_char| it.as_ref().and_then(|it| CStr::from_ptr(it).to_str().ok());
        contained(|| {
            // In a CUDA graph it is another thread that tells, and that has launched nothing.
            let correlation = Some(last_launch()).filter(|&it| it != 0)?;
            (recorder::is_recording() && !recorder::is_profile()).then_some(())?;
            let &Communicator { hash, rank } = context.as_ref()?;
            match (*event).kind {
                COLLECTIVE => {
                    let Collective { sequence, function, count, datatype, .. } =
                        (*event.cast::<Event<Collective>>()).own;
                    // NCCL counts each function's calls apart.
                    let series = FxBuildHasher.hash_one((hash, text(function)?));
                    let bytes = bytes(count, text(datatype)?);
                    Some(recorder::write(&DeviceCollective {
                        correlation,
                        series,
                        sequence,
                        bytes,
                    }))
                }
                MESSAGE => {
                    let Message { function, datatype, count, peer, .. } =
                        (*event.cast::<Event<Message>>()).own;
                    let (received, bytes) =
                        (text(function)? == "Recv", bytes(count, text(datatype)?));
                    let (from, to) = if received { (peer, rank) } else { (rank, peer) };
                    Some(recorder::write(&DeviceMessage {
                        correlation,
                        communicator: hash,
                        from,
                        to,
                        received,
                        bytes,
                    }))
                }
                _ => None,
            }
        });
    }
    0
}
