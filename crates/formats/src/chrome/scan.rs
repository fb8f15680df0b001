//! Follows the file's outer structure, and cuts it into batches of events.

use super::event::{Batch, Event};
use super::json::{Cursor, Skipper, Step, Stop};
use crate::{Error, Notes, Result, Source, limits};

const BATCH_BYTES: usize = 256 << 10;
/// A list that begins with this many things which are no events is no trace.
const MAX_STRANGERS: u64 = 10_000;
/// How much of a file may be passed over before it shows an event.
const MAX_PREAMBLE: u64 = 1 << 30;

/// What the file holds besides its events.
#[derive(Default)]
pub struct Outline {
    pub notes: Notes,
    /// The nanoseconds since 1970 at the file's time 0.
    pub epoch: Option<u64>,
    /// The rank that wrote it.
    pub rank: Option<u32>,
    /// How many ranks its run had, or 0.
    pub ranks: u64,
    /// How many process groups PyTorch had.
    pub groups: u64,
}

#[derive(Clone, Copy, Default)]
enum State {
    /// Before, between or after whole traces.
    #[default]
    Outside,
    /// Among the keys of the object form.
    Keys,
    Skipping(Skipper),
    Events(List),
    /// After damage, looking for the next event.
    Lost(List),
}

/// What holds the events.
#[derive(Clone, Copy, PartialEq, Eq)]
enum List {
    Array,
    InObject,
    /// Nothing: they follow one another, as in JSON Lines.
    Bare,
}

#[derive(Default)]
struct Scanner {
    state: State,
    outline: Outline,
    /// Whether it has seen an event or `traceEvents`.
    is_trace: bool,
    strangers: u64,
    /// Whether the file goes on after the bytes in hand.
    has_more: bool,
}

/// `swap` takes a full batch and gives an empty one.
pub fn scan(mut source: Source, mut swap: impl FnMut(Batch) -> Result<Batch>) -> Result<Outline> {
    let is_empty_list = source.head().trim_ascii().strip_prefix(b"[").map(<[u8]>::trim_ascii);
    let is_trace = matches!(is_empty_list, Some(b"" | b"]"));
    let mut scanner = Scanner { is_trace, ..Scanner::default() };
    let (mut batch, mut rest) = (Batch::default(), Vec::new());
    loop {
        let Batch { bytes, events, arguments, extras } = &mut batch;
        events.clear();
        arguments.clear();
        extras.clear();
        let start = source.position() - rest.len() as u64;
        let what = format_args!("the size of the event at byte {start}");
        limits::check(rest.len() as u64, limits::RECORD, what)?;
        bytes.clone_from(&rest);
        // Doubling keeps the work on a long event in proportion to its length.
        let has_more = source.append_to(bytes, BATCH_BYTES.max(rest.len()) as u64)?;
        scanner.has_more = has_more;
        let used = scanner.fill(&mut batch, start, &source)?;
        batch.bytes[used..].clone_into(&mut rest);
        if !scanner.is_trace
            && (!has_more || scanner.strangers > MAX_STRANGERS || start > MAX_PREAMBLE)
        {
            let is_cut =
                !has_more && scanner.strangers == 0 && !matches!(scanner.state, State::Outside);
            let what = match is_cut {
                true => "JSON that ends before any trace event",
                false => "JSON, but holds no trace events",
            };
            return Err(Error::Unknown(what));
        }
        if !batch.events.is_empty() {
            batch = swap(batch)?;
        }
        if !has_more {
            return Ok(scanner.finish(&source, &rest));
        }
    }
}

impl Scanner {
    /// Takes what is whole in the batch's bytes, and says how many that used.
    fn fill(&mut self, batch: &mut Batch, start: u64, source: &Source) -> Result<usize> {
        let bytes = std::mem::take(&mut batch.bytes);
        let (mut cursor, mut used) = (Cursor { bytes: &bytes, at: 0 }, 0);
        loop {
            let Err(stop) = self.step(&mut cursor, &mut used, batch) else {
                used = cursor.at;
                continue;
            };
            let (place, path) = (start + cursor.at as u64, source.path().display());
            let past = |what, limit| {
                Err(Error::Limit { what: format!("{what} at byte {place}").into(), limit })
            };
            match (stop, self.state) {
                (Stop::More, _) => break,
                (Stop::Deep, _) => return past("the nesting", limits::NESTING),
                (Stop::Long, _) => return past("the length of the string", limits::STRING),
                (Stop::Bad(_), State::Lost(_)) => self.strangers += 1,
                (Stop::Bad(expected), state) => {
                    self.outline.notes.skip("damaged text", 1);
                    self.outline.notes.lack(format_args!(
                        "{path} is damaged at byte {place} ({expected} was expected); what is whole around it is shown."
                    ));
                    self.strangers += 1;
                    self.state = State::Lost(match state {
                        State::Events(list) => list,
                        State::Keys => List::InObject,
                        _ => List::Array,
                    });
                }
            }
            used = cursor.at;
        }
        batch.bytes = bytes;
        Ok(used)
    }

