//! Our own files, where they are packed, cut short or damaged.

#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::{env, fs, io};

use proptest::prelude::Rng;
use weftline_analysis::Filter;
use weftline_formats::{Job, chrome, otf2, perfetto, pprof, tau};
use weftline_store::{ALL_TIME, Trace};

use crate::support::contents::Contents;
use crate::support::{fuzz, gzip, open_bytes};

fn fixture(version: u32) -> Vec<u8> {
    let name = format!("../store/tests/fixtures/model-v{version}.weft");
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

fn converted(bytes: &[u8]) -> Vec<u8> {
    let (file, folder) = (tempfile::NamedTempFile::new().unwrap(), env::temp_dir());
    fs::write(file.path(), bytes).unwrap();
    fs::read(weftline_formats::import(file.path(), &Job::new(&folder, &())).unwrap()).unwrap()
}

/// Two threads of this many spans, with a message and a counter's value for each pair.
fn trace_of(count: u64) -> Vec<u8> {
    let events = (0..count).map(|i| {
        let time = 10 * i + i * i % 7;
        format!(
            r#"{{"ph":"X","name":"a","pid":0,"ts":{time},"dur":2,"args":{{"i":{i}}}}},
               {{"ph":"X","name":"b","pid":1,"ts":{time},"dur":3}},
               {{"ph":"s","id":{i},"pid":0,"ts":{time}}},{{"ph":"f","id":{i},"pid":1,"ts":{time}.5}},
               {{"ph":"C","name":"c","ts":{time},"args":{{"value":{i}}}}},"#
        )
    });
    converted(format!("[{}]", events.collect::<String>()).as_bytes())
}

/// Each block's offset and kind, as `docs/internals/format.md` lays them out.
fn blocks(file: &[u8]) -> Vec<(usize, u8)> {
    let next =
        |&at: &usize| Some(at + 14 + u32::from_le_bytes(*file[at + 4..].first_chunk()?) as usize);
    let offsets = std::iter::successors(Some(12), next).take_while(|&at| at < file.len() - 16);
    offsets.map(|at| (at, file[at + 12])).collect()
}

#[test]
fn a_gzipped_trace_of_every_version_opens() {
    for bytes in [fixture(2), trace_of(3)] {
        let [plain, packed] =
            [bytes.clone(), gzip(&bytes)].map(|it| Contents::of(&open_bytes(it).unwrap()));
        assert!(!plain.spans.is_empty() && plain == packed);
    }
}

#[test]
fn a_cut_trace_opens_with_every_whole_block() {
    const COUNT: usize = 4200;
    let bytes = trace_of(COUNT as u64);
    let (whole, blocks) = (Contents::of(&open_bytes(&bytes).unwrap()), blocks(&bytes));
    let first_leaf = blocks.iter().position(|block| block.1 == 4).unwrap();
    assert!(
        open_bytes(&bytes[..blocks[first_leaf].0 - 1])
            .err()
            .unwrap()
            .to_string()
            .contains("cut short")
    );

    let (mut sizes, mut last_kind) = ([0; 3], 0);
    for &(offset, kind) in &blocks[first_leaf..] {
        let trace = open_bytes(&bytes[..offset + 9]).unwrap();
        assert!(!trace.run().complete);
        assert!(trace.run().warnings[0].contains(&format!("cut short after byte {offset};")));
        let mut part = Contents::of(&trace);
        let cut_spans = part.spans.extract_if(.., |span| whole.spans.binary_search(span).is_err());
        assert!(cut_spans.count() <= 1);
        assert!(part.links.iter().all(|link| whole.links.binary_search(link).is_ok()));
        assert!(part.links.windows(2).all(|pair| pair[0] != pair[1]));
        let now = [part.spans.len(), part.links.len(), part.values.len()];
        assert!(now >= sizes && (last_kind != 4 || now[0] > sizes[0]));
        (sizes, last_kind) = (now, kind);
    }
    assert_eq!(sizes, [2 * COUNT, COUNT, COUNT]);
}

#[test]
fn a_trace_that_lacks_only_its_last_bytes_loses_nothing() {
    let count = |trace: &Trace| {
        let (mut tasks, mut syncs, mut samples) = (Vec::new(), Vec::new(), Vec::new());
        trace
            .scan_tasks(|it| {
                tasks.push(it);
                Ok(())
            })
            .unwrap();
        trace
            .scan_syncs(ALL_TIME, |it| {
                syncs.push(it);
                Ok(())
            })
            .unwrap();
        trace
            .scan_samples(ALL_TIME, |it| {
                samples.push(it);
                Ok(())
            })
            .unwrap();
        assert!(!tasks.is_empty() && !syncs.is_empty() && !samples.is_empty());
        (tasks, syncs, samples, Contents::of(trace))
    };
    let bytes = fixture(2);
    for lost in [3, 16] {
        let [whole, cut] = [0, lost].map(|lost| open_bytes(&bytes[..bytes.len() - lost]).unwrap());
        assert_eq!(count(&cut), count(&whole));
    }
}

/// A checksum would stop nearly all damage at the door, so it is made to hold again.
#[test]
fn damage_behind_a_good_checksum_never_panics() {
    let seeds = [fixture(2), trace_of(40)];
    fuzz::rounds(1500, |random, folder| {
        let mut bytes = seeds[random.next_u32() as usize % seeds.len()].clone();
        let mut offsets: Vec<_> = blocks(&bytes).into_iter().map(|block| block.0).collect();
        offsets.push(bytes.len() - 16);
        let victim = random.next_u32() as usize % (offsets.len() - 1);
        let block = &mut bytes[offsets[victim]..offsets[victim + 1]];
        let mut body = block[14..].to_vec();
        fuzz::damage(&mut body, random);
        block[14..].iter_mut().zip(body).for_each(|(old, new)| *old = new);
        let mut checksum = flate2::Crc::new();
        checksum.update(&block[4..]);
        block[..4].copy_from_slice(&checksum.sum().to_le_bytes());
        bytes.truncate(bytes.len() - random.next_u32() as usize % 4 / 3);

        fs::write(folder.join("input"), bytes).unwrap();
        let Ok(trace) = support::open(&folder.join("input")) else { return };
        if fuzz::question(&trace).is_ok() {
            support::export(&trace, &Filter::default(), |export| {
                let empty = || tempfile::tempdir_in(folder).unwrap();
                drop(chrome::write(export, &mut io::sink()));
                drop(perfetto::write(export, &mut io::sink()));
                drop(pprof::write(export, &mut io::sink()));
                drop(otf2::write(export, empty().path()));
                drop(tau::write(export, empty().path()));
            });
        }
    });
}
