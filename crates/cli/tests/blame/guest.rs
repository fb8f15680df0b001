//! The sampler as a guest, with perf events and where they are forbidden.

use serde_json::{Value, json};

use crate::support::{number, skip, succeed, text};
use crate::{Lab, assert_shares, inclusive, source};

fn lab() -> Option<Lab> {
    let lab = Lab::with(&["clang"])?;
    lab.cc(&[
        "clang",
        "-O2",
        "-Wall",
        "-Werror",
        "-pthread",
        &source("guest.c"),
        "-o",
        "guest",
        "-ldl",
    ]);
    lab.cc(&["clang", "-O2", "-shared", "-fPIC", &source("kernel.c"), "-o", "libkernel.so"]);
    Some(lab)
}

/// Runs a case in both ways, and shows `check` each report and what `run` said.
fn both_ways(case: &str, check: impl Fn(&Value, &str)) {
    lab().inspect(|lab| in_both_ways(lab, &["./guest", case], check));
}

/// The same for a case of `room.c`.
fn with_room(case: &str, check: impl Fn(&Value, &str)) {
    let Some(lab) = lab() else { return };
    let flags = ["-O1", "-g", "-Wall", "-Werror", "-pthread", "-Wl,-z,now", "-o", "room"];
    succeed(lab.0.command("clang").args(flags).arg(source("room.c")));
    let limit = ["prlimit", "--memlock=8388608", "./room", case];
    // With this capability, root would have no limit.
    let as_user = ["setpriv", "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock"];
    // SAFETY: the call takes nothing and cannot fail.
    let before = if unsafe { libc::geteuid() } == 0 { &as_user[..] } else { &[] };
    in_both_ways(&lab, &[before, &limit].concat(), check);
}

fn in_both_ways(lab: &Lab, command: &[&str], check: impl Fn(&Value, &str)) {
    assert_eq!(text(&succeed(lab.0.command(command[0]).args(&command[1..])).stdout), "done\n");
    for is_forbidden in [false, true] {
        let mut run = lab.run(command);
        if is_forbidden {
            let inner = run;
            run = lab.0.command("./guest");
            run.arg("forbid").arg(inner.get_program()).args(inner.get_args());
        }
        let (output, report) = (succeed(&mut run), lab.blame(&[]));
        assert_eq!(text(&output.stdout), "done\n");
        if report["clocks"] == json!(["timer"]) && !is_forbidden {
            skip("perf events are forbidden here, so only the timer is tested");
        }
        assert!(!is_forbidden || report["clocks"] == json!(["timer"]));
        check(&report, &text(&output.stderr));
    }
}

#[test]
fn no_sleep_or_write_is_cut_short_and_the_rate_is_the_real_one() {
    both_ways("sleeps", |report, said| {
        // It computes for 0.3 s, and its sleeps get no samples.
        let (samples, rate) =
            (number(&report["samples"]) as f64, report["rate_hz"].as_f64().unwrap());
        assert!((270.0..345.0).contains(&samples), "{samples}");
        assert!(rate <= 1.05 * samples / 0.3 && rate > 500.0, "{rate}");
        assert!(said.contains(&format!("samples at {rate:.0} Hz")), "{said}");
    });
}

#[test]
fn a_program_that_wants_the_signal_sees_none_of_ours() {
    both_ways("signals", |report, said| {
        assert!(said.contains("until it installed a handler for SIGURG"), "{said}");
        assert!((80..130).contains(&number(&report["samples"])), "{}", report["samples"]);
    });
}

#[test]
fn a_thread_that_blocks_the_signal_is_reported() {
    both_ways("blocks", |_, said| assert!(said.contains("they block SIGURG"), "{said}"));
}

#[test]
fn a_child_a_fiber_a_late_library_and_a_deep_stack_are_all_unwound() {
    both_ways("places", |report, _| {
        let samples = number(&report["samples"]) as f64;
        for (function, units) in
            [("in_child", 2), ("on_fiber", 2), ("kernel", 4), ("deep", 2), ("main", 8)]
        {
            let share = json!(inclusive(report, function) as f64 / samples);
            crate::assert_near(&share, f64::from(units) / 10.0, function);
        }
        assert_shares(report, 10, &[("kernel first", 1), ("kernel second", 3)]);
    });
}

#[test]
fn samples_in_malloc_among_threads_and_forks_hang_nothing() {
    // 120 threads run for 5 ms each.
    both_ways("churn", |report, _| assert!(inclusive(report, "allocate") > 360));
}

#[test]
fn a_program_under_a_sanitizer_runs_and_is_told_if_it_is_not_sampled() {
    let Some(lab) = Lab::with(&["gcc"]) else { return };
    for sanitizer in ["-fsanitize=address", "-fsanitize=thread"] {
        succeed(lab.0.command("gcc").args([
            sanitizer,
            "-O1",
            "-pthread",
            &source("guest.c"),
            "-o",
            "guest",
        ]));
        if !lab.0.command("./guest").arg("sleeps").output().unwrap().status.success() {
            skip(&format!("{sanitizer} does not work here"));
            continue;
        }
        let output = succeed(&mut lab.run(&["./guest", "sleeps"]));
        assert_eq!(text(&output.stdout), "done\n");
        let is_told = text(&output.stderr).contains("not sampled, since a sanitizer");
        assert!(is_told || inclusive(&lab.blame(&[]), "main") > 100, "{sanitizer}");
    }
}

#[test]
fn nothing_is_put_on_a_small_threads_stack_or_a_coroutines() {
    // Each runs for 0.1 s.
    with_room("small", |report, _| {
        assert!(inclusive(report, "on_thread") > 70 && inclusive(report, "on_coroutine") > 70);
    });
}

#[test]
fn a_programs_alternate_stack_works_as_it_does_bare() {
    // It runs for 0.1 s with each of three.
    with_room("alternate", |report, _| {
        let seconds = inclusive(report, "alternate") as f64 / report["rate_hz"].as_f64().unwrap();
        assert!(seconds > 0.24, "{report}");
    });
}

#[test]
fn an_idle_thread_gets_no_malloc_arena() {
    with_room("idle", |_, said| assert!(!said.contains("warning"), "{said}"));
}

#[test]
fn many_threads_are_all_sampled_with_the_usual_locked_memory() {
    with_room("many", |report, said| {
        // 128 threads run for 20 ms each. The timer takes none while a thread waits for a core.
        let least = if report["clocks"] == json!(["timer"]) { 128 * 10 } else { 128 * 17 };
        assert!(inclusive(report, "crowd") > least && !said.contains("warning"), "{said}");
    });
}

#[test]
fn a_library_that_loads_where_another_was_has_its_own_samples_and_c_keeps_its_names() {
    let Some(lab) = lab() else { return };
    // A C++ demangler takes these for `float` and `int*`.
    for name in ["f", "Pi"] {
        let flags = ["-g", "-O1", "-shared", "-fPIC", &format!("-DNAME={name}"), "-o", name];
        succeed(lab.0.command("clang").args(flags).arg(source("plugin.c")));
    }
    in_both_ways(&lab, &["./guest", "plugins"], |report, _| {
        let [first, second] = ["f", "Pi"].map(|name| inclusive(report, name) as f64);
        crate::assert_near(&json!(first / (first + second)), 0.75, "the first library");
        assert!(first + second > 0.9 * number(&report["samples"]) as f64);
    });
}
