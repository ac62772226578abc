//! What is wrong with a feed, the worst first, each with the load to open.

use chrono::{DateTime, Utc};
use maud::{Markup, html};
use trommel_report::{
    count,
    page::{Prose, Text, badge, names, percent},
};
use trommel_worker::fleet::LoadId;

use super::relative;
use crate::{Drift, FeedStatus, Hold, Loss};

pub(super) fn concerns(FeedStatus { trouble, rules_error, standing, .. }: &FeedStatus) -> Vec<Markup> {
    let mut all = Vec::new();
    all.extend(trouble.iter().map(|trouble| concern("held", "failing", html! { (Prose(trouble)) })));
    all.extend(rules_error.iter().map(|error| {
        concern(
            "held",
            "rules",
            html! { (Prose(error)) small { "The last sound rules are in force, if there were any." } },
        )
    }));
    all.extend(standing.holds.iter().map(hold));
    all.extend(standing.losses.iter().map(loss));
    all.extend(standing.drift.iter().map(drift));
    all.extend(standing.unannounced_since.map(|since| {
        let loads = count(standing.unannounced as u64, "load");
        concern("cancelled", "webhook", html! { (loads) " not yet announced, the first from " (relative(Some(since))) })
    }));
    all
}

fn concern(tone: &str, word: &str, what: Markup) -> Markup {
    html! { li { (badge(tone, word)) div { (what) } } }
}

fn origin(load: &LoadId, time: DateTime<Utc>) -> Markup {
    html! { " " span.origin { a href={ "/loads/" (load) } { (load) } ", " (relative(Some(time))) } }
}

fn hold(Hold { load, since, has_failed, datasets, duplicates, .. }: &Hold) -> Markup {
    let uploads: Vec<&str> = datasets.keys().map(String::as_str).filter(|source| !source.is_empty()).collect();
    let what = html! {
        @if *has_failed { "Nothing was loaded. " }
        @if datasets.contains_key("") { "A required file did not come. " }
        (names(uploads.into_iter()))
        @if !duplicates.is_empty() { "Sent before: " (names(duplicates.keys().map(String::as_str))) }
        (origin(load, *since))
    };
    concern("held", if *has_failed { "failed" } else { "held" }, what)
}

fn loss(Loss { load, at, table, column, share, limit }: &Loss) -> Markup {
    let what = html! {
        b { (Text::name(table)) "." (Text::name(column)) } " lost " (percent(*share)) " in one dataset, over its limit of "
        (percent(*limit)) "." (origin(load, *at))
    };
    concern("warn", "loss", what)
}

fn drift(Drift { load, at, source, added, removed, .. }: &Drift) -> Markup {
    let what = html! {
        "The header of " b { (Text::path(source)) } " "
        @if !added.is_empty() { "gained " (names(added.iter().map(String::as_str))) }
        @if !added.is_empty() && !removed.is_empty() { "and " }
        @if !removed.is_empty() { "lost " (names(removed.iter().map(String::as_str))) }
        @if added.is_empty() && removed.is_empty() { "is in another order." }
        (origin(load, *at))
    };
    concern("warn", "drift", what)
}
