//! A run of records, small enough to stay in cache while each column is cleaned.

use std::{borrow::Cow, ops::Range};

use trommel_report::Reason;

use crate::{Cell, Text};

#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The record as written, without its line end. Null in a format that has no text: see [`Batch::written`].
    pub raw: Cell,
    pub line: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Skipped,
    Rejected(Reason),
}

/// A record that is not a row of the dataset.
#[derive(Clone, Debug)]
pub struct Aside {
    pub row: Row,
    pub fate: Fate,
    /// Its cells, as far as they can be told, in [`Batch::loose_cells`].
    pub cells: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Batch {
    pub text: Text,
    pub width: usize,
    /// `width` cells for each row.
    pub cells: Vec<Cell>,
    pub rows: Vec<Row>,
    /// The one byte that stands between the cells of every row, if there is such a byte.
    pub delimiter: Option<u8>,
    pub asides: Vec<Aside>,
    pub loose_cells: Vec<Cell>,
    /// What `long_rows: cut` dropped: the line, the field's position, and the cell.
    pub cut: Vec<(u64, usize, Cell)>,
    /// The lines of rows whose stray quotes were read as text.
    pub rescued: Vec<u64>,
    /// The lines of rows that may have swallowed others between two stray quotes.
    pub suspect: Vec<u64>,
    /// The last line that is not blank among those that `skip_last` or `trailer` set aside.
    pub last_line: Option<String>,
}

impl Batch {
    pub fn row(&self, row: usize) -> &[Cell] {
        &self.cells[row * self.width..][..self.width]
    }

    pub(crate) fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// A record's text or, if its format has none, its cells as CSV.
    pub fn written(&self, row: Row, cells: &[Cell]) -> Cow<'_, str> {
        if row.raw.is_empty() { self.text.as_csv(cells).into() } else { self.text.str(row.raw) }
    }

    /// About how many bytes it stands for, and never none.
    pub(crate) fn weight(&self) -> usize {
        self.text.0.len() + 2 * self.cells.len() + self.asides.len() + 1
    }

    pub(crate) fn is_full(&self) -> bool {
        self.weight() >= 128 << 10
    }

    pub fn records(&self) -> usize {
        self.rows.len() + self.asides.len()
    }

    pub(crate) fn set_aside(&mut self, row: Row, fate: Fate, cells: &[Cell]) {
        let start = self.loose_cells.len();
        self.loose_cells.extend_from_slice(cells);
        self.asides.push(Aside { row, fate, cells: start..self.loose_cells.len() });
    }

    /// Sets aside each row to which `judge` gives a fate.
    #[inline]
    pub fn sift(&mut self, mut judge: impl FnMut(&Text, usize, &[Cell]) -> Option<Fate>) {
        let (width, mut kept) = (self.width, 0);
        for row in 0..self.rows.len() {
            if let Some(fate) = judge(&self.text, row, self.row(row)) {
                let start = self.loose_cells.len();
                self.loose_cells.extend_from_slice(&self.cells[row * width..][..width]);
                self.asides.push(Aside { row: self.rows[row], fate, cells: start..start + width });
                continue;
            }
            if kept != row {
                self.rows[kept] = self.rows[row];
                self.cells.copy_within(row * width..(row + 1) * width, kept * width);
            }
            kept += 1;
        }
        if kept < self.rows.len() {
            self.rows.truncate(kept);
            self.cells.truncate(kept * width);
            self.asides.sort_by_key(|aside| aside.row.line);
        }
    }

    /// Forgets the records, and all text past `length`.
    pub(crate) fn clear(&mut self, length: usize) {
        self.text.0.truncate(length);
        self.cells.clear();
        self.rows.clear();
        self.asides.clear();
        self.loose_cells.clear();
        self.cut.clear();
        self.rescued.clear();
        self.suspect.clear();
        self.last_line = None;
    }
}
