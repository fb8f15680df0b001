//! `tasks TOOL TASKS YIELDS` spawns and awaits tokio tasks on one worker, and prints the
//! nanoseconds that each took there.

use std::hint::black_box;
use std::time::Instant;

use tracing::Instrument;
use tracing_subscriber::prelude::*;

/// How many are alive at once.
const BATCH: u64 = 100;

fn main() {
    let words: Vec<String> = std::env::args().collect();
    let [tasks, yields] = [2, 3].map(|index| words[index].parse().expect("a number"));
    match words[1].as_str() {
        "bare" => measure(tasks, move || tokio::spawn(work(yields))),
        "weftline" => measure(tasks, move || weftline::tokio::spawn(work(yields))),
        "chrome" => {
            let (layer, _flush) =
                tracing_chrome::ChromeLayerBuilder::new().file("chrome.json").build();
            tracing_subscriber::registry().with(layer).init();
            measure(tasks, move || {
                tokio::spawn(work(yields).instrument(tracing::info_span!("task")))
            });
        }
        #[cfg(feature = "console")]
        "console" => {
            // Any free port of the loopback interface. No console connects, which spares it work.
            let builder = console_subscriber::ConsoleLayer::builder();
            tracing_subscriber::registry()
                .with(builder.server_addr(([127, 0, 0, 1], 0)).spawn())
                .init();
            measure(tasks, move || tokio::spawn(work(yields)));
        }
        other => panic!("this build has no tool {other}"),
    }
}

async fn work(yields: u64) {
    for _ in 0..black_box(yields) {
        tokio::task::yield_now().await;
    }
}

fn measure<H>(tasks: u64, spawn: impl Fn() -> H + Send + 'static)
where
    H: Future<Output = Result<(), tokio::task::JoinError>> + Send + 'static,
{
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let all = runtime.spawn(async move {
        let (began, mut handles) = (Instant::now(), Vec::new());
        for _ in 0..tasks / BATCH {
            handles.extend((0..BATCH).map(|_| spawn()));
            for handle in handles.drain(..) {
                handle.await.unwrap();
            }
        }
        began.elapsed()
    });
    println!("{}", runtime.block_on(all).unwrap().as_nanos() as f64 / tasks as f64);
}
