//! The vector path: indexes a run of regular records from bitmasks of 64 bytes.
//!
//! A record is regular if it has the dataset's width, its quotes are as RFC 4180 wants them, and it holds no NUL or
//! escape. The run stops before the first record that is not.

use trommel_rules::LineEnd;

use super::{
    Dialect,
    kernel::{Kernel, Work},
    record::quoted_cell,
};
use crate::{Batch, Cell, Row};

/// Buffers that one run after another reuses.
#[derive(Default)]
pub(super) struct Index {
    /// The position before the run's first byte, then that of each separator.
    bounds: Vec<u32>,
    /// The rows that hold a quote, and whether they hold a doubled one.
    quoted: Vec<(usize, bool)>,
}

/// The first byte of a BOM.
const MAY_START_BOM: u8 = 0xEF;

pub(super) struct Run<'a> {
    pub dialect: &'a Dialect,
    pub index: &'a mut Index,
    pub batch: &'a mut Batch,
    /// How much of the batch's text is the block's.
    pub length: usize,
    pub start: usize,
    /// No record that starts here or later is read.
    pub stop: usize,
    pub line: u64,
}

impl Dialect {
    pub(super) fn suits_vectors(&self) -> bool {
        self.delimiter.len() <= 1 && !self.padded && self.widths.is_none()
    }
}

impl Work for Run<'_> {
    /// Where the next record starts, and on which line.
    type Output = (usize, u64);

    #[inline(always)]
    fn run(mut self, kernel: impl Kernel) -> (usize, u64) {
        let first_row = self.batch.rows.len();
        let (mut next, mut line) = self.find_records(kernel);
        let bytes = &self.batch.text.0[self.start..next];
        if simdutf8::basic::from_utf8(bytes).is_err()
            && let Err(error) = simdutf8::compat::from_utf8(bytes)
        {
            let rows = &self.batch.rows[first_row..];
            let bad = rows.partition_point(|row| row.raw.end() <= self.start + error.valid_up_to());
            (next, line) = (rows[bad].raw.start(), rows[bad].line);
            self.batch.rows.truncate(first_row + bad);
        }
        self.cut_cells(first_row);
        self.note_suspects(first_row, line);
        (next, line)
    }
}

