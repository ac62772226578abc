//! Each column's loss against its limit, over one dataset or many.

use std::{cmp::Reverse, collections::BTreeMap};

use maud::{Markup, html};

use super::{
    Page, Text, badge, percent,
    room::{KB, fit},
};
use crate::{ColumnReport, DatasetReport, Reason, Report, Status, count};

/// A share on a scale that runs by tens from 0.01% to all, since limits lie anywhere in that.
fn bar(share: f64, limit: f64) -> Markup {
    let place = |share: f64| format!("{:.1}%", (100.0 + 25.0 * share.log10()).clamp(1.0, 100.0));
    html! {
        svg.bar.over[share > limit] aria-hidden="true" {
            @if share > 0.0 { rect y="4" height="10" rx="2" width=(place(share)) {} }
            line x1=(place(limit)) x2=(place(limit)) y2="18" {}
        }
    }
}

/// An illegal value, and where it stands.
#[derive(Clone, Copy)]
struct Illegal<'a> {
    value: &'a str,
    line: Option<u64>,
    dataset: &'a DatasetReport,
}

/// One column of some datasets.
struct Loss<'a> {
    column: &'a ColumnReport,
    invalid: u64,
    filled: u64,
    nulls: u64,
    /// In how many of the datasets it is over its limit.
    flagged: u64,
    reasons: BTreeMap<&'a str, u64>,
    smallest: Option<Illegal<'a>>,
    largest: Option<Illegal<'a>>,
    samples: Vec<Illegal<'a>>,
}

impl<'a> Loss<'a> {
    const SAMPLES: usize = 3;

    /// The columns of datasets of one table, the worst first.
    fn all(datasets: &[&'a DatasetReport]) -> Vec<Self> {
        let mut losses: Vec<Self> = datasets[0].columns.iter().map(Self::none).collect();
        for dataset in datasets {
            // Only these rejects got as far as having their cells read.
            let by_cell = [Reason::InvalidCell, Reason::NullNotAllowed].map(|reason| dataset.reasons.get(&reason));
            let cells = dataset.rows + by_cell.into_iter().flatten().sum::<u64>();
            losses.iter_mut().zip(&dataset.columns).for_each(|(loss, column)| loss.add(dataset, column, cells));
        }
        losses.sort_by(|a, b| b.is_over().cmp(&a.is_over()).then(b.share().total_cmp(&a.share())));
        losses
    }

    fn none(column: &'a ColumnReport) -> Self {
        let (invalid, filled, nulls, flagged, reasons, smallest, largest, samples) = Default::default();
        Self { column, invalid, filled, nulls, flagged, reasons, smallest, largest, samples }
    }

    fn add(&mut self, dataset: &'a DatasetReport, column: &'a ColumnReport, cells: u64) {
        self.invalid += column.invalid;
        self.filled += cells.saturating_sub(column.nulls);
        self.nulls += column.nulls;
        self.flagged += u64::from(column.flagged);
        column.reasons.iter().for_each(|(reason, cells)| *self.reasons.entry(reason).or_default() += cells);
        let illegal = |value: &'a Option<String>, line| Some(Illegal { value: value.as_deref()?, line, dataset });
        let smallest = self.smallest.into_iter().chain(illegal(&column.min_illegal, column.min_illegal_line));
        self.smallest = smallest.min_by_key(|illegal| illegal.value);
        let largest = self.largest.into_iter().chain(illegal(&column.max_illegal, column.max_illegal_line));
        self.largest = largest.min_by_key(|illegal| Reverse(illegal.value));
        for sample in &column.samples {
            if self.samples.len() < Self::SAMPLES && self.samples.iter().all(|known| known.value != sample.value) {
                self.samples.push(Illegal { value: &sample.value, line: Some(sample.line), dataset });
            }
        }
    }

    fn share(&self) -> f64 {
        self.invalid as f64 / self.filled.max(1) as f64
    }

    fn is_over(&self) -> bool {
        self.share() > self.column.alert_above
    }

    /// The smallest, the samples that are neither, and the largest.
    fn values(&self) -> Vec<(&'static str, Illegal<'a>)> {
        let Some((smallest, largest)) = self.smallest.zip(self.largest) else { return Vec::new() };
        if smallest.value == largest.value {
            return vec![(
                if self.invalid == 1 { "value" } else { "always" },
                *self.samples.first().unwrap_or(&smallest),
            )];
        }
        let between = self.samples.iter().filter(|sample| ![smallest.value, largest.value].contains(&sample.value));
        let between = between.map(|sample| ("sample", *sample));
        [("smallest", smallest)].into_iter().chain(between).chain([("largest", largest)]).collect()
    }

    fn row(&self, names_datasets: bool) -> Markup {
        let ColumnReport { name, kind, alert_above, .. } = self.column;
        html! { div.column {
            div {
                b { (Text::name(name)) } " " span.quiet { (kind) }
                @for (reason, cells) in &self.reasons { small { (count(*cells, "")) " " (Text::name(reason)) } }
                @if self.nulls > 0 { small { (count(self.nulls, "null")) } }
            }
            div {
                (bar(self.share(), *alert_above))
                small {
                    b { (percent(self.share())) } " · " (count(self.invalid, "")) " of " (count(self.filled, "cell")) " · "
                    @if self.is_over() {
                        b.warn { "over its limit of " (percent(*alert_above)) }
                    } @else {
                        "limit " (percent(*alert_above))
                        @if self.flagged > 0 { ", " b.warn { "over it in " (count(self.flagged, "dataset")) } }
                    }
                }
            }
            dl.values { @for (role, Illegal { value, line, dataset }) in self.values() {
                dt { (role) }
                dd {
                    code.value { (Text(value, 80)) } " "
                    span.quiet {
                        @if names_datasets { (Text::path(&dataset.path())) @if line.is_some() { ", " } }
                        @if let Some(line) = line { "line\u{a0}" (line) }
                    }
                }
            } }
        } }
    }
}

/// The datasets of one table that were held, or those that were not.
type Groups<'a> = BTreeMap<(Reverse<bool>, &'a str), Vec<&'a DatasetReport>>;

