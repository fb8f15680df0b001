//! Makes the MPI functions that libraries export lead to our stubs.
//!
//! The value of each such symbol is changed in its library's table. That serves lazy binding, `dlsym`
//! in any scope, and modules that come later. References that are bound already are bound anew.

use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use weftline_recorder as recorder;

use super::names::{Meaning, Names};
use super::symbol::Stub;
use super::{Binding, Function, nesting};
use crate::linking::arrivals::Arrivals;
use crate::linking::elf::{self, Image};

/// `None` until an MPI library has been loaded.
static REDIRECTOR: Mutex<Option<Redirector>> = Mutex::new(None);

/// A definition's address and meaning. Its aliases share a stub.
type Key = (usize, usize, Binding, bool);

fn key(address: usize, Meaning { function, binding, is_public }: Meaning) -> Key {
    (address, ptr::from_ref::<Function>(function).addr(), binding, is_public)
}

struct Redirector {
    names: Names,
    stubs: FxHashMap<Key, Stub>,
    /// Whether a definition was left as it is.
    has_failed: bool,
}

/// To be called before the code of newly loaded modules runs.
pub fn take_in_new_modules(arrivals: &Arrivals) {
    // A child that was forked while the lock was held goes on with what it has.
    let Ok(mut redirector) = REDIRECTOR.try_lock() else { return };
    if arrivals.may_reuse_addresses {
        nesting::forget();
    }
    let is_first = redirector.is_none();
    if is_first {
        let mut has_mpi = false;
        arrivals.each(|image| {
            has_mpi |= is_library(image) && image.export(c"MPI_Init").is_some();
        });
        if !has_mpi {
            return;
        }
        weftline_mpi::LoadedModule::see_through(|address| {
            Stub::at(address).and_then(Stub::symbol).map_or(address, |it| it.next.address())
        });
    }
    let redirector = redirector.get_or_insert_with(|| Redirector {
        names: Names::new(),
        stubs: FxHashMap::default(),
        has_failed: false,
    });
    if arrivals.may_reuse_addresses {
        redirector.free_unloaded();
    }
    let mut is_changed = false;
    let redirect = |image: &Image| is_changed |= is_library(image) && redirector.redirect(image);
    // A profiling layer may have come before MPI did.
    if is_first {
        elf::each_image(redirect)
    } else {
        arrivals.each(redirect)
    }
    if is_changed {
        let stub = |name: &CStr, address| {
            let meaning = redirector.names.meaning(name.to_bytes())?;
            Some(redirector.stubs.get(&key(address, meaning))?.address())
        };
        // SAFETY: each stub stands in for the definition at that address.
        unsafe { elf::rebind(stub) };
    }
    if std::mem::take(&mut redirector.has_failed) {
        recorder::warn(
            "Some MPI calls were not recorded, since Weftline could not put itself in front of the \
             library's functions. Messages may be matched wrongly.",
        );
    }
}

/// The executable's own definitions are a profiling layer, which calls the library's, or a statically
/// linked MPI, whose callers do not go through any table.
fn is_library(image: &Image) -> bool {
    !image.path().is_empty()
}

/// Whether a Fortran name is MPI's. One with no underscore might be any C function, such as
/// libgcrypt's for multiple-precision integers, unless the profiling interface has it too.
fn is_fortran(image: &Image, name: &[u8]) -> bool {
    let has = |name: Vec<u8>| CString::new(name).is_ok_and(|name| image.export(&name).is_some());
    let shift: &[u8] = if name[0].is_ascii_uppercase() { b"P" } else { b"p" };
    name.ends_with(b"_") || name.starts_with(shift) || has([shift, name].concat())
}

impl Redirector {
    /// Whether it has any definition that is new.
    fn redirect(&mut self, image: &Image) -> bool {
        if image.export(c"PMPI_Init").is_some() || nesting::is_plugin(image.path().to_bytes()) {
            image.each_reference(|name, _| nesting::note_use(self.names.meaning(name.to_bytes())));
        }
        let mut free = Stub::all().filter(|stub| stub.symbol().is_none());
        let mut values = Vec::new();
        image.each_export(|name: &CStr, value| {
            let Some(meaning) = self.names.meaning(name.to_bytes()) else { return };
            // SAFETY: the place is that of an export's value.
            let Some(address) = (unsafe { image.function_of(value) }) else { return };
            if meaning.binding == Binding::Fortran && !is_fortran(image, name.to_bytes()) {
                return;
            }
            let known = self.stubs.get(&key(address, meaning)).copied();
            let stub = known.or_else(|| free.next().inspect(|stub| stub.assign(meaning, address)));
            let Some(stub) = stub else { return self.has_failed = true };
            self.stubs.insert(key(address, meaning), stub);
            values.push((value, stub.address().wrapping_sub(image.base())));
        });
        // SAFETY: the places are those of exports' values, and each stub takes what its function does.
        unsafe {
            image.write_all(&mut values);
            self.has_failed |= values.iter().any(|&(place, value)| place.read() != value);
        }
        !values.is_empty()
    }

    fn free_unloaded(&mut self) {
        let mut loaded = Vec::new();
        elf::each_image(|image| loaded.push(image.range()));
        self.stubs.retain(|(address, ..), stub| {
            let is_loaded = loaded.iter().any(|range| range.contains(address));
            if !is_loaded {
                stub.free();
            }
            is_loaded
        });
    }
}
