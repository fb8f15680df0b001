//! Iterations, efficiencies and scaling.

use weftline_analysis::{Filter, Scaling, ScalingInput};

use crate::explain;
use crate::findings::ranks;
use crate::text::{MS, trace};

/// Twelve iterations of two ranks. The first has `more` than the second's 30 ms.
pub fn iterations(more: fn(u64) -> u64) -> String {
    let (mut texts, mut now) = (["rank 0\n".to_owned(), "rank 1\n".to_owned()], 0);
    for iteration in 0..12 {
        let end = now + 31 + more(iteration);
        for (text, done) in texts.iter_mut().zip([end - 1, now + 30]) {
            *text += &format!("{now}..{done} step\n{done}..{end} MPI_Barrier | all\n");
        }
        now = end;
    }
    texts.concat()
}

#[test]
fn a_problem_that_begins_and_grows() {
    let explanation = explain(&iterations(|it| 10 * it.saturating_sub(3)));
    let lengths = Vec::from_iter(explanation.iterations.lengths_ns.iter().map(|it| it / MS));
    assert_eq!(lengths, [31, 31, 31, 31, 41, 51, 61, 71, 81, 91, 101, 111]);
    let finding = &explanation.findings[0];
    assert_eq!((finding.first_iteration, finding.gain_ns / MS), (Some(4), 180));
    assert!(
        finding.message.ends_with("after 4 of 12 iterations, at 124 ms, and grows from then on.")
    );
}

#[test]
fn a_steady_problem_has_no_trend() {
    let finding = explain(&iterations(|_| 20)).findings.remove(0);
    assert_eq!((finding.first_iteration, finding.patterns), (None, vec!["load-imbalance"]));
}

#[test]
fn one_slow_iteration_straggles() {
    let finding = explain(&iterations(|it| if it == 5 { 200 } else { 0 })).findings.remove(0);
    assert_eq!(
        (finding.cause, finding.gain_ns / MS, finding.patterns),
        ("straggler", 100, vec!["odd-iteration"])
    );
}

#[test]
fn it_straggles_however_much_longer_it_is() {
    let finding = explain(&iterations(|it| if it == 5 { 2000 } else { 0 })).findings.remove(0);
    assert_eq!((finding.cause, finding.gain_ns / MS), ("straggler", 1000));
}

#[test]
fn phases_of_all_lengths_are_no_loop() {
    let calls = [1, 3, 5, 7, 9, 11, 900].map(|at| format!("{at}..{} MPI_Barrier | all\n", at + 1));
    assert_eq!(explain(&format!("rank 0\n 0..1 start\n{}", calls.concat())).iterations.count, 0);
}

#[test]
fn efficiencies_follow_pops_definitions() {
    let text = "
        rank 0
          0..60 work
          60..70 MPI_Send | to 1
          70..100 MPI_Barrier | all
        rank 1
          0..70 MPI_Recv | from 0
          70..90 work
          90..100 MPI_Barrier | all";
    let it = explain(text).efficiency.unwrap();
    let figures = [it.parallel, it.load_balance, it.communication, it.serialisation, it.transfer];
    assert_eq!(figures.map(|it| (it * 1000.0).round()), [400.0, 667.0, 600.0, 750.0, 800.0]);
}

#[test]
fn scaling_compares_with_the_smallest_run() {
    let scaling = |loads: [&[u64]; 2], weak| {
        let input =
            |loads| ScalingInput::of(String::new(), &trace(&ranks(loads)), &Filter::default());
        Scaling::of(Vec::from(loads.map(|it| input(it).unwrap().unwrap())), weak)
    };
    let figures = |all: &Scaling| {
        let run = &all.runs[1];
        [run.speedup, run.efficiency.computation, run.efficiency.global]
            .map(|it| (it * 1000.0).round())
    };
    let strong = scaling([&[79, 41], &[99]], false);
    assert_eq!(figures(&strong), [1250.0, 825.0, 619.0]);
    let grown =
        [&strong.functions[0], &strong.waits[0]].map(|it| (it.name.as_str(), it.ns[1] / MS));
    assert_eq!(grown, [("solve", 120), ("wait-at-barrier", 38)]);
    assert_eq!(figures(&scaling([&[99], &[124, 124]], true)), [1600.0, 798.0, 792.0]);
}
