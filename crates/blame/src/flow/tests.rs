//! IR that is damaged, or written as no compiler writes it yet.

#[path = "../../../cli/tests/support/skip.rs"]
mod skip;

use std::io::Write;
use std::process::{Command, Stdio};

use super::analyse;
use crate::sets::Sets;

const SOURCE: &str = "
struct P { int n; double v[4]; struct P *next; void (*run)(struct P *); } all[3];
struct Pair { double *a, *b; };
struct Pair both(double *a) { return (struct Pair){a, a + 1}; }
double sum(struct P *p) { return p ? p->v[1] + sum(p->next) : 0; }
int main(int c, char **v) {
    double s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < c; i++) { s += sum(all); all[1].v[2] = *both(&s).b; }
#pragma omp task shared(s)
    switch (c) { case 1: s = 2; break; case 2: all->run(all); }
    return s > 0 && v;
}";

fn ir() -> Option<String> {
    let mut clang = Command::new("clang");
    clang.args(["-g", "-fopenmp", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]);
    let Ok(mut clang) = clang.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() else {
        skip::skip("clang is not installed");
        return None;
    };
    clang.stdin.take().unwrap().write_all(SOURCE.as_bytes()).unwrap();
    Some(String::from_utf8(clang.wait_with_output().unwrap().stdout).unwrap())
}

/// Each row's path and lines.
fn rows(text: String) -> Vec<(String, Vec<u32>)> {
    let program = analyse(&[(0, text)]);
    let mut sets = Sets::new(&program);
    let row = |row| (program.path(row), sets.of(&program, row).iter().map(|it| it.1).collect());
    (0..program.rows.len() as u32).map(row).collect()
}

#[test]
fn unknown_instructions_flags_and_line_ends_change_no_set() {
    let Some(text) = ir() else { return };
    let expected = rows(text.clone());
    assert!(
        expected
            .iter()
            .any(|(path, lines)| path == "all[].v" && lines.contains(&4) && lines.contains(&9))
    );
    for (old, new) in [
        ("fadd", "fplus quickly"),
        ("inbounds", "inbounds nuw"),
        ("\n", "\r\n"),
        ("noundef", "odd(1, 2)"),
    ] {
        assert_eq!(rows(text.replace(old, new)), expected, "{new:?}");
    }
}

#[test]
fn damage_loses_rows_and_nothing_more() {
    let Some(text) = ir() else { return };
    let words: Vec<_> = text.split_inclusive([' ', '\n', '(', ',']).collect();
    let (mut state, mut with_rows) = (1u64, 0);
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for _ in 0..1500 {
        let mut words = words.clone();
        for _ in 0..1 + below(60) {
            let (at, odd) = (
                below(words.len()),
                ["", "\n", "\"", "( ", ") ", "[ ", "-9223372036854775808 ", "4294967295,", "é"],
            );
            words[at] =
                if below(2) == 0 { words[below(words.len())] } else { odd[below(odd.len())] };
        }
        with_rows += usize::from(!rows(words.concat()).is_empty());
    }
    assert!(with_rows > 1000, "{with_rows}");
}
