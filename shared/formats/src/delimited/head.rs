//! The first rows of delimited text.

use std::sync::Arc;

use trommel_report::ReadReport;
use trommel_rules::{Delimiter, Format, HeaderLine, ReadSettings};

use super::{
    Tokenizer,
    sniff::{Trial, is_row, sniff},
    tail::skip_from,
};
use crate::{
    Cell, Content, Error, Head, Position, Text,
    content::{Reader, fill},
    cutter::strip_end_of_file_mark,
    dataset::Heads,
    decode::{Decoded, escape_bad_bytes},
    head::{Body, SAMPLE_ROWS, Sample},
    layout::Records,
    lined::Lined,
    lines,
    screen::Screen,
};

pub(crate) fn heads(content: Decoded, read: &ReadSettings) -> Result<Heads, Error> {
    let mut read = read.clone();
    let (bytes, start) = first_lines(&content, &mut read)?;
    let rows = SAMPLE_ROWS + read.skip_after_header.unwrap_or(0) as usize;
    Ok(Box::new(sniff(&bytes, rows, &read).into_iter().map(move |(dialect, trial)| {
        head(content.clone(), &read, &bytes, start, trial.unwrap_or_else(|| Trial::new(dialect, &bytes, rows)))
    })))
}

fn head(content: Decoded, read: &ReadSettings, bytes: &[u8], start: Position, trial: Trial) -> Head {
    let Trial { dialect, records, fields } = trial;
    let mut sample = Sample::new(Text(bytes[..records.last().map_or(0, |last| last.next)].to_vec()), start);
    let tokenizer = Tokenizer::new(&dialect);
    let (mut line, mut counted, mut cells) = (start.line, 0, Vec::new());
    for record in &records {
        cells.clear();
        tokenizer.cells(&fields[record.fields.clone()], &mut sample.text, &mut cells);
        line += if counted < record.span.start { lines::count(&bytes[counted..record.span.start]) } else { 0 };
        let next = Position {
            offset: start.offset + record.next as u64,
            line: line + lines::count(&bytes[record.span.start..record.next]),
        };
        let is_text = simdutf8::basic::from_utf8(&bytes[record.span.clone()]).is_ok();
        let raw = match is_text {
            true => Cell::new(record.span.clone()),
            false => {
                sample.text.push(escape_bad_bytes(&bytes[record.span.clone()], content.is_transcoded()).as_bytes())
            }
        };
        let row = sample.push(&cells, line, next, record.skipped_before);
        (row.raw, row.is_text) = (raw, is_text);
        (line, counted) = (next.line, record.next);
    }
    let line_end = match records.first().map(|first| &bytes[first.span.end..first.next]) {
        Some(b"\n") => Some("lf"),
        Some(b"\r\n") => Some("crlf"),
        Some(b"\r") => Some("cr"),
        _ => None,
    };
    let report = ReadReport {
        format: Some(if dialect.widths.is_some() { Format::Fixed } else { Format::Csv }),
        encoding: Some(content.name()),
        delimiter: dialect.delimiter_text(),
        padded: dialect.padded,
        quote: dialect.quote.map(char::from),
        escape: dialect.escape.map(char::from),
        line_end: line_end.map(String::from),
        ..ReadReport::default()
    };
    let records = move |Body { read, header, start }: Body<'_>| {
        let mut lined = Lined::new(content.clone(), read, start, dialect.clone(), header.names().len());
        lined.screen = Screen::new(header.written());
        if lined.width == header.written().len() {
            lined.least_width = header.named_width().max(1);
        }
        Records::Lined(Box::new(lined))
    };
    Head::of_rows(read, report, sample, Arc::new(records))
}

/// Whole lines from where the rows start, enough to sniff. A `sep=` line sets the delimiter in `read`.
fn first_lines(content: &Decoded, read: &mut ReadSettings) -> Result<(Vec<u8>, Position), Error> {
    const ENOUGH_BYTES: usize = 1 << 20;
    let skipped = match read.header {
        Some(HeaderLine::At(line)) => line - 1,
        _ => read.skip_first.unwrap_or(0),
    };
    let wanted = 2 * SAMPLE_ROWS + read.skip_after_header.unwrap_or(0) as usize;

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
        let rows = || lines::split(&bytes[..whole]).filter(|line| is_row(line, read)).take(wanted).count();
        if is_all
            || rows() >= if whole < ENOUGH_BYTES { wanted } else { 2 }
            || whole > 2 * read.record_limit().max(ENOUGH_BYTES)
        {
            let end = if is_all {
                skip_from(&bytes, read.closing_lines())
            } else {
                finish_record(&mut reader, &mut bytes, whole, read)?
            };
            bytes.truncate(end);
            return Ok((bytes, start));
        }
    }
}

/// The first line start from `from` on that is outside quotes, reading on if need be; `from`, if the quote never closes.
/// The lines of a cell that is cut off would be taken for rows.
fn finish_record(reader: &mut Reader, bytes: &mut Vec<u8>, from: usize, read: &ReadSettings) -> Result<usize, Error> {
    let Some(quote) = read.quote.map_or(Some(b'"'), |quote| quote.0) else { return Ok(from) };
    let (mut line, mut is_inside, mut is_all) = (0, false, false);
    while line < from || is_inside {
        match lines::end(bytes, line).filter(|(_, next)| *next < bytes.len() || *next <= from) {
            Some((end, next)) => {
                let may_open = |at: usize| at == line || !bytes[at - 1].is_ascii_alphanumeric();
                for at in memchr::memchr_iter(quote, &bytes[line..end]) {
                    is_inside = !is_inside && may_open(line + at);
                }
                line = next;
            }
            None if is_all || bytes.len() > from + read.record_limit() => return Ok(from),
            None => is_all = fill(reader, bytes, 2 * bytes.len())?,
        }
    }
    Ok(line)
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
