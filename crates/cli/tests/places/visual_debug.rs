//! The folder that `shares.chpl` wrote under Chapel 1.21, less unused functions and with other paths.

use std::fs;

use serde_json::{Value, json};

use crate::chapel::statement;
use crate::support::{Sandbox, text, warns};
use crate::{path, transfer};

fn copied(change: impl Fn(&str, String) -> Option<String>) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("vd")).unwrap();
    for name in ["vd-0", "vd-1"] {
        let text = fs::read_to_string(path(&format!("tests/places/fixtures/vd/{name}"))).unwrap();
        change(name, text)
            .into_iter()
            .for_each(|text| fs::write(sandbox.path("vd").join(name), text).unwrap());
    }
    sandbox
}

#[test]
fn a_folder_or_one_of_its_files_opens() {
    for (name, sandbox) in [
        ("vd", copied(|_, it| Some(it))),
        ("vd/vd-1", copied(|_, it| Some(it.replace('\n', "\r\n")))),
    ] {
        let run = sandbox.open(name);
        assert_eq!(json!([run.summary["complete"], run.summary["processes"]]), json!([true, 2]));
        let puts = transfer(&run.summary, &statement("put", "puts"), &Value::Null);
        assert_eq!(json!([puts["count"], puts["bytes"]]), json!([500, 4000]));
        assert_eq!(transfer(&run.summary, &statement("get", "gets"), &Value::Null)["count"], 1001);
        assert_eq!(run.named("task", &statement("task", "coforall")).len(), 2);
        let [on, task] = ["link", "task"].map(|kind| run.named(kind, &statement("on", "on"))[0]);
        assert_eq!(on["to"]["time_ns"], task["runs"][0]["start_ns"]);
        assert_eq!(run.named("instant", "remote part").len(), 2);
    }
}

#[test]
fn what_is_missing_or_damaged_is_said_and_the_rest_is_kept() {
    let summary = copied(|name, text| (name == "vd-0").then_some(text)).summary(&["vd"]);
    assert!(summary["complete"] == false && warns(&summary, "such as locale 1"), "{summary}");
    let summary = copied(|_, text| Some(text[..text.len() - 300].into())).summary(&["vd"]);
    assert!(summary["complete"] == false && warns(&summary, "vd-1 is cut short"));
    let summary = copied(|_, text| Some(text.replacen("\nput: ", "\nput: x", 1))).summary(&["vd"]);
    assert_eq!(summary["source"]["skipped"]["damaged line"], 2);
    let sandbox = copied(|_, text| Some(text.replace("nodes 2", "nodes 4000000000")));
    let refused = sandbox.weftline(&["summary", "vd"]).output().unwrap();
    assert!(text(&refused.stderr).contains("past Weftline's limit"));
}
