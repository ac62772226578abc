//! Each dataset: its problems with their fixes, its counts, and how it was read.

use maud::{Markup, html};

use super::{
    Page, Prose, Rows, Text,
    room::{KB, fit, names},
    strip::{has_strip, stands_above, strip},
    wording::fix_for_cell,
};
use crate::{Code, DatasetReport, Problem, ReadReport, Reason, Report, Sample, Status, count};

/// So many datasets with problems start open.
const OPEN: usize = 5;
/// More datasets than this are first summed up.
const FEW: usize = 10;
const TITLES: usize = 10;

impl Page<'_> {
    pub(super) fn cards(&self, worst_first: &[&DatasetReport]) -> Markup {
        // With one, the section on columns has said it all.
        let has_own_columns = worst_first.iter().filter(|dataset| dataset.invalid_cells() > 0).nth(1).is_some();
        let mut strips = 0;
        let cards = worst_first.iter().enumerate().map(|(rank, dataset)| {
            let has_own_strip = !stands_above(strips);
            strips += usize::from(has_strip(dataset));
            self.card(rank, dataset, has_own_columns, has_own_strip)
        });
        let cards = fit(cards, 100, 900 * KB);
        let rest = &worst_first[cards.shown..];
        let troubled = &rest[..rest.partition_point(|dataset| dataset.status != Status::Ok)];
        let line = |dataset: &&DatasetReport| {
            html! { li.brief { (dataset.status) b { (Text::path(&dataset.path())) } span.quiet { (self.outcome(dataset)) } } }
        };
        let lines = fit(troubled.iter().map(line), 500, 250 * KB);
        let (left_out, sound) = ((rest.len() - lines.shown) as u64, (rest.len() - troubled.len()) as u64);
        html! { section #datasets {
            h2 { (count(worst_first.len() as u64, "dataset")) }
            @if worst_first.len() > FEW { (self.kinds_of_problem()) }
            (cards)
            @if lines.shown > 0 { details.dataset {
                summary { b { (count(lines.shown as u64, "more dataset")) } span.quiet { "with problems, one line each" } }
                ul { (lines) }
            } }
            @if !rest.is_empty() { p.rest {
                "The worst " (count(cards.shown as u64, "")) " are shown in full. "
                @if left_out > 0 {
                    "Left out: " (count(left_out, "dataset")) ", of which " (count(sound, "")) " lost nothing. "
                }
                "For the rest, "
                @if self.whole.is_some() { "run " code { "trommel report DIR --source GLOB" } ", or " }
                (self.see(Report::FILE))
            } }
        } }
    }

    fn outcome(&self, dataset: &DatasetReport) -> String {
        let rows = if dataset.status == Status::Held || self.rows == Rows::Withheld { 0 } else { dataset.rows };
        let mut parts = vec![if rows == 0 { "no rows".into() } else { count(rows, "row") }];
        let lost = [(dataset.rejected, "rejected record"), (dataset.invalid_cells(), "invalid cell")];
        parts.extend(lost.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)));
        if parts.len() == 1 {
            let worst = dataset.problems.iter().find(|problem| problem.code.status() == dataset.status);
            parts.extend(worst.map(|problem| problem.code.title().to_lowercase()));
        }
        parts.join(" · ")
    }

    fn card(&self, rank: usize, dataset: &DatasetReport, has_own_columns: bool, has_own_strip: bool) -> Markup {
        let problems = fit(dataset.problems.iter().map(|problem| explained(dataset, problem)), 20, 40 * KB);
        html! { details.dataset #{ "dataset-" (rank + 1) } open[rank < OPEN && dataset.status != Status::Ok] {
            summary { (dataset.status) b { (Text::path(&dataset.path())) } span.quiet { (self.outcome(dataset)) } }
            div.card {
                ul.problems {
                    (problems)
                    @if problems.left_out > 0 {
                        li.rest { "Left out: " (count(problems.left_out, "more problem")) ". For them, " (self.see(Report::FILE)) }
                    }
                    @if dataset.problems.is_empty() { li.quiet { "No problems." } }
                }
                (self.facts(dataset))
            }
            @if let Some(spread) = dataset.spread.as_ref().filter(|_| has_own_strip) { (strip(spread)) }
            @if has_own_columns && dataset.invalid_cells() > 0 {
                details.own { summary { "Its loss by column" } (self.losses(&[dataset], 20, 30 * KB, false)) }
            }
        } }
    }

    fn facts(&self, dataset: &DatasetReport) -> Markup {
        let DatasetReport { records, rows, rejected, skipped, unknown_columns, missing_columns, .. } = dataset;
        html! { dl.facts {
            @if *records > 0 {
                dt { "Records" }
                dd {
                    (count(*records, "")) " = " (count(*rows, "row")) " + " (count(*rejected, "")) "\u{a0}rejected + "
                    (count(*skipped, "")) "\u{a0}skipped"
                }
            }
            @if self.whole.is_some() {
                @if let Some(table) = &dataset.table { dt { "Table" } dd { (Text::name(table)) } }
                @if let Some(rule_set) = &dataset.rule_set { dt { "Rule set" } dd { (Text::name(rule_set)) } }
            }
            (decisions(&dataset.read))
            @if !dataset.titles.is_empty() { dt { "Skipped titles" } dd {
                @for title in dataset.titles.iter().take(TITLES) { (record(title)) }
                @if dataset.titles.len() > TITLES { "For the rest, " (self.see(Report::FILE)) }
            } }
            @for (label, columns) in [("Unknown columns", unknown_columns), ("Missing columns", missing_columns)] {
                @if !columns.is_empty() { dt { (label) } dd { (names(columns.iter().map(String::as_str))) } }
            }
        } }
    }
}

