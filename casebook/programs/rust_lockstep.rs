//! The main thread awaits each reply before it prepares the next request, so the threads take
//! turns. With an argument, it collects the replies at the end.
use std::sync::mpsc::channel;

#[inline(never)]
fn prepare(seed: u64) -> u64 {
    (0..1_000_000).fold(seed, |x, i| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ i)
}

#[inline(never)]
fn sign(request: u64) -> u64 {
    (0..1_000_000).fold(request, |x, i| (x ^ x >> 27).wrapping_mul(0xbf58_476d_1ce4_e5b9) ^ i)
}

fn main() {
    let overlap = std::env::args().len() > 1;
    let (requests, inbox) = channel();
    let (outbox, replies) = channel();
    let server = std::thread::spawn(move || {
        for request in inbox {
            outbox.send(sign(request)).unwrap();
        }
    });
    let mut digest = 0;
    for seed in 0..250 {
        requests.send(prepare(seed)).unwrap();
        if !overlap {
            digest ^= replies.recv().unwrap();
        }
    }
    drop(requests);
    digest = replies.iter().fold(digest, |all, reply| all ^ reply);
    server.join().unwrap();
    println!("{digest}");
}
