//! pprof's profiles, against arithmetic and against `go tool pprof`.

mod build;
mod reading;
#[path = "../support/mod.rs"]
mod support;
mod writing;

use std::collections::BTreeMap;
use std::process::Command;

use weftline_store::Trace;

/// By function, its own and its cumulative value. Functions with neither are left out.
type Rows = BTreeMap<String, (u64, u64)>;

fn rows<const N: usize>(rows: [(&str, u64, u64); N]) -> Rows {
    rows.into_iter().map(|(name, own, all)| (name.to_owned(), (own, all))).collect()
}

fn times(trace: &Trace) -> Rows {
    let regions = support::summary(trace).regions.into_iter().filter(|row| row.inclusive_ns > 0);
    regions.map(|row| (row.name, (row.exclusive_ns, row.inclusive_ns))).collect()
}

/// What `go tool pprof -top` makes of a profile. It must have nothing to complain of.
fn top(profile: &[u8], flags: &[&str]) -> Option<Rows> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), profile).unwrap();
    let mut go = Command::new("go");
    go.args(["tool", "pprof", "-top", "-symbolize=none", "-nodefraction=0", "-unit=ns"]);
    let Ok(output) = go.args(flags).arg(file.path()).output() else {
        support::skip("go is not installed");
        return None;
    };
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !complaint.contains("malformed"), "{complaint}");
    // A name may hold a line break, so a line that does not begin with a number goes on with one.
    let (text, mut rows) = (String::from_utf8(output.stdout).unwrap(), Vec::<(String, _)>::new());
    for line in text.lines().skip_while(|line| !line.contains("flat%")).skip(1) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let number = |at: usize| words.get(at)?.trim_end_matches(char::is_alphabetic).parse().ok();
        if let Some(values) = number(0).zip(number(3)) {
            let name = &line.splitn(4, '%').last().unwrap()[2..];
            let name = name.trim_end_matches(" (inline)").trim_end_matches(" (partial-inline)");
            rows.push((name.to_owned(), values));
        } else {
            rows.last_mut().unwrap().0 += &format!("\n{line}");
        }
    }
    Some(rows.into_iter().filter(|(_, (_, all))| *all > 0).collect())
}
