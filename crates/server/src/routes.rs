//! Maps paths to the page's files and to the queries in [`api`].

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router, middleware};
use serde::Serialize;
use serde::de::DeserializeOwned;
use weftline_web::Asset;

use crate::api::{self, Subject};
use crate::guard::{Token, guard};
use crate::refusal::Refusal;

type Route = MethodRouter<Arc<Subject>>;

pub fn router(subject: Subject, token: Token) -> Router {
    // The router sees the token only as a parameter, so only the guard ever compares it.
    let page = format!("/{}/", token.as_str());
    let mut router = Router::new()
        .route("/{token}", get(async move || Redirect::temporary(&page)))
        .route("/{token}/", file(weftline_web::PAGE))
        .route("/{token}/api/overview", query(api::overview::answer))
        .route("/{token}/api/tiles", query(api::tiles::answer))
        .route("/{token}/api/arrows", query(api::links::answer))
        .route("/{token}/api/span", query(api::span::answer))
        .route("/{token}/api/instant", query(api::instant::answer))
        .route("/{token}/api/task", query(api::task::answer))
        .route("/{token}/api/awaited", query(api::task::awaited))
        .route("/{token}/api/profile", query(api::profile::answer));
    for &asset in weftline_web::RESOURCES {
        router = router.route(&format!("/{{token}}/{}", asset.name), file(asset));
    }
    router
        .fallback(async || Refusal::NotFound)
        .layer(middleware::from_fn_with_state(token, guard))
        .with_state(Arc::new(subject))
}

fn file(asset: Asset) -> Route {
    get(async move || ([(header::CONTENT_TYPE, asset.media_type)], asset.bytes))
}

/// Parses the parameters, then answers and encodes off the thread that serves connections.
fn query<P, R>(answer: fn(&Subject, P) -> Result<R, Refusal>) -> Route
where
    P: DeserializeOwned + Send + 'static,
    R: Serialize + 'static,
{
    get(
        move |State(subject): State<Arc<Subject>>, parsed: Result<Query<P>, QueryRejection>| async move {
            let Query(parameters) =
                parsed.map_err(|error| Refusal::BadParameter(error.body_text()))?;
            let work =
                move || answer(&subject, parameters).map(|reply| Json(reply).into_response());
            tokio::task::spawn_blocking(work).await?
        },
    )
}
