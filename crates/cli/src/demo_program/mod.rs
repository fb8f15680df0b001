//! The program that `demo` records: the determinant of a covariance matrix, as a Gaussian process
//! needs it. The matrix is assembled by recursive halving, and factored by a graph of tasks.
//!
//! One tile is far dearer to assemble than the others, so all workers wait for that straggler.

mod graph;
mod tile;

use std::num::NonZero;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread;

use anyhow::{Result, ensure};
use weftline::rayon::{Scope, scope_as};
use weftline::{Key, Region};

use self::graph::Graph;
use self::tile::{EDGE, Tile, covariance, integrated_covariance, known_log_determinant};

/// The tiles along a side of the matrix that `demo` records.
pub const SIDE: u32 = 10;

static INTEGRATE: Region = Region::new("integrate").colour(0xf2_b1_34);
static FACTOR: Region = Region::new("factor");
static SOLVE: Region = Region::new("solve");
static UPDATE: Region = Region::new("update");
static ROW: Key = Key::new("row");
static COLUMN: Key = Key::new("column");

/// A tile's row and column.
type TilePosition = (usize, usize);

/// The tiles of the lower triangle, by rows.
struct Matrix(Vec<Vec<RwLock<Tile>>>);

/// More than there are cores would be preempted, and look like stragglers.
pub fn workers() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get).clamp(2, 4)
}

pub fn run(side: u32) -> Result<()> {
    let side = side as usize;
    rayon::ThreadPoolBuilder::new()
        .num_threads(workers())
        .use_current_thread()
        .thread_name(|index| format!("worker {index}"))
        .start_handler(|_| weftline::mark_worker())
        .build_global()?;
    let matrix =
        Matrix((0..side).map(|row| (0..=row).map(|_| RwLock::default()).collect()).collect());
    let places: Vec<TilePosition> = (0..side).flat_map(|i| (0..=i).map(move |j| (i, j))).collect();
    weftline::name_thread("main");
    weftline::mark_worker();
    scope_as("assemble", |scope| matrix.assemble(&places, scope));
    Graph::run("plan", || matrix.cholesky());

    let found: f64 = (0..side).map(|k| matrix.read((k, k)).log_determinant()).sum();
    let known = known_log_determinant(side * EDGE);
    ensure!((found - known).abs() < 1e-3, "the log-determinant is {known}, not {found}");
    Ok(())
}

impl Matrix {
    fn read(&self, (row, column): TilePosition) -> RwLockReadGuard<'_, Tile> {
        self.0[row][column].read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also tells the running task which tile it is about.
    fn write(&self, (row, column): TilePosition) -> RwLockWriteGuard<'_, Tile> {
        ROW.attach(row);
        COLUMN.attach(column);
        self.0[row][column].write().unwrap_or_else(PoisonError::into_inner)
    }

    fn assemble<'a>(&'a self, places: &'a [TilePosition], scope: &Scope<'a>) {
        match *places {
            [] => {}
            [(row, column)] => {
                let side = self.0.len();
                let is_dear = side > 1 && (row, column) == (1, 0);
                let _span = is_dear.then(|| INTEGRATE.enter());
                let covariance = if is_dear { integrated_covariance } else { covariance };
                *self.write((row, column)) = Tile::assemble(row, column, covariance);
            }
            _ => {
                let (first, second) = places.split_at(places.len() / 2);
                for half in [first, second] {
                    scope.spawn_as("assemble", move |scope| self.assemble(half, scope));
                }
            }
        }
    }

    fn cholesky(&self) -> Graph<'_> {
        let (mut graph, side) = (Graph::default(), self.0.len());
        for k in 0..side {
            graph.add(&FACTOR, (k, k), &[], move || self.write((k, k)).factor());
            for i in k + 1..side {
                let solve = move || self.write((i, k)).solve(&self.read((k, k)));
                graph.add(&SOLVE, (i, k), &[(k, k)], solve);
                for j in k + 1..=i {
                    let update =
                        move || self.write((i, j)).update(&self.read((i, k)), &self.read((j, k)));
                    graph.add(&UPDATE, (i, j), &[(i, k), (j, k)], update);
                }
            }
        }
        graph
    }
}
