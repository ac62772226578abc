use trommel_formats::Cell;

/// A batch's cells in the table's order, row after row.
#[derive(Debug, Default)]
pub struct Grid {
    pub cells: Vec<Cell>,
    pub width: usize,
}

impl Grid {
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
        self.cells.truncate(kept);
    }
}
