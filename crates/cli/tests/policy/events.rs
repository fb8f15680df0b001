//! When policies run.

use crate::support::Sandbox;
use crate::{WAYS, Way};

fn run(case: &str, way: Way) -> (String, String) {
    let sandbox = Sandbox::new();
    sandbox.build("cc", "policy/events.c", &[]);
    way.run(&sandbox, &sandbox.path("app"), &[case])
}

#[test]
fn each_event_reaches_its_policies_once() {
    // The third counter value is the one that a policy records. The total is 1 + 20 + 10.
    for way in [Way::Traced, Way::Profiled] {
        assert_eq!(run("kinds", way).0, "1 1 3 4 8 8 4 3 1 1 0 2 31", "{way:?}");
    }
    assert_eq!(run("kinds", Way::Bare).0, "1 1 0 0 0 0 0 0 0 0 0 2 30");
}

#[test]
fn a_policy_that_is_removed_while_it_runs_is_released_once_and_last() {
    assert_eq!(run("removal", Way::Bare).0, "600");
}

#[test]
fn a_periodic_policy_keeps_its_period_and_its_thread_ends_with_it() {
    for way in [Way::Bare, Way::Traced] {
        assert_eq!(run("periodic", way).0, "5");
    }
}

#[test]
fn slow_failing_and_unfit_policies_are_reported_once() {
    for way in WAYS {
        let (added, said) = run("faults", way);
        assert_eq!(added, "63", "the dawdler has the last of 64 slots");
        for words in [
            "\"dawdler\" is slow",
            "\"quitter\" failed",
            "\"restless\" was not added: its period is 0",
            "\"deaf\" was not added",
            "\"empty\" was not added",
            "\"many\" was not added: there are 64",
        ] {
            assert_eq!(said.matches(words).count(), 1, "{words} in {said}");
        }
    }
}

#[test]
fn statistics_are_read_since_the_last_look() {
    for way in [Way::Traced, Way::Profiled] {
        assert_eq!(run("statistics", way).0, "2 10.000 1.000, 4 20.000 2.000, 6 30.000 3.000, 12");
    }
}
