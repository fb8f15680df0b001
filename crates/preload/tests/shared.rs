//! The MPI ledger's lock lets one in at a time, whatever the program has promised MPI.

#![cfg(target_os = "linux")]

#[path = "../src/mpi/ledger/shared.rs"]
mod shared;

use std::hint::black_box;
use std::thread;

use shared::Shared;

fn shared<T>(value: T) -> &'static Shared<T> {
    Box::leak(Box::new(Shared::new(value)))
}

#[test]
fn threads_lose_no_update_while_the_bias_is_revoked() {
    const STEPS: u64 = 20_000;
    for _ in 0..50 {
        let shared = shared(0);
        let count = || (0..STEPS).for_each(|_| _ = shared.with(|sum| *sum = black_box(*sum) + 1));
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(count)));
        assert_eq!(shared.with(|sum| *sum), Some(3 * STEPS));
    }
}

#[test]
fn a_second_thread_waits_for_the_first_to_leave() {
    let shared = shared(0);
    shared.with(|_| ());
    let seen = thread::scope(|scope| {
        let second = shared.with(|value| {
            let second = scope.spawn(|| shared.with(|value| *value));
            thread::sleep(std::time::Duration::from_millis(200));
            *value = 1;
            second
        });
        second.unwrap().join().unwrap()
    });
    assert_eq!(seen, Some(1));
}

#[test]
fn a_thread_cannot_enter_twice() {
    let shared = shared(());
    let enter_twice = || assert_eq!(shared.with(|_| shared.with(|_| ())), Some(None));
    // When it takes the bias, while it has that, and once another thread has revoked it.
    (0..2).for_each(|_| enter_twice());
    thread::scope(|scope| scope.spawn(enter_twice).join().unwrap());
    enter_twice();
}
