//! What a whole run may lose and must gain, on simulated programs whose times follow from formulas.

use weftline_policy::search::{
    Effort, Knob, Memory, Random, Range, Settings, Space, Tuner, distance,
};

const SEEDS: u64 = 400;

/// It is 1 at 37 and 256.
fn bowl(values: &[f64]) -> f64 {
    let (a, b) = ((values[0] - 37.0) / 30.0, (values[1].log2() - 8.0) / 4.0);
    1.0 + a * a + b * b + 0.5 * a * b
}

const POOR: [f64; 2] = [90.0, 4.0];
const BEST: [f64; 2] = [37.0, 256.0];

/// A program, with its history.
struct Program {
    own: [f64; 2],
    is_timed: bool,
    history: Vec<Memory>,
}

struct Run {
    tuner: Tuner,
    /// With tuning, and what the same trials would have taken without.
    time: f64,
    bare: f64,
}

impl Run {
    fn result(&self) -> f64 {
        bowl(&self.tuner.outcome().values)
    }
}

impl Program {
    fn new(own: [f64; 2], is_timed: bool) -> Self {
        Self { own, is_timed, history: Vec::new() }
    }

    /// `time` is that of some values at a trial, before 5% of noise.
    fn run(&mut self, seed: u64, trials: u32, time: impl Fn(&[f64], u32) -> f64) -> Run {
        let knob = |name: &str, range, start| Knob { name: name.into(), range, start };
        let knobs = vec![
            knob("x", Range::Integer(1.0, 100.0, 1.0), self.own[0]),
            knob("y", Range::PowerOfTwo(1.0, 4096.0), self.own[1]),
        ];
        let (space, settings) =
            (Space::new(knobs, None).unwrap(), Settings { seed, ..Settings::default() });
        let tuner = Tuner::new(space, settings, self.history.clone()).unwrap();
        let (mut run, mut random, mut values) =
            (Run { tuner, time: 0.0, bare: 0.0 }, Random(!seed), [0.0; 2]);
        for trial in 0..trials {
            let (id, noise) = (run.tuner.ask(&mut values), (0.05 * random.normal()).exp());
            let took = time(&values, trial) * noise;
            run.tuner.tell(id, took, self.is_timed.then_some(Effort { work: 1.0, time: took }));
            (run.time, run.bare) = (run.time + took, run.bare + time(&self.own, trial) * noise);
        }
        if let Some((memory, _)) = run.tuner.memory() {
            self.history.retain(|it| distance(it.baseline, memory.baseline).is_none());
            self.history.push(memory);
        }
        run
    }
}

fn steady(values: &[f64], _: u32) -> f64 {
    bowl(values)
}

/// The mean, the 99th percentile and the greatest.
fn over_seeds(of: impl Fn(u64) -> f64) -> [f64; 3] {
    let mut all = Vec::from_iter((0..SEEDS).map(of));
    all.sort_by(f64::total_cmp);
    let figures = [
        all.iter().sum::<f64>() / all.len() as f64,
        all[all.len() * 99 / 100 - 1],
        all[all.len() - 1],
    ];
    println!("{figures:.3?}");
    figures
}

#[test]
fn a_well_tuned_program_loses_little_however_long_it_runs() {
    for trials in [30, 100, 300, 3000] {
        let [mean, _, worst] = over_seeds(|seed| {
            let run = Program::new(BEST, true).run(seed, trials, steady);
            run.time / run.bare
        });
        assert!(mean <= 1.02 && worst <= 1.05, "{trials}: {mean} {worst}");
    }
}

#[test]
fn nearly_all_searches_settle_near_the_best() {
    for is_timed in [false, true] {
        let [_, most, worst] = over_seeds(|seed| {
            let run = Program::new(POOR, is_timed).run(seed, 1000, steady);
            assert!(run.tuner.is_settled(), "{seed}");
            run.result()
        });
        assert!(most <= 1.05 && worst <= 1.15, "{most} {worst}");
    }
}