pub(super) fn sentence(Problem { code, message }: &Problem) -> Markup {
    // That one starts with a file's name, which must keep its case.
    html! { p.capital[*code != Code::HeldTogether] { (Prose(message)) "." } }
}

fn reason<'a>(dataset: &'a DatasetReport, problem: &Problem) -> Option<&'a Reason> {
    dataset.reasons.keys().find(|reason| problem.message.ends_with(reason.advice()))
}

pub(super) fn fix(dataset: &DatasetReport, problem: &Problem) -> Markup {
    let fix = reason(dataset, problem).map(|reason| reason.fix()).or_else(|| fix_for_cell(&problem.message));
    html! { p.fix { b { "Fix" } " " (Prose(fix.unwrap_or(problem.code.fix()))) } }
}

fn record(Sample { line, value }: &Sample) -> Markup {
    html! { p.record { span { (line) } samp { (Text(value, 240)) } } }
}

fn explained(dataset: &DatasetReport, problem @ Problem { code, .. }: &Problem) -> Markup {
    let first = reason(dataset, problem).and_then(|reason| dataset.first_rejected.get(reason));
    html! { li.(code.status().to_string()) {
        b { (code.title()) } " " small { (code) }
        (sentence(problem))
        @if let Some(first) = first { (record(first)) }
        (fix(dataset, problem))
    } }
}

fn decisions(read: &ReadReport) -> Markup {
    let Some(format) = read.format else { return html! {} };
    let mark = |mark: &str| html! { code.value { (Text::name(mark)) } };
    html! {
        dt { "Read as" }
        dd {
            (format)
            @for detail in [&read.encoding, &read.line_end].into_iter().flatten() { ", " (Text::name(detail)) }
        }
        @if let Some(delimiter) = &read.delimiter {
            dt { "Delimiter" } dd { (mark(delimiter)) @if read.padded { " and spaces" } }
        }
        @if let Some(quote) = read.quote {
            dt { "Quote" }
            dd { (mark(&quote.to_string())) @if let Some(escape) = read.escape { ", escaped by " (mark(&escape.to_string())) } }
        }
        @if let Some(line) = read.header_row {
            dt { "Header" }
            dd { "line " (line) @if let Some(height) = read.header_height { ", in " (count(height, "row")) } }
        } @else if read.delimiter.is_some() {
            dt { "Header" } dd { "none" }
        }
        @if let Some(path) = read.records.as_deref().filter(|path| !path.is_empty()) { dt { "Records at" } dd { (mark(path)) } }
    }
}
