//! Maps paths to the page's files and to the queries in [`api`].

use axum::extract::{RawQuery, Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router, middleware};
use serde::Serialize;
use serde::de::DeserializeOwned;
use weftline_query::{self as api, Criteria, Feed, Subject};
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
        .route("/{token}/api/profile", statistic(api::profile::answer))
        .route(
            "/{token}/api/packed-tiles",
            raw(|subject, query| api::tiles::packed(subject, parse(query)?)),
        )
        .route("/{token}/api/bands", query(api::bands::answer))
        .route("/{token}/api/functions", query(api::functions::answer))
        .route("/{token}/api/counters", query(api::counters::answer))
        .route("/{token}/api/mix", statistic(api::mix::answer))
        .route("/{token}/api/alike", query(api::alike::answer))
        .route("/{token}/api/histogram", statistic(api::histogram::answer))
        .route("/{token}/api/events", statistic(api::events::list))
        .route("/{token}/api/step", statistic(api::events::step))
        .route("/{token}/api/lights", statistic(api::events::lights))
        .route("/{token}/api/findings", query(api::findings::answer))
        .route("/{token}/api/what-if", query(api::findings::what_if))
        .route("/{token}/api/blame", query(api::blame::answer))
        .route("/{token}/api/flame", statistic(api::flame::answer))
        .route("/{token}/api/wall-clock", statistic(api::wall_clock::answer))
        .route("/{token}/api/matrix", statistic(api::matrix::answer))
        .route("/{token}/api/scatter", statistic(api::task_views::scatter))
        .route("/{token}/api/eligible", statistic(api::task_views::eligible))
        .route("/{token}/api/graph", statistic(api::task_views::graph))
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
fn query<P, R>(answer: fn(&Subject, P) -> api::Result<R>) -> Route
where
    P: DeserializeOwned + 'static,
    R: Serialize + 'static,
{
    raw(move |subject, query| answer(subject, parse(query)?).map(Json))
}

/// The same for a question that takes [`Criteria`] too. They are parsed apart from its own
/// parameters, since `serde(flatten)` would leave their numbers as text.
fn statistic<P, R>(answer: fn(&Subject, &Criteria, P) -> api::Result<R>) -> Route
where
    P: DeserializeOwned + 'static,
    R: Serialize + 'static,
{
    let is_common =
        |pair: &&str| Criteria::NAMES.split(' ').any(|name| pair.split('=').next() == Some(name));
    raw(move |subject, query| {
        let (common, own): (Vec<_>, Vec<_>) = query.split('&').partition(is_common);
        answer(subject, &parse(&common.join("&"))?, parse(&own.join("&"))?).map(Json)
    })
}

/// Answers a query string, off the thread that serves connections.
fn raw<R: IntoResponse + 'static>(
    answer: impl Fn(&Subject, &str) -> api::Result<R> + Copy + Send + Sync + 'static,
) -> Route {
    get(move |State(feed): State<Feed>, RawQuery(query): RawQuery| async move {
        let work =
            move || answer(&feed.current(), &query.unwrap_or_default()).map(R::into_response);
        Ok::<_, Refusal>(tokio::task::spawn_blocking(work).await??)
    })
}

/// Its error names the parameter.
fn parse<P: DeserializeOwned>(query: &str) -> api::Result<P> {
    let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(pairs)
        .map_err(|error| api::Error::BadParameter(error.to_string()))
}
