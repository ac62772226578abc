//! The reference tokenizer: one record at a time, by the rules that `docs/reading.md` gives.

use std::ops::Range;

use trommel_report::Reason;
use wide::u8x16;

use super::{Dialect, fixed};
use crate::{Cell, Kind, Text};

const BOM: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// Without the outer quotes.
    pub span: Range<usize>,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Bare,
    Quoted,
    /// Quoted, with doubled quotes inside.
    Doubled,
    /// Its stray quotes are text.
    Rescued,
}

/// `end` is where a record's text stops, and `next` where the following one starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Record {
        end: usize,
        next: usize,
    },
    Comment {
        end: usize,
        next: usize,
    },
    Failed {
        end: usize,
        next: usize,
        reason: Reason,
    },
    /// More bytes are needed to tell.
    Incomplete,
    LineTooLong,
}

/// The width that records should have.
#[derive(Clone, Debug)]
pub(crate) struct Expected {
    pub widths: Range<usize>,
    /// Whether rows of other widths are wanted too.
    pub lenient: bool,
}

pub(crate) struct Tokenizer<'a> {
    dialect: &'a Dialect,
    expected: Option<Expected>,
    /// Those of the record last read.
    pub fields: Vec<Field>,
}

/// The bytes ran out before the record did.
struct OutOfText;

impl<'a> Tokenizer<'a> {
    /// Takes records of any width.
    pub fn new(dialect: &'a Dialect) -> Self {
        Self { dialect, expected: None, fields: Vec::new() }
    }

    pub fn expecting(dialect: &'a Dialect, widths: Range<usize>, lenient: bool) -> Self {
        Self { expected: Some(Expected { widths, lenient }), ..Self::new(dialect) }
    }

    /// Reads the record at `start`. `is_last` says that nothing follows `bytes`.
    pub fn read(&mut self, bytes: &[u8], start: usize, is_last: bool) -> Outcome {
        let limit = self.dialect.record_limit;
        // Looking no further than the limit makes the outcome the same however many bytes are at hand.
        let horizon = start + limit + 2;
        let reaches_horizon = bytes.len() >= horizon;
        let window = &bytes[..bytes.len().min(horizon)];
        match self.read_within(window, start, is_last && !reaches_horizon) {
            Err(OutOfText) if !reaches_horizon => Outcome::Incomplete,
            Ok(
                outcome @ (Outcome::Record { end, .. } | Outcome::Comment { end, .. } | Outcome::Failed { end, .. }),
            ) if end - start <= limit => outcome,
            _ => match self.fail(window, start, Reason::RecordTooLong) {
                Outcome::Failed { end, .. } if end - start > limit => Outcome::LineTooLong,
                failed => failed,
            },
        }
    }

    fn read_within(&mut self, bytes: &[u8], start: usize, is_last: bool) -> Result<Outcome, OutOfText> {
        let dialect = self.dialect;
        let line_end = |from| dialect.next_record_end(bytes, from).or(is_last.then_some((bytes.len(), bytes.len())));
        self.fields.clear();
        let mut at = start + if bytes[start..].starts_with(BOM) { BOM.len() } else { 0 };
        if dialect.comment.as_ref().is_some_and(|comment| bytes[at..].starts_with(comment)) {
            return line_end(at).map(|(end, next)| Outcome::Comment { end, next }).ok_or(OutOfText);
        }
        if let Some(widths) = &dialect.widths {
            let (end, next) = line_end(at).ok_or(OutOfText)?;
            self.fields.extend(fixed::split(bytes, at..end, widths).map(|span| Field { span, form: Form::Bare }));
            return Ok(Outcome::Record { end, next });
        }
        if dialect.is_aligned() && dialect.delimiter_at(bytes, at) {
            at = self.after_delimiter(bytes, at);
        }
        let mut first_line_end = None;
        let mut first_line = || match first_line_end {
            Some(end) => Ok(end),
            None => line_end(start).map(|(end, _)| *first_line_end.insert(end)).ok_or(OutOfText),
        };
        loop {
            if let Some(quote) = dialect.quote.filter(|quote| bytes.get(at) == Some(quote)) {
                let reach = if dialect.multiline { bytes.len() } else { first_line()? };
                let Some((close, form)) = self.closing_quote(&bytes[..reach], at, quote) else {
                    self.fields.push(Field { span: at + 1..reach, form: Form::Quoted });
                    let is_final = is_last || !dialect.multiline;
                    return if is_final { Ok(self.fail(bytes, start, Reason::UnclosedQuote)) } else { Err(OutOfText) };
                };
                self.fields.push(Field { span: at + 1..close, form });
                let open = std::mem::replace(&mut at, self.after_padding(bytes, close + 1));
                if !dialect.separator_at(bytes, at) {
                    let line = &bytes[..first_line()?];
                    let rescued = (close < line.len()).then(|| self.rescue(line, open, close, quote)).flatten();
                    let Some((span, after)) = rescued else {
                        // A delimiter of several bytes may only look wrong because it is cut short.
                        let is_settled = is_last || bytes.len() - at >= dialect.delimiter.len();
                        return if is_settled {
                            Ok(self.fail(bytes, start, Reason::BrokenQuote))
                        } else {
                            Err(OutOfText)
                        };
                    };
                    self.fields.pop();
                    self.fields.push(Field { span, form: Form::Rescued });
                    at = after;
                }
            } else {
                let end = self.bare_field_end(bytes, at);
                self.fields.push(Field { span: at..end, form: Form::Bare });
                at = end;
            }
            if dialect.delimiter_at(bytes, at) {
                at = self.after_delimiter(bytes, at);
                if !(dialect.is_aligned() && dialect.separator_at(bytes, at)) {
                    continue;
                }
            }
            let next = at + dialect.record_end_at(bytes, at).or(is_last.then_some(0)).ok_or(OutOfText)?;
            let spans_lines = self.fields.iter().any(|field| field.form != Form::Bare) && first_line()? < at;
            return Ok(match self.flaw(&bytes[start..at], spans_lines) {
                Some(reason) => self.fail(bytes, start, reason),
                None => Outcome::Record { end: at, next },
            });
        }
    }

