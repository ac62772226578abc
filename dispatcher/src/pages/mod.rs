//! The desk as pages for people. They are made here, whole, and work without their one script.

mod download;
mod feeds;
mod frame;
mod guard;
mod load;
mod loads;
mod retry;
mod session;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, FromRequestParts, Path},
    http::{StatusCode, header::CONTENT_TYPE, request::Parts},
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use maud::html;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use trommel_report::page::{Prose, STYLE};
use trommel_worker::fleet::LoadId;

use self::frame::Frame;
use crate::{Desk, Refusal};

#[derive(Clone)]
struct Site {
    desk: Arc<Desk>,
    token: Arc<Option<String>>,
}

pub fn router(desk: Arc<Desk>, token: Arc<Option<String>>) -> Router {
    let site = Site { desk, token };
    let style = || async { ([(CONTENT_TYPE, "text/css")], [STYLE, include_str!("fleet.css")].concat()) };
    let script = || async { ([(CONTENT_TYPE, "text/javascript")], include_str!("live.js")) };
    Router::new()
        .route("/", get(loads::show))
        .route("/feeds", get(feeds::all))
        .route("/feeds/{name}", get(feeds::one))
        .route("/loads/{id}", get(load::show))
        .route("/loads/{id}/cancel", post(load::cancel))
        .route("/loads/{id}/dismiss", post(load::dismiss))
        .route("/loads/{id}/retry", get(retry::show).post(retry::start))
        .route("/loads/{id}/files/{*path}", get(download::file))
        .route("/loads/{id}/partner", get(download::partners_page))
        .route_layer(from_fn_with_state(site.clone(), session::require))
        .route("/sign-in", get(session::show).post(session::sign_in))
        .route("/sign-out", post(session::sign_out))
        .route("/style.css", get(style))
        .route("/live.js", get(script))
        .route_layer(from_fn_with_state(site.clone(), guard::guard))
        .route_layer(DefaultBodyLimit::max(8 << 20))
        .with_state(site)
}

impl Site {
    /// The desk blocks, so it is asked off the runtime's threads.
    async fn answer<T: IntoResponse>(self, ask: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static) -> Response {
        let respond = move || match ask(&self) {
            Ok(answer) => answer.into_response(),
            Err(refusal) => self.refuse(refusal.status(), &refusal.to_string()),
        };
        let answered = tokio::task::spawn_blocking(respond).await;
        answered.unwrap_or_else(|_| {
            (StatusCode::INTERNAL_SERVER_ERROR, "The dispatcher failed; see its log.").into_response()
        })
    }

    fn refuse(&self, status: StatusCode, cause: &str) -> Response {
        let title = match status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::SERVICE_UNAVAILABLE => "The store does not answer",
            _ => "That cannot be done",
        };
        let body = html! { section.verdict.cancelled {
            h1 { (title) }
            p.lead.capital { (Prose(cause)) "." }
            p.lead { a href="/" { "All loads" } }
        } };
        (status, Frame::new(self, title).around(&body)).into_response()
    }
}

/// The load that a URL names.
struct Named(LoadId);

impl FromRequestParts<Site> for Named {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, site: &Site) -> Result<Self, Response> {
        #[derive(serde::Deserialize)]
        struct Segments {
            id: LoadId,
        }
        match Path::from_request_parts(parts, site).await {
            Ok(Path(Segments { id })) => Ok(Self(id)),
            Err(_) => Err(site.refuse(StatusCode::NOT_FOUND, "that is not the id of a load")),
        }
    }
}

/// Percent-encodes all but what is safe anywhere in a URL or a header, and the slashes of a path.
fn encoded(text: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'/');
    utf8_percent_encode(text, UNSAFE).to_string()
}
