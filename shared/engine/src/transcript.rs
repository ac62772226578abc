//! A dataset as RFC 4180 CSV, with nothing typed or trimmed.

use std::io::{self, Write};

use trommel_formats::{Batch, Error, Fate, Layout};
use trommel_report::Reason;

use crate::{BLOCK_SIZE, Consumer, Grid, Stretch, write::Csv};

/// A record that is not written.
pub struct Omitted {
    pub line: u64,
    pub reason: Reason,
    pub text: String,
}

/// Writes the body's records, each with the cells that it has. The inner error is the data's.
pub fn transcribe(
    layout: &Layout,
    threads: usize,
    out: &mut (impl Write + Send),
    mut omit: impl FnMut(Omitted) + Send,
) -> io::Result<Result<(), Error>> {
    let transcriber = Transcriber(Csv::new(b',', (0..layout.width).map(|_| true)));
    let commit = |(bytes, omitted): (Vec<u8>, Vec<Omitted>)| {
        omitted.into_iter().for_each(&mut omit);
        out.write_all(&bytes)
    };
    Ok(Stretch::whole(layout).read(layout, BLOCK_SIZE, threads, &transcriber, commit)?.1.map_or(Ok(()), Err))
}

struct Transcriber(Csv);

impl Consumer for Transcriber {
    type Part<'a> = (&'a Csv, Self::Made);
    type Made = (Vec<u8>, Vec<Omitted>);

    fn begin(&self, bytes: usize) -> Self::Part<'_> {
        (&self.0, (Vec::with_capacity(bytes + bytes / 4), Vec::new()))
    }

    fn take((csv, (bytes, omitted)): &mut Self::Part<'_>, batch: &mut Batch) {
        let mut written = 0;
        let mut write_rows_before = |line: u64, batch: &mut Batch, bytes: &mut Vec<u8>| {
            let end = batch.rows.partition_point(|row| row.line < line).max(written);
            if end > written && batch.width > 0 {
                let mut grid = Grid::default();
                grid.copy(batch, written..end);
                csv.write(&mut batch.text, &mut grid, bytes);
            }
            written = end;
        };
        for aside in std::mem::take(&mut batch.asides) {
            let Fate::Rejected(reason) = aside.fate else { continue };
            write_rows_before(aside.row.line, batch, bytes);
            let cells = &batch.loose_cells[aside.cells];
            if cells.is_empty() || reason == Reason::Footnote {
                omitted.push(Omitted { line: aside.row.line, reason, text: batch.written(aside.row, cells).into() });
            } else {
                let cells: Vec<_> = cells.iter().map(|cell| batch.text.str(*cell)).collect();
                bytes.extend(csv.record(cells.iter().map(AsRef::as_ref)));
            }
        }
        write_rows_before(u64::MAX, batch, bytes);
    }

    fn end(&self, (_, made): Self::Part<'_>) -> Self::Made {
        made
    }
}
