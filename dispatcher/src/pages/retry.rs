//! Retrying a load, with its rules mended on the spot if need be.

use axum::{
    Form,
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use maud::html;
use trommel_report::page::{Prose, Text};
use trommel_rules::RulesFile;
use trommel_worker::fleet::LoadId;

use super::{Named, Site, frame::Frame, status_of};
use crate::Retry;

/// Rules of more files or bytes than these are no job for a form.
const MOST_FILES: usize = 20;
const MOST_BYTES: usize = 500_000;

pub(super) async fn show(State(site): State<Site>, Named(id): Named) -> Response {
    site.answer(move |site| Ok(form(site, &id, &site.desk.order(&id)?.load.rules, "", None))).await
}

pub(super) async fn start(
    State(site): State<Site>,
    Named(id): Named,
    Form(fields): Form<Vec<(String, String)>>,
) -> Response {
    site.answer(move |site| {
        let values = |wanted| fields.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value);
        let (mut rules, mut is_edited) = (site.desk.order(&id)?.load.rules, false);
        // A browser sends every line end as CRLF.
        for (file, text) in
            rules.iter_mut().zip(values("rules")).filter(|(file, text)| file.text.lines().ne(text.lines()))
        {
            (file.text, is_edited) = (text.replace("\r\n", "\n"), true);
        }
        let out = values("out").next().map_or("", |out| out.trim());
        #[allow(clippy::needless_update)]
        let retry = Retry {
            rules: is_edited.then(|| rules.clone()),
            out: (!out.is_empty()).then(|| out.into()),
            ..Retry::default()
        };
        Ok(match site.desk.retry(&id, retry) {
            Ok(retried) => Redirect::to(&format!("/loads/{}", retried.id)).into_response(),
            Err(refusal) => {
                (status_of(&refusal), form(site, &id, &rules, out, Some(&refusal.to_string()))).into_response()
            }
        })
    })
    .await
}

fn form(site: &Site, id: &LoadId, rules: &[RulesFile], out: &str, refusal: Option<&str>) -> Response {
    let title = format!("Retry {id}");
    let is_editable =
        rules.len() <= MOST_FILES && rules.iter().map(|file| file.text.len()).sum::<usize>() <= MOST_BYTES;
    let body = html! {
        div.heading { div {
            h1 { (title) }
            p.quiet {
                "This loads what was not loaded, as " (id.retry()) ". An upload that was held whole is read as it is now, "
                "so mend either it or the rules first."
            }
        } }
        form.panel.retry method="post" {
            @if let Some(refusal) = refusal { p.notice.held role="alert" { (Prose(refusal)) } }
            @if is_editable {
                @for (number, RulesFile { name, text }) in rules.iter().enumerate() {
                    label for={ "rules-" (number) } { (Text::path(name)) }
                    // A browser drops a line end that comes first.
                    textarea #{ "rules-" (number) } name="rules" rows=((text.lines().count() + 1).clamp(6, 24)) spellcheck="false" wrap="off" {
                        "\n" (text)
                    }
                }
                small { "A change holds for this retry alone." }
            } @else {
                p { "The rules are too long to edit here. " code { "trommel retry --rules" } " takes others." }
            }
            label for="out" { "Output prefix" }
            input #out name="out" value=(out) placeholder="beside the earlier output";
            div.inline { button.primary { "Retry" } a.button href={ "/loads/" (id) } { "Back" } }
        }
    };
    Frame::new(site, &title).around(&body)
}
