//! Tunes the chunk size of a rayon loop whose items differ in length.
//!
//! ```sh
//! cargo build --release -p weftline --features rayon --example chunks
//! weftline run -- target/release/examples/chunks [ROUNDS] && weftline summary
//! ```

use std::time::Instant;

use rayon::prelude::*;
use weftline::ready::with_chunk_size;
use weftline::tuning::Plan;

const ITEMS: usize = 4096;

fn collatz(first: u64) -> usize {
    let next =
        |&value: &u64| (value != 1).then(|| if value % 2 == 1 { 3 * value + 1 } else { value / 2 });
    std::iter::successors(Some(first), next).count() - 1
}

fn main() {
    let rounds = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(1000);
    let (items, plan): (Vec<u64>, _) = ((1..=ITEMS as u64).collect(), Plan::new("collatz"));
    let (began, mut longest) = (Instant::now(), None);
    for _ in 0..rounds {
        // It starts with the whole loop in one chunk.
        longest = with_chunk_size(&plan, ITEMS, ITEMS, |chunk| {
            let chunks = items.par_chunks(chunk).with_max_len(1);
            chunks.filter_map(|chunk| chunk.iter().copied().map(collatz).max()).max()
        });
    }
    println!(
        "{} s, and the longest takes {} steps",
        began.elapsed().as_secs_f64(),
        longest.unwrap_or(0)
    );
}
