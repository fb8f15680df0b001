//! Files that are cut short, damaged, too large or something else.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use weftline_formats::{Error, limits, perfetto, pprof};

use crate::kernel::KERNEL;
use crate::reading::{INCREMENTAL, LEGACY, SLICES};
use crate::support::{self, fuzz, open_bytes};
use crate::{bytes, field, origin};

/// A packet with an instant at time 1, which has these further fields.
fn instant(name: &str, more: &[u8]) -> Vec<u8> {
    let event = [b"\x48\x03", &field(23, name.as_bytes())[..], more].concat();
    field(1, &[b"\x40\x01\x50\x01", &field(11, &event)[..]].concat())
}

fn instants(trace: &weftline_store::Trace) -> u64 {
    support::summary(trace).instants.iter().map(|row| row.count).sum()
}

#[test]
fn a_cut_anywhere_keeps_the_whole_packets_and_names_the_place() {
    let packet = instant("name", b"");
    let whole = packet.repeat(5000);
    // The second stretch crosses the end of what is read at once.
    for length in (packet.len()..3 * packet.len()).chain(65_530..65_545) {
        let trace = open_bytes(&whole[..length]).unwrap();
        let (count, run) = (length / packet.len(), trace.run());
        assert_eq!((instants(&trace), run.complete), (count as u64, length % packet.len() == 0));
        let place = format!("cut short at byte {}", count * packet.len());
        assert!(run.complete || run.warnings[0].contains(&place), "{:?}", run.warnings);
    }
}

#[test]
fn a_damaged_packet_costs_only_itself() {
    let good = instant("good", b"").repeat(5);
    let trace = open_bytes([&good[..], &instant("bad", b"\xff"), &good].concat()).unwrap();
    assert_eq!((instants(&trace), origin(&trace).skipped["damaged packet"]), (10, 1));
    assert!(!trace.run().complete);
    assert!(trace.run().warnings[0].contains(&format!("byte {}", good.len())));

    let trace = open_bytes([&good[..], &[0; 100]].concat()).unwrap();
    assert_eq!((instants(&trace), trace.run().complete), (5, false));
}

fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    field(1, &field(50, &encoder.finish().unwrap()))
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let good = instant("good", b"").repeat(5);
    let deep = (0..=limits::NESTING).fold(b"\x20\x01".to_vec(), |inner, _| field(12, &inner));
    // Zstandard's header, and blocks that each repeat one byte 128 Ki times.
    let bomb = [&b"\x28\xb5\x2f\xfd\x00\x38"[..], &b"\x02\x00\x10\x00".repeat(3000)].concat();
    let cases = [
        (b"\x0a\xff\xff\xff\xff\xff\x7f".to_vec(), "the size of the record at byte"),
        (instant("deep", &field(4, &deep)), "the nesting of an annotation"),
        (instant("wide", &b"\x18\x01".repeat(1 << 20)), "the number of fields"),
        (field(1, &field(133, &bomb)), "the unpacked size of a compressed packet"),
    ];
    for (packet, expected) in cases {
        match open_bytes([&good[..], &packet].concat()) {
            Err(error @ Error::Limit { .. }) => {
                assert!(error.to_string().contains(expected), "{error}")
            }
            other => panic!("{expected}: {:?}", other.err()),
        }
    }
    let twice = open_bytes([deflated(&good), deflated(&deflated(&good))].concat()).unwrap();
    assert_eq!((instants(&twice), twice.run().complete), (5, false));
}

#[test]
fn a_first_packet_may_be_larger_than_the_head_of_the_file() {
    let mut noise = vec![0; 100_000];
    TestRng::deterministic_rng(RngAlgorithm::ChaCha).fill_bytes(&mut noise);
    let large = instant("large", &field(4, &field(6, &noise)));
    for bytes in [deflated(&large), large] {
        assert_eq!(instants(&open_bytes(bytes).unwrap()), 1);
    }
}

#[test]
fn text_and_noise_are_not_taken_for_protobuf() {
    let is_claimed =
        |bytes: &[u8]| (perfetto::FORMAT.recognises)(bytes) || (pprof::FORMAT.recognises)(bytes);
    for text in ["\n", "\n\n\n\n", "\n\nZ\x08Hi there\n", "\n# Größe\n\nsome text\n", "\n\0\n\0"]
    {
        assert!(!is_claimed(text.as_bytes()), "{text:?}");
    }
    let (mut random, mut noise) = (TestRng::deterministic_rng(RngAlgorithm::XorShift), [0; 300]);
    for round in 0..20_000 {
        random.fill_bytes(&mut noise);
        noise[0] = [b'\n', noise[0]][round % 2];
        assert!(!is_claimed(&noise), "{noise:?}");
    }
    assert!(!(pprof::FORMAT.recognises)(&instant("a", b"").repeat(50)));
}

#[test]
fn fuzzed_traces_are_read_or_refused() {
    for text in [SLICES, INCREMENTAL, LEGACY, KERNEL] {
        let Some(seed) = bytes(text) else { return };
        fuzz::bytes(&seed, 150);
    }
}

#[test]
fn fuzzed_compressed_packets_are_read_or_refused() {
    let plain = instant("name", &field(4, b"\x52\x01k\x20\x01")).repeat(20);
    let zstd =
        ruzstd::encoding::compress_to_vec(&plain[..], ruzstd::encoding::CompressionLevel::Fastest);
    fuzz::bytes(&[deflated(&plain), field(1, &field(133, &zstd))].concat(), 200);
}
