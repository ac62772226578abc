//! Turns a dataset's tally into its problems, and so its status.

use trommel_rules::{Column, RuleSet, Table};

use crate::{
    Code, ColumnReport, ColumnTally, DatasetReport, Fault, Occurrences, Problem, Reason, Sample, Status, Tally, count,
};

/// Below this many, losses are too few for their share to say anything.
const HOLD_AT_LEAST: u64 = 10;

/// What was found in a dataset that matched a table.
pub struct Findings<'a> {
    pub table: &'a Table,
    pub rule_set: &'a RuleSet,
    pub tally: &'a Tally,
    /// The data records of each part of the same text.
    pub parts: &'a [u64],
    pub strict: bool,
}

/// Completes a report that so far says only what the dataset is and how it was read.
pub fn judge(report: &mut DatasetReport, Findings { table, rule_set, tally, parts, strict }: Findings<'_>) {
    report.records = tally.records;
    report.rows = tally.rows;
    report.rejected = tally.rejected();
    report.skipped = tally.skipped;
    report.reasons = tally.rejects.iter().map(|(reason, rejects)| (*reason, rejects.count)).collect();
    report.first_rejected = tally.first_rejected.clone();
    report.columns = ColumnReport::all(table, tally);
    let has_losses = report.rejected + report.invalid_cells() + tally.cut_cells.count > 0;
    report.spread = has_losses.then(|| tally.spread.clone());

    let data_records = report.rows + report.rejected;
    let columns = table.columns.iter().zip(&tally.columns);
    let column_problems = columns.filter_map(|(column, tally)| column_problem(column, tally, data_records));
    for problem in reject_problems(table, tally, data_records).chain(column_problems).chain(hints(tally)) {
        report.raise(problem);
    }
    if let Some(problem) = trailer_problem(rule_set, tally, parts) {
        report.raise(problem);
    }
    if tally.rows < rule_set.min_rows {
        let message =
            format!("it has {}, and `min_rows` is {}", count(tally.rows, "row"), count(rule_set.min_rows, ""));
        report.raise(Problem::new(Code::TooFewRows, message));
    }
    if strict && report.status == Status::Warn {
        report.raise(Problem::new(Code::Strict, "it has warnings, and the load is `--strict`"));
    }
    report.problems.sort_by_key(|problem| std::cmp::Reverse(problem.code.status()));
}

/// A trailer of a file in parts may count any one of them, or all.
fn trailer_problem(rule_set: &RuleSet, tally: &Tally, parts: &[u64]) -> Option<Problem> {
    let (trailer, line) = (rule_set.read.trailer.as_ref()?, tally.last_line.as_deref().unwrap_or_default());
    let (found, shown) = (tally.data_records(), line.chars().take(80).collect::<String>());
    let is_right = |stated: u64| {
        stated == found || parts.contains(&stated) || !parts.is_empty() && stated == parts.iter().sum::<u64>()
    };
    let message = match trailer.count(line) {
        None => format!("its last line, {shown:?}, does not match `trailer`; it may be cut off"),
        Some(Some(stated)) if !stated.replace([',', '.', ' '], "").parse().is_ok_and(is_right) => {
            format!("its `trailer`, {shown:?}, counts {stated} records, but it has {found}")
        }
        Some(_) => return None,
    };
    Some(Problem::new(Code::Trailer, message))
}

fn exceeds(part: u64, share: f64, whole: u64) -> bool {
    part as f64 / whole.max(1) as f64 > share
}

fn reject_problems(table: &Table, tally: &Tally, data_records: u64) -> impl Iterator<Item = Problem> {
    let limits = table.limits.thresholds();
    let rejected = tally.rejected();
    let too_many =
        rejected > tally.rows || rejected >= HOLD_AT_LEAST && exceeds(rejected, limits.hold_above, data_records);
    let commonest = tally.rejects.iter().max_by_key(|(_, rejects)| rejects.count).map(|(reason, _)| *reason);
    tally.rejects.iter().map(move |(&reason, rejects)| {
        let code = match reason {
            Reason::ReorderedHeader => Code::ReorderedHeader,
            Reason::BadEncoding if exceeds(rejects.count, limits.alert_above, data_records) => Code::BadEncoding,
            _ if too_many && Some(reason) == commonest => Code::TooManyRejected,
            _ => Code::RejectedRecords,
        };
        let (lost, all) = (count(rejects.count, ""), count(data_records, "record"));
        let others = match rejected - rejects.count {
            others @ 1.. if code == Code::TooManyRejected => format!(" (and {} for other reasons)", count(others, "")),
            _ => String::new(),
        };
        Problem::new(
            code,
            format!("{lost} of {all} rejected{others}, first at line {}: {}", rejects.first_line, reason.advice()),
        )
    })
}

fn column_problem(column: &Column, tally: &ColumnTally, data_records: u64) -> Option<Problem> {
    let limits = column.limits.thresholds();
    let (invalid, filled) = (tally.invalid(), tally.cells - tally.nulls);
    let commonest = |wanted: fn(Fault) -> bool| {
        tally.faults.iter().filter(|(fault, _)| wanted(**fault)).max_by_key(|(_, (count, _))| count)
    };
    let ambiguous = tally.faults.iter().filter(|(fault, _)| fault.is_ambiguous()).map(|(_, (count, _))| count).sum();
    let lost = invalid >= HOLD_AT_LEAST && exceeds(invalid, limits.hold_above, data_records)
        || invalid >= 3 && invalid == tally.cells;
    let (code, (fault, (_, Sample { line, value }))) = if exceeds(ambiguous, limits.alert_above, filled) {
        (Code::Ambiguous, commonest(Fault::is_ambiguous)?)
    } else {
        (if lost { Code::ColumnLost } else { Code::InvalidCells }, commonest(|_| true)?)
    };
    let shown: String = value.chars().take(60).collect();
    let (name, invalid, filled) = (&column.name, count(invalid, ""), count(filled, "cell"));
    let message = format!("column {name}: {invalid} of {filled} invalid; at line {line}, {shown:?} {}", fault.advice());
    Some(Problem::new(code, message))
}

fn hints(tally: &Tally) -> impl Iterator<Item = Problem> {
    let hints = [
        (Code::CutCells, tally.cut_cells, "cell", "past the last column, dropped by `long_rows: cut`"),
        (
            Code::BeyondHeader,
            tally.beyond_header,
            "row",
            "with cells beyond the last heading; the columns may be shifted",
        ),
        (
            Code::SuspectQuote,
            tally.suspect_quotes,
            "record",
            "whose quoted lines look like rows; if they are, set `multiline: false`",
        ),
        (Code::RescuedQuotes, tally.rescued_quotes, "record", "with stray quotes, read as text"),
    ];
    hints.into_iter().filter(|(_, found, ..)| found.count > 0).map(|(code, found, noun, what)| {
        let Occurrences { count: number, first_line } = found;
        Problem::new(code, format!("first at line {first_line}, {} {what}", count(number, noun)))
    })
}
