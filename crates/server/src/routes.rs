//! Maps paths to the page's files and to the queries in [`api`].

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router, middleware};
use serde::Serialize;
use serde::de::DeserializeOwned;
use weftline_query::{self as api, Feed, Subject};
use weftline_web::Asset;

use crate::guard::{Token, guard};
use crate::refusal::Refusal;

type Route = MethodRouter<Feed>;

pub fn router(feed: Feed, token: Token) -> Router {
    // The router sees the token only as a parameter, so only the guard ever compares it.
    let page = format!("/{}/", token.as_str());
    let advance = middleware::map_request_with_state(
        feed.clone(),
        async |State(feed): State<Feed>, request: Request| {
            feed.advance();
            request
        },
    );
    let mut router = Router::new()
        .route("/{token}", get(async move || Redirect::temporary(&page)))
        .route("/{token}/", file(weftline_web::PAGE))
        .route("/{token}/api/overview", query(api::overview::answer).layer(advance))
        .route("/{token}/api/progress", get(async |State(feed): State<Feed>| Json(feed.progress())))
        .route("/{token}/api/tiles", query(api::tiles::answer))
        .route("/{token}/api/arrows", query(api::links::answer))
        .route("/{token}/api/span", query(api::span::answer))
        .route("/{token}/api/instant", query(api::instant::answer))
        .route("/{token}/api/task", query(api::task::answer))
        .route("/{token}/api/awaited", query(api::task::awaited))
        .route("/{token}/api/profile", query(api::profile::answer))
        .route("/{token}/api/packed-tiles", raw(api::tiles::packed))
        .route("/{token}/api/bands", query(api::bands::answer))
        .route("/{token}/api/counters", query(api::counters::answer))
        .route("/{token}/api/mix", query(api::mix::answer))
        .route("/{token}/api/alike", query(api::alike::answer))
        .route("/{token}/api/histogram", query(api::histogram::answer))
        .route("/{token}/api/events", query(api::events::list))
        .route("/{token}/api/step", query(api::events::step))
        .route("/{token}/api/lights", query(api::events::lights))
        .route("/{token}/api/findings", query(api::findings::answer))
        .route("/{token}/api/what-if", query(api::findings::what_if))
        .route("/{token}/api/blame", query(api::blame::answer))
        .route("/{token}/api/flame", query(api::flame::answer))
        .route("/{token}/api/matrix", query(api::matrix::answer))
        .route("/{token}/api/scatter", query(api::task_views::scatter))
        .route("/{token}/api/eligible", query(api::task_views::eligible))
        .route("/{token}/api/graph", query(api::task_views::graph))
        .route("/{token}/api/activities", query(api::activities::answer))
        .route("/{token}/api/activity", query(api::activity::answer))
        .route("/{token}/api/text", query(api::text::answer));
    for &asset in weftline_web::RESOURCES {
        router = router.route(&format!("/{{token}}/{}", asset.name), file(asset));
    }
    router
        .fallback(async || Refusal::NotFound)
        .layer(middleware::from_fn_with_state(token, guard))
        .with_state(feed)
}

fn file(asset: Asset) -> Route {
    get(async move || ([(header::CONTENT_TYPE, asset.media_type)], asset.bytes))
}

/// Answers in JSON.
fn query<P, R>(answer: fn(&Subject, P) -> Result<R, api::Refusal>) -> Route
where
    P: DeserializeOwned + Send + 'static,
    R: Serialize + 'static,
{
    raw(move |subject, parameters| answer(subject, parameters).map(Json))
}

/// Parses the parameters, then answers and encodes off the thread that serves connections.
fn raw<P, R>(
    answer: impl Fn(&Subject, P) -> Result<R, api::Refusal> + Copy + Send + Sync + 'static,
) -> Route
where
    P: DeserializeOwned + Send + 'static,
    R: IntoResponse + 'static,
{
    get(move |State(feed): State<Feed>, parsed: Result<Query<P>, QueryRejection>| async move {
        let Query(parameters) =
            parsed.map_err(|error| api::Refusal::BadParameter(error.body_text()))?;
        let work = move || answer(&feed.current(), parameters).map(R::into_response);
        Ok::<_, Refusal>(tokio::task::spawn_blocking(work).await??)
    })
}
