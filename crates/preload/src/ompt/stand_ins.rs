//! Points a few exports of LLVM's runtime at functions of ours, which learn what OMPT does not tell.

use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::{criticals, overrun};
use crate::linking::arrivals::Arrivals;
use crate::linking::{elf, loader};
use crate::openmp::LLVM_MARK;

/// An export's name, our function, and where that looks for the runtime's, which it must call.
pub type StandIn = (&'static CStr, usize, &'static AtomicUsize);

/// Stands in for those of the first runtime that is loaded.
pub fn take_in_new_modules(arrivals: &Arrivals) {
    static HAS_RUNTIME: AtomicBool = AtomicBool::new(false);
    let mut moves = Vec::new();
    arrivals.each(|image| {
        if image.export(LLVM_MARK).is_none() || HAS_RUNTIME.swap(true, Relaxed) {
            return;
        }
        for (name, ours, theirs) in overrun::stand_ins().into_iter().chain(criticals::stand_ins()) {
            let Some(value) = image.export(name) else { continue };
            // SAFETY: the place is of that export, and our function calls it.
            unsafe {
                theirs.store(image.address_of(value), Relaxed);
                image.redirect(value, ours);
            }
            moves.push((theirs.load(Relaxed), ours));
        }
    });
    let Some(&(theirs, _)) = moves.first() else { return };
    // It must stay where it is, now that we know its addresses.
    loader::Provider::at(theirs);
    // SAFETY: as above.
    unsafe { elf::rebind(|_, address| Some(moves.iter().find(|it| it.0 == address)?.1)) };
}
