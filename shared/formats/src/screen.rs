//! Finds blank rows and repeats of the header, at the cost of one look-up a row.

use trommel_report::Reason;

use crate::{Cell, Fate, Kind, Text, is_space};

#[derive(Clone, Debug)]
pub(crate) struct Screen {
    /// Trimmed, without the blank ones at the end.
    headings: Vec<String>,
    sorted: Vec<String>,
    /// For each first byte, the lengths (modulo 64) of first cells that deserve a closer look.
    suspicious: Box<[u64; 256]>,
    is_open: bool,
}

impl Screen {
    pub fn new(written: &[String]) -> Self {
        let headings = tidy(written.iter().map(String::as_str));
        let mut suspicious = Box::new([0; 256]);
        for first in [b' ', b'\t', b'\n', b'\r', 0xC2, 0xE2] {
            suspicious[usize::from(first)] = u64::MAX;
        }
        for heading in written.iter().chain(&headings).filter(|heading| !heading.is_empty()) {
            let lengths = if heading.contains('"') { u64::MAX } else { 1 << (heading.len() % 64) };
            suspicious[usize::from(heading.as_bytes()[0])] |= lengths;
        }
        let mut sorted = headings.clone();
        sorted.sort_unstable();
        Self { headings, sorted, suspicious, is_open: false }
    }

    /// Lets everything through but empty lines.
    pub fn open() -> Self {
        Self { headings: Vec::new(), sorted: Vec::new(), suspicious: Box::new([0; 256]), is_open: true }
    }

    #[inline]
    pub fn judge(&self, text: &Text, cells: &[Cell]) -> Option<Fate> {
        let is_suspicious = |cell: &Cell| match text.bytes(*cell).first() {
            Some(&first) => self.suspicious[usize::from(first)] >> (cell.len() % 64) & 1 == 1,
            None => true,
        };
        if cells.iter().all(is_suspicious) { self.examine(text, cells) } else { None }
    }

    #[cold]
    fn examine(&self, text: &Text, cells: &[Cell]) -> Option<Fate> {
        if self.is_open {
            return matches!(cells, [only] if only.kind() != Kind::Quoted).then_some(Fate::Skipped);
        }
        if cells.iter().all(|cell| text.is_blank(*cell)) {
            // `""` is how a table of one column writes a null.
            let is_null = matches!(cells, [only] if only.kind() == Kind::Quoted) && self.headings.len() == 1;
            return (!is_null).then_some(Fate::Skipped);
        }
        let written: Vec<_> = cells.iter().map(|cell| text.str(*cell)).collect();
        let mut found = tidy(written.iter().map(AsRef::as_ref));
        if found == self.headings {
            return Some(Fate::Skipped);
        }
        found.sort_unstable();
        (found == self.sorted).then_some(Fate::Rejected(Reason::ReorderedHeader))
    }
}

fn tidy<'a>(cells: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut cells: Vec<String> = cells.map(|cell| cell.trim_matches(is_space).to_owned()).collect();
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}