    fn after_delimiter(&self, bytes: &[u8], at: usize) -> usize {
        let after = at + self.dialect.delimiter.len();
        after + if self.dialect.padded { bytes[after..].iter().take_while(|byte| **byte == b' ').count() } else { 0 }
    }

    /// Spaces or NULs between a closing quote and the separator are padding, not a break.
    fn after_padding(&self, bytes: &[u8], mut at: usize) -> usize {
        while matches!(bytes.get(at), Some(b' ' | 0)) && !self.dialect.delimiter_at(bytes, at) {
            at += 1;
        }
        at
    }

    fn is_escape(&self, bytes: &[u8], at: usize) -> bool {
        let Dialect { quote, escape, delimiter, .. } = self.dialect;
        let escapable = |next: &u8| [quote.as_ref(), escape.as_ref(), delimiter.first()].contains(&Some(next));
        Some(bytes[at]) == *escape && bytes.get(at + 1).is_some_and(escapable)
    }

    fn bare_field_end(&self, bytes: &[u8], mut at: usize) -> usize {
        let delimiter = self.dialect.delimiter.first().copied().unwrap_or(b'\n');
        let stops = [b'\n', b'\r', delimiter, self.dialect.escape.unwrap_or(b'\n')];
        while let Some(run) = find_any(&bytes[at..], stops) {
            at += run;
            if self.dialect.separator_at(bytes, at) {
                return at;
            }
            at += 1 + usize::from(self.is_escape(bytes, at));
        }
        bytes.len()
    }

    /// The first quote after `open` that is neither doubled nor escaped.
    fn closing_quote(&self, bytes: &[u8], open: usize, quote: u8) -> Option<(usize, Form)> {
        let (mut at, mut form) = (open + 1, Form::Quoted);
        loop {
            at += memchr::memchr2(quote, self.dialect.escape.unwrap_or(quote), &bytes[at..])?;
            if bytes[at] != quote {
                at += 1 + usize::from(self.is_escape(bytes, at));
            } else if bytes.get(at + 1) == Some(&quote) {
                (at, form) = (at + 2, Form::Doubled);
            } else {
                return Some((at, form));
            }
        }
    }

    /// The text of a field that `breaking` broke, and where the field ends.
    fn rescue(&self, line: &[u8], open: usize, breaking: usize, quote: u8) -> Option<(Range<usize>, usize)> {
        let dialect = self.dialect;
        let quotes =
            |span: Range<usize>| memchr::memchr_iter(quote, &line[span.clone()]).map(move |at| span.start + at);
        for at in quotes(breaking + 1..line.len()) {
            if dialect.separator_at(line, at + 1) {
                let is_inch_mark_or_apostrophe =
                    |at: usize| line[at - 1].is_ascii_digit() || quote == b'\'' && line[at - 1].is_ascii_alphabetic();
                let plausible =
                    quotes(open + 1..at).count() % 2 == 0 || quotes(open + 1..at).any(is_inch_mark_or_apostrophe);
                return plausible.then_some((open + 1..at, at + 1));
            }
            // This one opens another field. Stopping here also keeps the search linear.
            if !dialect.delimiter.is_empty() && line[..at].ends_with(&dialect.delimiter) {
                break;
            }
        }
        let end = self.bare_field_end(line, open);
        (end > breaking && quotes(open..end).count() % 2 == 0).then_some((open..end, end))
    }

