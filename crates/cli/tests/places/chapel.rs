//! A Chapel program, given a `chpl` that runs on two locales and compiles through clang.

use serde_json::{Value, json};

use crate::support::{Sandbox, line_of, list, number, on_path, skip, succeed, text};
use crate::{explain, path, transfer};

pub fn statement(word: &str, comment: &str) -> String {
    format!("{word} shares.chpl:{}", line_of("chapel/shares.chpl", &format!("// {comment}")))
}

/// Each loop also gets its array's address once.
fn check_trace(sandbox: &Sandbox, trace: &str) {
    let run = sandbox.open(trace);
    assert_eq!(json!([run.summary["complete"], run.summary["warnings"]]), json!([true, []]));
    let gets = transfer(&run.summary, &statement("get", "gets"), &json!("Table"));
    let puts = transfer(&run.summary, &statement("put", "puts"), &json!("Marks"));
    assert_eq!(json!([gets["count"], puts["count"], puts["bytes"]]), json!([1001, 500, 4000]));
    let on = run.named("link", &statement("on", "on"));
    assert_eq!(json!([on.len(), on[0]["kind"], on[0]["to"]["process"]]), json!([1, "move", 1]));
    let root = &run.named("activity", "0-0")[0]["task"];
    let children = run.named("task", &statement("task", "coforall"));
    assert_eq!(Vec::from_iter(children.iter().map(|it| &it["parent"])), [root; 2]);
    assert!(
        explain(sandbox, trace)["caveats"]
            .to_string()
            .contains("does not tell when a task is blocked")
    );
}

#[test]
fn a_recorded_program_has_its_tasks_and_its_remote_bytes() {
    check_trace(&Sandbox::new(), &path("tests/places/fixtures/chapel.weft"));
}

#[test]
fn a_program_is_recorded_and_blamed_under_its_own_names() {
    if !on_path("chpl") {
        return skip("chpl is not on the PATH");
    }
    let sandbox = Sandbox::new();
    std::fs::copy(path("tests/programs/chapel/shares.chpl"), sandbox.path("shares.chpl")).unwrap();
    succeed(&mut sandbox.weftline(&["cc", "chpl", "--fast", "shares.chpl"]));
    let run = ["run", "--sample", "-o", "t.weft", "--", "./shares", "-nl", "2"];
    assert_eq!(text(&succeed(&mut sandbox.weftline(&run)).stdout), "0\ntrue\n");
    check_trace(&sandbox, "t.weft");

    let blame = succeed(
        sandbox
            .weftline(&["blame", "--json", "t.weft"])
            .env("XDG_CACHE_HOME", sandbox.path("cache")),
    );
    let report: Value = serde_json::from_slice(&blame.stdout).unwrap();
    let variables = list(&report["variables"]);
    for (name, context, units) in [
        ("Cells", "main", 8),
        ("p.speed", "main", 4),
        ("Heat", "global", 4),
        ("Table", "global", 4),
    ] {
        let row = variables.iter().find(|it| it["name"] == name && it["context"] == context);
        let share = row.unwrap_or_else(|| panic!("{name}"))["blame"].as_f64().unwrap();
        assert!((share - f64::from(units) / 20.0).abs() < 0.05, "{name}: {share}");
    }
    let source = std::fs::read_to_string(sandbox.path("shares.chpl")).unwrap();
    for name in variables.iter().flat_map(|it| it["name"].as_str().unwrap().split(['.', '[', ']']))
    {
        assert!(source.contains(name), "{name} is not the program's");
    }
    let table = list(&report["buffers"]).iter().find(|it| it["name"] == "Table").unwrap();
    assert_eq!(number(&table["bytes"]) / 100, 80);
}
