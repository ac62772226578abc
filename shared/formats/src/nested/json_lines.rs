//! JSON Lines: a record on each line, so that a broken line costs only itself.

use std::sync::Arc;

use trommel_report::Reason;
use trommel_rules::ReadSettings;

use super::{
    Flattener, Survey, View,
    json::{is_json_object, walk_line},
    template::Template,
};
use crate::{
    Batch, Cell, Content, Error, Fate, Position, Row,
    content::fill,
    decode::{Decoded, escape_bad_bytes},
    lined::{Lined, TextBlock},
    lines,
};

/// How many kinds of line a block's scan learns.
const TEMPLATES: usize = 6;

/// Tells the survey the valid lines, and returns where the first line that is not skipped starts.
pub(super) fn survey(text: &Decoded, read: &ReadSettings, survey: &mut Survey<'_>) -> (Position, Result<(), Error>) {
    let mut start = Position { offset: 0, line: 1 };
    let mut run = || {
        let (mut reader, mut bytes, mut is_all, mut line) = (text.open(0)?, Vec::new(), false, 1);
        while !is_all {
            let length = 2 * bytes.len() + (64 << 10);
            is_all = fill(&mut reader, &mut bytes, length)?;
            let (mut at, whole) = (0, if is_all { bytes.len() } else { lines::last_start(&bytes) });
            while at < whole {
                let (end, next) = lines::end_or_rest(&bytes, at);
                if line <= read.skip_first.unwrap_or(0) {
                    start = Position { offset: start.offset + (next - at) as u64, line: line + 1 };
                } else if is_json_object(object(&bytes[at..end])) {
                    walk_line(object(&bytes[at..end]), line, read, survey)?;
                }
                (at, line) = (next, line + 1);
            }
            bytes.drain(..whole);
            if bytes.len() > read.record_limit() + 2 {
                return Err(Error::record_too_long(read.record_limit()).at(line));
            }
        }
        Ok(())
    };
    let outcome = run();
    (start, outcome)
}

/// A line without the spaces around it, or the BOM of a file that was joined on.
fn object(line: &[u8]) -> &[u8] {
    line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii()
}

pub(crate) fn scan_lines(
    lined: &Lined,
    view: &Arc<View>,
    block: &mut TextBlock,
    start: Position,
    stop: u64,
    each: &mut dyn FnMut(&mut Batch),
) -> Result<Position, Error> {
    let length = block.bytes.len();
    let within = |offset: u64| offset.saturating_sub(start.offset).min(length as u64) as usize;
    let skip_from = block.tail.as_ref().map_or(length, |tail| within(tail.skip_from));
    let mut scanner = Scanner {
        lined,
        view,
        flattener: Flattener::new(view, &lined.read, None),
        templates: Vec::new(),
        lessons: 0,
        length,
        quick_until: if simdutf8::basic::from_utf8(&block.bytes).is_ok() { skip_from } else { 0 },
        skip_from,
        is_last: block.is_last,
        at: 0,
        line: start.line,
    };
    scanner.flattener.batch.text.0 = std::mem::take(&mut block.bytes);
    let scanned = scanner.scan(within(stop), each);
    scanner.flattener.batch.clear(length);
    block.bytes = scanner.flattener.batch.text.0;
    scanned.map(|()| Position { offset: start.offset + scanner.at as u64, line: scanner.line })
}

struct Scanner<'a> {
    lined: &'a Lined,
    view: &'a View,
    flattener: Flattener<'a>,
    templates: Vec<Template>,
    lessons: usize,
    /// How much of the batch's text is the block's.
    length: usize,
    quick_until: usize,
    skip_from: usize,
    is_last: bool,
    at: usize,
    line: u64,
}

