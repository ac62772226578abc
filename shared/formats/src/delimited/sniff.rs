//! Works out the dialect by reading the first rows in each one that could be right.

use std::ops::Range;

use trommel_rules::ReadSettings;

use super::{
    Dialect, Outcome, Tokenizer,
    record::{Field, Form},
};

/// In the order that settles a tie.
const DELIMITERS: [&str; 5] = ["\t", ";", ",", "|", ":"];

/// The first rows, read in one dialect.
pub(crate) struct Trial {
    pub dialect: Dialect,
    pub records: Vec<TriedRecord>,
    pub fields: Vec<Field>,
}

pub(crate) struct TriedRecord {
    pub span: Range<usize>,
    pub next: usize,
    /// How many empty lines and comments stand before it, since the last record.
    pub skipped_before: u64,
    pub fields: Range<usize>,
    pub is_broken: bool,
}

/// The dialects that fit, best first. The last has one column, unless a delimiter is declared.
///
/// `bytes` are whole lines; `rows` of them that are not blank are read.
pub(crate) fn sniff(bytes: &[u8], rows: usize, read: &ReadSettings) -> Vec<(Dialect, Option<Trial>)> {
    let sample = Sample { bytes, rows, read };
    if read.widths.is_some() {
        return vec![(Dialect::new("", None, None, read), None)];
    }
    if let Some(declared) = &read.delimiter {
        let (_, trial) = sample.best_quoting(declared.0.as_deref().unwrap_or_default());
        return vec![(trial.dialect.clone(), Some(trial))];
    }
    // Only the delimiters in the rows that will be read can matter.
    let sampled = crate::lines::split(bytes).filter(|line| is_row(line, read)).take(rows).last();
    let sampled = &bytes[..sampled.map_or(0, |last| last.as_ptr_range().end.addr() - bytes.as_ptr().addr())];
    let mut fitting = Vec::new();
    for delimiter in DELIMITERS {
        let mut places = memchr::memchr_iter(delimiter.as_bytes()[0], sampled).peekable();
        if places.peek().is_none() {
            continue;
        }
        let mut best = sample.best_quoting(delimiter);
        let (all, spaced) =
            places.fold((0, 0), |(all, spaced), at| (all + 1, spaced + usize::from(bytes.get(at + 1) == Some(&b' '))));
        if delimiter != "\t" && 2 * spaced > all {
            let padded = sample.best_quoting(&format!("{delimiter} "));
            let [with, without] = [&padded, &best].map(|(score, trial)| score.value * trial.tidiness(bytes));
            if with > without || with == without && padded.1.is_always_padded(bytes) {
                best = padded;
            }
        }
        fitting.push(best);
    }
    if !fitting.iter().any(|(score, _)| score.is_plausible) && sampled.contains(&b' ') {
        fitting.push(sample.best_quoting(" "));
        fitting.extend(sampled.windows(2).any(|pair| pair == b"  ").then(|| sample.best_quoting("  ")));
    }
    if fitting.len() > 1 {
        fitting.iter_mut().for_each(|(score, trial)| score.value *= trial.tidiness(bytes));
    }
    fitting.sort_by(|(a, _), (b, _)| b.is_plausible.cmp(&a.is_plausible).then(b.value.total_cmp(&a.value)));
    // One column that quotes its commas was written with commas in mind.
    let is_quoted_away = |(score, trial): &(Score, Trial)| {
        score.quoted_fields > 0 && trial.dialect.delimiter == b"," && trial.rows().all(|(_, fields)| fields.len() == 1)
    };
    let mut plausible = fitting.iter().filter(|(score, _)| score.is_plausible).count();
    if let Some(comma) = fitting.iter().position(is_quoted_away).filter(|_| plausible == 0) {
        fitting[..=comma].rotate_right(1);
        plausible = 1;
    }
    let mut dialects: Vec<_> = fitting.into_iter().map(|(_, trial)| (trial.dialect.clone(), Some(trial))).collect();
    let one_column =
        Dialect::new("", read.quote.map_or(Some(b'"'), |quote| quote.0), read.escape.and_then(|e| e.0), read);
    dialects.insert(plausible, (one_column, None));
    dialects
}

/// Whether a line is neither empty nor a comment.
pub(super) fn is_row(line: &[u8], read: &ReadSettings) -> bool {
    !line.is_empty() && read.comment.as_ref().is_none_or(|comment| !line.starts_with(comment.as_bytes()))
}

struct Sample<'a> {
    bytes: &'a [u8],
    rows: usize,
    read: &'a ReadSettings,
}

#[derive(Clone, Copy)]
struct Score {
    value: f64,
    /// Whether it beats reading each line as one cell.
    is_plausible: bool,
    quoted_fields: usize,
    broken_rows: usize,
    rows: usize,
}

