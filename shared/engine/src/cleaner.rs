//! Cleans batches: each record becomes a row, a reject or a skip, and each invalid cell a loss.

use serde::{Deserialize, Serialize};
use trommel_formats::{Batch, Cell, Fate, is_totals_label};
use trommel_report::{Fault, Reason, Tally};
use trommel_rules::{OnInvalid, Totals};

use crate::{
    Plan, Reading, Votes,
    coercer::{Finding, Pass},
    grid::Grid,
    plan::Source,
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
        self.votes.iter_mut().zip(&later.votes).for_each(|(sum, more)| sum.merge(more));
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
    pub cleaned: Cleaned,
    grid: Grid,
    findings: Vec<Finding>,
    /// Each column's votes and nulls after this batch. They count only once the batch has no totals rows.
    pending: Vec<(Votes, u64)>,
    scratch: String,
}

impl<'a> Plan<'a> {
    /// `rows` receives the rows; give [`Rows::discarded`] to keep only the accounts.
    pub fn cleaner(&'a self, readings: &'a [Reading], rows: Rows) -> Cleaner<'a> {
        Cleaner {
            plan: self,
            readings,
            cleaned: Cleaned { rows, rejects: Vec::new(), losses: Vec::new(), counts: self.no_counts() },
            grid: Grid { cells: Vec::new(), width: self.sources.len() },
            findings: Vec::new(),
            pending: Vec::new(),
            scratch: String::new(),
        }
    }

    pub fn no_counts(&self) -> Counts {
        let columns = self.coercers().len();
        Counts { tally: Tally::new(columns), votes: vec![Votes::default(); columns] }
    }

    /// The account of the records above the body.
    pub fn preamble(&'a self) -> Cleaned {
        let mut cleaned = self.cleaner(&self.guess, Rows::discarded()).cleaned;
        let preamble = &self.layout.preamble;
        for (line, reason, text) in &preamble.rejects {
            cleaned.counts.tally.rejects.entry(*reason).or_default().add(*line);
            self.logs.reject(&mut cleaned.rejects, *line, *reason, text);
        }
        cleaned.counts.tally.records = preamble.records;
        cleaned.counts.tally.skipped = preamble.records - preamble.rejects.len() as u64;
        cleaned
    }
}

impl Cleaner<'_> {
    pub fn clean(&mut self, batch: &mut Batch) {
        self.cleaned.counts.tally.records += batch.records() as u64;
        self.coerce(batch);
        if self.set_totals_aside(batch) {
            self.coerce(batch);
        }
        let Counts { tally, votes } = &mut self.cleaned.counts;
        for ((tally, votes), (cast, nulls)) in tally.columns.iter_mut().zip(votes).zip(&self.pending) {
            (tally.cells, tally.nulls, *votes) = (tally.cells + batch.rows.len() as u64, tally.nulls + nulls, *cast);
        }
        self.note_hints(batch);
        self.log_losses(batch);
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
            return grid.cells.extend_from_slice(&batch.cells);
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
        self.pending.clear();
        for (column, coercer) in self.plan.coercers().iter().enumerate() {
            let declared = self.plan.account.election.0[column].declared;
            let ballot = Ballot { declared, reading: self.readings[column], votes: self.cleaned.counts.votes[column] };
            let (findings, scratch) = (&mut self.findings, &mut self.scratch);
            let mut pass = Pass { text: &mut batch.text, column, ballot, nulls: 0, findings, scratch };
            if !matches!(&self.plan.sources[column], Source::Fixed(value) if !value.is_empty()) {
                coercer.coerce(self.grid.column_mut(column), &mut pass);
            }
            self.pending.push((pass.ballot.votes, pass.nulls));
        }
        self.findings.sort_by_key(|finding| finding.row);
    }

    /// Takes out the rows that have a label such as Total where a typed value belongs, and says whether there were any.
    fn set_totals_aside(&mut self, batch: &mut Batch) -> bool {
        let fate = match self.plan.layout.read.totals {
            Some(Totals::Keep) => return false,
            Some(Totals::Skip) => Fate::Skipped,
            Some(Totals::Reject) | None => Fate::Rejected(Reason::TotalsRow),
        };
        let is_label = |(fault, cell): (Fault, Cell)| fault.is_misfit() && is_totals_label(&batch.text.str(cell));
        let labelled = self.findings.iter().filter(|finding| finding.invalid.is_some_and(is_label));
        let totals: Vec<usize> = labelled.map(|finding| finding.row).collect();
        if !totals.is_empty() {
            batch.sift(|_, row, _| totals.binary_search(&row).ok().map(|_| fate));
        }
        !totals.is_empty()
    }

    fn note_hints(&mut self, batch: &Batch) {
        let tally = &mut self.cleaned.counts.tally;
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
        let mut log_cuts_before = |line: u64, losses: &mut Vec<u8>| {
            while let Some((line, field, cell)) = cut.next_if(|(cut_line, ..)| *cut_line < line) {
                tally.cut_cells.add(*line);
                logs.loss(losses, *line, &format!("FIELD{}", field + 1), Fault::Cut, &batch.text.str(*cell));
            }
        };
        for Finding { row, column, invalid, .. } in &self.findings {
            let Some((fault, cell)) = invalid else { continue };
            let (line, value) = (batch.rows[*row].line, batch.text.str(*cell));
            log_cuts_before(line, losses);
            tally.columns[*column].add_invalid(*fault, line, &value);
            logs.loss(losses, line, &self.plan.coercers()[*column].column.name, *fault, &value);
        }
        log_cuts_before(u64::MAX, losses);
    }

    fn reject(&mut self, batch: &mut Batch) {
        self.findings.retain(|finding| finding.rejects_row);
        self.findings.dedup_by_key(|finding| finding.row);
        self.grid.remove(self.findings.iter().map(|finding| finding.row));
        let by_cell = self.findings.iter().map(|finding| {
            let is_by_rule = self.plan.coercers()[finding.column].column.on_invalid == OnInvalid::Reject;
            let reason =
                if is_by_rule && finding.invalid.is_some() { Reason::InvalidCell } else { Reason::NullNotAllowed };
            (batch.rows[finding.row], Fate::Rejected(reason))
        });
        let mut asides: Vec<_> = batch.asides.iter().map(|aside| (aside.row, aside.fate)).chain(by_cell).collect();
        asides.sort_by_key(|(row, _)| row.line);
        let Cleaned { rejects, counts: Counts { tally, .. }, .. } = &mut self.cleaned;
        for (row, fate) in asides {
            match fate {
                Fate::Skipped => tally.skipped += 1,
                Fate::Rejected(reason) => {
                    tally.rejects.entry(reason).or_default().add(row.line);
                    self.plan.logs.reject(rejects, row.line, reason, &batch.text.str(row.raw));
                }
            }
        }
    }
}
