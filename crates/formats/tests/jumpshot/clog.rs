//! CLOG and CLOG2, written from their layouts.

use weftline_model::Category;

use crate::support::{self, fuzz, open_bytes, region, summary};
use crate::{arrows, communicators, definition, lacks, origin, refusal, timeline};

/// A log that is being written. A `version` of 0 is the first CLOG.
struct Log {
    version: u32,
    little_endian: bool,
    block: usize,
    blocks: Vec<u8>,
    /// Milliseconds, a communicator, a rank and a thread, for the next record.
    at: (f64, [i32; 3]),
}

fn padded(text: impl AsRef<[u8]>, length: usize) -> Vec<u8> {
    let mut bytes = text.as_ref().to_vec();
    bytes.resize(length, 0);
    bytes
}

impl Log {
    fn new(version: u32, block: usize) -> Self {
        Self { version, little_endian: false, block, blocks: Vec::new(), at: (1.0, [0; 3]) }
    }

    fn at(&mut self, time: f64, rank: i32) -> &mut Self {
        self.at = (time, [0, rank, 0]);
        self
    }

    fn ordered<const N: usize>(&self, mut big_endian: [u8; N]) -> [u8; N] {
        if self.little_endian {
            big_endian.reverse();
        }
        big_endian
    }

    /// `kinds` are the record's type in CLOG and in CLOG2.
    fn record(&mut self, kinds: [i32; 2], ints: &[i32], rest: &[u8]) -> &mut Self {
        let length = 24 + 4 * ints.len() + rest.len();
        if length > 24 && self.blocks.len() % self.block + length + 24 > self.block {
            self.end_block([-1, 1]);
        }
        let (time, [communicator, rank, thread]) = self.at;
        let header = match self.version {
            0 => vec![kinds[0], length as i32 / 8, rank, 0],
            10 | 20 => vec![kinds[1], rank],
            _ => vec![communicator, rank, thread, kinds[1]],
        };
        self.blocks.extend(self.ordered((time / 1e3).to_be_bytes()));
        for int in header.iter().chain(ints) {
            self.blocks.extend(self.ordered(int.to_be_bytes()));
        }
        self.blocks.extend(rest);
        self
    }

    fn end_block(&mut self, kinds: [i32; 2]) {
        self.record(kinds, &[], &[]);
        self.blocks.resize(self.blocks.len().next_multiple_of(self.block), 0xaa);
    }

    fn state(&mut self, begin: i32, colour: &str, name: &str, format: &str) -> &mut Self {
        let rest = match self.version {
            0 => [padded(colour, 24), padded(name, 16)].concat(),
            _ => [padded(colour, 24), padded(name, 32), padded(format, 40)].concat(),
        };
        self.record([6, 2], &[0, begin, begin + 1, 0], &rest)
    }

    fn event(&mut self, event: i32, cargo: &[u8]) -> &mut Self {
        match self.version {
            0 => self.record([1, 0], &[event, 0, 0, 0], &padded(cargo, 16)),
            _ if cargo.is_empty() => self.record([0, 5], &[event, 0], &[]),
            _ => self.record([0, 6], &[event, 0], &padded(cargo, 32)),
        }
    }

    fn message(&mut self, sends: bool, peer: i32, tag: i32, size: i32) -> &mut Self {
        let event = if sends { -101 } else { -102 };
        match self.version {
            0 => self.record([1, 0], &[event, peer, 0, 0], &padded(format!("{tag} {size}"), 16)),
            10 | 20 => self.record([0, 7], &[event, tag, peer, 0, size, 0], &[]),
            _ => self.record([0, 7], &[event, self.at.1[0], peer, tag, size, 0], &[]),
        }
    }

    fn shift(&mut self, milliseconds: f64) -> &mut Self {
        self.record([8, 11], &[], &self.ordered((milliseconds / 1e3).to_be_bytes()))
    }

    fn finish(&mut self) -> Vec<u8> {
        self.at(1e9, 0).end_block([-2, 0]);
        let order = if self.little_endian { "FALSE" } else { "TRUE " };
        let (version, block) = (self.version, self.block);
        let preamble =
            format!("CLOG-02.{version}\0is_big_endian=\0{order}\0block_size=\0{block}\0");
        [padded(preamble, if version == 0 { 0 } else { 1024 }), self.blocks.clone()].concat()
    }
}