impl Sample<'_> {
    fn attempt(&self, delimiter: &str, quote: Option<u8>, escape: Option<u8>) -> (Score, Trial) {
        let trial = Trial::new(Dialect::new(delimiter, quote, escape, self.read), self.bytes, self.rows);
        (trial.score(self.bytes), trial)
    }

    /// `"` is the quote unless `'` does clearly better: a file's first quote may come long after its first rows.
    fn best_quoting(&self, delimiter: &str) -> (Score, Trial) {
        if let Some(declared) = self.read.quote {
            return self.best_escaping(delimiter, declared.0);
        }
        let double = self.best_escaping(delimiter, Some(b'"'));
        if !double
            .1
            .fields
            .iter()
            .any(|field| field.form == Form::Bare && self.bytes.get(field.span.start) == Some(&b'\''))
        {
            return double;
        }
        let single = self.best_escaping(delimiter, Some(b'\''));
        let Score { value, quoted_fields, broken_rows, rows, .. } = single.0;
        let is_habitual = quoted_fields > double.0.quoted_fields && 2 * quoted_fields >= rows.max(3);
        let is_better = value > double.0.value && quoted_fields > broken_rows || is_habitual && 4 * broken_rows <= rows;
        if is_better { single } else { double }
    }

    fn best_escaping(&self, delimiter: &str, quote: Option<u8>) -> (Score, Trial) {
        let plain = self.attempt(delimiter, quote, self.read.escape.and_then(|escape| escape.0));
        let (None, Some(quote)) = (self.read.escape, quote) else { return plain };
        let read = &self.bytes[..plain.1.records.last().map_or(0, |last| last.next)];
        if !memchr::memchr_iter(b'\\', read)
            .any(|at| read.get(at + 1) == Some(&quote) || plain.1.dialect.delimiter_at(read, at + 1))
        {
            return plain;
        }
        let escaped = self.attempt(delimiter, Some(quote), Some(b'\\'));
        if escaped.0.value > plain.0.value || escaped.0.broken_rows < plain.0.broken_rows { escaped } else { plain }
    }
}

impl Trial {
    pub fn new(dialect: Dialect, bytes: &[u8], mut rows: usize) -> Self {
        let (mut records, mut fields, mut at) = (Vec::new(), Vec::new(), 0);
        let mut tokenizer = Tokenizer::new(&dialect);
        let mut skipped_before = 0;
        while at < bytes.len() && rows > 0 {
            let (end, next, is_broken) = match tokenizer.read(bytes, at, true) {
                Outcome::Record { end, next } if end > at => (end, next, tokenizer.is_rescued()),
                Outcome::Record { next, .. } | Outcome::Comment { next, .. } => {
                    (at, skipped_before) = (next, skipped_before + 1);
                    continue;
                }
                Outcome::Failed { end, next, .. } => {
                    tokenizer.split_anyhow(bytes, at..end);
                    (end, next, true)
                }
                Outcome::Incomplete | Outcome::LineTooLong => break,
            };
            let first = fields.len();
            fields.extend_from_slice(&tokenizer.fields);
            rows -= 1;
            let skipped_before = std::mem::take(&mut skipped_before);
            records.push(TriedRecord { span: at..end, next, skipped_before, fields: first..fields.len(), is_broken });
            at = next;
        }
        Self { dialect, records, fields }
    }

    fn rows(&self) -> impl Iterator<Item = (&TriedRecord, &[Field])> + Clone {
        self.records.iter().map(|record| (record, &self.fields[record.fields.clone()]))
    }

    fn is_only_closed(&self) -> bool {
        self.records.len() > 2
            && self.rows().all(|(_, fields)| fields[1..].iter().all(|field| field.span.is_empty()))
            && self.dialect.delimiter != b","
    }

    fn is_always_padded(&self, bytes: &[u8]) -> bool {
        let is_padded = |field: &Field| {
            let before = &bytes[..field.span.start - usize::from(matches!(field.form, Form::Quoted | Form::Doubled))];
            before.ends_with(b" ") || field.span.is_empty()
        };
        self.rows().all(|(_, fields)| fields[1..].iter().all(is_padded))
    }

