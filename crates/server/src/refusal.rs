//! The reply to a request that cannot be answered: a status and one plain sentence.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use weftline_query::Error;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Query(#[from] Error),
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("there is no such page")]
    NotFound,
    #[error("the address is too long")]
    TooLong,
    #[error("requests carry no body")]
    HasBody,
    #[error("the query failed: {0}")]
    Crashed(#[from] tokio::task::JoinError),
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Query(Error::BadParameter(_)) => StatusCode::BAD_REQUEST,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound | Self::Query(Error::Unnamed) => StatusCode::NOT_FOUND,
            Self::TooLong => StatusCode::URI_TOO_LONG,
            Self::HasBody => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Query(Error::Store(_)) | Self::Crashed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.to_string()).into_response()
    }
}
