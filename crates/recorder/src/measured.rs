//! A process's part in `run --counters`, where the drainer measures it from outside.

use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::appointment::{Appointment, Stage};
use weftline_spool::buffer::Control;
use weftline_spool::process::Status;

use crate::pool::{self, HOST};
use crate::{descriptor, guest, thread};

fn control() -> Option<&'static Control> {
    HOST.get().map(|host| host.control).filter(|control| control.gauges.load(Relaxed) != 0)
}

/// The drainer measures only those processes that it knows.
fn appear() -> Option<(&'static Appointment, &'static Control)> {
    if HOST.get()?.control.meters.load(Relaxed) != 0 {
        descriptor::make_room();
    }
    let control = control()?;
    thread::with(thread::Thread::appear);
    let appointment = &pool::header()?.appointment;
    appointment.started.store(Status::of(std::process::id())?.started, Relaxed);
    Some((appointment, control))
}

/// Waits until the counters are set up, so that they miss none of the program's threads.
pub fn arrive() {
    if let Some((appointment, control)) = appear() {
        appointment.ask(Stage::Arriving, control);
    }
}

/// A forked child does not wait, since most soon call `exec`.
pub fn forked() {
    guest::unseen(|| {
        descriptor::close_inherited();
        appear();
    });
}

/// Waits for the last sample.
pub fn leave() {
    let (Some(control), Some(header)) = (control(), pool::header()) else { return };
    guest::unseen(|| {
        // SAFETY: all-zero is a valid `rusage`, which the call only writes.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let switches = [usage.ru_nvcsw, usage.ru_nivcsw];
        for (slot, count) in header.appointment.switches.iter().zip(switches) {
            slot.store(count as u64, Relaxed);
        }
        header.appointment.ask(Stage::Leaving, control);
    });
}
