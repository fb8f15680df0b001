//! `weftline x10 instrument` as a command, which needs no X10.

use std::fs;

use crate::path;
use crate::support::{Sandbox, succeed, text};

const SOURCE: &str =
    "package a.b;\nclass A {\n  def f() { finish async g(); }\n  def g() { atomic {} }\n}\n";

fn fails(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let output = sandbox.weftline(&["x10", "instrument"]).args(arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", text(&output.stderr));
    text(&output.stderr)
}

#[test]
fn a_file_goes_by_its_package_and_may_be_written_again() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("A.x10"), SOURCE).unwrap();
    for source in ["A.x10", "A.x10"] {
        let said =
            succeed(&mut sandbox.weftline(&["x10", "instrument", "-o", "out", source])).stderr;
        assert!(text(&said).contains("1 sources with 3 probes"), "{}", text(&said));
    }
    assert_eq!(fs::read_to_string(sandbox.path("out/a/b/A.x10")).unwrap().lines().count(), 5);
    assert!(sandbox.path("out/weftline/Probe.x10").exists());
    assert!(fails(&sandbox, &["-o", "again", "out/a/b/A.x10"]).contains("has probes already"));
    fs::write(sandbox.path("B.x10"), "class B {}").unwrap();
    fs::write(sandbox.path("out/B.x10"), "class Mine {}").unwrap();
    assert!(fails(&sandbox, &["-o", "out", "A.x10", "B.x10"]).contains("B.x10 is in the way"));
}

#[test]
fn no_input_is_overwritten_under_any_name() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("src/a/b")).unwrap();
    fs::write(sandbox.path("src/a/b/A.x10"), SOURCE).unwrap();
    std::os::unix::fs::symlink("src", sandbox.path("link")).unwrap();
    for arguments in [["-o", "src", "src"], ["-o", "link", "src/a/b/A.x10"]] {
        assert!(fails(&sandbox, &arguments).contains("is an input"));
    }
    fs::write(sandbox.path("A.x10"), SOURCE).unwrap();
    assert!(fails(&sandbox, &["-o", "src", "A.x10"]).contains("is in the way"));
    assert!(fails(&sandbox, &["-o", "out", "A.x10", "src"]).contains("would both be written"));
    assert_eq!(fs::read_to_string(sandbox.path("src/a/b/A.x10")).unwrap(), SOURCE);
    assert!(!sandbox.path("src/weftline").exists() && !sandbox.path("out").exists());
}

#[test]
fn a_syntax_error_names_its_place_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("A.x10"), SOURCE).unwrap();
    fs::write(sandbox.path("B.x10"), "class B {\r\n  val é = \x1b;\r\n}").unwrap();
    let said = fails(&sandbox, &["-o", "out", "A.x10", "B.x10"]);
    assert!(
        said.contains("B.x10:2:11: X10 has no such character") && !said.contains('\x1b'),
        "{said}"
    );
    assert!(!sandbox.path("out").exists());
    fails(&sandbox, &["--keep-going", "-o", "out", "A.x10", "B.x10"]);
    assert!(sandbox.path("out/a/b/A.x10").exists() && !sandbox.path("out/B.x10").exists());
}

#[test]
fn probes_go_only_where_rules_can_match_or_on_the_way_there() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("s"), "record at and line(..51)\nrecord class(Cold)").unwrap();
    let heat = path("../../examples/x10/Heat.x10");
    let said =
        succeed(&mut sandbox.weftline(&["x10", "instrument", "--scope", "s", "-o", "out", &heat]));
    assert!(text(&said.stderr).contains("line 2 matches nothing: record class(Cold)"));
    let [before, after] =
        [heat.into(), sandbox.path("out/Heat.x10")].map(|it| fs::read_to_string(it).unwrap());
    let changed = before.lines().zip(after.lines()).filter(|(before, after)| before != after);
    let changed = Vec::from_iter(changed.map(|it| it.0.split_whitespace().next().unwrap()));
    // The `at`, and the beginnings and ends of the statement and the `main` around it.
    assert_eq!(changed, ["finish", "else", "}", "public", "}"]);
}
