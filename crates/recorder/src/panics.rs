//! Keeps a panic in our own code away from the program. It stops this process's recording for good,
//! and is reported through `weftline run` and the trace.

use std::any::Any;
use std::io::Write;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use weftline_spool::buffer::{PanicReport, flags};

use crate::pool::{self, HOST};
use crate::{guest, mode};

static PANICKED: AtomicBool = AtomicBool::new(false);

/// Runs `work`. If that panics, recording stops and the result is `None`. It costs nothing otherwise.
///
/// `work` must run only our own code, never the program's or its runtime's, and must reach a point
/// of cancellation only within [`unseen`](crate::unseen). A C++ exception or a cancellation that
/// unwinds into this function aborts the process.
#[inline(always)]
pub fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    // What a panic leaves half done is not recorded, since nothing is from then on.
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => Some(result),
        Err(payload) => {
            caught(payload);
            None
        }
    }
}

/// Whether a panic has stopped this process's recording.
pub fn has_panicked() -> bool {
    PANICKED.load(SeqCst)
}

/// Stops recording for good, as a panic does. It allocates nothing.
pub fn give_up(reason: &'static str) {
    guest::unseen(|| stop(&reason, None));
}

#[cold]
#[inline(never)]
fn caught(payload: Box<dyn Any + Send>) {
    guest::unseen(move || stop(&*payload, None));
}

/// Takes no lock and allocates nothing, so that it serves wherever the panic was.
fn stop(payload: &dyn Any, location: Option<&Location>) {
    if PANICKED.swap(true, SeqCst) {
        return;
    }
    mode::stop();
    let Some(host) = HOST.get() else { return };
    if let Some(header) = pool::header() {
        header.flags.fetch_or(flags::PANICKED, SeqCst);
        pool::close(header, host.control);
    }
    let message = payload.downcast_ref::<&str>().copied();
    let message = message.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    let mut text = [0; PanicReport::MAX_TEXT];
    let mut rest = &mut text[..];
    // What does not fit is left off.
    if let Some(location) = location {
        let file = location.file();
        let _ =
            write!(rest, "{}:{}: ", file.rsplit("crates/").next().unwrap_or(file), location.line());
    }
    let _ = rest.write(message.unwrap_or_default().as_bytes());
    host.control.panic.submit(std::process::id(), &text);
}

/// Replaces the hook that would print the panic. libweftline.so has a standard library of its own,
/// so this is not the hook of a program that is written in Rust.
#[cfg(feature = "export")]
pub extern "C" fn silence() {
    static SILENCED: std::sync::Once = std::sync::Once::new();
    SILENCED.call_once(|| {
        std::panic::set_hook(Box::new(|panic| stop(panic.payload(), panic.location())));
    });
}

/// Runs before the library's other constructors.
#[cfg(feature = "export")]
#[used]
#[unsafe(link_section = ".init_array.00101")]
static ON_LOAD: extern "C" fn() = silence;
