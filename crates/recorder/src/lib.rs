//! The part of Weftline that runs inside the recorded program.
//!
//! It is a guest there. It prints nothing, starts no thread, handles no signal, keeps no file
//! descriptor open unless it counts perf events, and leaves `errno` alone. When it cannot record an event it counts it.
//!
//! Outside `weftline run` every function returns after one branch.
//!
//! Programs use the `weftline` crate or `weftline.h`. This crate's interface is for adapters, and
//! may change in any release.

pub mod activities;
pub mod c_api;
mod descriptor;
mod events;
mod exclusive;
mod faults;
mod files;
#[cfg(feature = "export")]
mod fortran;
pub mod gpu;
mod guest;
mod lifecycle;
mod live;
mod measured;
mod messages;
mod mode;
mod names;
mod panics;
mod per_process;
mod pool;
mod processor;
mod restriction;
pub mod sampling;
mod scope;
mod setting;
mod sites;
mod stream;
pub mod tasks;
mod thread;
pub mod triggers;
pub mod waits;

pub use events::{enter, enter_at, leave, leave_at, posting, stream, write, write_incidental};
pub use exclusive::Exclusive;
pub use faults::fault_point;
pub use guest::{
    has_sanitizer, has_thread_sanitizer, keeping_errno, mask_signals, may_grow_file_to,
    thread_identity, uncancellable, unseen,
};
pub use lifecycle::{
    appear, close, close_at_once, close_before_exec, close_if_forked, has_appeared, mark_aborted,
    mark_locked_atomics, mark_mpi_seen, mark_spin_locks, mark_unseen_exit, mark_unseen_openmp,
    note_placement, note_terminated, reopen,
};
pub use messages::{enter_sending, leave_receiving, note_blocked, write_message};
pub use mode::{is_active, is_recording, is_unscoped, now, pause_count, set_recording};
pub use names::{construct, define, key, number, runtime_region, shorten, site_on_path, warn};
pub use panics::{contained, give_up, has_panicked, silence_panics};
pub use per_process::PerProcess;
pub use pool::{control, count_dropped, gaps, is_profile};
pub use processor::{record_living_threads, setting_up};
pub use restriction::{is_restricted, withdraw};
pub use scope::{FILTER, Filter, is_left_out};
pub use sites::{build_id_of, forget_sites, module_at, module_path, site};
pub use thread::{Writable, pointer as thread_pointer};

/// `weftline.h`.
pub const C_HEADER: &str = include_str!("../include/weftline.h");
/// The source of the Fortran module `weftline`.
pub const FORTRAN_MODULE: &str = include_str!("../include/weftline.f90");
