//! A dataset's first rows, and what follows from choosing one of them as the header.

use std::{ops::Range, sync::Arc};

use trommel_report::{Code, ReadReport, Reason};
use trommel_rules::{Delimiter, Format, Header, HeaderLine, ReadSettings};

use crate::{
    Cell, Content, Error, Layout, Position, Preamble, Text,
    blocks::strip_end_of_file_mark,
    content::fill,
    decode::{Decoded, escape_bad_bytes},
    delimited::{Path, Tokenizer, Trial, sniff},
    heading, lines,
    screen::Screen,
};

/// The header is among this many rows.
const HEADER_ROWS: usize = 80;
/// A few more are read, so that a late header has data under it.
const SAMPLE_ROWS: usize = 100;

pub struct Head {
    content: Decoded,
    read: ReadSettings,
    dialect: crate::delimited::Dialect,
    text: Text,
    cells: Vec<Cell>,
    rows: Vec<HeadRow>,
    /// Where the first row starts. The lines before it are skipped unread.
    start: Position,
}

struct HeadRow {
    raw: Cell,
    line: u64,
    next: Position,
    cells: Range<usize>,
    filled: usize,
}

impl Head {
    /// The first rows in each dialect that could be right, the likeliest first.
    pub fn read(raw: Arc<dyn Content>, read: &ReadSettings) -> Result<impl Iterator<Item = Self> + use<>, Error> {
        let content = Decoded::new(raw, read)?;
        let mut read = read.clone();
        let (bytes, start) = first_lines(&content, &mut read)?;
        let rows = SAMPLE_ROWS + read.skip_after_header.unwrap_or(0) as usize;
        Ok(sniff(&bytes, rows, &read).into_iter().map(move |(dialect, trial)| {
            let trial = trial.unwrap_or_else(|| Trial::new(dialect, &bytes, rows));
            Self::new(content.clone(), read.clone(), &bytes, start, trial)
        }))
    }

    fn new(content: Decoded, read: ReadSettings, bytes: &[u8], start: Position, trial: Trial) -> Self {
        let Trial { dialect, records, fields } = trial;
        let mut text = Text(bytes[..records.last().map_or(0, |last| last.next)].to_vec());
        let (mut cells, mut line) = (Vec::with_capacity(fields.len()), start.line);
        let tokenizer = Tokenizer::new(&dialect);
        let rows = records.into_iter().map(|record| {
            tokenizer.cells(&fields[record.fields.clone()], &mut text, &mut cells);
            let filled = cells[record.fields.clone()].iter().filter(|cell| !text.is_blank(**cell)).count();
            let lines = lines::count(&bytes[record.span.start..record.next]);
            let next = Position { offset: start.offset + record.next as u64, line: line + lines };
            let line = std::mem::replace(&mut line, next.line);
            HeadRow { raw: Cell::new(record.span), line, next, cells: record.fields, filled }
        });
        let rows = rows.collect();
        Self { content, read, dialect, text, cells, rows, start }
    }

    pub fn text(&self) -> &Text {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.rows.iter().all(|row| row.filled == 0)
    }

    /// Why a head that [`is_empty`](Self::is_empty) holds its dataset.
    pub fn emptiness(&self) -> Error {
        match self.read.header.is_some() || self.read.skip_first.is_some() {
            true => Error::new(Code::Empty, "it has nothing where `header` or `skip_first` says that the table starts"),
            false => Error::new(Code::Empty, "it is empty, without even a header; ask for it again, or `ignore` it"),
        }
    }

    /// The rows that may be the header, from the top. A declared header leaves one choice, and `None` is no header.
    pub fn choices(&self) -> Vec<Option<usize>> {
        let filled = (0..self.rows.len()).filter(|&row| self.rows[row].filled > 0);
        match self.read.header {
            Some(_) => vec![self.likeliest()],
            None => filled.take(HEADER_ROWS).map(Some).collect(),
        }
    }

    /// The header, judging by looks alone.
    pub fn likeliest(&self) -> Option<usize> {
        match self.read.header {
            Some(HeaderLine::Absent) => None,
            Some(HeaderLine::At(_)) => (!self.rows.is_empty()).then_some(0),
            None => heading::find(&(0..self.rows.len()).map(|row| self.written(row)).collect::<Vec<_>>()),
        }
    }

