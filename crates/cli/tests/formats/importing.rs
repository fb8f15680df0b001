//! Opening another tool's file, and `import`.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::json;

use crate::support::{WEFTLINE, signal, succeed, text, wait_until};
use crate::{TRACE, fails, sandbox};

#[test]
fn a_file_reads_the_same_as_it_is_gzipped_piped_or_imported() {
    let sandbox = sandbox();
    let direct = sandbox.open("input");
    assert_eq!((direct.calls("=1+1"), &direct.summary["messages"]["bytes"]), (1, &json!(64)));
    assert_eq!(direct.summary["source"]["skipped"], json!({"end with no begin": 1}));
    assert_eq!(direct.all("run")[0]["source"]["records"]["X"], 3);

    let said = text(&succeed(&mut sandbox.weftline(&["import", "input"])).stderr);
    assert!(said.contains("Skipped: end with no begin (1).") && said.contains("wrote input.weft"));
    succeed(&mut sandbox.weftline(&["import", "input.weft", "-o", "copy"]));
    succeed(sandbox.command("gzip").args(["-k", "input", "copy"]));
    for name in ["input.weft", "input.gz", "copy", "copy.gz"] {
        let other = sandbox.open(name);
        assert_eq!((&other.summary, &other.lines), (&direct.summary, &direct.lines), "{name}");
    }
    let piped =
        succeed(sandbox.command("bash").args(["-c", "$0 summary <(cat input.gz)", WEFTLINE]));
    assert!(text(&piped.stdout).contains("\nSkipped: end with no begin (1).\n"));
    assert_eq!(sandbox.files(), ["copy", "copy.gz", "input", "input.gz", "input.weft"]);
}

#[test]
fn a_cut_file_opens_and_says_where_it_ends() {
    let sandbox = sandbox();
    succeed(&mut sandbox.weftline(&["import", "input", "-o", "t.weft"]));
    for (name, length) in [("input", TRACE.find("wait").unwrap()), ("t.weft", 0)] {
        let bytes = fs::read(sandbox.path(name)).unwrap();
        fs::write(
            sandbox.path("cut"),
            &bytes[..if length > 0 { length } else { bytes.len() - 99 }],
        )
        .unwrap();
        let cut = sandbox.open("cut");
        assert_eq!((&cut.summary["complete"], cut.calls("inner")), (&json!(false), 1));
        assert!(cut.summary["warnings"][0].as_str().unwrap().starts_with("cut is cut short a"));
    }
}

#[test]
fn what_cannot_be_done_is_refused_and_nothing_is_lost() {
    let sandbox = sandbox();
    fs::write(sandbox.path("notes"), "hello\n").unwrap();
    fs::create_dir(sandbox.path("folder")).unwrap();
    fs::hard_link(sandbox.path("input"), sandbox.path("twin")).unwrap();
    for command in ["summary", "dump", "view", "import"] {
        fails(&sandbox, &[command, "notes"], 1, "OTF2, Chrome trace JSON, Perfetto, CLOG, CLOG2");
        fails(&sandbox, &[command, "folder"], 1, "a folder with no other tool's trace or profile");
        fails(&sandbox, &[command, "missing"], 1, "missing: No such file");
    }
    fails(&sandbox, &["import", "input", "-o", "twin"], 1, "give -o another name");
    fails(&sandbox, &["import", "notes", "-o", "twin"], 1, "not a Weftline trace");
    fails(&sandbox, &["import", "input", "-o", "no/t.weft"], 1, "cannot write the trace in no");
    let no_folder = sandbox.weftline(&["summary", "input"]).env("TMPDIR", "no").output().unwrap();
    assert!(text(&no_folder.stderr).contains("set TMPDIR"));
    assert_eq!(sandbox.files(), ["folder", "input", "notes", "twin"]);
    assert_eq!(fs::read_to_string(sandbox.path("twin")).unwrap(), TRACE);
}

#[test]
fn a_slow_import_shows_a_bar_on_a_terminal() {
    let sandbox = sandbox();
    // The input is held back until the bar has been seen.
    let input = "until grep -q 'weftline: r[e]ading' screen; do sleep 0.1; done; cat input";
    let command = format!("{WEFTLINE} import <({input}) -o t.weft");
    let mut script = sandbox.command("timeout");
    script.args(["60", "script", "-qefc", &format!("stty cols 80; {command}"), "screen"]);
    succeed(script.env("SHELL", "/bin/bash").env("TERM", "xterm").stdin(Stdio::null()));
    let screen = text(&fs::read(sandbox.path("screen")).unwrap());
    assert!(screen.contains("weftline: reading") && screen.contains("wrote t.weft"), "{screen}");
}

#[test]
fn an_interrupted_import_leaves_nothing() {
    let sandbox = sandbox();
    let mut import = sandbox
        .weftline(&["import", "/dev/stdin", "-o", "t.weft"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = import.stdin.take().unwrap();
    pipe.write_all(format!("[{}", r#"{"ph":"i","ts":0},"#.repeat(20_000)).as_bytes()).unwrap();
    wait_until(|| sandbox.files().len() == 2);
    signal(import.id().into(), libc::SIGTERM);
    assert_eq!(import.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(sandbox.files(), ["input"]);
}
