//! Policies and tuning from Rust. Each program runs with and without the recorder.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use serde_json::json;
use weftline::policy::{Global, On, Policy, Signal, Then};
use weftline::ready::{Coalescing, Grain, Throttle, with_chunk_size};
use weftline::statistics::Watch;
use weftline::tuning::{Goal, Knob, Plan, Strategy};
use weftline::{Counter, Task};

use crate::support::{list, wait_until, warns};
use crate::{record, record_unchecked};

static STEP: Signal = Signal::new("step");

#[test]
fn closures_run_on_their_events_and_are_dropped_when_removed() {
    static SIZE: Counter = Counter::new("size", "");
    record(|| {
        let total = Arc::new(AtomicU64::new(0));
        let (own, ticks) = (Arc::clone(&total), Arc::clone(&total));
        let policy = Policy::on("sum", On::signal(&STEP) | On::TASK_STOP, move |event| {
            own.fetch_add(if event.is(On::TASK_STOP) { 100 } else { event.value() as u64 }, SeqCst);
        });
        let mut sizes = Watch::new("size");
        STEP.trigger(2.0);
        Signal::new("other").trigger(4.0);
        drop(Task::new("task").start());
        SIZE.record(8.0);
        drop(policy);
        STEP.trigger(16.0);
        let recorded = u64::from(weftline::is_recording());
        assert_eq!(total.swap(0, SeqCst), 2 + 100 * recorded);
        let mut look = || sizes.values().unwrap_or_default().samples;
        assert_eq!([look(), look()], [recorded, 0]);

        let thrice =
            move || if ticks.fetch_add(1, SeqCst) == 2 { Then::Remove } else { Then::Keep };
        Policy::every("thrice", Duration::from_millis(20), thrice).detach();
        wait_until(|| Arc::strong_count(&total) == 1);
        assert_eq!(total.load(SeqCst), 3);
        let (round, [alone]) = Global::open().exchange(Some([1.5])).unwrap();
        assert_eq!((round, alone.ranks, alone.sum), (1, 1, 1.5));
    });
}

#[test]
fn a_policy_that_panics_is_switched_off_and_reported() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let program = || {
        let _policy = Policy::on("clumsy", On::SIGNAL, |_| assert!(CALLS.fetch_add(1, SeqCst) < 1));
        (0..5).for_each(|_| STEP.trigger(0.0));
        assert_eq!(CALLS.load(SeqCst), 2);
    };
    let Some(trace) = record_unchecked(|_| Vec::new(), program) else { return };
    assert!(warns(
        &trace.summary,
        "\"clumsy\" failed, by a panic or an exception, and was switched off"
    ));
}

#[test]
fn a_session_finds_the_most_that_its_constraint_allows() {
    let Some(trace) = record(|| {
        let plan = Plan::new("area").goal(Goal::Most).strategy(Strategy::Exhaustive);
        let knobs =
            [Knob::integer("width", 1, 1..=9).step(2), Knob::choice("height", 0, &["1", "2", "3"])];
        let tuning = plan.open_where(knobs, |[width, height]| width + height < 9.0);
        while !tuning.is_settled() {
            let trial = tuning.begin();
            let [width, height] = trial.values;
            trial.report(width * (height + 1.0));
        }
        assert_eq!(tuning.begin().values, [5.0, 2.0]);
    }) else {
        return;
    };
    assert_eq!(trace.summary["tuning"][0]["gain"], json!(15.0));
}

#[test]
fn the_ready_policies_keep_to_their_bounds() {
    let Some(trace) = record(|| {
        let plan = Plan::new("loop");
        for items in [100, 128, 0, 5000].repeat(30) {
            with_chunk_size(&plan, items, 1, |chunk| {
                assert!((1..=items.next_power_of_two()).contains(&chunk))
            });
        }

        let grain = Grain::with_threshold("grain", Duration::from_millis(20));
        for size in [1, 2, 3].repeat(2) {
            grain.measure(size, || {
                std::thread::sleep(Duration::from_millis(if size == 3 { 70 } else { 0 }))
            });
        }
        assert_eq!([1, 2, 3, 4].map(|size| grain.is_small(size)), [true, true, false, false]);

        let throttle = Throttle::new(&Plan::new("alone"), 1);
        assert!(std::panic::catch_unwind(|| throttle.run(|| panic!())).is_err());
        assert_eq!(throttle.run(|| throttle.tuning().values()), [1.0]);

        let coalescing = Coalescing::new(
            &Plan::new("mail").window(Duration::from_nanos(1)),
            64,
            Duration::from_secs(1000),
        );
        wait_until(|| {
            coalescing.tuning.count(1);
            coalescing.tuning.values()[0] > 1.0
        });
        let ([most, hold], now) = (coalescing.tuning.values(), Instant::now());
        let long_ago = now.checked_sub(Duration::from_secs_f64(hold / 1e6));
        assert!(coalescing.is_due(most as usize, now) && !coalescing.is_due(1, now));
        assert!(
            long_ago.is_none_or(|then| coalescing.is_due(1, then) && !coalescing.is_due(0, then))
        );
    }) else {
        return;
    };
    let loops = list(&trace.summary["tuning"]).iter().filter(|row| row["name"] == "loop");
    let contexts: Vec<_> = loops.map(|row| &row["context"]).collect();
    assert_eq!(contexts, ["up to 128 items", "up to 1 items", "up to 8192 items"]);
}
