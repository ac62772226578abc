//! The characters that give a delimited file its structure.

use trommel_rules::{LineEnd, ReadSettings};

use crate::lines;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    /// Empty for a file of one column.
    pub delimiter: Vec<u8>,
    /// Whether spaces after the delimiter are part of it.
    pub padded: bool,
    pub quote: Option<u8>,
    /// Doubling a quote escapes it too, always.
    pub escape: Option<u8>,
    pub multiline: bool,
    pub line_end: LineEnd,
    pub comment: Option<Vec<u8>>,
    pub record_limit: usize,
    /// For fixed-width text, which has neither delimiter nor quote.
    pub widths: Option<Vec<usize>>,
}

impl Dialect {
    pub fn new(delimiter: &str, quote: Option<u8>, escape: Option<u8>, read: &ReadSettings) -> Self {
        let bare = &delimiter[..delimiter.trim_end_matches(' ').len().max(1).min(delimiter.len())];
        Self {
            delimiter: bare.into(),
            padded: bare.len() < delimiter.len(),
            quote,
            escape: escape.filter(|escape| Some(*escape) != quote),
            multiline: read.multiline.unwrap_or(true),
            line_end: read.line_end.unwrap_or(LineEnd::Any),
            comment: read.comment.clone().map(String::into_bytes),
            record_limit: read.record_limit(),
            widths: read.widths.clone().map(|widths| widths.0),
        }
    }

    pub fn delimiter_text(&self) -> Option<String> {
        (!self.delimiter.is_empty()).then(|| String::from_utf8_lossy(&self.delimiter).into_owned())
    }

    /// Whether columns are lined up with runs of spaces, so that those at a line's ends mean nothing.
    pub fn is_aligned(&self) -> bool {
        self.padded && self.delimiter == b" "
    }

    #[inline]
    pub fn delimiter_at(&self, bytes: &[u8], at: usize) -> bool {
        match self.delimiter[..] {
            [] => false,
            [only] => bytes.get(at) == Some(&only),
            ref all => bytes[at..].starts_with(all),
        }
    }

    /// The length of the record end at `at`, if there is one. CRLF is one in every dialect.
    #[inline]
    pub fn record_end_at(&self, bytes: &[u8], at: usize) -> Option<usize> {
        match (&bytes[at..], self.line_end) {
            ([b'\r', b'\n', ..], _) => Some(2),
            ([b'\n', ..], LineEnd::Any | LineEnd::Lf) | ([b'\r', ..], LineEnd::Any | LineEnd::Cr) => Some(1),
            _ => None,
        }
    }

    /// The first record end from `from` on, quotes aside: where it is, and what follows it.
    pub fn next_record_end(&self, bytes: &[u8], mut from: usize) -> Option<(usize, usize)> {
        loop {
            let (end, next) = lines::end(bytes, from)?;
            if self.record_end_at(bytes, end).is_some() {
                return Some((end, next));
            }
            from = next;
        }
    }

    /// Whether a field can end at `at`.
    #[inline]
    pub fn separator_at(&self, bytes: &[u8], at: usize) -> bool {
        at == bytes.len() || self.delimiter_at(bytes, at) || self.record_end_at(bytes, at).is_some()
    }

    pub fn count_delimiters(&self, line: &[u8]) -> usize {
        match self.delimiter[..] {
            [] => 0,
            [only] => memchr::memchr_iter(only, line).count(),
            ref all => memchr::memmem::find_iter(line, all).count(),
        }
    }

    /// Whether a valid record of so many lines deserves a warning.
    #[inline]
    pub fn is_suspect(&self, record: &[u8], lines: u64, width: usize) -> bool {
        lines > 3 && self.looks_like_rows(record, width, 3)
    }

    /// Whether a record of several lines looks like rows caught between two stray quotes: its first line has a
    /// row's cells or more, and at least `least` of the next 500, and half, have exactly a row's.
    pub fn looks_like_rows(&self, record: &[u8], width: usize, least: usize) -> bool {
        let mut cells = lines::split(record).map(|line| self.count_delimiters(line) + 1);
        if width < 2 || cells.next().is_none_or(|first| first < width) {
            return false;
        }
        let (others, alike) =
            cells.take(500).fold((0, 0), |(others, alike), cells| (others + 1, alike + usize::from(cells == width)));
        alike >= least && 2 * alike >= others
    }
}
