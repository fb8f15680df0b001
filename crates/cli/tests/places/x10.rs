//! X10 programs, as recorded in the fixtures and, given a compiler, as they run here.
//! `WEFTLINE_UPDATE=1` records the fixtures again.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::support::{
    Recorded, Sandbox, line_of, list, number, on_path, program, skip, succeed, text,
};
use crate::{explain, finding, path, transfer};

/// Each planted flaw, which is also the comment on its line, and its finding.
const FLAWS: [(&str, &str); 6] = [
    ("repeat", "repeated-transfer"),
    ("fetch", "remote-fetch"),
    ("loop", "at-in-loop"),
    ("serial", "serial-places"),
    ("fine", "fine-activities"),
    ("idle", "idle-place"),
];

fn fixture(name: &str) -> String {
    path(&format!("tests/places/fixtures/{name}.weft"))
}

/// The statement on the line that ends with a comment.
fn statement(word: &str, comment: &str) -> String {
    format!("{word} Statements.x10:{}", line(comment))
}

fn line(comment: &str) -> u64 {
    let source = std::fs::read_to_string(program("x10/Statements.x10")).unwrap();
    (1..).zip(source.lines()).find(|it| it.1.ends_with(&format!("// {comment}"))).unwrap().0
}

fn check_moves(run: &Recorded) {
    let moves = list(&run.named("activity", "0-0")[0]["moves"]);
    let of =
        |comment| Vec::from_iter(moves.iter().filter(|it| it["name"] == statement("at", comment)));
    // Elements, and a little for the array's class and length.
    let weighs = |step: &Value, variable: &str, bytes: u64| {
        assert!((bytes..bytes + 100).contains(&number(&step["variables"][variable])), "{step}");
    };
    let inherited = of("inherited")[0];
    weighs(inherited, "this", 5000 * 8);
    weighs(inherited, "small", 1000 * 4);
    assert_eq!(inherited["variables"].as_object().unwrap().len(), 2);
    assert!((44_020..44_500).contains(&number(&inherited["bytes"])), "{inherited}");
    weighs(of("shared")[0], "same", 0);
    weighs(of("result")[1], "(result)", 3000 * 8);
    for comment in ["throws", "divides", "chooses"] {
        let way = of(comment).into_iter().map(|it| json!([it["kind"], it["to"]["process"]]));
        assert_eq!(json!(Vec::from_iter(way)), json!([["visit", 1], ["return", 0]]), "{comment}");
    }
    let nested = of("fetches").into_iter().map(|it| json!([it["kind"], it["to"]["process"]]));
    assert_eq!(
        json!(Vec::from_iter(nested)),
        json!([["visit", 1], ["fetch", 0], ["return", 1], ["return", 0]])
    );
}

fn check_statements(run: &Recorded, jumps: bool) {
    assert_eq!(json!([run.summary["processes"], run.summary["warnings"]]), json!([2, []]));
    check_moves(run);
    let awaited = |comment| {
        let finishes = run.named("sync", &statement("finish", comment));
        let count = |finish: &Value| {
            run.all("task").iter().filter(|it| it["scope"] == finish["scope"]).count()
        };
        Vec::from_iter(finishes.into_iter().map(count))
    };
    assert_eq!([awaited("awaits three"), awaited("dies"), awaited("clocked")], [[3], [1], [2]]);
    assert_eq!(
        [awaited("left"), awaited("returned")].concat(),
        if jumps { vec![1; 3] } else { vec![] }
    );
    let unawaited = run.all("task").into_iter().filter(|it| it["scope"].is_null());
    assert_eq!(
        Vec::from_iter(unawaited.map(|it| &it["name"])),
        [&json!(statement("main", "main"))]
    );

    let quick = run.named("activity", "0-1")[0];
    let chain = list(&quick["chain"]).iter().map(|it| json!([it["function"], it["line"]]));
    let expected = [
        ("main", "awaits three"),
        ("main", "awaits three"),
        ("dispatch", "dispatch"),
        ("Quick.spawn", "quick spawn"),
        ("Quick.relay", "relay"),
        ("Quick.twice", "quick"),
    ];
    let expected =
        expected.map(|(method, comment)| json!([format!("Statements.{method}"), line(comment)]));
    assert_eq!(Vec::from_iter(chain), expected);

    let waited = |name: String| {
        let waits = run.all("activity").into_iter().flat_map(|it| list(&it["waits"]));
        waits
            .filter(|it| it["name"] == name)
            .map(|it| number(&it["end_ns"]) - number(&it["start_ns"]))
            .sum::<u64>()
    };
    assert!(waited(statement("finish", "awaits three")) > 100_000_000);
    assert!(waited(statement("when", "when")) > 100_000_000);
    let clocks = run.all("sync").into_iter().filter(|it| it["kind"] == "clock");
    assert_eq!(Vec::from_iter(clocks.map(|it| list(&it["members"]).len())), [2; 4]);
}

