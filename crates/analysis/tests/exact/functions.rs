//! Which function a finding names, and what a change to a function would gain.

use crate::findings::findings;
use crate::{explain, shares, what_if};

/// Two ranks with these samples, of which the second waits from 40 to 100.
fn unequal(late: &str, waiter: &str) -> String {
    format!(
        "rank 0
           {late}
           100..101 MPI_Allreduce | all at:main#9/sum
           ran 0..101 101 0
         rank 1
           {waiter}
           40..101 MPI_Allreduce | all at:main#9/sum
           samples 40..100 main/sum/MPI_Allreduce@libmpi.so
           ran 0..101 101 0"
    )
}

#[test]
fn the_function_with_the_excess_is_named_and_not_the_hottest() {
    let text = "
        rank 0
          samples 0..70 main/step/even
          samples 70..100 main/step/uneven#12/sin@libm.so.6
          100..101 MPI_Barrier | all
          ran 0..101 101 0
        rank 1
          samples 0..70 main/step/even
          samples 70..76 main/step/uneven#12
          76..101 MPI_Barrier | all
          ran 0..101 101 0";
    assert_eq!(findings(text), ["imbalance in uneven gains 12"]);
    let culprit = &explain(text).findings[0].culprit;
    assert_eq!((culprit.stack.join("/"), culprit.code.line), ("main/step/uneven".into(), 12));
}

#[test]
fn an_excess_in_several_functions_is_their_callers() {
    let late =
        "samples 0..34 main/step/a\n samples 34..67 main/step/b\n samples 67..100 main/step/c";
    let waiter =
        "samples 0..14 main/step/a\n samples 14..27 main/step/b\n samples 27..40 main/step/c";
    assert_eq!(findings(&unequal(late, waiter)), ["imbalance in step gains 30"]);
}

#[test]
fn a_helper_is_not_named_beside_the_function_that_calls_it() {
    let late = "samples 0..40 main/solve/add\n samples 40..70 main/report/add\n samples 70..100 main/report";
    assert_eq!(
        findings(&unequal(late, "samples 0..40 main/solve/add")),
        ["serial in report gains 30"]
    );
}

#[test]
fn a_compilers_copy_goes_by_its_functions_name() {
    let text = unequal("samples 0..100 main/solve._omp_fn.0", "samples 0..40 main/solve._omp_fn.0");
    assert_eq!(findings(&text), ["imbalance in solve gains 30"]);
}

#[test]
fn stripped_code_goes_by_the_nearest_name_or_its_offset() {
    let text =
        |stack| unequal(&format!("samples 0..100 {stack}"), &format!("samples 0..40 {stack}"));
    assert_eq!(
        findings(&text("#16/deflate@libz.so/#32@libz.so")),
        ["imbalance in deflate gains 30"]
    );
    assert_eq!(findings(&text("#16/#32@libz.so")), ["imbalance in libz.so+0x20 gains 30"]);
}

/// Each rank is late once, and both times the other waits in the same wrapper.
const WRAPPER: &str = "
    rank 0
      samples 0..100 main/assemble
      100..101 MPI_Allreduce | all at:main#1/sum
      samples 101..121 main/react
      121..182 MPI_Allreduce | all at:main#2/sum
      ran 0..182 182 0
    rank 1
      samples 0..20 main/assemble
      20..101 MPI_Allreduce | all at:main#1/sum
      samples 101..181 main/react
      181..182 MPI_Allreduce | all at:main#2/sum
      ran 0..182 182 0";

#[test]
fn two_causes_behind_one_wrapper_are_two() {
    assert_eq!(
        findings(WRAPPER),
        ["imbalance in assemble gains 40", "imbalance in react gains 30"]
    );
}

#[test]
fn one_cause_at_two_places_is_one() {
    assert_eq!(findings(&WRAPPER.replace("react", "assemble")), ["imbalance in assemble gains 70"]);
}

#[test]
fn with_no_samples_the_enclosing_function_is_named_and_that_is_said() {
    let lines = WRAPPER.lines().filter(|line| !line.contains("samples"));
    let finding = explain(&Vec::from_iter(lines).join("\n")).findings.remove(1);
    assert_eq!(
        (finding.culprit.function.as_str(), finding.culprit.function_was_seen),
        ("main", false)
    );
    assert!(finding.message.contains("too few samples"), "{}", finding.message);
}

#[test]
fn the_critical_path_and_what_if_know_functions() {
    assert_eq!(shares(&explain(WRAPPER).critical_path.functions), "assemble 100, react 80");
    assert_eq!(what_if(WRAPPER, "assemble", 0.5), 132);
    assert_eq!(what_if(WRAPPER, "react", 2.0), 262);
}

#[test]
fn what_if_scales_a_delay_and_not_the_loop_after_it() {
    let text = "
        rank 0
          0..1 MPI_Comm_dup
          101..102 MPI_Barrier | all
          112..113 MPI_Barrier | all
          123..124 MPI_Barrier | all";
    assert_eq!(what_if(text, "the code between MPI_Comm_dup and MPI_Barrier", 0.0), 24);
}
