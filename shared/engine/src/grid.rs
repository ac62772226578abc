use std::ops::Range;

use trommel_formats::{Batch, Cell};

/// A batch's cells in the table's order, row after row.
#[derive(Debug, Default)]
pub struct Grid {
    pub cells: Vec<Cell>,
    pub width: usize,
    /// If the columns are the file's own, in its order: its delimiter, and each row as written.
    pub(crate) written: Option<(u8, Vec<Cell>)>,
}

impl Grid {
    pub fn new(cells: Vec<Cell>, width: usize) -> Self {
        Self { cells, width, written: None }
    }

    /// Takes these rows of the batch as they are.
    pub(crate) fn copy(&mut self, batch: &Batch, rows: Range<usize>) {
        self.width = batch.width;
        self.cells.clear();
        self.cells.extend_from_slice(&batch.cells[rows.start * batch.width..rows.end * batch.width]);
        self.written =
            batch.delimiter.map(|delimiter| (delimiter, batch.rows[rows].iter().map(|row| row.raw).collect()));
    }

    pub fn rows(&self) -> usize {
        self.cells.len() / self.width
    }

    #[inline]
    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = Cell> + Clone {
        assert!(column < self.width);
        self.cells.chunks_exact(self.width).map(move |row| row[column])
    }

    #[inline]
    pub fn column_mut(&mut self, column: usize) -> impl Iterator<Item = &mut Cell> {
        assert!(column < self.width);
        self.cells.chunks_exact_mut(self.width).map(move |row| &mut row[column])
    }

    /// Removes the rows at these positions, which are in order.
    pub(crate) fn remove(&mut self, rows: impl Iterator<Item = usize>) {
        let (mut kept, mut from) = (0, 0);
        for end in rows.map(|row| row * self.width).chain([self.cells.len()]) {
            if kept != from {
                self.cells.copy_within(from..end, kept);
            }
            (kept, from) = (kept + end - from, end + self.width);
        }
        if kept < self.cells.len() {
            self.cells.truncate(kept);
            self.written = None;
        }
    }
}
