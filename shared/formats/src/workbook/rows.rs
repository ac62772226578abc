//! A sheet's cells as rows, with the same header search and closing rows as text.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use trommel_report::ReadReport;
use trommel_rules::{HeaderLine, ReadSettings};

use super::{Sheet, value};
use crate::{
    Batch, Cell, Error, Fate, Head, Look, Position, Row, Text,
    blocks::Parcel,
    closing,
    head::{Body, SAMPLE_ROWS, Sample},
    layout::Records,
    producer::{Emit, produce},
    screen::Screen,
};

/// How many rows before those of `skip_last` may be closing rows.
const CLOSING_ROWS: usize = 64;

impl Sheet {
    /// Lines are the sheet's row numbers. Its stated dimensions are not trusted: the cells say where the table is.
    pub fn head(self: Arc<Self>, read: &ReadSettings, look: Look) -> Result<Head, Error> {
        let first_line = match read.header {
            Some(HeaderLine::At(line)) => line,
            _ => read.skip_first.unwrap_or(0) + 1,
        };
        let wanted = SAMPLE_ROWS + read.skip_after_header.unwrap_or(0) as usize;
        let mut sample = Sample::new(Text::default(), Position { offset: 0, line: first_line });
        let mut rows: Vec<(u64, Vec<(u32, Cell)>)> = Vec::new();
        let mut scratch = String::new();
        let (mut left, mut right) = (u32::MAX, 0);
        let read_through = self.cells(&mut |(row, column), stored| {
            let line = u64::from(row) + 1;
            if line < first_line {
                return Ok(());
            }
            match rows.last().is_some_and(|(last, _)| *last == line) {
                false if rows.len() < wanted => rows.push((line, Vec::new())),
                false if look != Look::Thorough => return Err(Error::enough()),
                _ => {}
            }
            (left, right) = (left.min(column), right.max(column + 1));
            if let Some((_, cells)) = rows.last_mut().filter(|(last, _)| *last == line) {
                cells.push((column, value::push(stored, &mut sample.text, &mut scratch)));
            }
            Ok(())
        });
        read_through.or_else(|error| if error.is_enough() { Ok(()) } else { Err(error) })?;
        let columns = left.min(right)..right;
        if columns.len() > read.column_limit() {
            return Err(Error::too_many_columns(read));
        }
        for (line, filled) in rows {
            let mut cells = vec![Cell::NULL; columns.len()];
            filled.into_iter().for_each(|(column, cell)| cells[(column - columns.start) as usize] = cell);
            sample.push(&cells, line, Position { offset: 0, line: line + 1 }, 0);
        }

        let report = ReadReport { format: Some(self.format), ..ReadReport::default() };
        let records = move |Body { read, header, start }: Body<'_>| {
            // Sheets are not joined end to end as files are, so in one column the heading again is just a value.
            let screen = Screen::new(if columns.len() > 1 { header.written() } else { &[] });
            let rows = Rows {
                sheet: self.clone(),
                read: read.clone(),
                screen,
                columns: columns.clone(),
                first_line: start.line,
            };
            Records::Decoded(Arc::new(move || {
                let rows = rows.clone();
                Ok(Parcel::all(produce(move |emit| rows.read(emit))))
            }))
        };
        Ok(Head::of_rows(read, report, sample, Arc::new(records)))
    }
}

#[derive(Clone)]
struct Rows {
    sheet: Arc<Sheet>,
    read: ReadSettings,
    screen: Screen,
    columns: Range<u32>,
    first_line: u64,
}

impl Rows {
    fn read(&self, emit: Emit<'_, Batch>) -> Result<(), Error> {
        let (width, kept_rows) = (self.columns.len(), CLOSING_ROWS + self.read.closing_lines() as usize);
        let mut finish = |mut batch: Batch| {
            let is_comment = |text: &Text, first: Cell| {
                self.read.comment.as_ref().is_some_and(|mark| text.bytes(first).starts_with(mark.as_bytes()))
            };
            batch.sift(|text, _, cells| {
                self.screen.judge(text, cells).or(is_comment(text, cells[0]).then_some(Fate::Skipped))
            });
            emit(batch)
        };
        // The last rows are held back until it is known that they are the last.
        let (mut held, mut batch, mut scratch) = (VecDeque::<Batch>::new(), Batch::new(width), String::new());
        let (mut last_line, mut row_start) = (0, 0);
        self.sheet.cells(&mut |(row, column), stored| {
            let line = u64::from(row) + 1;
            if line < last_line {
                return Err(Error::corrupt(self.sheet.format, "its rows are out of order"));
            }
            if line < self.first_line {
                return Ok(());
            }
            if !self.columns.contains(&column) {
                return Err(Error::late_column());
            }
            if line > last_line {
                if batch.is_full() {
                    held.push_back(std::mem::replace(&mut batch, Batch::new(width)));
                    while held.iter().skip(1).map(|batch| batch.rows.len()).sum::<usize>() >= kept_rows {
                        held.pop_front().map_or(Ok(()), &mut finish)?;
                    }
                }
                batch.rows.push(Row { raw: Cell::NULL, line });
                batch.cells.resize(batch.rows.len() * width, Cell::NULL);
                (last_line, row_start) = (line, batch.text.0.len());
            }
            let place = batch.cells.len() - width + (column - self.columns.start) as usize;
            if !batch.cells[place].is_empty() {
                return Err(Error::corrupt(self.sheet.format, "a cell is stored twice").at(line));
            }
            batch.cells[place] = value::push(stored, &mut batch.text, &mut scratch);
            let limit = self.read.record_limit();
            if batch.text.0.len() - row_start > limit { Err(Error::record_too_long(limit).at(line)) } else { Ok(()) }
        })?;
        held.push_back(batch);
        self.close(held.make_contiguous(), last_line);
        held.into_iter().try_for_each(finish)
    }

    /// Sets aside the totals, the footnotes, and the rows of `skip_last`.
    fn close(&self, batches: &mut [Batch], last_line: u64) {
        let skip_from = (last_line + 1).saturating_sub(self.read.closing_lines());
        let rows = batches.iter().flat_map(|batch| (0..batch.rows.len()).map(move |row| (batch, row)));
        let rows: Vec<_> = rows.filter(|(batch, row)| batch.rows[*row].line < skip_from).collect();
        let (mut lines, mut looks) = (Vec::new(), Vec::new());
        for (batch, row) in &rows[rows.len().saturating_sub(CLOSING_ROWS)..] {
            let line = batch.rows[*row].line;
            if lines.last().is_some_and(|last| last + 1 < line) {
                lines.push(line - 1);
                looks.push(closing::Look::Blank);
            }
            let cells: Vec<_> = batch.row(*row).iter().map(|cell| batch.text.str(*cell)).collect();
            lines.push(line);
            looks.push(closing::Look::of(&cells, batch.width));
        }
        let marks = closing::find(&looks, self.read.totals);
        for batch in batches {
            if let Some(last) = batch.rows.last().filter(|row| row.line == last_line && row.line >= skip_from) {
                batch.last_line =
                    Some(batch.written(*last, batch.row(batch.rows.len() - 1)).trim_end_matches(',').into());
            }
            let fate = |row: &Row| match marks.iter().find(|(position, _)| lines[*position] == row.line) {
                _ if row.line >= skip_from => Some(Fate::Skipped),
                mark => mark.map(|(_, fate)| *fate),
            };
            let fates: Vec<_> = batch.rows.iter().map(fate).collect();
            batch.sift(|_, row, _| fates[row]);
        }
    }
}
