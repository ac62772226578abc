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
        let width = cells.len().max(1);
        let mut grid = Grid::new(cells, width);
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
        match &grid.written {
            Some((delimiter, written)) if *delimiter == self.delimiter => {
                self.copy_or_join(&text.0, grid, written, out)
            }
            _ => self.join(&text.0, &grid.cells, grid.width, out),
        }
    }

    /// Most rows come out as they went in, and a run of them is one copy.
    fn copy_or_join(&self, text: &[u8], grid: &Grid, written: &[Cell], out: &mut Vec<u8>) {
        let mut run = 0..0;
        for (row, written) in grid.cells.chunks_exact(grid.width).zip(written) {
            // Each cell lies within its own field, or else after the block. So none has changed if none lies beyond the
            // row, and with the delimiters they fill it.
            let measure =
                |(length, last): (u32, u32), cell: &Cell| (length + cell.len() as u32 + 1, last.max(cell.end() as u32));
            let (length, last) = row.iter().fold((0, 0), measure);
            let is_unchanged = length as usize == written.len() + 1 && last as usize <= written.end();
            let ends_in_feed = text.get(written.end()) == Some(&b'\n');
            if is_unchanged && ends_in_feed && run.end == written.start() {
                run.end = written.end() + 1;
                continue;
            }
            out.extend_from_slice(&text[std::mem::replace(&mut run, 0..0)]);
            match (is_unchanged, ends_in_feed) {
                (true, true) => run = written.start()..written.end() + 1,
                (true, false) => {
                    out.extend_from_slice(&text[written.start()..written.end()]);
                    out.push(b'\n');
                }
                (false, _) => self.join(text, row, grid.width, out),
            }
        }
        out.extend_from_slice(&text[run]);
    }

    #[inline(never)]
    fn join(&self, text: &[u8], cells: &[Cell], width: usize, out: &mut Vec<u8>) {
        let delimiter = self.delimiter;
        append_with(out, cells.iter().map(|cell| cell.len() + 1).sum(), |out| {
            let mut at = 0;
            for row in cells.chunks_exact(width) {
                for cell in row {
                    at = copy_cell(text, *cell, out, at);
                    out[at] = delimiter;
                    at += 1;
                }
                out[at - 1] = b'\n';
            }
            at
        });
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