    fn flaw(&self, record: &[u8], spans_lines: bool) -> Option<Reason> {
        let width = self.fields.len();
        let misfit = self.expected.as_ref().filter(|expected| !expected.widths.contains(&width));
        if self.is_rescued() && (spans_lines || misfit.is_some()) {
            return Some(Reason::BrokenQuote);
        }
        let Expected { widths, lenient } = misfit.filter(|_| spans_lines)?;
        let reason = if width < widths.start { Reason::TooFewCells } else { Reason::TooManyCells };
        (!lenient || self.dialect.looks_like_rows(record, widths.end - 1, 0)).then_some(reason)
    }

    /// Gives up the lines through the one on which the last line-spanning field opened. Giving up only the first would
    /// read the rest again and again.
    fn fail(&self, bytes: &[u8], start: usize, reason: Reason) -> Outcome {
        let spans_lines =
            |field: &&Field| self.dialect.next_record_end(&bytes[..field.span.end], field.span.start).is_some();
        let opened = self.fields.iter().rfind(spans_lines).map_or(start, |field| field.span.start);
        let (end, next) = self.dialect.next_record_end(bytes, opened).unwrap_or((bytes.len(), bytes.len()));
        Outcome::Failed { end, next, reason }
    }

    pub fn is_rescued(&self) -> bool {
        self.fields.iter().any(|field| field.form == Form::Rescued)
    }

    /// Splits the text of a failed record for those who must show it anyway: a quote that does not close is text.
    pub fn split_anyhow(&mut self, bytes: &[u8], span: Range<usize>) {
        let (bytes, mut at) = (&bytes[..span.end], span.start);
        self.fields.clear();
        loop {
            let quote = self.dialect.quote.filter(|quote| bytes.get(at) == Some(quote));
            let close = quote.and_then(|quote| self.closing_quote(bytes, at, quote));
            let (field, end) = match close.filter(|(close, _)| self.dialect.separator_at(bytes, close + 1)) {
                Some((close, form)) => (Field { span: at + 1..close, form }, close + 1),
                None => {
                    let end = self.bare_field_end(bytes, at);
                    (Field { span: at..end, form: Form::Rescued }, end)
                }
            };
            self.fields.push(field);
            if !self.dialect.delimiter_at(bytes, end) {
                return;
            }
            at = self.after_delimiter(bytes, end);
        }
    }

    /// Appends the cells of `fields`, which are those of one record.
    pub fn cells(&self, fields: &[Field], text: &mut Text, cells: &mut Vec<Cell>) {
        let span = fields.first().zip(fields.last()).map_or(0..0, |(first, last)| first.span.start..last.span.end);
        let needs_rewriting = |bytes: &[u8]| memchr::memchr2(0, self.dialect.escape.unwrap_or(0), bytes).is_some();
        let is_plain = !needs_rewriting(&text.0[span]);
        cells.extend(fields.iter().map(|field| match field.form {
            _ if !is_plain && needs_rewriting(&text.0[field.span.clone()]) => self.rewrite(field, text),
            Form::Bare | Form::Rescued => Cell::new(field.span.clone()),
            form => quoted_cell(field.span.clone(), form == Form::Doubled, self.dialect.quote.unwrap_or(b'"'), text),
        }));
    }

    /// Drops NULs, escapes and the doubling of quotes.
    fn rewrite(&self, field: &Field, text: &mut Text) -> Cell {
        let bytes = &text.0[field.span.clone()];
        let (mut plain, mut at) = (Vec::with_capacity(bytes.len()), 0);
        while at < bytes.len() {
            let is_doubled = field.form == Form::Doubled && Some(bytes[at]) == self.dialect.quote;
            at += usize::from(is_doubled || self.is_escape(bytes, at));
            plain.extend(bytes.get(at).filter(|byte| **byte != 0));
            at += 1;
        }
        text.push(&plain)
    }
}

/// Most fields end within sixteen bytes, too few to repay a call to `memchr`.
#[inline]
fn find_any(bytes: &[u8], wanted: [u8; 4]) -> Option<usize> {
    let (vectors, rest) = bytes.as_chunks::<16>();
    for (position, vector) in vectors.iter().enumerate() {
        let is = |which: usize| u8x16::from_array(*vector).simd_eq(u8x16::splat(wanted[which]));
        let found = (is(0) | is(1) | is(2) | is(3)).to_bitmask();
        if found != 0 {
            return Some(16 * position + found.trailing_zeros() as usize);
        }
    }
    rest.iter().position(|byte| wanted.contains(byte)).map(|found| 16 * vectors.len() + found)
}

#[inline]
pub(super) fn quoted_cell(inner: Range<usize>, doubled: bool, quote: u8, text: &mut Text) -> Cell {
    match (quote, doubled) {
        (b'"', false) => Cell::new(inner).of_kind(Kind::Quoted),
        (b'"', true) => Cell::new(inner).of_kind(Kind::Escaped),
        (_, false) => Cell::new(inner),
        (_, true) => text.push_undoubled(inner, quote),
    }
}