impl Page<'_> {
    fn groups(&self) -> Groups<'_> {
        let mut groups = Groups::new();
        for dataset in self.datasets.iter().filter(|dataset| !dataset.columns.is_empty()) {
            let key = (Reverse(dataset.status == Status::Held), dataset.table.as_deref().unwrap_or_default());
            groups.entry(key).or_default().push(dataset);
        }
        groups
    }

    pub(super) fn columns(&self) -> Markup {
        let mut groups: Vec<_> = self.groups().into_iter().collect();
        let loss = |datasets: &[&DatasetReport]| datasets.iter().map(|dataset| dataset.invalid_cells()).sum::<u64>();
        groups.sort_by_cached_key(|((held, _), datasets)| (loss(datasets) == 0, *held, Reverse(loss(datasets))));
        let tables = groups.iter().map(|((Reverse(is_held), table), datasets)| {
            let rows = count(datasets.iter().map(|dataset| dataset.rows).sum(), "row");
            let (first, others) = (datasets[0].path(), datasets.len() as u64 - 1);
            html! { div.panel {
                h3 {
                    @if *is_held { (badge(Status::Held, "held")) " " }
                    @if self.whole.is_some() { (Text::name(table)) " " }
                    span.quiet[self.whole.is_some()] {
                        (rows) @if *is_held { " kept out," } " from "
                        @if others == 0 || self.whole.is_none() {
                            (Text::path(&first)) @if others > 0 { " and " (count(others, "other")) }
                        } @else {
                            (count(others + 1, "dataset"))
                        }
                    }
                }
                (self.losses(datasets, 100, 150 * KB, true))
            } }
        });
        let tables = fit(tables, 50, 450 * KB);
        html! { @if tables.shown > 0 { section #columns {
            h2 { "Loss by column" }
            p.quiet { "Invalid cells, as a share of those that are not null. The mark on each bar is the column's limit." }
            (tables)
            @if tables.left_out > 0 {
                p.rest { "Left out: " (count(tables.left_out, "more table")) ". For them, " (self.see(Report::FILE)) }
            }
        } } }
    }

    /// Up to `most` columns with loss and, if `all`, as many without.
    pub(super) fn losses(&self, datasets: &[&DatasetReport], most: usize, bytes: usize, all: bool) -> Markup {
        let losses = Loss::all(datasets);
        let (lossy, whole) = losses.split_at(losses.partition_point(|loss| loss.invalid > 0));
        let rows = |losses: &[Loss<'_>], most, bytes| {
            let rows = fit(losses.iter().map(|loss| loss.row(datasets.len() > 1)), most, bytes);
            html! {
                (rows)
                @if rows.left_out > 0 {
                    p.rest { "Left out: " (count(rows.left_out, "more column")) ". For them, " (self.see(Report::FILE)) }
                }
            }
        };
        html! {
            @if !lossy.is_empty() {
                div.column.axis aria-hidden="true" {
                    div { "Column" }
                    div.scale { @for share in ["0.01%", "0.1%", "1%", "10%", "100%"] { span { (share) } } }
                    div { "Illegal values" }
                }
                (rows(lossy, most, bytes))
            }
            @if all && !whole.is_empty() { details.whole {
                summary { (count(whole.len() as u64, "column")) " lost nothing" }
                (rows(whole, most, bytes / 4))
            } }
        }
    }
}
