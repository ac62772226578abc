//! Guesses where a record starts, from the middle of a file. Whoever uses the guess must prove it.

use std::ops::Range;

use super::{Dialect, Outcome, Tokenizer};
use crate::lines;

const WINDOW: usize = 16 << 10;
const LINES_TRIED: usize = 64;
const REGULAR_RECORDS: usize = 8;

/// The likeliest first record start after `cut`, if any line starts there.
pub(crate) fn guess_start(dialect: &Dialect, widths: &Range<usize>, bytes: &[u8], cut: usize) -> Option<usize> {
    let (_, first) = lines::end(bytes, cut)?;
    evident_start(dialect, widths, bytes, first).or(Some(first))
}

/// As [`guess_start`], for `bytes` that start with a record. Inside a long cell nothing near shows where records start,
/// but the quotes before it do.
pub(crate) fn guess_next_start(dialect: &Dialect, widths: &Range<usize>, bytes: &[u8], cut: usize) -> Option<usize> {
    let (_, first) = lines::end(bytes, cut)?;
    let by_parity = |quote: u8| {
        let is_odd = |text: &[u8]| memchr::memchr_iter(quote, text).count() % 2 == 1;
        let (mut line, mut is_inside) = (first, is_odd(&bytes[..first]));
        while is_inside {
            let from = line;
            (_, line) = lines::end(bytes, odd_run_end(bytes, from, quote)?)?;
            is_inside ^= is_odd(&bytes[from..line]);
        }
        Some(line)
    };
    evident_start(dialect, widths, bytes, first).or_else(|| by_parity(dialect.quote?))
}

/// The first record start from the line at `first` on, if the bytes near it show one.
fn evident_start(dialect: &Dialect, widths: &Range<usize>, bytes: &[u8], first: usize) -> Option<usize> {
    let window = &bytes[..bytes.len().min(first + WINDOW)];
    let Some(quote) = dialect.quote.filter(|_| dialect.multiline) else { return Some(first) };
    let line_after = |at: usize| lines::end(window, at).map(|(_, next)| next).filter(|next| *next < window.len());

    // An odd run of quotes that no separator follows cannot be closing a field, so none was open before it.
    let mut start = Some(first);
    while let Some((line, run_end)) = start.and_then(|line| Some((line, odd_run_end(window, line, quote)?))) {
        if !dialect.separator_at(window, run_end) {
            return Some(line);
        }
        start = line_after(run_end);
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
    let mut starts = std::iter::successors(Some(first), |&line| line_after(line)).take(LINES_TRIED);
    starts.find(|&line| is_regular(line))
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
