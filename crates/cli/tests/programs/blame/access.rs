//! The phases of access.c, on vectors and slices. It prints how long each took, in ns.

use std::hint::black_box;
use std::time::Instant;

const WORDS: usize = 1 << 23;
const NODES: usize = WORDS / 16;

struct Particle {
    position: [usize; 8],
    mass: [usize; 8],
}

struct Model {
    stream: Vec<usize>,
    particles: Vec<Particle>,
}

fn next(x: usize) -> usize {
    x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1)
}

#[inline(never)]
fn gather(words: &[usize], count: usize) -> usize {
    (0..count).fold(1, |x, _| next(x).wrapping_add(words[(x >> 20) % WORDS]))
}

#[inline(never)]
fn scan(values: &[usize]) -> usize {
    values.iter().step_by(8).sum()
}

#[inline(never)]
fn chase(nodes: &[[usize; 16]], count: usize) -> usize {
    (0..count).fold(0, |at, _| nodes[at][0])
}

#[inline(never)]
fn shift(model: &Model, count: usize) -> usize {
    (0..count).fold(1, |x, _| next(x).wrapping_add(model.particles[(x >> 20) % NODES].position[0]))
}

#[inline(never)]
fn weigh(model: &Model, count: usize) -> usize {
    (0..count).fold(2, |x, _| next(x).wrapping_add(model.particles[(x >> 20) % NODES].mass[0]))
}

fn main() {
    let mut last = Instant::now();
    let mut lap = |name: &str, result: usize| {
        black_box(result);
        println!("{name} {}", std::mem::replace(&mut last, Instant::now()).elapsed().as_nanos());
    };
    let table = Vec::from_iter(0..WORDS);
    let list = Vec::from_iter((0..NODES).map(|it| [next(it) % NODES; 16]));
    let particles = (0..NODES).map(|it| Particle { position: [it; 8], mass: [it; 8] }).collect();
    let world = Model { stream: table.clone(), particles };
    lap("start", 0);
    lap("gather", gather(&table, 1_500_000));
    lap("scan", (0..40).map(|_| scan(black_box(&world.stream))).sum());
    lap("chase", chase(&list, 1_000_000));
    lap("move", shift(&world, 1_500_000));
    lap("weigh", weigh(&world, 500_000));
}
