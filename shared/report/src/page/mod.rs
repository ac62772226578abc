//! A report as a page for people. It is made of the report alone, and of none of it that depends on time or on how the
//! work was split.

mod columns;
mod datasets;
mod partner;
mod room;
mod strip;
mod text;
mod verdict;
mod wording;

use std::{borrow::Cow, cmp::Reverse};

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};
pub use partner::Sources;
pub use room::names;
pub use text::{Prose, Text, is_unprintable, percent};

use crate::{DatasetReport, Problem, Report, Status};

pub const STYLE: &str = include_str!("style.css");

/// All that a page may show. A partner's never holds the rest, so no template can give it away.
pub struct Page<'a> {
    datasets: Cow<'a, [DatasetReport]>,
    ignored: Vec<&'a str>,
    rows: Rows,
    /// What only the load's owner sees.
    whole: Option<&'a Report>,
}

/// What became of the rows of the datasets that were not held.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rows {
    Written,
    /// A dry run.
    Checked,
    /// A strict load, held as a whole.
    Withheld,
}

impl<'a> Page<'a> {
    pub fn of(report: &'a Report) -> Self {
        let rows = if report.tables.values().any(|table| !table.files.is_empty()) {
            Rows::Written
        } else if report.status == Status::Held && report.tables.values().all(|table| table.rows == 0) {
            Rows::Withheld
        } else {
            Rows::Checked
        };
        let ignored = report.ignored.iter().map(String::as_str).collect();
        Self { datasets: Cow::Borrowed(&report.datasets), ignored, rows, whole: Some(report) }
    }

    /// One file that needs no other, and can run no script.
    pub fn to_html(&self) -> String {
        let head = html! {
            meta http-equiv="Content-Security-Policy"
                content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
            style { (PreEscaped(STYLE)) }
        };
        let body = html! {
            header.masthead { div { (brand()) span.quiet { "Load report" } } }
            main { (self) }
        };
        document(&self.headline(), &head, &body).into_string()
    }

    fn status(&self) -> Status {
        let worst = self.datasets.iter().map(|dataset| dataset.status).max().unwrap_or_default();
        if self.rows == Rows::Withheld { Status::Held } else { self.whole.map_or(worst, |report| report.status) }
    }

    /// What is wrong with the load as a whole.
    fn problems(&self) -> &[Problem] {
        self.whole.map_or(&[], |report| &report.problems)
    }

    /// Ends a sentence that says what the page leaves out.
    fn see(&self, file: &str) -> Markup {
        match self.whole {
            Some(_) => html! { "see " code { (file) } "." },
            None => html! { "ask whoever sent you this page." },
        }
    }

    fn worst_first(&self) -> Vec<&DatasetReport> {
        let mut datasets: Vec<&DatasetReport> = self.datasets.iter().collect();
        datasets.sort_by_cached_key(|dataset| Reverse((dataset.status, dataset.rejected + dataset.invalid_cells())));
        datasets
    }
}

impl Render for Page<'_> {
    fn render(&self) -> Markup {
        let datasets = self.worst_first();
        html! {
            (self.verdict(&datasets))
            (self.columns())
            (self.strips(&datasets))
            (self.cards(&datasets))
            (self.footer())
        }
    }
}

/// The frame of every page. `head` brings the [`STYLE`].
pub fn document(title: &str, head: &Markup, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Trommel" }
                (head)
            }
            body { (body) }
        }
    }
}

pub fn brand() -> Markup {
    html! {
        span.brand {
            svg viewBox="0 0 20 20" aria-hidden="true" {
                circle cx="10" cy="10" r="8.5" {}
                path d="M7 7h0M13 7h0M10 10h0M7 13h0M13 13h0" {}
            }
            "Trommel"
        }
    }
}

/// A word on a ground of a status's colour.
pub fn badge(tone: impl std::fmt::Display, word: impl Render) -> Markup {
    html! { span.badge.(tone.to_string()) { (word) } }
}

impl Render for Status {
    fn render(&self) -> Markup {
        badge(self, self.to_string())
    }
}
