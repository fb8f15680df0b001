use weftline_store::Error;

use crate::model::{check_everything, everything};
use crate::{bytes, open};

/// `check_everything` panics at any wrong answer.
#[test]
fn no_changed_byte_gives_a_wrong_answer() {
    let whole = bytes(everything());
    let noticed = (0..whole.len()).filter(|&index| {
        let mut changed = whole.clone();
        changed[index] ^= 0x10;
        open(&changed).and_then(|trace| check_everything(&trace)).is_err()
    });
    assert_eq!(noticed.count(), whole.len());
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
    newer[8] += 1;
    assert!(matches!(open(&newer), Err(Error::Newer(_))));
}