fn check_heat(sandbox: &Sandbox, trace: &str) {
    let summary = sandbox.summary(&[trace]);
    // The root, and at each of 3 places in each of 12 steps one to exchange and two to relax.
    assert_eq!(
        json!([summary["tasks"]["count"], summary["warnings"]]),
        json!([1 + 3 * 12 * 3, []])
    );
    let at = line_of("../../../../examples/x10/Heat.x10", "    def relax()") + 1;
    let this = transfer(&summary, &format!("async Heat.x10:{at}"), &json!("this"));
    assert_eq!(
        (number(&this["count"]), number(&this["bytes"]) / 36 / 1000),
        (36, 500_000 * 8 / 1000)
    );
    let explanation = explain(sandbox, trace);
    let copy = finding(&explanation, "implicit-transfer");
    assert_eq!(json!([copy["variable"], copy["culprit"]["line"]]), json!(["this", at]));
}

fn check_flaw(sandbox: &Sandbox, (flaw, kind): (&str, &str), [planted, healthy]: [&str; 2]) {
    let explanation = explain(sandbox, planted);
    let culprit = &finding(&explanation, kind)["culprit"];
    match flaw {
        "idle" => assert_eq!(culprit["process"], 2),
        _ => assert_eq!(culprit["line"], line_of("x10/Planted.x10", &format!("// {flaw}"))),
    }
    let healthy = explain(sandbox, healthy);
    assert!(
        list(&healthy["findings"]).iter().all(|it| it["kind"] != kind),
        "{}",
        healthy["findings"]
    );
}

#[test]
fn recorded_statements_have_their_moves_waits_and_chains() {
    check_statements(&Sandbox::new().open(&fixture("statements-java")), true);
    check_statements(&Sandbox::new().open(&fixture("statements-cpp")), false);
}

#[test]
fn recorded_flaws_are_found_and_their_healthy_twins_are_not() {
    let sandbox = Sandbox::new();
    check_heat(&sandbox, &fixture("heat"));
    assert_eq!(explain(&sandbox, &fixture("heat"))["findings"][0]["kind"], "implicit-transfer");
    for flaw in FLAWS {
        check_flaw(&sandbox, flaw, [&fixture(flaw.0), &fixture(&format!("{}-healthy", flaw.0))]);
    }
}

