//! What `blame` prints, and what it refuses.

use crate::support::{line_of, list, number, succeed, text};
use crate::{Lab, assert_shares, inclusive, source};

fn sampled(case: &str) -> Option<Lab> {
    let lab = Lab::with(&["clang"])?;
    lab.cc(&["clang", "-O2", &source("serial.c"), "-o", "app", "-lm"]);
    succeed(&mut lab.run(&["./app", case]));
    Some(lab)
}

/// The words of each line.
fn printed(lab: &Lab, flags: &[&str]) -> Vec<Vec<String>> {
    let output = text(&succeed(lab.weftline(&["blame"]).args(flags)).stdout);
    output.lines().map(|line| line.split_whitespace().map(Into::into).collect()).collect()
}

/// The percentage at a place in the line that has a word.
#[track_caller]
fn assert_figure(lines: &[Vec<String>], word: &str, place: usize, expected: f64) {
    let line = lines
        .iter()
        .find(|it| it.len() > 2 && it[0].ends_with('%') && it.iter().any(|it| it == word))
        .unwrap();
    assert!(
        (line[place].trim_end_matches('%').parse::<f64>().unwrap() - expected).abs() <= 3.0,
        "{line:?}"
    );
}

#[test]
fn variables_and_code_lead_to_one_another() {
    let Some(lab) = sampled("records") else { return };
    assert_figure(&printed(&lab, &[]), "parts[].zones[].value", 0, 60.0);
    let code = printed(&lab, &["--code"]);
    assert_figure(&code, "update_part", 2, 60.0);
    assert_figure(&code, "update_part", 1, 100.0);

    let set = printed(&lab, &["--variable", "records:parts[].residue"]);
    assert_figure(&set, &line_of("blame/serial.c", "part->residue = slow").to_string(), 0, 20.0);
    assert_figure(&set, "update_part", 2, 20.0);
    assert!(
        set.iter().flatten().any(|word| word == "*made"),
        "lines with no samples are there too"
    );
    let function = printed(&lab, &["--function", "update_part"]);
    assert_figure(&function, "parts[].zones[].value", 0, 40.0);
    assert!(function.iter().flatten().all(|word| word != "spares"));
}

#[test]
fn a_range_of_time_has_only_its_own_samples() {
    let Some(lab) = sampled("globals") else { return };
    let samples = lab.0.dump(&["t.weft"]).into_iter().filter(|it| it["type"] == "sample");
    let later =
        samples.filter(|it| list(&it["stack"]).iter().any(|it| it["function"] == "tabulate"));
    let turn = format!("{}ns", later.map(|it| number(&it["time_ns"])).min().unwrap());
    assert_shares(&lab.blame(&["--start", &turn]), 1, &[("global total", 0), ("global table", 1)]);
    assert_shares(&lab.blame(&["--end", &turn]), 1, &[("global total", 1)]);
}

#[test]
fn samples_survive_pprof_as_a_code_profile() {
    let Some(lab) = sampled("globals") else { return };
    assert!(inclusive(&lab.blame(&[]), "add_up") > 200);
    succeed(&mut lab.weftline(&["export", "t.weft", "--to", "pprof", "-o", "t.pb.gz"]));
    let output = succeed(&mut lab.weftline(&["blame", "t.pb.gz"]));
    let lines: Vec<_> = text(&output.stdout)
        .lines()
        .map(|line| line.split_whitespace().map(Into::into).collect())
        .collect();
    assert_figure(&lines, "add_up", 2, 75.0);
    assert!(text(&output.stderr).contains("Variables need a trace from `weftline run`"));
}

#[test]
fn wrong_questions_are_told_the_way_out() {
    let Some(lab) = sampled("five") else { return };
    succeed(&mut lab.weftline(&["run", "-o", "plain.weft", "--", "true"]));
    for (arguments, status, words) in [
        (&["blame", "t.weft", "--variable", "z"][..], 1, "no variable is named \"z\""),
        (&["blame", "t.weft", "--function", "z"], 1, "`weftline blame --code` lists them"),
        (&["blame", "plain.weft"], 1, "`weftline run --sample` takes them"),
        (&["run", "--sample", "--profile", "true"], 2, "cannot be used with"),
    ] {
        let output = lab.weftline(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert!(text(&output.stderr).contains(words), "{}", text(&output.stderr));
    }
}
