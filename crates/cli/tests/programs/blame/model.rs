//! A library for `shares.rs`.

use std::hint::black_box;

pub struct Zone {
    pub id: u32,
    pub value: f64,
}

pub struct Part {
    pub zones: Vec<Zone>,
    pub residue: f64,
}

unsafe extern "C" {
    fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32;
}

fn cpu_ns() -> i64 {
    let mut time = [0; 2];
    // SAFETY: that is how a `timespec` is laid out. Clock 3 is the thread's CPU time.
    unsafe { clock_gettime(3, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

/// As in `slow.h`.
pub fn slow(mut x: f64, units: i64) -> f64 {
    let (mut left, mut last) = (units * 100_000_000, cpu_ns());
    while left > 0 {
        for _ in 0..10_000 {
            x = black_box(x) * 0.25 + x * 0.75;
        }
        let now = cpu_ns();
        left -= (now - last).min(1_000_000);
        last = now;
    }
    x
}

impl Part {
    pub fn update(&mut self) {
        for zone in &mut self.zones {
            zone.value = slow(f64::from(zone.id), 1);
        }
        self.residue = slow(1.0, 1);
    }
}
