//! The functions for activities in `weftline.h`.

use serde_json::{Value, json};

use crate::support::{Sandbox, list, succeed};

#[test]
fn a_c_runtime_records_its_moves_and_waits() {
    let sandbox = Sandbox::new();
    sandbox.build("cc", "activities.c", &[]);
    succeed(&mut sandbox.command("./app"));
    let run = sandbox.record(&["./app"]);
    assert_eq!(run.summary["warnings"], json!([]));
    let [root, sent] = ["0-0", "0-1"].map(|name| run.named("activity", name)[0]);
    let each =
        |all: &Value, of: fn(&Value) -> Value| json!(Vec::from_iter(list(all).iter().map(of)));
    let way = |it: &Value| json!([it["kind"], it["to"]["process"], it["bytes"], it["variables"]]);
    assert_eq!(each(&root["moves"], way), json!([["fetch", 1, 0, {}], ["return", 0, 0, {}]]));
    assert_eq!(each(&sent["moves"], way), json!([["spawn", 1, 4030, {"cells": 4000}]]));
    assert_eq!(
        each(&root["waits"], |it| it["name"].clone()),
        json!(["finish mesh.c:2", "when mesh.c:5"])
    );
    let chain = each(&sent["chain"], |it| json!([it["function"], it["line"]]));
    assert_eq!(chain, json!([["Mesh.refine", 2], ["Mesh.refine", 3]]));
}
