//! What keeps other sites, and text from files, from acting through a person's browser.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::Site;
use crate::http::{is_loopback, text};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    // With none at all, a form's `Origin` would be null.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(super) async fn guard(State(site): State<Site>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    // Anyone can point a name of theirs at loopback, and the browser then takes these pages for that site's.
    let mut response = if site.token.is_none() && !is_loopback(text(headers, header::HOST)) {
        (StatusCode::FORBIDDEN, "A dispatcher with no token answers only on loopback.").into_response()
    } else if !request.method().is_safe() && !is_from_these_pages(headers) {
        site.refuse(StatusCode::FORBIDDEN, "the request came from another site, and so changed nothing")
    } else {
        next.run(request).await
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// No page can set either header. Browsers send the first only over HTTPS or to loopback.
fn is_from_these_pages(headers: &HeaderMap) -> bool {
    match text(headers, HeaderName::from_static("sec-fetch-site")) {
        "" => {
            text(headers, header::ORIGIN).split_once("://").is_some_and(|(_, host)| host == text(headers, header::HOST))
        }
        site => site == "same-origin",
    }
}
