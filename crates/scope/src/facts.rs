//! What is known of an event.

use std::ops::Not;

/// An answer. `and` is the least of two, and `or` the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    /// Whatever else is learnt.
    No,
    /// It depends on what is not known yet.
    Maybe,
    /// Whatever else is learnt.
    Yes,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Maybe => Self::Maybe,
            Self::Yes => Self::No,
        }
    }
}

/// A kind of event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A state, or a call of a runtime.
    #[default]
    Span,
    /// A marked moment.
    Instant,
    /// A reading of one of the program's counters.
    Counter,
    /// An end of a message or of the program's own link, or a one-sided access.
    Message,
    /// A member's part in a collective.
    Collective,
    /// A task or an activity.
    Task,
    /// An activity's visit to another place.
    At,
    /// A `finish`.
    Finish,
    /// A clock's advance.
    Clock,
    /// A `when`.
    When,
    /// An `atomic`.
    Atomic,
}

impl Kind {
    pub(crate) const WORDS: [(&str, Self); 12] = [
        ("span", Self::Span),
        ("instant", Self::Instant),
        ("counter", Self::Counter),
        ("message", Self::Message),
        ("collective", Self::Collective),
        ("task", Self::Task),
        ("async", Self::Task),
        ("at", Self::At),
        ("finish", Self::Finish),
        ("clock", Self::Clock),
        ("when", Self::When),
        ("atomic", Self::Atomic),
    ];
}

/// `None` is what is not known yet. What an event does not have is empty, or 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts<'a> {
    /// Its kind.
    pub kind: Kind,
    /// Its region's name.
    pub region: Option<&'a str>,
    /// The class of its function.
    pub class: Option<&'a str>,
    /// Its function, without the class.
    pub method: Option<&'a str>,
    /// Its source file.
    pub file: Option<&'a str>,
    /// The line in that file.
    pub line: Option<u32>,
    /// Its rank, place or locale.
    pub process: Option<u32>,
    /// Its communicator's name.
    pub communicator: Option<&'a str>,
    /// The regions that its thread is in, the outermost first.
    pub context: Option<&'a [&'a str]>,
    /// When it began and ended, in nanoseconds since the run began.
    pub interval: Option<(u64, u64)>,
    /// Whether it goes on after that, for a time that is not known.
    pub is_open: bool,
    /// How many of its region came before it on its thread.
    pub ordinal: Option<u64>,
}

/// The class and the method of a name such as `mesh::Grid::refine(int)`.
pub fn split_function(name: &str) -> (&str, &str) {
    let mut depth = 0i32;
    let (mut parting, mut end) = (None, name.len());
    for (index, byte) in name.bytes().enumerate() {
        match byte {
            b'(' if depth == 0 && index > 0 => {
                end = index;
                break;
            }
            b'<' | b'(' => depth += 1,
            b'>' | b')' => depth -= 1,
            b':' if depth == 0 && name[index..].starts_with("::") => parting = Some(index),
            _ => {}
        }
    }
    parting.map_or(("", &name[..end]), |index| (&name[..index], &name[index + 2..end]))
}
