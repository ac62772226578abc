//! Cleans batches: each record becomes a row, a reject or a skip, and each invalid cell a loss.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trommel_formats::{Batch, Cell, Fate, Kind, is_totals_label, totals_fate};
use trommel_report::{Fault, Reason, Tally};
use trommel_rules::OnInvalid;

use crate::{
    Plan, Reading, Votes,
    coercer::{Finding, Pass},
    grid::Grid,
    logs::LoggedColumn,
    program::Source,
    steps::Bench,
    votes::Ballot,
    write::Rows,
};

/// What some records of one dataset came to.
pub struct Cleaned {
    pub rows: Rows,
    pub rejects: Vec<u8>,
    pub losses: Vec<u8>,
    pub counts: Counts,
}

/// The sums that a dataset is judged by.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    pub tally: Tally,
    pub votes: Vec<Votes>,
}

impl Counts {
    /// Adds the records that follow these, whose line numbers are `shift` too low.
    pub fn merge(&mut self, later: &Self, shift: u64) {
        self.tally.merge(&later.tally, shift);
        Votes::merge_all(&mut self.votes, &later.votes);
    }

    /// Whether the records that were counted come out the same under both readings.
    pub fn are_indifferent(&self, a: &[Reading], b: &[Reading]) -> bool {
        self.votes.iter().zip(a.iter().zip(b)).all(|(votes, (a, b))| votes.are_indifferent(a, b))
    }
}

/// Cleans the batches of one block.
pub struct Cleaner<'a> {
    plan: &'a Plan<'a>,
    readings: &'a [Reading],
    /// The block's length.
    bytes: usize,
    pub cleaned: Cleaned,
    grid: Grid,
    findings: Vec<Finding>,
    /// Each column's nulls in this batch.
    nulls: Vec<u64>,
    bench: Bench,
    scratch: String,
}

impl<'a> Plan<'a> {
    /// `rows` receives the rows; give [`Rows::discarded`] to keep only the accounts.
    pub fn cleaner(&'a self, readings: &'a [Reading], bytes: usize, rows: Rows) -> Cleaner<'a> {
        Cleaner {
            plan: self,
            readings,
            bytes,
            cleaned: Cleaned { rows, rejects: Vec::new(), losses: Vec::new(), counts: self.no_counts() },
            grid: Grid::new(Vec::new(), self.sources.len()),
            findings: Vec::new(),
            nulls: Vec::new(),
            bench: Bench::default(),
            scratch: String::new(),
        }
    }

    pub fn no_counts(&self) -> Counts {
        let columns = self.coercers.len();
        Counts { tally: Tally::new(columns), votes: vec![Votes::default(); columns] }
    }

    /// The account of the records above the body.
    pub fn preamble(&'a self) -> Cleaned {
        let mut cleaned = self.cleaner(&self.guess, 0, Rows::discarded()).cleaned;
        let preamble = &self.layout.preamble;
        for (line, reason, text) in &preamble.rejects {
            cleaned.counts.tally.add_rejected(*reason, *line, text);
            self.logs.reject(&mut cleaned.rejects, *line, *reason, text);
        }
        cleaned.counts.tally.records = preamble.records;
        cleaned.counts.tally.skipped = preamble.records - preamble.rejects.len() as u64;
        cleaned
    }
}

