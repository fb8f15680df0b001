//! SLOG2, written from its layout.

use weftline_model::Category;

use crate::support::{fuzz, open_bytes, summary};
use crate::{arrows, definition, lacks, origin, refusal, timeline};

fn counted(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&(bytes.as_ref().len() as u16).to_be_bytes(), bytes.as_ref()].concat()
}

fn ints(ints: &[i32]) -> Vec<u8> {
    ints.iter().flat_map(|int| int.to_be_bytes()).collect()
}

fn list(items: &[Vec<u8>]) -> Vec<u8> {
    [ints(&[items.len() as i32]), items.concat()].concat()
}

fn short_list(items: &[Vec<u8>]) -> Vec<u8> {
    list(items)[2..].to_vec()
}

/// Each vertex is milliseconds and a line.
fn primitive(category: i32, info: &[i32], vertices: &[(i32, i32)]) -> Vec<u8> {
    let vertex = |&(time, line): &(i32, i32)| {
        [&(f64::from(time) / 1e3).to_be_bytes()[..], &ints(&[line])].concat()
    };
    [
        ints(&[category]),
        counted(ints(info)),
        short_list(&Vec::from_iter(vertices.iter().map(vertex))),
    ]
    .concat()
}

fn alone(category: i32, info: &[i32], vertices: &[(i32, i32)]) -> Vec<u8> {
    [vec![0], primitive(category, info, vertices)].concat()
}

/// Two leaves and their root, with a view whose rows are a line, a process and a thread.
fn file(version: u8, view: &[[i32; 3]]) -> Vec<u8> {
    let members =
        [primitive(81, &[], &[(20, 7), (22, 7)]), primitive(0, &[6, 32], &[(21, 7), (23, 9)])];
    let composite = [vec![1], ints(&[300]), counted(ints(&[-5])), short_list(&members)].concat();
    // The preview of a state, with weights as long as this version's.
    let weights = if version < 2 {
        vec![]
    } else {
        list(&[vec![0; [8, 8, 8, 12, 20][usize::from(version - 2)]]])
    };
    let shadow = [primitive(-3, &[], &[(0, 7), (9, 7)]), vec![0; 24], weights].concat();
    let preview = [vec![0; 34], list(&[]), list(&[shadow])].concat();
    let nodes = [
        [
            list(&[alone(0, &[5, 64], &[(3, 9), (2, 8)])]),
            list(&[alone(81, &[], &[(1, 7), (4, 7)])]),
            list(&[]),
        ],
        [list(&[alone(301, &[], &[(15, 8)])]), list(&[composite]), list(&[])],
        [list(&[]), list(&[alone(300, &[1], &[(0, 7), (30, 7)])]), list(&[preview])],
    ];
    let category = |index: i32, name: &str, shape: i32, labels: &[&str], letters: &str| {
        let labels = short_list(&Vec::from_iter(labels.iter().map(counted)));
        let (look, methods) = (ints(&[shape, 0x7f10_2030 + index]), short_list(&[ints(&[1])]));
        let summary = vec![0; if version == 6 { 16 } else { 0 }];
        [
            ints(&[index]),
            counted(name),
            look,
            vec![1, 1],
            labels,
            counted(letters),
            methods,
            summary,
        ]
        .concat()
    };
    let categories = list(&[
        category(-3, "Preview_State", 1, &[], ""),
        category(0, "message", 2, &["msg_tag=", ", msg_size=", ""], "dd"),
        category(81, "SEND", 1, &[], ""),
        category(300, "WAIT", 1, &["n=", ""], "d"),
        category(301, "tick", 0, &[], ""),
    ]);
    let rows = list(&Vec::from_iter(view.iter().map(|row| ints(row))));
    let view =
        [counted("Threads"), list(&[counted("node"), counted("thread")]), rows, short_list(&[])];

    let mut bytes = vec![0; 108];
    let block = |place: usize, size: usize| {
        [&(place as u64).to_be_bytes()[..], &ints(&[size as i32])].concat()
    };
    for node in nodes.map(|node| node.concat()) {
        bytes.extend([vec![0; 22], block(bytes.len(), 34 + node.len()), node].concat());
    }
    bytes[..12].copy_from_slice(&counted(format!("SLOG 2.0.{version}")));
    for (pointer, table) in [(0, categories), (2, list(&[view.concat()])), (4, list(&[]))] {
        let block = block(bytes.len(), table.len());
        bytes[24 + 12 * pointer..][..12].copy_from_slice(&block);
        bytes.extend(table);
    }
    bytes
}

