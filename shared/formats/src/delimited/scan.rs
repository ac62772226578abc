//! Reads a block's records into batches: the vector path for regular runs, the reference for the rest.

use trommel_report::Reason;
use trommel_rules::{LongRows, ShortRows};

use super::{
    Outcome, Path, Tail, Tokenizer,
    vector::{Index, Run},
};
use crate::{
    Batch, Cell, Error, Fate, Position, Row,
    decode::escape_bad_bytes,
    lined::{Lined, TextBlock},
    lines,
};

pub(crate) struct Scanner<'a> {
    layout: &'a Lined,
    tokenizer: Tokenizer<'a>,
    index: Index,
    batch: Batch,
    cells: Vec<Cell>,
    /// How much of the batch's text is the block's.
    length: usize,
    /// Of the block in the whole text.
    offset: u64,
    at: usize,
    line: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(layout: &'a Lined, start: Position) -> Self {
        let tokenizer = Tokenizer::expecting(&layout.dialect, layout.widths(), layout.is_lenient);
        let is_exact = layout.least_width == layout.width && !layout.is_lenient && layout.dialect.suits_vectors();
        let delimiter = layout.dialect.delimiter.first().copied().filter(|_| is_exact);
        let (batch, Position { offset, line }) = (Batch { delimiter, ..Batch::new(layout.width) }, start);
        Self { layout, tokenizer, index: Index::default(), batch, cells: Vec::new(), length: 0, offset, at: 0, line }
    }

    pub fn scan(
        mut self,
        block: &mut TextBlock,
        stop: u64,
        each: &mut dyn FnMut(&mut Batch),
    ) -> Result<Position, Error> {
        self.length = block.bytes.len();
        self.batch.text.0 = std::mem::take(&mut block.bytes);
        let scanned = self.scan_batches(block, stop, each);
        self.batch.clear(self.length);
        block.bytes = self.batch.text.0;
        scanned.map(|()| Position { offset: self.offset + self.at as u64, line: self.line })
    }

    fn scan_batches(&mut self, block: &TextBlock, stop: u64, each: &mut dyn FnMut(&mut Batch)) -> Result<(), Error> {
        let (length, base) = (self.length, self.offset);
        let within = |offset: u64| offset.saturating_sub(base).min(length as u64) as usize;
        let (stop, dialect) = (within(stop), &self.layout.dialect);
        let is_vectored = self.layout.path != Path::Scalar && dialect.suits_vectors();
        // Enough rows to spread the cost of starting on each column, and few enough to stay in cache.
        let batch_bytes = (self.layout.width * 512).clamp(32 << 10, 1 << 20);
        let most_cells = batch_bytes;
        let mut is_complete = true;
        // After bad bytes, vectors would index and drop the same long run again for each record.
        let mut reach = batch_bytes;
        while is_complete && self.at < stop {
            let batch_stop = stop.min(self.at + batch_bytes);
            while is_complete && self.at < batch_stop && self.batch.cells.len() < most_cells {
                let offset = self.offset + self.at as u64;
                let tail_stop = block.tail.as_ref().map_or(length, |tail| within(tail.next_from(offset)));
                let run_stop = batch_stop.min(tail_stop).min(self.at + reach);
                if is_vectored {
                    let Self { index, batch, at: start, line, .. } = self;
                    let run = Run { dialect, index, batch, length, start: *start, stop: run_stop, line: *line };
                    let (next, line) = self.layout.path.run(run);
                    reach = (2 * (next - self.at)).clamp(64, batch_bytes);
                    let is_whole_run = next >= run_stop && next > self.at;
                    (self.at, self.line) = (next, line);
                    if is_whole_run {
                        continue;
                    }
                }
                is_complete = self.read_one(block)?;
            }
            let screen = &self.layout.screen;
            self.batch.sift(|text, _, cells| screen.judge(text, cells));
            each(&mut self.batch);
            self.batch.clear(length);
        }
        Ok(())
    }

    /// Reads one record with the reference, and says whether the block held all of it.
    fn read_one(&mut self, block: &TextBlock) -> Result<bool, Error> {
        let (start, bytes) = (self.at, &self.batch.text.0[..self.length]);
        let closing = block.tail.as_deref().and_then(|tail| self.closing(tail, self.offset + start as u64));
        let (end, next, fate) = match closing {
            Some((_, next, _)) if next > bytes.len() => return Ok(false),
            Some((end, next, fate)) => {
                self.tokenizer.split_anyhow(bytes, start..end);
                (end, next, Some(fate))
            }
            None => match self.tokenizer.read(bytes, start, block.is_last) {
                Outcome::Record { end, next } => (end, next, None),
                Outcome::Comment { end, next } => (end, next, Some(Fate::Skipped)),
                Outcome::Failed { end, next, reason } => {
                    self.tokenizer.split_anyhow(bytes, start..end);
                    (end, next, Some(Fate::Rejected(reason)))
                }
                Outcome::Incomplete => return Ok(false),
                Outcome::LineTooLong => {
                    return Err(Error::record_too_long(self.layout.read.record_limit()).at(self.line));
                }
            },
        };
        let mut row = Row { raw: Cell::new(start..end), line: self.line };
        let lines = lines::count(&bytes[start..next]);
        (self.at, self.line) = (next, self.line + lines);
        self.cells.clear();
        let is_closing_line = block.tail.as_ref().is_some_and(|tail| self.offset + start as u64 >= tail.skip_from);
        if is_closing_line && !bytes[start..end].trim_ascii().is_empty() {
            self.batch.last_line = Some(String::from_utf8_lossy(&bytes[start..end]).into());
        }
        if simdutf8::basic::from_utf8(&bytes[start..end]).is_err() {
            let escaped = escape_bad_bytes(&bytes[start..end], self.layout.content.is_transcoded());
            row.raw = self.batch.text.push(escaped.as_bytes());
            self.batch.set_aside(row, fate.unwrap_or(Fate::Rejected(Reason::BadEncoding)), &[]);
            return Ok(true);
        }
        self.tokenizer.cells(&self.tokenizer.fields, &mut self.batch.text, &mut self.cells);
        match fate.or_else(|| self.misfit()) {
            Some(fate) => self.batch.set_aside(row, fate, &self.cells),
            None => self.keep(row, lines + u64::from(end == next)),
        }
        Ok(true)
    }

    fn closing(&self, tail: &Tail, offset: u64) -> Option<(usize, usize, Fate)> {
        if offset >= tail.skip_from {
            let (end, next) = lines::end_or_rest(&self.batch.text.0[..self.length], self.at);
            return Some((end, next, Fate::Skipped));
        }
        tail.mark_at(offset).map(|mark| (self.at + mark.length, self.at + mark.with_line_end, mark.fate))
    }

    fn misfit(&self) -> Option<Fate> {
        let (widths, read) = (self.layout.widths(), &self.layout.read);
        let (reason, is_mended) = match self.cells.len() {
            width if width < widths.start => (Reason::TooFewCells, read.short_rows == Some(ShortRows::Pad)),
            width if width >= widths.end => (Reason::TooManyCells, read.long_rows == Some(LongRows::Cut)),
            _ => return None,
        };
        self.layout.screen.judge(&self.batch.text, &self.cells).or((!is_mended).then_some(Fate::Rejected(reason)))
    }

    fn keep(&mut self, row: Row, lines: u64) {
        let (batch, width) = (&mut self.batch, self.layout.width);
        let beyond = self.cells.iter().enumerate().skip(width).filter(|(_, cell)| !batch.text.is_blank(**cell));
        batch.cut.extend(beyond.map(|(field, cell)| (row.line, field, *cell)));
        self.cells.resize(width, Cell::NULL);
        batch.cells.extend_from_slice(&self.cells);
        batch.rows.push(row);
        if self.tokenizer.is_rescued() {
            batch.rescued.push(row.line);
        }
        if self.layout.dialect.is_suspect(batch.text.bytes(row.raw), lines, width) {
            batch.suspect.push(row.line);
        }
    }
}
