//! Which counters this machine has, and how to get the rest.

use std::io::{self, ErrorKind};

use procfs::process::Process;
use weftline_spool::perf::{self, Event};

use super::sensors::{self, Found, Kind};
use super::{events, host, plan, threads};

/// A subject, and what it offers, or else what it lacks and how to get that.
pub type Source = (&'static str, Result<String, String>);

/// All sources, for `doctor`.
pub fn survey() -> Vec<Source> {
    let set = |wanted: fn(&Event) -> bool| -> u64 {
        perf::members(u64::MAX).filter(|(_, event)| wanted(event)).map(|(at, _)| 1 << at).sum()
    };
    let mut sources = of_system();
    sources.push(("hardware", perf_events(set(Event::is_hardware), plan::usual_events())));
    sources.push(("perf events", perf_events(set(|event| !event.is_hardware()), u64::MAX)));
    sources
}

/// Those in `/proc` and `/sys`.
pub fn of_system() -> Vec<Source> {
    let us = Process::myself().ok();
    let switches =
        us.iter().flat_map(threads::tasks).any(|task| threads::switches(&task).is_some());
    let usage = switches && host::ticks().is_some() && host::memory_used().is_some();
    let io = us.is_some_and(|us| us.io().is_ok());
    let mut interfaces: Vec<_> = host::traffic().into_keys().collect();
    interfaces.sort();
    let found = sensors::find();
    let either = |there: bool, offer: &str, advice: &str| {
        if there { Ok(offer.to_owned()) } else { Err(advice.to_owned()) }
    };
    vec![
        (
            "CPU, memory",
            either(
                usage,
                "with context switches, from /proc",
                "/proc does not show them; mount the kernel's own",
            ),
        ),
        (
            "I/O",
            either(
                io,
                "from /proc",
                "no /proc/self/io; it needs a kernel with CONFIG_TASK_IO_ACCOUNTING",
            ),
        ),
        (
            "network",
            either(
                !interfaces.is_empty(),
                &interfaces.join(", "),
                "no interface but loopback; give the container the host's network",
            ),
        ),
        ("power", sensor(&found, &[Kind::Energy, Kind::Power], "intel_rapl_msr")),
        ("temperature", sensor(&found, &[Kind::Temperature], "coretemp` or `k10temp")),
    ]
}

fn sensor(found: &Found, kinds: &[Kind], module: &str) -> Result<String, String> {
    let readable = found.readable.iter().filter(|sensor| kinds.contains(&sensor.kind));
    let names: Vec<_> = readable.map(|sensor| sensor.name.as_str()).collect();
    match found.forbidden.iter().find(|(kind, _)| kinds.contains(kind)) {
        Some((_, file)) => Err(format!(
            "you may not read {}; have root `chmod a+r` it and its like",
            file.display()
        )),
        None if names.is_empty() => {
            Err(format!("no sensor; have root `modprobe {module}` (a virtual machine has none)"))
        }
        None => Ok(names.join(", ")),
    }
}

/// Few processors have every event of a set, so only those that are `expected` are missed.
fn perf_events(set: u64, expected: u64) -> Result<String, String> {
    let countable = events::countable(set, false).0;
    let list = |set| events::names(set).collect::<Vec<_>>().join(", ");
    let lacking = set & expected & !countable;
    let others = match (countable, set & !expected & !countable) {
        (0, _) | (_, 0) => String::new(),
        (_, others) => format!("; this processor has no {}", list(others)),
    };
    match events::countable(lacking, false).1 {
        Some((event, error)) => {
            Err(format!("no {}{others}; {}", list(lacking), advice(event, &error)))
        }
        None => Ok(list(countable) + &others),
    }
}

fn advice(event: &Event, error: &io::Error) -> String {
    if error.kind() == ErrorKind::PermissionDenied {
        let level = if event.is_in_kernel() { 1 } else { 2 };
        format!(
            "have root run `sysctl kernel.perf_event_paranoid={level}`, and give a container \
             CAP_PERFMON"
        )
    } else if event.is_hardware() && error.raw_os_error() != Some(libc::ENOSYS) {
        "the processor offers none; a virtual machine needs its PMU passed through".into()
    } else {
        format!("perf_event_open fails: {error}; it needs a kernel with CONFIG_PERF_EVENTS")
    }
}
