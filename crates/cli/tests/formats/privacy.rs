//! What must not get out: secrets, temporary files, and escapes in names.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::TRACE;
use crate::support::{Sandbox, WEFTLINE, program, succeed, text, wait_until};

/// Recorded by version 0.1.0 from `OMP_API_KEY=hunter2 OMP_NUM_THREADS=3 weftline run [--profile] --
/// env PASSWORD=hunter2 ./app tree 3`, where `app` is `tasks/scenarios.c`.
const OLDER: [&str; 2] = ["secrets.weft", "secrets-profile.weft"];

/// Writes a trace out in every way, and fails if the secret is in any.
fn check_outputs(sandbox: &Sandbox, trace: &str) {
    let script = r#"rm -rf out; mkdir out; cd out; w=$0; t=$1
        $w dump "$t" >dump; $w summary --json "$t" >summary; $w import "$t" -o copy.weft
        $w export "$t" --to tau -o tau; $w export "$t" --to html |
            sed -n 's|.*type="application/gzip">\([^<]*\)<.*|\1|p' | base64 -d | zcat >page
        grep -q OMP_NUM_THREADS page; grep -rq OMP_NUM_THREADS tau; grep -q OMP_NUM copy.weft
        ! grep -r -e hunter2 -e OMP_API_KEY ."#;
    succeed(sandbox.command("sh").args(["-ec", script, WEFTLINE]).arg(sandbox.path(trace)));
}

#[test]
fn no_secret_is_stored_in_the_spool_or_the_trace() {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "api/scenarios.c", &[]);
    let script = |it| format!("TOKEN={it} ./app plain 1; true --password '{it}' --key=2");
    let mut run = sandbox.weftline(&["run", "--no-merge", "sh", "-c", &script("hunter2")]);
    succeed(run.envs([("OMP_API_KEY", "hunter2"), ("OMP_NUM_THREADS", "3")]));
    succeed(&mut sandbox.weftline(&["merge", "-o", "t.weft"]));
    let found = sandbox.command("grep").args(["-r", "hunter2", "."]).output().unwrap();
    assert_eq!((text(&found.stdout), found.status.code()), (String::new(), Some(1)));
    let trace = sandbox.open("t.weft");
    assert_eq!(trace.all("run")[0]["command"], json!(["sh", "-c", script("***")]));
    assert_eq!(trace.all("process")[0]["settings"], json!({"OMP_NUM_THREADS": "3"}));
}

#[test]
fn an_older_trace_is_masked_in_every_output() {
    let sandbox = Sandbox::new();
    for name in OLDER {
        let stored = fs::read(program("../formats/fixtures").join(name)).unwrap();
        assert!(text(&stored).contains("PASSWORD=hunter2") && text(&stored).contains("API_KEY"));
        fs::write(sandbox.path(name), stored).unwrap();
        check_outputs(&sandbox, name);
        assert_eq!(sandbox.summary(&["out/copy.weft"]), sandbox.summary(&[name]));
        assert_eq!(sandbox.dump(&[name])[0]["command"][1], "PASSWORD=***");
    }
}

#[test]
fn another_tools_trace_is_masked_too() {
    let sandbox = Sandbox::new();
    let pairs = [
        ("Command Line", "./app --token hunter2"),
        ("OMP_API_KEY", "hunter2"),
        ("OMP_NUM_THREADS", "3"),
    ];
    let pairs = pairs.map(|(name, value)| {
        format!("<attribute><name>{name}</name><value>{value}</value></attribute>")
    });
    let profile = format!(
        "1 templated_functions_MULTI_TIME\n\
         # Name Calls Subrs Excl Incl ProfileCalls # <metadata>{}</metadata>\n\
         \"main\" 1 0 5 5 0 GROUP=\"TAU_DEFAULT\"\n0 aggregates\n",
        pairs.concat()
    );
    fs::write(sandbox.path("profile.0.0.0"), profile).unwrap();
    check_outputs(&sandbox, "profile.0.0.0");
}

#[test]
fn a_conversion_is_private_while_it_lasts() {
    for command in ["summary", "import"] {
        let sandbox = Sandbox::new();
        let mut reader = sandbox.weftline(&[command, "/dev/stdin"]);
        reader.env("TMPDIR", sandbox.path("")).stdin(Stdio::piped()).stdout(Stdio::null());
        let mut reader = reader.spawn().unwrap();
        let unfinished = TRACE.trim_end_matches(']').to_owned() + &" ".repeat(1 << 21);
        reader.stdin.as_ref().unwrap().write_all(unfinished.as_bytes()).unwrap();
        let find = |tests: &[&str]| {
            text(&succeed(sandbox.command("find").args([".", "-mindepth", "1"]).args(tests)).stdout)
        };
        wait_until(|| !find(&["-type", "f"]).is_empty());
        assert_eq!(find(&["-perm", "/077"]), "");
        assert!(reader.wait().unwrap().success());
    }
}

#[test]
fn no_escape_in_a_name_reaches_a_terminal() {
    let sandbox = Sandbox::new();
    let name = "a\x1b[2J\u{9b}2J\x07\x7fz";
    let named = |ph, label, args| json!({"ph": ph, "name": label, "pid": 1, "ts": 1, "args": args});
    let events = json!([
        {"ph": "X", "name": name, "cat": name, "pid": 1, "ts": 0, "dur": 9, "args": {name: name}},
        named("M", "process_name", json!({"name": name})),
        named("M", "thread_name", json!({"name": name})),
        named("C", name, json!({"value": 1})),
    ]);
    fs::write(sandbox.path("t"), events.to_string()).unwrap();
    for command in [
        "summary t",
        "summary t --json",
        "summary t --csv",
        "summary t --table threads",
        "summary t --table counters",
        "dump t",
        "diff t t --json",
        "export t --to csv",
        "export t --to csv -o /dev/tty",
        "export t --to chrome",
    ] {
        // `script` gives it a terminal.
        let line = format!("'{WEFTLINE}' {command}");
        let mut script = sandbox.command("script");
        let shown =
            text(&succeed(script.args(["-qec", &line, "/dev/null"]).env("TERM", "dumb")).stdout);
        let is_obeyed = |letter: char| letter.is_control() && !"\r\n".contains(letter);
        assert!(shown.contains("[2J") && !shown.contains(is_obeyed), "{command}: {shown:?}");
    }
    let json = succeed(&mut sandbox.weftline(&["summary", "t", "--json"])).stdout;
    assert_eq!(serde_json::from_slice::<Value>(&json).unwrap()["regions"][0]["name"], name);
}
