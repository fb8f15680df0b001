//! An event's arguments, as bytes that pass through the sorters.

use weftline_model::{KeyId, TaskId};
use weftline_store::sort::{Input, Put};
use weftline_store::{Datum, Result};

/// What a span says of itself beyond its arguments. It comes first, under the key 0.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// The id of its task, or 0.
    pub task: u64,
    /// Whether the task is to be assembled from such spans, and is not stated.
    pub is_run: bool,
    pub resumed: bool,
    pub unfinished: bool,
}

impl Traits {
    #[inline]
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let Some(rest) = bytes.strip_prefix(&[0]) else { return Ok(Self::default()) };
        let [flags, task] = Input(rest).numbers()?;
        Ok(Self {
            task,
            is_run: flags & 1 != 0,
            resumed: flags & 2 != 0,
            unfinished: flags & 4 != 0,
        })
    }
}

/// The arguments of one event. Of two with one key, the later counts.
#[derive(Clone, Debug, Default)]
pub struct Arguments(pub(super) Vec<u8>);

impl Arguments {
    /// No arguments.
    pub const NONE: &Self = &Self(Vec::new());

    /// Empties it for the next event.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Says of a span that begins with these arguments which stated task it belongs to, whether it is a
    /// later piece of a span, and whether it lacks its end.
    pub fn mark(&mut self, task: Option<TaskId>, resumed: bool, unfinished: bool) {
        self.set_traits(Traits {
            task: task.map_or(0, |id| id.0),
            is_run: false,
            resumed,
            unfinished,
        });
    }

    pub(super) fn set_traits(&mut self, Traits { task, is_run, resumed, unfinished }: Traits) {
        let flags = u64::from(is_run) | u64::from(resumed) << 1 | u64::from(unfinished) << 2;
        let length = self.0.len();
        self.0.numbers([0, flags, task]);
        self.0.rotate_left(length);
    }

    /// Adds one.
    #[inline]
    pub fn push(&mut self, key: KeyId, value: Datum) {
        let out = &mut self.0;
        let key = (u64::from(key.0) + 1) << 2;
        match value {
            Datum::Int(value) => {
                out.number(key);
                out.difference(value as u64, 0);
            }
            Datum::Uint(value) => out.numbers([key | 1, value]),
            Datum::Float(value) => {
                out.number(key | 2);
                out.float(value);
            }
            Datum::Text(text) => {
                out.number(key | 3);
                out.bytes(text);
            }
        }
    }
}

#[inline]
fn next<'a>(input: &mut Input<'a>) -> Result<(KeyId, Datum<'a>)> {
    let head = input.number()?;
    let value = match head & 3 {
        0 => Datum::Int(input.difference(0)? as i64),
        1 => Datum::Uint(input.number()?),
        2 => Datum::Float(input.float()?),
        _ => Datum::Text(input.bytes()?),
    };
    Ok((KeyId((head >> 2) as u32 - 1), value))
}

/// Reads arguments back.
pub struct Unpacker {
    /// For each key, where its last value ends in the latest list that had it.
    last: Vec<usize>,
}

impl Unpacker {
    pub fn new(keys: usize) -> Self {
        Self { last: vec![0; keys] }
    }

    /// Visits each key once, with its last value.
    #[inline]
    pub fn each(&mut self, bytes: &[u8], mut visit: impl FnMut(KeyId, Datum)) -> Result<()> {
        let mut input = Input(bytes);
        if bytes.first() == Some(&0) {
            input.numbers::<3>()?;
        }
        let bytes = input.0;
        while !input.0.is_empty() {
            let (key, _) = next(&mut input)?;
            self.last[key.index()] = input.0.len();
        }
        input = Input(bytes);
        while !input.0.is_empty() {
            let (key, value) = next(&mut input)?;
            if self.last[key.index()] == input.0.len() {
                visit(key, value);
            }
        }
        Ok(())
    }
}