/// Rank 1 receives 30 messages, from 10 ms before the clocks' zero. MPI's states are defined last.
fn exchange(log: &mut Log) -> Vec<u8> {
    let receive = 2 * 77 + i32::from(log.version == 0);
    log.state(600, "navy blue:gray3", "solve", "").at(-10.0, 1).shift(500.0);
    for round in 0..30 {
        let time = f64::from(round * 10 - 10);
        log.at(time, 0).event(600, b"go").at(time + 1.0, 1).event(receive, b"");
        log.at(time + 2.0, 0).message(true, 1, round % 2, 8 * round);
        log.at(time + 3.0, 0).event(601, b"done");
        log.at(time + 4.0, 1).message(false, 0, round % 2, 8 * round);
        log.at(time + 5.0, 1).event(receive + 1, b"");
    }
    let name = if log.version == 0 { "RECV" } else { "MPI_Recv" };
    log.state(receive, "green", name, "").finish()
}

#[test]
fn every_version_gives_the_same_trace() {
    let first = [(1024, false), (65536, false), (1024, true)];
    let first = first.map(|(block, little_endian)| Log { little_endian, ..Log::new(0, block) });
    let second = [10, 20, 30, 40, 41, 42, 43, 44].map(|version| Log::new(version, 512));
    for mut log in first.into_iter().chain(second) {
        let bytes = exchange(&mut log);
        let trace =
            open_bytes(if log.version == 44 { support::gzip(&bytes) } else { bytes }).unwrap();
        let (format, name) =
            if log.version == 0 { ("CLOG", "RECV") } else { ("CLOG2", "MPI_Recv") };
        assert!(trace.run().complete && origin(&trace).format == format, "{:?}", trace.run());
        let starts = (0..30).map(|round| round * 10);
        let solves = starts
            .clone()
            .map(|at| format!("0 solve {at}..{} end info=\"done\" info=\"go\"", at + 3));
        let receives = starts.map(|at| format!("1 {name} {}..{}", at + 1, at + 5));
        assert_eq!(timeline(&trace), Vec::from_iter(solves.chain(receives)));
        let sent = (0..30)
            .map(|n| format!("0@{} > 1@{} tag {} bytes {}", n * 10 + 2, n * 10 + 4, n % 2, n * 8));
        assert_eq!(arrows(&trace), Vec::from_iter(sent));
        let (solve, receive) = (definition(&trace, "solve"), definition(&trace, name));
        assert_eq!((solve.colour, receive.colour), (Some(0x80), Some(0xff00)));
        assert_eq!(
            (receive.category, summary(&trace).idle_ns),
            (Category::Message, 120 * crate::MS)
        );
    }
}

#[test]
fn a_cut_log_names_mpis_calls_by_their_numbers() {
    for version in [0, 44] {
        let bytes = exchange(&mut Log::new(version, 1024));
        let trace = open_bytes(&bytes[..4000]).unwrap();
        lacks(&trace, "cut short at byte 4000");
        let summary = summary(&trace);
        assert!(summary.messages.matched >= 8 && region(&summary, "MPI_Recv").calls.unwrap() >= 8);
        assert_eq!(origin(&trace).repaired["kind of event with no definition"], 2);
    }
}

#[test]
fn what_follows_damage_still_gives_its_definitions() {
    for filler in [0, 0x55] {
        let mut bytes = exchange(&mut Log::new(44, 1024));
        bytes[3072..4096].fill(filler);
        let trace = open_bytes(bytes).unwrap();
        lacks(&trace, "damaged at byte 3072");
        assert_eq!(definition(&trace, "MPI_Recv").colour, Some(0xff00));
        assert_eq!(arrows(&trace).len(), 6);
    }
}

#[test]
fn a_process_own_log_is_shifted() {
    let mut log = Log { little_endian: true, ..Log::new(44, 1024) };
    log.state(600, "", "a", "").at(1.0, 3).shift(0.0).event(600, b"");
    let trace = open_bytes(log.at(2.0, 3).shift(40.0).event(601, b"").finish()).unwrap();
    lacks(&trace, "did not merge");
    assert_eq!(timeline(&trace), ["3 a 0..41"]);
}

#[test]
fn states_recur_overlap_and_lack_ends() {
    let mut log = Log::new(44, 1024);
    log.state(600, "", "a", "").state(602, "", "b", "");
    for (time, event) in (1..).zip([603, 600, 600, 601, 602, 601, 603, 602, 777]) {
        log.at(time.into(), 0).event(event, b"");
    }
    let trace =
        open_bytes(log.at(f64::NAN, 0).event(600, b"").message(true, -2, 0, 0).finish()).unwrap();
    assert_eq!(
        timeline(&trace),
        ["0 a 1..5", "0 a 2..3", "0 b 4..6", "0 b 7..8", "0 event 777 8..8"]
    );
    let origin = origin(&trace);
    let skipped = ["end with no begin", "message with no peer", "record with an impossible time"];
    assert_eq!(origin.skipped, skipped.map(|kind| (kind.to_owned(), 1)).into());
    assert_eq!(origin.repaired["begin with no end"], 1);
}

