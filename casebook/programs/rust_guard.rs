//! The guard in `lock().push(f())` is taken before `f` runs. With `before`, `f` runs first.
use std::sync::Mutex;

fn longest_collatz(first: u64) -> u32 {
    let mut longest = 0;
    for mut n in first..first + 5000 {
        let mut steps = 0;
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        longest = longest.max(steps);
    }
    longest
}

fn worker(results: &Mutex<Vec<u32>>, id: u64, before: bool) {
    for batch in 0..400 {
        let first = 1 + (2 * batch + id) * 5000;
        if before {
            let longest = longest_collatz(first);
            results.lock().unwrap().push(longest);
        } else {
            results.lock().unwrap().push(longest_collatz(first));
        }
    }
}

fn main() {
    let before = std::env::args().any(|argument| argument == "before");
    let results = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        scope.spawn(|| worker(&results, 0, before));
        scope.spawn(|| worker(&results, 1, before));
    });
    println!("{:?}", results.into_inner().unwrap().iter().max());
}
