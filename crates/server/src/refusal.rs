//! The reply to a request that cannot be answered: a status and one plain sentence.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    BadParameter(String),
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("the trace names no such file")]
    Unnamed,
    #[error("there is no such page")]
    NotFound,
    #[error("the address is too long")]
    TooLong,
    #[error("requests carry no body")]
    HasBody,
    #[error("cannot read the trace: {0}")]
    Store(#[from] weftline_store::Error),
    #[error("the query failed: {0}")]
    Crashed(#[from] tokio::task::JoinError),
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::BadParameter(_) => StatusCode::BAD_REQUEST,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound | Self::Unnamed => StatusCode::NOT_FOUND,
            Self::TooLong => StatusCode::URI_TOO_LONG,
            Self::HasBody => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Store(_) | Self::Crashed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.to_string()).into_response()
    }
}

/// Refuses a parameter, for this reason.
pub fn bad(reason: impl Into<String>) -> Refusal {
    Refusal::BadParameter(reason.into())
}

/// Refuses a parameter that is above its limit.
pub fn at_most(name: &str, value: u64, limit: u64) -> Result<(), Refusal> {
    if value > limit {
        return Err(Refusal::BadParameter(format!("{name} is {value}, but at most {limit}")));
    }
    Ok(())
}