    /// Takes one thing. `used` is moved past what need not be seen again if that fails.
    #[inline]
    fn step(&mut self, cursor: &mut Cursor, used: &mut usize, batch: &mut Batch) -> Step<()> {
        let first = match &mut self.state {
            State::Skipping(skipper) => skipper.skip(cursor).map(|()| 0),
            State::Lost(_) => {
                let rest = &cursor.bytes[cursor.at..];
                let brace = memchr::memchr(b'{', rest);
                cursor.at += brace.unwrap_or(rest.len());
                brace.map(|_| b'{').ok_or(Stop::More)
            }
            _ => cursor.next_item(),
        };
        *used = cursor.at;
        match (self.state, first?) {
            (State::Skipping(_), _) => self.state = State::Keys,
            (State::Events(list) | State::Lost(list), b'{') => {
                let start = cursor.at;
                let event =
                    match Event::parse::<false>(cursor, &mut batch.arguments, &mut batch.extras) {
                        Err(bad @ Stop::Bad(_)) => self.parse_loosely(cursor, start, bad, batch)?,
                        event => event?,
                    };
                if event.phase.is_there() {
                    (self.is_trace, self.state) = (true, State::Events(list));
                } else {
                    self.strangers += 1;
                }
                if let State::Events(_) = self.state {
                    batch.events.push(event);
                }
            }
            (State::Events(list), b']') => {
                cursor.at += 1;
                self.state = if list == List::InObject { State::Keys } else { State::Outside };
            }
            (State::Events(_), b'n') => {
                let is_null = !cursor.value()?.is_there();
                self.outline.notes.skip("null", is_null.then_some(1).ok_or(Stop::Bad("an event"))?);
            }
            (State::Events(_) | State::Lost(_), _) => return Err(Stop::Bad("an event")),
            (State::Outside, b'[') => {
                cursor.at += 1;
                self.state = State::Events(List::Array);
            }
            (State::Outside, b'{') => {
                let mut ahead = Cursor { bytes: cursor.bytes, at: cursor.at };
                let event = Event::parse::<false>(&mut ahead, &mut Vec::new(), &mut Vec::new());
                if event.is_ok_and(|event| event.phase.is_there()) {
                    self.state = State::Events(List::Bare);
                } else {
                    cursor.at += 1;
                    self.state = State::Keys;
                }
            }
            (State::Outside, _) => return Err(Stop::Bad("the end of the file")),
            (State::Keys, _) => self.member(cursor)?,
        }
        Ok(())
    }

    /// Tries again an event that begins at `start`, and was found `bad`.
    #[cold]
    fn parse_loosely(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        bad: Stop,
        batch: &mut Batch,
    ) -> Step<Event> {
        let mut again = Cursor { bytes: cursor.bytes, at: start };
        match Event::parse::<true>(&mut again, &mut batch.arguments, &mut batch.extras) {
            Ok(event)
                if event.phase.raw(cursor.bytes).len() == 1
                    && matches!(self.state, State::Events(_)) =>
            {
                self.outline.notes.repair("event with a missing value or a bare quote", 1);
                cursor.at = again.at;
                Ok(event)
            }
            Err(Stop::More) if self.has_more => Err(Stop::More),
            _ => Err(bad),
        }
    }

    /// Takes a key of the object form.
    fn member(&mut self, cursor: &mut Cursor) -> Step<()> {
        let Some(key) = cursor.key()? else {
            self.strangers += 1;
            self.state = State::Outside;
            return Ok(());
        };
        match (key.raw(cursor.bytes), cursor.peek()?) {
            (b"traceEvents", b'[') => {
                cursor.at += 1;
                (self.is_trace, self.state) = (true, State::Events(List::InObject));
            }
            (b"distributedInfo", b'{') => {
                let text = cursor.value()?.raw(cursor.bytes);
                let facts: serde_json::Value = serde_json::from_slice(text).unwrap_or_default();
                self.outline.rank = facts["rank"].as_u64().and_then(|rank| rank.try_into().ok());
                self.outline.ranks = facts["world_size"].as_u64().unwrap_or(0);
                self.outline.groups = facts["pg_count"].as_u64().unwrap_or(1);
            }
            (key, b'{' | b'[' | b'"') => {
                if let b"systemTraceEvents" | b"samples" | b"powerTraceAsString" = key {
                    self.outline.notes.skip(&format!("{} section", key.escape_ascii()), 1);
                }
                self.state = State::Skipping(Skipper::default());
            }
            (key, _) => {
                let number = cursor.value()?.parse::<u64>(cursor.bytes);
                match key {
                    b"baseTimeNanoseconds" => self.outline.epoch = number,
                    b"beginningOfTime" => {
                        self.outline.epoch = number.and_then(|it| it.checked_mul(1000))
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// `rest` is what could not be used at the end of the file.
    fn finish(mut self, source: &Source, rest: &[u8]) -> Outline {
        let notes = &mut self.outline.notes;
        match (self.state, rest) {
            (State::Outside | State::Events(List::Bare) | State::Lost(_), []) => {}
            // The format allows it, so that a program need not end cleanly.
            (State::Events(List::Array), []) => notes.repair("missing closing bracket", 1),
            _ => {
                notes.skip("event that is cut short", u64::from(rest.starts_with(b"{")));
                notes.cut(source.path(), format_args!("byte {}", source.position()));
            }
        }
        self.outline
    }
}
