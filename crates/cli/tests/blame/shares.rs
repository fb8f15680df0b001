//! Programs of one process, from each compiler, unoptimised and optimised.

use serde_json::{Value, json};

use crate::support::{line_of, list, number};
use crate::{Lab, assert_near, assert_shares, row, source};

/// The lines of a row's blame set in `serial.c`.
fn lines(report: &Value, name: &str) -> Vec<u64> {
    let all = list(&row(report, name)["lines"]).iter();
    all.filter(|it| it["file"] == source("serial.c")).map(|it| number(&it["line"])).collect()
}

fn line(text: &str) -> u64 {
    line_of("blame/serial.c", text)
}

fn five_lines(report: &Value) {
    assert_shares(report, 4, &[("five a", 3), ("five b", 1), ("five c", 4)]);
    let first = line("double a = seed;");
    assert_eq!(lines(report, "five a"), Vec::from_iter(first..first + 4));
    assert_eq!(lines(report, "five b"), [first + 1]);
    assert_eq!(lines(report, "five c"), Vec::from_iter(first..first + 5));
    for name in ["five a", "five b", "five c"] {
        assert_near(&row(report, name)["exclusive"], 0.25, name);
    }
}

fn records(report: &Value) {
    let parts = [
        ("records parts", 4),
        ("records parts[].zones[].value", 3),
        ("records parts[].residue", 2),
    ];
    assert_shares(report, 5, &parts);
    assert_shares(
        report,
        5,
        &[("records spares", 2), ("records spares[].zones", 1), ("update_part part", 3)],
    );
    assert_eq!(row(report, "records parts[].zones[].value")["type"], "double");
    let shared = ["*made = calloc", "int at = 0; at < count", "int count = (int)"].map(line);
    let own = ["zones[zone].value = slow", "part->residue = slow"].map(line);
    for (field, holds) in [("zones[].value", [true, false]), ("residue", [false, true])] {
        let set = lines(report, &format!("records parts[].{field}"));
        assert!(shared.iter().all(|it| set.contains(it)), "{field}: {set:?}");
        assert_eq!(own.map(|it| set.contains(&it)), holds);
    }
}

fn c(compiler: &str, level: &str) {
    let Some(lab) = Lab::with(&[compiler]) else { return };
    lab.cc(&[compiler, level, &source("serial.c"), "-o", "app", "-lm"]);
    let case = |name| lab.sample(&["./app", name]);
    five_lines(&case("five"));
    assert_shares(&case("three"), 3, &[("three a", 3), ("three b", 1), ("three c", 2)]);
    let split = [("split x", 1), ("split y", 2), ("split u", 1), ("split v", 2), ("fill inner", 3)];
    assert_shares(&case("split"), 6, &split);

    let chain = case("chain");
    assert_shares(&chain, 5, &[("build sum", 3), ("relay relayed", 3), ("chain result", 4)]);
    assert_shares(&chain, 5, &[("chain input", 1), ("chain early", 1), ("chain late", 0)]);
    let steps = ["sum += slow", "relayed = build", "result = relay", "input = slow"].map(line);
    for (name, held) in [("build sum", 1), ("relay relayed", 2), ("chain result", 4)] {
        assert_eq!(
            steps.map(|it| lines(&chain, name).contains(&it)),
            [0, 1, 2, 3].map(|it| it < held)
        );
    }
    records(&case("records"));
    assert_shares(
        &case("globals"),
        4,
        &[("global total", 3), ("global table", 4), ("globals copy", 3)],
    );
    assert_shares(&case("library"), 4, &[("library to", 1), ("library wave", 3)]);
    let indirect =
        [("indirect p", 1), ("indirect q", 3), ("indirect deep", 1), ("indirect passed", 1)];
    assert_shares(&case("indirect"), 6, &indirect);
    let list = case("list");
    assert_shares(&list, 4, &[("linked head.weight", 3), ("linked head.mark", 1)]);
}

fn cpp(compiler: &str, level: &str) {
    let Some(lab) = Lab::with(&[compiler]) else { return };
    lab.cc(&[compiler, level, "-pthread", &source("classes.cpp"), "-o", "app"]);
    let report = lab.sample(&["./app"]);
    assert_shares(
        &report,
        10,
        &[("main grid", 4), ("main grid.cells[].value", 3), ("main grid.edges", 1)],
    );
    assert_shares(
        &report,
        10,
        &[("main rough", 1), ("main fine", 2), ("main captured", 1), ("main threaded", 2)],
    );
    let cells = row(&report, "Grid::relax this.cells");
    assert_eq!(json!([cells["type"], cells["parameter"]]), json!(["vector<Cell>", true]));
}

pub fn assert_rust_shares(report: &Value) {
    assert_shares(report, 10, &[("main x", 1), ("main y", 2), ("fill inner", 3), ("main sum", 2)]);
    assert_shares(
        report,
        10,
        &[("main parts[].zones[].value", 2), ("main parts[].residue", 1), ("main threaded", 2)],
    );
}

fn rust(_: &str, level: &str) {
    let Some(lab) = Lab::with(&["rustc"]) else { return };
    lab.cc(&["rustc", "--edition=2024", level, "--crate-type", "lib", &source("model.rs")]);
    lab.cc(&[
        "rustc",
        "--edition=2024",
        level,
        "--extern",
        "model=libmodel.rlib",
        &source("shares.rs"),
    ]);
    assert_rust_shares(&lab.sample(&["./shares"]));
}

fn fortran(compiler: &str, level: &str) {
    let Some(lab) = Lab::with(&[compiler]) else { return };
    lab.cc(&[compiler, level, &source("arrays.f90"), "-o", "app"]);
    assert_shares(&lab.sample(&["./app"]), 4, &[("main light", 1), ("main heavy", 3)]);
}

macro_rules! cases {
    ($($name:ident: $check:ident $compiler:literal $level:literal;)*) => {$(
        #[test]
        fn $name() {
            $check($compiler, $level);
        }
    )*};
}

cases! {
    c_from_the_default_clang: c "clang" "-O2";
    c_from_clang_16: c "clang-16" "-O2";
    c_from_clang_19_unoptimised: c "clang-19" "-O0";
    cpp_from_the_default_clang: cpp "clang++" "-O2";
    cpp_from_clang_16_unoptimised: cpp "clang++-16" "-O0";
    cpp_from_clang_19: cpp "clang++-19" "-O2";
    rust_unoptimised: rust "rustc" "-Copt-level=0";
    rust_optimised: rust "rustc" "-O";
    fortran_from_flang_19: fortran "flang-new-19" "-O2";
}
