//! Futures and tokio.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::task::yield_now;
use weftline::Traced;
use weftline::tokio::{spawn, spawn_as, spawn_blocking_as};

use crate::support::Recorded;
use crate::tasks::{all_completed, causes, only, ran_on_workers, runs};
use crate::{line, record};

#[path = "../../../api/examples/pipeline.rs"]
mod pipeline;

/// On one thread, tasks first run in the order of their spawns.
fn record_in_order(program: impl Future) -> Option<Recorded> {
    record(|| drop(Builder::new_current_thread().build().unwrap().block_on(program)))
}

#[test]
fn the_pipeline_runs_on_workers() {
    let Some(trace) = record(pipeline::main) else { return };
    assert_eq!((trace.named("task", "fetch").len(), trace.calls("count primes")), (50, 50));
    let sieve = only(&trace, "sieve");
    assert!(trace.named("span", "count primes").iter().all(|span| span["task"] == sieve["id"]));
    let totals = trace.all("instant").into_iter().map(|event| &event["arguments"]["total"]);
    // The primes below a million.
    assert_eq!(totals.filter_map(|total| total.as_u64()).max(), Some(78_498));
    assert!(all_completed(&trace) && ran_on_workers(&trace, "fetch"));
}

#[test]
fn a_poll_is_a_run_and_a_wake_names_its_cause() {
    let Some(trace) = record_in_order(async {
        let parent = spawn_as("parent", async {
            let (send, receive) = oneshot::channel();
            let receiver = spawn_as("receiver", receive);
            spawn(async { send.send(4) }); // sender
            let four = receiver.await.unwrap().unwrap();
            spawn_blocking_as("blocking", move || four + 1).await.unwrap()
        });
        assert_eq!(parent.await.unwrap(), 5);
    }) else {
        return;
    };
    let sender = format!("futures.rs:{}", line(include_str!("futures.rs"), "sender"));
    let [parent, receiver, blocking] =
        ["parent", "receiver", "blocking"].map(|name| only(&trace, name));
    assert_eq!((runs(receiver).len(), causes(&trace, "wake", receiver)), (2, vec![&*sender]));
    assert_eq!([&receiver["parent"], &blocking["parent"]], [&parent["id"]; 2]);
    let awaited = [parent, receiver, blocking, only(&trace, &sender)];
    assert_eq!(awaited.map(|task| task["scope"].is_u64()), [true, true, true, false]);
    assert!(ran_on_workers(&trace, "blocking") && !ran_on_workers(&trace, "parent"));
}

#[test]
fn aborted_panicked_and_abandoned_tasks_are_complete() {
    let Some(trace) = record_in_order(async {
        let (early, late) = (spawn_as("early", async {}), spawn_as("late", pending::<()>()));
        spawn_as("abandoned", pending::<()>());
        early.abort();
        assert!(spawn_as("panicked", async { panic!("expected") }).await.unwrap_err().is_panic());
        late.abort();
        assert!(early.await.unwrap_err().is_cancelled() && late.await.is_err());
        yield_now().await;
    }) else {
        return;
    };
    let count = |name| runs(only(&trace, name)).len();
    assert_eq!(["early", "late", "abandoned", "panicked"].map(count), [0, 2, 2, 1]);
    assert!(all_completed(&trace));
}

#[test]
fn any_executor_gets_its_wakes_and_its_waker_back() {
    struct Executor(std::sync::mpsc::Sender<u8>, u8);
    impl Wake for Executor {
        fn wake(self: Arc<Self>) {
            self.0.send(self.1).unwrap();
        }
    }
    let Some(trace) = record(|| {
        let (woken, wakes) = std::sync::mpsc::channel();
        let mut kept = Vec::new();
        {
            let mut future = pin!(Traced::named("restless", async {
                let _span = weftline::span!("across");
                poll_fn(|context| {
                    kept.push(context.waker().clone());
                    context.waker().wake_by_ref();
                    Poll::<()>::Pending
                })
                .await;
            }));
            for number in [1, 2] {
                let executor = Arc::new(Executor(woken.clone(), number));
                let waker = Waker::from(executor);
                assert!(future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
            }
        }
        kept.into_iter().for_each(Waker::wake);
        drop(woken);
        assert_eq!(wakes.try_iter().collect::<Vec<_>>(), [1, 2, 1, 2]);
        assert_eq!(wakes.try_recv(), Err(std::sync::mpsc::TryRecvError::Disconnected));
    }) else {
        return;
    };
    let [first, second, _dropped] = runs(only(&trace, "restless")) else { panic!("not 3 runs") };
    assert_eq!(second["eligible_ns"], first["end_ns"]);
    assert_eq!((trace.named("span", "across").len(), trace.calls("across")), (3, 1));
    assert!(trace.all("link").iter().all(|link| link["kind"] != "wake"));
}

/// Wakes race with suspensions and ends, and none may pass for misuse.
#[test]
fn tasks_that_wake_each_other_across_workers_are_all_in_order() {
    let Some(trace) = record(|| {
        let runtime = Builder::new_multi_thread().worker_threads(4).build().unwrap();
        runtime.block_on(async {
            let (send, mut receive) = tokio::sync::mpsc::channel(1);
            let senders = [(); 8].map(|()| {
                let send = send.clone();
                spawn_as("sender", async move {
                    for _ in 0..500 {
                        spawn_as("child", yield_now()).await.unwrap();
                        send.send(()).await.unwrap();
                    }
                })
            });
            for _ in 0..senders.len() * 500 {
                receive.recv().await.unwrap();
            }
        });
    }) else {
        return;
    };
    let children = trace.named("task", "child");
    assert!(children.len() == 4000 && children.iter().all(|child| runs(child).len() == 2));
    for task in trace.all("task") {
        let times = runs(task).iter().flat_map(|run| {
            ["eligible_ns", "start_ns", "end_ns"].map(|time| run[time].as_u64().unwrap())
        });
        assert!(times.is_sorted() && task["completed"] == true, "{task}");
    }
}