/// A folder with instrumented sources in `out`, and the turn to use the cores.
struct Lab(Sandbox, #[allow(dead_code)] MutexGuard<'static, ()>);

impl Lab {
    fn new(source: &str, flags: &[&str], compiler: &[&str]) -> Option<Self> {
        static TURN: Mutex<()> = Mutex::new(());
        if !on_path(compiler[0]) {
            skip(&format!("{} is not on the PATH", compiler[0]));
            return None;
        }
        let lab = Self(Sandbox::new(), TURN.lock().unwrap_or_else(PoisonError::into_inner));
        // A fixture keeps its source's path, which is then not the checkout's.
        let (name, folder) = (source.rsplit('/').next().unwrap(), tempfile::tempdir().unwrap());
        std::fs::copy(source, folder.path().join(name)).unwrap();
        succeed(lab.0.weftline(&["x10", "instrument", "-o", "out"]).args(flags).arg(folder.path()));
        succeed(
            lab.0
                .command(compiler[0])
                .args(&compiler[1..])
                .args(["-O", name])
                .current_dir(lab.0.path("out")),
        );
        Some(lab)
    }

    /// Returns what it printed, and its status.
    fn record(&self, name: &str, places: u32, command: &[&str]) -> (String, Option<i32>) {
        let mut run = self.0.weftline(&["run", "-o", &format!("../{name}"), "--"]);
        let run = run
            .args(command)
            .current_dir(self.0.path("out"))
            .env("X10_NPLACES", places.to_string());
        let output = run.output().unwrap();
        if std::env::var_os("WEFTLINE_UPDATE").is_some()
            && !["scoped", "sizes", "vars"].contains(&name)
        {
            std::fs::copy(self.0.path(name), fixture(name)).unwrap();
        }
        (text(&output.stdout), output.status.code())
    }
}

#[test]
fn statements_do_what_they_say_from_java() {
    let Some(lab) = Lab::new(&path("tests/programs/x10/Statements.x10"), &[], &["x10c"]) else {
        return;
    };
    let printed =
        "shared: true\n7\nstatement\nexpression\nactivity\n42 1 3000 copies: 1\nreleased\n";
    assert_eq!(
        lab.record("statements-java", 2, &["x10", "Statements", "jumps"]),
        (printed.into(), Some(3))
    );
    check_statements(&lab.0.open("statements-java"), true);
    let mut alone = lab.0.command("x10");
    let alone = alone.args(["-cp", "out", "Statements", "jumps"]).env("X10_NPLACES", "2").output();
    assert_eq!(text(&alone.unwrap().stdout), printed);
}

#[test]
fn statements_do_what_they_say_from_cpp() {
    let compiler = ["x10c++", "-o", "app"];
    let Some(lab) = Lab::new(&path("tests/programs/x10/Statements.x10"), &[], &compiler) else {
        return;
    };
    let printed = "shared: true\nstatement\nexpression\nactivity\n42 1 3000 copies: 1\nreleased\n\
        Place 0: real_x10_main exiting with 3\n";
    assert_eq!(lab.record("statements-cpp", 2, &["./app"]), (printed.into(), Some(3)));
    check_statements(&lab.0.open("statements-cpp"), false);
}

/// Records a program on two places with each back end, and hands on what it printed.
fn on_both_back_ends(class: &str, check: fn(String, Recorded)) {
    let (source, name) = (path(&format!("tests/programs/x10/{class}.x10")), class.to_lowercase());
    let back_ends: [(&[&str], &[&str]); 2] =
        [(&["x10c"], &["x10", class]), (&["x10c++", "-o", "app"], &["./app"])];
    for (compiler, command) in back_ends {
        let Some(lab) = Lab::new(&source, &[], compiler) else { return };
        check(lab.record(&name, 2, command).0, lab.0.open(&name));
    }
}

#[test]
fn what_activities_write_to_a_var_arrives() {
    on_both_back_ends("Vars", |printed, run| {
        assert_eq!(printed, "2 3 15 4 5 6\n");
        // The root, and those of each method.
        let count = 1 + 1 + 2 + 5 + 2 + 1 + 1;
        assert_eq!(
            json!([run.summary["tasks"]["count"], run.summary["warnings"]]),
            json!([count, []])
        );
    });
}

#[test]
fn sizes_are_those_that_x10_counts() {
    on_both_back_ends("Sizes", |printed, run| {
        let theirs =
            Vec::from_iter(printed.split_whitespace().map(|it| it.parse::<u64>().unwrap()));
        let bytes = |activity, step: usize| {
            number(&run.named("activity", activity)[0]["moves"][step]["bytes"])
        };
        // X10 counts the envelope of a visit, and not the `finish` state that an activity is sent with.
        let (visit, sent) = (bytes("0-0", 0), bytes("0-1", 0));
        assert!((visit..visit + 250).contains(&theirs[0]), "{visit} and {theirs:?}");
        assert!((theirs[1]..theirs[1] + 100).contains(&sent), "{sent} and {theirs:?}");
        assert_eq!(bytes("0-0", 2), theirs[2]);
    });
}

#[test]
fn the_stencil_copies_this() {
    let Some(lab) = Lab::new(&path("../../examples/x10/Heat.x10"), &[], &["x10c"]) else { return };
    let recorded = lab.record("heat", 3, &["x10", "Heat"]);
    check_heat(&lab.0, "heat");
    succeed(lab.0.command("x10c").args(["-d", "bare", &path("../../examples/x10/Heat.x10")]));
    let bare = succeed(lab.0.command("x10").args(["-cp", "bare", "Heat"]).env("X10_NPLACES", "3"));
    assert_eq!(recorded, (text(&bare.stdout), Some(0)));
}

#[test]
fn planted_flaws_are_found() {
    let Some(lab) = Lab::new(&path("tests/programs/x10/Planted.x10"), &[], &["x10c"]) else {
        return;
    };
    for flaw in FLAWS {
        let healthy = format!("{}-healthy", flaw.0);
        lab.record(flaw.0, 3, &["x10", "Planted", flaw.0]);
        lab.record(&healthy, 3, &["x10", "Planted", "healthy", flaw.0]);
        check_flaw(&lab.0, flaw, [flaw.0, &healthy]);
    }
}

#[test]
fn a_scope_keeps_what_leads_to_its_statements() {
    let scope = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&scope, "record async and method(step) and process(1)").unwrap();
    let flags = ["--scope", scope.path().to_str().unwrap()];
    let Some(lab) = Lab::new(&path("../../examples/x10/Heat.x10"), &flags, &["x10c"]) else {
        return;
    };
    lab.record("scoped", 3, &["x10", "Heat", "fixed"]);
    let run = lab.0.open("scoped");
    // The root, and at place 1 each step's activity with its child.
    assert_eq!(
        json!([run.summary["tasks"]["count"], run.summary["warnings"]]),
        json!([1 + 2 * 12, []])
    );
    assert_eq!(run.all("task").iter().filter(|it| it["parent"].is_null()).count(), 1);
}
