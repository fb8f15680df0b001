//! What the word of a [`Probe`](crate::record::Probe) means.

/// What a statement does to an activity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `async`, and any word that is none of the others: it creates one.
    Spawn,
    /// `at`.
    Visit,
    /// `fetch`: an `at` that only reads through a global reference.
    Fetch,
    /// `finish`.
    Finish,
    /// `clock`.
    Clock,
    /// `when`.
    When,
    /// `atomic`.
    Atomic,
    /// `call`: a method in a chain of calls.
    Call,
    /// `put` or `get`.
    Access,
}

impl Role {
    /// That of a word.
    pub fn of(word: &str) -> Self {
        match word {
            "at" => Self::Visit,
            "fetch" => Self::Fetch,
            "finish" => Self::Finish,
            "clock" => Self::Clock,
            "when" => Self::When,
            "atomic" => Self::Atomic,
            "call" => Self::Call,
            "put" | "get" => Self::Access,
            _ => Self::Spawn,
        }
    }

    /// Whether the activity is blocked in it.
    pub fn waits(self) -> bool {
        matches!(self, Self::Finish | Self::Clock | Self::When | Self::Atomic)
    }
}

/// Such as `async Heat.x10:42`.
pub fn region_name(word: &str, file: &str, line: u32) -> String {
    let word = if Role::of(word) == Role::Fetch { "at" } else { word };
    match file.rsplit('/').next().unwrap_or_default() {
        "" => word.to_owned(),
        name => format!("{word} {name}:{line}"),
    }
}
