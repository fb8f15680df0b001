//! Each phase of a program waits for one piece of memory, and the program's own clock gives its share.

use serde_json::Value;

use crate::support::{list, number, succeed, text};
use crate::{Lab, row, source};

const PHASES: [&str; 5] = ["gather", "scan", "chase", "move", "weigh"];

/// Runs `./app`. The rows are read in the [`PHASES`], and each has its phases' time within 5 points.
#[track_caller]
fn assert_reads(lab: &Lab, rows: [&str; 5]) -> Value {
    let printed = text(&succeed(&mut lab.run(&["./app"])).stdout);
    let lap = |line: &str| line.split_once(' ').map(|it| (it.0.to_owned(), it.1.parse().unwrap()));
    let laps: Vec<(String, f64)> = printed.lines().filter_map(lap).collect();
    let (report, all) = (lab.blame(&[]), laps.iter().map(|it| it.1).sum::<f64>());
    for name in rows {
        let reads_it =
            |phase: &str| PHASES.iter().zip(rows).any(|it| (*it.0, it.1) == (phase, name));
        let expected = laps.iter().filter(|it| reads_it(&it.0)).map(|it| it.1).sum::<f64>() / all;
        let share = row(&report, name)["reads"].as_f64().unwrap();
        println!("{name}: {:+.1} points", 100.0 * (share - expected));
        assert!((share - expected).abs() <= 0.05, "{name} has {share}, and not {expected}");
    }
    report
}

const IN_C: [&str; 5] = [
    "global table",
    "main world.stream",
    "main list[].next",
    "main world.particles[].position",
    "main world.particles[].mass",
];

#[test]
fn gcc_gets_debug_information_and_its_variables_have_no_blame() {
    let Some(lab) = Lab::with(&["gcc"]) else { return };
    lab.cc(&["gcc", "-O2", &source("access.c"), "-o", "app"]);
    let report = assert_reads(&lab, IN_C);
    let table = row(&report, "global table");
    assert!(table["blame"].is_null() && table["touched_by"][0]["function"] == "gather");
    assert!(10 * number(&report["unnamed_access_samples"]) < number(&report["access_samples"]));
    assert!(list(&report["notes"])[0].as_str().unwrap().contains("build it with Clang"));

    let line =
        text(&succeed(&mut lab.weftline(&["blame", "t.weft", "--variable", "table"])).stdout);
    assert!(line.contains("+ table[(x >> 20) % WORDS]") && !line.contains("first->next"), "{line}");
}

#[test]
fn with_ir_a_row_has_both_access_and_blame() {
    let Some(lab) = Lab::with(&["clang++"]) else { return };
    lab.cc(&["clang++", "-O3", "-xc++", &source("access.c"), "-o", "app"]);
    let report = lab.sample(&["./app"]);
    let table = row(&report, "global table");
    assert!(table["blame"].is_number() && table["access"].as_f64() > Some(0.1), "{table}");
    // The sum depends on everything, and its memory costs nothing.
    let seed = row(&report, "global seed");
    assert!(seed["blame"].as_f64() > Some(0.5) && seed["access"].as_f64() < Some(0.02), "{seed}");
    assert_ne!(report["variables"][0]["name"], "seed");
}

#[test]
fn clang_needs_no_wrapper() {
    let Some(lab) = Lab::with(&["clang"]) else { return };
    succeed(lab.0.command("clang").args(["-O3", "-g", &source("access.c"), "-o", "app"]));
    assert_reads(&lab, IN_C);
}

#[test]
fn gfortrans_allocatable_arrays_go_by_their_names() {
    let Some(lab) = Lab::with(&["gfortran"]) else { return };
    succeed(lab.0.command("gfortran").args(["-O2", "-g", &source("access.f90"), "-o", "app"]));
    let [position, mass] = ["access world.particles[].position", "access world.particles[].mass"];
    let report =
        assert_reads(&lab, ["global table", "access world.stream", "chase list", position, mass]);
    assert!(list(&report["notes"])[0].as_str().unwrap().contains("build it with flang"));
}

#[test]
fn the_arrays_of_gfortrans_parallel_loop_are_named() {
    let Some(lab) = Lab::with(&["gfortran"]) else { return };
    let flags = ["-O2", "-g", "-fopenmp", &source("transpose.f90"), "-o", "app"];
    succeed(lab.0.command("gfortran").args(flags));
    let report = lab.sample(&["env", "OMP_NUM_THREADS=2", "./app"]);
    let [from, to] = ["across::flip from", "across::flip to"].map(|it| row(&report, it));
    assert!(from["writes"] == 0.0 && to["reads"] == 0.0);
    let named = from["access"].as_f64().unwrap() + to["access"].as_f64().unwrap();
    assert!(named > 0.7, "{named}");
}

/// This version describes no derived type.
#[test]
fn flangs_records_are_named_as_wholes() {
    let Some(lab) = Lab::with(&["flang-new-19"]) else { return };
    succeed(lab.0.command("flang-new-19").args(["-O2", "-g", &source("access.f90"), "-o", "app"]));
    let world = "_QQmain world";
    assert_reads(&lab, ["global table", world, "chase list", world, world]);
}

#[test]
fn rusts_vectors_go_by_their_names() {
    let Some(lab) = Lab::with(&["rustc"]) else { return };
    let flags = ["--edition=2024", "-O", "-g", &source("access.rs"), "-o", "app"];
    succeed(lab.0.command("rustc").args(flags));
    let [position, mass] = ["main particles[].position", "main particles[].mass"];
    assert_reads(&lab, ["main table", "main world.stream", "main list", position, mass]);
}
