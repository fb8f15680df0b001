//! What can go wrong. Callers add which file it was.

/// The result of reading or writing a trace.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a trace could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file is something else.
    #[error("it is not a Weftline trace; `weftline run -- COMMAND` records one")]
    NotATrace,
    /// The file lacks its end.
    #[error("the file is cut short; copy it again, or build it again with `weftline merge`")]
    CutShort,
    /// A checksum does not hold, or the contents make no sense.
    #[error("the file is damaged ({0}); copy it again, or build it again with `weftline merge`")]
    Damaged(Box<str>),
    /// A later release wrote it, in a way that this one cannot skip.
    #[error("a later Weftline wrote it ({0}); upgrade Weftline to open it")]
    Newer(Box<str>),
    /// The caller named something that the trace lacks.
    #[error("the trace has no such {0}")]
    NoSuch(&'static str),
}

impl Error {
    #[cold]
    /// `what` says what is wrong.
    pub fn damaged(what: impl std::fmt::Display) -> Self {
        Self::Damaged(what.to_string().into())
    }
}
