//! What is written, as `serde_json` and as our own reader see it.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::Value;
use weftline_analysis::Filter;
use weftline_formats::chrome;

use crate::support::contents::Contents;
use crate::support::plan::plans;
use crate::support::{export, exported, open_bytes};

proptest! {
    #![proptest_config(ProptestConfig::with_cases(100))]

    #[test]
    fn a_trace_comes_back_as_it_was(plan in plans(true)) {
        let trace = plan.trace();
        let back = open_bytes(exported(&trace, chrome::write)).unwrap();
        prop_assert_eq!(Contents::of(&back), Contents::of(&trace));
    }

    #[test]
    fn a_part_is_strict_json_whose_spans_nest(plan in plans(true), start in 0..9000u64, length in 0..99_000u64) {
        let (trace, end, mut bytes) = (plan.trace(), start + length, Vec::new());
        let filter = Filter { start: Some(start), end: Some(end), processes: Some(vec![0..=0]) };
        export(&trace, &filter, |export| chrome::write(export, &mut bytes)).unwrap();
        let json: Value = serde_json::from_slice(&bytes).unwrap();

        let (mut threads, mut found) = (BTreeMap::<_, Vec<u64>>::new(), Vec::new());
        for event in json["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X") {
            let [start, length] = ["ts", "dur"].map(|key| (event[key].as_f64().unwrap() * 1000.0).round() as u64);
            let ends = threads.entry(event["tid"].as_u64()).or_default();
            ends.retain(|&end| end > start);
            prop_assert!(ends.iter().all(|&end| end >= start + length));
            ends.push(start + length);
            found.push((start, start + length, event["name"].as_str().unwrap().to_owned()));
        }
        let spans = Contents::of(&trace).spans.into_iter();
        let inside = spans.filter(|it| it.place.0 == 0 && it.start <= end && it.end >= start);
        let mut expected: Vec<_> = inside.map(|it| (it.start.max(start), it.end.min(end), it.name)).collect();
        expected.sort();
        found.sort();
        prop_assert_eq!(found, expected);
    }
}

#[test]
fn spans_that_hold_many_others_come_back_too() {
    let inner = (0..20_000).map(|i| format!(r#"{{"ph":"X","name":"i","ts":{},"dur":1}},"#, 2 * i));
    let outer = r#"{"ph":"X","name":"a","ts":0,"dur":30001,"args":{"k":1}},{"ph":"X","name":"b","ts":3,"dur":39000}"#;
    let trace = open_bytes(format!("[{}{outer}]", inner.collect::<String>())).unwrap();
    let back = Contents::of(&open_bytes(exported(&trace, chrome::write)).unwrap());
    assert_eq!(back.spans.len(), 20_002);
    assert!(back == Contents::of(&trace));
}
