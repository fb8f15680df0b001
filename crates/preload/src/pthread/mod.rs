//! Links a thread's creation to its start, and its end to its join.
//!
//! Launchers and shells make threads too, so everything here is written as incidental. The threads
//! of an MPI library and of an OpenMP pool are the runtime's own business, and get no links.
//!
//! Cancellation and `pthread_exit` unwind through these functions, so none of them holds anything
//! that needs dropping while it calls the C library or the program.

mod create;
mod ids;
mod join;
mod spin;

pub use self::create::{has_threads, may_record, serves_mpi};
use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use weftline_model::{Category, Role};
use weftline_recorder as recorder;
use weftline_spool::record::{ThreadLink, Ticks};

use crate::linking::{diversion, elf, loader};

/// A function of the C library that ours hides.
struct Hidden {
    name: &'static CStr,
    address: AtomicUsize,
    region: AtomicU32,
}

static CREATE: Hidden = Hidden::new(c"pthread_create");
static JOIN: Hidden = Hidden::new(c"pthread_join");
static SPIN_LOCK: Hidden = Hidden::new(c"pthread_spin_lock");
static SPIN_TRYLOCK: Hidden = Hidden::new(c"pthread_spin_trylock");

impl Hidden {
    const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicUsize::new(0), region: AtomicU32::new(0) }
    }

    fn address(&self) -> Option<usize> {
        if self.address.load(Relaxed) == 0 {
            self.address.store(recorder::unseen(|| loader::next_global(self.name))?, Relaxed);
        }
        Some(self.address.load(Relaxed))
    }

    fn region(&self, waits: bool) -> u32 {
        if self.region.load(Relaxed) == 0 {
            let name = self.name.to_string_lossy();
            let role = if waits { Role::Join } else { Role::Runtime };
            self.region
                .store(recorder::runtime_region(&name, Category::Runtime, role, waits), Relaxed);
        }
        self.region.load(Relaxed)
    }
}

/// Looking a function up takes the loader's lock, which may be held by a constructor that waits for
/// the calling thread.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn look_up() {
        recorder::contained(|| {
            (CREATE.address(), JOIN.address(), create::may_record(), create::exit_key())
        });
        recorder::contained(|| {
            let is_go = |it: &elf::Image| it.export(c"crosscall2").is_some();
            elf::each_image(|program| _ = create::IS_GO.get_or_init(|| is_go(program)));
        });
        recorder::contained(|| recorder::unseen(serve_deep_binding));
        recorder::contained(|| (SPIN_LOCK.address(), SPIN_TRYLOCK.address()));
        // SAFETY: the handlers take no arguments, and the library is never unloaded.
        unsafe {
            libc::pthread_atfork(None, None, Some(ids::forget));
            libc::pthread_atfork(None, None, Some(spin::forget));
        }
    }
    look_up
};

/// A library that is loaded with `RTLD_DEEPBIND` finds the C library's functions before ours, so those
/// are pointed at ours. That would make a loop if another library stood between the two.
fn serve_deep_binding() {
    let ours =
        [create::pthread_create as *const () as usize, join::pthread_join as *const () as usize];
    let own = elf::range_around(loader::Module::own_address());
    let is_wanted = recorder::is_active() && create::may_record();
    elf::each_image(|image| {
        for (function, ours) in [&CREATE, &JOIN].into_iter().zip(ours) {
            let next = function.address.load(Relaxed);
            // A program's own function of that name hides ours.
            let is_ours = is_wanted && diversion::is_c_library(image) && own.contains(&ours);
            // SAFETY: the value is that of an export, which ours stands in for.
            image.each_version(function.name, |value| unsafe {
                if is_ours && image.function_of(value) == Some(next) {
                    image.redirect(value, ours);
                }
            });
        }
    });
}

/// Writes one end of the link to a thread's start, or from its end.
fn link(joins: bool, arrives: bool, id: u64, time: Ticks) {
    recorder::contained(|| {
        let region = if joins { JOIN.region(true) } else { CREATE.region(false) };
        recorder::write_incidental(&ThreadLink { time, region, joins, arrives, id });
    });
}
