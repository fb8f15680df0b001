//! Perf events, summed over the threads of a process.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use weftline_spool::perf::{self, Event, Reading};

use super::values::Values;

pub struct Events(Vec<Counted>);

struct Counted {
    event: &'static Event,
    /// One for each thread that the process had at first. Later threads inherit them.
    threads: Vec<(OwnedFd, Reading)>,
}

impl Events {
    /// An event that some thread refuses is left out, since its sum would be wrong.
    pub fn attach(set: u64, tids: &[i32]) -> Self {
        let attach = |(_, event): (u32, &'static Event)| {
            let opened = tids.iter().map(|&tid| event.open_inherited(tid));
            let ended = |error: &io::Error| error.raw_os_error() == Some(libc::ESRCH);
            let threads = opened
                .filter(|opened| !opened.as_ref().is_err_and(ended))
                .map(|opened| Some((opened.ok()?, Reading::default())));
            Some(Counted { event, threads: threads.collect::<Option<_>>()? })
        };
        Self(perf::members(set).filter_map(attach).collect())
    }

    pub fn sample(&mut self, values: &mut Values) {
        for Counted { event, threads } in &mut self.0 {
            // The time of a thread whose event had no turn is estimated once it has had one.
            let counts = threads.iter_mut().filter_map(|(descriptor, last)| {
                let reading = Reading::of(descriptor)?;
                reading.since(last).inspect(|_| *last = reading)
            });
            let sum = counts.reduce(u64::saturating_add);
            values.add(event.name, event.unit(), sum.map(|sum| sum as f64));
        }
    }
}

pub fn names(set: u64) -> impl Iterator<Item = &'static str> {
    perf::members(set).map(|(_, event)| event.name)
}

/// The events of a set that we may count, singly or `together` as one group, and why the first of
/// the others is refused.
pub fn countable(set: u64, together: bool) -> (u64, Option<(&'static Event, io::Error)>) {
    let (mut group, mut countable, mut refusal) = (Vec::new(), 0, None);
    for (place, event) in perf::members(set) {
        match event.open_in_group(group.first().filter(|_| together).map(OwnedFd::as_raw_fd)) {
            Ok(opened) => {
                group.push(opened);
                countable |= 1 << place;
            }
            Err(error) => refusal = refusal.or(Some((event, error))),
        }
    }
    (countable, refusal)
}

/// Each event of each process takes a descriptor.
pub fn allow_many_descriptors() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid for both calls.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}