    /// A good dialect gives rows of one width, with no broken quotes.
    fn score(&self, bytes: &[u8]) -> Score {
        // A remark above or among the rows says nothing of their delimiter.
        let is_remark = |record: &TriedRecord| bytes[record.span.start] == b'#';
        let has_others = self.records.iter().any(|record| !is_remark(record));
        let widths = self.rows().filter(|(record, _)| !(has_others && is_remark(record)));
        // Nor does one that only closes each line.
        let widths: Vec<usize> = widths
            .map(|(_, fields)| {
                if matches!(fields, [_, last] if last.span.is_empty() && self.is_only_closed()) {
                    1
                } else {
                    fields.len()
                }
            })
            .collect();
        let rows = widths.len();
        let (width, steady) =
            crate::heading::commonest(widths.iter().copied().filter(|width| *width > 1)).unwrap_or((1, 0));
        let split = widths.iter().filter(|width| **width > 1).count();
        let broken_rows = self.rows().filter(|(record, _)| record.is_broken).count();
        let share = |count: usize| count as f64 / rows.max(1) as f64;
        let value = (share(steady) + 0.4 * share(split - steady)) * (1.0 - 0.3 * share(broken_rows));
        let quoted_fields =
            self.fields.iter().filter(|field| matches!(field.form, Form::Quoted | Form::Doubled)).count();

        let titles = widths.iter().position(|found| *found == width).unwrap_or(rows);
        let is_steady = |percent: usize| 100 * steady >= percent * (rows - titles);
        let steady_rows = || self.rows().map(|(_, fields)| fields).filter(|fields| fields.len() == width);
        let cuts = |fields: &[Field], through: fn(&[u8], &[u8]) -> bool| {
            fields.windows(2).any(|pair| through(&bytes[pair[0].span.clone()], &bytes[pair[1].span.clone()]))
        };
        let is_plausible = steady > 0
            && match self.dialect.delimiter[..] {
                [b' '] => {
                    let numbers = self.fields.iter().filter(|field| is_number(&bytes[field.span.clone()])).count();
                    steady >= 2
                        && 2 * steady > rows
                        && is_steady(90)
                        && (quoted_fields >= steady && broken_rows == 0
                            || width > 2 && numbers >= steady - 1 && steady > 2)
                }
                [b':'] => {
                    2 * steady > rows
                        && is_steady(90)
                        && (steady > 1 || width > 2)
                        && !steady_rows().all(|fields| cuts(fields, is_time_or_url))
                }
                [b','] if width == 2 && titles > 0 && steady_rows().all(|fields| cuts(fields, is_decimal)) => false,
                [b',', ..] if width == 2 && titles == 1 && self.is_list_of_names(bytes) => false,
                _ => {
                    2 * split > rows
                        || titles == 0 && 2 * split == rows
                        || is_steady(60) && (steady > 2 || width > 2)
                        || is_steady(100) && titles <= 1
                }
            };
        let prior = if matches!(self.dialect.delimiter[..], [b':' | b' ']) { 0.8 } else { 1.0 };
        Score { value: value * prior, is_plausible, quoted_fields, broken_rows, rows }
    }

    /// Whether every row but the first reads as `Smith, John` does, right under it.
    fn is_list_of_names(&self, bytes: &[u8]) -> bool {
        let is_capitalised =
            |text: &str| text.starts_with(char::is_uppercase) && !text.contains(|c: char| c.is_ascii_digit());
        let is_name = |record: &TriedRecord| {
            let row = String::from_utf8_lossy(&bytes[record.span.clone()]);
            record.skipped_before == 0 && row.contains(", ") && row.split(", ").all(is_capitalised)
        };
        self.records.iter().skip(1).all(is_name)
    }

    /// Less than 1 if its cells show signs of another dialect.
    fn tidiness(&self, bytes: &[u8]) -> f64 {
        let untidy = self.rows().filter(|(_, fields)| self.is_untidy(bytes, fields)).count();
        1.0 - 0.3 * untidy as f64 / self.rows().count().max(1) as f64
    }

    /// Whether a cell outside quotes holds what looks like a delimiter, or the edge of a quoted cell.
    fn is_untidy(&self, bytes: &[u8], fields: &[Field]) -> bool {
        fields.iter().filter(|field| field.form == Form::Bare).any(|field| {
            let cell = &bytes[field.span.clone()];
            let is_digit = |at: usize| cell.get(at).is_some_and(u8::is_ascii_digit);
            cell.starts_with(b" \"")
                || cell.iter().enumerate().any(|(at, byte)| match byte {
                    b'\t' | b'|' => true,
                    b';' => cell.get(at + 1) != Some(&b' '),
                    b',' => cell.get(at + 1) != Some(&b' ') && !(is_digit(at.wrapping_sub(1)) && is_digit(at + 1)),
                    _ => false,
                })
        })
    }
}

fn is_number(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit) && cell.iter().all(|byte| b"0123456789+-.eE".contains(byte))
}

fn is_time_or_url(before: &[u8], after: &[u8]) -> bool {
    let minutes = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
    before.last().is_some_and(u8::is_ascii_digit) && minutes == 2
        || after.starts_with(b"//")
        || after.starts_with(b"\\")
}

fn is_decimal(before: &[u8], after: &[u8]) -> bool {
    let has_letters = before.iter().chain(after).any(u8::is_ascii_alphabetic);
    !has_letters
        && before.last().is_some_and(u8::is_ascii_digit)
        && after.first().is_some_and(u8::is_ascii_digit)
        && !before.ends_with(b"\"")
        && before.split(|byte| *byte == b'.').skip(1).all(|group| group.len() == 3)
}
