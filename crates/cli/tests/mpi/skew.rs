//! Makes a recorded host's clocks wrong. The benchmarks use it too.

use std::fs;
use std::path::Path;

use weftline_spool::frame::{self, Record, Time};

pub const OFFSET_NS: u64 = 50_000_000;
const DRIFT_PPM: u64 = 100;

/// Puts a host's clocks ahead, and makes them run fast, so many times over.
pub fn skew(log: &Path, times: u64) {
    let (mut bytes, mut at, mut first) = (fs::read(log).unwrap(), 0, None);
    while at < bytes.len() {
        let words = u32::from_le_bytes(bytes[at + 4..at + 8].try_into().unwrap()) >> 8;
        let mut end = at + 8 + 4 * words as usize;
        match Record::parse(&bytes[at + 4..end]).unwrap() {
            Record::Piece(piece) => end += piece.length as usize,
            Record::Time(Time { ticks, monotonic, wall }) => {
                let gained =
                    (monotonic - *first.get_or_insert(monotonic)) * times * DRIFT_PPM / 1_000_000;
                let skewed = Time {
                    ticks,
                    monotonic: monotonic + gained,
                    wall: wall + gained + times * OFFSET_NS,
                };
                bytes[at..end].copy_from_slice(&frame::framed(&skewed));
            }
            _ => {}
        }
        at = end;
    }
    fs::write(log, bytes).unwrap();
}
