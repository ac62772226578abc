//! Signing in. A session is its own end, signed with the token, so any dispatcher can check it and none need keep it.

use axum::{
    Form,
    extract::{Query, Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use maud::html;
use serde::Deserialize;
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::{Site, encoded, frame::Frame};
use crate::http::text;

const COOKIE: &str = "trommel_session";
const SECONDS: i64 = 12 * 60 * 60;

fn session(token: &str, end: i64) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(token.as_bytes()).expect("a key may have any length");
    let signature = mac.chain_update(format!("{COOKIE} {end}")).finalize().into_bytes();
    format!("{end}.{}", signature.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

fn is_signed_in(token: &str, headers: &HeaderMap) -> bool {
    let is_valid = |given: &str| {
        let end =
            given.split_once('.').and_then(|(end, _)| end.parse().ok()).filter(|end| *end > Utc::now().timestamp());
        end.is_some_and(|end| session(token, end).as_bytes().ct_eq(given.as_bytes()).into())
    };
    // Another program on this host may have left a cookie that is not ASCII.
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.into_iter().any(|line| {
        line.split(';')
            .filter_map(|pair| pair.trim().split_once('='))
            .any(|(name, value)| name == COOKIE && is_valid(value))
    })
}

/// `Lax`, so that a link in an alert opens its page.
fn setting_cookie(value: &str, seconds: i64, headers: &HeaderMap, next: &str) -> Response {
    let secure = if text(headers, header::ORIGIN).starts_with("https:") { "; Secure" } else { "" };
    let cookie = format!("{COOKIE}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}");
    ([(header::SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}

pub(super) async fn require(State(site): State<Site>, request: Request, next: Next) -> Response {
    if site.token.as_deref().is_none_or(|token| is_signed_in(token, request.headers())) {
        return next.run(request).await;
    }
    let wanted = request.uri().path_and_query().filter(|_| request.method().is_safe());
    Redirect::to(&format!("/sign-in?next={}", encoded(wanted.map_or("/", |wanted| wanted.as_str())))).into_response()
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Visit {
    token: String,
    next: String,
}

impl Visit {
    /// Never another site's page.
    fn next(&self) -> &str {
        let is_plain = self.next.chars().all(|c| c.is_ascii_graphic() && c != '\\');
        if is_plain && self.next.starts_with('/') && !self.next.starts_with("//") { &self.next } else { "/" }
    }
}

pub(super) async fn show(State(site): State<Site>, Query(visit): Query<Visit>) -> Response {
    if site.token.is_none() { Redirect::to(visit.next()).into_response() } else { form(&visit, false) }
}

pub(super) async fn sign_in(State(site): State<Site>, headers: HeaderMap, Form(visit): Form<Visit>) -> Response {
    match site.token.as_deref() {
        Some(token) if visit.token.trim().as_bytes().ct_eq(token.as_bytes()).into() => {
            setting_cookie(&session(token, Utc::now().timestamp() + SECONDS), SECONDS, &headers, visit.next())
        }
        _ => (StatusCode::FORBIDDEN, form(&visit, true)).into_response(),
    }
}

pub(super) async fn sign_out(headers: HeaderMap) -> Response {
    setting_cookie("", 0, &headers, "/sign-in")
}

fn form(visit: &Visit, was_wrong: bool) -> Response {
    let body = html! { form.panel.sign-in method="post" action="/sign-in" {
        h1 { "Sign in" }
        @if was_wrong { p.notice.held role="alert" { "That is not this fleet's token." } }
        input type="hidden" name="next" value=(visit.next());
        label for="token" { "Token" }
        input #token type="password" name="token" autocomplete="current-password" required autofocus;
        small { "The dispatcher's " code { "TROMMEL_TOKEN" } "." }
        button.primary { "Sign in" }
    } };
    Frame::bare("Sign in").around(&body)
}
