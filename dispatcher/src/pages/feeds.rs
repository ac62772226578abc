//! The feeds, the worst first: what needs looking at, who is late, and how loss has gone.

mod concerns;
mod trend;

use axum::{
    extract::{Path, State},
    http::StatusCode,
    response::Response,
};
use chrono::{DateTime, Utc};
use maud::{Markup, html};
use trommel_report::{
    Status, count,
    page::{Text, badge},
};

use self::{concerns::concerns, trend::trend};
use super::{
    Site,
    frame::{Frame, span},
    loads::row,
};
use crate::{FeedStatus, PartnerStatus, Punctuality};

const REFRESH: u32 = 5;

pub(super) async fn all(State(site): State<Site>) -> Response {
    site.answer(|site| {
        let mut feeds = site.desk.feeds();
        feeds.sort_by_key(|feed| std::cmp::Reverse(health(feed).0));
        let troubled = feeds.iter().filter(|feed| health(feed).0 != Status::Ok).count() as u64;
        let body = html! { div #live {
            div.heading { div {
                h1 { "Feeds" }
                p.quiet { @match troubled {
                    _ if feeds.is_empty() => { "There are none. The dispatcher's " code { "--feeds" } " gives it some." }
                    0 => "None needs looking at.",
                    1 => "One needs looking at.",
                    _ => { (count(troubled, "")) " need looking at." }
                } }
            } }
            @for feed in &feeds { (panel(feed, &html! { h2 { a href={ "/feeds/" (feed.name) } { (feed.name) } } }, 8)) }
        } };
        Ok(Frame::new(site, "Feeds").refreshed(REFRESH).around(&body))
    })
    .await
}

pub(super) async fn one(State(site): State<Site>, Path(name): Path<String>) -> Response {
    site.answer(move |site| {
        let Some(feed) = site.desk.feeds().into_iter().find(|feed| feed.name == name) else {
            return Ok(site.refuse(StatusCode::NOT_FOUND, "there is no such feed"));
        };
        let body = html! { div #live {
            (panel(&feed, &html! { h1 { (name) } }, 1000))
            @if !feed.standing.loads.is_empty() { section {
                h2 { "Its last loads" }
                ul.panel.rows { @for load in &feed.standing.loads { (row(&load.status)) } }
            } }
        } };
        Ok(Frame::new(site, &name).refreshed(REFRESH).around(&body))
    })
    .await
}

/// How bad things are, and the word for it.
fn health(FeedStatus { trouble, rules_error, partners, standing, .. }: &FeedStatus) -> (Status, &'static str) {
    let signs = [
        (trouble.is_some() || rules_error.is_some(), Status::Held, "failing"),
        (standing.holds.iter().any(|hold| hold.has_failed), Status::Held, "failed"),
        (!standing.holds.is_empty(), Status::Held, "held"),
        (partners.iter().any(|partner| partner.state == Punctuality::Late), Status::Held, "late"),
        (!standing.losses.is_empty() || !standing.drift.is_empty(), Status::Warn, "warn"),
    ];
    signs.into_iter().find(|(is_so, ..)| *is_so).map_or((Status::Ok, "ok"), |(_, status, word)| (status, word))
}

/// Each of its lists has at most `most` entries.
fn panel(feed: &FeedStatus, title: &Markup, most: usize) -> Markup {
    let (FeedStatus { watch, out, trigger, waiting, standing, .. }, (status, word)) = (feed, health(feed));
    let mut partners: Vec<&PartnerStatus> = feed.partners.iter().collect();
    partners.sort_by_key(|partner| (partner.state != Punctuality::Late, partner.state != Punctuality::Waiting));
    let (concerns, link) = (concerns(feed), format!("/feeds/{}", feed.name));
    let rest =
        |all: usize| html! { @if all > most { li { a href=(link) { (count((all - most) as u64, "")) " more" } } } };
    html! { section.verdict.feed.(status.to_string()) {
        div.headline { (badge(status, word)) (title) }
        p.lead { "Loads " (Text::path(&watch.to_string())) " into " (Text::path(&out.to_string())) ", " (trigger) "." }
        @if !concerns.is_empty() { ul.concerns { @for concern in concerns.iter().take(most) { (concern) } (rest(concerns.len())) } }
        div.halves {
            div {
                dl.facts {
                    dt { "Last success" } dd { (relative(standing.last_success)) }
                    @if standing.next_load.is_some() { dt { "Next load" } dd { (relative(standing.next_load)) } }
                    dt { "Waiting" } dd { @if feed.listed.is_some() { (count(*waiting as u64, "upload")) } @else { "not yet known" } }
                }
                @if !partners.is_empty() {
                    h3 { "Deadlines" }
                    ul.partners { @for partner in partners.iter().take(most) { (deadline(partner)) } (rest(partners.len())) }
                }
            }
            @if standing.loads.is_empty() { p.quiet { "It has had no load yet." } } @else { (trend(&standing.loads)) }
        }
    } }
}

fn deadline(PartnerStatus { name, by, state, deadline, last_file, .. }: &PartnerStatus) -> Markup {
    let word = match state {
        Punctuality::Met => badge("ok", "delivered"),
        Punctuality::Waiting => badge("cancelled", "expected"),
        Punctuality::Late => badge("held", "late"),
    };
    html! { li {
        (word)
        div {
            b { (Text::name(name)) }
            @if *state != Punctuality::Met { " due " (relative(*deadline)) }
            small { "by " (by) @if last_file.is_some() { " · last file " (relative(*last_file)) } @else { " · no file yet" } }
        }
    } }
}

/// No time zone has to be worked out from it.
fn relative(time: Option<DateTime<Utc>>) -> Markup {
    let (Some(time), now) = (time, Utc::now()) else { return html! { "never" } };
    html! { time datetime=(time.format("%FT%TZ")) title=(time.format("%F %R UTC")) {
        @if time > now { "in " (span(time - now)) } @else { (span(now - time)) " ago" }
    } }
}
