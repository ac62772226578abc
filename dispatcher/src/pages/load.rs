//! One load: its progress, or its report, and what can be done about it.

use axum::{
    extract::State,
    response::{Redirect, Response},
};
use chrono::Utc;
use maud::{Markup, html};
use trommel_report::{
    Report, Status, count,
    page::{Page, Prose, Text},
};
use trommel_worker::fleet::{LoadId, Order, Outcome};

use super::{
    Named, Site, encoded,
    frame::{Frame, moment, span, state, state_badge},
};
use crate::{LoadStatus, Progress, Stage};

/// The most of a load's tables and parts that the page offers.
const MOST_FILES: usize = 200;

pub(super) async fn show(State(site): State<Site>, Named(id): Named) -> Response {
    site.answer(move |site| {
        let (load, title) = (site.desk.status(&id)?, id.to_string());
        let frame = Frame::new(site, &title);
        let outcome = match &load.stage {
            Stage::Running(progress) => return Ok(frame.refreshed(1).around(&running(&load, progress))),
            Stage::Ended(outcome) => outcome,
        };
        let next = html! {
            @if site.desk.ledger.has::<Order>(&id.retry())? {
                a.button href={ "/loads/" (id.retry()) } { "Retried as " (id.retry()) }
            } @else if !matches!(outcome, Outcome::Done { status: Status::Ok | Status::Warn, .. }) {
                a.button.primary href={ "/loads/" (id) "/retry" } { "Retry…" }
            }
        };
        let body = match outcome {
            Outcome::Done { .. } => {
                let report = site.desk.report(&id)?;
                html! {
                                   (heading(&load, &html! { a.button href="#files" { "Files" } (next) }))
                                   (Page::of(&report))
                (files(&id, &report))
                               }
            }
            Outcome::Cancelled => unfinished(&load, &next, "It was cancelled", "nothing was written"),
            Outcome::Failed { error } => unfinished(&load, &next, "It failed, and loaded nothing", error),
        };
        Ok(frame.around(&body))
    })
    .await
}

pub(super) async fn cancel(State(site): State<Site>, Named(id): Named) -> Response {
    site.answer(move |site| site.desk.cancel(&id).map(|_| Redirect::to(&format!("/loads/{id}")))).await
}

pub(super) async fn dismiss(State(site): State<Site>, Named(id): Named) -> Response {
    site.answer(move |site| site.desk.dismiss(&id).map(|_| Redirect::to("/feeds"))).await
}

fn heading(LoadStatus { id, out, uploads, submitted, ended, .. }: &LoadStatus, actions: &Markup) -> Markup {
    html! { div.heading {
        div {
            p.name { "Load " b { (id) } }
            p.quiet {
                (count(*uploads as u64, "upload")) " into " (Text::path(&out.to_string())) " · " (moment(*submitted))
                @if let Some(ended) = ended { " · took " (span(*ended - *submitted)) }
            }
        }
        div.inline { (actions) }
    } }
}

fn running(load: &LoadStatus, progress: &Progress) -> Markup {
    html! {
        (heading(load, &html! {}))
        section #live .verdict.running {
            div.headline { (state_badge(&load.stage)) h1 { "Loading for " (span(Utc::now() - load.submitted)) } }
            p.lead { "Its report will appear here. Opening an upload may add to its jobs." }
            (progress_bar(progress))
        }
        details.confirm {
            summary.button { "Cancel…" }
            form.inline method="post" action={ "/loads/" (load.id) "/cancel" } {
                button.danger { "Cancel this load" }
                span.quiet { "It will write nothing, and can be retried." }
            }
        }
    }
}

pub(super) fn progress_bar(Progress { jobs_done, jobs_left, trouble, .. }: &Progress) -> Markup {
    let jobs = (jobs_done + jobs_left) as u64;
    html! {
        progress value=(jobs_done) max=(jobs.max(1)) aria-label="Jobs done" {}
        small { @if jobs == 0 { "starting" } @else { (count(*jobs_done as u64, "")) " of " (count(jobs, "job")) } }
        @if let Some(trouble) = trouble { p.notice.warn { "Trying again after: " (Prose(trouble)) } }
    }
}

fn unfinished(load: &LoadStatus, actions: &Markup, headline: &str, cause: &str) -> Markup {
    html! {
        (heading(load, actions))
        section.verdict.(state(&load.stage)) {
            div.headline { (state_badge(&load.stage)) h1 { (headline) } }
            p.lead.capital { (Prose(cause)) "." }
        }
    }
}

fn files(id: &LoadId, report: &Report) -> Markup {
    let link = |path: &str| html! { a href={ "/loads/" (id) "/files/" (encoded(path)) } { (Text::path(path)) } };
    let tables: Vec<_> = report.tables.values().flat_map(|table| &table.files).collect();
    html! { section #files {
        h2 { "Files" }
        div.panel {
            ul.files {
                @for file in tables.iter().copied().take(MOST_FILES).chain(&report.files) {
                    li { (link(&file.path)) " " small { (size(file.bytes)) } }
                }
                li { (link(Report::FILE)) }
            }
            @if tables.len() > MOST_FILES {
                p.rest { (count((tables.len() - MOST_FILES) as u64, "more file")) " are listed in " code { (Report::FILE) } "." }
            }
            form.inline.partner action={ "/loads/" (id) "/partner" } {
                label for="source" { "A page to send to one partner" }
                input #source name="source" placeholder="acme/*" required;
                button { "Download" }
            }
        }
    } }
}

fn size(bytes: u64) -> String {
    const UNITS: [&str; 5] = ["bytes", "kB", "MB", "GB", "TB"];
    match (bytes.max(1).ilog(1000) as usize).min(UNITS.len() - 1) {
        0 => count(bytes, "byte"),
        unit => format!("{:.1} {}", bytes as f64 / 1000f64.powi(unit as i32), UNITS[unit]),
    }
}