impl Cleaner<'_> {
    pub fn clean(&mut self, batch: &mut Batch) {
        let tally = &mut self.cleaned.counts.tally;
        tally.records += batch.records() as u64;
        let ends = batch.rows.last().into_iter().chain(batch.asides.iter().map(|aside| &aside.row));
        tally.spread.reach(ends.map(|row| row.line).max().unwrap_or(0));
        self.coerce(batch);
        if self.sift(batch) {
            // Which rows are left may depend on the guess, and the votes must not.
            let votes = self.cleaned.counts.votes.clone();
            self.coerce(batch);
            self.cleaned.counts.votes = votes;
        }
        for (tally, nulls) in self.cleaned.counts.tally.columns.iter_mut().zip(&self.nulls) {
            (tally.cells, tally.nulls) = (tally.cells + batch.rows.len() as u64, tally.nulls + nulls);
        }
        self.note_hints(batch);
        let is_first_loss = self.cleaned.losses.is_empty();
        self.log_losses(batch);
        if let ([first, .., last], true) = (&batch.rows[..], is_first_loss) {
            // Where much is invalid the log outgrows the block, and growing it step by step would copy it all twice.
            let batches = self.bytes / last.raw.end().saturating_sub(first.raw.start()).max(16 << 10);
            self.cleaned.losses.reserve((self.cleaned.losses.len() * (batches + batches / 8)).min(32 << 20));
        }
        self.reject(batch);
        self.cleaned.counts.tally.rows += self.grid.rows() as u64;
        self.cleaned.rows.push(&mut batch.text, &mut self.grid);
    }

    fn gather(&mut self, batch: &mut Batch) {
        let (grid, sources) = (&mut self.grid, &self.plan.sources);
        grid.cells.clear();
        let is_in_place =
            |(column, source): (usize, &Source)| matches!(source, Source::Field(field) if *field == column);
        if sources.len() == batch.width && sources.iter().enumerate().all(is_in_place) {
            return grid.copy(batch, 0..batch.rows.len());
        }
        grid.cells.resize(batch.rows.len() * grid.width, Cell::NULL);
        for (column, source) in sources.iter().enumerate() {
            let cells = grid.column_mut(column);
            match source {
                Source::Field(field) => {
                    cells.zip(batch.cells.chunks_exact(batch.width)).for_each(|(cell, row)| *cell = row[*field])
                }
                Source::Fixed(value) => {
                    let value = batch.text.push(value.as_bytes());
                    cells.for_each(|cell| *cell = value);
                }
                Source::Steps(..) => {}
                Source::Line => {
                    let mut digits = itoa::Buffer::new();
                    cells
                        .zip(&batch.rows)
                        .for_each(|(cell, row)| *cell = batch.text.push(digits.format(row.line).as_bytes()));
                }
            }
        }
    }

    fn coerce(&mut self, batch: &mut Batch) {
        self.gather(batch);
        self.findings.clear();
        self.nulls.clear();
        for (column, coercer) in self.plan.coercers.iter().enumerate() {
            let declared = self.plan.account.election.0[column].declared;
            let ballot = Ballot { declared, reading: self.readings[column], votes: self.cleaned.counts.votes[column] };
            let (findings, scratch) = (&mut self.findings, &mut self.scratch);
            let mut pass = Pass { text: &mut batch.text, column, ballot, nulls: 0, findings, scratch };
            match &self.plan.sources[column] {
                Source::Fixed(value) if !value.is_empty() => {}
                Source::Steps(steps, fields) => {
                    let (cells, width) = (&batch.cells, batch.width);
                    let inputs = move |row: usize| fields.iter().map(move |field| cells[row * width + field]);
                    let mut failures = Vec::new();
                    for (row, cell) in self.grid.column_mut(column).enumerate() {
                        *cell = steps
                            .apply(inputs(row), coercer, pass.text, &mut pass.ballot, &mut self.bench)
                            .unwrap_or_else(|fault| {
                                failures.push((row, fault));
                                pass.text.push(b"#").of_kind(Kind::Error)
                            });
                    }
                    let first = pass.findings.len();
                    coercer.coerce(self.grid.column_mut(column), &mut pass);
                    // What is logged is what the file said, not what the steps made of it.
                    for Finding { row, invalid, .. } in &mut pass.findings[first..] {
                        let Some((fault, cell)) = invalid else { continue };
                        *fault = failures
                            .binary_search_by_key(row, |(row, _)| *row)
                            .map_or(*fault, |found| failures[found].1);
                        let written: Vec<Cell> = inputs(*row).collect();
                        *cell = if let [only] = written[..] {
                            only
                        } else {
                            pass.text.push(pass.text.as_csv(&written).as_bytes())
                        };
                    }
                }
                _ => coercer.coerce(self.grid.column_mut(column), &mut pass),
            }
            self.cleaned.counts.votes[column] = pass.ballot.votes;
            self.nulls.push(pass.nulls);
        }
        sort_by_row(&mut self.findings, batch.rows.len());
    }

    /// Takes out the rows that a filter drops, and those with a label such as Total where a typed value belongs.
    /// Says whether there were any.
    fn sift(&mut self, batch: &mut Batch) -> bool {
        let mut fates = BTreeMap::new();
        for (filter, field) in &self.plan.filters {
            for row in 0..batch.rows.len() {
                let of_row = &self.findings[self.findings.partition_point(|finding| finding.row < row)..];
                let invalid = of_row
                    .iter()
                    .take_while(|finding| finding.row == row)
                    .find(|finding| Some(finding.column) == filter.column);
                let cell = match (filter.column, invalid.and_then(|finding| finding.invalid)) {
                    (Some(column), None) => self.grid.cells[row * self.grid.width + column],
                    (_, Some((_, written))) => batch.text.trimmed(written),
                    (None, None) => batch.text.trimmed(field.map_or(Cell::NULL, |field| batch.row(row)[field])),
                };
                let cell = batch.text.unescaped(cell);
                if !filter.keeps(batch.text.bytes(cell)) {
                    fates.insert(row, Fate::Skipped);
                }
            }
        }
        self.cleaned.counts.tally.filtered += fates.len() as u64;
        if let Some(fate) = totals_fate(self.plan.layout.read.totals) {
            let is_label = |(fault, cell): (Fault, Cell)| is_totals_label(&batch.text.str(cell)) && fault.is_misfit();
            self.findings
                .iter()
                .filter(|finding| finding.invalid.is_some_and(is_label))
                .for_each(|finding| _ = fates.entry(finding.row).or_insert(fate));
        }
        if !fates.is_empty() {
            batch.sift(|_, row, _| fates.get(&row).copied());
        }
        !fates.is_empty()
    }

    fn note_hints(&mut self, batch: &Batch) {
        let tally = &mut self.cleaned.counts.tally;
        tally.last_line = batch.last_line.clone().or(tally.last_line.take());
        batch.rescued.iter().for_each(|line| tally.rescued_quotes.add(*line));
        batch.suspect.iter().for_each(|line| tally.suspect_quotes.add(*line));
        if !self.plan.beyond_header.is_empty() {
            let is_filled =
                |row: usize| self.plan.beyond_header.iter().any(|field| !batch.text.is_blank(batch.row(row)[*field]));
            (0..batch.rows.len())
                .filter(|row| is_filled(*row))
                .for_each(|row| tally.beyond_header.add(batch.rows[row].line));
        }
    }

    fn log_losses(&mut self, batch: &Batch) {
        let Cleaned { losses, counts: Counts { tally, .. }, .. } = &mut self.cleaned;
        let (logs, mut cut) = (&self.plan.logs, batch.cut.iter().peekable());
        batch.cut.iter().for_each(|(line, ..)| tally.spread.add_invalid(*line));
        let mut log_cuts_before = |line: u64, losses: &mut Vec<u8>| {
            while let Some((line, field, cell)) = cut.next_if(|(cut_line, ..)| *cut_line < line) {
                tally.cut_cells.add(*line);
                logs.loss(
                    losses,
                    *line,
                    &LoggedColumn::new(&format!("FIELD{}", field + 1)),
                    Fault::Cut,
                    &batch.text.str(*cell),
                );
            }
        };
        for Finding { row, column, invalid, .. } in &self.findings {
            let Some((fault, cell)) = invalid else { continue };
            let (line, value) = (batch.rows[*row].line, batch.text.str(*cell));
            log_cuts_before(line, losses);
            tally.columns[*column].add_invalid(*fault, line, &value);
            tally.spread.add_invalid(line);
            logs.loss(losses, line, &self.plan.coercers[*column].logged, *fault, &value);
        }
        log_cuts_before(u64::MAX, losses);
    }

    fn reject(&mut self, batch: &mut Batch) {
        self.findings.retain(|finding| finding.rejects_row);
        self.findings.dedup_by_key(|finding| finding.row);
        self.grid.remove(self.findings.iter().map(|finding| finding.row));
        let by_cell = self.findings.iter().map(|finding| {
            let is_by_rule = self.plan.coercers[finding.column].column.on_invalid == OnInvalid::Reject;
            let reason =
                if is_by_rule && finding.invalid.is_some() { Reason::InvalidCell } else { Reason::NullNotAllowed };
            (batch.rows[finding.row], Fate::Rejected(reason), batch.row(finding.row))
        });
        let mut asides: Vec<_> = batch
            .asides
            .iter()
            .map(|aside| (aside.row, aside.fate, &batch.loose_cells[aside.cells.clone()]))
            .chain(by_cell)
            .collect();
        asides.sort_by_key(|(row, ..)| row.line);
        let Cleaned { rejects, counts: Counts { tally, .. }, .. } = &mut self.cleaned;
        for (row, fate, cells) in asides {
            match fate {
                Fate::Skipped => tally.skipped += 1,
                Fate::Rejected(reason) => {
                    let text = batch.written(row, cells);
                    tally.add_rejected(reason, row.line, &text);
                    self.plan.logs.reject(rejects, row.line, reason, &text);
                }
            }
        }
    }
}

/// A stable sort. Where much is invalid it counts, since comparing would mispredict a branch or two for each finding.
fn sort_by_row(findings: &mut [Finding], rows: usize) {
    if 4 * findings.len() <= rows {
        return findings.sort_by_key(|finding| finding.row);
    }
    let mut places = vec![0; rows + 1];
    findings.iter().for_each(|finding| places[finding.row + 1] += 1);
    (1..=rows).for_each(|row| places[row] += places[row - 1]);
    for finding in Vec::from(&*findings) {
        findings[places[finding.row]] = finding;
        places[finding.row] += 1;
    }
}
