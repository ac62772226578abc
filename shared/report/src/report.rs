//! `report.json`.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use trommel_rules::{Column, ColumnType, Format, Table};

use crate::{Code, ColumnTally, Reason, Sample, Spread, Tally};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Ok,
    Warn,
    Held,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub status: Status,
    pub rules_digest: String,
    /// Present if a table has the `load_id` column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load_id: Option<String>,
    pub ignored: Vec<String>,
    /// What is wrong with the load as a whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    pub tables: BTreeMap<String, TableReport>,
    pub datasets: Vec<DatasetReport>,
    /// The load's files besides the tables and this one.
    pub files: Vec<FileReport>,
    pub timing: Timing,
}

impl Report {
    pub const VERSION: u32 = 1;
    pub const FILE: &str = "report.json";
    pub const PAGE: &str = "report.html";
    pub const REJECTS: &str = "rejects.jsonl";
    pub const LOSSES: &str = "losses.jsonl";

    /// Indented for people while that is cheap, and compact for a load of very many datasets.
    pub fn to_json(&self) -> Vec<u8> {
        let json = if self.datasets.len() <= 100 { serde_json::to_vec_pretty(self) } else { serde_json::to_vec(self) };
        let mut json = json.expect("a report has only strings for keys");
        json.push(b'\n');
        json
    }

    /// Every file that the load wrote, but for the report itself.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.tables.values().flat_map(|table| &table.files).chain(&self.files).map(|file| file.path.as_str())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    /// RFC 3339, in UTC.
    pub started: String,
    pub seconds: f64,
    pub input_bytes: u64,
    pub chunks: u64,
    /// Chunks that ran again because a guess was wrong.
    pub repairs: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileReport {
    pub path: String,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableReport {
    pub files: Vec<FileReport>,
    pub rows: u64,
    pub columns: Vec<ColumnReport>,
}

impl TableReport {
    pub fn new(table: &Table, tally: &Tally, files: Vec<FileReport>) -> Self {
        let mut columns = ColumnReport::all(table, tally);
        // A line number means nothing without its file.
        for column in &mut columns {
            (column.samples, column.min_illegal_line, column.max_illegal_line) = Default::default();
        }
        Self { files, rows: tally.rows, columns }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnReport {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    pub nulls: u64,
    pub invalid: u64,
    /// Of the cells that are not null.
    pub invalid_share: f64,
    pub alert_above: f64,
    pub flagged: bool,
    pub min_illegal: Option<String>,
    pub max_illegal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_illegal_line: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_illegal_line: Option<u64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reasons: BTreeMap<String, u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Sample>,
}

impl ColumnReport {
    pub fn all(table: &Table, tally: &Tally) -> Vec<Self> {
        table.columns.iter().zip(&tally.columns).map(|(column, tally)| Self::new(column, tally)).collect()
    }

    fn new(column: &Column, tally: &ColumnTally) -> Self {
        let invalid = tally.invalid();
        let invalid_share = invalid as f64 / (tally.cells - tally.nulls).max(1) as f64;
        let alert_above = column.limits.thresholds().alert_above;
        let mut reasons = BTreeMap::new();
        for (fault, (count, _)) in &tally.faults {
            *reasons.entry(fault.reason().to_owned()).or_default() += count;
        }
        Self {
            name: column.name.clone(),
            kind: column.kind,
            nulls: tally.nulls,
            invalid,
            invalid_share,
            alert_above,
            flagged: invalid_share > alert_above,
            min_illegal: tally.min_illegal.clone(),
            max_illegal: tally.max_illegal.clone(),
            min_illegal_line: tally.min_illegal_line,
            max_illegal_line: tally.max_illegal_line,
            reasons,
            samples: tally.samples.clone(),
        }
    }
}

/// How a dataset was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadReport {
    pub format: Option<Format>,
    pub encoding: Option<String>,
    pub delimiter: Option<String>,
    /// Whether spaces after the delimiter are part of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub padded: bool,
    pub quote: Option<char>,
    pub escape: Option<char>,
    pub line_end: Option<String>,
    pub header_row: Option<u64>,
    /// The number of rows that the header stands in, if more than one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub header_height: Option<u64>,
    /// The path of a nested document's records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub records: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DatasetReport {
    pub source: String,
    pub dataset: String,
    pub status: Status,
    pub rule_set: Option<String>,
    pub table: Option<String>,
    pub read: ReadReport,
    pub records: u64,
    /// For a held dataset, the rows that it would have added.
    pub rows: u64,
    pub rejected: u64,
    pub skipped: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reasons: BTreeMap<Reason, u64>,
    /// The first record that was rejected for each reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub first_rejected: BTreeMap<Reason, Sample>,
    /// The lines above the header that were skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub titles: Vec<Sample>,
    /// Present if either log has entries of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spread: Option<Spread>,
    pub columns: Vec<ColumnReport>,
    pub unknown_columns: Vec<String>,
    pub missing_columns: Vec<String>,
    pub problems: Vec<Problem>,
}

impl DatasetReport {
    /// A dataset of which nothing could be read.
    pub fn unread(source: &str, dataset: &str, problem: Problem) -> Self {
        let mut report = Self { source: source.into(), dataset: dataset.into(), ..Self::default() };
        report.raise(problem);
        report
    }

    pub fn raise(&mut self, problem: Problem) {
        self.status = self.status.max(problem.code.status());
        self.problems.push(problem);
    }

    pub fn invalid_cells(&self) -> u64 {
        self.columns.iter().map(|column| column.invalid).sum()
    }

    /// `source`, or `source/dataset`.
    pub fn path(&self) -> String {
        join(&self.source, &self.dataset)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub code: Code,
    pub message: String,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

/// `outer/inner`, or whichever of them is not empty.
pub fn join(outer: &str, inner: &str) -> String {
    if outer.is_empty() || inner.is_empty() { [outer, inner].concat() } else { format!("{outer}/{inner}") }
}

/// `1 row`, `1,200 rows`.
pub fn count(number: u64, noun: &str) -> String {
    let mut text = number.to_string();
    (1..text.len()).rev().skip(2).step_by(3).for_each(|group| text.insert(group, ','));
    if !noun.is_empty() {
        text.extend([" ", noun, if number == 1 { "" } else { "s" }]);
    }
    text
}
