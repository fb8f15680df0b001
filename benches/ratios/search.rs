//! The default strategy against Optuna's and SciPy's, on test functions with 5% noise.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use weftline_policy::search::{Knob, Random, Range, Settings, Space, Tuner};

use crate::functions::{ALL, Function};
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading, median};

const SEEDS: u64 = 21;
const NOISE: f64 = 0.05;
const CLOSE: f64 = 1.05;
/// A search that has not come close by then counts as this long.
const GIVE_UP: usize = 400;

/// One search of one function.
struct Trial<'a> {
    function: &'a Function,
    random: Random,
    start: Vec<f64>,
    evaluations: usize,
    lowest: f64,
    /// How many it took until the point with the lowest measurement was truly close.
    needed: usize,
    seconds: f64,
}

impl<'a> Trial<'a> {
    fn new(function: &'a Function, seed: u64) -> Self {
        let mut random = Random(!seed);
        let start = (0..function.dimensions).map(|_| random.unit()).collect();
        let (lowest, needed) = (f64::INFINITY, GIVE_UP);
        Self { function, random, start, evaluations: 0, lowest, needed, seconds: 0.0 }
    }

    fn measure(&mut self, point: &[f64]) -> f64 {
        let truth = (self.function.at)(point);
        let measured = truth * (1.0 + NOISE * self.random.normal());
        self.evaluations += 1;
        if measured < self.lowest && truth <= CLOSE {
            self.needed = self.needed.min(self.evaluations);
        }
        self.lowest = self.lowest.min(measured);
        measured
    }

    fn step_microseconds(&self) -> f64 {
        self.seconds * 1e6 / self.evaluations as f64
    }
}

/// With the true value of what it settled on.
fn ours(function: &Function, seed: u64) -> Result<(Trial<'_>, f64)> {
    let mut trial = Trial::new(function, seed);
    let knob = |(axis, &start): (usize, &f64)| Knob {
        name: axis.to_string(),
        range: Range::Real(0.0, 1.0),
        start,
    };
    let space = Space::new(trial.start.iter().enumerate().map(knob).collect(), Option::None);
    let settings = Settings { seed, share: Some(1e9), ..Settings::default() };
    let tuner = space.and_then(|space| Tuner::new(space, settings, Vec::new()));
    let (mut tuner, mut point) = (tuner.map_err(|error| anyhow!(error))?, trial.start.clone());
    let began = Instant::now();
    while !tuner.is_settled() {
        let ticket = tuner.ask(&mut point);
        tuner.tell(ticket, trial.measure(&point), Option::None);
    }
    trial.seconds = began.elapsed().as_secs_f64();
    Ok((trial, (function.at)(&tuner.outcome().values)))
}

struct Peers(ChildStdin, BufReader<ChildStdout>);

impl Peers {
    /// It goes on for at least as long as ours did, since Optuna's steps get slower.
    fn search<'a>(&mut self, peer: &str, ours: &Trial<'a>, seed: u64) -> Result<Trial<'a>> {
        let mut trial = Trial::new(ours.function, seed);
        let start: Vec<_> = trial.start.iter().map(f64::to_string).collect();
        writeln!(self.0, "{peer} {seed} {}", start.join(" "))?;
        loop {
            let mut line = String::new();
            self.1.read_line(&mut line)?;
            let numbers: Vec<f64> = line.split_whitespace().flat_map(str::parse).collect();
            let (seconds, point) =
                numbers.split_first().context("--python lacks Optuna or SciPy")?;
            trial.seconds += seconds;
            let cost = trial.measure(point);
            if trial.evaluations >= trial.needed.max(ours.evaluations) {
                writeln!(self.0)?;
                return Ok(trial);
            }
            writeln!(self.0, "{cost}")?;
        }
    }
}

pub fn run(python: &Path) -> Result<()> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/peer_searches.py");
    let mut child =
        Command::new(python).arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let mut peers = Peers(pipes.0, BufReader::new(pipes.1));
    for function in &ALL {
        let (mut own, mut truths, mut optuna, mut scipy) = (vec![], vec![], vec![], vec![]);
        for seed in 0..SEEDS {
            let (trial, truth) = ours(function, seed)?;
            truths.push(truth);
            optuna.push(peers.search("optuna", &trial, seed)?);
            scipy.push(peers.search("scipy", &trial, seed)?);
            own.push(trial);
        }
        let needed =
            |trials: &[Trial]| trials.iter().map(|it| it.needed as f64).collect::<Vec<_>>();
        let fewest = median(needed(&optuna)).min(median(needed(&scipy)));
        heading(&format!("{} dimensions, {SEEDS} seeds", function.name));
        figure("Optuna comes within 5% after", needed(&optuna), "", None);
        figure("SciPy", needed(&scipy), "", None);
        figure("Weftline", needed(&own), "", AtMost(fewest));
        figure("it settles after", own.iter().map(|it| it.evaluations as f64), "", None);
        figure("on this / the least value", truths, "×", AtMost(CLOSE));
        figure("its step", own.iter().map(Trial::step_microseconds), "µs", None);
        let pairs = own.iter().zip(&optuna);
        let ratios = pairs.map(|(own, peer)| own.step_microseconds() / peer.step_microseconds());
        figure("that / Optuna's", ratios.map(|ratio| 100.0 * ratio), "%", AtMost(1.0));
    }
    drop(peers);
    Ok(child.wait().map(drop)?)
}
