//! Keeps a panic in our own code away from the program. It stops this process's recording for good,
//! and is reported through `weftline run` and the trace.

use std::any::Any;
use std::io::Write;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Once, OnceLock};

use weftline_spool::buffer::{PanicReport, flags};
use weftline_spool::clock::Clock;

use crate::pool::{self, HOST};
use crate::{faults, guest, mode};

static PANICKED: AtomicBool = AtomicBool::new(false);
/// Where the first panic was, and its message.
static TEXT: OnceLock<[u8; PanicReport::MAX_TEXT]> = OnceLock::new();

/// Runs `work`. If that panics, recording stops and the result is `None`. It costs nothing otherwise.
///
/// `work` must run only our own code, never the program's or its runtime's, and must reach a point
/// of cancellation only within [`unseen`](crate::unseen). A C++ exception or a cancellation that
/// unwinds into this function aborts the process.
#[inline(always)]
pub fn contained<T, Work: FnOnce() -> T>(work: Work) -> Option<T> {
    // `catch_unwind` is inlined only while it is small. Behind a pointer, `work` is inlined after it.
    #[inline(always)]
    fn call<T, Work: FnOnce() -> T>(work: Work) -> T {
        work()
    }
    let call: fn(Work) -> T = call;
    faults::nest(1);
    // What a panic leaves half done is not recorded, since nothing is from then on.
    let outcome = catch_unwind(AssertUnwindSafe(move || call(work)));
    faults::nest(-1);
    match outcome {
        Ok(result) => Some(result),
        Err(payload) => {
            caught(payload);
            None
        }
    }
}

/// Whether a panic or a restriction has stopped this process's recording.
pub fn has_panicked() -> bool {
    PANICKED.load(SeqCst)
}

/// Stops recording for good, as a panic does. It allocates nothing.
pub fn give_up(reason: &'static str) {
    guest::unseen(|| stop(&reason, None));
}

/// The same, with nothing to report.
pub fn stop_quietly(clock: Clock) {
    PANICKED.store(true, SeqCst);
    mode::stop(clock);
}

#[cold]
#[inline(never)]
fn caught(payload: Box<dyn Any + Send>) {
    guest::unseen(move || stop(&*payload, None));
}

/// Takes no lock and allocates nothing, so that it serves wherever the panic was.
fn stop(payload: &dyn Any, location: Option<&Location>) {
    if PANICKED.swap(true, SeqCst) {
        return take_effect();
    }
    let message = payload.downcast_ref::<&str>().copied();
    let message = message.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    let mut text = [0; PanicReport::MAX_TEXT];
    let mut rest = &mut text[..];
    // What does not fit is left off.
    if let Some(location) = location {
        let file = location.file().rsplit("crates/").next().unwrap_or_default();
        let _ = write!(rest, "{file}:{}: ", location.line());
    }
    let _ = rest.write(message.unwrap_or_default().as_bytes());
    TEXT.get_or_init(|| text);
    take_effect();
}

/// Stops recording and tells the drainer, if there has been a panic. One that came before the recorder
/// started takes effect when it starts.
pub fn take_effect() {
    let (Some(text), Some(host)) = (TEXT.get(), HOST.get()) else { return };
    mode::stop(host.control.clock());
    // A child that has just been forked may still have its parent's header.
    let pid = std::process::id();
    if let Some(header) = pool::header().filter(|header| header.pid.load(SeqCst) == pid) {
        header.flags.fetch_or(flags::PANICKED, SeqCst);
        pool::close(header, host.control);
    }
    host.control.panic.submit(pid, text);
}

/// In libweftline.so, replaces the hook that would print a panic. The library has a standard library of
/// its own, so this is not the hook of a program that is written in Rust.
pub extern "C" fn silence_panics() {
    static SILENCED: Once = Once::new();
    if cfg!(feature = "export") {
        SILENCED.call_once(|| {
            std::panic::set_hook(Box::new(|panic| stop(panic.payload(), panic.location())));
            faults::arm();
        });
    }
}

/// Runs before the library's other constructors.
#[cfg(feature = "export")]
#[used]
#[unsafe(link_section = ".init_array.00100")]
static ON_LOAD: extern "C" fn() = silence_panics;