impl Scanner<'_> {
    fn scan(&mut self, stop: usize, each: &mut dyn FnMut(&mut Batch)) -> Result<(), Error> {
        let mut is_complete = true;
        while is_complete && self.at < stop {
            let batch_stop = stop.min(self.at + (48 << 10));
            while is_complete && self.at < batch_stop && self.flattener.batch.cells.len() < 1 << 16 {
                is_complete = self.read_by_template() || self.read_in_full()?;
            }
            each(&mut self.flattener.batch);
            self.flattener.batch.clear(self.length);
        }
        Ok(())
    }

    #[inline]
    fn read_by_template(&mut self) -> bool {
        let Batch { text, cells, rows, width, .. } = &mut self.flattener.batch;
        let first = cells.len();
        for template in self.templates.iter().filter(|_| self.at < self.quick_until) {
            cells.resize(first + *width, Cell::NULL);
            let end = template.fit(text, self.length, self.at, &mut cells[first..]);
            let end = end.filter(|end| end - self.at <= self.lined.read.record_limit());
            if let Some((end, next)) =
                end.and_then(|end| Some((end, end + self.lined.dialect.record_end_at(&text.0[..self.length], end)?)))
            {
                rows.push(Row { raw: Cell::new(self.at..end), line: self.line });
                (self.at, self.line) = (next, self.line + 1);
                return true;
            }
            cells.truncate(first);
        }
        false
    }

    /// Says whether the block held all of the line.
    fn read_in_full(&mut self) -> Result<bool, Error> {
        let (read, bytes) = (&self.lined.read, &self.flattener.batch.text.0[..self.length]);
        let ended = lines::end(bytes, self.at);
        let (end, next) = ended.unwrap_or((self.length, self.length));
        if end - self.at > read.record_limit() {
            return Err(Error::record_too_long(read.record_limit()).at(self.line));
        }
        if ended.is_none() && !self.is_last {
            return Ok(false);
        }
        let (written, mut row) = (bytes[self.at..end].to_vec(), Row { raw: Cell::new(self.at..end), line: self.line });
        let is_comment = read.comment.as_ref().is_some_and(|comment| written.starts_with(comment.as_bytes()));
        let fate = if object(&written).is_empty() || is_comment {
            Some(Fate::Skipped)
        } else if self.at >= self.skip_from {
            self.flattener.batch.last_line = Some(String::from_utf8_lossy(&written).into());
            Some(Fate::Skipped)
        } else if str::from_utf8(&written).is_err() {
            let escaped = escape_bad_bytes(&written, self.lined.content.is_transcoded());
            row.raw = self.flattener.batch.text.push(escaped.as_bytes());
            Some(Fate::Rejected(Reason::BadEncoding))
        } else {
            (!self.flatten(object(&written))?).then_some(Fate::Rejected(Reason::BadJson))
        };
        fate.into_iter().for_each(|fate| self.flattener.batch.set_aside(row, fate, &[]));
        (self.at, self.line) = (next, self.line + 1);
        Ok(true)
    }

    /// Says whether the line was a valid object.
    fn flatten(&mut self, object: &[u8]) -> Result<bool, Error> {
        let (read, batch) = (&self.lined.read, &self.flattener.batch);
        let (rows, asides) = (batch.rows.len(), batch.asides.len());
        let walked = object.starts_with(b"{").then(|| walk_line(object, self.line, read, &mut self.flattener));
        match walked {
            Some(Ok(())) => {
                if self.templates.len() < TEMPLATES && self.lessons < 4 * TEMPLATES {
                    self.lessons += 1;
                    self.templates.extend(Template::learn(object, self.view, read));
                }
                Ok(true)
            }
            // A new key in a broken line is no column.
            Some(Err(error)) if !error.is_bad_json() && is_json_object(object) => Err(error),
            _ => {
                self.flattener.abandon();
                let batch = &mut self.flattener.batch;
                batch.rows.truncate(rows);
                batch.cells.truncate(rows * batch.width);
                batch.asides.truncate(asides);
                Ok(false)
            }
        }
    }
}