    fn written(&self, row: usize) -> Vec<String> {
        self.cells[self.rows[row].cells.clone()].iter().map(|cell| self.text.str(*cell).into_owned()).collect()
    }

    /// The first row of the body.
    fn body_row(&self, choice: Option<usize>) -> usize {
        let Some(header) = choice else {
            // With no header to stand above, a title is a lone cell over rows that are all wider.
            let is_title = |row: &&HeadRow| row.filled == 0 || self.read.header.is_none() && row.cells.len() == 1;
            let titles = self.rows.iter().take_while(is_title).count();
            return if titles < self.rows.len() { titles } else { 0 };
        };
        let first_line = self.rows[header].next.line + self.read.skip_after_header.unwrap_or(0);
        header + 1 + self.rows[header + 1..].iter().take_while(|row| row.line < first_line).count()
    }

    pub fn header(&self, choice: Option<usize>) -> Header {
        let written = choice.map_or_else(Vec::new, |row| self.written(row));
        let data = self.rows[self.body_row(choice)..].iter().filter(|row| row.filled > 0).take(HEADER_ROWS);
        let least = if data.clone().any(|row| row.filled > 1) { 2 } else { 1 };
        let widths = data.filter(|row| row.filled >= least).map(|row| row.cells.len());
        let (usual, count) = heading::commonest(widths.clone()).unwrap_or((1, 0));
        let is_steady = choice.is_none() || 10 * count >= 9 * widths.count();
        let width = written.len().max(if is_steady { usual } else { 1 });
        Header::new(written, width)
    }

    /// The first rows of the body that have `width` cells.
    pub fn data(&self, choice: Option<usize>, width: usize) -> impl Iterator<Item = &[Cell]> {
        let rows =
            self.rows[self.body_row(choice)..].iter().filter(move |row| row.filled > 0 && row.cells.len() == width);
        rows.map(|row| &self.cells[row.cells.clone()])
    }

    pub fn report(&self, choice: Option<usize>) -> ReadReport {
        let first_end = self
            .rows
            .first()
            .and_then(|row| self.text.0.get(row.raw.end()..(row.next.offset - self.start.offset) as usize));
        let line_end = match first_end {
            Some(b"\n") => Some("lf"),
            Some(b"\r\n") => Some("crlf"),
            Some(b"\r") => Some("cr"),
            _ => None,
        };
        ReadReport {
            format: Some(Format::Csv),
            encoding: Some(self.content.encoding.name().to_ascii_lowercase()),
            delimiter: self.dialect.delimiter_text(),
            quote: self.dialect.quote.map(char::from),
            escape: self.dialect.escape.map(char::from),
            line_end: line_end.map(String::from),
            header_row: choice.map(|row| self.rows[row].line),
        }
    }

    fn raw(&self, row: &HeadRow) -> String {
        escape_bad_bytes(self.text.bytes(row.raw), self.content.is_transcoded())
    }

    /// Fails if the header has bytes that are not text: its names would be guesses.
    pub fn check_encoding(&self, choice: Option<usize>) -> Result<(), Error> {
        match choice.map(|row| &self.rows[row]).filter(|row| str::from_utf8(self.text.bytes(row.raw)).is_err()) {
            Some(row) => {
                Err(Error::new(Code::BadEncoding, format!("the header has {}", Reason::BadEncoding.advice()))
                    .at(row.line))
            }
            None => Ok(()),
        }
    }