impl Run<'_> {
    #[inline(always)]
    fn find_records(&mut self, kernel: impl Kernel) -> (usize, u64) {
        let Self { dialect, stop, .. } = *self;
        let Batch { text, rows, width, .. } = &mut *self.batch;
        let (bytes, width) = (&text.0[..self.length], *width);
        let Index { bounds, quoted } = &mut *self.index;
        // NUL is irregular anyway, so it can stand for any character that the dialect lacks.
        let delimiter = dialect.delimiter.first().copied().unwrap_or(0);
        let quote = dialect.quote.unwrap_or(0);
        let comment = dialect.comment.as_ref().map_or(0, |comment| comment[0]);
        let is_unusual = dialect.escape.is_some() || !dialect.multiline || dialect.line_end != LineEnd::Any;
        let may_start = |at: usize| at < stop && bytes[at] != MAY_START_BOM && bytes[at] != comment;

        let (mut record, mut record_line) = (self.start, self.line);
        quoted.clear();
        if !may_start(record) {
            return (record, record_line);
        }
        bounds.resize(bounds.len().max(4096), 0);
        bounds[0] = (record as u32).wrapping_sub(1);
        let (mut base, mut line, mut separators, mut record_end) = (record, record_line, 0, width);
        let (mut was_inside, mut was_return, mut was_closing, mut was_boundary) = (0, 0, 0, 1);
        let (mut has_quote, mut has_double) = (false, false);
        let mut padded = [b'x'; 64];
        while base < bytes.len() && base <= record + dialect.record_limit {
            let chunk = bytes[base..].first_chunk().unwrap_or_else(|| {
                padded[..bytes.len() - base].copy_from_slice(&bytes[base..]);
                &padded
            });
            let (quotes, delimiters) = (kernel.find(chunk, quote), kernel.find(chunk, delimiter));
            let (feeds, returns) = (kernel.find(chunk, b'\n'), kernel.find(chunk, b'\r'));
            let line_ends = returns | feeds & !(returns << 1 | was_return);
            let inside = kernel.prefix_parity(quotes) ^ was_inside;
            let (opening, closing) = (quotes & inside, quotes & !inside);
            let boundaries = (delimiters | feeds | returns) & !inside;
            let (after_boundary, after_closing) = (boundaries << 1 | was_boundary, closing << 1 | was_closing);
            let mut irregular = kernel.find(chunk, 0)
                | opening & !(after_boundary | after_closing)
                | after_closing & !(boundaries | quotes);
            if is_unusual {
                irregular |= kernel.find(chunk, dialect.escape.unwrap_or(0));
                irregular |= if dialect.multiline { 0 } else { line_ends & inside };
            }
            (was_inside, was_return) = ((inside >> 63).wrapping_neg(), returns >> 63);
            (was_closing, was_boundary) = (closing >> 63, boundaries >> 63);

            let ends = (delimiters | line_ends) & !inside;
            if bounds.len() <= separators + 65 {
                bounds.resize(2 * bounds.len(), 0);
            }
            write_positions(ends, base as u32, &mut bounds[separators + 1..][..64]);
            let below = |bits: u64, bit: u32| (bits & ((1 << bit) - 1)).count_ones() as usize;
            let (mut unclaimed_quotes, mut unclaimed_doubles) = (quotes, opening & after_closing);
            let regular = (irregular & irregular.wrapping_neg()).wrapping_sub(1);
            for bit in Bits(line_ends & !inside & regular) {
                let end = base + bit as usize;
                let is_crlf = bytes[end] == b'\r' && bytes.get(end + 1) == Some(&b'\n');
                if separators + below(ends, bit) + 1 != record_end
                    || end - record > dialect.record_limit
                    || is_unusual && dialect.record_end_at(bytes, end).is_none()
                {
                    return (record, record_line);
                }
                let own = (1 << bit) - 1;
                if has_quote | (unclaimed_quotes & own != 0) {
                    quoted.push((rows.len(), has_double | (unclaimed_doubles & own != 0)));
                    (unclaimed_quotes, unclaimed_doubles) = (unclaimed_quotes & !own, unclaimed_doubles & !own);
                    (has_quote, has_double) = (false, false);
                }
                rows.push(Row { raw: Cell::new(record..end), line: record_line });
                record = end + 1 + usize::from(is_crlf);
                record_line = line + below(line_ends, bit) as u64 + 1;
                record_end += width;
                if !may_start(record) {
                    return (record, record_line);
                }
            }
            if irregular != 0 {
                break;
            }
            has_quote |= unclaimed_quotes != 0;
            has_double |= unclaimed_doubles != 0;
            separators += ends.count_ones() as usize;
            line += u64::from(line_ends.count_ones());
            base += 64;
        }
        (record, record_line)
    }

    #[inline(always)]
    fn cut_cells(&mut self, first_row: usize) {
        let Batch { text, cells, rows, width, .. } = &mut *self.batch;
        let (rows, first_cell) = (&rows[first_row..], cells.len());
        let count = rows.len() * *width;
        if count == 0 {
            return;
        }
        let bounds = &self.index.bounds[..=count];
        let between = |(before, end): (&u32, &u32)| Cell::new(before.wrapping_add(1) as usize..*end as usize);
        cells.extend(bounds.iter().zip(&bounds[1..]).map(between));
        let cells = &mut cells[first_cell..];
        // A first cell starts after both bytes of a CRLF.
        for (first, row) in cells.iter_mut().step_by(*width).zip(rows) {
            *first = Cell::new(row.raw.start()..first.end());
        }
        let quote = self.dialect.quote.unwrap_or(b'"');
        for &(row, doubled) in &self.index.quoted {
            let Some(row) = cells.chunks_exact_mut(*width).nth(row - first_row) else { break };
            for cell in row {
                if text.0[cell.start()] == quote {
                    *cell = quoted_cell(cell.start() + 1..cell.end() - 1, doubled, quote, text);
                }
            }
        }
    }

    #[inline(always)]
    fn note_suspects(&mut self, first_row: usize, mut next_line: u64) {
        let Batch { text, rows, width, suspect, .. } = &mut *self.batch;
        let rows = &rows[first_row..];
        if next_line - self.line == rows.len() as u64 {
            return;
        }
        let first = suspect.len();
        for row in rows.iter().rev() {
            if self.dialect.is_suspect(text.bytes(row.raw), next_line - row.line, *width) {
                suspect.push(row.line);
            }
            next_line = row.line;
        }
        suspect[first..].reverse();
    }
}

/// Writes the position of each bit, eight at a time so that the count decides few branches.
#[inline(always)]
fn write_positions(mut bits: u64, base: u32, positions: &mut [u32]) {
    for group in positions.as_chunks_mut::<8>().0 {
        for position in group {
            *position = base + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
}

/// The positions of the set bits, from the lowest.
struct Bits(u64);

impl Iterator for Bits {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        let bit = (self.0 != 0).then(|| self.0.trailing_zeros())?;
        self.0 &= self.0 - 1;
        Some(bit)
    }
}
