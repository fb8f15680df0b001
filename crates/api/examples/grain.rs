//! Runs the small calls of a recursion directly, and gives rayon the large ones.
//!
//! ```sh
//! cargo build --release -p weftline --features rayon --example grain
//! weftline run -- target/release/examples/grain [ROUNDS] && weftline summary
//! ```

use std::time::Instant;

use weftline::ready::Grain;

fn directly(n: u64) -> u64 {
    if n < 2 { n } else { directly(n - 1) + directly(n - 2) }
}

fn fibonacci(grain: Grain, n: u64) -> u64 {
    grain.measure(n, || {
        if n < 2 || grain.is_small(n) {
            return directly(n);
        }
        let (a, b) = rayon::join(|| fibonacci(grain, n - 1), || fibonacci(grain, n - 2));
        a + b
    })
}

fn main() {
    let rounds = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(100);
    let (grain, began) = (Grain::new("fibonacci"), Instant::now());
    let result = (0..rounds).fold(0, |_, _| fibonacci(grain, std::hint::black_box(32)));
    println!("{} s, and the 32nd number is {result}", began.elapsed().as_secs_f64());
}
