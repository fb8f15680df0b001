//! Spans, tasks and statistics, with no runtime.

use std::panic::catch_unwind;
use std::thread;

use serde_json::json;
use weftline::{Awaited, Counter, Group, Key, Region, Task, statistics};

use crate::support::{Recorded, Sandbox};
use crate::tasks::{all_completed, causes, only, runs};
use crate::{line, record, record_under, record_without_preload};

const SOURCE: &str = include_str!("api.rs");

fn marks() {
    static STEP: Region = Region::new("step").colour(0x12_34_56); // step
    static EDGE: Region = Region::new("edge");
    static NUMBER: Key = Key::new("number");
    static HEAT: Counter = Counter::new("heat", "K");
    weftline::name_thread("solver");
    Task::new("task").run(|| {
        for number in 1..=3 {
            let _step = STEP.enter();
            NUMBER.attach(number);
        }
    });
    EDGE.link_from(7, 64);
    thread::spawn(|| EDGE.link_to(7)).join().unwrap();
    HEAT.record(2.5);
    weftline::instant!("checkpoint");
}

#[test]
fn a_span_that_a_scope_leaves_out_takes_its_argument_along() {
    static NUMBER: Key = Key::new("number");
    let scope = |_: &Sandbox| vec!["WEFTLINE_SCOPE=skip region(inner)".to_owned()];
    let Some(trace) = record_under(scope, || {
        let _outer = weftline::span!("outer");
        NUMBER.attach(1);
        let _inner = weftline::span!("inner");
        NUMBER.attach(2);
    }) else {
        return;
    };
    assert_eq!(trace.calls("inner"), 0);
    assert_eq!(trace.named("span", "outer")[0]["arguments"], json!({"number": 1}));
}

fn check_marks(trace: Option<Recorded>) {
    let Some(trace) = trace else { return };
    assert_eq!((trace.calls("step"), trace.all("task").len()), (3, 1));
    // Without the preloaded library, any programs that it started would be missing.
    assert_eq!(
        (&trace.summary["processes"], &trace.summary["complete"]),
        (&json!(1), &json!(trace.summary["warnings"] == json!([])))
    );
    let (last, region) = (trace.named("span", "step")[2], trace.named("region", "step")[0]);
    assert_eq!(last["arguments"], json!({"number": 3}));
    assert_eq!(last["thread"], trace.named("thread", "solver")[0]["thread"]);
    assert_eq!([&region["colour"], &region["line"]], [0x12_34_56, line(SOURCE, "step")]);
    let edge = trace.named("link", "edge")[0];
    assert!(edge["to"].is_object() && edge["bytes"] == 64);
    assert_eq!(trace.named("counter", "heat")[0]["value"], 2.5);
    assert_eq!(trace.named("instant", "checkpoint").len(), 1);
}

#[test]
fn the_preloaded_library_records() {
    check_marks(record(marks));
}

#[test]
fn the_linked_copy_records_where_nothing_is_preloaded() {
    check_marks(record_without_preload(|_| vec!["-u".into(), "LD_PRELOAD".into()], marks));
}

#[test]
fn tasks_have_sites_parents_dependencies_and_runs() {
    let Some(trace) = record(|| {
        let (input, mover) = Task::new("parent").run(|| {
            let input = Task::new("input"); // input
            Task::builder("orphan").parent(None).create().finish();
            (input, Task::new("before"))
        });
        mover.retype("mover");
        mover.depend_on(input);
        input.run(|| ());
        mover.start().yield_now();
        thread::spawn(move || mover.resume().suspend()).join().unwrap();
        Task::builder("waker").parent(Some(input)).create().run(|| mover.wake());
        drop(Task::from_id(mover.id()).resume());
    }) else {
        return;
    };
    let [parent, input, orphan, mover, waker] =
        ["parent", "input", "orphan", "mover", "waker"].map(|name| only(&trace, name));
    assert_eq!([&input["parent"], &waker["parent"]], [&parent["id"], &input["id"]]);
    assert!(orphan["parent"].is_null() && runs(orphan).is_empty() && all_completed(&trace));
    assert_eq!(input["site"]["line"], line(SOURCE, "input"));
    assert_eq!(input["site"]["file"], file!());
    assert_eq!(causes(&trace, "dependency", mover), ["input"]);
    assert_eq!(causes(&trace, "wake", mover), ["waker"]);
    let [first, second, third] = runs(mover) else { panic!("{mover}") };
    assert!(first["thread"] != second["thread"] && first["thread"] == third["thread"]);
}

#[test]
fn a_panic_ends_runs_joins_and_groups() {
    let Some(trace) = record(|| {
        let panicked = catch_unwind(|| {
            Task::new("outer").run(|| {
                let _group = Group::begin();
                let inner = Task::new("inner");
                Awaited::Children.wait(|| inner.run(|| panic!("expected")))
            })
        });
        assert!(panicked.is_err());
        Task::new("later").run(|| ());
    }) else {
        return;
    };
    assert!(all_completed(&trace) && only(&trace, "later")["parent"].is_null());
    assert!(only(&trace, "inner")["scope"].is_u64());
    assert!(trace.all("span").iter().all(|span| span["finished"] == true));
}

#[test]
fn a_program_reads_its_own_statistics() {
    let Some(trace) = record(|| {
        static LOAD: Counter = Counter::new("load", "");
        statistics::keep();
        let root = Region::node("sum", None, 1);
        let leaf = Region::node("term", Some(&root), 2);
        for load in [1.0, 2.0, 6.0] {
            root.scope(|| Task::new(&leaf).run(|| LOAD.record(load)));
        }
        let times = statistics::times("term").map(|times| (times.calls, times.completed));
        let values = statistics::values("load").map(|values| (values.samples, values.mean));
        assert_eq!(times.zip(values), weftline::is_recording().then_some(((3, 3), (3, 3.0))));
        assert_eq!(statistics::times("unknown"), None);
    }) else {
        return;
    };
    assert_eq!((trace.calls("sum"), trace.named("task", "term").len()), (3, 3));
}