#[test]
fn short_runs_add_up_to_one_search() {
    let [_, most, _] = over_seeds(|seed| {
        let mut program = Program::new(POOR, false);
        (0..10).map(|nth| program.run(10 * seed + nth, 25, steady)).last().unwrap().result()
    });
    assert!(most <= 1.1, "{most}");
}

#[test]
fn what_won_during_a_disturbance_is_given_up_and_spoils_no_later_run() {
    for length in [20, 80, 300] {
        // Meanwhile the program's own values are the worst, and those far from them the best.
        let disturbed = |values: &[f64], trial| {
            if trial < length { 2.0 + 6.0 / bowl(values) } else { bowl(values) }
        };
        let later = |seed| {
            let mut program = Program::new(BEST, true);
            let first = program.run(seed, 1000, disturbed);
            assert!(first.result() <= 1.05, "{length} {seed}: {}", first.result());
            let run = program.run(seed, 600, steady);
            run.time / run.bare
        };
        let [.., worst] = over_seeds(later);
        assert!(worst <= 1.03, "{length}: {worst}");
    }
}

#[test]
fn a_wrong_history_is_only_a_challenger() {
    let wrong = Memory {
        settled: true,
        values: vec![60.0, 256.0],
        objective: 0.5,
        baseline: Some(1.0),
        ..Memory::default()
    };
    let [.., worst] = over_seeds(|seed| {
        let run = Program { history: vec![wrong.clone()], ..Program::new(BEST, true) }
            .run(seed, 600, steady);
        assert!(run.result() <= 1.05);
        run.time / run.bare
    });
    assert!(worst <= 1.03, "{worst}");
}

#[test]
fn each_problem_size_has_its_own_history() {
    let mut program = Program::new(POOR, true);
    let large = |values: &[f64], _| 10.0 * bowl(&[values[0] - 30.0, values[1]]);
    program.run(0, 500, steady);
    assert!(!program.run(0, 500, large).tuner.outcome().remembered);
    let [small, large] =
        [program.run(1, 20, steady), program.run(1, 20, large)].map(|it| it.tuner.outcome());
    assert!(
        small.searches + large.searches == 0 && small.values[0] < 47.0 && large.values[0] > 57.0
    );
}

#[test]
fn a_slow_start_is_no_gain() {
    let warming = |_: &[f64], trial: u32| 1.0 + 8.0 * 0.7f64.powi(trial as i32);
    let [changed, ..] = over_seeds(|seed| {
        f64::from(Program::new(POOR, true).run(seed, 100, warming).tuner.outcome().values != POOR)
    });
    assert!(changed <= 0.05, "{changed}");
}

#[test]
fn the_net_gain_is_the_true_one_within_its_uncertainty() {
    for (own, trials) in [(POOR, 100), (POOR, 1000), ([55.0, 256.0], 1000), (BEST, 1000)] {
        let errors = Vec::from_iter((0..SEEDS).map(|seed| {
            let run = Program::new(own, true).run(seed, trials, steady);
            let net = run.tuner.outcome().net.unwrap();
            assert!((net.spent - run.time).abs() < 1e-6);
            let is_covered =
                (net.gained - (run.bare - run.time)).abs() <= net.uncertainty + 0.001 * run.bare;
            (
                (net.gained / (net.gained + net.spent) - (1.0 - run.time / run.bare)).abs(),
                is_covered,
            )
        }));
        let [_, most, _] = over_seeds(|seed| errors[seed as usize].0);
        let [covered, ..] = over_seeds(|seed| f64::from(errors[seed as usize].1));
        assert!(most <= 0.05 && covered >= 0.85, "{own:?} {trials}: {most} {covered}");
    }
}

#[test]
fn a_gain_is_in_doubt_if_the_programs_own_values_were_once_faster_than_the_champion() {
    // From the 20th trial on, a competing process slows only the program's own values.
    let loaded = |values: &[f64], trial| {
        bowl(values) * if values == BEST && trial >= 20 { 10.0 } else { 1.0 }
    };
    let net = Program::new(BEST, true).run(1, 1000, loaded).tuner.outcome().net.unwrap();
    assert!(net.gained > 5000.0 && net.uncertainty > 0.9 * net.gained, "{net:?}");
}