const VIEW: [[i32; 3]; 3] = [[7, 0, 0], [8, 1, 0], [9, 1, 1]];

#[test]
fn every_version_gives_its_drawables_and_no_previews() {
    for version in 0..=6 {
        let trace = open_bytes(file(version, &VIEW)).unwrap();
        let composite = "0 SEND 20..22 composite=\"WAIT\" n=-5";
        assert_eq!(
            timeline(&trace),
            ["0 WAIT 0..30 n=1", "0 SEND 1..4", composite, "1 tick 15..15"]
        );
        assert_eq!(arrows(&trace), ["0@21 > 1@23 tag 6 bytes 32", "1@3 > 1@2 tag 5 bytes 64"]);
        let summary = summary(&trace);
        assert_eq!((summary.processes, summary.threads, summary.messages.backwards), (2, 3, 1));
        assert!(summary.complete && origin(&trace).skipped.is_empty());
        // Only the first has the index that MPE gives to the call of its name.
        let [send, wait] = ["SEND", "WAIT"].map(|name| definition(&trace, name));
        assert_eq!([send.category, wait.category], [Category::Message, Category::User]);
        assert_eq!(send.colour, Some(0x10_2030 + 81));
    }
}

#[test]
fn lines_are_ranks_unless_a_view_places_them() {
    let processes = |view: &[[i32; 3]]| {
        let rows = summary(&open_bytes(file(6, view)).unwrap()).per_process;
        Vec::from_iter(rows.into_iter().map(|it| format!("{} {}", it.process, it.name)))
    };
    assert_eq!(processes(&[]), ["7 ", "8 ", "9 "]);
    assert_eq!(processes(&VIEW[..2]), ["0 ", "1 ", "2 line 9"]);
}

#[test]
fn without_its_categories_it_keeps_the_shapes() {
    let whole = file(6, &VIEW);
    let end = u64::from_be_bytes(whole[24..32].try_into().unwrap()) as usize;
    let mut unclosed = whole[..end].to_vec();
    unclosed[24..108].fill(0);
    for bytes in [&whole[..end], &unclosed] {
        let trace = open_bytes(bytes).unwrap();
        lacks(&trace, &format!("cut short at byte {end}"));
        let spans = [
            "7 category 300 0..30",
            "7 category 81 1..4",
            "7 category 81 20..22 composite=\"category 300\"",
        ];
        assert_eq!(timeline(&trace), [&spans[..], &["8 category 301 15..15"]].concat());
        assert_eq!(arrows(&trace), ["7@21 > 9@23 tag 6 bytes 32", "9@3 > 8@2 tag 5 bytes 64"]);
    }
}

#[test]
fn damage_is_told_with_its_place() {
    let mut bytes = file(6, &VIEW);
    // The count of the first node's states, after one arrow.
    bytes[108 + 34 + 4 + 41] = 0x7f;
    let trace = open_bytes(&bytes).unwrap();
    lacks(&trace, "damaged at byte");
    assert_eq!((timeline(&trace).len(), arrows(&trace).len()), (1, 1));
    assert!(refusal(&bytes[..50]).contains("byte 50, in its header"));
    bytes[11] = b'7';
    assert!(refusal(&bytes).contains("SLOG 2.0.0 to 2.0.6"));
}

#[test]
fn damaged_files_are_read_or_refused() {
    fuzz::bytes(&file(6, &VIEW), 400);
}
