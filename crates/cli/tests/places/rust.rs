//! The `places` example, which needs no X10.

use serde_json::json;

use crate::support::{Sandbox, WEFTLINE, list, number, skip, succeed, text};
use crate::{explain, finding};

#[test]
fn the_example_shows_its_activities_and_its_copies() {
    let example = std::path::Path::new(WEFTLINE).with_file_name("examples/places");
    if !example.exists() {
        return skip("the example is not built; run `cargo test --workspace`");
    }
    let (sandbox, example) = (Sandbox::new(), example.to_str().unwrap());
    // Six rounds of (1 + 1) + (2 + 1) + (3 + 1), and then 1 + 2 + 3.
    assert_eq!(text(&succeed(&mut sandbox.command(example)).stdout), "60\n");
    let run = sandbox.record(&[example]);
    assert_eq!(json!([run.summary["processes"], run.summary["warnings"]]), json!([4, []]));
    let names: Vec<_> = run.all("activity").iter().map(|it| it["name"].clone()).collect();
    assert_eq!(names, Vec::from_iter((0..=18).map(|number| json!(format!("0-{number}")))));
    let root = run.named("activity", "0-0")[0];
    let visits = list(&root["moves"]).iter().map(|it| number(&it["to"]["process"]));
    assert_eq!(Vec::from_iter(visits), [1, 0, 2, 0, 3, 0]);
    for finish in run.all("sync") {
        let awaited = run.all("task").into_iter().filter(|task| task["scope"] == finish["scope"]);
        assert_eq!((&finish["kind"], awaited.count()), (&json!("finish"), 3));
    }
    assert_eq!((run.all("sync").len(), list(&root["waits"]).len()), (6, 6));
    let table = &run.summary["transfers"][0];
    assert_eq!(
        json!([table["variable"], table["count"], table["bytes"]]),
        json!(["table", 18, 18 << 23])
    );
    let explanation = explain(&sandbox, "t.weft");
    let again = finding(&explanation, "repeated-transfer");
    assert!(again["message"].as_str().unwrap().contains("18 times, and 15 of those"), "{again}");
}
