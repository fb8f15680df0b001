//! The strategies and the controller, on functions whose best values follow from their formulas.

use weftline_policy::search::{
    Aim, Change, Constraint, IntegralController, Knob, Random, Range, Settings, Space, Strategy,
    Tuner,
};

const SEEDS: u64 = 20;

fn knob(name: &str, range: Range, start: f64) -> Knob {
    Knob { name: name.into(), range, start }
}

fn mixed(constraint: Option<Constraint>) -> Space {
    let methods = ["a", "b", "c"].map(Into::into).to_vec();
    let knobs = vec![
        knob("block", Range::PowerOfTwo(1.0, 1000.0), 1.0),
        knob("depth", Range::Integer(-10.0, 20.0, 2.0), -10.0),
        knob("method", Range::Choice(methods), 0.0),
    ];
    Space::new(knobs, constraint).unwrap()
}

/// 1 at a block of 32, a depth of 8 and the third method.
fn bowl(values: &[f64]) -> f64 {
    let [block, depth, method] = values.try_into().unwrap();
    (1.0 + 0.1 * (block.log2() - 5.0).powi(2) + 0.01 * (depth - 8.0).powi(2))
        * [1.5, 2.0, 1.0][method as usize]
}

/// `guarantees.rs` tests what trials may lose.
fn unlimited() -> Settings {
    Settings { share: Some(1e9), ..Settings::default() }
}

fn tuner(space: Space, strategy: Strategy, seed: u64) -> Tuner {
    Tuner::new(space, Settings { strategy, seed, ..unlimited() }, Vec::new()).unwrap()
}

/// Measures with 5% noise, and one time in 25 three times too long.
fn step(tuner: &mut Tuner, random: &mut Random, function: impl Fn(&[f64]) -> f64) -> Change {
    let mut values = tuner.outcome().values;
    let trial_id = tuner.ask(&mut values);
    let delay = if random.below(25) == 0 { 3.0 } else { 1.0 };
    tuner.tell(trial_id, function(&values) * (1.0 + 0.05 * random.normal()) * delay, None)
}