#[test]
fn values_are_unpacked_by_their_format() {
    let mut log = Log::new(44, 1024);
    log.state(600, "", "a", "%h %l, mask: %x f=%e s=%s").state(602, "", "b", "n=%X %s");
    let (long, float) = ((1i64 << 60).to_be_bytes(), 1.5f32.to_be_bytes());
    log.event(600, &[b"\xff\xfe", &long[..], &[0xff; 4], &float, b"\0\x02hi"].concat())
        .event(601, b"");
    log.at(2.0, 0).event(602, b"").event(603, &[0xff; 10]);
    let trace = open_bytes(log.finish()).unwrap();
    let first = "0 a 0..0 f=1.5 info=-2 info 2=1152921504606846976 mask=4294967295 s=\"hi\"";
    assert_eq!(timeline(&trace), [first, "0 b 1..1 n=18446744073709551615"]);
    assert_eq!(origin(&trace).skipped["info that does not fit its format"], 1);
}

#[test]
fn communicators_threads_and_worlds_find_their_ranks() {
    let mut log = Log::new(44, 1024);
    // Communicator 5 has the world's ranks 2 and 0. Communicator 9 is a second world.
    for [how, communicator, rank, world_rank] in [[100, 5, 0, 2], [100, 5, 1, 0], [0, 9, 0, 0]] {
        log.at(1.0, world_rank).record([0, 9], &[how, communicator, rank, world_rank], &[7; 32]);
    }
    for (time, [communicator, rank, thread]) in
        (1..).zip([[5, 0, 0], [5, 0, 3], [0, 2, 3], [9, 0, 0]])
    {
        log.at = (time.into(), [communicator, rank, thread]);
        log.event(5000, b"");
    }
    log.at = (5.0, [5, 0, 3]);
    log.message(true, 1, 4, 16).at = (6.0, [5, 1, 0]);
    let trace = open_bytes(log.message(false, 0, 4, 16).finish()).unwrap();
    assert_eq!(arrows(&trace), ["2@4 > 0@5 tag 4 bytes 16"]);
    assert_eq!(communicators(&trace)[&4], [[2, 0]]);
    let threads =
        Vec::from_iter(summary(&trace).per_thread.iter().map(|it| (it.world.unwrap(), it.process)));
    assert_eq!(threads, [(0, 0), (0, 2), (0, 2), (1, 0)]);
}

#[test]
fn colours_are_x11s() {
    let mut colours =
        vec![("#ff8000".to_owned(), Some(0xff_8000)), ("MPE_CHOOSE_COLOR".into(), None)];
    match std::fs::read_to_string("/usr/share/X11/rgb.txt") {
        Ok(table) => {
            for line in table.lines().filter(|it| !it.starts_with('!') && !it.contains("Debian")) {
                let words = Vec::from_iter(line.split_whitespace());
                let value =
                    words[..3].iter().fold(0, |sum, it| sum * 256 + it.parse::<u32>().unwrap());
                colours.push((words[3..].join(" "), Some(value)));
            }
        }
        Err(_) => support::skip("X11's rgb.txt is missing"),
    }
    let mut log = Log::new(44, 65536);
    for (event, (name, _)) in (600..).step_by(2).zip(&colours) {
        log.state(event, name, name, "").event(event, b"").event(event + 1, b"");
    }
    let trace = open_bytes(log.finish()).unwrap();
    colours
        .iter()
        .for_each(|(name, colour)| assert_eq!(definition(&trace, name).colour, *colour, "{name}"));
}

#[test]
fn bad_headers_are_refused_with_their_cause() {
    assert!(refusal(&Log::new(99, 1024).finish()).contains("CLOG-02.10 to CLOG-02.44"));
    assert!(refusal(&Log::new(44, 1024).finish()[..500]).contains("byte 500, in its header"));
    let huge = padded("CLOG-02.44\0block_size=\x004000000000\0", 2000);
    assert!(refusal(&huge).contains("size of its blocks in bytes is past Weftline's limit"));
    assert!(refusal(&[0; 70_000]).contains("CLOG2, SLOG2"));
}

#[test]
fn damaged_logs_are_read_or_refused() {
    [0, 20, 44]
        .into_iter()
        .for_each(|version| fuzz::bytes(&exchange(&mut Log::new(version, 1024)), 150));
}
