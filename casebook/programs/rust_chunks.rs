//! Two threads take half of a sorted list each, and meet after each round.
//! With `interleaved`, they take every other number.
use std::sync::Barrier;

fn divisor_sum(n: u32) -> u32 {
    let (mut sum, mut divisor) = (0, 1);
    while divisor < n {
        if n % divisor == 0 {
            sum += divisor;
        }
        divisor += 1;
    }
    sum
}

fn worker(id: u32, interleaved: bool, barrier: &Barrier) {
    for round in 0..20 {
        let mine = (0..7000).filter(|n| id == if interleaved { n % 2 } else { n / 3500 });
        println!("{}", mine.filter(|n| divisor_sum(n + round) > n + round).count());
        barrier.wait();
    }
}

fn main() {
    let interleaved = std::env::args().any(|argument| argument == "interleaved");
    let barrier = Barrier::new(2);
    std::thread::scope(|scope| {
        scope.spawn(|| worker(0, interleaved, &barrier));
        worker(1, interleaved, &barrier);
    });
}
