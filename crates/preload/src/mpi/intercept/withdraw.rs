//! Takes back the symbols that we export and the program's MPI lacks.
//!
//! Programs ask whether a function exists, by a weak reference or by `dlsym`: mpi4py does so for
//! everything since MPI 3. Our exports would make the answer yes for every function.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};

use crate::linking::elf::{self, Image};
use crate::linking::loader::{self, Module, Provider};

const C_PREFIXES: &[&str] = &["MPI_", "PMPI_"];
const ALL_PREFIXES: &[&str] = &["MPI_", "PMPI_", "mpi_"];

/// Puts right the modules that the program starts with. Exports stay, as MPI may be loaded later.
pub extern "C" fn withdraw_at_load() {
    withdraw(ALL_PREFIXES, None, |image, visit| image.each_weak_import(visit));
}

/// Puts right all modules, and all later look-ups, now that the library is known. Its Fortran
/// bindings may still be loaded later.
pub fn withdraw_missing_from(provider: Option<Provider>) {
    if provider.is_none() {
        return;
    }
    withdraw(C_PREFIXES, provider, |image, visit| {
        if image.contains(Module::own_address()) {
            image.each_export(visit)
        } else {
            image.each_weak_import(visit)
        }
    });
}

type Visitor<'a> = &'a mut dyn FnMut(&CStr, *mut usize);

/// Zeroes those of the `places` whose names nobody else defines. The loader ignores a symbol whose
/// value is zero, and zero is what it gives a weak reference that it cannot resolve.
fn withdraw(
    prefixes: &[&str],
    provider: Option<Provider>,
    places: impl Fn(&Image, Visitor) -> Option<()>,
) {
    let mut names = BTreeSet::<CString>::new();
    elf::each_image(|image| {
        places(image, &mut |name, _| {
            if prefixes.iter().any(|prefix| name.to_bytes().starts_with(prefix.as_bytes())) {
                names.insert(name.into());
            }
        });
    });
    names.retain(|name| {
        provider.and_then(|provider| provider.function(name)).is_none()
            && loader::next_global(name).is_none()
            && loader::we_define(name)
    });
    if names.is_empty() {
        return;
    }
    elf::each_image(|image| {
        places(image, &mut |name, place| {
            if names.contains(name) {
                // SAFETY: the place comes from one of the image's visitors.
                unsafe { image.write(place, 0) };
            }
        });
    });
}
