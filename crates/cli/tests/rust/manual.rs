//! The manual's examples in Rust, each with what it needs around it.

use tracing_subscriber::prelude::*;
use weftline::Task;
use weftline::policy::{On, Policy};

use crate::record;
use crate::tasks::{only, runs};

async fn fetch(url: &str) -> usize {
    url.len()
}

fn count(text: &str) -> usize {
    text.split(' ').count()
}

fn sort(items: &mut [u8]) {
    items.sort_unstable();
}

fn work() {}

#[test]
fn the_examples_run_as_they_are_printed() {
    let Some(trace) = record(|| {
        let _stops =
            Policy::on("stops", On::TASK_STOP, |event| println!("task {} ended", event.task()));

        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (url, text) = ("page", String::from("two words"));
            let page = weftline::tokio::spawn_as("fetch", fetch(url));
            let words = weftline::tokio::spawn_blocking(move || count(&text));
            assert_eq!((page.await.unwrap(), words.await.unwrap()), (4, 2));
        });

        let ((low, high), (done, ended)) = ((&mut [2, 1], &mut [4, 3]), std::sync::mpsc::channel());
        let background = move || done.send(()).unwrap();
        weftline::rayon::join_as("sort", || sort(low), || sort(high));
        weftline::rayon::scope(|scope| scope.spawn(|_| work()));
        weftline::rayon::spawn(background);
        ended.recv().unwrap();
        // Each worker ends its task before it takes this.
        rayon::broadcast(|_| ());
        assert_eq!([*low, *high], [[1, 2], [3, 4]]);

        tracing_subscriber::registry().with(weftline::tracing::layer()).init();
        tracing::info_span!("traced").in_scope(work);

        let (read, parse) = (Task::new("read"), Task::new("parse"));
        parse.depend_on(read);
        drop(read.start());
        // On any thread:
        let run = parse.start();
        run.suspend();
        drop(parse.resume());

        static STEP: weftline::Key = weftline::Key::new("step");

        let _span = weftline::span!("solve");
        STEP.attach(7);
    }) else {
        return;
    };
    assert_eq!(trace.named("span", "solve")[0]["arguments"]["step"], 7);
    let parse = only(&trace, "parse");
    let [first, _] = runs(parse) else { panic!("{parse}") };
    assert!(first["eligible_ns"].as_u64() > parse["created"]["time_ns"].as_u64(), "{parse}");
    assert_eq!(["fetch", "sort"].map(|name| trace.named("task", name).len()), [1, 2]);
    assert_eq!(trace.calls("traced"), 1);
}
