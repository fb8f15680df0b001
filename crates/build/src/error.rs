//! What can go wrong. Callers add which trace it was.

use std::fmt::Display;
use std::io;

/// The result of reading or writing another tool's format.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused.
    #[error(transparent)]
    Io(io::Error),
    /// The `.weft` file could not be read or written.
    #[error(transparent)]
    Store(weftline_store::Error),
    /// The file is something else.
    #[error(
        "it is {0}. Weftline reads its own .weft files, OTF2, Chrome trace JSON, Perfetto, CLOG, \
         CLOG2, SLOG2, Paraver, perf, TAU profiles, pprof and VisualDebug, gzipped or not; `weftline run -- COMMAND` records \
         a trace"
    )]
    Unknown(&'static str),
    /// Nothing in the file is whole enough to show.
    #[error("it is damaged ({0}); copy it again, or write it again with the tool that made it")]
    Damaged(Box<str>),
    /// The file passes one of the [`limits`](crate::limits).
    #[error(
        "{what} is past Weftline's limit of {limit}; if the file is not damaged, record less or \
         split it"
    )]
    Limit {
        /// What is too large, and where.
        what: Box<str>,
        /// The most that is allowed.
        limit: u64,
    },
    /// It cannot be done. The text names the cause and the way out.
    #[error("{0}")]
    Unsupported(Box<str>),
}

impl Error {
    /// `what` says what is wrong, and where.
    #[cold]
    pub fn damaged(what: impl Display) -> Self {
        Self::Damaged(what.to_string().into())
    }

    /// `why` names the cause and the way out.
    #[cold]
    pub fn unsupported(why: impl Display) -> Self {
        Self::Unsupported(why.to_string().into())
    }
}

// An error keeps its kind on its way through `Read` or through the store's callbacks.

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl From<weftline_store::Error> for Error {
    fn from(error: weftline_store::Error) -> Self {
        match error {
            weftline_store::Error::Io(error) => error.into(),
            other => Self::Store(other),
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(error) => error,
            other => Self::other(other),
        }
    }
}

impl From<Error> for weftline_store::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => error,
            other => Self::Io(other.into()),
        }
    }
}
