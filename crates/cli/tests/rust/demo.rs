//! The demo's program.

use serde_json::json;

use crate::support::{Sandbox, WEFTLINE};
use crate::tasks::{all_completed, causes, nested, ran_on_workers};

/// Three tiles a side make six, which are halved down to ones.
#[test]
fn the_demo_is_a_tree_and_then_a_graph() {
    let trace = Sandbox::new().record(&[WEFTLINE, "demo-program", "3"]);
    let count = |name| trace.named("task", name).len();
    assert_eq!(["assemble", "plan", "factor", "solve", "update"].map(count), [11, 1, 3, 3, 4]);
    assert_eq!(nested(&trace, "assemble"), 10);
    let mut inputs: Vec<_> = (trace.named("task", "update").into_iter())
        .map(|task| causes(&trace, "dependency", task).join(" "))
        .collect();
    inputs.sort();
    assert_eq!(inputs, ["solve", "solve", "solve solve", "solve update"]);
    assert!(all_completed(&trace) && ran_on_workers(&trace, "update"));
    assert_eq!(trace.named("span", "integrate")[0]["arguments"], json!({"row": 1, "column": 0}));
    assert_eq!(trace.summary["warnings"], json!([]));
}
