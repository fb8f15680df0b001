//! Tells the calls that MPI makes to itself from those of the program's callbacks.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Next;
use crate::linking::loader::Module;
use crate::mpi::library::Library;

/// Recent answers, each a return address with the verdict shifted in below it.
static VERDICTS: [AtomicUsize; 251] = [const { AtomicUsize::new(0) }; 251];

/// Whether a call from `caller`, made while `outer` runs, is part of carrying `outer` out.
pub fn is_internal(caller: usize, outer: Next, mpi: &Library) -> bool {
    let slot = &VERDICTS[caller % VERDICTS.len()];
    let known = slot.load(Relaxed);
    if known >> 1 == caller {
        return known & 1 == 1;
    }
    let internal = Module::at(caller).is_some_and(|module| {
        // `outer` lies in the library or in a profiling layer, whose tail calls return to us.
        let implementers = [mpi.provider.address(), outer.address(), Module::own_address()];
        let is_plugin =
            [&b"mca_"[..], b"libmca_"].iter().any(|p| module.file_name().starts_with(p));
        is_plugin || implementers.into_iter().any(|address| module.contains(address))
    });
    slot.store(caller << 1 | usize::from(internal), Relaxed);
    internal
}
