//! The list of loads: those that are open, then those that ended within a day, the latest first.

use std::{collections::BTreeMap, io};

use axum::{
    extract::{Query, State},
    response::Response,
};
use chrono::{DateTime, Utc};
use maud::{Markup, html};
use serde::Deserialize;
use trommel_report::{
    count,
    page::{Prose, Text},
};
use trommel_worker::fleet::{LoadId, Outcome};

use super::{
    Site, encoded,
    frame::{Frame, moment, span, state, state_badge},
    load::progress_bar,
};
use crate::{Desk, LoadStatus, Stage};

const PAGE: usize = 25;
/// A load's state takes a request to learn, so one page looks at no more than these.
const MOST_READ: usize = 20 * PAGE;
const STATES: [&str; 6] = ["running", "ok", "warn", "held", "failed", "cancelled"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    /// A part of the id.
    id: String,
    state: String,
    /// The place of the last load that the page before looked at. Unlike a number, it holds as new loads come.
    after: String,
}

struct Listing {
    loads: Vec<LoadStatus>,
    /// Where the next page starts, if there may be one.
    after: Option<String>,
}

impl Desk {
    /// Each load under its place, which sorts as time does.
    fn places(&self, part_of_id: &str) -> io::Result<BTreeMap<String, LoadId>> {
        let time =
            |ended: Option<DateTime<Utc>>| ended.map_or("open".into(), |time| format!("{:012}", time.timestamp()));
        let recent = self.recent_loads()?.into_iter().map(|(id, ended)| (id, time(ended)));
        // A load that is older than a day can still be found by its whole id.
        let exact = part_of_id.parse().ok().map(|id| (id, "0".into()));
        let times: BTreeMap<LoadId, String> = exact.into_iter().chain(recent).collect();
        let wanted = part_of_id.to_lowercase();
        let found = times.into_iter().filter(|(id, _)| id.to_string().to_lowercase().contains(&wanted));
        Ok(found.map(|(id, time)| (format!("{time}-{id}"), id)).collect())
    }

    fn listing(&self, filter: &Filter) -> io::Result<Listing> {
        let places = self.places(filter.id.trim())?;
        let is_wanted = |place: &String| {
            (filter.after.is_empty() || *place < filter.after)
                && (filter.state != "running" || place.starts_with("open"))
        };
        let (places, ids): (Vec<_>, Vec<_>) = places.into_iter().rev().filter(|(place, _)| is_wanted(place)).unzip();
        let (mut loads, mut read) = (Vec::new(), 0);
        while loads.len() < PAGE && read < places.len().min(MOST_READ) {
            for load in self.statuses(&ids[read..ids.len().min(read + PAGE)])? {
                if loads.len() < PAGE {
                    read += 1;
                    loads.extend(load.filter(|load| filter.state.is_empty() || state(&load.stage) == filter.state));
                }
            }
        }
        Ok(Listing { loads, after: (read < places.len()).then(|| places[read - 1].clone()) })
    }
}

pub(super) async fn show(State(site): State<Site>, Query(filter): Query<Filter>) -> Response {
    site.answer(move |site| {
        let listing = site.desk.listing(&filter)?;
        let is_moving = listing.loads.iter().any(|load| load.ended.is_none());
        Ok(Frame::new(site, "Loads").refreshed(if is_moving { 2 } else { 10 }).around(&page(&filter, &listing)))
    })
    .await
}

fn page(filter: &Filter, Listing { loads, after }: &Listing) -> Markup {
    let first_page = format!("/?id={}&state={}", encoded(&filter.id), encoded(&filter.state));
    html! {
        div.heading {
            div { h1 { "Loads" } p.quiet { "Those that are open, or ended within a day. An older one is found by its whole id." } }
            form.inline role="search" action="/" {
                input type="search" name="id" value=(filter.id) placeholder="Part of an id" aria-label="Part of an id";
                select name="state" aria-label="State" {
                    option value="" { "any state" }
                    @for state in STATES { option selected[state == filter.state] { (state) } }
                }
                button { "Filter" }
            }
        }
        div #live {
            ul.panel.rows {
                @for load in loads { (row(load)) }
                @if loads.is_empty() { li.nothing {
                    @if after.is_some() {
                        "None of these " (MOST_READ) " loads matches, but an older one may."
                    } @else if filter.id.is_empty() && filter.state.is_empty() {
                        "There are none. " code { "trommel submit" } " starts one."
                    } @else {
                        "No load matches."
                    }
                } }
            }
            nav.paging aria-label="Pages" {
                @if !filter.after.is_empty() { a.button href=(first_page) { "Newest" } }
                @if let Some(after) = after { a.button href={ (first_page) "&after=" (after) } { "Older" } }
            }
        }
    }
}

pub(super) fn row(LoadStatus { id, out, uploads, submitted, ended, stage, .. }: &LoadStatus) -> Markup {
    html! { li.load {
        div { (state_badge(stage)) }
        div { a href={ "/loads/" (id) } { (id) } small { (Text::path(&out.to_string())) } }
        div {
            @match stage {
                Stage::Running(progress) => (progress_bar(progress)),
                Stage::Ended(Outcome::Done { rows, held, .. }) => {
                    (count(*rows, "row"))
                    @if *held > 0 { ", " b.held { (count(*held as u64, "dataset")) " held" } }
                    small { "from " (count(*uploads as u64, "upload")) }
                }
                Stage::Ended(Outcome::Cancelled) => span.quiet { "Nothing was written" },
                Stage::Ended(Outcome::Failed { error }) => p.capital { (Prose(error)) },
            }
        }
        div {
            (moment(*submitted))
            small {
                @match ended {
                    Some(ended) => { "took " (span(*ended - *submitted)) }
                    None => { "for " (span(Utc::now() - *submitted)) }
                }
            }
        }
    } }
}
