//! The dashboard's addresses.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::extract::{self, Path, Query, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use facstream_core::image::Frame;
use facstream_store::overlay;
use image::codecs::jpeg::JpegEncoder;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::BroadcastStream;

use super::{Shared, guard, page};
use crate::live::status::{Request, Shot};

const MOST_LISTENERS: usize = 64;
const LONGEST_SIDE: u32 = 800;
const JPEG_QUALITY: u8 = 80;
/// How long a request waits for its source.
const PATIENCE: Duration = Duration::from_secs(5);

type Refusal = (StatusCode, &'static str);
type App = State<Arc<Shared>>;

pub fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route(
            "/",
            get(async || {
                (
                    [(header::CONTENT_SECURITY_POLICY, page::policy())],
                    Html(page::html()),
                )
            }),
        )
        .route("/status", get(status))
        .route("/events", get(events))
        .route("/picture/{source}", get(picture))
        .route("/neutral/{source}", post(neutral))
        .route("/metrics", get(metrics))
        .route("/healthz", get(health))
        .layer(middleware::from_fn_with_state(shared.clone(), guarded))
        .with_state(shared)
}

async fn guarded(State(shared): App, request: extract::Request, next: Next) -> Response {
    let mut response =
        match guard::refusal(request.uri(), request.headers(), shared.token.as_deref()) {
            Some(refusal) => refusal.into_response(),
            None => next.run(request).await,
        };
    for (name, value) in [
        ("cache-control", "no-store"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn status(State(shared): App) -> impl IntoResponse {
    let board = shared.board.borrow();
    let sources = shared.sources.iter().map(|source| json!({
        "name": source.name, "label": source.label, "up": source.is_up.load(Relaxed),
        "frames": source.frames.load(Relaxed), "dropped": source.dropped.load(Relaxed), "gaps": source.gaps.load(Relaxed),
    }));
    Json(json!({
        "sources": sources.collect_vec(),
        "aus": shared.aus.iter().map(|au| (au.to_string(), au.name())).collect_vec(),
        "alerts": board.active_alerts,
        "log": board.log,
    }))
}

#[derive(Deserialize)]
struct Filter {
    source: Option<String>,
    /// Apart by commas.
    types: Option<String>,
}

async fn events(
    State(shared): App,
    Query(filter): Query<Filter>,
) -> Result<impl IntoResponse, Refusal> {
    if shared.messages.receiver_count() >= MOST_LISTENERS {
        return Err((StatusCode::SERVICE_UNAVAILABLE, "too many listeners\n"));
    }
    let events = BroadcastStream::new(shared.messages.subscribe()).filter_map(move |message| {
        let message = message.ok()?;
        let is_wanted = filter
            .source
            .as_ref()
            .is_none_or(|name| *name == message.source.name)
            && filter
                .types
                .as_ref()
                .is_none_or(|types| types.split(',').contains(&message.body.kind()));
        is_wanted.then(|| Ok::<_, Infallible>(Event::default().data(message.json())))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

async fn ask<T>(
    shared: &Shared,
    name: &str,
    request: fn(oneshot::Sender<T>) -> Request,
) -> Result<T, Refusal> {
    const SILENT: Refusal = (
        StatusCode::SERVICE_UNAVAILABLE,
        "the source is sending no frames\n",
    );
    let source = shared
        .sources
        .iter()
        .find(|source| source.name == name)
        .ok_or((StatusCode::NOT_FOUND, "no source has that name\n"))?;
    let (asker, answer) = oneshot::channel();
    if !source.is_up.load(Relaxed) || source.requests.0.try_send(request(asker)).is_err() {
        return Err(SILENT);
    }
    tokio::time::timeout(PATIENCE, answer)
        .await
        .ok()
        .and_then(Result::ok)
        .ok_or(SILENT)
}

async fn picture(
    State(shared): App,
    Path(name): Path<String>,
) -> Result<impl IntoResponse, Refusal> {
    let shot = ask(&shared, &name, Request::Picture).await?;
    let jpeg = tokio::task::spawn_blocking(move || encode(&shot))
        .await
        .ok()
        .and_then(Result::ok);
    let jpeg = jpeg.ok_or((
        StatusCode::INTERNAL_SERVER_ERROR,
        "the picture cannot be encoded\n",
    ))?;
    shared.metrics.pictures.inc();
    Ok(([(header::CONTENT_TYPE, "image/jpeg")], jpeg))
}

fn encode(shot: &Shot) -> anyhow::Result<Vec<u8>> {
    let (mut image, mut jpeg) = (shot.frame.to_rgb(LONGEST_SIDE)?, Vec::new());
    let scale = image.width() as f32 / shot.frame.picture().size().x;
    overlay::draw(
        &mut image,
        scale,
        &shot.faces,
        &shot.readings,
        None,
        &BTreeMap::new(),
    );
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&image)?;
    Ok(jpeg)
}

async fn neutral(
    State(shared): App,
    Path(name): Path<String>,
) -> Result<impl IntoResponse, Refusal> {
    match ask(&shared, &name, Request::Neutral).await? {
        0 => Err((StatusCode::CONFLICT, "no usable face is in view\n")),
        people => Ok(Json(json!({ "people": people }))),
    }
}

async fn metrics(State(shared): App) -> impl IntoResponse {
    (
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        shared.metrics.encode(&shared.sources),
    )
}

async fn health(State(shared): App) -> impl IntoResponse {
    let down = shared
        .sources
        .iter()
        .filter(|source| !source.is_up.load(Relaxed));
    match &*down.map(|source| &source.name).join(", ") {
        "" => (StatusCode::OK, "ok\n".to_owned()),
        names => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("no frames from {names}\n"),
        ),
    }
}
