//! Files that are cut short, damaged, too large, or no traces.

use std::io::Write;

use crate::support::{fuzz, gzip, open_bytes, plan, shared, summary};
use crate::{check, flaws, spans};

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    open_bytes(bytes).err().expect("it was accepted").to_string()
}

fn event(index: usize) -> String {
    format!(r#"{{"ph":"X","name":"a","ts":{index},"dur":1,"args":{{"n":{index}}}}},"#)
}

#[test]
fn a_file_cut_anywhere_opens_with_its_whole_events() {
    let (head, length) = (r#"{"traceEvents":["#, event(0).len());
    let json = format!(r#"{head}{}],"other":{{"a":1}}}}"#, (0..3).map(event).collect::<String>());
    for cut in head.len()..json.len() {
        let (spans, summary) = spans(&json[..cut]);
        assert_eq!(spans.len(), ((cut + 1 - head.len()) / length).min(3), "{cut}");
        assert!(!summary.complete);
        assert!(summary.warnings[0].contains(&format!("is cut short at byte {cut};")));
    }
    let summary = check(&format!(r#"[{}{{"ph":"X","na"#, event(0)), &[("a", 0, 1)]);
    assert_eq!((summary.complete, flaws(&summary).as_str()), (false, "-1 event that is cut short"));
}

#[test]
fn a_cut_gzip_stream_gives_what_it_holds() {
    let packed = gzip(format!("[{}]", (0..20_000).map(event).collect::<String>()).as_bytes());
    let half = summary(&open_bytes(&packed[..packed.len() / 2]).unwrap());
    assert!(!half.complete && (9000..11_000).contains(&half.regions[0].calls.unwrap()));
    let no_checksum = summary(&open_bytes(&packed[..packed.len() - 6]).unwrap());
    assert_eq!((no_checksum.complete, no_checksum.regions[0].calls.unwrap()), (false, 20_000));
    assert!(no_checksum.warnings[0].contains("of its gzip stream"));
}

#[test]
fn events_around_a_damaged_one_are_kept() {
    let bad = r#"{"ph":"X","name":"say",hi,"ts":1,"dur":1,"args":{"a":[{"b":1}]}},"#;
    let json = format!(r#"{{"traceEvents":[{}{bad}{}]}}"#, event(0), event(2));
    let summary = check(&json, &[("a", 0, 1), ("a", 2, 3)]);
    assert_eq!((summary.complete, flaws(&summary).as_str()), (false, "-1 damaged text"));
    assert!(summary.warnings[0].contains(&format!("damaged at byte {}", json.find("hi").unwrap())));
}

#[test]
fn what_is_no_trace_gets_the_list_of_formats() {
    let others: [&[u8]; 8] = [
        b"",
        b"hello\n",
        b"{}",
        br#"{"name":"x"}"#,
        br#"[{"a":1}]"#,
        b"[1,2]",
        b"\x7fELF\x02\x01\x01\0\0\0",
        &gzip(b"hello"),
    ];
    for bytes in others {
        assert!(refusal(bytes).contains("OTF2, Chrome trace JSON, Perfetto, CLOG"), "{bytes:?}");
    }
}

#[test]
fn limits_are_stated() {
    let nested = |depth| {
        format!(
            r#"[{{"ph":"i","ts":0,"args":{{"a":{}{}}}}}]"#,
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    assert_eq!(summary(&open_bytes(nested(200)).unwrap()).instants.len(), 1);
    assert!(
        refusal(nested(1_000_000))
            .starts_with("the nesting at byte 230 is past Weftline's limit of 200")
    );
    let long = format!(r#"[{{"ph":"i","ts":0,"name":"{}"}}]"#, "x".repeat((64 << 20) + 1));
    assert!(refusal(long).contains("string at byte 25 is past Weftline's limit of 67108864"));
}

#[test]
fn a_gzip_bomb_is_refused() {
    let mut bomb = gzip(br#"{"traceEvents":[],"a":""#);
    let member = gzip(&vec![b' '; 16 << 20]);
    (0..1000).for_each(|_| bomb.write_all(&member).unwrap());
    assert!(refusal(bomb).contains("the compression ratio of"));
}

#[test]
fn damage_never_panics() {
    use proptest::strategy::{Strategy, ValueTree};
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let trace = plan::plans(true).new_tree(&mut runner).unwrap().current().trace();
    fuzz::bytes(&crate::support::exported(&trace, weftline_formats::chrome::write), 300);
    let every_phase = "BEXiRCbenSTpFstfMP".chars().cycle().zip(0..54).map(|(phase, i)| {
        format!(r#"{{"ph":"{phase}","name":"n","pid":{},"ts":{i}.5,"dur":3,"id2":{{"local":"0x1"}},"args":{{"v":{i}}}}},"#, i / 36)
    });
    fuzz::bytes(format!("[{}]", every_phase.collect::<String>()).as_bytes(), 600);
    if let Some(path) = shared("chrome/pytorch-alexnet.json.gz") {
        fuzz::path(&path, 20);
    }
}
