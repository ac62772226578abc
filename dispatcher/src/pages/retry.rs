//! Retrying a load, with its rules mended on the spot if need be.

use axum::{
    Form,
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use trommel_report::{
    count,
    page::{Prose, Text},
};
use trommel_rules::RulesFile;
use trommel_worker::fleet::Order;

use super::{Named, Site, frame::Frame};
use crate::{Duplicates, Retry};

/// Rules of more files or bytes than these are no job for a form.
const MOST_FILES: usize = 20;
const MOST_BYTES: usize = 500_000;

/// What the form says.
#[derive(Default)]
struct Choices {
    retry: Retry,
    duplicates: Duplicates,
}

pub(super) async fn show(State(site): State<Site>, Named(id): Named) -> Response {
    site.answer(move |site| Ok(form(site, &site.desk.order(&id)?, &Choices::default(), None))).await
}

pub(super) async fn start(
    State(site): State<Site>,
    Named(id): Named,
    Form(fields): Form<Vec<(String, String)>>,
) -> Response {
    site.answer(move |site| {
        let order = site.desk.order(&id)?;
        let choices = chosen(&order, &fields);
        Ok(match site.desk.retry(&id, choices.retry.clone(), choices.duplicates) {
            Ok(retried) => Redirect::to(&format!("/loads/{}", retried.id)).into_response(),
            Err(refusal) => {
                (refusal.status(), form(site, &order, &choices, Some(&refusal.to_string()))).into_response()
            }
        })
    })
    .await
}

fn chosen(order: &Order, fields: &[(String, String)]) -> Choices {
    let values = |wanted| fields.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value.as_str());
    let mut rules = None;
    // A browser sends every line end as CRLF.
    for (number, (file, text)) in order.load.rules.iter().zip(values("rules")).enumerate() {
        if file.text.lines().ne(text.lines()) {
            rules.get_or_insert_with(|| order.load.rules.clone())[number].text = text.replace("\r\n", "\n");
        }
    }
    let duplicates = match values("duplicates").next() {
        Some("load") => Duplicates::Load,
        Some("drop") => Duplicates::Drop,
        _ => Duplicates::Hold,
    };
    let out = values("out").map(str::trim).find(|out| !out.is_empty()).map(String::from);
    Choices { retry: Retry { rules, out }, duplicates }
}

fn form(
    site: &Site,
    Order { id, load, feed, duplicates, .. }: &Order,
    Choices { retry, duplicates: choice }: &Choices,
    refusal: Option<&str>,
) -> Response {
    let title = format!("Retry {id}");
    let body = html! {
        div.heading { div {
            h1 { (title) }
            p.quiet { "This loads what was not loaded, as " (id.retry()) "." }
        } }
        form.panel.retry method="post" {
            @if let Some(refusal) = refusal { p.notice.held role="alert" { (Prose(refusal)) } }
            @if let Some(feed) = feed {
                p {
                    "It uses the rules of the feed " a href={ "/feeds/" (feed) } { (feed) } " as they are now, so mend "
                    "those first. An upload that is replaced needs no retry: the feed loads it."
                }
            } @else {
                p { "An upload that was held whole is read as it is now, so mend either it or the rules first." }
                (editor(retry.rules.as_ref().unwrap_or(&load.rules)))
            }
            @if !duplicates.is_empty() {
                label for="duplicates" { (count(duplicates.len() as u64, "duplicate upload")) }
                select #duplicates name="duplicates" {
                    option value="hold" { "Keep held" }
                    option value="load" selected[matches!(choice, Duplicates::Load)] { "Load anyway" }
                    option value="drop" selected[matches!(choice, Duplicates::Drop)] { "Drop" }
                }
            }
            label for="out" { "Output prefix" }
            input #out name="out" value=[&retry.out] placeholder="beside the earlier output";
            div.inline { button.primary { "Retry" } a.button href={ "/loads/" (id) } { "Back" } }
        }
        @if feed.is_some() { form.inline.confirm method="post" action={ "/loads/" (id) "/dismiss" } {
            button { "Dismiss instead" }
            span.quiet { "This ends the load's alerts. What it held stays held." }
        } }
    };
    Frame::new(site, &title).around(&body)
}

fn editor(rules: &[RulesFile]) -> Markup {
    if rules.len() > MOST_FILES || rules.iter().map(|file| file.text.len()).sum::<usize>() > MOST_BYTES {
        return html! { p { "The rules are too long to edit here. " code { "trommel retry --rules" } " takes others." } };
    }
    html! {
        @for (number, RulesFile { name, text }) in rules.iter().enumerate() {
            @let rows = (text.lines().count() + 1).clamp(6, 24);
            label for={ "rules-" (number) } { (Text::path(name)) }
            // A browser drops a line end that comes first.
            textarea #{ "rules-" (number) } name="rules" rows=(rows) spellcheck="false" wrap="off" { "\n" (text) }
        }
        small { "A change holds for this retry, and for any retry of it." }
    }
}
