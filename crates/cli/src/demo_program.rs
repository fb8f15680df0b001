//! The program that `demo` records: heat spreading over a plate, in strips that threads work on
//! and whose edges they trade. One strip holds a reacting patch that is dearer to compute, so its
//! thread is the straggler, and the waiting spreads to its neighbours and theirs.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Barrier, Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result};
use weftline::{Counter, Key, Region};

pub const WORKERS: usize = 4;
const REACTING_WORKER: usize = 2;
const WIDTH: usize = 768;
const ROWS: usize = 256;
const STEPS_PER_CHECK: u32 = 8;

static STEP: Region = Region::new("step");
static DIFFUSE: Region = Region::new("diffuse");
static REACT: Region = Region::new("react").colour(0x8e_5e_d6);
static EDGE: Region = Region::new("edge");
static WAIT_EDGE: Region = Region::new("wait for edge").waits();
static WAIT_ALL: Region = Region::new("wait for all").waits();
static STEP_NUMBER: Key = Key::new("step");
static HEAT: Counter = Counter::new("mean temperature", "K");

/// The way to the strip above or below.
struct Neighbour {
    /// The row that it gets, and the one that it fills.
    rows: (usize, usize),
    /// The ids of the links to it and from it.
    ids: (u64, u64),
    to: Sender<Vec<f64>>,
    from: Receiver<Vec<f64>>,
}

/// What the workers share when they meet.
struct Meeting {
    barrier: Barrier,
    heat: Mutex<f64>,
}

pub fn run(steps: u32) -> Result<()> {
    let mut neighbours: [Vec<Neighbour>; WORKERS] = Default::default();
    for upper in 0..WORKERS - 1 {
        let ((down, from_above), (up, from_below)) = (channel(), channel());
        let (a, b) = (2 * upper as u64, 2 * upper as u64 + 1);
        neighbours[upper].push(Neighbour {
            rows: (ROWS, ROWS + 1),
            ids: (a, b),
            to: down,
            from: from_below,
        });
        neighbours[upper + 1].push(Neighbour {
            rows: (1, 0),
            ids: (b, a),
            to: up,
            from: from_above,
        });
    }
    let meeting = &Meeting { barrier: Barrier::new(WORKERS), heat: Mutex::new(0.0) };
    thread::scope(|scope| {
        let start = |(worker, neighbours): (usize, Vec<_>)| {
            scope.spawn(move || work(worker, &neighbours, meeting, steps))
        };
        let workers: Vec<_> = neighbours.into_iter().enumerate().map(start).collect();
        workers.into_iter().try_for_each(|worker| worker.join().ok().context("a worker failed")?)
    })
}

fn work(worker: usize, neighbours: &[Neighbour], meeting: &Meeting, steps: u32) -> Result<()> {
    weftline::name_thread(&format!("strip {worker}"));
    let mut plate = vec![vec![300.0; WIDTH]; ROWS + 2];
    let mut next = plate.clone();
    for step in 1..=steps {
        let _step = STEP.enter();
        STEP_NUMBER.attach(step);
        DIFFUSE.scope(|| diffuse(&plate, &mut next));
        std::mem::swap(&mut plate, &mut next);
        if worker == REACTING_WORKER {
            REACT.scope(|| react(&mut plate[ROWS / 4..ROWS * 3 / 4]));
        }
        trade_edges(&mut plate, neighbours)?;
        if step % STEPS_PER_CHECK == 0 {
            meet(&plate, meeting);
        }
    }
    Ok(())
}

fn diffuse(plate: &[Vec<f64>], next: &mut [Vec<f64>]) {
    for (rows, out) in plate.windows(3).zip(&mut next[1..]) {
        for x in 1..WIDTH - 1 {
            out[x] = (rows[0][x] + rows[2][x] + rows[1][x - 1] + rows[1][x + 1]) / 4.0;
        }
    }
}

/// Heats each cell at an Arrhenius rate.
fn react(rows: &mut [Vec<f64>]) {
    for cell in rows.iter_mut().flat_map(|row| &mut row[1..WIDTH - 1]) {
        *cell += 40.0 * (-900.0 / *cell).exp();
    }
}

fn trade_edges(plate: &mut [Vec<f64>], neighbours: &[Neighbour]) -> Result<()> {
    for neighbour in neighbours {
        let row = plate[neighbour.rows.0].clone();
        EDGE.link_from(neighbour.ids.0, size_of_val(row.as_slice()) as u64);
        neighbour.to.send(row)?;
    }
    for neighbour in neighbours {
        let _waiting = WAIT_EDGE.enter();
        plate[neighbour.rows.1] = neighbour.from.recv()?;
        EDGE.link_to(neighbour.ids.1);
    }
    Ok(())
}

fn meet(plate: &[Vec<f64>], Meeting { barrier, heat }: &Meeting) {
    let heat = || heat.lock().unwrap_or_else(PoisonError::into_inner);
    let own: f64 = sum_heat(plate);
    *heat() += own;
    if WAIT_ALL.scope(|| barrier.wait()).is_leader() {
        HEAT.record(std::mem::take(&mut *heat()) / (WORKERS * ROWS * WIDTH) as f64);
        weftline::instant!("checkpoint");
    }
}

fn sum_heat(plate: &[Vec<f64>]) -> f64 {
    let _span = weftline::span!("sum heat");
    plate[1..=ROWS].iter().flatten().sum()
}
