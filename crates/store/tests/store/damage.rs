use weftline_store::Error;

use crate::model::{check_everything, everything};
use crate::{bytes, open};

/// The bytes of the outlines, and of pages that only they list. A whole file has no use for them.
fn spare(file: &[u8]) -> Vec<usize> {
    let word = |at: usize| u32::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize;
    let (last, mut at, mut spare) = (word(file.len() - 16), 12, Vec::new());
    let footer = &file[last + 14..file.len() - 16];
    let footer = lz4_flex::block::decompress(footer, word(last + 8)).unwrap();
    let footer: serde_json::Map<_, _> = serde_json::from_slice(&footer).unwrap();
    let pages = footer.values().filter_map(|section| section["body"]["pages"].as_array());
    let pages: Vec<_> = pages.flatten().collect();
    while at < last {
        let end = at + 14 + word(at + 4);
        if file[at + 12] == 1 || (file[at + 12] == 2 && !pages.iter().any(|&page| *page == at)) {
            spare.extend(at..end);
        }
        at = end;
    }
    spare
}

/// `check_everything` panics at any wrong answer.
#[test]
fn no_changed_byte_gives_a_wrong_answer() {
    let whole = bytes(everything());
    let unnoticed = (0..whole.len()).filter(|&index| {
        let mut changed = whole.clone();
        changed[index] ^= 0x10;
        open(&changed).and_then(|trace| check_everything(&trace)).is_ok()
    });
    assert_eq!(unnoticed.collect::<Vec<_>>(), spare(&whole));
}

#[test]
fn each_kind_of_bad_file_is_named() {
    let whole = bytes(everything());
    for length in 8..whole.len() {
        assert!(matches!(open(&whole[..length]), Err(Error::CutShort)), "{length}");
    }
    assert!(matches!(open(b""), Err(Error::NotATrace)));
    assert!(matches!(open(b"{\"traceEvents\": []}"), Err(Error::NotATrace)));
    let mut newer = whole;
    newer[8] = 4;
    assert!(matches!(open(&newer), Err(Error::Newer(_))));
}
