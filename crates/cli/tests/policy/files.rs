//! The file of `run --policy`.

use std::fs;

use crate::support::{Sandbox, succeed, text};

const RUN: [&str; 7] = ["run", "-o", "t.weft", "--policy", "p.toml", "touch", "ran"];

#[test]
fn a_bad_policy_is_refused_before_the_program_starts() {
    let long = [b'#'; 70_000];
    let cases: [(&[u8], &str, &str); 13] = [
        (b"", "p.toml:1:1: this policy tunes nothing", "under [openmp]"),
        (b"[openmp]\ntune = []", "p.toml:1:2: this policy tunes nothing", "tune = ["),
        (
            b"[openmp]\ntune = [\"threads\", \"chnuk\"]",
            "p.toml:2:20: there is no knob `chnuk`",
            "`chunk`?",
        ),
        (b"[opemp]", "p.toml:1:2: there is no table `opemp`", "`openmp`?"),
        (b"tune = []", "p.toml:1:1: `tune` is in no table", "put [openmp]"),
        (b"openmp = 1", "p.toml:1:10: this must be a table", "under [openmp]"),
        (b"[openmp]\r\n  tunes = 1", "p.toml:2:3: there is no key `tunes`", "`tune`?"),
        (b"[openmp]\ntune = \"threads\"", "p.toml:2:8: this must be a list", "tune = ["),
        (b"[openmp]\nstrategy = \"x\"", "p.toml:2:12: there is no strategy `x`", "nelder-mead"),
        (
            b"[openmp]\nmax_chunk = -1",
            "p.toml:2:13: this must be a whole number from 1",
            "leave the key out",
        ),
        (b"[openmp]\ntune = [\"threads\"", "p.toml:2:18: ", "TOML"),
        (b"[openmp]\n# \xff", "p.toml:2:3: this is not UTF-8", "save the policy"),
        (&long, "longer than 64 KiB", "the right file"),
    ];
    for (policy, place, help) in cases {
        let sandbox = Sandbox::new();
        fs::write(sandbox.path("p.toml"), policy).unwrap();
        let output = sandbox.weftline(&RUN).output().unwrap();
        let said = text(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(said.contains(place) && said.contains(help), "{place}: {said}");
        assert_eq!((output.status.code(), sandbox.files()), (Some(1), vec!["p.toml".into()]));
    }
}

#[test]
fn a_policy_may_be_saved_by_any_editor() {
    let sandbox = Sandbox::new();
    fs::write(
        sandbox.path("p.toml"),
        "\u{feff}# é\r\nopenmp.tune = ['threads']\r\nopenmp.seed = 0x1_0",
    )
    .unwrap();
    succeed(&mut sandbox.weftline(&RUN));
    assert!(sandbox.path("ran").exists());
}
