//! A tokio pipeline whose middle stage is the bottleneck: `fetch` waits for a slow source, `sieve`
//! counts the primes of each batch, and `report` adds them up.
//!
//! ```sh
//! cargo build --release -p weftline --all-features --example pipeline
//! weftline run -- target/release/examples/pipeline
//! ```

use std::ops::Range;
use std::time::Duration;

use tokio::sync::mpsc::{Receiver, Sender, channel};
use tracing_subscriber::prelude::*;
use weftline::Counter;
use weftline::tokio::spawn_as;

const BATCHES: u32 = 50;
const BATCH_SIZE: u32 = 20_000;
const QUEUE_LENGTH: usize = 8;

static BACKLOG: Counter = Counter::new("batches before the sieve", "");

/// Prints how many primes lie below a million.
#[tokio::main]
pub async fn main() {
    tracing_subscriber::registry().with(weftline::tracing::layer()).init();
    let ((to_sieve, batches), (to_report, counts)) = (channel(QUEUE_LENGTH), channel(QUEUE_LENGTH));
    for batch in 0..BATCHES {
        spawn_as("fetch", fetch(batch, to_sieve.clone()));
    }
    drop(to_sieve);
    spawn_as("sieve", sieve(batches, to_report));
    let primes = spawn_as("report", report(counts)).await.expect("no stage panics");
    println!("{primes} primes");
}

async fn fetch(batch: u32, to_sieve: Sender<Range<u32>>) {
    tokio::time::sleep(Duration::from_millis(batch.into())).await;
    let first = batch * BATCH_SIZE;
    to_sieve.send(first..first + BATCH_SIZE).await.expect("the sieve outlives its senders");
}

/// One task takes every batch in turn, while the other workers have nothing to do.
async fn sieve(mut batches: Receiver<Range<u32>>, to_report: Sender<usize>) {
    while let Some(batch) = batches.recv().await {
        BACKLOG.record(batches.len() as f64);
        let primes = tracing::info_span!("count primes", first = batch.start)
            .in_scope(|| batch.filter(|&n| is_prime(n)).count());
        to_report.send(primes).await.expect("the report outlives its sender");
    }
}

async fn report(mut counts: Receiver<usize>) -> usize {
    let mut total = 0;
    while let Some(primes) = counts.recv().await {
        total += primes;
        tracing::info!(total, "counted a batch");
    }
    total
}

fn is_prime(n: u32) -> bool {
    n >= 2 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}
