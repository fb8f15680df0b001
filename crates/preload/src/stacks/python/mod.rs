//! Reads the frames of a thread of CPython from the interpreter's own structures, which change
//! meanwhile if the thread runs. So no address that is found there is trusted.

mod layout;
mod lines;

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use weftline_spool::record::Source;

pub use self::layout::Layout;
use super::PTHREAD_TID;

/// A deeper stack loses its outer frames.
const MAX_FRAMES: usize = 256;
/// Lists are not followed further than this, since a torn one may be a cycle.
const MAX_LINKS: usize = 1 << 14;
const MAX_CHARACTERS: u64 = 1024;
const MAX_TABLE_BYTES: u64 = 1 << 20;
/// How many code objects a reader remembers.
const MAX_CODES: usize = 1 << 13;
/// Frames with this owner or a higher one are the interpreter's, and mark where it was entered from C.
const OWNED_BY_INTERPRETER: u8 = 3;

/// The memory of a process.
pub trait Memory {
    /// `None` if not all of it can be read.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Option<()>;

    /// The 64-bit word there.
    #[inline(always)]
    fn word(&mut self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes).map(|()| u64::from_ne_bytes(bytes))
    }
}

/// The beginning of a structure.
struct Head<const BYTES: usize>([u8; BYTES]);

impl<const BYTES: usize> Head<BYTES> {
    #[inline(always)]
    fn at(memory: &mut impl Memory, address: u64) -> Option<Self> {
        let mut bytes = [0; BYTES];
        memory.read(address, &mut bytes).map(|()| Self(bytes))
    }

    #[inline(always)]
    fn bytes<const COUNT: usize>(&self, offset: u64) -> Option<[u8; COUNT]> {
        self.0.get(offset as usize..)?.first_chunk().copied()
    }

    #[inline(always)]
    fn word(&self, offset: u64) -> Option<u64> {
        self.bytes(offset).map(u64::from_ne_bytes)
    }

    #[inline(always)]
    fn int(&self, offset: u64) -> Option<i32> {
        self.bytes(offset).map(i32::from_ne_bytes)
    }
}

/// What tells a code object from a later one at its address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity {
    name: u64,
    file: u64,
    table: u64,
    first_line: i32,
}

/// What a walk comes upon, from the innermost frame outwards.
#[derive(Hash)]
enum Step {
    /// A code object, and the offset of its current instruction.
    Frame(Identity, i64),
    /// C called the interpreter for the last frame.
    Entry,
}

struct Code {
    function: String,
    file: String,
    table: Vec<u8>,
    /// Of its names.
    hash: u64,
}

/// A call of a Python function.
pub struct Frame {
    code: Arc<Code>,
    line: u32,
    is_entry: bool,
}

impl Frame {
    /// Its definition, with the word that stands for it in a stack.
    pub fn source(&self) -> Source<'_> {
        let Self { ref code, line, is_entry } = *self;
        let frame = Source::frame(FxBuildHasher.hash_one((code.hash, line)), is_entry);
        Source { frame, line, function: code.function.as_bytes(), file: code.file.as_bytes() }
    }
}

impl Layout {
    /// The `PyThreadState` of a thread, by the kernel's id.
    pub fn thread_state(&self, memory: &mut impl Memory, tid: u32) -> Option<u64> {
        let (mut interpreter, mut state) = (memory.word(self.interpreters)?, 0);
        for _ in 0..MAX_LINKS {
            if state == 0 {
                state = memory.word(interpreter.wrapping_add(self.interpreter_threads))?;
                interpreter = memory.word(interpreter.wrapping_add(self.interpreter_next))?;
            } else if self.is_state_of(memory, state, tid) {
                return Some(state);
            } else {
                state = memory.word(state.wrapping_add(self.thread_next))?;
            }
        }
        None
    }

    /// Whether that is still so.
    pub fn is_state_of(&self, memory: &mut impl Memory, state: u64, tid: u32) -> bool {
        let thread = memory.word(state.wrapping_add(self.thread_id));
        let head = thread.and_then(|it| Head::<4>::at(memory, it.wrapping_add(PTHREAD_TID)));
        head.and_then(|it| it.int(0)) == Some(tid as i32)
    }

    /// `None` if it meets anything that is no frame.
    #[inline(always)]
    fn walk<M: Memory>(
        &self,
        memory: &mut M,
        state: u64,
        mut visit: impl FnMut(&mut M, Step) -> Option<()>,
    ) -> Option<()> {
        let mut frame = memory.word(state.wrapping_add(self.thread_frame))?;
        if matches!(self.minor, 11 | 12) {
            frame = memory.word(frame.wrapping_add(self.cframe_frame))?;
        }
        for _ in 0..MAX_FRAMES {
            if frame == 0 {
                break;
            }
            let head = Head::<80>::at(memory, frame)?;
            let [mark] = head.bytes(self.frame_mark)?;
            if self.minor >= 12 && mark >= OWNED_BY_INTERPRETER {
                visit(memory, Step::Entry)?;
            } else {
                // The lowest bits are tags.
                let code = head.word(self.frame_code)? & !3;
                let (identity, offset) =
                    (self.identity(memory, code)?, self.offset(memory, frame, &head, code)?);
                visit(memory, Step::Frame(identity, offset))?;
                if self.minor < 11 || (self.minor == 11 && mark != 0) {
                    visit(memory, Step::Entry)?;
                }
            }
            frame = head.word(self.frame_previous)?;
        }
        Some(())
    }

