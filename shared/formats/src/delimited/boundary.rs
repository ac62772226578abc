//! Guesses where a record starts, from the middle of a file. Whoever uses the guess must prove it.

use std::ops::Range;

use super::{
    Dialect, Outcome, Path, Tokenizer,
    kernel::{Kernel, Work},
};
use crate::lines;

const WINDOW: usize = 16 << 10;
const LINES_TRIED: usize = 64;
const REGULAR_RECORDS: usize = 8;

/// The likeliest first record start after `cut`, if any line starts there.
pub(crate) fn guess_start(dialect: &Dialect, widths: &Range<usize>, bytes: &[u8], cut: usize) -> Option<usize> {
    let (_, first) = lines::end(bytes, cut)?;
    evident_start(dialect, widths, bytes, first).or(Some(first))
}

/// As [`guess_start`], but it looks through all of the bytes for the end of a long cell, and gives nothing without
/// evidence.
pub(crate) fn find_start(dialect: &Dialect, widths: &Range<usize>, bytes: &[u8]) -> Option<usize> {
    let (_, first) = lines::end(bytes, 0)?;
    evident_start(dialect, widths, bytes, first).or_else(|| before_opening_quote(dialect, bytes, first, dialect.quote?))
}

/// As [`guess_start`], for `bytes` that start with a record. Inside a long cell nothing near shows where records start,
/// but the quotes before it do.
pub(crate) fn guess_next_start(dialect: &Dialect, widths: &Range<usize>, bytes: &[u8], cut: usize) -> Option<usize> {
    let (_, first) = lines::end(bytes, cut)?;
    evident_start(dialect, widths, bytes, first).or_else(|| {
        let (quote, (before, after)) = (dialect.quote?, bytes.split_at(first));
        // If `bytes` start inside a cell after all, the count misleads, and would for every block from here on.
        if memchr::memchr_iter(quote, before).count().is_multiple_of(2) && !ends_in_open_field(dialect, before, quote) {
            return Some(first);
        }
        let end = Path::chosen().run(UnquotedLineEnd { bytes: after, quote })?;
        lines::end(bytes, first + end).map(|(_, next)| next)
    })
}

/// Whether the last odd run of quotes stands at a field's start, and not at one's end.
fn ends_in_open_field(dialect: &Dialect, bytes: &[u8], quote: u8) -> bool {
    let mut rest = bytes;
    while let Some(last) = memchr::memrchr(quote, rest) {
        let run = rest[..=last].iter().rev().take_while(|byte| **byte == quote).count();
        rest = &rest[..last + 1 - run];
        if run % 2 == 1 {
            let is_at_start = matches!(rest.last(), None | Some(b'\n' | b'\r')) || rest.ends_with(&dialect.delimiter);
            return is_at_start && !dialect.separator_at(bytes, last + 1);
        }
    }
    false
}

/// Finds the first line end outside quotes, in bytes that start inside them.
struct UnquotedLineEnd<'a> {
    bytes: &'a [u8],
    quote: u8,
}

impl Work for UnquotedLineEnd<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run(self, kernel: impl Kernel) -> Option<usize> {
        let mut was_inside = u64::MAX;
        let ((vectors, rest), mut last) = (self.bytes.as_chunks(), [b'x'; 64]);
        last[..rest.len()].copy_from_slice(rest);
        for (position, vector) in vectors.iter().chain([&last]).enumerate() {
            let inside = kernel.prefix_parity(kernel.find(vector, self.quote)) ^ was_inside;
            let ends = (kernel.find(vector, b'\n') | kernel.find(vector, b'\r')) & !inside;
            if ends != 0 {
                return Some(64 * position + ends.trailing_zeros() as usize);
            }
            was_inside = (inside >> 63).wrapping_neg();
        }
        None
    }
}

/// The first record start from the line at `first` on, if the bytes near it show one.
fn evident_start(dialect: &Dialect, widths: &Range<usize>, bytes: &[u8], first: usize) -> Option<usize> {
    let window = &bytes[..bytes.len().min(first + WINDOW)];
    let Some(quote) = dialect.quote.filter(|_| dialect.multiline) else { return Some(first) };
    if let Some(start) = before_opening_quote(dialect, window, first, quote) {
        return Some(start);
    }

    let mut tokenizer = Tokenizer::expecting(dialect, widths.clone(), false);
    let mut is_regular = |mut at: usize| {
        (0..REGULAR_RECORDS).all(|read| match tokenizer.read(window, at, false) {
            Outcome::Record { next, .. } => {
                at = next;
                widths.contains(&tokenizer.fields.len())
            }
            Outcome::Incomplete => read > 0,
            _ => false,
        })
    };
    let mut starts = std::iter::successors(Some(first), |&line| line_after(window, line)).take(LINES_TRIED);
    starts.find(|&line| is_regular(line))
}

/// An odd run of quotes that no separator follows cannot be closing a field, so none was open before it.
fn before_opening_quote(dialect: &Dialect, bytes: &[u8], mut line: usize, quote: u8) -> Option<usize> {
    loop {
        let run_end = odd_run_end(bytes, line, quote)?;
        if !dialect.separator_at(bytes, run_end) {
            return Some(line);
        }
        line = line_after(bytes, run_end)?;
    }
}

fn line_after(bytes: &[u8], at: usize) -> Option<usize> {
    lines::end(bytes, at).map(|(_, next)| next).filter(|next| *next < bytes.len())
}

fn odd_run_end(bytes: &[u8], mut at: usize, quote: u8) -> Option<usize> {
    loop {
        at += memchr::memchr(quote, &bytes[at..])?;
        let run = bytes[at..].iter().take_while(|byte| **byte == quote).count();
        at += run;
        if run % 2 == 1 {
            return Some(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_start_inside_a_long_cell_does_not_spoil_the_next_guess() {
        let record = format!("1,\"{}end\",2\n", "a line of \"\"prose\"\"\n".repeat(5_000));
        let (text, dialect) = (record.repeat(3), Dialect::new(",", Some(b'"'), None, &Default::default()));
        for start in [0, 1000] {
            let guess = guess_next_start(&dialect, &(3..4), &text.as_bytes()[start..], record.len() + 1000);
            assert_eq!(guess, Some(2 * record.len() - start));
        }
    }
}
