//! A file as a strip from its first line to its last, with its loss standing on it.

use std::fmt::Write;

use maud::{Markup, html};

use super::{
    Page, Text, percent,
    room::{KB, fit},
};
use crate::{DatasetReport, Spread, count, spread::Stretch};

/// So many strips stand together. Any other is with its dataset.
const TOGETHER: usize = 5;

pub(super) fn has_strip(dataset: &DatasetReport) -> bool {
    dataset.spread.is_some()
}

impl Page<'_> {
    pub(super) fn strips(&self, worst_first: &[&DatasetReport]) -> Markup {
        let lossy: Vec<_> =
            worst_first.iter().filter_map(|dataset| Some((dataset, dataset.spread.as_ref()?))).collect();
        let rows = lossy.iter().map(|(dataset, spread)| {
            html! { div.place { div { (dataset.status) " " b { (Text::path(&dataset.path())) } } (strip(spread)) } }
        });
        let rows = fit(rows, TOGETHER, 80 * KB);
        html! { @if rows.shown > 0 { section #places {
            h2 { "Where the loss lies" }
            p.quiet {
                "Each file from its first line to its last: "
                span.key.rejected { "rejected records" } " " span.key.invalid { "invalid cells" }
            }
            div.panel { (rows) }
            @if rows.left_out > 0 {
                p.rest { "Loss lies in " (count(rows.left_out, "more dataset")) ". Each that is shown in full below has its strip." }
            }
        } } }
    }
}

/// Whether a dataset's strip is among those that stand together, given how many with strips rank before it.
pub(super) fn stands_above(strips_before: usize) -> bool {
    strips_before < TOGETHER
}

pub(super) fn strip(spread: &Spread) -> Markup {
    const WIDTH: f64 = 1000.0;
    const HEIGHT: f64 = 100.0;
    let lost = |stretch: &Stretch| stretch.rejected + stretch.invalid;
    let stretches: Vec<Stretch> = spread.stretches().collect();
    let Some(worst) = stretches.iter().rev().max_by_key(|stretch| lost(stretch)) else { return html! {} };
    let across = |line: u64| WIDTH * line as f64 / spread.last_line() as f64;
    // One loss beside a million must still show.
    let up = |losses: u64| if losses == 0 { 0.0 } else { (0.9 * HEIGHT * losses as f64 / lost(worst) as f64).max(5.0) };
    let (mut rejected, mut invalid) = (String::new(), String::new());
    for stretch in &stretches {
        let (left, mut floor) = (across(stretch.lines.start() - 1), HEIGHT);
        let right = (across(*stretch.lines.end()) - 2.0).max(left + 3.0);
        let left = left.min(WIDTH - 3.0);
        for (path, height) in [(&mut rejected, up(stretch.rejected)), (&mut invalid, up(stretch.invalid))] {
            if height > 0.0 {
                let [left, floor_at, top, right] = [left, floor, floor - height, right].map(|at| at.round() as i32);
                _ = write!(path, "M{left} {floor_at}V{top}H{right}V{floor_at}z");
                floor -= height;
            }
        }
    }
    let share = lost(worst) as f64 / stretches.iter().map(lost).sum::<u64>() as f64;
    html! { figure.strip {
        svg viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true" {
            path.rejected d=(rejected) {}
            path.invalid d=(invalid) {}
        }
        figcaption {
            span { "line 1" }
            span {
                @if stretches.len() <= 3 {
                    "all in " @for (number, stretch) in stretches.iter().enumerate() { @if number > 0 { ", " } (lines(stretch)) }
                } @else {
                    "worst in " (lines(worst)) ": " (percent(share)) " of the loss"
                }
            }
            span { (count(spread.last_line(), "")) }
        }
    } }
}

fn lines(Stretch { lines, .. }: &Stretch) -> String {
    match [lines.start(), lines.end()].map(|line| count(*line, "")) {
        [first, last] if first == last => format!("line {first}"),
        [first, last] => format!("lines {first}–{last}"),
    }
}
