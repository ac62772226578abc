//! What the end of a file says about its last records. It is found from the last bytes alone, so that every chunk
//! agrees on it.

use super::{Outcome, Tokenizer, guess_start};
use crate::{
    Fate, Text,
    closing::{self, Look},
    lined::Lined,
    lines,
};

/// Offsets here are in the whole text.
#[derive(Debug, Default)]
pub(crate) struct Tail {
    /// Closing rows, in order.
    pub marks: Vec<Mark>,
    /// Where the lines of `skip_last` start.
    pub skip_from: u64,
}

#[derive(Debug)]
pub(crate) struct Mark {
    pub start: u64,
    pub length: usize,
    pub with_line_end: usize,
    pub fate: Fate,
}

impl Tail {
    /// How far before the skipped lines closing rows are looked for.
    pub const WINDOW: usize = 32 << 10;

    /// Where the tail would start if `bytes` were the file's last. At 0, it may start earlier still.
    pub fn start(bytes: &[u8], skip_last: u64) -> usize {
        skip_from(bytes, skip_last).saturating_sub(Self::WINDOW)
    }

    /// `bytes` start at `offset`, and run from the tail's start, or the body's, to the end of the file.
    pub fn read(layout: &Lined, bytes: &[u8], offset: u64) -> Self {
        let skip_last = layout.read.closing_lines();
        let (start, end) = (Self::start(bytes, skip_last), skip_from(bytes, skip_last));
        let (window, offset) = (&bytes[start..end], offset + start as u64);
        let skip_from = offset + window.len() as u64;

        let last_line = &window[lines::last_start(window)..];
        let is_data =
            || matches!(records(layout, last_line, 0)[..], [(_, Look::Data { .. })]) && is_balanced(layout, last_line);
        if layout.view.is_some() || is_data() {
            return Self { marks: Vec::new(), skip_from };
        }
        let first = match offset == layout.body.offset {
            true => 0,
            false => guess_start(&layout.dialect, &layout.widths(), window, 0).unwrap_or(window.len()),
        };
        let (places, looks): (Vec<_>, Vec<_>) = records(layout, window, first).into_iter().unzip();
        let mark = |(position, fate): (usize, Fate)| {
            let [start, end, next] = places[position];
            Mark { start: offset + start as u64, length: end - start, with_line_end: next - start, fate }
        };
        Self { marks: closing::find(&looks, layout.read.totals).into_iter().map(mark).collect(), skip_from }
    }

    /// The first offset from `offset` on at which the tail has a say.
    pub fn next_from(&self, offset: u64) -> u64 {
        let later = self.marks.partition_point(|mark| mark.start < offset);
        self.marks.get(later).map_or(self.skip_from, |mark| mark.start)
    }

    pub fn mark_at(&self, offset: u64) -> Option<&Mark> {
        self.marks.binary_search_by_key(&offset, |mark| mark.start).ok().map(|found| &self.marks[found])
    }
}

/// Where the last `skip_last` lines start, not counting blank ones after them.
pub(crate) fn skip_from(bytes: &[u8], skip_last: u64) -> usize {
    if skip_last == 0 {
        return bytes.len();
    }
    let blank = bytes.iter().rev().take(Tail::WINDOW).take_while(|byte| byte.is_ascii_whitespace()).count();
    let starts =
        std::iter::successors(Some(bytes.len() - blank), |&end| (end > 0).then(|| lines::last_start(&bytes[..end])));
    starts.take((skip_last as usize).saturating_add(1)).last().unwrap_or(0)
}

/// A line with an odd number of quotes may be the end of a longer record.
fn is_balanced(layout: &Lined, line: &[u8]) -> bool {
    layout.dialect.quote.is_none_or(|quote| memchr::memchr_iter(quote, line).count().is_multiple_of(2))
}

/// Each record's start, end and successor's start, and its look.
fn records(layout: &Lined, bytes: &[u8], mut at: usize) -> Vec<([usize; 3], Look)> {
    let mut text = Text(bytes.to_vec());
    let mut tokenizer = Tokenizer::new(&layout.dialect);
    let (mut found, mut cells) = (Vec::new(), Vec::new());
    while at < bytes.len() {
        let (end, next, look) = match tokenizer.read(bytes, at, true) {
            Outcome::Record { end, next } => {
                cells.clear();
                tokenizer.cells(&tokenizer.fields, &mut text, &mut cells);
                let written: Vec<_> = cells.iter().map(|cell| text.str(*cell)).collect();
                let fits = layout.widths().contains(&cells.len());
                (end, next, Look::of(&written, if fits && cells.len() > 1 { cells.len() } else { layout.width }))
            }
            Outcome::Comment { end, next } | Outcome::Failed { end, next, .. } => (end, next, Look::Ragged),
            Outcome::Incomplete | Outcome::LineTooLong => break,
        };
        found.push(([at, end, next], look));
        at = next;
    }
    found
}
