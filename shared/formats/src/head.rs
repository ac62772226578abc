//! A dataset's first rows, and what follows from choosing one of them as the header.

use std::{
    collections::HashSet,
    ops::Range,
    sync::{Arc, OnceLock},
};

use trommel_report::{Code, ReadReport, Reason};
use trommel_rules::{Header, HeaderLine, ReadSettings};

use crate::{Cell, Error, Layout, Position, Preamble, Text, heading, layout::Records, nested::View};

/// The header is among this many rows.
const HEADER_ROWS: usize = 80;
/// A few more are read, so that a late header has data under it.
pub(crate) const SAMPLE_ROWS: usize = 100;

/// The rows of a head that make up its header: mostly one, but labels may be stacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeaderRows {
    pub(crate) first: usize,
    pub(crate) last: usize,
}

impl HeaderRows {
    fn single(row: usize) -> Self {
        Self { first: row, last: row }
    }
}

pub struct Head {
    read: ReadSettings,
    report: ReadReport,
    /// The columns, in a format that names them apart from its rows.
    keys: Option<Keys>,
    /// A format with keys needs its rows only once it has matched.
    sample: OnceLock<Sample>,
    records: Arc<MakeRecords>,
}

type MakeRecords = dyn Fn(Body<'_>) -> Records + Send + Sync;

/// What a format needs to know to read the body.
pub(crate) struct Body<'a> {
    pub read: &'a ReadSettings,
    pub header: &'a Header,
    pub start: Position,
}

pub(crate) struct Keys {
    pub view: Arc<View>,
    pub start: Position,
}

pub(crate) struct Sample {
    pub text: Text,
    cells: Vec<Cell>,
    rows: Vec<SampleRow>,
    /// Where the first row may start. The lines before it are skipped unread.
    start: Position,
}

pub(crate) struct SampleRow {
    pub raw: Cell,
    pub is_text: bool,
    line: u64,
    next: Position,
    /// The records up to and including this one.
    records: u64,
    cells: Range<usize>,
    filled: usize,
}

impl Sample {
    pub fn new(text: Text, start: Position) -> Self {
        Self { text, cells: Vec::new(), rows: Vec::new(), start }
    }

    pub fn push(&mut self, cells: &[Cell], line: u64, next: Position, skipped_before: u64) -> &mut SampleRow {
        let records =
            self.rows.last().map_or(self.start.line.saturating_sub(1), |last| last.records) + skipped_before + 1;
        let filled = cells.iter().filter(|cell| !self.text.is_blank(**cell)).count();
        self.cells.extend_from_slice(cells);
        let cells = self.cells.len() - cells.len()..self.cells.len();
        self.rows.push_mut(SampleRow { raw: Cell::NULL, is_text: true, line, next, records, cells, filled })
    }

    fn written(&self, row: usize) -> Vec<String> {
        self.cells[self.rows[row].cells.clone()].iter().map(|cell| self.text.str(*cell).into_owned()).collect()
    }

    fn raw(&self, row: &SampleRow) -> String {
        if row.raw.is_empty() {
            self.text.as_csv(&self.cells[row.cells.clone()])
        } else {
            self.text.str(row.raw).into()
        }
    }
}

impl Head {
    pub(crate) fn of_rows(read: &ReadSettings, report: ReadReport, sample: Sample, records: Arc<MakeRecords>) -> Self {
        Self { read: read.clone(), report, keys: None, sample: sample.into(), records }
    }

    pub(crate) fn of_keys(read: &ReadSettings, report: ReadReport, keys: Keys, records: Arc<MakeRecords>) -> Self {
        Self { read: read.clone(), report, keys: Some(keys), sample: OnceLock::new(), records }
    }

    fn sample(&self) -> &Sample {
        self.sample.get_or_init(|| {
            let mut sample = Sample::new(Text::default(), Position::default());
            // Whatever goes wrong here will go wrong again when the body is read, and be reported then.
            _ = self.layout(None, &self.header(None), |_| false).and_then(|layout| {
                layout.for_each(|batch| {
                    sample.text = batch.text.clone();
                    for (position, row) in batch.rows.iter().enumerate().take(SAMPLE_ROWS) {
                        sample.push(batch.row(position), row.line, Position::default(), 0);
                    }
                    Err(Error::enough())
                })
            });
            sample
        })
    }

