//! What a dispatcher needs of a report, so that it never has to read one. It quotes no cells.

use std::{collections::BTreeMap, ops::AddAssign};

use serde::{Deserialize, Serialize};
use trommel_report::{DatasetReport, Report, Status};

use super::{Order, Record};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub counts: Counts,
    pub rejects: BTreeMap<String, u64>,
    /// By table and column.
    pub tables: BTreeMap<String, BTreeMap<String, ColumnSummary>>,
    /// How many datasets of each upload were held, duplicates aside. A required one that is missing has no name.
    pub held: BTreeMap<String, usize>,
    /// Each with the name of its original.
    pub duplicates: BTreeMap<String, String>,
    /// Whether it was strict and held something, and so loaded nothing.
    pub is_void: bool,
    /// For a feed's load: in input order, leaving out any that repeats the last of its rule set.
    pub headers: Vec<SeenHeader>,
}

impl Record for Summary {
    const FILE: &str = "summary.json";
}

/// `rows`, `rejected`, `skipped` and `held_records` add up to the records that were read.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub ok_datasets: u64,
    pub warn_datasets: u64,
    /// Duplicates included.
    pub held_datasets: u64,
    pub duplicates: u64,
    pub rows: u64,
    pub rejected: u64,
    pub skipped: u64,
    pub held_records: u64,
    pub invalid_cells: u64,
    pub input_bytes: u64,
    pub repairs: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.ok_datasets += other.ok_datasets;
        self.warn_datasets += other.warn_datasets;
        self.held_datasets += other.held_datasets;
        self.duplicates += other.duplicates;
        self.rows += other.rows;
        self.rejected += other.rejected;
        self.skipped += other.skipped;
        self.held_records += other.held_records;
        self.invalid_cells += other.invalid_cells;
        self.input_bytes += other.input_bytes;
        self.repairs += other.repairs;
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ColumnSummary {
    pub invalid: u64,
    /// In the dataset that lost most, so that a large clean file cannot hide a small dirty one.
    pub worst_share: f64,
    pub limit: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SeenHeader {
    /// For a table's plain rule set, the table's name.
    pub rule_set: String,
    pub source: String,
    /// Normalised.
    pub names: Vec<String>,
}

impl Summary {
    pub(super) fn new(order: &Order, report: &Report, headers: Vec<SeenHeader>) -> Self {
        let duplicates = order.duplicates.iter().map(|twin| (twin.upload.source.clone(), twin.original.clone()));
        let is_void = order.load.options.strict && report.status == Status::Held;
        let mut summary = Self { duplicates: duplicates.collect(), is_void, headers, ..Self::default() };
        summary.counts.duplicates = summary.duplicates.len() as u64;
        (summary.counts.input_bytes, summary.counts.repairs) = (report.timing.input_bytes, report.timing.repairs);
        for (name, table) in &report.tables {
            let columns = table.columns.iter().map(|column| {
                (
                    column.name.clone(),
                    ColumnSummary { invalid: column.invalid, worst_share: 0.0, limit: column.alert_above },
                )
            });
            summary.tables.insert(name.clone(), columns.collect());
        }
        report.datasets.iter().for_each(|dataset| summary.add(dataset));
        if !report.problems.is_empty() {
            summary.held.insert(String::new(), report.problems.len());
        }
        summary
    }

    fn add(&mut self, dataset: &DatasetReport) {
        let counts = &mut self.counts;
        if dataset.status == Status::Held && !self.duplicates.contains_key(&dataset.source) {
            *self.held.entry(dataset.source.clone()).or_default() += 1;
        }
        if dataset.status == Status::Held || self.is_void {
            counts.held_datasets += 1;
            counts.held_records += dataset.records;
            return;
        }
        *if dataset.status == Status::Ok { &mut counts.ok_datasets } else { &mut counts.warn_datasets } += 1;
        counts.rows += dataset.rows;
        counts.rejected += dataset.rejected;
        counts.skipped += dataset.skipped;
        for (reason, count) in &dataset.reasons {
            *self.rejects.entry(reason.to_string()).or_default() += count;
        }
        let Some(table) = dataset.table.as_ref().and_then(|table| self.tables.get_mut(table)) else { return };
        for column in &dataset.columns {
            counts.invalid_cells += column.invalid;
            let summary = table.entry(column.name.clone()).or_default();
            summary.worst_share = summary.worst_share.max(column.invalid_share);
        }
    }
}
