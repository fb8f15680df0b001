//! Writes one thread's samples. Each stack and each name is defined once, before its first use.

use std::iter;
use std::os::unix::ffi::OsStrExt;

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_preload::stacks::python;
use weftline_spool::frame::Piece;
use weftline_spool::marks::SAMPLES;
use weftline_spool::record::{Binary, CallPath, Callee, Missed, SwitchesSeen, Ticks};
use weftline_spool::wire::Encode;

use super::maps::Frame;

/// With more stacks than this, it forgets them and defines them anew.
const MAX_STACKS: usize = 1 << 16;

pub struct Stream {
    /// The next.
    piece: Piece,
    pending: Vec<u8>,
    /// By their callers and their innermost frames.
    stacks: FxHashMap<(u32, u64), u32>,
    count: u32,
    /// Its own numbers, by the sampler's.
    binaries: FxHashMap<u64, u32>,
    sources: FxHashSet<u64>,
    /// The latest such stretch, unless it is written.
    seen: Option<SwitchesSeen>,
    /// Samples that were lost since the last piece.
    pub missed: u64,
}

impl Stream {
    pub fn new(pid: u32, tid: u32, start: Ticks) -> Self {
        let piece =
            Piece { pid, start, stream: SAMPLES + tid, opens_chunk: true, ..Piece::default() };
        let (pending, stacks, binaries, sources) = Default::default();
        Self { piece, pending, stacks, count: 0, binaries, sources, seen: None, missed: 0 }
    }

    pub fn add(&mut self, record: &impl Encode) {
        let start = self.pending.len();
        self.pending.extend(iter::repeat_n(0, record.size()));
        record.encode(&mut self.pending[start..]);
    }

    /// Says that all of the thread's preemptions between two times have been added.
    pub fn note_switches_seen(&mut self, start: Ticks, end: Ticks) {
        self.seen.take_if(|it| it.end != start).inspect(|earlier| self.add(earlier));
        self.seen.get_or_insert(SwitchesSeen { start, end }).end = end;
    }

    /// The number of a stack. Both lists have the innermost frame first.
    pub fn stack(&mut self, native: &[Frame], python: &[python::Frame]) -> u32 {
        if self.stacks.len() > MAX_STACKS {
            self.stacks.clear();
        }
        let mut stack = 0;
        for source in python.iter().rev().map(python::Frame::source) {
            if self.sources.insert(source.frame) {
                self.add(&source);
            }
            stack = self.callee(stack, source.frame);
        }
        for frame in native.iter().rev() {
            let word = self.word(frame);
            stack = self.callee(stack, word);
        }
        stack
    }

    fn callee(&mut self, caller: u32, frame: u64) -> u32 {
        let stack = *self.stacks.entry((caller, frame)).or_insert(self.count + 1);
        if stack > self.count {
            self.count = stack;
            self.add(&Callee { caller, frame });
        }
        stack
    }

    fn word(&mut self, Frame { binary, address }: &Frame) -> u64 {
        let Some(binary) = binary else { return CallPath::frame(0, *address) };
        let next = self.binaries.len() as u32 + 1;
        let number = *self.binaries.entry(binary.serial).or_insert(next);
        if number == next {
            self.add(&Binary {
                number,
                path: binary.path.as_os_str().as_bytes(),
                build_id: &binary.build_id,
            });
        }
        CallPath::frame(number, *address)
    }

    /// What is not yet saved, if anything.
    pub fn take(&mut self) -> Option<(Piece, Vec<u8>)> {
        self.seen.take().inspect(|seen| self.add(seen));
        if let count @ 1.. = std::mem::take(&mut self.missed) {
            self.add(&Missed { count });
        }
        let bytes = Some(std::mem::take(&mut self.pending)).filter(|it| !it.is_empty())?;
        let piece = Piece { length: bytes.len() as u32, ..self.piece };
        self.piece.position += bytes.len() as u64;
        Some((piece, bytes))
    }
}
