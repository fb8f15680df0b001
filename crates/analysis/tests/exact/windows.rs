//! A run that is cut into windows has the answers that arithmetic gives for the whole.

use weftline_analysis::{Explainer, Explanation, Filter};
use weftline_store::Alone;

use crate::loops::iterations;
use crate::shares;
use crate::text::{MS, trace};

fn explain(text: &str, cuts: &[u64]) -> Explanation {
    let cuts = Vec::from_iter(cuts.iter().map(|it| it * MS));
    Explainer::cut_at(&trace(text), &Filter::default(), &cuts, &Alone).unwrap().unwrap().1
}

fn findings(found: &Explanation) -> Vec<String> {
    let row = |it: &weftline_analysis::Finding| {
        format!("{} in {} gains {}", it.cause, it.culprit.function, it.gain_ns / MS)
    };
    found.findings.iter().map(row).collect()
}

#[test]
fn one_cause_is_one_finding() {
    // Each iteration takes 51 ms, and its wait is from 30 to 50.
    let found = explain(&iterations(|_| 20), &[204 + 10, 408 + 40]);
    assert_eq!(findings(&found), ["imbalance in step gains 120"]);
    assert!(found.findings[0].message.contains("With the other stretches, 240 ms is lost."));
    assert_eq!(shares(&found.waits), "wait-at-barrier 240");
    assert_eq!(
        (found.iterations.count, &found.iterations.lengths_ns[..11]),
        (12, &[51 * MS; 11][..])
    );
    let balance = found.efficiency.unwrap().load_balance;
    assert_eq!((balance * 1000.0).round(), 800.0);
}

#[test]
fn an_edge_may_fall_where_all_are_in_one_call() {
    let text = "
        rank 0
          0..100 solve
          100..120 MPI_Barrier | all
        rank 1
          0..20 solve
          20..120 MPI_Barrier | all";
    assert_eq!(findings(&explain(text, &[110])), ["imbalance in solve gains 40"]);
}

#[test]
fn an_edge_may_fall_in_or_near_an_interruption_of_polling() {
    let text = "
        rank 0
          0..300 solve
          300..301 MPI_Send | to 1
        rank 1
          0..100 MPI_Test
          104..200 MPI_Test
          204..302 MPI_Test | from 0";
    for (edge, waited) in [(99, 300), (102, 296), (105, 300), (150, 300)] {
        assert_eq!(shares(&explain(text, &[edge]).waits), format!("late-sender {waited}"));
    }
}

#[test]
fn a_trend_goes_across_windows() {
    let found = explain(&iterations(|it| 10 * it.saturating_sub(3)), &[200, 420]);
    assert_eq!(findings(&found), ["imbalance in step gains 180"]);
    assert!(
        found.findings[0]
            .message
            .ends_with("after 4 of 12 iterations, at 124 ms, and grows from then on.")
    );
}

#[test]
fn a_gain_counts_against_the_whole_run() {
    // It is 12% of its window, and 3% of the run.
    assert_eq!(
        findings(&explain(&iterations(|it| if it == 11 { 24 } else { 0 }), &[300])),
        [""; 0]
    );
}

#[test]
fn a_wait_may_outlast_windows() {
    let text = "
        rank 0
          0..1000 solve
          1000..1001 MPI_Barrier | all
        rank 1
          0..200 solve
          200..1001 MPI_Barrier | all";
    let [finding] = &explain(text, &[300, 500, 700]).findings[..] else { panic!() };
    assert_eq!((finding.gain_ns / MS, finding.wasted_ns / MS), (400, 800));
}

#[test]
fn a_serial_window_knows_how_many_threads_the_run_has() {
    let text = "
        process 0
          cores 8
          ran 0..1000 1000 0
          0..1 wait | system blocked
          samples 1..600 main/load
          samples 600..1000 main/solve
        thread
          cores 8
          ran 600..1000 400 0
          samples 600..1000 main/solve
        spawn 0@600 1@600";
    assert_eq!(findings(&explain(text, &[200, 400, 800])), ["serial in load gains 299"]);
}