    /// `is_units` is asked about the first row under the header.
    pub fn layout(
        &self,
        choice: Option<usize>,
        header: &Header,
        is_units: impl FnOnce(&[Cell]) -> bool,
    ) -> Result<Layout, Error> {
        let width = header.names().len();
        if width > self.read.column_limit() {
            return Err(Error::over_limit(
                &format!("a width of {width} columns"),
                self.read.column_limit(),
                "max_columns",
            ));
        }
        let mut body_row = self.body_row(choice);
        let mut rejects = Vec::new();
        if let Some(header) = choice {
            let is_full = |row: &&HeadRow| row.filled > 0 && row.filled >= self.rows[header].filled;
            let full = self.rows[..header].iter().filter(is_full);
            rejects.extend(full.map(|row| (row.line, Reason::AboveHeader, self.raw(row))));
            let first = self.rows.iter().enumerate().skip(body_row).find(|(_, row)| row.filled > 0);
            if let Some((position, row)) = first.filter(|(_, row)| row.cells.len() == width)
                && self.written(position) != self.written(header)
                && is_units(&self.cells[row.cells.clone()])
            {
                rejects.push((row.line, Reason::UnitsRow, self.raw(row)));
                body_row = position + 1;
            }
        }
        let titles = self.rows[..choice.unwrap_or(body_row)].iter().filter(|row| row.filled > 0);
        let preamble = Preamble {
            records: self.start.line - 1 + body_row as u64,
            titles: titles.map(|row| (row.line, self.raw(row))).collect(),
            rejects,
        };
        let is_wider = width > header.written().len();
        Ok(Layout {
            content: self.content.clone(),
            read: self.read.clone(),
            dialect: self.dialect.clone(),
            screen: Screen::new(header.written()),
            width,
            least_width: if is_wider { width } else { header.named_width().max(1) },
            body: body_row.checked_sub(1).map_or(self.start, |last| self.rows[last].next),
            preamble,
            tail: Default::default(),
            keeps_any_width: false,
            path: Path::chosen(),
        })
    }
}

/// Whole lines from where the rows start, enough to sniff. A `sep=` line sets the delimiter in `read`.
fn first_lines(content: &Decoded, read: &mut ReadSettings) -> Result<(Vec<u8>, Position), Error> {
    const ENOUGH_BYTES: usize = 1 << 20;
    let skipped = match read.header {
        Some(HeaderLine::At(line)) => line - 1,
        _ => read.skip_first.unwrap_or(0),
    };
    let wanted = 2 * SAMPLE_ROWS + read.skip_after_header.unwrap_or(0) as usize;
    let comment = read.comment.clone().map(String::into_bytes);
    let is_row = |line: &&[u8]| !line.is_empty() && comment.as_ref().is_none_or(|comment| !line.starts_with(comment));

    let (mut reader, mut bytes) = (content.open(0)?, Vec::with_capacity(32 << 10));
    let mut start = Position { offset: 0, line: 1 };
    loop {
        let length = (2 * bytes.len()).max(32 << 10);
        let is_all = fill(&mut reader, &mut bytes, length)?;
        if is_all {
            strip_end_of_file_mark(&mut bytes);
        }
        let (mut from, whole) = (0, if is_all { bytes.len() } else { lines::last_start(&bytes) });
        while from < whole {
            let (end, next) = lines::end_or_rest(&bytes, from);
            match separator_line(&bytes[from..end]).filter(|_| start.line == 1) {
                Some(named) => _ = read.delimiter.get_or_insert(named),
                None if start.line > skipped => break,
                None => {}
            }
            (from, start.line) = (next, start.line + 1);
        }
        bytes.drain(..from);
        start.offset += from as u64;
        let whole = whole - from;
        if bytes.len() - whole > read.record_limit() + 2 || lines::end_or_rest(&bytes, 0).0 > read.record_limit() {
            return Err(Error::record_too_long(read.record_limit())
                .at(start.line + lines::count(&bytes[..whole.min(lines::last_start(&bytes))])));
        }
        let rows = || lines::split(&bytes[..whole]).filter(is_row).take(wanted).count();
        if is_all
            || rows() >= if whole < ENOUGH_BYTES { wanted } else { 2 }
            || whole > 2 * read.record_limit().max(ENOUGH_BYTES)
        {
            bytes.truncate(whole);
            return Ok((bytes, start));
        }
    }
}

/// The delimiter that a line such as `sep=;` names. A spreadsheet that saves it again may quote it or pad it.
fn separator_line(line: &[u8]) -> Option<Delimiter> {
    let line = line.strip_prefix(b"\"").unwrap_or(line);
    let (word, rest) = line.split_at_checked(4)?;
    let (&delimiter, padding) = rest.split_first()?;
    let is_separator = word.eq_ignore_ascii_case(b"sep=")
        && (delimiter.is_ascii_punctuation() && delimiter != b'"' || matches!(delimiter, b'\t' | b' '))
        && padding.iter().all(|byte| [delimiter, b'"', b' '].contains(byte));
    is_separator.then(|| Delimiter(Some(char::from(delimiter).into())))
}