fn settle(tuner: &mut Tuner, seed: u64, function: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let mut random = Random(!seed);
    assert!((0..2000).any(|_| step(tuner, &mut random, &function) == Change::Settled));
    tuner.outcome().values
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

#[test]
fn every_strategy_settles_near_the_best_despite_noise() {
    for (strategy, name) in Strategy::ALL {
        assert_eq!((Strategy::named(name), strategy.name()), (Some(strategy), name));
        let result = |seed| bowl(&settle(&mut tuner(mixed(None), strategy, seed), seed, bowl));
        let usual = median((0..SEEDS).map(result));
        assert!(usual <= 1.05, "{name}: {usual}");
    }
}

#[test]
fn no_strategy_tries_what_the_ranges_or_the_constraint_refuse() {
    for (strategy, name) in Strategy::ALL {
        let result = |seed| {
            let space = mixed(Some(Box::new(|values| values[0] + values[1] <= 24.0)));
            let checked = |values: &[f64]| {
                assert!(values[0] + values[1] <= 24.0, "{name}: {values:?}");
                assert!(
                    (0..10).any(|power| values[0] == f64::from(1 << power)),
                    "{name}: {values:?}"
                );
                assert!((-10.0..=20.0).contains(&values[1]) && values[1] % 2.0 == 0.0);
                bowl(values)
            };
            bowl(&settle(&mut tuner(space, strategy, seed), seed, checked))
        };
        // The best that is allowed is a block of 16, at 1.1.
        let usual = median((0..SEEDS).map(result));
        assert!(usual <= 1.1 * 1.1, "{name}: {usual}");
    }
}

#[test]
fn the_default_takes_a_tenth_of_a_large_space() {
    let outcomes = (0..SEEDS).map(|seed| {
        let knobs = ["x", "y"].map(|name| knob(name, Range::Integer(0.0, 39.0, 1.0), 0.0));
        let mut tuner = tuner(Space::new(knobs.into(), None).unwrap(), Strategy::Auto, seed);
        let valley = |at: &[f64]| {
            1.0 + 0.01 * (at[0] + at[1] - 40.0).powi(2) + 0.002 * (at[0] - 29.0).powi(2)
        };
        let found = valley(&settle(&mut tuner, seed, valley));
        assert!(tuner.outcome().evaluations <= 160, "{}", tuner.outcome().evaluations);
        found
    });
    assert!(median(outcomes) <= 1.05);
}

#[test]
fn objectives_may_be_maximised_negative_zero_or_infinite() {
    type Case = (bool, fn(f64) -> f64);
    let cases: [Case; 5] = [
        (true, |x| 100.0 / (1.0 + (x - 7.0).abs())),
        (true, |x| -(x - 7.0).powi(2)),
        (false, |x| (x - 7.0).powi(2) - 30.0),
        (false, |x| (x - 7.0).abs()),
        (false, |x| if x > 7.0 { f64::INFINITY } else { 10.0 - x }),
    ];
    for (case, (maximise, function)) in cases.into_iter().enumerate() {
        for strategy in [Strategy::Model, Strategy::NelderMead, Strategy::Exhaustive] {
            let space =
                Space::new(vec![knob("x", Range::Integer(0.0, 20.0, 1.0), 0.0)], None).unwrap();
            let settings = Settings { strategy, maximise, ..unlimited() };
            let (mut tuner, mut x) = (Tuner::new(space, settings, Vec::new()).unwrap(), [0.0]);
            while !tuner.is_settled() {
                let trial_id = tuner.ask(&mut x);
                tuner.tell(trial_id, function(x[0]), None);
            }
            let best = tuner.outcome();
            assert_eq!(
                (best.values, best.objective),
                (vec![7.0], Some(function(7.0))),
                "{case} {strategy:?}"
            );
            assert_eq!(tuner.outcome().baseline, Some(function(0.0)));
        }
    }
}

#[test]
fn it_searches_again_when_the_workload_changes_and_only_then() {
    let moved = |values: &[f64]| 2.0 * bowl(&[values[0] * 8.0, values[1], values[2]]);
    let outcomes = (0..SEEDS).map(|seed| {
        let (mut tuner, mut random) = (tuner(mixed(None), Strategy::Auto, seed), Random(seed));
        settle(&mut tuner, seed, bowl);
        assert!((0..3000).all(|_| step(&mut tuner, &mut random, bowl) != Change::Restarted));
        assert!((0..60).any(|_| step(&mut tuner, &mut random, moved) == Change::Restarted));
        let found = moved(&settle(&mut tuner, seed, moved));
        assert_eq!(tuner.outcome().searches, 2);
        found
    });
    assert!(median(outcomes) <= 2.0 * 1.05);
}

#[test]
fn open_trials_get_different_values_and_may_end_late_or_never() {
    let mut tuner = tuner(mixed(None), Strategy::RankOrder, 0);
    let (mut widest, mut late) = (0, None);
    while !tuner.is_settled() {
        let mut trials: Vec<_> =
            (0..7).map(|_| [0.0; 3]).map(|mut it| (tuner.ask(&mut it), it)).collect();
        let is_new = |&at: &usize| trials[..at].iter().all(|other| other.1 != trials[at].1);
        widest = widest.max((0..7).filter(is_new).count());
        late = trials.pop();
        trials
            .iter()
            .rev()
            .for_each(|(trial_id, values)| _ = tuner.tell(*trial_id, bowl(values), None));
    }
    assert!(widest >= 4, "{widest}");
    assert_eq!(tuner.outcome().values, [32.0, 8.0, 2.0]);
    assert!((0..100).all(|_| tuner.tell(late.unwrap().0, 1e9, None) == Change::None));
}

#[test]
fn a_start_outside_the_ranges_is_kept_if_nothing_beats_it() {
    for (strategy, name) in Strategy::ALL {
        let space =
            Space::new(vec![knob("chunk", Range::Integer(1.0, 999.0, 1.0), 0.0)], None).unwrap();
        let function = |values: &[f64]| if values[0] == 0.0 { 1.0 } else { 2.0 + 1.0 / values[0] };
        assert_eq!(settle(&mut tuner(space, strategy, 1), 1, function), [0.0], "{name}");
    }
}

/// The plant's true outputs over the last 200 of 300 steps.
fn control(controller: &mut IntegralController, seed: u64, plant: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut random = Random(seed);
    let outputs = (0..300).map(|_| {
        let output = plant(controller.value());
        controller.tell(output * (1.0 + 0.02 * random.normal()));
        output
    });
    outputs.collect::<Vec<_>>().split_off(100)
}

#[test]
fn a_controller_holds_its_set_point_whatever_the_plant_and_its_load() {
    type Case = (Aim, Range, fn(f64) -> f64);
    let cases: [Case; 4] = [
        (Aim::HoldRising, Range::Real(0.0, 10.0), |x| 20.0 + 8.0 * x),
        (Aim::HoldRising, Range::Real(0.0, 10.0), |x| 1.0 + 30.0 * x * x),
        (Aim::HoldFalling, Range::Real(1.0, 1000.0), |x| 4000.0 / x),
        (Aim::HoldRising, Range::Integer(1.0, 16.0, 1.0), |x| 11.0 * x),
    ];
    for (case, (aim, range, plant)) in cases.into_iter().enumerate() {
        for seed in 0..SEEDS {
            let mut controller = IntegralController::new(knob("x", range.clone(), 1.0), aim, 50.0);
            for load in [1.0, 1.7] {
                let outputs = control(&mut controller, seed, |x| load * plant(x));
                let error =
                    |part: &[f64]| (part.iter().sum::<f64>() / part.len() as f64 - 50.0).abs();
                let window = if matches!(range, Range::Real(..)) { 2 } else { 50 };
                assert!(
                    outputs.chunks(window).all(|part| error(part) < 4.0),
                    "{case} {seed}: {outputs:?}"
                );
            }
        }
    }
}

#[test]
fn a_cap_is_seldom_passed_and_room_beneath_it_is_used() {
    for seed in 0..SEEDS {
        let mut controller = IntegralController::new(
            knob("workers", Range::Integer(1.0, 64.0, 1.0), 64.0),
            Aim::Cap,
            105.0,
        );
        // 30 W at rest leave room for 7 workers of 10 W, and then for 3 of 20 W.
        for (each, fitting) in [(10.0, 100.0), (20.0, 90.0), (10.0, 100.0)] {
            let outputs = control(&mut controller, seed, |workers| 30.0 + each * workers);
            let count =
                |wanted: &dyn Fn(f64) -> bool| outputs.iter().filter(|&&it| wanted(it)).count();
            assert!(
                count(&|it| it > 105.0) <= 10 && count(&|it| it == fitting) >= 140,
                "{seed}: {outputs:?}"
            );
        }
    }
}