    #[inline(always)]
    fn identity(&self, memory: &mut impl Memory, code: u64) -> Option<Identity> {
        let head = Head::<160>::at(memory, code)?;
        (head.word(self.object_type)? == self.code_type).then_some(Identity {
            name: head.word(self.code_name)?,
            file: head.word(self.code_file)?,
            table: head.word(self.code_table)?,
            first_line: head.int(self.code_first_line)?,
        })
    }

    /// How many bytes into its code a frame's instruction is.
    #[inline(always)]
    fn offset(
        &self,
        memory: &mut impl Memory,
        frame: u64,
        head: &Head<80>,
        code: u64,
    ) -> Option<i64> {
        if self.minor < 11 {
            let index = Head::<4>::at(memory, frame + self.frame_instruction)?.int(0)?;
            return Some(i64::from(index) * if self.minor == 9 { 1 } else { 2 });
        }
        // With no GIL, each thread runs a copy of the code.
        let start = match self.frame_copy {
            0 => code + self.code_instructions,
            copy => {
                let (copies, index) =
                    (memory.word(code + self.code_copies)?, head.int(copy)? as u32);
                memory.word(copies.wrapping_add(8 + 8 * u64::from(index)))?
            }
        };
        Some(head.word(self.frame_instruction)?.wrapping_sub(start) as i64)
    }

    /// Equal for equal stacks, and much quicker to find than their names.
    #[inline(always)]
    pub fn fingerprint(&self, memory: &mut impl Memory, state: u64) -> Option<u64> {
        let mut hash = 0;
        self.walk(memory, state, |_, step| {
            hash = FxBuildHasher.hash_one((hash, step));
            Some(())
        })?;
        Some(hash)
    }

    fn text(&self, memory: &mut impl Memory, object: u64) -> Option<String> {
        const ASCII: u64 = 1 << 4;
        const COMPACT: u64 = 1 << 3;
        let length = memory.word(object.wrapping_add(self.text_length))?.min(MAX_CHARACTERS);
        let state = memory.word(object.wrapping_add(self.text_state))? >> self.text_kind_shift;
        let width = Some(state & 7).filter(|it| state & COMPACT != 0 && matches!(it, 1 | 2 | 4))?;
        let header = if state & ASCII != 0 { self.ascii_size } else { self.compact_size };
        let mut bytes = vec![0; (length * width) as usize];
        memory.read(object.wrapping_add(header), &mut bytes)?;
        let point =
            |unit: &[u8]| unit.iter().rev().fold(0, |high, &low| high << 8 | u32::from(low));
        let points = bytes.chunks(width as usize).map(point);
        Some(points.map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
    }

    fn code(&self, memory: &mut impl Memory, identity: Identity) -> Option<Code> {
        let (function, file) =
            (self.text(memory, identity.name)?, self.text(memory, identity.file)?);
        let length = memory.word(identity.table.wrapping_add(self.bytes_length))?;
        let mut table = vec![0; length.min(MAX_TABLE_BYTES) as usize];
        memory.read(identity.table.wrapping_add(self.bytes_data), &mut table)?;
        Some(Code { hash: FxBuildHasher.hash_one((&function, &file)), function, file, table })
    }
}

/// Remembers the code objects of one process.
#[derive(Default)]
pub struct Reader(FxHashMap<Identity, Arc<Code>>);

impl Reader {
    /// The frames of a `PyThreadState`, the innermost first. `None` if they changed as they were read.
    pub fn frames(
        &mut self,
        layout: &Layout,
        memory: &mut impl Memory,
        state: u64,
    ) -> Option<Vec<Frame>> {
        if self.0.len() > MAX_CODES {
            self.0.clear();
        }
        let mut frames = Vec::<Frame>::new();
        layout.walk(memory, state, |memory, step| {
            let Step::Frame(identity, offset) = step else {
                frames.last_mut().into_iter().for_each(|it| it.is_entry = true);
                return Some(());
            };
            let code = match self.0.get(&identity) {
                Some(known) => known.clone(),
                None => {
                    self.0.entry(identity).or_insert(layout.code(memory, identity)?.into()).clone()
                }
            };
            // The interpreter puts a frame of its own beneath `__init__`, with that for its file too.
            if code.file != "__init__" {
                let line = lines::line(layout.minor, &code.table, identity.first_line, offset);
                frames.push(Frame { code, line, is_entry: false });
            }
            Some(())
        })?;
        Some(frames)
    }
}
