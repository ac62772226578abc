//! What stands around every page, and the small parts that pages share.

use axum::response::{Html, IntoResponse, Response};
use chrono::{DateTime, TimeDelta, Utc};
use maud::{Markup, html};
use trommel_report::{
    count,
    page::{badge, brand, document},
};

use super::Site;
use crate::Stage;

const SECTIONS: [(&str, &str); 2] = [("Loads", "/"), ("Feeds", "/feeds")];

pub(super) struct Frame<'a> {
    title: &'a str,
    site: Option<&'a Site>,
    refresh: Option<u32>,
}

impl<'a> Frame<'a> {
    pub fn new(site: &'a Site, title: &'a str) -> Self {
        Self { site: Some(site), ..Self::bare(title) }
    }

    /// With no links, for someone who has not signed in.
    pub fn bare(title: &'a str) -> Self {
        Self { title, site: None, refresh: None }
    }

    /// The element `#live` is fetched again so often.
    pub fn refreshed(self, seconds: u32) -> Self {
        Self { refresh: Some(seconds), ..self }
    }

    pub fn around(self, body: &Markup) -> Response {
        let head = html! {
            link rel="stylesheet" href="/style.css";
            @if self.refresh.is_some() { script type="module" src="/live.js" {} }
        };
        let body = html! {
            header.masthead { div {
                (brand())
                @if let Some(site) = self.site {
                    nav { @for (name, path) in SECTIONS {
                        a href=(path) aria-current=[(name == self.title).then_some("page")] { (name) }
                    } }
                    @if site.token.is_some() { form method="post" action="/sign-out" { button { "Sign out" } } }
                }
            } }
            main data-refresh=[self.refresh] {
                @if self.refresh.is_some() {
                    p #stale .notice.warn role="alert" hidden { "The dispatcher does not answer, so this page is out of date." }
                }
                (body)
            }
        };
        Html(document(self.title, &head, &body).into_string()).into_response()
    }
}

/// The word for a load's state, which also names its colour.
pub(super) fn state(stage: &Stage) -> String {
    match stage {
        Stage::Running(_) => "running".into(),
        Stage::Ended(outcome) => outcome.name(),
    }
}

pub(super) fn state_badge(stage: &Stage) -> Markup {
    badge(state(stage), state(stage))
}

pub(super) fn moment(time: DateTime<Utc>) -> Markup {
    html! { time datetime=(time.format("%FT%TZ")) { (time.format("%F %R UTC")) } }
}

/// In its largest unit, roughly.
pub(super) fn span(span: TimeDelta) -> String {
    match span.num_seconds().max(0).unsigned_abs() {
        0 => "under a second".into(),
        seconds @ ..120 => count(seconds, "second"),
        seconds @ ..7200 => count(seconds / 60, "minute"),
        seconds @ ..172_800 => count(seconds / 3600, "hour"),
        seconds => count(seconds / 86_400, "day"),
    }
}