    pub fn text(&self) -> &Text {
        &self.sample().text
    }

    /// Whether it has not even a header.
    pub fn is_empty(&self) -> bool {
        self.keys
            .as_ref()
            .map_or_else(|| self.sample().rows.iter().all(|row| row.filled == 0), |keys| keys.view.own_width == 0)
    }

    /// Why a head that [`is_empty`](Self::is_empty) holds its dataset. An empty list does not: it is a quiet night.
    pub fn emptiness(&self) -> Option<Error> {
        let cause = match self.read.header.is_some() || self.read.skip_first.is_some() || self.read.closing_lines() > 0
        {
            true => "it has nothing but lines that `header`, `skip_first`, `skip_last` or `trailer` pass over",
            false => "it is empty, without even a header; ask for it again, or `ignore` it",
        };
        self.keys.is_none().then(|| Error::new(Code::Empty, cause))
    }

    /// The name of each list and field of a nested document that is neither in its records nor in those at `others`.
    /// Only those inside its records count, unless it `answers_for_all`.
    pub fn left_out(&self, others: &HashSet<String>, answers_for_all: bool) -> Vec<String> {
        self.keys.as_ref().map(|keys| keys.view.left_out(others, answers_for_all)).unwrap_or_default()
    }

    /// Whether its records stand inside others of a nested document.
    pub fn is_enclosed(&self) -> bool {
        self.keys.as_ref().is_some_and(|keys| keys.view.is_enclosed())
    }

    /// How many columns, at the end, belong to an enclosing record.
    pub fn parent_columns(&self) -> usize {
        self.keys.as_ref().map_or(0, |keys| keys.view.names.len() - keys.view.own_width)
    }

    /// Whether it is a nested document's further dataset, rather than its main one.
    pub fn is_further(&self) -> bool {
        self.keys.as_ref().is_some_and(|keys| !keys.view.is_main())
    }

    /// The rows that may be the header, from the top. A declared header leaves one choice, and `None` is no header row.
    pub fn choices(&self) -> Vec<Option<HeaderRows>> {
        if self.keys.is_some() || self.read.header.is_some() {
            return vec![self.likeliest()];
        }
        let rows = &self.sample().rows;
        (0..rows.len())
            .filter(|&row| rows[row].filled > 0)
            .take(HEADER_ROWS)
            .map(|row| Some(HeaderRows::single(row)))
            .collect()
    }

    /// The header row, judging by looks alone.
    pub fn likeliest(&self) -> Option<HeaderRows> {
        match self.read.header {
            _ if self.keys.is_some() => None,
            Some(HeaderLine::Absent) => None,
            Some(HeaderLine::At(_)) => (!self.sample().rows.is_empty()).then_some(HeaderRows::single(0)),
            None => heading::find(&self.rows(), self.sample().rows.iter().map(|row| row.line..row.next.line)),
        }
    }

    /// The first rows, as text.
    pub fn rows(&self) -> Vec<Vec<String>> {
        (0..self.sample().rows.len()).map(|row| self.sample().written(row)).collect()
    }

    /// The first row of the body.
    fn body_row(&self, choice: Option<HeaderRows>) -> usize {
        let rows = &self.sample().rows;
        let Some(HeaderRows { last: header, .. }) = choice else {
            // With no header to stand above, a title is a lone cell of words over rows that are all wider.
            let may_have_titles = self.keys.is_none() && self.read.header.is_none();
            let is_title = |row: &usize| matches!(&self.sample().written(*row)[..], [lone] if !heading::is_value(lone));
            let titles =
                (0..rows.len()).take_while(|row| may_have_titles && (rows[*row].filled == 0 || is_title(row))).count();
            return if titles < rows.len() { titles } else { 0 };
        };
        let first_line = rows[header].next.line + self.read.skip_after_header.unwrap_or(0);
        header + 1 + rows[header + 1..].iter().take_while(|row| row.line < first_line).count()
    }

