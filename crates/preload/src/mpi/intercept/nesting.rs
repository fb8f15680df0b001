//! Tells the calls that MPI makes to itself from those of the program's callbacks.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Symbol;
use super::names::Meaning;
use crate::linking::loader::Module;
use crate::mpi::library::Library;

/// Whose code a return address lies in.
const PROGRAM: usize = 0;
const LAYER: usize = 1;
const MPI: usize = 2;
const OWNER_BITS: u32 = 2;

/// Recent answers, each a return address with its owner shifted in below it.
static OWNERS: [AtomicUsize; 251] = [const { AtomicUsize::new(0) }; 251];

/// The place in the program of a call of `symbol` that is made while `outer` runs, or 0 if that is not
/// known. `None` if the call is part of carrying `outer` out.
pub fn site(symbol: &Symbol, caller: usize, outer: &Symbol, mpi: &Library) -> Option<usize> {
    match owner(caller, outer, mpi) {
        PROGRAM => Some(caller),
        // A callback's last call returns straight to MPI, if the compiler made it a jump.
        MPI if symbol.is_public && !symbol.function.is_used_by_mpi.load(Relaxed) => Some(0),
        _ => None,
    }
}

fn owner(caller: usize, outer: &Symbol, mpi: &Library) -> usize {
    let slot = &OWNERS[caller % OWNERS.len()];
    let known = slot.load(Relaxed);
    if known >> OWNER_BITS == caller {
        return known % (1 << OWNER_BITS);
    }
    let owner = match Module::at(caller) {
        Some(module)
            if module.contains(mpi.provider.address()) || is_plugin(module.file_name()) =>
        {
            MPI
        }
        // `outer` lies in a profiling layer, whose tail calls return to us.
        Some(module) if module.contains(outer.next.address()) => LAYER,
        Some(module) if module.contains(Module::own_address()) => LAYER,
        _ => PROGRAM,
    };
    slot.store(caller << OWNER_BITS | owner, Relaxed);
    owner
}

/// Whether a file is one of Open MPI's components.
pub fn is_plugin(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    name.starts_with(b"mca_") || name.starts_with(b"libmca_")
}

/// Notes a name that one of MPI's own modules refers to.
pub fn note_use(name: Option<Meaning>) {
    if let Some(Meaning { function, is_public: true, .. }) = name {
        function.is_used_by_mpi.store(true, Relaxed);
    }
}

/// Forgets the answers, as another module may have taken their addresses.
pub fn forget() {
    OWNERS.iter().for_each(|slot| slot.store(0, Relaxed));
}
