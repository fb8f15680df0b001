//! Slices, vectors of records, iterators and a thread: 10 units in all.

use std::hint::black_box;

use model::{Part, Zone, slow};

fn fill(out: &mut [f64], units: i64) {
    let inner = slow(1.0, units);
    out[1] = inner;
}

fn main() {
    let (mut x, mut y) = (vec![0.0; 4], [0.0; 4]);
    fill(&mut x, 1);
    fill(&mut y, 2);
    let mut parts = Vec::new();
    parts.push(Part { zones: (0..2).map(|id| Zone { id, value: 0.0 }).collect(), residue: 0.0 });
    for part in parts.iter_mut() {
        part.update();
    }
    let sum: f64 = (0..2).map(|at| slow(f64::from(at), 1)).sum();
    let mut threaded = 0.0;
    std::thread::scope(|scope| {
        scope.spawn(|| threaded = slow(2.0, 2));
    });
    black_box(x[1] + y[1] + parts[0].zones[1].value + parts[0].residue + sum + threaded);
}