    pub fn header(&self, choice: Option<HeaderRows>) -> Header {
        if let Some(keys) = &self.keys {
            return Header::new(keys.view.names.clone(), keys.view.names.len());
        }
        let sample = self.sample();
        let stack: Vec<_> =
            choice.into_iter().flat_map(|rows| rows.first..=rows.last).map(|row| sample.written(row)).collect();
        let written = if stack.len() == 1 {
            stack.into_iter().flatten().collect()
        } else {
            heading::join(&stack.iter().map(Vec::as_slice).collect::<Vec<_>>())
        };
        let data = sample.rows[self.body_row(choice)..].iter().filter(|row| row.filled > 0).take(HEADER_ROWS);
        let least = if data.clone().any(|row| row.filled > 1) { 2 } else { 1 };
        let widths = data.filter(|row| row.filled >= least).map(|row| row.cells.len());
        let (usual, count) = heading::commonest(widths.clone()).unwrap_or((1, 0));
        let is_steady = choice.is_none() || 10 * count >= 9 * widths.count();
        let width = written.len().max(if is_steady { usual } else { 1 });
        Header::new(written, self.read.widths.as_ref().map_or(width, |widths| widths.0.len()))
    }

    /// The first rows of the body that have `width` cells.
    pub fn data(&self, choice: Option<HeaderRows>, width: usize) -> impl Iterator<Item = &[Cell]> {
        let sample = self.sample();
        let rows =
            sample.rows[self.body_row(choice)..].iter().filter(move |row| row.filled > 0 && row.cells.len() == width);
        rows.map(|row| &sample.cells[row.cells.clone()])
    }

    pub fn report(&self, choice: Option<HeaderRows>) -> ReadReport {
        let header_row = choice.map(|rows| self.sample().rows[rows.first].line);
        let header_height = choice.map(|rows| (rows.last - rows.first + 1) as u64).filter(|height| *height > 1);
        ReadReport { header_row, header_height, ..self.report.clone() }
    }

    /// Fails if the header has bytes that are not text: its names would be guesses.
    pub fn check_encoding(&self, choice: Option<HeaderRows>) -> Result<(), Error> {
        match choice.into_iter().flat_map(|rows| &self.sample().rows[rows.first..=rows.last]).find(|row| !row.is_text) {
            Some(row) => {
                Err(Error::new(Code::BadEncoding, format!("the header has {}", Reason::BadEncoding.advice()))
                    .at(row.line))
            }
            None => Ok(()),
        }
    }

    /// `is_units` is asked about the first row under the header.
    pub fn layout(
        &self,
        choice: Option<HeaderRows>,
        header: &Header,
        is_units: impl FnOnce(&[Cell]) -> bool,
    ) -> Result<Layout, Error> {
        let (read, width) = (&self.read, header.names().len());
        if width > read.column_limit() {
            return Err(Error::too_many_columns(read));
        }
        let (preamble, body) = match &self.keys {
            Some(keys) => (Preamble { records: keys.start.line.saturating_sub(1), ..Preamble::default() }, keys.start),
            None => self.preamble(choice, width, is_units),
        };
        let records = (self.records)(Body { read, header, start: body });
        Ok(Layout { records, read: read.clone(), width, body, preamble })
    }

    fn preamble(
        &self,
        choice: Option<HeaderRows>,
        width: usize,
        is_units: impl FnOnce(&[Cell]) -> bool,
    ) -> (Preamble, Position) {
        let (sample, mut body_row, mut rejects) = (self.sample(), self.body_row(choice), Vec::new());
        let rows = &sample.rows;
        if let Some(HeaderRows { first: top, last: header }) = choice {
            let full = rows[..top].iter().filter(|row| row.filled > 0 && row.filled >= rows[header].filled);
            rejects.extend(full.map(|row| (row.line, Reason::AboveHeader, sample.raw(row))));
            let first = rows.iter().enumerate().skip(body_row).find(|(_, row)| row.filled > 0);
            if let Some((position, row)) = first.filter(|(_, row)| row.cells.len() == width)
                && is_units(&sample.cells[row.cells.clone()])
                && sample.written(position) != sample.written(header)
            {
                rejects.push((row.line, Reason::UnitsRow, sample.raw(row)));
                body_row = position + 1;
            }
        }
        let is_title = |row: &&SampleRow| row.filled > 0 && rejects.iter().all(|(line, ..)| *line != row.line);
        let titles = rows[..choice.map_or(body_row, |rows| rows.first)].iter().filter(is_title);
        let titles = titles.map(|row| (row.line, sample.raw(row))).collect();
        let (records, body) =
            rows[..body_row].last().map_or((sample.start.line - 1, sample.start), |last| (last.records, last.next));
        (Preamble { records, filled_records: body_row as u64, titles, rejects }, body)
    }
}
