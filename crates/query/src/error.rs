//! Why a question cannot be answered, in one plain sentence.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadParameter(String),
    #[error("the trace names no such file")]
    Unnamed,
    #[error("cannot read the trace: {0}")]
    Store(#[from] weftline_store::Error),
}

/// Refuses a parameter, for this reason.
pub fn bad(reason: impl Into<String>) -> Error {
    Error::BadParameter(reason.into())
}

/// Refuses a parameter that is above its limit.
pub fn at_most(name: &str, value: u64, limit: u64) -> Result<()> {
    if value > limit {
        return Err(bad(format!("{name} is {value}, but at most {limit}")));
    }
    Ok(())
}
