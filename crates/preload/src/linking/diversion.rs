//! Makes functions of a library lead to ours, without exporting any.
//!
//! Each caller keeps the version of a function that it was linked to. Another preloaded library that
//! stands in for one finds ours as the next, and so does a library that is loaded with `RTLD_DEEPBIND`.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::elf::{self, Image};
use super::loader::Module;
use crate::loadable::file_name;

/// A function, with one of ours for each of its versions.
pub struct Diversion {
    pub name: &'static CStr,
    pub ours: [usize; 2],
    /// Gets the address that each of ours stands for.
    pub real: &'static [AtomicUsize; 2],
}

/// Whether it is glibc, or the part of an older one that holds the threads' functions.
pub fn is_c_library(image: &Image) -> bool {
    image.contains(libc::gnu_get_libc_version as *const () as usize)
        || file_name(image.path().to_bytes()).starts_with(b"libpthread.")
}

/// Binds a module's imports of these functions past ours. Those
/// with two versions stay diverted, since the import may mean either.
pub fn exempt(image: &Image, all: &[&Diversion]) {
    let mut bindings = Vec::new();
    image.each_import(|import| {
        let found = all
            .iter()
            .find(|it| it.name == import.name)
            .map(|it| it.real.each_ref().map(|real| real.load(Relaxed)));
        if let Some([real @ (1..), 0]) = found {
            bindings.push((import.place, real));
        }
    });
    // SAFETY: the places are those of imports, and get the functions that they name.
    unsafe { image.write_all(&mut bindings) };
}

/// Diverts the calls of all other modules, whether they are loaded now or later, to the first module that
/// `is_owner` and still has each function.
///
/// # Safety
/// Each of ours must be able to stand in for its function, by calling the address beside it.
pub unsafe fn divert(all: &[Diversion], is_owner: impl Fn(&Image) -> bool) {
    let (mut pairs, mut is_found) = (Vec::new(), vec![false; all.len()]);
    elf::each_image(|image| {
        let mut exports = Vec::new();
        let sought = all.iter().zip(&mut is_found).filter(|(_, is_found)| !**is_found);
        for (Diversion { name, ours, real }, is_found) in
            sought.take(if is_owner(image) { all.len() } else { 0 })
        {
            image.each_version(name, |value| {
                // SAFETY: the value is that of one of its exports.
                let Some(address) = (unsafe { image.function_of(value) }) else { return };
                let is_free = |it: &AtomicUsize| [0, address].contains(&it.load(Relaxed));
                let Some(version) = real.iter().position(is_free) else { return };
                real[version].store(address, Relaxed);
                exports.push((value, ours[version].wrapping_sub(image.base())));
                pairs.push((address, ours[version]));
                *is_found = true;
            });
        }
        // SAFETY: the words are the values of exports, and the caller's promise.
        unsafe { image.write_all(&mut exports) };
    });
    pairs.sort_by_key(|it| it.0);
    let ours_for = |real| pairs.binary_search_by_key(&real, |it| it.0).ok().map(|at| pairs[at].1);
    let (Some(lowest), Some(highest)) = (pairs.first(), pairs.last()) else { return };
    elf::each_image(|image| {
        if image.contains(Module::own_address()) {
            return;
        }
        // SAFETY: the loader keeps a symbol's address in each place, and the caller's promise.
        unsafe {
            let bound = image.places().map(|place| (place, place.read()));
            let near = bound.filter(|it| (lowest.0..=highest.0).contains(&it.1));
            let bindings = near.filter_map(|(place, real)| Some((place, ours_for(real)?)));
            image.write_all(&mut Vec::from_iter(bindings));
        }
    });
}
