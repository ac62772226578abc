//! The top of the page, which must be enough for one look, and its foot.

use std::{cmp::Reverse, collections::BTreeMap};

use maud::{Markup, html};

use super::{
    Page, Prose, Rows, Text,
    datasets::{fix, sentence},
    percent,
    room::{KB, fit, names},
    strip::has_strip,
};
use crate::{Code, DatasetReport, Report, Status, count};

/// Every record is one of the first four.
#[derive(Default)]
struct Fates {
    loaded: u64,
    rejected: u64,
    skipped: u64,
    held: u64,
    invalid_cells: u64,
    held_datasets: u64,
    /// Held before their records could be counted.
    uncounted: u64,
}

impl Page<'_> {
    fn fates(&self) -> Fates {
        let mut fates = Fates::default();
        for dataset in self.datasets.iter() {
            if dataset.status == Status::Held || self.rows == Rows::Withheld {
                fates.held += dataset.records;
                fates.held_datasets += 1;
                fates.uncounted += u64::from(dataset.status == Status::Held && dataset.records == 0);
            } else {
                fates.loaded += dataset.rows;
                fates.rejected += dataset.rejected;
                fates.skipped += dataset.skipped;
                fates.invalid_cells += dataset.invalid_cells();
            }
        }
        fates
    }

    pub(super) fn headline(&self) -> String {
        let (fates, all) = (self.fates(), self.datasets.len() as u64);
        let loaded = if self.rows == Rows::Checked { "would load" } else { "loaded" };
        let rows = count(fates.loaded, "row");
        match (self.status(), fates.held_datasets) {
            (Status::Held, held) if held == all => "Nothing was loaded".into(),
            (Status::Held, 0) => format!("{rows} {loaded}, but an expected file is missing"),
            (Status::Held, held) => {
                format!(
                    "{} of {} {} held",
                    count(held, ""),
                    count(all, "dataset"),
                    if held == 1 { "was" } else { "were" }
                )
            }
            (Status::Warn, _) if fates.rejected + fates.invalid_cells > 0 || self.datasets.iter().any(has_strip) => {
                format!("{rows} {loaded}, with some loss")
            }
            (Status::Warn, _) => format!("{rows} {loaded}, with warnings"),
            (Status::Ok, _) => format!("{rows} {loaded}, and nothing was lost"),
        }
    }

    fn lead(&self, fates: &Fates) -> String {
        let loaded = self.datasets.len() as u64 - fates.held_datasets;
        let mut sentences = Vec::new();
        if self.rows == Rows::Checked {
            sentences.push("This was a dry run, and wrote no table.".into());
        }
        if self.rows == Rows::Withheld && self.datasets.iter().any(|dataset| dataset.status != Status::Held) {
            sentences.push("The load was held as a whole, so even its sound datasets added no rows.".into());
        } else if fates.held_datasets > 0 {
            sentences.push("A held dataset adds no rows.".into());
        }
        if loaded > 0 {
            let (rows, datasets) = (count(fates.loaded, "row"), count(loaded, "dataset"));
            let lost = [(fates.rejected, "rejected record"), (fates.invalid_cells, "invalid cell")];
            let lost: Vec<String> = lost.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun)).collect();
            let with = if lost.is_empty() { "" } else { ", with " };
            sentences.insert(0, format!("{datasets} gave {rows}{with}{}.", lost.join(" and ")));
        }
        sentences.join(" ")
    }

    pub(super) fn verdict(&self, worst_first: &[&DatasetReport]) -> Markup {
        let fates = self.fates();
        html! {
            section.verdict.(self.status().to_string()) {
                div.headline { (self.status()) h1 { (self.headline()) } }
                p.lead { (self.lead(&fates)) }
                (self.records(&fates))
                (self.urgent(worst_first))
            }
        }
    }

    fn records(&self, fates: &Fates) -> Markup {
        let unread = count(fates.uncounted, "dataset");
        let uncounted = format!("and {unread}, not read");
        let parts = [
            (
                "loaded",
                if self.rows == Rows::Checked { "Would load" } else { "Loaded" },
                fates.loaded,
                "records became rows",
            ),
            ("rejected", "Rejected", fates.rejected, "could not be rows"),
            ("skipped", "Skipped", fates.skipped, "headers, titles, blanks, filtered"),
            ("held", "Held", fates.held, if fates.uncounted > 0 { &uncounted } else { "in held datasets" }),
        ];
        let all = parts.iter().map(|(_, _, records, _)| records).sum::<u64>();
        let share = |records: u64| records as f64 / all.max(1) as f64;
        // One record among millions must still show.
        let widths = parts.map(|(_, _, records, _)| if records == 0 { 0.0 } else { share(records).max(0.004) });
        let left = |part: usize| widths[..part].iter().sum::<f64>() * 1000.0;
        html! {
            h2.unseen { "Where the " (count(all, "record")) " went" }
            div.fates aria-hidden="true" {
                svg viewBox=(format!("0 0 {:.1} 1", left(4).max(1.0))) preserveAspectRatio="none" {
                    @for (part, (kind, ..)) in parts.iter().enumerate() {
                        @let [x, width] = [left(part), widths[part] * 1000.0].map(|length| format!("{length:.1}"));
                        rect.(kind) x=(x) width=(width) height="1" {}
                    }
                }
                @if fates.uncounted > 0 { span { "+ " (unread) } }
            }
            dl.figures {
                @for (kind, label, records, meaning) in parts {
                    div {
                        dt.key.(kind) { (label) }
                        @if records > 0 {
                            dd { b { (count(records, "")) } " " (percent(share(records))) small { (meaning) } }
                        } @else if kind == "held" && fates.uncounted > 0 {
                            dd { b { (unread) } small { "whose records were not read" } }
                        } @else {
                            dd { b.none { "0" } }
                        }
                    }
                }
            }
        }
    }

    /// Why the load is held.
    fn urgent(&self, worst_first: &[&DatasetReport]) -> Markup {
        let missing = self.problems().iter().map(|problem| {
            html! { li { b { (problem.code.title()) } (sentence(problem)) p { (Prose(problem.code.fix())) } } }
        });
        let held = &worst_first[..worst_first.partition_point(|dataset| dataset.status == Status::Held)];
        let held = held.iter().enumerate().map(|(rank, dataset)| {
            let problem = dataset.problems.iter().max_by_key(|problem| (problem.code.status(), Reverse(problem.code)));
            html! { li {
                a href={ "#dataset-" (rank + 1) } { (Text::path(&dataset.path())) }
                @if let Some(problem) = problem { " " b { (problem.code.title()) } (sentence(problem)) }
                @if let Some(problem) = problem.filter(|_| self.whole.is_none()) { (fix(dataset, problem)) }
            } }
        });
        let (missing, held) = (fit(missing, 10, 20 * KB), fit(held, 4, 40 * KB));
        html! { @if missing.shown + held.shown > 0 { ul.urgent {
            (missing)
            @if missing.left_out > 0 { li.quiet { (count(missing.left_out, "")) " more did not come: " (self.see(Report::FILE)) } }
            (held)
            @if held.left_out > 0 { li { a href="#datasets" { (count(held.left_out, "more held dataset")) } } }
        } } }
    }

    /// How many datasets have each kind of problem, which for many datasets says more than any list of them.
    pub(super) fn kinds_of_problem(&self) -> Markup {
        let mut kinds: BTreeMap<Code, (u64, usize)> = BTreeMap::new();
        for (position, dataset) in self.datasets.iter().enumerate() {
            for problem in &dataset.problems {
                let (datasets, last) = kinds.entry(problem.code).or_insert((1, position));
                (*datasets, *last) = (*datasets + u64::from(*last != position), position);
            }
        }
        let mut kinds: Vec<_> = kinds.into_iter().map(|(code, (datasets, _))| (code, datasets)).collect();
        kinds.sort_by_key(|(code, datasets)| Reverse((code.status(), *datasets)));
        html! { @if !kinds.is_empty() { ul.kinds {
            @for (code, datasets) in kinds {
                li.key.(code.status().to_string()) { (code.title()) " " span.quiet { (count(datasets, "dataset")) } }
            }
        } } }
    }

    pub(super) fn footer(&self) -> Markup {
        html! { footer {
            @if !self.ignored.is_empty() { p { "Ignored, as the rules say: " (names(self.ignored.iter().copied())) } }
            @if let Some(report) = self.whole {
                @let empty = report.tables.iter().filter(|(_, table)| table.rows == 0).map(|(name, _)| name.as_str());
                @let empty: Vec<&str> = empty.collect();
                @if !empty.is_empty() { p { "Tables with no rows: " (names(empty.into_iter())) } }
                p {
                    "This page shows samples, and cuts long text and lists short. Every rejected record is in "
                    code { (Report::REJECTS) } ", every invalid cell in " code { (Report::LOSSES) }
                    ", and every count in " code { (Report::FILE) } ". The rules' digest starts with "
                    code { (Text(report.rules_digest.get(..12).unwrap_or_default(), 12)) } "."
                }
            } @else {
                p {
                    "This page shows samples, and cuts long text and lists short. Whoever sent it to you has every "
                    "rejected record and invalid cell, and keeps the rules that it speaks of."
                }
            }
        } }
    }
}
