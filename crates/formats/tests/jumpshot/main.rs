//! Jumpshot's logs: those that MPE wrote, and those that are written here from the layouts.

mod clog;
mod real;
mod slog2;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;

use support::contents::Contents;
use weftline_model::{Origin, Region};
use weftline_store::{ALL_TIME, Trace};

const MS: u64 = 1_000_000;

fn origin(trace: &Trace) -> &Origin {
    trace.run().source.as_ref().unwrap()
}

fn definition<'a>(trace: &'a Trace, name: &str) -> &'a Region {
    trace.regions().unwrap().iter().find(|region| region.name == name).expect(name)
}

/// Each span and then each instant as `process name start..end key=value…`, in milliseconds.
fn timeline(trace: &Trace) -> Vec<String> {
    let contents = Contents::of(trace);
    let line = |it: &support::contents::Span| {
        let values = String::from_iter(it.arguments.iter().map(|(key, it)| format!(" {key}={it}")));
        format!("{} {} {}..{}{values}", it.place.0, it.name, it.start / MS, it.end / MS)
    };
    contents.spans.iter().chain(&contents.instants).map(line).collect()
}

/// Each matched link as `process@time > process@time tag bytes`, in milliseconds.
fn arrows(trace: &Trace) -> Vec<String> {
    let line = |link: support::contents::Link| {
        let [from, to] =
            [link.from?, link.to?].map(|(place, time)| format!("{}@{}", place.0, time / MS));
        Some(format!("{from} > {to} tag {} bytes {}", link.tag?, link.bytes))
    };
    Contents::of(trace).links.into_iter().filter_map(line).collect()
}

/// For each tag, the ranks of its messages' communicators, both sides in a row.
fn communicators(trace: &Trace) -> BTreeMap<u64, Vec<Vec<i32>>> {
    let (communicators, groups) = (trace.communicators().unwrap(), trace.groups().unwrap());
    let mut found = BTreeMap::<_, Vec<_>>::new();
    let visit = |link: weftline_model::Link| {
        let it = &communicators[link.communicator.unwrap().index()];
        let sides = [Some(it.group), it.remote_group].into_iter().flatten();
        let list = found.entry(link.tag.unwrap()).or_default();
        list.push(Vec::from_iter(sides.flat_map(|group| groups[group as usize].ranks())));
        list.sort();
        list.dedup();
        Ok(())
    };
    trace.scan_links(ALL_TIME, visit).unwrap();
    found
}

/// Checks that a trace is incomplete, with a warning that has these words.
fn lacks(trace: &Trace, words: &str) {
    let run = trace.run();
    assert!(!run.complete && run.warnings.iter().any(|it| it.contains(words)), "{words}: {run:?}");
}

fn refusal(bytes: &[u8]) -> String {
    support::open_bytes(bytes).err().expect("it was read").to_string()
}
