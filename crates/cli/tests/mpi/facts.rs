//! Compares a trace with the facts that its program stated. `expect.h` gives their forms.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use serde_json::Value;

use crate::support::{Recorded, Sandbox, number};

pub const ALL: &[&str] = &["call", "send", "receive", "meet", "put", "get"];

/// For each thread, its rank and its facts. Sends are in the order in which they were posted.
type Threads = Vec<(u64, Vec<String>)>;

/// Asserts that the trace and the program agree on all facts of these kinds.
#[track_caller]
pub fn assert_agree(sandbox: &Sandbox, trace: &Recorded, kinds: &[&str]) {
    let wanted = |fact: &&String| kinds.contains(&fact.split(' ').next().unwrap());
    let [stated, recorded] = [stated(sandbox), recorded(trace)];
    let mut surplus = BTreeMap::<String, i64>::new();
    for (threads, weight) in [(&recorded, 1), (&stated, -1)] {
        for (rank, facts) in threads {
            for fact in facts.iter().filter(wanted) {
                *surplus.entry(format!("rank {rank}: {fact}")).or_default() += weight;
            }
        }
    }
    assert!(!surplus.is_empty(), "the program stated nothing");
    surplus.retain(|_, count| *count != 0);
    assert!(surplus.is_empty(), "recorded more often than stated: {surplus:#?}");

    // Sizes are the receivers', so a wrong match shows as sends out of order.
    let sends = |threads: Threads| {
        let is_send = |fact: &String| fact.starts_with("send ") && wanted(&fact);
        let sends =
            |(rank, facts): (_, Vec<_>)| (rank, facts.into_iter().filter(is_send).collect());
        let mut threads: Threads = threads.into_iter().map(sends).collect();
        threads.retain(|(_, facts)| !facts.is_empty());
        threads.sort();
        threads
    };
    assert_eq!(sends(recorded), sends(stated));
}

fn stated(sandbox: &Sandbox) -> Threads {
    let thread = |name: &String| {
        let rank = name.strip_prefix("expected.")?.split('.').next()?.parse().unwrap();
        let facts = fs::read_to_string(sandbox.path(name)).unwrap();
        Some((rank, facts.lines().map(str::to_owned).collect()))
    };
    sandbox.files().iter().filter_map(thread).collect()
}

fn recorded(trace: &Recorded) -> Threads {
    let mut threads = BTreeMap::<u64, (u64, Vec<String>)>::new();
    let mut note = |place: &Value, fact: String| {
        let thread = threads.entry(number(&place["thread"]));
        thread.or_insert((number(&place["process"]), Vec::new())).1.push(fact);
    };
    let calls = Calls::of(trace);
    for call in calls.0.values().flatten() {
        note(call, format!("call {} {}", name(call), call["site"]["line"]));
    }
    let mut links = trace.all("link");
    links.retain(|link| link["name"] != "pthread_create" && link["name"] != "pthread_join");
    // Sends that one call starts may share a nanosecond. The programs give those rising tags.
    links.sort_by_key(|link| (link["from"]["time_ns"].as_u64(), link["tag"].as_u64()));
    for link in links {
        let (from, to, bytes) = (&link["from"], &link["to"], &link["bytes"]);
        let rank =
            |end: &Value| if end.is_null() { &link["peer"] } else { &end["process"] }.clone();
        match link["kind"].as_str().unwrap() {
            "put" => note(from, format!("put {} {} {bytes}", name(link), rank(to))),
            "get" => note(to, format!("get {} {} {bytes}", name(link), rank(from))),
            _ => {
                for (kind, end, other) in [("send", from, to), ("receive", to, from)] {
                    if !end.is_null() {
                        let (peer, tag, line) = (rank(other), &link["tag"], calls.line_at(end));
                        note(end, format!("{kind} {peer} {tag} {bytes} {line}"));
                    }
                }
            }
        }
    }
    for sync in trace.all("sync") {
        let members = sync["members"].as_array().unwrap();
        let mask: u64 = members.iter().map(|member| 1 << number(&member["process"])).sum();
        let root = sync["root"].as_i64().unwrap_or(-1);
        for member in members {
            let (sent, received) = (&member["sent_bytes"], &member["received_bytes"]);
            note(member, format!("meet {} {mask} {root} {sent} {received}", name(sync)));
        }
    }
    threads.into_values().collect()
}

fn name(line: &Value) -> &str {
    line["name"].as_str().unwrap()
}

/// The spans of MPI calls, by thread and in the order of their starts.
struct Calls<'a>(HashMap<u64, Vec<&'a Value>>);

impl<'a> Calls<'a> {
    fn of(trace: &'a Recorded) -> Self {
        let mut spans = trace.all("span");
        spans.sort_by_key(|span| number(&span["start_ns"]));
        let mut threads = HashMap::<_, Vec<_>>::new();
        for span in spans.into_iter().filter(|span| name(span).starts_with("MPI_")) {
            threads.entry(number(&span["thread"])).or_default().push(span);
        }
        Self(threads)
    }

    /// The line of the call that was the last to begin, or 0 if that has ended.
    fn line_at(&self, moment: &Value) -> u64 {
        let (calls, time) = (&self.0[&number(&moment["thread"])], number(&moment["time_ns"]));
        let begun = calls.partition_point(|call| number(&call["start_ns"]) <= time);
        let call = calls[..begun].last().unwrap_or_else(|| panic!("{moment} is in no call"));
        if time <= number(&call["end_ns"]) { number(&call["site"]["line"]) } else { 0 }
    }
}
