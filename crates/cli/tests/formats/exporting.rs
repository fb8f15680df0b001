//! `export`: where it writes, and what it never touches.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Sandbox, WEFTLINE, region, succeed, text};
use crate::{TRACE, fails, sandbox};

/// Those that Weftline reads too.
const READABLE: [&str; 5] = ["otf2", "chrome", "perfetto", "pprof", "tau"];

fn export(sandbox: &Sandbox, from: &str, format: &str, to: &str) -> String {
    text(&succeed(&mut sandbox.weftline(&["export", from, "--to", format, "-o", to])).stderr)
}

#[test]
fn every_format_keeps_the_profile_and_may_be_written_twice() {
    let sandbox = sandbox();
    for format in READABLE {
        for _ in 0..2 {
            export(&sandbox, "input", format, format);
            let summary = sandbox.summary(&[format]);
            for (name, inclusive, exclusive) in [("=1+1", 10, 7), ("inner", 3, 3), ("wait", 8, 8)] {
                let times =
                    ["inclusive_ns", "exclusive_ns"].map(|key| &region(&summary, name)[key]);
                assert_eq!(times, [inclusive * 1000, exclusive * 1000], "{name} in {format}");
            }
        }
        fails(&sandbox, &["export", format, "--to", format, "-o", format], 1, "is being read");
    }
    assert_eq!(sandbox.files().len(), 1 + READABLE.len());
}

#[test]
fn a_part_goes_to_standard_output_or_into_a_gzipped_file() {
    let sandbox = sandbox();
    let part = ["export", "input", "--to", "chrome", "--start", "3us", "--processes", "0"];
    let printed = succeed(&mut sandbox.weftline(&part)).stdout;
    succeed(sandbox.weftline(&part).args(["-o", "part.json.gz"]));
    assert_eq!(succeed(sandbox.command("zcat").arg("part.json.gz")).stdout, printed);
    let summary = sandbox.summary(&["part.json.gz"]);
    assert_eq!([&summary["processes"], &region(&summary, "inner")["inclusive_ns"]], [1, 2000]);
}

#[test]
fn a_process_that_is_left_out_does_not_come_back() {
    let sandbox = sandbox();
    for format in ["chrome", "perfetto", "otf2"] {
        for chosen in ["0", "1"] {
            let part = ["export", "input", "--to", format, "--processes", chosen, "-o", format];
            succeed(&mut sandbox.weftline(&part));
            let all = sandbox.summary(&[format]);
            let counts = [&all["processes"], &all["threads"], &all["messages"]["unmatched"]];
            assert_eq!(counts, [1, 1, 1], "process {chosen} in {format}");
            assert_eq!(all["complete"], true);
        }
    }
}

#[test]
fn tables_go_to_a_file_or_a_folder() {
    let sandbox = sandbox();
    assert!(export(&sandbox, "input", "csv", "spans.csv").contains("wrote the table spans"));
    let spans = fs::read_to_string(sandbox.path("spans.csv")).unwrap();
    assert!(spans.lines().count() == 4 && spans.contains("'=1+1"));
    export(&sandbox, "input", "csv", "all/");
    export(&sandbox, "input", "parquet", "all");
    assert_eq!(fs::read_to_string(sandbox.path("all/spans.csv")).unwrap(), spans);
    for table in ["spans", "tasks", "links", "counters"] {
        let one = succeed(
            &mut sandbox.weftline(&["export", "input", "--to", "parquet", "--table", table]),
        );
        assert!(one.stdout.starts_with(b"PAR1"));
        assert_eq!(fs::read(sandbox.path(&format!("all/{table}.parquet"))).unwrap(), one.stdout);
    }
}

#[test]
fn no_trace_is_overwritten() {
    let sandbox = sandbox();
    symlink("input", sandbox.path("link")).unwrap();
    fs::hard_link(sandbox.path("input"), sandbox.path("twin")).unwrap();
    for format in READABLE.into_iter().chain(["csv", "parquet", "dot"]) {
        for name in ["input", "./link", "twin"] {
            fails(&sandbox, &["export", "input", "--to", format, "-o", name], 1, "is being read");
        }
    }
    assert_eq!(fs::read_to_string(sandbox.path("input")).unwrap(), TRACE);
    succeed(&mut sandbox.weftline(&["import", "input", "-o", "t.weft"]));
    fails(&sandbox, &["export", "input", "--to", "chrome", "-o", "t.weft"], 1, "is a trace");
    fs::write(sandbox.path("profile.0.0.0"), "1 templated_functions\n").unwrap();
    fails(
        &sandbox,
        &["export", "input", "--to", "tau", "-o", "."],
        1,
        "another tool's measurement",
    );
    export(&sandbox, "input", "otf2", "archive");
    for (format, name) in
        [("otf2", "archive"), ("csv", "archive/traces.def"), ("pprof", "archive/traces/0.evt")]
    {
        fails(
            &sandbox,
            &["export", "archive/traces.otf2", "--to", format, "-o", name],
            1,
            "is being read",
        );
    }
    fails(&sandbox, &["import", "archive", "-o", "archive/traces.def"], 1, "is being read");
    fails(&sandbox, &["export", "input", "--to", "chrome", "-o", "."], 1, "is a folder");
    fails(&sandbox, &["export", "input", "--to", "tau"], 2, "name one with -o");
    fails(&sandbox, &["export", "input", "--to", "dot", "--table", "spans"], 2, "--table is for");
}

#[test]
fn an_export_that_fails_leaves_what_was_there() {
    let sandbox = sandbox();
    succeed(&mut sandbox.weftline(&["import", "input", "-o", "t.weft"]));
    fs::write(sandbox.path("old"), "earlier").unwrap();
    for (format, name) in
        [("chrome", "old"), ("csv", "old"), ("otf2", "new"), ("tau", "new"), ("parquet", "new")]
    {
        // No file may pass 100 bytes, as on a full disk.
        let script =
            format!("trap '' XFSZ; prlimit --fsize=100 $0 export t.weft --to {format} -o {name}");
        let output = sandbox.command("bash").args(["-c", &script, WEFTLINE]).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(
            text(&output.stderr).contains(&format!("cannot write {name}: File too large")),
            "{output:?}"
        );
    }
    assert_eq!(sandbox.files(), ["input", "old", "t.weft"]);
    assert_eq!(fs::read_to_string(sandbox.path("old")).unwrap(), "earlier");
}
