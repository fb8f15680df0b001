//! Damages files at random, from a fixed seed, and checks that each is read or refused: with no
//! panic and no large allocation. `WEFTLINE_FUZZ=N` makes the runs N times as long.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use weftline_analysis::{Filter, Summary};
use weftline_store::{ALL_TIME, Trace};

use super::contents::Contents;

/// Far more than a small file has any use for.
const MAX_ALLOCATION: usize = 60 << 20;

/// Remembers the largest allocation that is too large, on the threads that fuzz.
struct Watch;
static LARGEST: AtomicUsize = AtomicUsize::new(0);
thread_local!(static FUZZING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

fn note(size: usize) {
    if size > MAX_ALLOCATION && FUZZING.get() {
        LARGEST.fetch_max(size, Ordering::Relaxed);
    }
}

// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Watch {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(layout.size());
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(size);
        // SAFETY: the caller's promises are the same.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watch = Watch;

const TOKENS: [&[u8]; 12] = [
    b"\0\0\0\0",
    b"\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\x7f\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\x08\0\0\x08",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"\xff\xff\xff\x3f",
    b"\x7f\xf0\0\0\0\0\0\0",
    b"99999999999999999",
    b"e308",
    b"-",
    b"\"",
];

pub fn damage(bytes: &mut Vec<u8>, random: &mut TestRng) {
    let mut below = |limit: usize| random.next_u64() as usize % limit.max(1);
    for _ in 0..1 << below(4) {
        // Headers are small and matter most.
        let reach = if below(4) == 0 { bytes.len().min(256) } else { bytes.len() };
        let (at, from, token) = (below(reach), below(bytes.len()), TOKENS[below(TOKENS.len())]);
        let piece = from..bytes.len().min(from + 1 + below(64));
        match below(16) {
            _ if bytes.is_empty() => {}
            0..4 => bytes[at] ^= 1 << below(8),
            4..7 => bytes[at] = below(256) as u8,
            7..10 => bytes[at..].iter_mut().zip(token).for_each(|(byte, new)| *byte = *new),
            10 => drop(bytes.splice(at..at, token.iter().copied())),
            11 => drop(bytes.splice(at..at, bytes[piece].to_vec())),
            12 | 13 => {
                let length = piece.len().min(bytes.len() - at);
                bytes.copy_within(from..from + length, at);
            }
            14 => drop(bytes.drain(piece)),
            _ => bytes.truncate(from),
        }
    }
}

/// Asks what the commands ask.
pub fn question(trace: &Trace) -> weftline_store::Result<()> {
    Summary::of(trace, &Filter::default())?;
    let middle = Filter { start: Some(trace.run().duration / 2), ..Filter::default() };
    Summary::of(trace, &middle)?;
    Contents::read(trace)?;
    for track in middle.select(trace)?.tracks() {
        trace.replay_track(track, ALL_TIME, |_| Ok(()))?;
    }
    trace.scan_tasks(|_| Ok(()))?;
    trace.scan_samples(ALL_TIME, |_| Ok(()))
}

/// Runs `attempt` this often, or longer, on threads whose allocations are watched. It is given
/// the round's dice, and a folder that is kept if it panics.
pub fn rounds(rounds: usize, attempt: impl Fn(&mut TestRng, &Path) + Sync) {
    let longer = std::env::var("WEFTLINE_FUZZ").map_or(1, |times| times.parse().unwrap());
    let pool = rayon::ThreadPoolBuilder::new().start_handler(|_| FUZZING.set(true));
    let (pool, folder) = (pool.num_threads(2).build().unwrap(), tempfile::tempdir().unwrap());
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for round in 0..rounds * longer {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            pool.install(|| attempt(&mut random, folder.path()));
            assert_eq!(LARGEST.swap(0, Ordering::Relaxed), 0, "bytes were allocated at once");
        }));
        if outcome.is_err() {
            panic!("round {round} failed; its input is in {}", folder.keep().display());
        }
    }
}

/// Each file under a path, unpacked, with where its copy goes.
fn files(path: &Path, copy: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    if path.is_dir() {
        let mut names: Vec<_> =
            fs::read_dir(path).unwrap().map(|it| it.unwrap().file_name()).collect();
        names.sort();
        return names.iter().flat_map(|name| files(&path.join(name), &copy.join(name))).collect();
    }
    let (bytes, mut unpacked) = (fs::read(path).unwrap(), Vec::new());
    let is_gzip = flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut unpacked).is_ok();
    vec![(copy.to_owned(), if is_gzip { unpacked } else { bytes })]
}

/// Fuzzes with a file, or with a folder's files. A trace that opens must answer every question.
pub fn path(seed: &Path, count: usize) {
    let (files, opened) = (files(seed, Path::new("input")), AtomicUsize::new(0));
    rounds(count, |random, folder| {
        let victim = random.next_u32() as usize % files.len();
        for (index, (name, bytes)) in files.iter().enumerate() {
            let mut bytes = bytes.clone();
            if index == victim {
                damage(&mut bytes, random);
            }
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), bytes).unwrap();
        }
        if let Ok(trace) = super::open(&folder.join("input")) {
            question(&trace).unwrap();
            opened.fetch_add(1, Ordering::Relaxed);
        }
    });
    assert!(opened.into_inner() > 0, "every copy was refused, so little was tested");
}

/// The same with a file of these bytes.
pub fn bytes(seed: &[u8], count: usize) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), seed).unwrap();
    path(file.path(), count);
}
