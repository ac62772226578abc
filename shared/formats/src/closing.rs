//! The closing rows of a dataset: totals and footnotes after the last row of data.

use std::collections::BTreeSet;

use trommel_report::Reason;
use trommel_rules::Totals;

use crate::{Fate, is_space};

const TOTALS_LABELS: [&str; 30] = [
    "total",
    "totals",
    "grand total",
    "grand totals",
    "subtotal",
    "subtotals",
    "sub total",
    "sub-total",
    "overall total",
    "sum",
    "summe",
    "gesamt",
    "insgesamt",
    "gesamtsumme",
    "zwischensumme",
    "gesamtergebnis",
    "total général",
    "sous-total",
    "total general",
    "total geral",
    "totale",
    "totaal",
    "eindtotaal",
    "totalt",
    "summa",
    "razem",
    "итого",
    "всего",
    "合計",
    "合计",
];
const NOTE_OPENINGS: [&str; 12] =
    ["*", "†", "©", "__", "--", "note:", "notes:", "nb", "source:", "sources:", "page ", "end of "];
/// A lone cell of this many words is a sentence, not a value.
const SENTENCE_WORDS: usize = 6;

/// Whether a cell is just a label such as `Total:`.
#[inline]
pub fn is_totals_label(cell: &str) -> bool {
    /// For each first byte, in lower case, the second bytes (modulo 64) that a label has after it.
    static OPENINGS: [u64; 256] = {
        let (mut openings, mut label) = ([0; 256], 0);
        while label < TOTALS_LABELS.len() {
            let bytes = TOTALS_LABELS[label].as_bytes();
            openings[bytes[0] as usize] |= 1 << (bytes[1] % 64);
            label += 1;
        }
        openings
    };
    let [first, second, ..] = *cell.as_bytes() else { return false };
    let is_padded_or_foreign =
        !first.is_ascii() | !second.is_ascii() | (first <= b' ') | (first == b':') | (first == b'*');
    let opens_so = OPENINGS[usize::from(first | 0x20)] >> (second.to_ascii_lowercase() % 64) & 1 == 1;
    (is_padded_or_foreign | opens_so) && is_label(cell)
}

fn is_label(cell: &str) -> bool {
    let label = cell.trim_matches(|c| is_space(c) || c == ':' || c == '*');
    let is_same = |known: &str| label.chars().flat_map(char::to_lowercase).eq(known.chars());
    TOTALS_LABELS.iter().any(|known| known.len() == label.len() && is_same(known))
}

/// What becomes of a totals row, unless it is loaded.
pub fn totals_fate(totals: Option<Totals>) -> Option<Fate> {
    match totals {
        Some(Totals::Keep) => None,
        Some(Totals::Skip) => Some(Fate::Skipped),
        Some(Totals::Reject) | None => Some(Fate::Rejected(Reason::TotalsRow)),
    }
}

/// What a row near the end looks like, on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Look {
    /// A row of the table. `numbered` if its first cell is filled and has no letters.
    Data {
        numbered: bool,
    },
    Blank,
    Totals,
    /// One cell of text, the first.
    Lone {
        words: usize,
        opens_like_note: bool,
    },
    /// A few words and nothing else, of which the first are in this column.
    Sparse {
        column: usize,
    },
    /// Not of the table's width.
    Ragged,
}

impl Look {
    pub fn of(cells: &[impl AsRef<str>], width: usize) -> Self {
        let cells: Vec<&str> = cells.iter().map(|cell| cell.as_ref().trim_matches(is_space)).collect();
        let has_letters = |cell: &str| cell.chars().any(char::is_alphabetic);
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        let mut texts = cells.iter().filter(|cell| has_letters(cell));
        let labelled = matches!((texts.next(), texts.next()), (Some(only), None) if is_totals_label(only));
        let Some(first) = cells.first().filter(|_| filled > 0) else { return Self::Blank };
        if labelled && filled > 1 {
            return Self::Totals;
        }
        if width > 1 && filled == 1 {
            let lower = first.to_lowercase();
            let opens = |opening: &&str| {
                lower.strip_prefix(opening).is_some_and(|rest| *opening != "nb" || rest.starts_with(['.', ':']))
            };
            let opens_like_note = NOTE_OPENINGS.iter().any(opens);
            if opens_like_note || has_letters(first) {
                return Self::Lone { words: first.split_whitespace().count(), opens_like_note };
            }
        }
        if cells.len() != width {
            return Self::Ragged;
        }
        if 3 * filled <= width
            && cells.iter().all(|cell| cell.is_empty() || !cell.contains(|c: char| c.is_ascii_digit()))
        {
            return Self::Sparse { column: cells.iter().take_while(|cell| cell.is_empty()).count() };
        }
        Self::Data { numbered: !first.is_empty() && !has_letters(first) }
    }
}

/// The totals and footnotes among a dataset's last rows, each with its position in `looks`.
pub(crate) fn find(looks: &[Look], totals: Option<Totals>) -> Vec<(usize, Fate)> {
    let last_data = looks.iter().rposition(|look| matches!(look, Look::Data { .. }));
    let numbered = last_data.is_some_and(|last| looks[last] == Look::Data { numbered: true });
    let first_closing = last_data.map_or(0, |last| last + 1);
    // Words that wander from column to column are no rows of the table.
    let start_of = |look: &Look| match look {
        Look::Sparse { column } => Some(*column),
        Look::Lone { .. } => Some(0),
        _ => None,
    };
    let are_scattered =
        last_data.is_some() && looks[first_closing..].iter().filter_map(start_of).collect::<BTreeSet<_>>().len() >= 3;
    let mut found = Vec::new();
    let mut after_gap = false;
    for (position, look) in looks.iter().enumerate().skip(first_closing) {
        match *look {
            Look::Lone { .. } | Look::Sparse { .. } if are_scattered => {
                found.push((position, Fate::Rejected(Reason::Footnote)))
            }
            Look::Blank => after_gap = true,
            Look::Totals => found.extend(totals_fate(totals).map(|fate| (position, fate))),
            Look::Lone { words, opens_like_note } => {
                let is_phrase = words > 1 && (numbered || after_gap);
                if opens_like_note || is_phrase || words >= SENTENCE_WORDS || !found.is_empty() {
                    found.push((position, Fate::Rejected(Reason::Footnote)));
                }
            }
            Look::Sparse { .. } => after_gap = false,
            Look::Data { .. } | Look::Ragged => {}
        }
    }
    found
}
