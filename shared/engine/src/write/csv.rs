//! RFC 4180 with LF line ends, quoted only where needed.

use std::sync::Arc;

use trommel_formats::{Cell, Kind, Text};
use wide::u8x16;

use super::{any_byte, append_with, copy_cell};
use crate::Grid;

#[derive(Clone, Debug)]
pub struct Csv {
    delimiter: u8,
    /// The columns whose cells may need quotes.
    text_columns: Arc<[usize]>,
}

impl Csv {
    pub fn new(delimiter: u8, is_text: impl Iterator<Item = bool>) -> Self {
        Self {
            delimiter,
            text_columns: is_text.zip(0..).filter_map(|(is_text, column)| is_text.then_some(column)).collect(),
        }
    }

    /// One record of any width.
    pub fn record<'a>(&self, cells: impl Iterator<Item = &'a str>) -> Vec<u8> {
        let (mut text, mut out) = (Text::default(), Vec::new());
        let cells: Vec<Cell> = cells.map(|cell| text.push(cell.as_bytes())).collect();
        let mut grid = Grid { width: cells.len().max(1), cells };
        Self::new(self.delimiter, (0..grid.width).map(|_| true)).write(&mut text, &mut grid, &mut out);
        out
    }

    pub fn write(&self, text: &mut Text, grid: &mut Grid, out: &mut Vec<u8>) {
        for &column in self.text_columns.iter() {
            grid.column_mut(column).for_each(|cell| *cell = self.quoted_if_needed(text, *cell));
        }
        if grid.width == 1 {
            // Bare, these would read as a blank line, and as the end of PostgreSQL's COPY.
            for cell in &mut grid.cells {
                if matches!(text.bytes(*cell), b"" | br"\.") {
                    *cell = quoted(text, *cell);
                }
            }
        }
        let length = grid.cells.iter().map(|cell| cell.len() + 1).sum();
        append_with(out, length, |out| join(&text.0, grid, self.delimiter, out));
    }

    #[inline(always)]
    fn quoted_if_needed(&self, text: &mut Text, cell: Cell) -> Cell {
        let is_special = |bytes: u8x16| {
            let [a, b, c, d] = [self.delimiter, b'"', b'\n', b'\r'].map(|special| bytes.simd_eq(u8x16::splat(special)));
            a | b | c | d
        };
        if !any_byte(text, cell, is_special) {
            cell
        } else if matches!(cell.kind(), Kind::Quoted | Kind::Escaped) {
            Cell::new(cell.start() - 1..cell.end() + 1)
        } else {
            quoted(text, cell)
        }
    }
}

#[inline(never)]
fn join(text: &[u8], grid: &Grid, delimiter: u8, out: &mut [u8]) -> usize {
    let mut at = 0;
    for row in grid.cells.chunks_exact(grid.width) {
        for cell in row {
            at = copy_cell(text, *cell, out, at);
            out[at] = delimiter;
            at += 1;
        }
        out[at - 1] = b'\n';
    }
    at
}

#[inline(never)]
fn quoted(text: &mut Text, cell: Cell) -> Cell {
    let (start, mut rest) = (text.0.len(), cell.start()..cell.end());
    text.0.push(b'"');
    while let Some(found) = memchr::memchr(b'"', &text.0[rest.clone()]) {
        text.0.extend_from_within(rest.start..=rest.start + found);
        text.0.push(b'"');
        rest.start += found + 1;
    }
    text.0.extend_from_within(rest);
    text.0.push(b'"');
    Cell::new(start..text.0.len())
}
