//! The desk over HTTP, as `openapi.json` describes it.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{
        DefaultBodyLimit, Path, Query, Request, State,
        rejection::{JsonRejection, QueryRejection},
    },
    http::{HeaderValue, StatusCode, header},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use trommel_worker::fleet::LoadId;

use crate::{
    Desk, Duplicates, Period, Refusal, Retry, Submission,
    http::{is_loopback, text},
    pages,
};

const BODY_LIMIT: usize = 8 << 20;

/// The body of every answer that is not a success.
#[derive(Serialize, Deserialize)]
pub struct Refused {
    pub error: String,
}

/// Without a token, it answers only programs on this machine.
pub fn router(desk: Arc<Desk>, token: Option<String>) -> Router {
    let description = || async { ([(header::CONTENT_TYPE, "application/json")], include_str!("../openapi.json")) };
    let token = Arc::new(token);
    Router::new()
        .route("/v1/loads", get(list).post(submit))
        .route("/v1/loads/{id}", get(status))
        .route("/v1/loads/{id}/report", get(report))
        .route("/v1/loads/{id}/retry", post(retry))
        .route("/v1/loads/{id}/cancel", post(cancel))
        .route("/v1/loads/{id}/dismiss", post(dismiss))
        .route("/v1/submitted", get(submitted))
        .route("/v1/feeds", get(feeds))
        .route("/v1/feeds/{name}/reload", post(reload))
        .route_layer(from_fn_with_state(token.clone(), authorize))
        .route("/openapi.json", get(description))
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .with_state(desk.clone())
        .merge(pages::router(desk, token))
}

async fn authorize(State(token): State<Arc<Option<String>>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let bearer = text(headers, header::AUTHORIZATION).split_once(' ');
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token);
    match &*token {
        Some(token) if !bool::from(bearer.as_bytes().ct_eq(token.as_bytes())) => {
            let mut response = refuse(StatusCode::UNAUTHORIZED, "the token is missing or wrong; set TROMMEL_TOKEN");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            response
        }
        // Any web page can make a browser send requests to loopback.
        None if headers.contains_key(header::ORIGIN) || !is_loopback(text(headers, header::HOST)) => {
            refuse(StatusCode::FORBIDDEN, "a dispatcher with no token answers only programs that call it on loopback")
        }
        _ => next.run(request).await,
    }
}

fn refuse(status: StatusCode, error: impl ToString) -> Response {
    (status, Json(Refused { error: error.to_string() })).into_response()
}

fn unreadable(rejection: &JsonRejection) -> Response {
    match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => refuse(status, "the request is over the limit of 8 MiB"),
        status @ StatusCode::UNSUPPORTED_MEDIA_TYPE => refuse(status, rejection.body_text()),
        _ => refuse(StatusCode::BAD_REQUEST, rejection.body_text()),
    }
}

/// The desk blocks, so it is asked off the runtime's threads.
async fn answer<T: Serialize>(ask: impl FnOnce() -> Result<T, Refusal> + Send + 'static) -> Response {
    let respond = || match ask() {
        Ok(answer) => Json(answer).into_response(),
        Err(refusal) => refuse(refusal.status(), refusal),
    };
    let answered = tokio::task::spawn_blocking(respond).await;
    answered.unwrap_or_else(|_| refuse(StatusCode::INTERNAL_SERVER_ERROR, "the dispatcher failed; see its log"))
}

fn parse(id: &str) -> Result<LoadId, Refusal> {
    id.parse().map_err(|cause: &str| Refusal::Invalid(cause.into()))
}

async fn submit(State(desk): State<Arc<Desk>>, body: Result<Json<Submission>, JsonRejection>) -> Response {
    match body {
        Ok(Json(submission)) => answer(move || desk.submit(submission)).await,
        Err(rejection) => unreadable(&rejection),
    }
}

#[derive(Deserialize)]
struct RetryQuery {
    #[serde(default)]
    duplicates: Duplicates,
}

async fn retry(
    State(desk): State<Arc<Desk>>,
    Path(id): Path<String>,
    query: Result<Query<RetryQuery>, QueryRejection>,
    body: Result<Json<Retry>, JsonRejection>,
) -> Response {
    match (query, body) {
        (Ok(query), Ok(Json(retry))) => answer(move || desk.retry(&parse(&id)?, retry, query.duplicates)).await,
        (Err(rejection), _) => refuse(StatusCode::BAD_REQUEST, rejection.body_text()),
        (_, Err(rejection)) => unreadable(&rejection),
    }
}

async fn list(State(desk): State<Arc<Desk>>) -> Response {
    answer(move || desk.list()).await
}

async fn status(State(desk): State<Arc<Desk>>, Path(id): Path<String>) -> Response {
    answer(move || desk.status(&parse(&id)?)).await
}

async fn report(State(desk): State<Arc<Desk>>, Path(id): Path<String>) -> Response {
    answer(move || desk.report(&parse(&id)?)).await
}

async fn cancel(State(desk): State<Arc<Desk>>, Path(id): Path<String>) -> Response {
    answer(move || desk.cancel(&parse(&id)?)).await
}

async fn dismiss(State(desk): State<Arc<Desk>>, Path(id): Path<String>) -> Response {
    answer(move || desk.dismiss(&parse(&id)?)).await
}

async fn submitted(State(desk): State<Arc<Desk>>) -> Response {
    answer(move || Ok(desk.submitted())).await
}

async fn feeds(State(desk): State<Arc<Desk>>) -> Response {
    answer(move || Ok(desk.feeds())).await
}

async fn reload(
    State(desk): State<Arc<Desk>>,
    Path(name): Path<String>,
    body: Result<Json<Period>, JsonRejection>,
) -> Response {
    match body {
        Ok(Json(period)) => answer(move || desk.reload(&name, period)).await,
        Err(rejection) => unreadable(&rejection),
    }
}
